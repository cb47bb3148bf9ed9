//! A transcript, read and tidied.

use std::path::{Path, PathBuf};

use super::clues::{shows_a_worker, shows_async_tools};
use super::event::Recorded;
use super::read::{Contents, read};
use super::thread_key::{ThreadKey, ThreadKeys};
use super::tidy::tidy;
use crate::api::agent::Builtin;
use crate::api::session::event_type::EventType;
use crate::project::read_text;
use crate::wire::diagnostic::Diagnostic;
use crate::wire::error::ApiError;
use crate::wire::limits::{TRANSCRIPT_BYTES, WAITING_MESSAGES};
use crate::wire::redact::text_for_a_person;

/// The grader's heartbeats come with time, not with work.
pub(super) const HEARTBEAT: &str = "span.outcome_evaluation_ongoing";

pub struct Transcript {
    pub(super) path: PathBuf,
    /// Oldest first.
    pub(super) events: Vec<Recorded>,
    /// One for each event.
    pub(super) thread_keys: Vec<ThreadKey>,
    pub(super) threads: ThreadKeys,
    pub(super) session: Option<Recorded>,
    pub(super) is_self_hosted: bool,
    pub(super) has_async_tools: bool,
    /// What was left out, or read in another way than it stands.
    pub(super) set_aside: Vec<String>,
}

impl Transcript {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::parse(path, &read_text(path, "a transcript", TRANSCRIPT_BYTES)?)
    }

    /// `text` is as `decode_text` gives it.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Diagnostic> {
        let Contents { mut events, session } =
            read(text).map_err(|bad| Diagnostic::error(path, bad.cause).at_line(bad.line))?;
        if events.is_empty() {
            return Err(Diagnostic::error(path, "the file holds no events"));
        }
        let set_aside = tidy(&mut events);
        if !events.iter().any(Recorded::is_prompt) {
            let cause = "the transcript starts mid-turn: it has no user.message or user.define_outcome that took effect; \
                         export the session's history from its start";
            return Err(Diagnostic::error(path, cause));
        }
        if let Some(prompt) = first_prompt_too_many(&events) {
            let cause = format!("more than {WAITING_MESSAGES} messages come with no model request between them");
            return Err(Diagnostic::error(path, cause).at_line(prompt.line));
        }
        events.retain(|event| event.kind() != HEARTBEAT);
        let mut threads = ThreadKeys::default();
        let thread_keys = threads.sort(&events);
        let is_self_hosted = shows_a_worker(&events);
        let primarys = events
            .iter()
            .zip(&thread_keys)
            .filter(|(_, thread_key)| **thread_key == ThreadKey::Primary)
            .map(|(event, _)| event);
        let has_async_tools = match session.as_ref().and_then(|session| session.json["async_tools"]["type"].as_str()) {
            Some(switch) => switch == "enabled",
            None => shows_async_tools(primarys),
        };
        Ok(Self {
            path: path.into(),
            events,
            thread_keys,
            threads,
            session,
            is_self_hosted,
            has_async_tools,
            set_aside,
        })
    }

    pub(super) fn ends_mid_turn(&self) -> bool {
        let mut newest_first = self.events.iter().rev();
        let last_status = newest_first.find(|event| event.kind().starts_with("session.status_") || event.is_answer());
        !last_status.is_some_and(|event| {
            matches!(event.event_type(), Some(EventType::SessionStatusIdle | EventType::SessionStatusTerminated))
        })
    }

    pub(super) fn has_budget(&self) -> bool {
        self.events.iter().any(|event| event.json.get("budget").is_some())
    }

    pub(super) fn runs_on_worker(&self, tool: &str) -> bool {
        self.is_self_hosted && Builtin::named(tool).is_some_and(Builtin::runs_in_sandbox)
    }

    /// Whose move writes this event. The session starts running because a thread does, whose event is the next.
    pub(super) fn mover_of(&self, index: usize) -> ThreadKey {
        let is_for_next = self.events[index].event_type() == Some(EventType::SessionStatusRunning)
            && self.events.get(index + 1).is_some_and(Recorded::is_running);
        if is_for_next { self.thread_keys[index + 1] } else { self.thread_keys[index] }
    }

    /// The primary's events before `index`, newest first, each with its index.
    pub(super) fn primarys_before(&self, index: usize) -> impl Iterator<Item = (usize, &Recorded)> {
        (0..index).rev().filter(|at| self.thread_keys[*at] == ThreadKey::Primary).map(|at| (at, &self.events[at]))
    }

    /// The primary's events from `index` on.
    pub(super) fn primarys_from(&self, index: usize) -> impl Iterator<Item = &Recorded> {
        (index..self.events.len()).filter(|at| self.thread_keys[*at] == ThreadKey::Primary).map(|at| &self.events[at])
    }

    pub(super) fn unscriptable(&self, line: usize, cause: &str) -> Diagnostic {
        let cause = format!("what follows this prompt cannot be scripted: {}", text_for_a_person(cause));
        Diagnostic::error(&self.path, cause).at_line(line)
    }

    pub(super) fn bad_agent(&self, error: &ApiError) -> Diagnostic {
        let cause = format!(
            "the mock refuses the session's agent: {}; give one with --agent",
            text_for_a_person(&error.cause())
        );
        Diagnostic::error(&self.path, cause).at_line(self.session.as_ref().map_or(1, |session| session.line))
    }
}

/// The engine takes no more at once.
fn first_prompt_too_many(events: &[Recorded]) -> Option<&Recorded> {
    let mut stretches = events.split(|event| event.event_type() == Some(EventType::SpanModelRequestStart));
    stretches.find_map(|stretch| stretch.iter().filter(|event| event.is_prompt()).nth(WAITING_MESSAGES))
}
