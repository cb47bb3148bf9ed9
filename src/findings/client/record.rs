//! The record of a workspace's client, and the facts that belong to no one session.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use axum::http::Method;
use tokio::time::Instant;

use super::action::{ArrivedRequest, ClientAction, PageRead, Sender, SentEvent, SessionAction};
use super::asks::AskedCalls;
use super::failures::{InjectedFailure, InjectedFailures};
use super::request_log::{Exchange, ExchangeKind, RequestLog};
use super::session::SessionFacts;
use super::trace::{RequestOutcome, Trace, TraceEntry, TracedEvent, TracedRequest};
use crate::api::session::client_event::sent_types;
use crate::api::session::event_type::EventType;
use crate::engine::{Role, Session};
use crate::findings::diagnosis::Diagnosis;
use crate::wire::fault::StreamFault;
use crate::wire::id::Id;
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

static NO_FACTS: LazyLock<SessionFacts> = LazyLock::new(SessionFacts::default);

#[derive(Default)]
pub struct ClientRecord {
    pub log: RequestLog,
    pub facts: ClientFacts,
    sessions: HashMap<Id, Box<SessionFacts>>,
    /// Set during a run of a case.
    pub trace: Option<Trace>,
    /// Set during a run of a case.
    pub asks: Option<AskedCalls>,
    /// In a case, how many of a session's first turns the client may interrupt. Elsewhere it may interrupt any.
    pub interruptible_turns: Option<usize>,
}

#[derive(Default)]
pub struct ClientFacts {
    pub request_count: u64,
    /// `None` until the first request.
    pub activity: Option<Activity>,
    longest_silence: Duration,
    pub has_met_a_fault: bool,
    /// Since its run began, if it runs under a case.
    pub has_made_a_request: bool,
    pub reached: Reached,
    /// It holds a stream that a fault has stalled, and has opened no other.
    pub is_on_a_stalled_stream: bool,
    /// Its last answer or message was refused, though sending it was no mistake. A client can still fail at that.
    pub innocent_refusal: Option<Diagnosis>,
    failures: InjectedFailures,
    /// The lists of resources that have had a `next_page`.
    lists_cut_short: Vec<&'static str>,
    /// A client that has once followed a list's cursor knows how to page it.
    lists_followed: Vec<&'static str>,
}

/// Which parts of the API the client has come to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reached {
    pub stream: bool,
    pub confirmation: bool,
    /// That of a custom tool or a worker.
    pub result: bool,
    pub interrupt: bool,
    pub subagent: bool,
    pub file_list: bool,
    /// It has acknowledged one.
    pub webhook: bool,
    /// A tool has reported one, and the mock found its call.
    pub effect: bool,
}

/// In real time, as the client's own timeouts are.
#[derive(Clone, Copy)]
pub struct Activity {
    pub first_request: Instant,
    /// A client that hangs may still poll, reconnect and be refused. None of that is progress.
    pub last_progress: Instant,
}

impl ClientRecord {
    pub fn observe(&mut self, now: Timestamp, action: ClientAction) {
        self.facts.observe(now, &action);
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
                if let Some(asks) = &mut self.asks {
                    asks.observe(session, &action);
                }
                self.sessions.entry(session.record.id).or_default().observe(now, session, action);
            }
        }
    }

    /// The run's time counts from its own first request, and not from those that set the test up.
    pub fn start_run(&mut self, interruptible_turns: usize) {
        self.interruptible_turns = Some(interruptible_turns);
        (self.trace, self.asks) = (Some(Trace::default()), Some(AskedCalls::default()));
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
        // The client has ended the session itself. Whether its stream is still open for the event is a matter of chance.
        ClientAction::InSession(_, SessionAction::Received { entry: Some(entry), fault: None, .. })
            if entry.role == Role::StreamOnly => {}
        ClientAction::InSession(_, SessionAction::Received { event_type, fault, .. }) => {
            trace.add(TraceEntry::Event(TracedEvent { kind: clip(event_type, 200).into(), fault }));
        }
        _ => {}
    }
}

impl ClientFacts {
    fn observe(&mut self, now: Timestamp, action: &ClientAction) {
        match action {
            ClientAction::Requested(request) => self.note_request(now, request),
            ClientAction::Completed { exchange: exchange @ Exchange { status: Some(200..300), .. }, .. } => {
                match exchange.kind {
                    ExchangeKind::Webhook => self.reached.webhook = true,
                    ExchangeKind::Request if exchange.method != Method::GET => self.note_progress(),
                    ExchangeKind::Request => {}
                }
            }
            ClientAction::Restarted => self.activity = None,
            ClientAction::ReadList(list, read) => self.note_page(list, *read),
            ClientAction::InSession(session, action) => self.observe_in_session(session, action),
            ClientAction::Completed { .. } => {}
        }
    }

    fn observe_in_session(&mut self, session: &Session, action: &SessionAction) {
        self.reached.subagent |= session.thread_indexes().len() > 1;
        match action {
            SessionAction::Sent { events, sender, .. } if *sender != Sender::Inspector => self.note_send(events),
            SessionAction::InnocentRefusal(diagnosis) => self.innocent_refusal = Some(*diagnosis),
            SessionAction::OpenedStream(_) => self.reached.stream = true,
            SessionAction::HadEffect(..) => self.reached.effect = true,
            SessionAction::ListedFiles { .. } => self.reached.file_list = true,
            SessionAction::Received { fault, .. } => {
                self.note_progress();
                self.has_met_a_fault |= fault.is_some();
                self.is_on_a_stalled_stream |= *fault == Some(StreamFault::Stall);
            }
            SessionAction::LeftStream { fault: Some(StreamFault::Stall), .. } => self.is_on_a_stalled_stream = false,
            _ => {}
        }
    }

    fn note_send(&mut self, events: &[SentEvent]) {
        for event in events {
            match event.event_type {
                // A client that fails often interrupts as it tidies up, so that does not show that it went on.
                EventType::UserInterrupt => self.reached.interrupt = true,
                _ => self.innocent_refusal = None,
            }
            if event.answer.is_some() {
                self.reached.confirmation |= event.event_type == EventType::UserToolConfirmation;
                self.reached.result |= event.event_type != EventType::UserToolConfirmation;
                self.failures.note_answer();
            }
        }
    }

    fn note_request(&mut self, now: Timestamp, request: &ArrivedRequest) {
        self.request_count += 1;
        self.has_made_a_request = true;
        let Some(route) = request.route else { return };
        self.activity.get_or_insert_with(|| Activity { first_request: Instant::now(), last_progress: Instant::now() });
        self.is_on_a_stalled_stream &= !request.is_stream;
        if request.fault.is_some() {
            self.has_met_a_fault = true;
            self.note_progress();
        }
        self.failures.note_request(now, route, request);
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

    /// For a run whose client was busy with something else until now.
    pub fn restart_clock(&mut self) {
        self.activity =
            self.activity.map(|_| Activity { first_request: Instant::now(), last_progress: Instant::now() });
    }

    /// The last request that a fault failed, unless it has gone through since.
    pub fn unresolved_failure(&self) -> Option<&InjectedFailure> {
        self.failures.latest_unresolved()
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
