//! What exploring does to a run: a fault at a point, or a race setting.

use serde_json::{Value, json};

use super::points::{FaultTarget, Point};
use crate::findings::Reached;
use crate::harness::cases::Case;

/// One more than the SDKs retry.
const OUTAGE_REQUESTS: u32 = 3;
/// Under `slow_stream`, a step ends while the stream is being opened.
const SLOW_STREAM_MS: u64 = 500;
const SLOW_STREAM_STEP_MS: u64 = 300;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Injection {
    Fault(InjectedFault, Point),
    Race(&'static Race),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum InjectedFault {
    Status(u16),
    Outage,
    LoseResponse,
    SlowStream,
    CutStream,
    CloseStream,
    StallStream,
}

/// The mildest first, since a cause is told by the first run that shows it.
pub const FAULTS: [InjectedFault; 9] = [
    InjectedFault::Status(529),
    InjectedFault::Status(429),
    InjectedFault::Status(500),
    InjectedFault::Outage,
    InjectedFault::LoseResponse,
    InjectedFault::CutStream,
    InjectedFault::CloseStream,
    InjectedFault::StallStream,
    InjectedFault::SlowStream,
];

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Race {
    pub setting: &'static str,
    /// `None` for a switch.
    number: Option<u64>,
    effect: &'static str,
}

const fn race(setting: &'static str, number: Option<u64>, effect: &'static str) -> Race {
    Race { setting, number, effect }
}

pub const STALE_IDLES: Race =
    race("stale_idles", None, "After the client's answers, one more idle event lists the answered calls");
pub const SHORT_PAGES: Race = race("page_size", Some(1), "Each page holds one item");

pub const RACES: [Race; 12] = [
    race("start_grace_ms", Some(0), "The turn starts before a stream that is opened after the message"),
    race("start_lag_ms", Some(500), "The session stays idle for a while after a message"),
    race("step_delay_ms", Some(100), "Each model request takes time"),
    race("unblock_delay_ms", Some(300), "An answer takes effect late"),
    race("interrupt_delay_ms", Some(300), "An interrupt takes effect late"),
    race("status_lag_ms", Some(700), "The session object still says running after its idle event"),
    race("output_lag_ms", Some(500), "Output files are listed late"),
    STALE_IDLES,
    race("late_subagent_calls", None, "A subagent's idle event comes before the call that it lists"),
    race("ordered_answers", None, "An answer waits for those to earlier calls"),
    race("duplicate_webhooks", None, "Each webhook comes twice"),
    SHORT_PAGES,
];

/// What `--skip` takes.
pub fn injection_names() -> Vec<String> {
    FAULTS.iter().map(|kind| kind.name()).chain(RACES.iter().map(|race| race.setting.into())).collect()
}

impl InjectedFault {
    fn name(self) -> String {
        match self {
            Self::Status(status) => status.to_string(),
            Self::Outage => "outage".into(),
            Self::LoseResponse => "lose_response".into(),
            Self::SlowStream => "slow_stream".into(),
            Self::CutStream => "cut_stream".into(),
            Self::CloseStream => "close_stream".into(),
            Self::StallStream => "stall_stream".into(),
        }
    }

    pub fn fits(self, target: &FaultTarget) -> bool {
        match self {
            Self::Status(_) | Self::Outage | Self::LoseResponse => matches!(target, FaultTarget::Request { .. }),
            Self::SlowStream => target.opens_a_stream(),
            Self::CutStream | Self::CloseStream | Self::StallStream => matches!(target, FaultTarget::Event(_)),
        }
    }

    fn spec(self, Point { target, skip }: &Point) -> Value {
        let on = match target {
            FaultTarget::Request { route, sends: Some(sends), .. } => {
                json!({ "request": route, "sends": sends.name() })
            }
            FaultTarget::Request { route, sends: None, .. } => json!({ "request": route }),
            FaultTarget::Event(kind) => json!({ "event": kind }),
        };
        let mut spec = match self {
            Self::Status(status) => json!({ "do": { "status": status } }),
            Self::Outage => json!({ "do": { "status": 529 }, "times": OUTAGE_REQUESTS }),
            Self::SlowStream => json!({ "do": { "delay_ms": SLOW_STREAM_MS } }),
            Self::LoseResponse | Self::CutStream | Self::CloseStream | Self::StallStream => {
                json!({ "do": self.name() })
            }
        };
        spec["on"] = on;
        if *skip > 0 {
            spec["skip"] = json!(skip);
        }
        spec
    }
}

impl Injection {
    pub fn name(&self) -> String {
        match self {
            Self::Fault(kind, _) => kind.name(),
            Self::Race(race) => race.setting.into(),
        }
    }

    pub fn point(&self) -> Option<&Point> {
        match self {
            Self::Fault(_, point) => Some(point),
            Self::Race(_) => None,
        }
    }

    pub fn is_stall(&self) -> bool {
        matches!(self, Self::Fault(InjectedFault::StallStream, _))
    }

    pub fn apply(&self, case: &mut Case) {
        match self {
            Self::Race(Race { setting, number, .. }) => {
                case.settings.insert((*setting).into(), number.map_or(json!(true), Value::from));
            }
            Self::Fault(kind, point) => case.faults.push(kind.spec(point)),
        }
        if matches!(self, Self::Fault(InjectedFault::SlowStream, _)) {
            case.settings.entry("step_delay_ms").or_insert(json!(SLOW_STREAM_STEP_MS));
        }
    }

    /// For the name of a case.
    pub fn label(&self) -> String {
        let Self::Fault(kind, Point { target, skip }) = self else { return self.name() };
        let subject = match target {
            FaultTarget::Request { sends: Some(kind), .. } => kind.name().into(),
            FaultTarget::Request { route, .. } => {
                let method = route.split(' ').next().unwrap_or_default().to_lowercase();
                format!("{method}_{}", route.split('/').rfind(|segment| *segment != "*").unwrap_or_default())
            }
            FaultTarget::Event(kind) => kind.clone(),
        };
        format!("{}-{subject}-{}", kind.name(), skip + 1)
    }

    pub fn sentence(&self) -> String {
        let (kind, Point { target, skip }) = match self {
            Self::Race(race) => return format!("{} ({}).", race.effect, race.setting),
            Self::Fault(kind, point) => (kind, point),
        };
        let point = match target {
            FaultTarget::Request { sends: Some(kind), .. } => format!("{} send of a {kind}", ordinal(skip + 1)),
            FaultTarget::Request { route: name, .. } | FaultTarget::Event(name) => {
                format!("{} {name}", ordinal(skip + 1))
            }
        };
        match kind {
            InjectedFault::Status(status) => format!("The {point} gets {status}."),
            InjectedFault::Outage => format!("The {point} gets 529, and so do the next two."),
            InjectedFault::LoseResponse => format!("The {point} is handled, and its response is lost."),
            InjectedFault::SlowStream => format!("The {point} takes {SLOW_STREAM_MS} ms, while the turn moves on."),
            InjectedFault::CutStream => format!("The connection drops after the {point}."),
            InjectedFault::CloseStream => format!("The stream ends cleanly after the {point}."),
            InjectedFault::StallStream => format!("The stream goes silent after the {point}."),
        }
    }

    /// Whether it can have made a difference to a run that reached only this much.
    pub fn has_mattered(&self, reached: Reached) -> bool {
        let Self::Race(race) = self else { return true };
        let has_answered = reached.confirmation || reached.result;
        match race.setting {
            "unblock_delay_ms" | "stale_idles" | "ordered_answers" => has_answered,
            "late_subagent_calls" => has_answered && reached.subagent,
            "interrupt_delay_ms" => reached.interrupt,
            "output_lag_ms" => reached.file_list,
            "duplicate_webhooks" => reached.webhook,
            _ => true,
        }
    }
}

fn ordinal(number: usize) -> String {
    let suffix = match (number % 10, number % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}
