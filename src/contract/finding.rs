//! One mistake, and the bounded collection of them.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::{Entry, PRIMARY, Session};
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::limits::FINDINGS_PER_RULE;
use crate::wire::text::clip;

/// A larger event shows in a timeline by its type alone.
const PARSED_EVENT_BYTES: usize = 64 * 1024;

// Errors come first, and the warnings start at `InvalidRequest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FindingRule")]
pub enum Rule {
    UnansweredCall,
    ConfirmedNonAsk,
    ConfirmedUnknownId,
    DuplicateAnswer,
    WrongAnswerKind,
    MessageWhileBlocked,
    ResultBeforeApproval,
    InvalidRequest,
    SendBeforeStream,
    MissedEvents,
    IgnoredNextPage,
    SessionLeftRunning,
    UnmatchedMessage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

impl Rule {
    pub fn parse(name: &str) -> ApiResult<Self> {
        decode(&name.into())
    }

    pub fn severity(self) -> Severity {
        if self < Self::InvalidRequest { Severity::Error } else { Severity::Warning }
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    fn fix(self) -> &'static str {
        match self {
            Self::UnansweredCall => {
                "On an idle with stop reason requires_action, answer every id in event_ids and keep reading. To abandon the \
                 turn, send user.interrupt."
            }
            Self::ConfirmedNonAsk => {
                "Confirm a call only if its evaluated_permission is \"ask\". A denial cannot be overturned."
            }
            Self::ConfirmedUnknownId => {
                "Answer with the id of the call's own event, in the session that made the call."
            }
            Self::DuplicateAnswer => {
                "Remember which ids you have answered. One id can be listed by several idle events, and shows again in the history."
            }
            Self::WrongAnswerKind => {
                "Answer \"ask\" with user.tool_confirmation, a custom tool with user.custom_tool_result, and a self-hosted \
                 call with user.tool_result."
            }
            Self::MessageWhileBlocked => "Answer the waiting calls first, or send user.interrupt ahead of the message.",
            Self::ResultBeforeApproval => {
                "Run a call only if it is \"allow\", or once a user.tool_confirmation has allowed it."
            }
            Self::InvalidRequest => "Correct the request. If the test provokes this on purpose, allow the rule.",
            Self::SendBeforeStream => {
                "Open the stream before sending, or list the history once it is open. A stream replays nothing."
            }
            Self::MissedEvents => {
                "Read until the turn ends. After each reconnect, list the history and skip the ids that you have seen."
            }
            Self::IgnoredNextPage => {
                "Pass next_page back as page until there is none. A page can be shorter than its limit."
            }
            Self::SessionLeftRunning => {
                "Read until the turn ends, or send user.interrupt. A retrying session.error is not the end."
            }
            Self::UnmatchedMessage => "Change the message or the scenario's match.",
        }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub session_id: Option<Id>,
    pub event_id: Option<Id>,
    pub message: String,
    pub fix: &'static str,
    /// Copied at the time, so that it outlives the session.
    #[serde(skip)]
    pub timeline: Vec<String>,
}

impl Finding {
    pub fn new(rule: Rule, message: impl AsRef<str>) -> Self {
        let message = clip(message.as_ref(), 1000).into_owned();
        Self {
            rule,
            severity: rule.severity(),
            session_id: None,
            event_id: None,
            message,
            fix: rule.fix(),
            timeline: Vec::new(),
        }
    }

    /// With no event, the timeline shows the session's latest.
    pub fn about(self, session: &Session, event_id: Option<Id>) -> Self {
        let place = (0..session.thread_count()).find_map(|thread| {
            let (entries, wanted) = (session.log(thread).entries(), event_id?);
            Some((entries, entries.iter().rposition(|entry| entry.id == wanted)?))
        });
        let primary = session.log(PRIMARY).entries();
        let (entries, index) = place.unwrap_or((primary, primary.len()));
        let is_telling = |entry: &&Entry| {
            let is_noise =
                ["span.", "session.usage", "session.thread_status_"].iter().any(|noise| entry.kind.starts_with(noise));
            entry.is_listed() && (!is_noise || Some(entry.id) == event_id)
        };
        let mut shown: Vec<&Entry> = entries[..index].iter().rev().filter(is_telling).take(3).collect();
        shown.reverse();
        shown.extend(entries[index..].iter().filter(is_telling).take(5));
        let timeline = shown.into_iter().map(|entry| timeline_row(entry, Some(entry.id) == event_id)).collect();
        Self { session_id: Some(session.record.id), event_id, timeline, ..self }
    }

    pub fn weight(&self) -> usize {
        2 * size_of::<Self>() + self.message.len() + self.timeline.iter().map(|row| row.len() + 32).sum::<usize>()
    }
}

fn timeline_row(entry: &Entry, is_subject: bool) -> String {
    let event = if entry.json.text().len() <= PARSED_EVENT_BYTES { entry.json.value() } else { Value::Null };
    let fields = [
        "/name",
        "/evaluated_permission",
        "/result",
        "/tool_use_id",
        "/custom_tool_use_id",
        "/stop_reason/type",
        "/error/retry_status/type",
    ];
    let details = fields.into_iter().filter_map(|field| event.pointer(field)?.as_str());
    let row = details
        .fold(format!("{} {} {}", if is_subject { ">" } else { " " }, entry.id, entry.kind), |row, detail| {
            row + " " + detail
        });
    clip(&row, 200).into_owned()
}

#[derive(Debug, Clone, Default)]
pub struct Findings {
    pub(super) kept: Vec<Finding>,
    /// With those that there was no room for.
    pub(super) counts: BTreeMap<Rule, usize>,
    known: HashSet<u64>,
}

impl Findings {
    /// Ignores a repeat, and past the limit only counts. Gives the weight that it added.
    pub fn add(&mut self, finding: Finding, has_room: bool) -> usize {
        let mut hasher = DefaultHasher::new();
        (finding.rule, finding.session_id, finding.event_id, &finding.message).hash(&mut hasher);
        if self.known.contains(&hasher.finish()) {
            return 0;
        }
        let count = self.counts.entry(finding.rule).or_default();
        *count += 1;
        if *count > FINDINGS_PER_RULE || !has_room {
            return 0;
        }
        self.known.insert(hasher.finish());
        let weight = finding.weight();
        self.kept.push(finding);
        weight
    }

    /// Adds another workspace's findings. Under `--seed` they can look like repeats and are not.
    pub fn merge(&mut self, other: Self) {
        let mut room = self.counts.clone();
        self.kept.extend(other.kept.into_iter().filter(|finding| {
            let count = room.entry(finding.rule).or_default();
            *count += 1;
            *count <= FINDINGS_PER_RULE
        }));
        for (rule, count) in other.counts {
            *self.counts.entry(rule).or_default() += count;
        }
    }

    pub fn of_session(&self, id: Id) -> impl Iterator<Item = &Finding> {
        self.kept.iter().filter(move |finding| finding.session_id == Some(id))
    }
}
