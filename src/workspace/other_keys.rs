//! Requests under a key that no test was given, as from a client with a hard-coded one.
//!
//! They can be laid to a test only on a server that runs one test at a time.

use super::registry::WorkspaceRegistry;
use super::state::Workspace;
use crate::findings::{Finding, FindingRule, Findings};
use crate::wire::text::counted;

impl WorkspaceRegistry {
    /// What has gone wrong under other keys since the last test ended, and a finding that names each key.
    pub async fn findings_of_other_keys(&self) -> Findings {
        let of_each = self.look_at_other_keys(|workspace| {
            let requests = workspace.client.facts.request_count - workspace.last_check.request_count;
            let message = format!(
                "{} came with another key than the test's ({}). This report has their findings too.",
                counted(requests as usize, "request"),
                workspace.label
            );
            let mut findings = workspace.findings_since_the_last_check();
            findings.add(Finding::new(FindingRule::OtherKey, message));
            findings
        });
        let mut all = Findings::default();
        of_each.await.into_iter().for_each(|findings| all.merge(findings));
        all
    }

    /// The label of one that has been used since the last test ended.
    pub async fn other_key_in_use(&self) -> Option<String> {
        self.look_at_other_keys(|workspace| workspace.label.clone()).await.pop()
    }

    /// Call it when a test ends. Their state stays, since the client that uses them may outlive the test.
    pub async fn end_test_for_other_keys(&self) {
        let note_check = |workspace: &mut Workspace| {
            let findings = workspace.findings_if_stopped();
            workspace.note_check(&findings);
        };
        self.look_at_other_keys(note_check).await;
    }

    async fn look_at_other_keys<T: Send + 'static>(&self, look: fn(&mut Workspace) -> T) -> Vec<T> {
        let mut results = Vec::new();
        let handles = if self.checks_other_keys { self.workspaces() } else { Vec::new() };
        for handle in handles {
            let look_if_in_use = move |workspace: &mut Workspace| {
                let has_new_requests = workspace.client.facts.request_count > workspace.last_check.request_count;
                (has_new_requests && !workspace.belongs_to_a_test).then(|| look(workspace))
            };
            results.extend(handle.executor.run(look_if_in_use).await);
        }
        results
    }
}
