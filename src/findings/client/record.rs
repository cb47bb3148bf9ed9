//! The record of a workspace's client, and the facts that belong to no one session.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use axum::http::Method;
use tokio::time::Instant;

use super::action::{ArrivedRequest, ClientAction, PageRead, Sender, SessionAction};
use super::request_log::{Exchange, ExchangeKind, RequestLog};
use super::session::SessionFacts;
use super::trace::{RequestOutcome, Trace, TraceEntry, TracedEvent, TracedRequest};
use crate::api::session::client_event::sent_types;
use crate::api::session::event_type::EventType;
use crate::wire::fault::StreamFault;
use crate::wire::id::Id;
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

/// The official SDKs try a request this often by default.
const SDK_ATTEMPTS: usize = 3;

static NO_FACTS: LazyLock<SessionFacts> = LazyLock::new(SessionFacts::default);

#[derive(Default)]
pub struct ClientRecord {
    pub log: RequestLog,
    pub facts: ClientFacts,
    sessions: HashMap<Id, Box<SessionFacts>>,
    /// Set during a run of a case.
    pub trace: Option<Trace>,
}

#[derive(Default)]
pub struct ClientFacts {
    pub request_count: u64,
    /// `None` until the first request.
    pub activity: Option<Activity>,
    longest_silence: Duration,
    pub has_met_a_fault: bool,
    pub has_interrupted: bool,
    pub has_acknowledged_webhook: bool,
    /// It holds a stream that a fault has stalled, and has opened no other.
    pub is_on_a_stalled_stream: bool,
    /// For each request that faults have failed since it last went through, how often in a row.
    failures_in_a_row: HashMap<RequestKey, usize>,
    /// The last of those, and whether the SDKs retry its error.
    last_failure: Option<(RequestKey, bool)>,
    /// The lists of resources that have had a `next_page`.
    lists_cut_short: Vec<&'static str>,
    /// A client that has once followed a list's cursor knows how to page it.
    lists_followed: Vec<&'static str>,
}

/// A route, and the types of the events that were sent to it. A retry has the same.
type RequestKey = (String, Vec<EventType>);

/// In real time, as the client's own timeouts are.
#[derive(Clone, Copy)]
pub struct Activity {
    pub first_request: Instant,
    /// A client that hangs may still poll, reconnect and be refused. None of that is progress.
    pub last_progress: Instant,
}

impl ClientRecord {
    pub fn observe(&mut self, now: Timestamp, action: ClientAction) {
        self.facts.observe(&action);
        if let Some(trace) = &mut self.trace {
            add_to_trace(trace, &action);
        }
        match action {
            ClientAction::Requested(request) => {
                if let Some(facts) = request.session.and_then(|id| self.sessions.get_mut(&id)) {
                    facts.is_unknown_to_the_client = false;
                }
            }
            ClientAction::Completed { exchange, has_room } => self.log.add(exchange, has_room),
            ClientAction::ReadList(..) | ClientAction::Restarted => {}
            ClientAction::InSession(session, action) => {
                self.sessions.entry(session.record.id).or_default().observe(now, session, action);
            }
        }
    }

    /// The run's time counts from its own first request, and not from those that set the test up.
    pub fn start_run(&mut self) {
        self.trace = Some(Trace::default());
        self.facts = ClientFacts { request_count: self.facts.request_count, ..ClientFacts::default() };
    }

    pub fn session(&self, id: Id) -> &SessionFacts {
        self.sessions.get(&id).map_or(&NO_FACTS, Box::as_ref)
    }

    /// For a deleted session, whose findings have been noted.
    pub fn forget_session(&mut self, id: Id) {
        self.sessions.remove(&id);
    }

    pub fn has_open_stream(&self) -> bool {
        self.sessions.values().any(|facts| facts.reads.has_open_stream())
    }
}

fn add_to_trace(trace: &mut Trace, action: &ClientAction) {
    match *action {
        ClientAction::Requested(ArrivedRequest { id, route: Some(route), target, body, is_stream, fault, .. }) => {
            trace.add(TraceEntry::Request(TracedRequest {
                id,
                route: route.into(),
                target: target.into(),
                sends: sent_types(body),
                is_stream,
                is_faulted: fault.is_some(),
                outcome: RequestOutcome::under(fault),
            }));
        }
        ClientAction::Completed {
            exchange: Exchange { kind: ExchangeKind::Request, id, status: Some(status), .. },
            ..
        } => {
            trace.set_status(id, status);
        }
        ClientAction::InSession(_, SessionAction::Received { event_type, fault, .. }) => {
            trace.add(TraceEntry::Event(TracedEvent { kind: clip(event_type, 200).into(), fault }));
        }
        _ => {}
    }
}

impl ClientFacts {
    fn observe(&mut self, action: &ClientAction) {
        match action {
            ClientAction::Requested(request) => self.note_request(request),
            ClientAction::Completed { exchange: exchange @ Exchange { status: Some(200..300), .. }, .. } => {
                match exchange.kind {
                    ExchangeKind::Webhook => self.has_acknowledged_webhook = true,
                    ExchangeKind::Request if exchange.method != Method::GET => self.note_progress(),
                    ExchangeKind::Request => {}
                }
            }
            ClientAction::Restarted => self.activity = None,
            ClientAction::ReadList(list, read) => self.note_page(list, *read),
            ClientAction::InSession(_, SessionAction::Sent { events, sender, .. }) if *sender != Sender::Inspector => {
                self.has_interrupted |= events.iter().any(|event| event.event_type == EventType::UserInterrupt);
            }
            ClientAction::InSession(_, SessionAction::Received { fault, .. }) => {
                self.note_progress();
                self.has_met_a_fault |= fault.is_some();
                self.is_on_a_stalled_stream |= *fault == Some(StreamFault::Stall);
            }
            ClientAction::InSession(_, SessionAction::LeftStream { fault: Some(StreamFault::Stall), .. }) => {
                self.is_on_a_stalled_stream = false;
            }
            ClientAction::Completed { .. } | ClientAction::InSession(..) => {}
        }
    }

    fn note_request(&mut self, request: &ArrivedRequest) {
        self.request_count += 1;
        let Some(route) = request.route else { return };
        self.activity.get_or_insert_with(|| Activity { first_request: Instant::now(), last_progress: Instant::now() });
        self.is_on_a_stalled_stream &= !request.is_stream;
        if request.fault.is_some() {
            self.has_met_a_fault = true;
            self.note_progress();
        }
        let key = || (route.to_owned(), sent_types(request.body));
        match RequestOutcome::under(request.fault) {
            outcome @ (RequestOutcome::Injected(_) | RequestOutcome::Lost) => {
                let is_retried =
                    matches!(outcome, RequestOutcome::Lost | RequestOutcome::Injected(408 | 409 | 429 | 500..));
                let key = key();
                *self.failures_in_a_row.entry(key.clone()).or_default() += 1;
                self.last_failure = Some((key, is_retried));
            }
            _ if self.failures_in_a_row.is_empty() => {}
            _ => drop(self.failures_in_a_row.remove(&key())),
        }
    }

    fn note_progress(&mut self) {
        if let Some(activity) = &mut self.activity {
            let now = Instant::now();
            self.longest_silence = self.longest_silence.max(now - activity.last_progress);
            activity.last_progress = now;
        }
    }

    fn note_page(&mut self, list: &'static str, read: PageRead) {
        let lists = match read {
            PageRead::ByCursor => &mut self.lists_followed,
            PageRead::FirstOfSeveral => &mut self.lists_cut_short,
            PageRead::AllThatWasWanted => return,
        };
        if !lists.contains(&list) {
            lists.push(list);
        }
    }

    /// Whether faults failed some request for longer than the SDKs try, and it has not gone through since.
    pub fn is_in_an_outage(&self) -> bool {
        let Some((key, is_retried)) = &self.last_failure else { return false };
        self.failures_in_a_row.get(key).is_some_and(|failures| !is_retried || *failures >= SDK_ATTEMPTS)
    }

    /// The longest time without progress, the one that lasts now included.
    pub fn longest_silence(&self) -> Duration {
        self.longest_silence.max(self.activity.map_or(Duration::ZERO, |activity| activity.last_progress.elapsed()))
    }

    /// The lists that had a `next_page` which the client never asked for.
    pub fn unfinished_lists(&self) -> impl Iterator<Item = &'static str> {
        self.lists_cut_short.iter().copied().filter(|list| !self.lists_followed.contains(list))
    }
}
