//! Checks each event of a send against the session, and against the events before it. Nothing here changes the session.

use std::collections::{HashMap, HashSet};

use super::refusal::{Refusal, Violation};
use crate::api::agent::model_table::{Feature, Support};
use crate::api::record::Resource;
use crate::api::session::client_event::{ClientEvent, ConfirmationResult, check_events};
use crate::api::session::event::{Permission, StopReason};
use crate::api::session::{Status, ThreadView};
use crate::engine::parts::{AnswerKind, Author, CallIndex, CallProgress, Executor, PRIMARY, Recipient, Thread};
use crate::engine::session::Session;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::limits::WAITING_MESSAGES;
use crate::wire::time::Timestamp;

/// What is to be done with a send that passed.
pub struct CheckedSend {
    /// One for each event.
    pub actions: Vec<Action>,
    /// What the client will owe on each call that the send answers.
    pub owed: HashMap<CallIndex, Option<AnswerKind>>,
    answers: Vec<(Id, AnswerKind)>,
}

pub enum Action {
    Queue(Recipient),
    /// Observed: a result that is not owed is dropped, and the request succeeds.
    Drop(Violation),
    /// Documented for an interrupt at the budget's cap, and for an answer that comes after its workflow run.
    Ignore,
}

pub fn check_send(
    session: &Session,
    events: &[ClientEvent],
    author: Author,
    now: Timestamp,
) -> Result<CheckedSend, Refusal> {
    check_events("events", events)?;
    if session.status() == Status::Terminated {
        let id = session.record.id;
        return Err(ApiError::invalid(format_args!("Cannot send events to archived session: {id}")).into());
    }
    let waiting = session.inbox.iter().len() + session.threads[PRIMARY].tasks.len() + events.len();
    if waiting > WAITING_MESSAGES && events.iter().any(ClientEvent::is_prompt) {
        let problem = format!("a session may have at most {WAITING_MESSAGES} messages waiting");
        return Err(ApiError::mock(400, problem).into());
    }
    let mut checker = Checker {
        session,
        author,
        plan: CheckedSend { actions: Vec::new(), owed: HashMap::new(), answers: Vec::new() },
        interrupts: session.inbox.interrupts(),
        delayed_answers: delayed_answers(session, now),
        has_unfinished_outcome: session.outcomes.has_unfinished(),
    };
    for (index, event) in events.iter().enumerate() {
        let action = checker.check(index, event)?;
        checker.plan.actions.push(action);
    }
    Ok(checker.plan)
}

fn delayed_answers(session: &Session, now: Timestamp) -> HashSet<CallIndex> {
    let delayed = session.inbox.iter().filter(|queued| queued.due > now);
    delayed.filter_map(|queued| if let Recipient::Call(call) = queued.recipient { Some(call) } else { None }).collect()
}

/// The session as it would be after the events that have passed so far.
struct Checker<'a> {
    session: &'a Session,
    author: Author,
    plan: CheckedSend,
    /// Those in the inbox, and those of this send.
    interrupts: Vec<Recipient>,
    /// The calls whose answer is accepted and not yet due.
    delayed_answers: HashSet<CallIndex>,
    has_unfinished_outcome: bool,
}

impl Checker<'_> {
    fn check(&mut self, index: usize, event: &ClientEvent) -> Result<Action, Refusal> {
        match event {
            ClientEvent::Message { .. } | ClientEvent::DefineOutcome(_) => self.check_prompt(index, event),
            ClientEvent::System { .. } => Ok(self.check_system_message()?),
            ClientEvent::Interrupt { session_thread_id } => Ok(self.check_interrupt(session_thread_id.as_deref())?),
            ClientEvent::Confirmation { tool_use_id, result, .. } => {
                self.check_confirmation(index, tool_use_id, *result)
            }
            ClientEvent::CustomResult { custom_tool_use_id, .. } => {
                self.check_result(custom_tool_use_id, AnswerKind::CustomResult)
            }
            ClientEvent::ToolResult { tool_use_id, .. } => self.check_worker_result(index, tool_use_id),
        }
    }

    fn check_prompt(&mut self, index: usize, event: &ClientEvent) -> Result<Action, Refusal> {
        let refuse = |problem: &str| {
            ApiError::invalid(format_args!("Invalid {} event at events[{index}]: {problem}", event.event_type()))
        };
        let blocking = self.calls_that_block_prompts();
        if let Some(first) = blocking.first() {
            let id = |call: &CallIndex| self.session.calls[*call].id;
            let ids = blocking.iter().map(|call| id(call).to_string()).collect::<Vec<_>>().join(", ");
            let error = refuse(&format!(
                "waiting on responses to events [{ids}]; only `user.tool_confirmation`, `user.custom_tool_result`, \
                 `user.tool_result`, or `user.interrupt` may be sent (a `system.message` may trail a tool result)"
            ));
            let violation = match blocking.iter().find(|call| self.owed(**call).is_some()) {
                Some(unanswered) => Violation::MessageWhileBlocked(id(unanswered)),
                None => Violation::MessageTooSoon(id(first)),
            };
            return Err(Refusal { error, violation: Some(violation) });
        }
        if self.session.is_over_budget() {
            return Err(refuse(
                "the session has reached its budget; until that is raised or removed, only `user.tool_confirmation`, \
                 `user.tool_result`, `user.custom_tool_result`, or `user.interrupt` may be sent",
            )
            .into());
        }
        if matches!(event, ClientEvent::DefineOutcome(_)) {
            if self.has_unfinished_outcome {
                return Err(refuse("an earlier outcome has not ended yet").into());
            }
            self.has_unfinished_outcome = true;
        }
        Ok(Action::Queue(Recipient::Model))
    }

    fn calls_that_block_prompts(&self) -> Vec<CallIndex> {
        let session = self.session;
        let is_paused = session.status() == Status::Idle
            || matches!(session.threads[PRIMARY].stop_reason(), Some(StopReason::RequiresAction { .. }));
        if !is_paused || session.has_async_tools() {
            return Vec::new();
        }
        let calls = session.threads.iter().flat_map(Thread::current_calls);
        let still_waits = |call: CallIndex| self.delayed_answers.contains(&call) && !self.will_be_interrupted(call);
        calls.filter(|call| self.owed(*call).is_some() || still_waits(*call)).collect()
    }

    fn check_system_message(&self) -> ApiResult<Action> {
        let model = &self.session.record.body.agent.primary.config.model;
        if model.supports(Feature::SystemMessages) == Support::No {
            let code = "model_does_not_support_mid_conversation_system";
            let message = format!("{code}: {} does not accept `system.message`", model.id);
            return Err(ApiError::invalid(message).code(code));
        }
        Ok(Action::Queue(Recipient::Model))
    }

    fn check_interrupt(&mut self, thread_id: Option<&str>) -> ApiResult<Action> {
        let session = self.session;
        let recipient = self.recipient_of_interrupt(thread_id)?;
        if session.status() == Status::Idle && session.is_over_budget() && session.blocking_ids().is_empty() {
            return Ok(Action::Ignore);
        }
        if recipient.interrupts(PRIMARY) && session.outcomes.has_running() {
            self.has_unfinished_outcome = false;
        }
        self.interrupts.push(recipient);
        Ok(Action::Queue(recipient))
    }

    fn recipient_of_interrupt(&self, thread_id: Option<&str>) -> ApiResult<Recipient> {
        let Some(id) = thread_id else { return Ok(Recipient::AllThreads) };
        if ThreadView::parse_id(id).is_err() {
            return Err(ApiError::invalid(format_args!("Invalid session_thread_id: {id}")));
        }
        let thread = self.session.find_thread(id)?;
        if self.session.is_thread_terminated(thread) {
            return Err(ApiError::invalid(format_args!("Cannot interrupt terminated thread: {id}")));
        }
        Ok(Recipient::Thread(thread))
    }

    fn check_confirmation(&mut self, index: usize, id: &str, result: ConfirmationResult) -> Result<Action, Refusal> {
        let refuse = |violation| {
            let message =
                format!("No pending tool permission request found for tool_use_id {id:?} at event index {index}");
            Refusal { error: ApiError::invalid(message), violation: Some(violation) }
        };
        let Some(call) = self.session.calls.find_written(id) else {
            return Err(refuse(Violation::UnknownCall(id.into())));
        };
        if self.has_outlived_its_run(call) && self.session.calls[call].decision.permission() == Some(Permission::Ask) {
            return Ok(Action::Ignore);
        }
        if self.owed(call) != Some(AnswerKind::Confirmation) {
            return Err(refuse(self.why_not_confirmable(call)));
        }
        let still_owed = match result {
            ConfirmationResult::Allow => self.session.calls[call].executor.result_kind(),
            ConfirmationResult::Deny => None,
        };
        Ok(self.plan_answer(call, AnswerKind::Confirmation, still_owed))
    }

    fn why_not_confirmable(&self, index: CallIndex) -> Violation {
        let call = &self.session.calls[index];
        let sent = AnswerKind::Confirmation;
        match (call.decision.permission(), call.executor) {
            (Some(Permission::Ask), _) => self.not_owed(index, sent),
            (None | Some(Permission::Allow), Executor::Client) => Violation::WrongKind { call: call.id, sent },
            _ => Violation::NeverAsked(call.id),
        }
    }

    fn check_worker_result(&mut self, index: usize, id: &str) -> Result<Action, Refusal> {
        if self.author != Author::Client {
            return self.check_result(id, AnswerKind::WorkerResult);
        }
        let message = format!(
            "events[{index}]: `user.tool_result` may only be sent with environment credentials (the self-hosted \
             runner's Session-Instance JWT); an API key or Console session cannot post this event type"
        );
        Err(Refusal {
            error: ApiError::new(403, message).hint("a worker gets its key from POST /_mock/environments/{id}/key"),
            violation: self
                .session
                .calls
                .find_written(id)
                .and_then(|call| self.wrong_kind_of_result(call, AnswerKind::WorkerResult)),
        })
    }

    fn check_result(&mut self, id: &str, sent: AnswerKind) -> Result<Action, Refusal> {
        let call_type = if sent == AnswerKind::CustomResult { "custom_tool_use" } else { "tool_use" };
        let refuse = |problem: &str, violation| Refusal {
            error: ApiError::invalid(format_args!("`{call_type}_id` {id:?} {problem}")),
            violation: Some(violation),
        };
        let mismatch = |violation| refuse(&format!("does not match any {call_type} event in this session"), violation);
        let Some(call) = self.session.calls.find_written(id) else {
            return Err(mismatch(Violation::UnknownCall(id.into())));
        };
        if let Some(violation) = self.wrong_kind_of_result(call, sent) {
            return Err(mismatch(violation));
        }
        match self.owed(call) {
            None if self.has_outlived_its_run(call) => Ok(Action::Ignore),
            None => Ok(Action::Drop(self.not_owed(call, sent))),
            Some(AnswerKind::Confirmation) => Err(refuse(
                "has `evaluated_permission` \"ask\" and no `user.tool_confirmation` with `result` \"allow\" has been \
                 posted; send `user.tool_confirmation` first",
                Violation::ResultBeforeApproval(self.session.calls[call].id),
            )),
            Some(AnswerKind::CustomResult | AnswerKind::WorkerResult) => Ok(self.plan_answer(call, sent, None)),
        }
    }

    fn plan_answer(&mut self, call: CallIndex, sent: AnswerKind, still_owed: Option<AnswerKind>) -> Action {
        self.plan.owed.insert(call, still_owed);
        self.plan.answers.push((self.session.calls[call].id, sent));
        Action::Queue(Recipient::Call(call))
    }

    fn wrong_kind_of_result(&self, index: CallIndex, sent: AnswerKind) -> Option<Violation> {
        let call = &self.session.calls[index];
        if call.executor.result_kind() == Some(sent) {
            return None;
        }
        Some(Violation::WrongKind { call: call.id, sent })
    }

    fn not_owed(&self, index: CallIndex, sent: AnswerKind) -> Violation {
        let call = self.session.calls[index].id;
        if self.plan.answers.contains(&(call, sent)) {
            return Violation::Doubled { call, sent };
        }

        Violation::NotOwed { call, sent, index: self.plan.actions.len() }
    }

    fn owed(&self, index: CallIndex) -> Option<AnswerKind> {
        // A call that an interrupt is about to close takes no more answers.
        if self.will_be_interrupted(index) {
            return None;
        }
        match self.plan.owed.get(&index) {
            Some(planned) => *planned,
            None => self.session.calls[index].owed(),
        }
    }

    /// Whether the end of its workflow run has closed the call, which its client cannot have foreseen.
    fn has_outlived_its_run(&self, index: CallIndex) -> bool {
        let call = &self.session.calls[index];
        self.session.threads[call.thread].run().is_some() && call.progress() == CallProgress::Interrupted
    }

    fn will_be_interrupted(&self, call: CallIndex) -> bool {
        self.interrupts.iter().any(|recipient| self.session.is_reached_by(*recipient, self.session.calls[call].thread))
    }
}
