//! The subagents as the primary knows them: which it has given work, and which have replied.

use std::collections::BTreeSet;

use super::draft::{DelegationDraft, ListId, Lists, words};
use super::subagent::{EarlyEnd, Subagent};
use crate::transcript::event::Recorded;
use crate::transcript::thread_key::{ThreadKey, ThreadKeys};

pub struct Team<'a> {
    threads: &'a ThreadKeys,
    pub subagents: Vec<Subagent>,
    /// Those that the engine would count as delegated to.
    awaited: BTreeSet<usize>,
    /// The threads whose replies have come since the last request.
    received: Vec<String>,
}

impl<'a> Team<'a> {
    pub fn new(threads: &'a ThreadKeys) -> Self {
        Self { threads, subagents: Vec::new(), awaited: BTreeSet::new(), received: Vec::new() }
    }

    pub fn is_awaited(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn add(&mut self, created: &Recorded) {
        let (agent, number) = (created.text("agent_name"), self.subagents.len());
        if self.threads.of_thread(created.text("session_thread_id")) == ThreadKey::Subagent(number) {
            self.subagents.push(Subagent::new(agent, format!("{agent} {}", number + 1)));
        }
    }

    /// The thread of a workflow run, whose steps go into `list`. The primary never waits for it.
    pub fn add_to_run(&mut self, created: &Recorded, list: Option<ListId>) {
        self.add(created);
        if let Some((number, list)) = self.number_of(created.text("session_thread_id")).zip(list) {
            self.subagents[number].is_in_run = true;
            self.subagents[number].note_message(list);
        }
    }

    pub fn delegate(&mut self, sent: &Recorded, lists: &mut Lists) -> Option<DelegationDraft> {
        let number = self.number_of(sent.text("to_session_thread_id"))?;
        let (subagent, list) = (&mut self.subagents[number], lists.add());
        subagent.note_message(list);
        self.awaited.insert(number);
        let (agent, thread) = (subagent.agent.clone(), subagent.name.clone());
        Some(DelegationDraft { agent, thread, message: words(sent), steps: Vec::new(), list })
    }

    pub fn receive(&mut self, reply: &Recorded, lists: &mut Lists) {
        let Some(number) = self.number_of(reply.text("from_session_thread_id")) else { return };
        self.subagents[number].note_reply(reply, lists);
        self.received.push(self.subagents[number].name.clone());
    }

    /// A new step's `waits_for`: the threads whose reply or end has come since the last one.
    pub fn take_waited_for(&mut self, follows_calls: bool) -> Option<Vec<String>> {
        let mut names = std::mem::take(&mut self.received);
        let mut interrupted = Vec::new();
        for number in &self.awaited {
            let subagent = &mut self.subagents[*number];
            match subagent.early_end.take() {
                Some(EarlyEnd::Failed) => names.push(subagent.name.clone()),
                Some(EarlyEnd::Interrupted) => interrupted.push(subagent.name.clone()),
                None => {}
            }
        }
        // They alone would not wake the primary.
        if follows_calls || !names.is_empty() {
            names.extend(interrupted);
        }
        let waits_for = (self.is_awaited() || !names.is_empty()).then_some(names);
        self.awaited.retain(|number| self.subagents[*number].is_awaited());
        waits_for
    }

    pub fn abandon(&mut self) {
        for number in std::mem::take(&mut self.awaited) {
            self.subagents[number].is_abandoned = true;
            self.subagents[number].early_end = None;
        }
    }

    fn number_of(&self, thread: &str) -> Option<usize> {
        let ThreadKey::Subagent(number) = self.threads.of_thread(thread) else { return None };
        (number < self.subagents.len()).then_some(number)
    }
}
