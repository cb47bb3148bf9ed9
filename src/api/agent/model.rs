//! An agent's model, and what is known about each model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::{Shorthand, tagged};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Speed {
    #[default]
    Standard,
    Fast,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EffortLevel {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Effort {
    #[serde(rename = "type")]
    level: EffortLevel,
}

pub type ModelParam = Shorthand<String, ModelParams>;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct ModelParams {
    id: String,
    effort: Option<Shorthand<EffortLevel, Effort>>,
    inference_geo: Option<String>,
    speed: Option<Speed>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Model {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<Effort>,
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    inference_geo: Option<String>,
    pub speed: Speed,
}

impl Model {
    /// Replaces the whole model. An omitted effort survives if the id is unchanged.
    pub fn replaced(&self, param: ModelParam) -> ApiResult<Self> {
        let ModelParams { id, effort, inference_geo, speed } =
            param.expand(|id| ModelParams { id, effort: None, inference_geo: None, speed: None });
        // Any Claude name passes, so that a new model needs no new release of the mock.
        ensure(id.starts_with("claude-") && id.len() <= 256, || {
            ApiError::field("model", format_args!("model {id:?} is not supported"))
                .hint("use a Claude model id, such as claude-opus-5-5")
        })?;
        let effort = effort.map(|effort| effort.expand(|level| Effort { level }));
        let effort = effort.or(if id == self.id { self.effort } else { default_effort(&id) });
        Ok(Self { effort, id, inference_geo, speed: speed.unwrap_or_default() })
    }

    /// The guide lists the models that take `system.message`, and the list grows. Those older than
    /// its oldest entry are the ones known to refuse.
    pub fn takes_system_messages(&self) -> bool {
        let older = ["3", "haiku-4", "sonnet-4", "opus-4-1", "opus-4-5", "opus-4-6", "opus-4-7"];
        !self.id.strip_prefix("claude-").is_some_and(|name| older.iter().any(|family| name.starts_with(family)))
    }
}

/// Observed for Haiku 4.5 and 5.5, documented for Opus 5, and a guess for the rest.
fn default_effort(id: &str) -> Option<Effort> {
    match id.strip_prefix("claude-haiku-") {
        Some(version) if version.starts_with('4') => None,
        Some(_) => Some(Effort { level: EffortLevel::Medium }),
        None => Some(Effort { level: EffortLevel::High }),
    }
}

tagged!(
    /// A feature that is on or off.
    #[derive(Copy, Serialize)]
    pub enum Switch {
        Enabled,
        Disabled,
    }
);
