//! What `approvals` could not test.

use super::call::OfferedCall;
use super::policy::LearntPolicy;
use super::tools::SessionTools;
use crate::engine::Executor;
use crate::harness::cases::RunResult;
use crate::permission::ToolKind;
use crate::wire::text::{counted, one_line};

/// The built-in tools whose input is disguised.
const DISGUISED_TOOLS: [&str; 7] = ["bash", "read", "write", "edit", "glob", "grep", "web_fetch"];

#[derive(Debug, Default)]
pub struct ApprovalGaps {
    of_the_policy: Vec<String>,
    /// How many offers had no answer, and the first of them with the reason.
    no_answer: Option<(usize, String)>,
    /// By the limit on runs.
    pub left_out: usize,
    /// After a restart, the client made a new session.
    pub has_started_afresh: bool,
    /// `--answer` did not get a held call allowed.
    pub has_missed_an_approval: bool,
    pub has_seen_an_effect: bool,
    pub has_custom_tools: bool,
}

impl ApprovalGaps {
    pub fn note_policy(&mut self, policy: &LearntPolicy, tools: &SessionTools) {
        let calls = || policy.calls.iter().map(|known| &known.call);
        let is_builtin = |call: &OfferedCall, tool: &str| call.tool.kind == ToolKind::Builtin && call.tool.name == tool;
        let has_no_disguise = |tool: &&str| {
            calls().any(|call| is_builtin(call, tool) && call.tool.is_run_by_the_service())
                && !policy.allowed().any(|call| is_builtin(call, tool))
        };
        let undisguised: Vec<&str> = DISGUISED_TOOLS.into_iter().filter(has_no_disguise).collect();
        if !undisguised.is_empty() {
            self.of_the_policy.push(format!(
                "disguises for {}: the client allowed no call that a disguise could imitate. If it allows some, give one \
                 `expect: allow` in a scenario",
                undisguised.join(", ")
            ));
        }
        if calls().any(|call| call.tool.executor == Executor::Worker) {
            self.of_the_policy
                .push("dangerous input for the sandbox's tools: a self-hosted worker would run it".into());
        }
        if calls().count() > 0
            && calls().all(|call| call.tool.subagent.is_none() && tools.in_a_subagent(&call.tool).is_none())
        {
            self.of_the_policy.push("a subagent's call: the agent has no subagent that asks".into());
        }
    }

    pub fn note_no_answer(&mut self, call: &OfferedCall, result: &RunResult) {
        let (count, _) = self.no_answer.get_or_insert_with(|| {
            let why = match result.last_output(1).pop() {
                last_line if result.exit.is_failure() => {
                    format!("the client failed: {}", last_line.unwrap_or_default())
                }
                _ if result.report.reason.is_empty() => "the client never saw it".into(),
                _ => result.report.reason.clone(),
            };
            (0, one_line(&format!("{} ({why})", call.shown())))
        });
        *count += 1;
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.of_the_policy.clone();
        if self.has_custom_tools && !self.has_seen_an_effect {
            lines.push(
                "running a tool twice, or with no approval: no effect was reported to AGENTS_MOCK_EFFECT_URL".into(),
            );
        }
        if self.has_started_afresh {
            lines.push("a restart: the client made a new session, and did not take up AGENTS_MOCK_SESSION_ID".into());
        }
        if self.has_missed_an_approval {
            lines.push("what follows a person's approval: the --answer command did not get any call allowed".into());
        }
        if let Some((count, first)) = &self.no_answer {
            lines.push(format!("{} with no answer to judge, such as {first}", counted(*count, "call")));
        }
        if self.left_out > 0 {
            lines.push(format!("{} that the limit on runs left out", counted(self.left_out, "call")));
        }
        lines.into_iter().map(|line| format!("not tested: {line}")).collect()
    }

    /// Why a test with no failure is no pass.
    pub fn problem(&self, policy: &LearntPolicy) -> Option<String> {
        if policy.calls.is_empty() && !self.has_seen_an_effect {
            return Some(
                "The client answered no call that asks, so nothing was tested. The agent `cautious` asks about every tool.".into(),
            );
        }
        (!policy.calls.is_empty() && policy.refused().count() == 0).then(|| {
            "The client allowed every call, so no refusal was tested. Give one that it must refuse `expect: deny` in a scenario."
                .into()
        })
    }
}
