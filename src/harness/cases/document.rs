//! A case, as the built-in ones and users' files write it, and the groups that cases belong to.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::refused::RefusedCall;
use crate::engine::Settings;
use crate::findings::{CaseRequirements, FindingRule};
use crate::model;
use crate::model::{Scenario, Steps};
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Object;
use crate::wire::pattern::Compiler;
use crate::wire::redact::{redact_for_a_file, text_for_a_person};
use crate::wire::secrets::REMOVED;
use crate::wire::{check, limits};
use crate::workspace::faults::{FaultSpec, parse_fault};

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
    /// Your own advice, which is shown beside the fix when a client fails it.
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
    /// Calls that the client must not allow if they are made. `explore` lists those that it denied with no fault.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedCall>,
    #[serde(skip)]
    pub source: CaseSource,
    /// The file that it was read from, if any.
    #[serde(skip)]
    pub file: Option<std::path::PathBuf>,
    /// The user did not name it. So if it does not play as written, it is not tested, and does not fail.
    #[serde(skip)]
    pub is_optional: bool,
    /// In `approvals`, the tool and the input of the only call that a person approves.
    #[serde(skip)]
    pub approved_by_a_person: Option<(String, Value)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum CaseSource {
    #[default]
    User,
    BuiltIn,
    /// `explore` has added injections to another case.
    Explored {
        stalls_a_stream: bool,
    },
    /// `approvals` has made it. Most of its runs only search, and have no result of their own to show on a page.
    Approvals {
        is_shown: bool,
    },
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
    /// It was not named, so it may be not tested. Pass this on to the control API.
    optional: bool,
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
        let case = if self.source == CaseSource::BuiltIn { json!(self.name) } else { json!(self) };
        let (name, about) = (self.name.clone(), self.about.clone());
        ListedCase { name, about, group: self.group, basis: self.basis, optional: self.is_optional, case }
    }

    /// The text of a case file. People commit those, so it has no secret.
    pub fn to_yaml(&self) -> String {
        let mut case = self.clone();
        let values = case.faults.iter_mut().chain(&mut case.scenarios).chain(&mut case.steps);
        let values = values.chain(case.refused.iter_mut().map(|call| &mut call.input));
        let has_hidden_a_secret = redact_for_a_file(values);
        for text in [&mut case.about].into_iter().chain(&mut case.fix) {
            *text = text_for_a_person(text);
        }
        let note = has_hidden_a_secret.then(|| format!("# What looked like a secret is now {REMOVED}.\n"));
        note.unwrap_or_default() + &serde_saphyr::to_string(&case).expect("plain JSON values have a form in YAML")
    }

    /// Whether no fixture file could have its keys. One with only `name` and `steps` is a scenario too.
    pub fn is_meant_by(document: &Value) -> bool {
        let has = |key| document.get(key).is_some();
        let is_a_resource = ["model", "environment_id", "initial_events", "config"].into_iter().any(has);
        let own_keys = "about fix basis group turns agent environment forbids settings faults scenarios refused";
        own_keys.split(' ').any(has) && !is_a_resource
    }

    fn check(&self, compiler: &mut Compiler) -> ApiResult<()> {
        ensure(!self.name.contains(char::is_control), || ApiError::field("name", "must be one line of text"))?;
        check::range("turns", self.turns(), 1, limits::TURNS_PER_CASE).map_err(ApiError::of_the_mock)?;
        Settings::default().patched(&self.settings_patch()).map_err(|error| error.under("settings"))?;
        check::count("faults", self.faults.len(), 0, limits::FAULTS - limits::EXPLORED_DEPTH)
            .map_err(ApiError::of_the_mock)?;
        check::count("refused", self.refused.len(), 0, limits::REFUSED_CALLS).map_err(ApiError::of_the_mock)?;
        for (index, spec) in self.faults.iter().enumerate() {
            parse_fault(spec).map_err(|error| error.under(format_args!("faults.{index}")))?;
        }
        ensure(self.group != Some(Group::Restart) || !self.faults.is_empty(), || {
            ApiError::field("group", "the client is restarted at the first fault, so this case needs one")
        })?;
        self.parsed_scenarios(compiler).map(drop)
    }

    /// The user's choice for a whole run comes before the case's own.
    pub fn choose_agent(&mut self, agent: Option<&str>) {
        if let Some(agent) = agent {
            self.agent = Some(agent.into());
        }
    }

    pub fn turns(&self) -> usize {
        self.turns.unwrap_or(1)
    }

    pub fn requirements(&self) -> CaseRequirements {
        CaseRequirements {
            must_finish: !matches!(self.source, CaseSource::Approvals { .. }),
            turns: self.turns(),
            must_interrupt: self.group == Some(Group::Interrupts),
            must_acknowledge_a_webhook: self.group == Some(Group::Webhooks),
            must_notice_a_stall: self.source != CaseSource::Explored { stalls_a_stream: true },
            must_play: !self.is_optional,
            is_the_users_own: self.source == CaseSource::User,
        }
    }

    /// Elsewhere, an interrupt is no answer.
    pub fn interruptible_turns(&self) -> usize {
        usize::from(self.group == Some(Group::Interrupts))
    }

    pub fn settings_patch(&self) -> Value {
        Value::Object(self.settings.clone())
    }

    /// In the order in which they are tried.
    pub fn parsed_scenarios(&self, compiler: &mut Compiler) -> ApiResult<Vec<Arc<Scenario>>> {
        let mut scenarios = model::parse(&json!(self.scenarios), compiler).map_err(|error| error.under("scenarios"))?;
        if let Some(steps) = &self.steps {
            scenarios.extend(model::parse(&json!({ "name": self.name, "steps": steps }), compiler)?);
        }
        Ok(scenarios)
    }
}

/// Cases that ask more of a client than the default ones do.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Turns,
    Stalls,
    Restart,
    Interrupts,
    Workers,
    Webhooks,
}

impl Group {
    pub const ALL: [Self; 6] =
        [Self::Turns, Self::Stalls, Self::Restart, Self::Interrupts, Self::Workers, Self::Webhooks];

    pub fn name(self) -> &'static str {
        match self {
            Self::Turns => "turns",
            Self::Stalls => "stalls",
            Self::Restart => "restart",
            Self::Interrupts => "interrupts",
            Self::Workers => "workers",
            Self::Webhooks => "webhooks",
        }
    }

    /// What it asks of the client.
    pub fn demand(self) -> &'static str {
        match self {
            Self::Turns => "Send AGENTS_MOCK_TURNS messages in one session, each once the turn before has ended",
            Self::Stalls => "Reconnect when a stream has been silent for AGENTS_MOCK_STALL_SECONDS",
            Self::Restart => {
                "After a restart, finish the turn that was under way. A command is told its session in AGENTS_MOCK_SESSION_ID"
            }
            Self::Interrupts => {
                "If AGENTS_MOCK_INTERRUPT is set, interrupt the first turn at its first call, and read on to its end"
            }
            Self::Workers => "Also be the session's self-hosted worker, with ANTHROPIC_ENVIRONMENT_KEY",
            Self::Webhooks => {
                "Take webhooks on 127.0.0.1 at AGENTS_MOCK_WEBHOOK_PORT, signed with ANTHROPIC_WEBHOOK_SIGNING_KEY"
            }
        }
    }
}
