//! What the service has gained since a transcript was made. The engine writes it, and the transcript cannot have it.

use crate::api::session::event_type::EventType;
use crate::transcript::event::Recorded;

struct Addition {
    /// The start of an event's type, or a key.
    name: &'static str,
    /// The first day on which it is known to have been there.
    seen_on: &'static str,
    is_in: fn(&Recorded) -> bool,
}

const ADDITIONS: [Addition; 4] = [
    Addition {
        name: "session.thread_status_",
        seen_on: "2026-07-06",
        is_in: |event| event.kind().starts_with("session.thread_status_"),
    },
    Addition {
        name: "session.usage",
        seen_on: "2026-08-10",
        is_in: |event| event.event_type() == Some(EventType::SessionUsage),
    },
    Addition { name: "evaluation", seen_on: "2026-10-06", is_in: |event| event.json.get("evaluation").is_some() },
    Addition { name: "stop_details", seen_on: "2026-10-06", is_in: |event| event.json.get("stop_details").is_some() },
];

/// Documented as present only with some betas, so its absence says nothing of a transcript's age.
const SPEED: &str = "speed";

/// When the service began to send it is unknown.
const RUN_ID: &str = "workflow_run_id";

pub struct Newer(Vec<&'static str>);

impl Newer {
    /// What the transcript lacks throughout, if its date allows that or it has nothing that is as new.
    pub fn than(events: &[Recorded]) -> Self {
        let (present, absent): (Vec<_>, Vec<_>) =
            ADDITIONS.iter().partition(|addition| events.iter().any(addition.is_in));
        let day = events.iter().find_map(|event| event.text("processed_at").get(..10));
        let is_newer = |addition: &&Addition| {
            day.is_some_and(|day| day < addition.seen_on)
                || present.iter().all(|other| other.seen_on < addition.seen_on)
        };
        let mut names: Vec<_> = absent.into_iter().filter(is_newer).map(|addition| addition.name).collect();
        if events.iter().all(|event| event.json["model_usage"].get(SPEED).is_none()) {
            names.push(SPEED);
        }
        if events.iter().any(|event| event.creates_thread() && event.json.get(RUN_ID).is_none()) {
            names.push(RUN_ID);
        }
        Self(names)
    }

    pub fn has_event(&self, kind: &str) -> bool {
        self.0.iter().any(|name| name.contains('.') && kind.starts_with(name))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.0.contains(&key)
    }

    pub fn note(&self) -> Option<String> {
        let names: Vec<String> = self.0.iter().map(|name| name.replace("status_", "status_*")).collect();
        (!names.is_empty()).then(|| format!("what is newer than the transcript ({})", names.join(", ")))
    }
}
