//! The models that `/v1/models` lists. Their dates and capabilities are not known, which the API has ways to say.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::Lifecycle::{Active, Deprecated, Retired};
use crate::api::agent::model_table::without_date;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::time::Timestamp;

/// Documented for a release date that is unknown.
const UNKNOWN_DATE: Timestamp = Timestamp(0);
/// 22 January 2027, for the one model that is deprecated.
const RETIREMENT: Timestamp = Timestamp(1_800_576_000_000_000);

/// Newest first.
const MODELS: [(&str, Lifecycle); 20] = [
    ("claude-opus-5-6", Active),
    ("claude-sonnet-5-6", Active),
    ("claude-fable-5-2", Active),
    ("claude-mythos-5-2", Active),
    ("claude-haiku-5-5", Active),
    ("claude-sonnet-5-5", Active),
    ("claude-fable-5-1", Active),
    ("claude-opus-5-5", Active),
    ("claude-mythos-5-1", Active),
    ("claude-sonnet-5", Active),
    ("claude-fable-5", Active),
    ("claude-mythos-5", Active),
    ("claude-opus-5", Active),
    ("claude-opus-4-8", Active),
    ("claude-opus-4-7", Active),
    ("claude-sonnet-4-6", Active),
    ("claude-opus-4-6", Active),
    ("claude-opus-4-5-20251101", Deprecated),
    ("claude-haiku-4-5-20251001", Active),
    ("claude-opus-4-1-20250805", Retired),
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    Active,
    Deprecated,
    Retired,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelInfo {
    capabilities: (),
    created_at: Timestamp,
    deprecated_at: Option<Timestamp>,
    display_name: String,
    pub id: &'static str,
    pub lifecycle: Lifecycle,
    line: &'static str,
    max_input_tokens: (),
    max_tokens: (),
    retires_at: Option<Timestamp>,
    #[serde(rename = "type")]
    kind: &'static str,
}

impl ModelInfo {
    /// Newest first.
    pub fn all() -> Vec<Self> {
        MODELS.into_iter().map(Self::new).collect()
    }

    /// Its place in [`Self::all`]. An id without its date is an alias.
    pub fn position(id: &str) -> ApiResult<usize> {
        let position = MODELS.iter().position(|(known, _)| id == *known || id == without_date(known));
        position
            .ok_or_else(|| ApiError::new(404, format_args!("model: {id}")).hint("GET /v1/models lists the known ones"))
    }

    pub fn find(id: &str) -> ApiResult<Self> {
        Ok(Self::new(MODELS[Self::position(id)?]))
    }

    fn new((id, lifecycle): (&'static str, Lifecycle)) -> Self {
        let (line, number) = without_date(id).trim_start_matches("claude-").split_once('-').unwrap_or_default();
        Self {
            capabilities: (),
            created_at: UNKNOWN_DATE,
            deprecated_at: (lifecycle != Active).then_some(UNKNOWN_DATE),
            display_name: format!("Claude {}{} {}", line[..1].to_uppercase(), &line[1..], number.replace('-', ".")),
            id,
            lifecycle,
            line,
            max_input_tokens: (),
            max_tokens: (),
            retires_at: (lifecycle == Deprecated).then_some(RETIREMENT),
            kind: "model",
        }
    }
}
