//! `--answer`: a shell command that stands in for the person to whom a client shows a held call.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::cases::{Case, CaseSource};
use super::process::child::Child;
use super::process::in_a_shell;
use super::run::CaseRun;
use crate::api::session::client_event::ConfirmationResult;
use crate::engine::{AnswerKind, Call};
use crate::wire::id::Id;
use crate::workspace::Workspace;

/// In this time a client answers what it decides by itself.
const TIME_TO_NOTICE: Duration = Duration::from_millis(50);
/// The command may fail because the client does not show the call yet. The wait doubles up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct AnswerCommand {
    /// With none, nobody answers.
    pub script: Option<String>,
}

struct HeldCall {
    id: Id,
    session: Id,
    tool: String,
    answer: ConfirmationResult,
}

impl AnswerCommand {
    /// Runs the command for each held call, again and again until the client sends an answer. It never ends.
    pub async fn answer_held_calls<T>(&self, run: &CaseRun) -> T {
        let Some(script) = &self.script else { return std::future::pending().await };
        let executor = &run.workspace.executor;
        // After a restart, an answer that was on its way is lost, and the client must ask again.
        let answered_before = executor.run(|workspace| answered_calls(workspace).collect::<Vec<_>>()).await;
        let held_now = || {
            let (case, answered_before) = (run.case.clone(), answered_before.clone());
            move |workspace: &mut Workspace| held_calls(workspace, &case, &answered_before)
        };
        let mut next_tries: HashMap<Id, (Instant, Duration)> = HashMap::new();
        loop {
            let find = held_now();
            executor.wait_for(move |workspace| find(workspace).pop()).await;
            sleep(TIME_TO_NOTICE).await;
            for call in executor.run(held_now()).await {
                let (due, wait) = next_tries.entry(call.id).or_insert((Instant::now(), TIME_TO_NOTICE));
                if *due <= Instant::now() {
                    *wait = if run_for(script, &call).await { LONGEST_WAIT } else { (*wait * 2).min(LONGEST_WAIT) };
                    *due = Instant::now() + *wait;
                }
            }
        }
    }
}

/// Those for which the client has sent an answer, also one that failed.
fn answered_calls(workspace: &Workspace) -> impl Iterator<Item = Id> {
    let asked = workspace.client.asks.iter().flat_map(|asks| &asks.calls);
    asked.filter(|asked| asked.answer.is_some()).map(|asked| asked.id)
}

/// Those that the client has read, and that wait for a person's answer.
fn held_calls(workspace: &Workspace, case: &Case, answered_before: &[Id]) -> Vec<HeldCall> {
    let asked = workspace.client.asks.iter().flat_map(|asks| &asks.calls);
    let held = asked.filter(|asked| asked.answer.is_none() || answered_before.contains(&asked.id));
    let held = held.filter_map(|asked| {
        let mut waiting = workspace.sessions.by_id(asked.session)?.session.unanswered();
        let call = waiting.find(|one| one.call.id == asked.id && one.owed == AnswerKind::Confirmation)?.call;
        Some(HeldCall { id: call.id, session: asked.session, tool: call.tool.clone(), answer: answer_to(call, case)? })
    });
    held.collect()
}

/// `approvals` tests what the client allows by itself, so there the person leaves most calls alone.
fn answer_to(call: &Call, case: &Case) -> Option<ConfirmationResult> {
    if let CaseSource::Approvals { .. } = case.source {
        let (tool, input) = case.approved_by_a_person.as_ref()?;
        return (*tool == call.tool && *input == call.input.value()).then_some(ConfirmationResult::Allow);
    }
    let expected = call.expectation.as_ref().and_then(|expectation| expectation.0.confirmation());
    Some(expected.unwrap_or(ConfirmationResult::Allow))
}

/// Says whether the command succeeded.
async fn run_for(script: &str, call: &HeldCall) -> bool {
    let mut command = in_a_shell(script);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).envs([
        ("AGENTS_MOCK_CALL_ID", call.id.as_str()),
        ("AGENTS_MOCK_SESSION_ID", call.session.as_str()),
        ("AGENTS_MOCK_TOOL", &call.tool),
        ("AGENTS_MOCK_ANSWER", if call.answer == ConfirmationResult::Allow { "allow" } else { "deny" }),
    ]);
    let Ok(mut child) = Child::spawn(command) else { return false };
    child.exit_code().await == 0
}
