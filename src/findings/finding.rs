//! One finding, with the events around it.

use anstyle::{AnsiColor, Style};
use schemars::JsonSchema;
use serde::Serialize;

use super::diagnosis::{Certainty, Diagnosis};
use super::rule::{FindingKind, FindingRule, Severity};
use crate::engine::{Entry, PRIMARY, Session};
use crate::wire::id::Id;
use crate::wire::text::{clip, one_line};

/// A larger event shows in a timeline by its type alone.
const PARSED_EVENT_BYTES: usize = 64 * 1024;
const EVENTS_BEFORE: usize = 3;
/// With the event itself.
const EVENTS_AFTER: usize = 5;
/// The starts of the types that a timeline leaves out.
const MINOR_EVENTS: [&str; 3] = ["span.", "session.usage", "session.thread_status_"];
/// The fields that a timeline shows, where an event has them.
const SHOWN_FIELDS: [&str; 7] = [
    "/name",
    "/evaluated_permission",
    "/result",
    "/tool_use_id",
    "/custom_tool_use_id",
    "/stop_reason/type",
    "/error/retry_status/type",
];

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    pub rule: FindingRule,
    pub kind: FindingKind,
    pub severity: Severity,
    pub session_id: Option<Id>,
    pub event_id: Option<Id>,
    pub message: String,
    pub fix: &'static str,
    /// The mock's guess about the service, if the finding rests on one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<&'static str>,
    #[serde(skip)]
    pub certainty: Certainty,
    #[serde(skip)]
    pub after_giving_up: AfterGivingUp,
    /// Copied at the time, so that it outlives the session.
    #[serde(skip)]
    pub timeline: Vec<String>,
    /// The event or the request that the inspector jumps to.
    #[serde(skip)]
    pub anchor: Option<Id>,
}

/// What becomes of a finding if the client gives up on the outage that it is in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AfterGivingUp {
    Stands,
    /// The outage kept the client from it.
    Excused,
    /// The outage is elsewhere. The client may have been about to do it, and may not.
    NotChecked,
}

impl Finding {
    pub fn new(rule: FindingRule, message: impl AsRef<str>) -> Self {
        let message = clip(message.as_ref(), 1000).into_owned();
        Self {
            rule,
            kind: rule.kind(),
            severity: rule.severity(),
            session_id: None,
            event_id: None,
            message,
            fix: rule.fix(),
            guess: None,
            certainty: Certainty::Seen,
            after_giving_up: AfterGivingUp::Stands,
            timeline: Vec::new(),
            anchor: None,
        }
    }

    /// With no event, the timeline shows the session's latest.
    pub fn about(self, session: &Session, event_id: Option<Id>) -> Self {
        let latest = || session.log(PRIMARY).entries().iter().rfind(|entry| entry.is_listed()).map(|entry| entry.id);
        let (timeline, anchor) = (timeline(session, event_id), event_id.or_else(latest));
        Self { session_id: Some(session.record.id), event_id, timeline, anchor, ..self }
    }

    /// For a cause that the rule's own advice does not fit.
    pub fn with_fix(self, diagnosis: impl Into<Diagnosis>) -> Self {
        let Diagnosis { fix, certainty, guess } = diagnosis.into();
        Self { fix, certainty, guess, ..self }
    }

    pub fn resting_on(self, guess: Option<&'static str>) -> Self {
        Self { guess, ..self }
    }

    /// Puts an earlier event at the top of the timeline, unless that has it.
    pub fn also_showing(mut self, entry: Option<&Entry>) -> Self {
        let is_missing = |entry: &&Entry| self.timeline.iter().all(|row| !row.contains(entry.id.as_str()));
        if let Some(entry) = entry.filter(is_missing) {
            self.timeline.insert(0, timeline_row(entry, None));
        }
        self
    }

    pub fn diagnosis(&self) -> Diagnosis {
        Diagnosis { fix: self.fix, certainty: self.certainty, guess: self.guess }
    }

    /// For a finding that is not of its rule's usual kind.
    pub fn of_kind(self, kind: FindingKind) -> Self {
        Self { kind, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn text(&self, palette: Palette) -> String {
        let (severity, style) = if self.is_error() { ("error", palette.error) } else { ("warning", palette.warning) };
        let heading = paint(style, format_args!("{severity}[{}]", self.rule.name()));
        let mut lines = vec![format!("{heading}: {}", paint(palette.emphasis, one_line(&self.message)))];
        if let Some(session) = self.session_id {
            let event = self.event_id.map(|id| format!(", event {id}")).unwrap_or_default();
            lines.push(format!("  session {session}{event}"));
        }
        lines.extend(self.timeline.iter().map(|row| format!("  {}", one_line(row))));
        lines.join("\n") + "\n" + &diagnosis_text(self.diagnosis(), palette)
    }
}

pub fn diagnosis_text(Diagnosis { fix, guess, .. }: Diagnosis, palette: Palette) -> String {
    let guess = guess.map(|guess| format!("  {}: {guess}\n", paint(palette.warning, "this rests on a guess")));
    format!("{}  {}: {fix}\n", guess.unwrap_or_default(), paint(palette.success, "fix"))
}

fn timeline(session: &Session, subject: Option<Id>) -> Vec<String> {
    let (before, from_subject) = split_log(session, subject);
    let is_shown = |entry: &&Entry| {
        let is_minor = MINOR_EVENTS.iter().any(|start| entry.event_type.name().starts_with(start));
        entry.is_listed() && (!is_minor || Some(entry.id) == subject)
    };
    let mut shown: Vec<&Entry> = before.iter().rev().filter(is_shown).take(EVENTS_BEFORE).collect();
    shown.reverse();
    shown.extend(from_subject.iter().filter(is_shown).take(EVENTS_AFTER));
    shown.into_iter().map(|entry| timeline_row(entry, subject)).collect()
}

/// Splits the log that holds the event just before it, or else the session's log at its end.
fn split_log(session: &Session, event: Option<Id>) -> (&[Entry], &[Entry]) {
    let at_the_end = (session.log(PRIMARY).entries(), &[][..]);
    let Some(event) = event else { return at_the_end };
    for thread in session.thread_indexes() {
        let entries = session.log(thread).entries();
        if let Some(index) = entries.iter().rposition(|entry| entry.id == event) {
            return entries.split_at(index);
        }
    }
    at_the_end
}

fn timeline_row(entry: &Entry, subject: Option<Id>) -> String {
    let event = (entry.json.text().len() <= PARSED_EVENT_BYTES).then(|| entry.json.value());
    let pointer = if Some(entry.id) == subject { ">" } else { " " };
    let mut words = vec![pointer, entry.id.as_str(), entry.event_type.name()];
    words.extend(SHOWN_FIELDS.into_iter().filter_map(|field| event.as_ref()?.pointer(field)?.as_str()));
    clip(&words.join(" "), 200).into_owned()
}

/// The colours of a finding's text, and of all that is printed with it.
#[derive(Debug, Clone, Copy)]
pub struct Palette {
    pub error: Style,
    pub warning: Style,
    pub success: Style,
    pub emphasis: Style,
}

impl Palette {
    pub const PLAIN: Self =
        Self { error: Style::new(), warning: Style::new(), success: Style::new(), emphasis: Style::new() };

    pub const TERMINAL: Self = Self {
        error: AnsiColor::Red.on_default().bold(),
        warning: AnsiColor::Yellow.on_default().bold(),
        success: AnsiColor::Green.on_default().bold(),
        emphasis: Style::new().bold(),
    };
}

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}
