//! How a session's client reads its events, and so why it can have missed one.

use std::collections::{HashMap, HashSet};

use super::action::{FailedRequest, PageRead, StreamStart};
use crate::engine::{Entry, PRIMARY, Role};
use crate::wire::fault::StreamFault;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

#[derive(Debug, Default)]
pub struct EventReads {
    /// For each entry that was shown, by its time, how many had been shown before it.
    shown_order: HashMap<Timestamp, u64>,
    /// Of the events that a finding can be about. A subagent's call is in two logs, with one id.
    shown_ids: HashSet<Id>,
    open_streams: Vec<StreamStart>,
    primary_stream_last_opened: Option<Timestamp>,
    broken_stream: Option<BrokenStream>,
    history_last_read: Option<Timestamp>,
    paging: HistoryPaging,
    /// A list or a stream that failed, with none that worked since.
    pub failed_read: Option<FailedRequest>,
}

/// The primary thread's stream, after an injected fault.
#[derive(Debug)]
struct BrokenStream {
    fault: StreamFault,
    /// The time of the last event that it carried.
    after: Timestamp,
    reopened_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum HistoryPaging {
    #[default]
    NothingLeftUnread,
    /// The last page ended at this event, and had a `next_page`.
    StoppedAt(Id, Timestamp),
    /// A client that has once followed a cursor knows how to page.
    FollowsCursors,
}

/// Why an event did not reach the client.
pub struct DeliveryGap {
    /// What the mock saw, as a sentence.
    pub seen: String,
    pub kind: DeliveryGapKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DeliveryGapKind {
    FailedRead,
    IgnoredNextPage,
    /// It listed the history with a filter, or from the other end.
    NotOnItsPages,
    StreamStalled,
    /// A fault ended its stream, and it opened no other.
    StreamNotReopened,
    NoHistoryAfterReopening,
    HistoryBeforeReopening,
    StreamOpenedTooLate,
    /// It closed its stream, or stopped polling.
    StoppedReading,
}

impl EventReads {
    pub(super) fn note_shown(&mut self, entry: &Entry) {
        let shown_before = self.shown_count();
        self.shown_order.entry(entry.at).or_insert(shown_before);
        if matches!(entry.role, Role::Pause | Role::Ending) || entry.is_call() {
            self.shown_ids.insert(entry.id);
        }
    }

    pub(super) fn note_stream_opened(&mut self, stream: StreamStart) {
        self.open_streams.push(stream);
        self.failed_read = None;
        if stream.thread != PRIMARY {
            return;
        }
        self.primary_stream_last_opened = Some(stream.at);
        if let Some(broken) = &mut self.broken_stream {
            broken.reopened_at.get_or_insert(stream.at);
        }
    }

    pub(super) fn note_stream_closed(&mut self, stream: StreamStart) {
        if let Some(index) = self.open_streams.iter().position(|open| *open == stream) {
            self.open_streams.swap_remove(index);
        }
    }

    pub(super) fn note_stream_fault(&mut self, stream: StreamStart, fault: StreamFault, last_written: &Entry) {
        if stream.thread == PRIMARY {
            self.broken_stream = Some(BrokenStream { fault, after: last_written.at, reopened_at: None });
        }
    }

    pub(super) fn note_history_page(&mut self, read: PageRead, last_event: Option<&Entry>, now: Timestamp) {
        self.history_last_read = Some(now);
        self.failed_read = None;
        if self.paging == HistoryPaging::FollowsCursors {
            return;
        }
        self.paging = match (read, last_event) {
            (PageRead::ByCursor, _) => HistoryPaging::FollowsCursors,
            (PageRead::FirstOfSeveral, Some(event)) => HistoryPaging::StoppedAt(event.id, event.at),
            (PageRead::FirstOfSeveral, None) | (PageRead::AllThatWasWanted, _) => HistoryPaging::NothingLeftUnread,
        };
    }

    pub(super) fn note_failed_read(&mut self, failed: FailedRequest) {
        self.failed_read = Some(failed);
    }

    /// By a stream or a list.
    pub fn has_read_events(&self) -> bool {
        self.primary_stream_last_opened.is_some() || self.history_last_read.is_some()
    }

    pub fn has_open_stream(&self) -> bool {
        !self.open_streams.is_empty()
    }

    pub fn was_shown(&self, event: Id) -> bool {
        self.shown_ids.contains(&event)
    }

    pub fn was_shown_entry(&self, entry: &Entry) -> bool {
        self.shown_order.contains_key(&entry.at)
    }

    pub fn shown_count(&self) -> u64 {
        self.shown_order.len() as u64
    }

    /// The times of the entries that were shown after the first `count`.
    pub fn shown_after(&self, count: u64) -> Vec<i64> {
        if count >= self.shown_count() {
            return Vec::new();
        }
        self.shown_order.iter().filter(|(_, shown_before)| **shown_before >= count).map(|(at, _)| at.0).collect()
    }

    /// Whether a stream that is still open has this event of the primary thread, or is about to get it.
    pub fn is_streaming(&self, event_time: Timestamp) -> bool {
        self.open_streams.iter().any(|open| open.thread == PRIMARY && open.at <= event_time)
    }

    /// The last event of a page whose `next_page` the client did not ask for.
    pub fn end_of_unfollowed_page(&self) -> Option<Id> {
        match self.paging {
            HistoryPaging::StoppedAt(event, _) if self.failed_read.is_none() => Some(event),
            _ => None,
        }
    }

    /// Whether it holds no stream, with no fault to explain that.
    pub fn has_left_by_itself(&self) -> bool {
        let is_cut_off = self.broken_stream.as_ref().is_some_and(|broken| broken.reopened_at.is_none());
        !self.has_open_stream() && !is_cut_off && self.failed_read.is_none()
    }

    pub fn has_read_the_history_since(&self, time: Timestamp) -> bool {
        self.history_last_read.is_some_and(|read| read >= time)
    }

    /// What is known of the streams of a client that was shown all that it needed.
    pub fn state_of_streams(&self) -> Option<String> {
        if self.open_streams.iter().any(|open| open.thread == PRIMARY) {
            return Some("Its stream is still open.".into());
        }
        match (&self.broken_stream, self.primary_stream_last_opened) {
            (Some(BrokenStream { fault, reopened_at: None, .. }), _) => {
                Some(format!("Its stream was {} by a fault.", fault.participle()))
            }
            (_, Some(_)) => Some("Its stream is no longer open.".into()),
            (_, None) => None,
        }
    }

    /// What the mock saw that explains why an event of this time was not shown.
    pub fn why_not_shown(&self, event_time: Timestamp) -> Option<DeliveryGap> {
        if let Some(failed) = self.failed_read.as_ref().filter(|failed| failed.at >= event_time) {
            return Some(DeliveryGap {
                seen: format!("Its last request for events {failed}"),
                kind: DeliveryGapKind::FailedRead,
            });
        }
        if self.has_read_the_history_since(event_time) {
            let (seen, kind) = match self.paging {
                HistoryPaging::StoppedAt(_, end) if end < event_time => {
                    ("It read one page of the history and ignored next_page.", DeliveryGapKind::IgnoredNextPage)
                }
                _ => (
                    "It listed the history afterwards, but no page that it read held that event.",
                    DeliveryGapKind::NotOnItsPages,
                ),
            };
            return Some(DeliveryGap { seen: seen.into(), kind });
        }
        let (seen, kind) = self.why_not_streamed(event_time)?;
        Some(DeliveryGap { seen: format!("{seen}, and it did not read the history afterwards."), kind })
    }

    fn why_not_streamed(&self, event_time: Timestamp) -> Option<(String, DeliveryGapKind)> {
        if self.is_streaming(event_time) {
            return None;
        }
        if let Some(BrokenStream { fault, after, reopened_at }) = self.broken_stream
            && after < event_time
            && reopened_at.is_none_or(|reopened| reopened > event_time)
        {
            let kind = match reopened_at {
                None if fault == StreamFault::Stall => DeliveryGapKind::StreamStalled,
                None => DeliveryGapKind::StreamNotReopened,
                Some(_) if self.has_read_the_history_since(after) => DeliveryGapKind::HistoryBeforeReopening,
                Some(_) => DeliveryGapKind::NoHistoryAfterReopening,
            };
            return Some((format!("Its stream was {}", fault.participle()), kind));
        }
        let (seen, kind) = match self.primary_stream_last_opened {
            None => ("It opened no stream of the session", DeliveryGapKind::StoppedReading),
            Some(opened) if opened > event_time => {
                ("Its stream was opened too late for that event", DeliveryGapKind::StreamOpenedTooLate)
            }
            Some(_) => ("Its stream had ended", DeliveryGapKind::StoppedReading),
        };
        Some((seen.into(), kind))
    }
}
