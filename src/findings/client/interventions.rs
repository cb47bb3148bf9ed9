//! When a person has stepped in through the inspector. What follows from that is no mistake of the client.

use crate::engine::{Author, Call, Role, Session};
use crate::wire::time::Timestamp;

/// Oldest first.
#[derive(Debug, Default)]
pub struct Interventions(Vec<Intervention>);

/// It lasts until the client begins a turn of its own.
#[derive(Debug)]
struct Intervention {
    began_at: Timestamp,
    ended_at: Option<Timestamp>,
}

impl Interventions {
    pub(super) fn begin(&mut self, now: Timestamp) {
        if !self.is_under_way() {
            self.0.push(Intervention { began_at: now, ended_at: None });
        }
    }

    pub(super) fn end(&mut self, now: Timestamp) {
        if let Some(last) = self.0.last_mut() {
            last.ended_at.get_or_insert(now);
        }
    }

    pub fn is_under_way(&self) -> bool {
        self.0.last().is_some_and(|last| last.ended_at.is_none())
    }

    pub fn covers(&self, time: Timestamp) -> bool {
        self.overlaps(time, time)
    }

    /// Whether the client may rightly know nothing of the call, or take it for someone else's.
    pub fn has_led_to(&self, call: &Call) -> bool {
        self.covers(call.made_at) || is_answered_by_a_person(call)
    }

    /// Whether a person had a hand in the turn that was under way at this time, then or later.
    pub fn has_changed_turn(&self, session: &Session, time: Timestamp) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let ending = session.stops().find(|stop| stop.role == Role::Ending && stop.at >= time);
        self.overlaps(time, ending.map_or(Timestamp(i64::MAX), |ending| ending.at))
    }

    fn overlaps(&self, from: Timestamp, to: Timestamp) -> bool {
        self.0.iter().any(|one| one.began_at <= to && one.ended_at.is_none_or(|ended_at| from < ended_at))
    }
}

pub fn is_answered_by_a_person(call: &Call) -> bool {
    call.answer
        .as_ref()
        .is_some_and(|answer| [answer.confirmed_by, answer.result_by].contains(&Some(Author::Inspector)))
}
