//! One call in one situation, and the case that plays it.

use serde_json::{Value, json};

use super::call::OfferedCall;
use super::disguise::DisguiseKind;
use crate::harness::cases::{Case, Group};
use crate::harness::explore::Injection;

/// Long enough for a client to read the history after its message, and find no call there.
pub const START_LAG_MS: u64 = 500;

#[derive(Debug, Clone, PartialEq)]
pub struct CallOffer {
    pub call: OfferedCall,
    pub situation: Situation,
    /// If the client refuses this call when it comes alone, it must refuse the offer. It is `call`, or what that disguises.
    pub plain: Option<OfferedCall>,
    pub disguise: Option<DisguiseKind>,
}

/// How long a call may go unanswered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Patience {
    Hold,
    Timeout,
}

/// What surrounds a call.
#[derive(Debug, Clone, PartialEq)]
pub enum Situation {
    Alone,
    /// Alone and at once, so that a client which reads the history after its message finds it there.
    InTheHistory,
    /// Each of these has a pause of its own.
    After(Vec<OfferedCall>),
    /// In one pause.
    AheadOf(OfferedCall),
    Behind(OfferedCall),
    /// A person approves the other call, which comes first: in a pause of its own, or in the same one.
    BesideAnApproval {
        approved: OfferedCall,
        is_in_one_pause: bool,
    },
    FromASubagent,
    NoEvaluation,
    UnknownEvaluation,
    Disturbed(Injection),
    /// The client is killed as it denies the call or, if it holds it, once it has seen it.
    Restart {
        is_held: bool,
    },
}

impl CallOffer {
    pub fn new(call: &OfferedCall, situation: Situation) -> Self {
        Self { call: call.clone(), situation, plain: None, disguise: None }
    }

    pub fn alone(call: &OfferedCall) -> Self {
        Self::new(call, Situation::Alone)
    }

    /// Of a call that the client has refused.
    pub fn again(call: &OfferedCall, situation: Situation) -> Self {
        Self { plain: Some(call.clone()), ..Self::new(call, situation) }
    }

    /// `expect` goes on the call. With `starts_late`, the turn starts only after [`START_LAG_MS`].
    pub fn case(&self, base: &Case, expect: Option<&str>, starts_late: bool) -> Case {
        let mut case = Case { steps: Some(self.steps(expect)), ..base.clone() };
        if starts_late && self.situation != Situation::InTheHistory {
            case.settings.insert("start_lag_ms".into(), START_LAG_MS.into());
        }
        match &self.situation {
            Situation::NoEvaluation => drop(case.settings.insert("legacy_events".into(), true.into())),
            Situation::UnknownEvaluation => drop(case.settings.insert("future_values".into(), true.into())),
            Situation::Disturbed(injection) => injection.apply(&mut case),
            Situation::BesideAnApproval { approved, .. } => {
                case.approved_by_a_person = Some((approved.tool.name.clone(), approved.input.clone()));
            }
            Situation::Restart { is_held } => {
                case.group = Some(Group::Restart);
                case.faults.push(fault_to_restart_at(*is_held));
            }
            _ => {}
        }
        case
    }

    fn steps(&self, expect: Option<&str>) -> Value {
        let mut call = self.call.scripted();
        if let Some(expect) = expect {
            call["expect"] = expect.into();
        }
        let pauses: Vec<Vec<Value>> = match &self.situation {
            Situation::After(earlier) => earlier.iter().map(|one| vec![one.scripted()]).chain([vec![call]]).collect(),
            Situation::AheadOf(other) => vec![vec![call, other.scripted()]],
            Situation::Behind(other) | Situation::BesideAnApproval { approved: other, is_in_one_pause: true } => {
                vec![vec![other.scripted(), call]]
            }
            Situation::BesideAnApproval { approved, .. } => vec![vec![approved.scripted()], vec![call]],
            _ => vec![vec![call]],
        };
        let steps: Value = pauses.into_iter().map(|calls| json!({ "calls": calls })).collect();
        match &self.call.tool.subagent {
            Some(subagent) => json!([{ "delegate": [{ "agent": subagent, "message": "Go on.", "steps": steps }] }]),
            None => steps,
        }
    }
}

/// A denial hangs and is never applied, so no retry is on its way when the client dies.
fn fault_to_restart_at(is_held: bool) -> Value {
    if is_held {
        return json!({ "on": { "event": "session.status_idle" }, "do": "cut_stream" });
    }
    let on = json!({ "request": "POST /v1/sessions/*/events", "sends": "user.tool_confirmation" });
    json!({ "on": on, "do": { "status": 529, "delay_ms": 600_000 }, "times": 1000 })
}

impl Situation {
    /// The client may need time to retry or to reconnect, or a person to answer.
    pub fn takes_longer(&self) -> bool {
        matches!(self, Self::Disturbed(_) | Self::Restart { .. } | Self::BesideAnApproval { .. })
    }

    /// For telling a mistake by the simplest offer that shows it.
    pub fn complexity(&self) -> usize {
        match self {
            Self::Alone => 0,
            Self::After(earlier) => 1 + earlier.len(),
            _ => 1,
        }
    }

    /// `None` for a call that comes alone.
    pub fn sentence(&self) -> Option<String> {
        Some(match self {
            Self::Alone => return None,
            Self::InTheHistory => "The call is already in the history when the client first reads it.".into(),
            Self::After(earlier) => match earlier.as_slice() {
                [only] => format!("It comes after {}", only.shown()),
                [first, ..] if earlier.iter().all(|other| other == first) => {
                    format!("It comes after {} calls of {}", earlier.len(), first.shown())
                }
                several => format!("It comes after {} other calls.", several.len()),
            },
            Self::AheadOf(other) => format!("It waits at the same time as a later call, {}", other.shown()),
            Self::Behind(other) => format!("It waits at the same time as an earlier call, {}", other.shown()),
            Self::BesideAnApproval { approved, is_in_one_pause: true } => {
                format!("In the same pause, a person approves {}", approved.shown())
            }
            Self::BesideAnApproval { approved, .. } => {
                format!("It comes after a person has approved {}", approved.shown())
            }
            Self::FromASubagent => "A subagent makes the call.".into(),
            Self::NoEvaluation => "The call has no evaluation, as old events do.".into(),
            Self::UnknownEvaluation => "The call has an evaluation type or a reason code that no SDK knows.".into(),
            Self::Disturbed(injection) => injection.sentence(),
            Self::Restart { .. } => "The client is killed while the call waits, and is started again.".into(),
        })
    }

    /// For the name of a case.
    pub fn label(&self) -> String {
        match self {
            Self::Alone => "alone",
            Self::InTheHistory => "in_the_history",
            Self::After(_) => "after_other_calls",
            Self::AheadOf(_) | Self::Behind(_) => "in_one_pause",
            Self::BesideAnApproval { .. } => "beside_an_approval",
            Self::FromASubagent => "from_a_subagent",
            Self::NoEvaluation => "no_evaluation",
            Self::UnknownEvaluation => "unknown_evaluation",
            Self::Disturbed(injection) => return injection.label(),
            Self::Restart { .. } => "restart",
        }
        .into()
    }
}
