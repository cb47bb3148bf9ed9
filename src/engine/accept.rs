//! Checks a batch of the client's events against the session, and queues all of it or none.

use std::collections::HashMap;

use super::call::Need;
use super::inbox::Queued;
use super::{Context, PRIMARY, Session};
use crate::api::agent::model::Switch;
use crate::api::session::Status;
use crate::api::session::client_event::{ClientEvent, ConfirmationResult, check_events};
use crate::api::session::event::{Permission, StopReason};
use crate::wire::error::{ApiError, ensure};
use crate::wire::id::{self, Id};
use crate::wire::json::{RawJson, object_of};
use crate::wire::limits::WAITING_MESSAGES;

/// How an event broke the protocol. The service's errors do not tell these apart.
#[derive(Debug, Clone, PartialEq)]
pub enum Breach {
    UnknownCall(String),
    NeverAsked(Id),
    WrongKind {
        call: Id,
        sent: Need,
        wanted: Need,
    },
    /// The call had this answer already, or was closed before it came.
    NotOwed {
        call: Id,
        sent: Need,
    },
    /// The same request held this answer twice.
    Doubled {
        call: Id,
        sent: Need,
    },
    ResultBeforeApproval(Id),
    MessageWhileBlocked(Vec<Id>),
}

#[derive(Debug)]
pub struct Refusal {
    pub error: ApiError,
    pub breach: Option<Breach>,
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self { error, breach: None }
    }
}

#[derive(Debug, Default)]
pub struct Receipt {
    pub echoes: Vec<RawJson>,
    pub answers: Vec<(Id, Need)>,
    /// Observed: a result that is not owed is dropped, and the request succeeds.
    pub dropped: Vec<Breach>,
    pub first_prompt: Option<Id>,
}

/// What the events of a batch would change, while it is being checked.
#[derive(Default)]
struct Draft {
    owed: HashMap<usize, Option<Need>>,
    answers: Vec<(Id, Need)>,
    /// The threads that an interrupt will reach. `None` is all of them.
    interrupts: Vec<Option<usize>>,
    has_outcome: bool,
}

enum Plan {
    /// With the call that it answers, or the thread that it interrupts.
    Queue(Option<usize>),
    Drop(Option<Breach>),
}

impl Session {
    /// `from_worker` says that the request came with an environment key.
    pub fn accept(
        &mut self,
        inputs: Vec<ClientEvent>,
        from_worker: bool,
        cx: &mut Context,
    ) -> Result<Receipt, Refusal> {
        check_events("events", &inputs)?;
        ensure(self.status != Status::Terminated, || {
            ApiError::invalid(format_args!("Cannot send events to archived session: {}", self.record.id))
        })?;
        let waiting = self.inbox.len() + self.threads[PRIMARY].scripts.len() + inputs.len();
        ensure(waiting <= WAITING_MESSAGES || !inputs.iter().any(ClientEvent::is_prompt), || {
            ApiError::mock(400, format_args!("a session may have at most {WAITING_MESSAGES} messages waiting"))
        })?;
        let mut draft = Draft {
            interrupts: self.inbox.iter().filter(|queued| queued.is_interrupt()).map(|queued| queued.target).collect(),
            has_outcome: self.has_open_outcome(),
            ..Draft::default()
        };
        let plans = inputs.iter().enumerate().map(|(index, input)| self.plan(index, input, from_worker, &mut draft));
        let plans = plans.collect::<Result<Vec<Plan>, Refusal>>()?;

        for (call, owed) in draft.owed {
            self.calls[call].owed = owed;
        }
        let mut receipt = Receipt { answers: draft.answers, ..Receipt::default() };
        for (input, plan) in inputs.into_iter().zip(plans) {
            match plan {
                Plan::Drop(breach) => receipt.dropped.extend(breach),
                Plan::Queue(target) => self.queue(input, target, &mut receipt, cx),
            }
        }
        Ok(receipt)
    }

    fn plan(&self, index: usize, input: &ClientEvent, from_worker: bool, draft: &mut Draft) -> Result<Plan, Refusal> {
        match input {
            ClientEvent::Message { .. } | ClientEvent::DefineOutcome(_) => self.plan_prompt(index, input, draft),
            ClientEvent::Interrupt { session_thread_id } => self.plan_interrupt(session_thread_id.as_deref(), draft),
            ClientEvent::Confirmation { tool_use_id, result, .. } => self.plan_confirmation(index, tool_use_id, *result, draft),
            ClientEvent::CustomResult { custom_tool_use_id: id, .. } => self.plan_result(id, Need::CustomResult, draft),
            ClientEvent::ToolResult { tool_use_id, .. } if from_worker => self.plan_result(tool_use_id, Need::WorkerResult, draft),
            ClientEvent::ToolResult { tool_use_id, .. } => Err(Refusal {
                error: ApiError::new(403, format_args!(
                    "events[{index}]: `user.tool_result` may only be sent with environment credentials (the self-hosted \
                     runner's Session-Instance JWT); an API key or Console session cannot post this event type"
                ))
                .hint("a worker gets its key from POST /_mock/environments/{id}/key"),
                breach: self.find_call(tool_use_id).and_then(|call| self.wrong_kind(call, Need::WorkerResult)),
            }),
            ClientEvent::System { .. } => {
                let model = &self.record.body.agent.primary.config.model;
                ensure(model.takes_system_messages(), || {
                    let code = "model_does_not_support_mid_conversation_system";
                    ApiError::invalid(format_args!("{code}: {} does not accept `system.message`", model.id)).code(code)
                })?;
                Ok(Plan::Queue(None))
            }
        }
    }

    fn plan_prompt(&self, index: usize, input: &ClientEvent, draft: &mut Draft) -> Result<Plan, Refusal> {
        let refuse = |problem: &str| {
            ApiError::invalid(format_args!("Invalid {} event at events[{index}]: {problem}", input.kind()))
        };
        let is_paused = self.status == Status::Idle
            || matches!(self.threads[PRIMARY].stop_reason, Some(StopReason::RequiresAction { .. }));
        let open =
            self.threads.iter().flat_map(|thread| thread.calls()).filter(|call| self.owed(*call, draft).is_some());
        let waiting: Vec<Id> = open.map(|call| self.calls[call].id).collect();
        if is_paused && !waiting.is_empty() && self.record.body.async_tools == Switch::Disabled {
            let ids = waiting.iter().map(Id::as_str).collect::<Vec<_>>().join(", ");
            let error = refuse(&format!(
                "waiting on responses to events [{ids}]; only `user.tool_confirmation`, `user.custom_tool_result`, \
                 `user.tool_result`, or `user.interrupt` may be sent (a `system.message` may trail a tool result)"
            ));
            return Err(Refusal { error, breach: Some(Breach::MessageWhileBlocked(waiting)) });
        }
        ensure(!self.is_over_budget(), || refuse("the session has reached its budget; raise or remove it first"))?;
        if matches!(input, ClientEvent::DefineOutcome(_)) {
            ensure(!std::mem::replace(&mut draft.has_outcome, true), || {
                refuse("an earlier outcome has not ended yet")
            })?;
        }
        Ok(Plan::Queue(None))
    }

    fn plan_interrupt(&self, thread_id: Option<&str>, draft: &mut Draft) -> Result<Plan, Refusal> {
        let target = thread_id.map(|text| {
            ensure(Id::parse(const { id::Prefix::new("sthr") }, text).is_some(), || {
                ApiError::invalid(format_args!("Invalid session_thread_id: {text}"))
            })?;
            let thread = self.find_thread(text)?;
            ensure(self.threads[thread].status != Status::Terminated, || {
                ApiError::invalid(format_args!("Cannot interrupt terminated thread: {text}"))
            })
            .map(|()| thread)
        });
        let target = target.transpose()?;
        // Documented: at the budget's cap, an interrupt is ignored and not stored.
        if self.status == Status::Idle && self.is_over_budget() && self.blocking_ids().is_empty() {
            return Ok(Plan::Drop(None));
        }
        draft.has_outcome &= target.is_some_and(|thread| thread != PRIMARY) || self.open_outcome.is_none();
        draft.interrupts.push(target);
        Ok(Plan::Queue(target))
    }

    fn plan_confirmation(
        &self,
        index: usize,
        id: &str,
        consent: ConfirmationResult,
        draft: &mut Draft,
    ) -> Result<Plan, Refusal> {
        let sent = Need::Confirmation;
        let breach = match self.find_call(id) {
            Some(call) if self.owed(call, draft) == Some(sent) => {
                draft.owed.insert(call, self.calls[call].runner.filter(|_| consent == ConfirmationResult::Allow));
                draft.answers.push((self.calls[call].id, sent));
                return Ok(Plan::Queue(Some(call)));
            }
            None => Breach::UnknownCall(id.into()),
            Some(index) => {
                let call = &self.calls[index];
                match (call.decision.permission(), call.runner) {
                    (Some(Permission::Ask), _) => not_owed(call.id, sent, draft),
                    (None | Some(Permission::Allow), Some(wanted @ Need::CustomResult)) => {
                        Breach::WrongKind { call: call.id, sent, wanted }
                    }
                    _ => Breach::NeverAsked(call.id),
                }
            }
        };
        let message = format!("No pending tool permission request found for tool_use_id {id:?} at event index {index}");
        Err(Refusal { error: ApiError::invalid(message), breach: Some(breach) })
    }

    fn plan_result(&self, id: &str, sent: Need, draft: &mut Draft) -> Result<Plan, Refusal> {
        let (field, event) = if sent == Need::CustomResult {
            ("custom_tool_use_id", "custom_tool_use")
        } else {
            ("tool_use_id", "tool_use")
        };
        let mismatch = |breach| Refusal {
            error: ApiError::invalid(format_args!("`{field}` {id:?} does not match any {event} event in this session")),
            breach,
        };
        let index = self.find_call(id).ok_or_else(|| mismatch(Some(Breach::UnknownCall(id.into()))))?;
        let call = &self.calls[index];
        if call.runner != Some(sent) {
            return Err(mismatch(self.wrong_kind(index, sent)));
        }
        match self.owed(index, draft) {
            None => Ok(Plan::Drop(Some(not_owed(call.id, sent, draft)))),
            Some(Need::Confirmation) => Err(Refusal {
                error: ApiError::invalid(format_args!(
                    "`{field}` {id:?} has `evaluated_permission` \"ask\" and no `user.tool_confirmation` with `result` \
                     \"allow\" has been posted; send `user.tool_confirmation` first"
                )),
                breach: Some(Breach::ResultBeforeApproval(call.id)),
            }),
            Some(_) => {
                draft.owed.insert(index, None);
                draft.answers.push((call.id, sent));
                Ok(Plan::Queue(Some(index)))
            }
        }
    }

    fn wrong_kind(&self, call: usize, sent: Need) -> Option<Breach> {
        let call = &self.calls[call];
        let wanted = call.runner.unwrap_or(Need::Confirmation);
        (wanted != sent).then_some(Breach::WrongKind { call: call.id, sent, wanted })
    }

    /// A call that an interrupt is about to close takes no more answers.
    fn owed(&self, index: usize, draft: &Draft) -> Option<Need> {
        let call = &self.calls[index];
        let is_doomed = draft.interrupts.iter().any(|target| target.is_none_or(|thread| thread == call.thread));
        draft.owed.get(&index).copied().unwrap_or(call.owed).filter(|_| !is_doomed)
    }

    fn find_call(&self, id: &str) -> Option<usize> {
        self.call_index.get(&Id::parse(crate::api::session::event::EVENT_PREFIX, id)?).copied()
    }

    fn queue(&mut self, mut input: ClientEvent, target: Option<usize>, receipt: &mut Receipt, cx: &mut Context) {
        let id = self.event_id();
        let mut outcome_id = None;
        match &mut input {
            ClientEvent::CustomResult { is_error, .. } | ClientEvent::ToolResult { is_error, .. } => {
                *is_error = is_error.or(Some(false));
            }
            ClientEvent::DefineOutcome(definition) => outcome_id = Some(self.define_outcome(definition)),
            _ => {}
        }
        let mut fields = object_of(&input);
        fields.insert("id".into(), id.as_str().into());
        fields.extend(outcome_id.map(|id| ("outcome_id".into(), id.as_str().into())));
        if let Some(thread) = target
            .filter(|_| input.answers().is_some())
            .map(|call| self.calls[call].thread)
            .filter(|thread| *thread != PRIMARY)
        {
            fields.insert("session_thread_id".into(), self.threads[thread].id.as_str().into());
        }
        // Documented: results and outcomes are stamped on receipt. Observed: the rest have no such key.
        let is_stamped = matches!(
            input,
            ClientEvent::CustomResult { .. } | ClientEvent::ToolResult { .. } | ClientEvent::DefineOutcome(_)
        );
        if is_stamped {
            fields.insert("processed_at".into(), self.tick(cx).to_string().into());
        }
        let echo = RawJson::of(&fields);
        fields.remove("processed_at");
        let delay_ms = match input {
            ClientEvent::Interrupt { .. } => cx.setup.settings.interrupt_delay_ms,
            _ if input.answers().is_some() => cx.setup.settings.unblock_delay_ms,
            _ => 0,
        };
        receipt.first_prompt = receipt.first_prompt.or(input.is_prompt().then_some(id));
        receipt.echoes.push(echo.clone());
        self.accepted_count += 1;
        self.weight += Queued::weight(&echo);
        let due = cx.after(delay_ms);
        self.inbox.push_back(Queued { id, serial: self.accepted_count, due, target, input, fields, echo });
    }
}

fn not_owed(call: Id, sent: Need, draft: &Draft) -> Breach {
    if draft.answers.contains(&(call, sent)) { Breach::Doubled { call, sent } } else { Breach::NotOwed { call, sent } }
}
