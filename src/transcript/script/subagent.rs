//! A subagent's steps, from what the session's log shows of it: its statuses, its replies, and the calls that needed the
//! client.

use std::collections::VecDeque;

use super::draft::{CallDraft, ErrorDraft, ListId, Lists, StepDraft, stop, words};
use crate::api::session::event::Retry;
use crate::api::session::event_type::EventType;
use crate::transcript::event::Recorded;

#[derive(Default)]
pub struct Subagent {
    pub agent: String,
    /// Its thread's name in the scenarios.
    pub name: String,
    /// The messages to it that have not set it going. One that never does has joined other work.
    unstarted: VecDeque<ListId>,
    /// The work that is under way.
    current: Option<ListId>,
    /// Work that is over, and whose reply the primary has not received.
    owing_replies: VecDeque<ListId>,
    last_finished: Option<ListId>,
    /// No interrupt reaches it then.
    pub is_in_run: bool,
    is_running: bool,
    is_interrupted: bool,
    /// No call of its last step has been answered, so the next call belongs to that step too.
    is_making_calls: bool,
    /// The primary gave up its work, so it may never receive what this subagent has sent.
    pub is_abandoned: bool,
    /// If its work has ended with no reply, and the primary has made no request since.
    pub early_end: Option<EarlyEnd>,
}

pub enum EarlyEnd {
    Failed,
    Interrupted,
}

impl Subagent {
    pub fn new(agent: &str, name: String) -> Self {
        Self { agent: agent.into(), name, ..Self::default() }
    }

    /// Whether a step of the primary's would wait for it by default.
    pub fn is_awaited(&self) -> bool {
        self.current.is_some() || !self.unstarted.is_empty() || !self.owing_replies.is_empty()
    }

    pub fn note_message(&mut self, list: ListId) {
        if std::mem::take(&mut self.is_abandoned) {
            self.owing_replies.clear();
        }
        if self.current.is_none() {
            self.unstarted.clear();
        }
        self.unstarted.push_back(list);
    }

    pub fn note_interrupt(&mut self) {
        self.is_interrupted = self.current.is_some() && !self.is_in_run;
    }

    pub fn note_reply(&mut self, reply: &Recorded, lists: &mut Lists) {
        let step = StepDraft { say: Some(words(reply)), ..StepDraft::default() };
        if let Some(list) = self.owing_replies.pop_front() {
            lists[list].push(step);
        } else if let Some(list) = self.current {
            lists[list].push(StepDraft { report: true, ..step });
            self.is_making_calls = false;
        } else if let Some(list) = self.last_finished {
            // What was taken for its last word was not.
            if let Some(last) = lists[list].last_mut() {
                last.report = last.say.is_some();
            }
            lists[list].push(step);
        }
    }

    /// Takes an event of its own thread.
    pub fn note_event(&mut self, event: &Recorded, lists: &mut Lists) {
        if event.event_type() == Some(EventType::SessionThreadStatusRunning) {
            self.current = self.current.or_else(|| self.unstarted.pop_front());
            self.is_running = true;
        }
        let Some(list) = self.current else { return };
        let steps = &mut lists[list];
        match event.kind() {
            "session.thread_status_rescheduled" => steps.push(StepDraft::failing(ErrorDraft::unseen(Retry::Retrying))),
            "session.thread_status_terminated" => {
                if self.is_running {
                    steps.push(StepDraft::failing(ErrorDraft::unseen(Retry::Terminal)));
                }
                self.end_early(EarlyEnd::Failed);
            }
            "session.thread_status_idle" => self.note_idle(event, list, steps),
            "user.interrupt" => self.note_interrupt(),
            _ if event.is_call() => {
                if !std::mem::replace(&mut self.is_making_calls, true) {
                    steps.push(StepDraft::default());
                }
                if let Some(step) = steps.last_mut() {
                    step.calls.push(CallDraft::of(event));
                }
            }
            _ if event.is_answer() => self.is_making_calls = false,
            _ => {}
        }
    }

    fn note_idle(&mut self, idle: &Recorded, list: ListId, steps: &mut Vec<StepDraft>) {
        let was_running = std::mem::replace(&mut self.is_running, false);
        match idle.stop_reason() {
            "requires_action" | "budget_reached" => {}
            "end_turn" if self.is_interrupted => {
                if was_running {
                    steps.push(StepDraft { hold: true, ..StepDraft::default() });
                }
                self.end_early(EarlyEnd::Interrupted);
            }
            "end_turn" => {
                match steps.last_mut().filter(|last| last.report) {
                    Some(last) => last.report = false,
                    None => self.owing_replies.push_back(list),
                }
                self.last_finished = Some(list);
                self.end_work();
            }
            "retries_exhausted" => {
                steps.push(StepDraft::failing(ErrorDraft::unseen(Retry::Exhausted)));
                self.end_early(EarlyEnd::Failed);
            }
            _ => {
                steps.push(StepDraft::stopping(stop(idle)));
                self.end_early(EarlyEnd::Failed);
            }
        }
    }

    /// Adds a step that spends the budget, and one for which it is then missing.
    pub fn reach_budget(&mut self, lists: &mut Lists) {
        if let Some(list) = self.current {
            lists[list].extend([StepDraft::stopping("budget_reached".into()), StepDraft::default()]);
        }
    }

    fn end_early(&mut self, how: EarlyEnd) {
        self.early_end = Some(how);
        self.unstarted.clear();
        self.end_work();
    }

    fn end_work(&mut self) {
        self.current = None;
        self.is_interrupted = false;
        self.is_making_calls = false;
    }
}
