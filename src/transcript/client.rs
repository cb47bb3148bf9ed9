//! What the client did, and when. A log shows an event where it took effect, which can be after what it caused.

use std::collections::{HashMap, HashSet};

use super::event::Recorded;
use super::recording::Transcript;
use super::thread_key::ThreadKey;
use crate::api::session::event_type::EventType;

pub struct ClientMove {
    /// The index of the event that shows it.
    pub event: usize,
    /// The index of the first event that it caused. That can be its own.
    pub due: usize,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// A message, an outcome or a system message.
    Tell,
    Answer {
        leaves_stale_idle: bool,
    },
    Interrupt,
    Update,
    Archive,
    ArchiveThread,
    Delete,
}

/// In the order of their events.
pub fn client_moves(transcript: &Transcript) -> Vec<ClientMove> {
    let mut finder = Finder { transcript, calls: HashMap::new(), denied: HashSet::new(), last_status: HashMap::new() };
    let mut moves: Vec<ClientMove> = Vec::new();
    for (index, event) in transcript.events.iter().enumerate() {
        let together = moves.last().filter(|last| finder.are_taken_together(last, index));
        if let Some(last) = together {
            moves.push(ClientMove { event: index, ..*last });
        } else if let Some(action) = finder.action(index, event) {
            moves.push(ClientMove { event: index, due: finder.first_effect(index, action), action });
        }
        finder.note(index, event);
    }
    moves
}

/// What is known up to the event that is being looked at.
struct Finder<'a> {
    transcript: &'a Transcript,
    calls: HashMap<&'a str, &'a Recorded>,
    denied: HashSet<&'a str>,
    last_status: HashMap<ThreadKey, &'a Recorded>,
}

impl<'a> Finder<'a> {
    fn note(&mut self, index: usize, event: &'a Recorded) {
        if event.is_call() {
            self.calls.insert(event.call(), event);
        }
        if event.is_denial() {
            self.denied.insert(event.call());
        }
        if event.kind().starts_with("session.thread_status_") {
            self.last_status.insert(self.transcript.thread_keys[index], event);
        }
    }

    fn action(&self, index: usize, event: &Recorded) -> Option<Action> {
        match event.kind() {
            _ if event.is_for_model() => Some(Action::Tell),
            "user.interrupt" => Some(Action::Interrupt),
            "session.updated" => Some(Action::Update),
            // Only a saved stream shows it.
            "session.status_terminated" => self.is_idle_before(index).then_some(Action::Archive),
            "session.deleted" => Some(Action::Delete),
            "session.thread_status_terminated" => {
                let thread_key = self.transcript.thread_keys[index];
                let creation = self.transcript.threads.creation_of(thread_key);
                let ends_by_itself =
                    creation.is_some_and(|created| created.run().is_some() || created.creates_advisor());
                let reason = self.last_status.get(&thread_key)?.stop_reason();
                (!ends_by_itself && !matches!(reason, "" | "retries_exhausted")).then_some(Action::ArchiveThread)
            }
            _ if self.is_clients_answer(event) => {
                Some(Action::Answer { leaves_stale_idle: self.leaves_stale_idle(index) })
            }
            _ => None,
        }
    }

    fn is_idle_before(&self, index: usize) -> bool {
        let mut before = self.transcript.events[..index].iter().rev();
        let last = before.find(|event| event.kind().starts_with("session.status_") || event.kind() == "session.error");
        last.is_some_and(|event| event.event_type() == Some(EventType::SessionStatusIdle))
    }

    /// The result of a custom call that was denied is the server's own.
    fn is_clients_answer(&self, event: &Recorded) -> bool {
        event.is_answer()
            && !(event.event_type() == Some(EventType::UserCustomToolResult) && self.denied.contains(event.call()))
    }

    /// Whether this answer, or one that directly follows, is wrongly named by the session's next idle event.
    fn leaves_stale_idle(&self, index: usize) -> bool {
        let Transcript { events, thread_keys, .. } = self.transcript;
        let end = (index..events.len()).find(|at| !events[*at].is_answer()).unwrap_or(events.len());
        let Some(idle) = self.next_status(end) else { return false };
        let named: Vec<usize> = (index..end).filter(|at| events[idle].waits_for(events[*at].call())).collect();
        if named.iter().any(|at| !self.leaves_call_open(&events[*at])) {
            return true;
        }
        // Those calls are rightly named. A stale idle then shows as a second one, or by a needless one of the primary's.
        if (index..end).any(|at| thread_keys[at] == ThreadKey::Primary) {
            let is_named_again = |next: usize| named.iter().any(|at| events[next].waits_for(events[*at].call()));
            return self.next_status(idle + 1).is_some_and(is_named_again);
        }
        !named.is_empty()
            && (end..idle).any(|at| thread_keys[at] == ThreadKey::Primary && !events[at].stop_reason().is_empty())
    }

    /// The session's next status event, or else the answer that comes before it.
    fn next_status(&self, start: usize) -> Option<usize> {
        let events = &self.transcript.events;
        (start..events.len()).find(|at| events[*at].kind().starts_with("session.status_") || events[*at].is_answer())
    }

    /// It allows a call whose result the client then owes.
    fn leaves_call_open(&self, answer: &Recorded) -> bool {
        let is_run_by_client = |call: &&Recorded| {
            call.event_type() == Some(EventType::AgentCustomToolUse) || self.transcript.runs_on_worker(&call.tool())
        };
        answer.text("result") == "allow" && self.calls.get(answer.call()).is_some_and(is_run_by_client)
    }

    /// Answers that stand together take effect in one move of the engine, and so do prompts.
    fn are_taken_together(&self, last: &ClientMove, index: usize) -> bool {
        let event = &self.transcript.events[index];
        match last.action {
            Action::Answer { .. } => last.event + 1 == index && self.is_clients_answer(event),
            Action::Tell if event.is_for_model() => {
                let before = self.transcript.primarys_before(index).find(|(_, event)| !changes_nothing(event));
                before.is_some_and(|(at, _)| at == last.event)
            }
            _ => false,
        }
    }

    fn first_effect(&self, index: usize, action: Action) -> usize {
        let event = &self.transcript.events[index];
        let is_for_subagent = self.transcript.thread_keys[index] != ThreadKey::Primary;
        match action {
            Action::Tell if event.is_prompt() => self.start_of_waking(index),
            Action::Answer { leaves_stale_idle: true } if is_for_subagent => self.start_of_waking(index),
            Action::Interrupt if !is_for_subagent => self.first_closing(index),
            _ => index,
        }
    }

    fn start_of_waking(&self, index: usize) -> usize {
        let start = self.start_of_run(index, Recorded::is_running);
        if start == index || self.transcript.mover_of(start) == ThreadKey::Primary {
            return start;
        }
        (start + 1..index).find(|at| self.transcript.thread_keys[*at] == ThreadKey::Primary).unwrap_or(index)
    }

    /// The first of the primary's events that lead up to `index` and all pass the test.
    fn start_of_run(&self, index: usize, belongs: impl Fn(&Recorded) -> bool) -> usize {
        let before = self.transcript.primarys_before(index).filter(|(_, event)| !changes_nothing(event));
        before.take_while(|(_, event)| belongs(event)).last().map_or(index, |(at, _)| at)
    }

    /// An interrupt is logged after the ends of the request, the calls and the outcome that it has closed.
    fn first_closing(&self, index: usize) -> usize {
        // With async tools, a denied call has had its result at once.
        let is_put_off = |event: &Recorded| event.is_denied_result() && !self.transcript.has_async_tools;
        let start = self.start_of_run(index, |event| {
            event.is_interrupted_result() || is_put_off(event) || event.text("result") == "interrupted"
        });
        // A denied call that got its result while other threads still worked was closed in the usual way.
        if self.transcript.events[start].is_denied_result()
            && let Some(other) = (start..index).rfind(|at| self.transcript.thread_keys[*at] != ThreadKey::Primary)
        {
            return other + 1;
        }
        let mut before = self.transcript.primarys_before(start).filter(|(_, event)| !changes_nothing(event));
        match (before.next(), before.next()) {
            (Some((at, end)), Some((_, previous)))
                if end.event_type() == Some(EventType::SpanModelRequestEnd)
                    && end.json["is_error"] != true
                    && matches!(
                        previous.event_type(),
                        Some(EventType::SpanModelRequestStart | EventType::AgentThinking)
                    ) =>
            {
                at
            }
            _ => start,
        }
    }
}

/// Such an event can stand anywhere.
pub fn changes_nothing(event: &Recorded) -> bool {
    !event.is_known() || event.event_type() == Some(EventType::SessionError) || event.is_compaction()
}
