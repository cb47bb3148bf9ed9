//! An agent's model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model_table::{Feature, ModelFacts, Support, is_supported};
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
    pub inference_geo: Option<String>,
    pub speed: Speed,
}

impl Model {
    /// Replaces the whole model. An omitted effort survives if the id is unchanged.
    pub fn replaced(&self, param: ModelParam) -> ApiResult<Self> {
        let ModelParams { id, effort, inference_geo, speed } =
            param.expand(|id| ModelParams { id, effort: None, inference_geo: None, speed: None });
        ensure(id.starts_with("claude-") && id.len() <= 256, || unsupported("model.id", &id))?;
        let effort = effort.map(|effort| effort.expand(|level| Effort { level }));
        let effort = effort.or(if id == self.id { self.effort } else { default_effort(&id) });
        Ok(Self { effort, id, inference_geo, speed: speed.unwrap_or_default() })
    }

    pub fn supports(&self, feature: Feature) -> Support {
        ModelFacts::of(&self.id).supports(feature)
    }

    pub(super) fn review(&self, warnings: &mut Vec<String>) -> ApiResult<()> {
        let id = &self.id;
        ensure(is_supported(id), || unsupported("model.id", id))?;
        ensure(self.inference_geo.as_deref().is_none_or(|geo| matches!(geo, "us" | "global")), || {
            ApiError::field("model.inference_geo", "must be \"us\" or \"global\"")
        })?;
        let facts = ModelFacts::of(id);
        if !facts.is_listed() {
            warnings.push(format!("The mock knows no model {id:?}."));
            return Ok(());
        }
        for (field, value, feature) in self.features_asked_for() {
            match facts.supports(feature) {
                Support::Yes => {}
                Support::Unknown => warnings.push(format!("`{field}`: {value:?} may not be available for {id:?}.")),
                Support::No => {
                    let message = format!("`{field}`: {value:?} is not available for model {id:?}");
                    return Err(ApiError::invalid(message).at(field));
                }
            }
        }
        Ok(())
    }

    /// Each with the field and the value that ask for it.
    fn features_asked_for(&self) -> impl Iterator<Item = (&'static str, &str, Feature)> {
        let effort = self.effort.map(|effort| match effort.level {
            EffortLevel::Low => ("model.effort", "low", Feature::Effort),
            EffortLevel::Medium => ("model.effort", "medium", Feature::Effort),
            EffortLevel::High => ("model.effort", "high", Feature::Effort),
            EffortLevel::Xhigh => ("model.effort", "xhigh", Feature::XhighEffort),
            EffortLevel::Max => ("model.effort", "max", Feature::MaxEffort),
        });
        let speed = (self.speed == Speed::Fast).then_some(("model.speed", "fast", Feature::FastSpeed));
        let geo = self.inference_geo.as_deref().map(|geo| ("model.inference_geo", geo, Feature::InferenceGeo));
        [effort, speed, geo].into_iter().flatten()
    }
}

pub fn unsupported(field: &str, id: &str) -> ApiError {
    ApiError::invalid(format_args!("`{field}`: model {id:?}: model is not supported"))
        .at(field)
        .hint("use the id of Claude 4.5 or a later model, such as claude-opus-5-5")
}

fn default_effort(id: &str) -> Option<Effort> {
    let facts = ModelFacts::of(id);
    if facts.supports(Feature::Effort) == Support::No {
        return None;
    }
    let level = if facts.has_medium_effort_by_default() { EffortLevel::Medium } else { EffortLevel::High };
    Some(Effort { level })
}

tagged!(
    /// A feature that is on or off.
    #[derive(Copy, Serialize)]
    pub enum Switch {
        Enabled,
        Disabled,
    }
);
