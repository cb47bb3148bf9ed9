//! One task of a service: from its trigger until the service has read the end of the turn.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::process::{HowToStop, ServiceProcess};
use crate::findings::{ClientExit, FindingKind, TestResult};
use crate::harness::cases::{Group, RunResult};
use crate::harness::command::ClientProgram;
use crate::harness::process::CapturedProcess;
use crate::harness::shared_key::{PlayedRun, SharedKeyRun};
use crate::workspace::Workspace;

/// For what a service does after the ending, such as archiving the session. A mistake in that counts too.
pub const TIME_TO_TIDY_UP: Duration = Duration::from_millis(150);
/// More, if something is still undone then, such as listing output files that come late.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(2);
/// A service may go on with a task after its trigger has failed.
const SILENCE_AFTER_A_FAILED_TRIGGER: Duration = Duration::from_secs(1);

const NEEDS_A_PERSON: &str =
    "If the service holds calls for a person, give --answer a command that answers in their place";

pub struct ServiceTask<'a> {
    pub program: &'a ClientProgram,
    pub service: &'a ServiceProcess,
    pub shared: &'a SharedKeyRun,
    /// For a service to get ready.
    pub time_to_start: Duration,
}

impl ServiceTask<'_> {
    pub fn trigger(&self) -> Result<CapturedProcess, String> {
        let command = self.program.command_for(&self.shared.run.info, &self.service.setup.key);
        CapturedProcess::spawn(command, &self.program.signals)
    }

    pub async fn play(&self) -> Result<PlayedRun, String> {
        let run = &self.shared.run;
        let (output, mut trigger) = (self.service.output(), self.trigger()?);
        let (start, mut after_a_restart) = (output.position(), None);
        let restarts = run.case.group == Some(Group::Restart);
        let exit = tokio::select! {
            biased;
            () = run.wait_until(|client| client.facts.has_met_a_fault), if restarts => None,
            exit = self.wait(Some(&mut trigger)) => Some(exit),
        };
        let exit = match exit {
            Some(exit) => exit,
            None => {
                let exit = self.restart().await?;
                after_a_restart = Some(self.service.output());
                exit
            }
        };
        let mut result = self.judge(exit).await;
        let snapshot = run.snapshot(&result).await;
        let of_service = output.since(start) + &after_a_restart.map(|output| output.since(0)).unwrap_or_default();
        let of_trigger = Some(trigger.end().await).filter(|_| matches!(exit, ClientExit::Code(1..)));
        result.has_had_company = self.shared.routed.has_had_company();
        result.output = self.own_lines(of_service).await + &of_trigger.unwrap_or_default();
        run.workspace.executor.run(Workspace::terminate_unfinished_sessions).await;
        Ok(PlayedRun { result, snapshot })
    }

    /// The trigger may fail with the service, so it counts no more.
    async fn restart(&self) -> Result<ClientExit, String> {
        let run = &self.shared.run;
        self.service.stop(HowToStop::Kill).await;
        run.prepare_restart().await;
        self.service.start(self.program, &run.info).await?;
        tokio::select! {
            exit = self.service.ended() => return Ok(exit),
            ready = self.service.until_ready(self.time_to_start) => {
                ready.map_err(|problem| self.service.with_its_output(&format!("after a restart, {problem}")))?;
            }
        }
        run.restart_clock().await;
        Ok(self.wait(None).await)
    }

    async fn wait(&self, trigger: Option<&mut CapturedProcess>) -> ClientExit {
        let (run, mut signals) = (&self.shared.run, self.program.signals.clone());
        let finished = async {
            let exit = match trigger {
                Some(trigger) => trigger.wait().await,
                None => ClientExit::Code(0),
            };
            tokio::select! {
                () = self.ending_read() => {}
                () = self.silence(), if exit.is_failure() => {}
            }
            exit
        };
        tokio::select! {
            biased;
            signal = signals.next() => ClientExit::Interrupted(signal),
            exit = self.service.ended() => exit,
            exit = finished => exit,
            exit = self.shared.out_of_time() => exit,
            never = self.program.answer.answer_held_calls(run) => never,
        }
    }

    pub async fn ending_read(&self) {
        let turns = self.shared.run.case.turns();
        let has_read_it = move |workspace: &mut Workspace| {
            workspace.best_finish().filter(|finish| finish.turns >= turns || finish.reason != "end_turn")
        };
        self.shared.run.workspace.executor.wait_for(has_read_it).await;
    }

    async fn silence(&self) {
        let run = &self.shared.run;
        if timeout(SILENCE_AFTER_A_FAILED_TRIGGER, run.started()).await.is_ok() {
            run.out_of_time(Some(SILENCE_AFTER_A_FAILED_TRIGGER)).await;
        }
    }

    async fn judge(&self, exit: ClientExit) -> RunResult {
        let mut result = self.judge_after(TIME_TO_TIDY_UP, exit).await;
        let has_made_a_mistake = result.report.findings.iter().any(|finding| finding.kind == FindingKind::Mistake);
        if result.exit.claims_success() && !result.report.ok && !has_made_a_mistake {
            result = self.judge_after(TIME_TO_CATCH_UP, exit).await;
        }
        let holds_a_call = result.asks.calls.iter().any(|call| call.answer.is_none());
        if holds_a_call
            && exit.is_hang()
            && result.report.result == TestResult::Failed
            && self.shared.run.case.faults.is_empty()
        {
            let advice = self
                .program
                .answer
                .script
                .as_ref()
                .map_or(NEEDS_A_PERSON, |_| "The command of --answer got no call answered");
            result.report.reason += &format!(". {advice}");
        }
        result
    }

    /// A service that dies in this time fails the run.
    async fn judge_after(&self, time: Duration, exit: ClientExit) -> RunResult {
        let time = if let ClientExit::Code(_) = exit { time } else { Duration::ZERO };
        let exit = tokio::select! {
            biased;
            death = self.service.ended(), if !time.is_zero() => death,
            () = sleep(time) => exit,
        };
        self.shared.run.judge(exit, &[]).await
    }

    /// Among the lines of several runs, only those that name one of its sessions are sure to be its own.
    async fn own_lines(&self, output: String) -> String {
        if !self.shared.routed.has_had_company() {
            return output;
        }
        let sessions_of = |workspace: &mut Workspace| workspace.sessions.all().map(|live| live.id).collect::<Vec<_>>();
        let sessions = self.shared.run.workspace.executor.run(sessions_of).await;
        output.split_inclusive('\n').filter(|line| sessions.iter().any(|id| line.contains(id.as_str()))).collect()
    }
}
