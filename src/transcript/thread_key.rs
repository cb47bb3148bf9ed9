//! Which thread or workflow run an event of the session's log is about. Order counts only within a thread.

use std::collections::{HashMap, VecDeque};

use super::event::Recorded;
use crate::api::session::event_type::EventType;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ThreadKey {
    /// With the events of the session itself.
    Primary,
    /// Any other thread, in the order of their creation, from 0.
    Subagent(usize),
    /// Counted likewise. Its creation belongs to the primary, and that of its threads to itself.
    Run(usize),
}

/// Sorts the events of one log, which it must be given in order.
#[derive(Default)]
pub struct ThreadKeys {
    subagents: HashMap<String, usize>,
    /// The event that created each of those.
    creations: Vec<Recorded>,
    runs: HashMap<String, usize>,
    /// The subagents whose idle event has not been followed by its usage event.
    owing_usage: VecDeque<ThreadKey>,
}

impl ThreadKeys {
    pub fn sort(&mut self, events: &[Recorded]) -> Vec<ThreadKey> {
        events.iter().enumerate().map(|(index, event)| self.key_of(event, events.get(index + 1))).collect()
    }

    fn key_of(&mut self, event: &Recorded, next: Option<&Recorded>) -> ThreadKey {
        let thread = event.text("session_thread_id");
        match event.kind() {
            "session.thread_created" => {
                if !self.subagents.contains_key(thread) {
                    self.subagents.insert(thread.into(), self.creations.len());
                    self.creations.push(event.clone());
                }
                self.of_run(event)
            }
            "workflow_run.created" => {
                let number = self.runs.len();
                self.runs.entry(event.text("workflow_run_id").into()).or_insert(number);
                ThreadKey::Primary
            }
            kind if kind.starts_with("workflow_run.") && event.is_known() => self.of_run(event),
            "session.usage" if next.is_some_and(|next| next.event_type() == Some(EventType::SessionStatusIdle)) => {
                ThreadKey::Primary
            }
            "session.usage" => self.owing_usage.pop_front().unwrap_or(ThreadKey::Primary),
            _ if thread.is_empty() || !event.is_known() => ThreadKey::Primary,
            kind => {
                let thread_key = self.of_thread(thread);
                if kind == "session.thread_status_idle" && thread_key != ThreadKey::Primary {
                    self.owing_usage.push_back(thread_key);
                }
                thread_key
            }
        }
    }

    pub fn of_run(&self, event: &Recorded) -> ThreadKey {
        event.run().and_then(|id| self.runs.get(id)).map_or(ThreadKey::Primary, |number| ThreadKey::Run(*number))
    }

    /// The event that created the thread.
    pub fn creation_of(&self, thread_key: ThreadKey) -> Option<&Recorded> {
        if let ThreadKey::Subagent(number) = thread_key { self.creations.get(number) } else { None }
    }

    pub fn of_thread(&self, id: &str) -> ThreadKey {
        self.subagents.get(id).map_or(ThreadKey::Primary, |number| ThreadKey::Subagent(*number))
    }
}
