//! Gathers a workspace's findings.

use super::sessions::SessionDriver;
use super::state::Workspace;
use crate::findings::{Finding, FindingRule, Findings, Finish, unfinished_lists};

impl Workspace {
    /// What has gone wrong so far, and what would be wrong if the clients stopped now.
    pub fn findings_if_stopped(&mut self) -> Findings {
        for id in self.sessions.all().map(|live| live.id).collect::<Vec<_>>() {
            SessionDriver::new(self, id).catch_up();
        }
        let mut findings = self.findings.clone();
        findings.extend(self.sessions.all().flat_map(|live| self.unfinished_in(live)));
        findings.extend(self.findings_beside_sessions());
        findings
    }

    /// What the test has arranged in vain, and the lists that were left unfinished.
    pub fn findings_beside_sessions(&self) -> Vec<Finding> {
        let mut findings = self.setup.findings_if_stopped();
        findings.extend(self.faults.findings_if_stopped());
        findings.extend(self.stubs.findings_if_stopped());
        findings.extend(crate::workspace::resources::dreams::finding_if_stopped(&self.resources));
        findings.extend(unfinished_lists(&self.client.facts));
        findings
    }

    /// For a test whose client may be talking to another server.
    pub fn finding_of_no_requests(&self) -> Option<Finding> {
        let message = "The test arranged the mock, and then no request came with the test's key.";
        (self.requests_when_arranged == Some(self.client.facts.request_count))
            .then(|| Finding::new(FindingRule::NoRequests, message))
    }

    /// Of the sessions whose last ending the client was shown, the one with the most turns.
    pub fn best_finish(&self) -> Option<Finish> {
        let of_live = self.sessions.all().filter_map(|live| self.client.session(live.id).finish(&live.session));
        of_live.chain(self.sessions.finish_of_deleted.clone()).max_by_key(|finish| finish.turns)
    }
}
