//! Which thread or workflow run an event of the session's log is about. Order counts only within a lane.

use std::collections::{HashMap, VecDeque};

use super::event::Recorded;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    /// With the events of the session itself.
    Primary,
    /// Any other thread, in the order of their creation, from 0.
    Subagent(usize),
    /// Counted likewise. Its creation belongs to the primary, and that of its threads to itself.
    Run(usize),
}

/// Sorts the events of one log, which it must be given in order.
#[derive(Default)]
pub struct Lanes {
    subagents: HashMap<String, usize>,
    /// The event that created each of those.
    creations: Vec<Recorded>,
    runs: HashMap<String, usize>,
    /// The subagents whose idle event has not been followed by its usage event.
    owing_usage: VecDeque<Lane>,
}

impl Lanes {
    pub fn sort(&mut self, events: &[Recorded]) -> Vec<Lane> {
        events.iter().enumerate().map(|(index, event)| self.lane_of(event, events.get(index + 1))).collect()
    }

    fn lane_of(&mut self, event: &Recorded, next: Option<&Recorded>) -> Lane {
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
                Lane::Primary
            }
            kind if kind.starts_with("workflow_run.") && event.is_known() => self.of_run(event),
            "session.usage" if next.is_some_and(|next| next.kind() == "session.status_idle") => Lane::Primary,
            "session.usage" => self.owing_usage.pop_front().unwrap_or(Lane::Primary),
            _ if thread.is_empty() || !event.is_known() => Lane::Primary,
            kind => {
                let lane = self.of_thread(thread);
                if kind == "session.thread_status_idle" && lane != Lane::Primary {
                    self.owing_usage.push_back(lane);
                }
                lane
            }
        }
    }

    pub fn of_run(&self, event: &Recorded) -> Lane {
        event.run().and_then(|id| self.runs.get(id)).map_or(Lane::Primary, |number| Lane::Run(*number))
    }

    /// The event that created the lane's thread.
    pub fn creation_of(&self, lane: Lane) -> Option<&Recorded> {
        if let Lane::Subagent(number) = lane { self.creations.get(number) } else { None }
    }

    pub fn of_thread(&self, id: &str) -> Lane {
        self.subagents.get(id).map_or(Lane::Primary, |number| Lane::Subagent(*number))
    }
}
