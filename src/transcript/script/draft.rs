//! Scenarios as they are written out. They have only the keys that are needed, in the order in which people read them.

use std::ops::{Index, IndexMut, Not};

use serde::Serialize;
use serde_json::{Value, json};

use crate::api::session::event::Retry;
use crate::model::PLACEHOLDERS;
use crate::transcript::event::Recorded;

#[derive(Default, Serialize)]
pub struct ScenarioDraft {
    /// Where its prompt is in the transcript.
    #[serde(skip)]
    pub line: usize,
    pub name: String,
    #[serde(rename = "match")]
    pub conditions: ConditionsDraft,
    pub steps: Vec<StepDraft>,
    #[serde(skip)]
    pub list: Option<ListId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grades: Vec<GradeDraft>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub insert: Vec<InsertionDraft>,
}

impl ScenarioDraft {
    pub fn hold_primarys_calls(&mut self) {
        let steps = self.steps.iter_mut().chain(self.grades.iter_mut().flat_map(|grade| &mut grade.steps));
        steps.flat_map(|step| &mut step.calls).for_each(|call| call.hold = true);
    }
}

#[derive(Default, Serialize)]
pub struct ConditionsDraft {
    pub prompt: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Default, Serialize)]
pub struct StepDraft {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Not::not")]
    pub compact: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub think: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub hold: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorDraft>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub say: Option<Value>,
    #[serde(skip_serializing_if = "Not::not")]
    pub report: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallDraft>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delegate: Vec<DelegationDraft>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advisor: Option<ConsultationDraft>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Box<WorkflowDraft>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Value>,
}

impl StepDraft {
    /// Whether `stop` goes with its other keys.
    pub fn can_stop(&self) -> bool {
        let starts_nothing = self.delegate.is_empty() && self.advisor.is_none() && self.workflow.is_none();
        self.error.is_none() && self.calls.is_empty() && starts_nothing
    }

    pub fn failing(error: ErrorDraft) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn stopping(stop: Value) -> Self {
        Self { stop: Some(stop), ..Self::default() }
    }
}

#[derive(Serialize)]
pub struct CallDraft {
    pub tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    auto: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Not::not")]
    pub hold: bool,
}

impl CallDraft {
    pub fn of(call: &Recorded) -> Self {
        let input = call.json["input"].as_object().filter(|input| !input.is_empty()).map(|input| json!(input));
        Self { tool: call.tool(), input, auto: pin(&call.json["evaluation"]), result: None, hold: false }
    }

    pub fn set_result(&mut self, result: &Recorded) {
        let is_error = result.json["is_error"] == true;
        self.result = Some(match (result.plain_text(), is_error) {
            (Some(text), false) => text.into(),
            (Some(text), true) => json!({ "text": text, "is_error": true }),
            (None, false) => json!({ "content": blocks(result) }),
            (None, true) => json!({ "content": blocks(result), "is_error": true }),
        });
    }
}

/// The service's judge is not ours, so its verdicts are pinned.
fn pin(evaluation: &Value) -> Option<Value> {
    let judged = &evaluation["evaluated_permission"];
    let verdict = judged["type"].as_str().filter(|verdict| matches!(*verdict, "allow" | "ask" | "deny"))?;
    let pin = match judged["reason_code"].as_str() {
        Some(reason_code) if verdict != "allow" => json!({ "verdict": verdict, "reason_code": reason_code }),
        _ => verdict.into(),
    };
    (evaluation["type"] == "auto").then_some(pin)
}

#[derive(Serialize)]
pub struct DelegationDraft {
    pub agent: String,
    pub thread: String,
    pub message: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepDraft>,
    #[serde(skip)]
    pub list: ListId,
}

#[derive(Default, Serialize)]
pub struct ConsultationDraft {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<Value>,
    #[serde(skip_serializing_if = "Not::not")]
    pub late: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub fails: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub hold: bool,
}

#[derive(Serialize)]
pub struct WorkflowDraft {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<RunAgentDraft>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<PhaseDraft>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Value>,
    #[serde(skip_serializing_if = "Not::not")]
    pub stopped: bool,
    pub afterwards: Vec<StepDraft>,
    #[serde(skip)]
    pub list: ListId,
}

#[derive(Serialize)]
pub struct PhaseDraft {
    #[serde(skip)]
    pub id: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<RunAgentDraft>,
    #[serde(skip_serializing_if = "Not::not")]
    pub skipped: bool,
}

#[derive(Serialize)]
pub struct RunAgentDraft {
    pub agent: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepDraft>,
    #[serde(skip)]
    pub list: ListId,
}

#[derive(Serialize)]
pub struct GradeDraft {
    pub result: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub hold: bool,
    pub steps: Vec<StepDraft>,
    #[serde(skip)]
    pub list: ListId,
}

#[derive(Serialize)]
pub struct ErrorDraft {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    retry: Retry,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<Value>,
    #[serde(skip_serializing_if = "Not::not")]
    pub no_request: bool,
}

impl ErrorDraft {
    /// For an error of which only the effect is known.
    pub fn unseen(retry: Retry) -> Self {
        Self { kind: None, message: None, retry, fields: None, no_request: false }
    }

    pub fn is_unseen(&self) -> bool {
        self.kind.is_none()
    }

    pub fn of(event: &Recorded) -> Self {
        let mut fields = event.json["error"].as_object().cloned().unwrap_or_default();
        let retry =
            fields.remove("retry_status").and_then(|status| serde_json::from_value(status["type"].clone()).ok());
        let mut take_text = |key| fields.remove(key)?.as_str().map(String::from);
        let (kind, message) = (take_text("type"), take_text("message"));
        let fields = (!fields.is_empty()).then(|| fields.into());
        Self { kind, message, fields, ..Self::unseen(retry.unwrap_or(Retry::Exhausted)) }
    }
}

#[derive(Serialize)]
pub struct InsertionDraft {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nth: Option<usize>,
    pub event: Value,
}

/// A message's content as `say` takes it. Text that would be read as a template is given as a block.
pub fn words(event: &Recorded) -> Value {
    match event.plain_text() {
        Some(text) if !PLACEHOLDERS.iter().any(|placeholder| text.contains(placeholder)) => text.into(),
        _ => blocks(event),
    }
}

pub fn blocks(event: &Recorded) -> Value {
    event.json["content"].as_array().cloned().unwrap_or_default().into()
}

/// The `stop` that gives this idle event.
pub fn stop(idle: &Recorded) -> Value {
    match &idle.json["stop_details"] {
        details @ Value::Object(_) => json!({ "type": idle.stop_reason(), "details": details }),
        // By its name alone, a refusal would get details.
        _ if idle.stop_reason() == "refusal" => json!({ "type": "refusal" }),
        _ => idle.stop_reason().into(),
    }
}

/// Names one list of steps. Older lists come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListId(usize);

#[derive(Clone, Copy, PartialEq)]
pub struct StepPlace {
    pub list: ListId,
    pub index: usize,
}

/// Every list of steps. They nest only at the end, because later events add to lists at any depth.
#[derive(Default)]
pub struct Lists(Vec<Vec<StepDraft>>);

impl Lists {
    pub fn add(&mut self) -> ListId {
        self.0.push(Vec::new());
        ListId(self.0.len() - 1)
    }

    /// Takes the list out, with those of its delegations and workflows in their places.
    pub fn take(&mut self, list: ListId) -> Vec<StepDraft> {
        let mut steps = std::mem::take(&mut self[list]);
        for delegation in steps.iter_mut().flat_map(|step| &mut step.delegate) {
            delegation.steps = self.take(delegation.list);
        }
        for workflow in steps.iter_mut().filter_map(|step| step.workflow.as_mut()) {
            let in_phases = workflow.phases.iter_mut().flat_map(|phase| &mut phase.agents);
            for agent in workflow.agents.iter_mut().chain(in_phases) {
                agent.steps = self.take(agent.list);
            }
            workflow.afterwards = self.take(workflow.list);
        }
        steps
    }

    pub fn step(&mut self, place: StepPlace) -> Option<&mut StepDraft> {
        self[place.list].get_mut(place.index)
    }
}

impl Index<ListId> for Lists {
    type Output = Vec<StepDraft>;

    fn index(&self, list: ListId) -> &Vec<StepDraft> {
        &self.0[list.0]
    }
}

impl IndexMut<ListId> for Lists {
    fn index_mut(&mut self, list: ListId) -> &mut Vec<StepDraft> {
        &mut self.0[list.0]
    }
}
