//! What one session's client has sent and been shown, and the mistakes that follow from it.

use std::collections::{HashMap, HashSet};

use super::{Finding, Rule};
use crate::api::session::Status;
use crate::api::session::event::Permission;
use crate::engine::{Breach, Call, Entry, Mark, Need, PRIMARY, Receipt, Session};
use crate::wire::id::Id;
use crate::wire::limits::FINDINGS_PER_RULE;
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sender {
    Client,
    /// The client, in a request that a fault delayed or whose response it will lose. It may send the same again.
    Faulted,
    /// The client's SDK, sending a request again by itself.
    Retrying,
    /// A person, who is not under test.
    Inspector,
}

#[derive(Debug, Default)]
pub struct Watch {
    pub open_streams: usize,
    /// How an injected fault last ended a stream.
    pub stream_fault: Option<&'static str>,
    /// Only the events that a finding can be about.
    seen: HashSet<Id>,
    /// The client's answers, and whether a fault excuses one more of each.
    answers: HashMap<(Id, Need), bool>,
    may_resend_message: bool,
    last_send: Option<Timestamp>,
    /// A message that was sent with no stream open, until the client looks at the history.
    unwatched_message: Option<Id>,
    subscribed_late: bool,
    /// The last event of a page that had a successor.
    unfinished_page: Option<Id>,
    follows_pages: bool,
}

impl Watch {
    pub fn saw(&mut self, entry: &Entry) {
        if matches!(entry.mark, Mark::Pause | Mark::Ending | Mark::Retrying) || entry.kind.ends_with("tool_use") {
            self.seen.insert(entry.id);
        }
    }

    pub fn subscribed(&mut self) {
        self.open_streams += 1;
        self.subscribed_late |= self.unwatched_message.is_some();
    }

    /// `cut_after` is the page's last event, if more follow it.
    pub fn listed(&mut self, used_cursor: bool, cut_after: Option<Id>) {
        (self.unwatched_message, self.subscribed_late) = (None, false);
        self.follows_pages |= used_cursor;
        self.unfinished_page = cut_after.filter(|_| !self.follows_pages);
    }

    pub fn accepted(&mut self, session: &Session, receipt: &Receipt, sender: Sender, now: Timestamp) -> Vec<Finding> {
        if sender == Sender::Inspector {
            return Vec::new();
        }
        self.last_send = Some(now);
        self.answers.extend(receipt.answers.iter().map(|answer| (*answer, sender == Sender::Faulted)));
        if receipt.first_prompt.is_some() {
            self.may_resend_message = sender == Sender::Faulted;
            if self.open_streams == 0 && !self.subscribed_late {
                self.unwatched_message = receipt.first_prompt;
            }
        }
        receipt.dropped.iter().filter_map(|breach| self.breached(session, breach, sender)).collect()
    }

    /// `None` where the client is not to blame.
    pub fn breached(&mut self, session: &Session, breach: &Breach, sender: Sender) -> Option<Finding> {
        let tool = |id: &Id| session.call(*id).map_or("", |call| &call.tool);
        let (rule, event, message) = match breach {
            _ if sender == Sender::Inspector => return None,
            Breach::UnknownCall(id) => (
                Rule::ConfirmedUnknownId,
                None,
                format!("The client answered {:?}, which is no call of this session.", clip(id, 100)),
            ),
            Breach::NeverAsked(id) => {
                let permission = session.call(*id)?.decision.permission().map_or("absent", Permission::name);
                (
                    Rule::ConfirmedNonAsk,
                    Some(*id),
                    format!("The client confirmed the {} call, whose evaluated_permission is {permission}.", tool(id)),
                )
            }
            Breach::WrongKind { call, sent, wanted } => {
                let (sent, wanted) = (sent.event_type(), wanted.event_type());
                (
                    Rule::WrongAnswerKind,
                    Some(*call),
                    format!("The client answered the {} call with {sent}, but it takes {wanted}.", tool(call)),
                )
            }
            Breach::NotOwed { call, sent } => match self.answers.get_mut(&(*call, *sent)) {
                Some(is_excused) if sender != Sender::Client || *is_excused => {
                    *is_excused = sender == Sender::Faulted;
                    return None;
                }
                Some(_) => (Rule::DuplicateAnswer, Some(*call), twice(*sent, tool(call))),
                None if *sent != Need::Confirmation && session.call(*call)?.is_refused() => (
                    Rule::InvalidRequest,
                    Some(*call),
                    format!("The client sent a result for the {} call, which was denied. It was dropped.", tool(call)),
                ),
                // An interrupt or a person got there first, which no client can rule out.
                None => return None,
            },
            Breach::Doubled { call, sent } => (Rule::DuplicateAnswer, Some(*call), twice(*sent, tool(call))),
            Breach::ResultBeforeApproval(id) => (
                Rule::ResultBeforeApproval,
                Some(*id),
                format!("The client sent a result for the {} call before any confirmation allowed it.", tool(id)),
            ),
            Breach::MessageWhileBlocked(_)
                if std::mem::replace(&mut self.may_resend_message, sender == Sender::Faulted)
                    || sender != Sender::Client =>
            {
                return None;
            }
            Breach::MessageWhileBlocked(ids) => {
                let id = ids.first()?;
                (
                    Rule::MessageWhileBlocked,
                    Some(*id),
                    format!("The client sent a message while the {} call was waiting for its answer.", tool(id)),
                )
            }
        };
        Some(Finding::new(rule, message).about(session, event))
    }

    pub fn saw_the_ending(&self, session: &Session) -> bool {
        stops(session).next_back().is_some_and(|stop| stop.mark == Mark::Ending && self.seen.contains(&stop.id))
    }

    /// What would be wrong if the client did nothing more.
    pub fn loose_ends(&self, session: &Session) -> Vec<Finding> {
        let mut found = Vec::new();
        let mut note = |rule, event, message: String| found.push(Finding::new(rule, message).about(session, event));
        for (call, step) in session.unanswered().take(FINDINGS_PER_RULE) {
            let need = call.owed.map_or("answer", Need::event_type);
            note(
                Rule::UnansweredCall,
                Some(call.id),
                format!("The {} call never got its {need}. {}", call.tool, self.likely_cause(session, call, step)),
            );
        }
        let is_waiting = session.unanswered().next().is_some();
        let last_stop = stops(session).next_back().map(|stop| stop.id);
        // A pause whose calls were all answered did no harm by being missed.
        let matters = |stop: &&Entry| stop.mark == Mark::Ending || (is_waiting && Some(stop.id) == last_stop);
        for stop in stops(session).rev().filter(matters).filter(|stop| !self.seen.contains(&stop.id)).take(3) {
            let what = if stop.mark == Mark::Pause { "The pause" } else { "The end of the turn" };
            note(
                Rule::MissedEvents,
                Some(stop.id),
                format!("{what} reached the client neither by stream nor by list.{}", self.gap()),
            );
        }
        if self.subscribed_late {
            let message = "The client sent a message and only then opened the stream, which works by luck.";
            note(Rule::SendBeforeStream, self.unwatched_message, message.into());
        }
        if self.unfinished_page.is_some() {
            let message = "A page of the history ended here with a next_page, and the client never asked for it.";
            note(Rule::IgnoredNextPage, self.unfinished_page, message.into());
        }
        if session.status() == Status::Running && !is_waiting {
            note(Rule::SessionLeftRunning, None, format!("The session is still running.{}", self.gave_up(session)));
        }
        found
    }

    fn likely_cause(&self, session: &Session, call: &Call, step: &[Call]) -> String {
        let was_answered = |call: &Call| {
            [Need::Confirmation, Need::CustomResult, Need::WorkerResult]
                .iter()
                .any(|need| self.answers.contains_key(&(call.id, *need)))
        };
        let last_stop = stops(session).next_back();
        let saw_pause = last_stop.is_some_and(|stop| stop.mark == Mark::Pause && self.seen.contains(&stop.id));
        let answered = step.iter().filter(|call| was_answered(call)).count();
        let gave_up = self.gave_up(session);
        if was_answered(call) {
            "The client allowed it, but a call that the client runs needs a result as well.".into()
        } else if !gave_up.is_empty() {
            gave_up.trim_start().into()
        } else if answered > 0 {
            let asked = step.iter().filter(|call| was_answered(call) || call.owed.is_some()).count();
            format!("The client answered only {answered} of the {asked} calls that were waiting together.")
        } else if !self.seen.contains(&call.id) {
            format!("The client was never shown the call.{}", self.gap())
        } else if saw_pause {
            "The client was shown the idle with requires_action and sent no answer: it may take any idle for the end of the turn.".into()
        } else {
            format!("The client was shown the call, but no idle that lists it.{}", self.gap())
        }
    }

    fn gap(&self) -> String {
        match (self.unfinished_page, self.stream_fault) {
            (Some(_), _) => " It read one page of the history and ignored next_page.".into(),
            (None, Some(fault)) => format!(" Its stream was {fault}, and it did not read the history afterwards."),
            (None, None) => String::new(),
        }
    }

    fn gave_up(&self, session: &Session) -> &'static str {
        let mut since_last_send =
            session.log(PRIMARY).entries().iter().rev().take_while(|entry| Some(entry.at) >= self.last_send);
        if since_last_send.any(|entry| entry.mark == Mark::Retrying && self.seen.contains(&entry.id)) {
            " The client has sent nothing since a session.error whose retry_status is retrying: it may take that error as fatal."
        } else {
            ""
        }
    }
}

fn stops(session: &Session) -> impl DoubleEndedIterator<Item = &Entry> {
    session.log(PRIMARY).entries().iter().filter(|entry| matches!(entry.mark, Mark::Pause | Mark::Ending))
}

fn twice(sent: Need, tool: &str) -> String {
    format!("The client sent a second {} for the {tool} call.", sent.event_type())
}
