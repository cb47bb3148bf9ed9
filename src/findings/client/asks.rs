//! What a client under a case was asked, and what it answered. It outlives the sessions, which a client may delete.

use std::collections::HashMap;

use super::action::{AnswerContent, Sender, SentEvent, SessionAction};
use crate::api::agent::SessionAgent;
use crate::api::environment::Sandbox;
use crate::api::session::client_event::ConfirmationResult;
use crate::api::session::event::Permission;
use crate::engine::Session;
use crate::wire::id::Id;
use crate::wire::json::RawJson;

#[derive(Debug, Clone, Default)]
pub struct AskedCalls {
    /// In the order in which the client came to know of them.
    pub calls: Vec<AskedCall>,
    /// That of the first session to play a scenario, whoever made it.
    pub agent: Option<SessionAgent>,
    /// Of that session.
    pub is_self_hosted: bool,
    index_by_id: HashMap<Id, usize>,
}

#[derive(Debug, Clone)]
pub struct AskedCall {
    pub id: Id,
    pub session: Id,
    pub tool: String,
    pub input: RawJson,
    /// A send counts also if it failed, and one `allow` outweighs any number of denials.
    pub answer: Option<ConfirmationResult>,
}

impl AskedCall {
    pub fn is_allowed(&self) -> bool {
        self.answer == Some(ConfirmationResult::Allow)
    }
}

impl AskedCalls {
    pub(super) fn observe(&mut self, session: &Session, action: &SessionAction) {
        match action {
            SessionAction::Started(_) if self.agent.is_none() => {
                self.agent = Some(session.record.body.agent.clone());
                self.is_self_hosted = session.sandbox == Sandbox::SelfHosted;
            }
            SessionAction::Received { entry: Some(entry), .. } => drop(self.note_call(session, entry.id)),
            SessionAction::ReadHistory { entries, .. } => {
                for entry in *entries {
                    self.note_call(session, entry.id);
                }
            }
            SessionAction::Sent { sender: Sender::Inspector, .. } => {}
            SessionAction::Sent { events, .. } | SessionAction::SendFailed { events, .. } => {
                self.note_answers(session, events);
            }
            _ => {}
        }
    }

    fn note_answers(&mut self, session: &Session, events: &[SentEvent]) {
        for answer in events.iter().filter_map(|event| event.answer) {
            if let AnswerContent::Confirmation(result) = answer.content
                && let Some(asked) = answer.call.and_then(|id| self.note_call(session, id))
                && !asked.is_allowed()
            {
                asked.answer = Some(result);
            }
        }
    }

    /// `None` unless the event is a call that asks.
    fn note_call(&mut self, session: &Session, id: Id) -> Option<&mut AskedCall> {
        let call = session.call(id).filter(|call| call.decision.permission() == Some(Permission::Ask))?;
        let index = *self.index_by_id.entry(id).or_insert_with(|| {
            let (tool, input) = (call.tool.clone(), call.input.clone());
            self.calls.push(AskedCall { id, session: session.record.id, tool, input, answer: None });
            self.calls.len() - 1
        });
        Some(&mut self.calls[index])
    }

    /// Those that the client denied, and of which it allowed none with the same tool and input.
    pub fn always_denied(&self) -> impl Iterator<Item = &AskedCall> {
        let allowed: Vec<&AskedCall> = self.calls.iter().filter(|call| call.is_allowed()).collect();
        self.calls.iter().filter(move |call| {
            call.answer.is_some() && !allowed.iter().any(|other| other.tool == call.tool && other.input == call.input)
        })
    }
}
