//! A case, as the built-in ones and users' files write it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::group::Group;
use crate::contract::fault::{self, FaultSpec};
use crate::contract::rule::FindingRule;
use crate::engine::Settings;
use crate::scenario::{self, Scenario, Steps};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Object;
use crate::wire::pattern::Compiler;
use crate::wire::{check, limits};

/// A situation that a client must get through.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Case {
    /// By default, the file's name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// What happens in it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// Advice for a client that fails it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// It asks of the client what the cases of this group ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
    /// How many messages the client must send, each for a turn of its own. By default, one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turns: Option<usize>,
    /// The name or id of the agent to use. By default, the fixtures' agent if there is just one, else the built-in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The same, for the environment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// Warnings that fail this case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forbids: Vec<FindingRule>,
    #[serde(skip_serializing_if = "Object::is_empty")]
    #[schemars(with = "Settings")]
    pub settings: Object,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<FaultSpec>")]
    pub faults: Vec<Value>,
    /// They are tried ahead of `steps`, and both ahead of the fixtures' scenarios.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Scenario>")]
    pub scenarios: Vec<Value>,
    /// What the model does in answer to any message.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Steps>")]
    pub steps: Option<Value>,
    #[serde(skip)]
    pub origin: Origin,
}

/// Only of the user's own case is it a finding that some part never comes into play, as a stream's fault if it polls.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    User,
    BuiltIn,
    Exploring,
}

/// What says that the service does this. No built-in case rests on a guess.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Documented,
    Observed,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedCase {
    name: String,
    about: String,
    group: Option<Group>,
    basis: Option<Basis>,
    /// What the control API takes for it: the name of a built-in case, or the whole of another.
    case: Value,
}

impl Case {
    pub fn parse(document: &Value, default_name: &str, compiler: &mut Compiler) -> ApiResult<Self> {
        let mut case: Self = decode(document)?;
        if case.name.is_empty() {
            case.name = default_name.into();
        }
        case.check(compiler)?;
        Ok(case)
    }

    pub fn listed(&self) -> ListedCase {
        let case = if self.origin == Origin::BuiltIn { json!(self.name) } else { json!(self) };
        ListedCase { name: self.name.clone(), about: self.about.clone(), group: self.group, basis: self.basis, case }
    }

    /// Whether it has a key that no fixture file has.
    pub fn is_meant_by(document: &Value) -> bool {
        ["about", "faults", "settings", "scenarios", "group"].iter().any(|key| document.get(key).is_some())
    }

    fn check(&self, compiler: &mut Compiler) -> ApiResult<()> {
        ensure(!self.name.contains(char::is_control), || ApiError::field("name", "must be one line of text"))?;
        check::range("turns", self.turns(), 1, limits::TURNS_PER_CASE).map_err(ApiError::of_the_mock)?;
        Settings::default().patched(&self.settings_patch()).map_err(|error| error.under("settings"))?;
        check::count("faults", self.faults.len(), 0, limits::FAULTS - limits::EXPLORED_DEPTH)
            .map_err(ApiError::of_the_mock)?;
        for (index, spec) in self.faults.iter().enumerate() {
            fault::parse(spec).map_err(|error| error.under(format_args!("faults.{index}")))?;
        }
        ensure(self.group != Some(Group::Restart) || !self.faults.is_empty(), || {
            ApiError::field("group", "the client is restarted at the first fault, so this case needs one")
        })?;
        self.parsed_scenarios(compiler).map(drop)
    }

    pub fn turns(&self) -> usize {
        self.turns.unwrap_or(1)
    }

    pub fn settings_patch(&self) -> Value {
        Value::Object(self.settings.clone())
    }

    /// In the order in which they are tried.
    pub fn parsed_scenarios(&self, compiler: &mut Compiler) -> ApiResult<Vec<Arc<Scenario>>> {
        let mut scenarios =
            scenario::parse(&json!(self.scenarios), compiler).map_err(|error| error.under("scenarios"))?;
        if let Some(steps) = &self.steps {
            scenarios.extend(scenario::parse(&json!({ "name": self.name, "steps": steps }), compiler)?);
        }
        Ok(scenarios)
    }
}
