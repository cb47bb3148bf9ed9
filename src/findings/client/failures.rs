//! The requests that faults have failed, and whether the client got past them.

use std::collections::HashMap;

use super::action::ArrivedRequest;
use super::trace::RequestOutcome;
use crate::api::session::client_event::sent_types;
use crate::api::session::event_type::EventType;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

/// The official SDKs try a request this often by default.
const SDK_ATTEMPTS: usize = 3;

#[derive(Default)]
pub struct InjectedFailures {
    /// Those that have not gone through since.
    unresolved: HashMap<RequestKey, InjectedFailure>,
    latest: Option<RequestKey>,
}

/// A route, and the types of the events that were sent to it. A retry has the same.
type RequestKey = (String, Vec<EventType>);

/// One request, with its retries.
#[derive(Debug)]
pub struct InjectedFailure {
    pub route: String,
    /// The session that its path names.
    pub session: Option<Id>,
    /// `None` if the response was lost.
    pub status: Option<u16>,
    pub began_at: Timestamp,
    /// The client has answered a call since, so this did not stop it.
    pub has_gone_on: bool,
    attempts: usize,
}

impl InjectedFailure {
    /// Whether it failed for longer than the SDKs try.
    pub fn is_an_outage(&self) -> bool {
        let is_retried = matches!(self.status, None | Some(408 | 409 | 429 | 500..));
        !is_retried || self.attempts >= SDK_ATTEMPTS
    }

    /// The record of its session knows more of such a request.
    pub fn is_about_events(&self) -> bool {
        self.route.ends_with("/events") || self.route.ends_with("/stream")
    }
}

impl InjectedFailures {
    pub(super) fn note_request(&mut self, now: Timestamp, route: &str, request: &ArrivedRequest) {
        let key = || (route.to_owned(), sent_types(request.body));
        let status = match RequestOutcome::under(request.fault) {
            RequestOutcome::Injected(status) => Some(status),
            RequestOutcome::Lost => None,
            _ if self.unresolved.is_empty() => return,
            _ => return drop(self.unresolved.remove(&key())),
        };
        let key = self.latest.insert(key()).clone();
        let (began_at, attempts) =
            self.unresolved.get(&key).map_or((now, 1), |last| (last.began_at, last.attempts + 1));
        let failure = InjectedFailure {
            route: route.into(),
            session: request.session,
            status,
            began_at,
            has_gone_on: false,
            attempts,
        };
        self.unresolved.insert(key, failure);
    }

    /// Sends can go side by side, so an answer says nothing about another send.
    pub(super) fn note_answer(&mut self) {
        for ((_, sent), failure) in &mut self.unresolved {
            failure.has_gone_on |= sent.is_empty();
        }
    }

    pub(super) fn latest_unresolved(&self) -> Option<&InjectedFailure> {
        self.unresolved.get(self.latest.as_ref()?)
    }
}
