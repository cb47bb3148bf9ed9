//! Dreams: jobs that rework a memory store in the light of past sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::agent::model::{Speed, unsupported};
use crate::api::agent::model_table::is_supported;
use crate::api::record::{Resource, Stamp};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::shapes::{Shorthand, tagged};
use crate::wire::time::Timestamp;

tagged!(
    #[derive(Serialize)]
    enum DreamInput {
        MemoryStore { memory_store_id: String },
        Sessions { session_ids: Vec<String> },
    }
);

tagged!(
    #[derive(Serialize)]
    enum OutputBehavior {
        CreateNew,
        UpdateExisting { memory_store_id: String },
    }
);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DreamModel {
    pub id: String,
    speed: Option<Speed>,
}

#[derive(Deserialize, JsonSchema)]
pub struct DreamCreate {
    inputs: Vec<DreamInput>,
    model: Shorthand<String, DreamModel>,
    instructions: Option<String>,
    output_behavior: Option<OutputBehavior>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DreamStatus {
    Pending,
    Running,
    Completed,
    Failed,
    Canceled,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DreamError {
    #[serde(default = "dream_failed")]
    message: String,
    /// Such as `timeout` or `internal_error`.
    #[serde(rename = "type")]
    kind: String,
}

fn dream_failed() -> String {
    "The dream failed.".into()
}

impl DreamError {
    pub fn new(kind: &str, cause: &ApiError) -> Self {
        Self { message: cause.to_string(), kind: kind.into() }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum DreamOutput {
    MemoryStore { memory_store_id: Id },
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
struct DreamUsage {
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Dream {
    pub archived_at: Option<Timestamp>,
    pub created_at: Timestamp,
    ended_at: Option<Timestamp>,
    error: Option<DreamError>,
    pub id: Id,
    inputs: Vec<DreamInput>,
    instructions: Option<String>,
    pub model: DreamModel,
    output_behavior: OutputBehavior,
    outputs: Vec<DreamOutput>,
    pub session_id: Option<Id>,
    pub status: DreamStatus,
    #[serde(rename = "type")]
    kind: &'static str,
    usage: DreamUsage,
    #[serde(skip)]
    pub input_store: String,
    #[serde(skip)]
    pub input_sessions: Vec<String>,
}

impl Resource for Dream {
    const TYPE: &'static str = "dream";
    const PREFIX: Prefix = Prefix::new("drm");
    const NOUN: &'static str = "Dream";
}

impl Dream {
    pub fn new(Stamp { id, created_at }: Stamp, create: DreamCreate) -> ApiResult<Self> {
        let DreamCreate { mut inputs, model, instructions, output_behavior } = create;
        let (input_store, input_sessions) = resolve_inputs(&mut inputs)?;
        if let Some(text) = &instructions {
            check::length("instructions", text, 1, 4096)?;
        }
        let output_behavior = output_behavior.unwrap_or(OutputBehavior::CreateNew);
        if let OutputBehavior::UpdateExisting { memory_store_id } = &output_behavior {
            ensure(*memory_store_id == input_store, || {
                ApiError::field("output_behavior.memory_store_id", "must be the memory store in inputs")
            })?;
        }
        Ok(Self {
            archived_at: None,
            created_at,
            ended_at: None,
            error: None,
            id,
            inputs,
            instructions,
            model: resolve_model(model.expand(|id| DreamModel { id, speed: None }))?,
            output_behavior,
            outputs: Vec::new(),
            session_id: None,
            status: DreamStatus::Pending,
            kind: Self::TYPE,
            usage: DreamUsage::default(),
            input_store,
            input_sessions,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.ended_at.is_some()
    }

    pub fn writes_to_its_input(&self) -> bool {
        self.output_behavior != OutputBehavior::CreateNew
    }

    pub fn output_store(&self) -> Option<Id> {
        self.outputs.first().map(|DreamOutput::MemoryStore { memory_store_id }| *memory_store_id)
    }

    pub fn set_output(&mut self, output_store: Id) {
        self.outputs = vec![DreamOutput::MemoryStore { memory_store_id: output_store }];
        self.usage.input_tokens = 100 * self.input_sessions.len() as u64;
    }

    /// Does nothing if it has ended.
    pub fn end(&mut self, result: Result<(), DreamError>, now: Timestamp) {
        if self.has_ended() {
            return;
        }
        self.status = if result.is_ok() { DreamStatus::Completed } else { DreamStatus::Failed };
        self.usage.output_tokens = self.usage.input_tokens / 5;
        (self.error, self.ended_at) = (result.err(), Some(now));
    }

    pub fn cancel(&mut self, now: Timestamp) -> ApiResult<()> {
        ensure(!matches!(self.status, DreamStatus::Completed | DreamStatus::Failed), || {
            ApiError::invalid("Cannot cancel a dream that has completed or failed")
        })?;
        self.status = DreamStatus::Canceled;
        self.ended_at.get_or_insert(now);
        Ok(())
    }

    pub fn archive(&mut self, now: Timestamp) -> ApiResult<()> {
        ensure(self.has_ended(), || ApiError::invalid("Cannot archive a pending or running dream; cancel it first"))?;
        self.archived_at.get_or_insert(now);
        Ok(())
    }
}

/// Sorts the sessions, as the response shows them.
fn resolve_inputs(inputs: &mut [DreamInput]) -> ApiResult<(String, Vec<String>)> {
    let ([DreamInput::MemoryStore { memory_store_id }, DreamInput::Sessions { session_ids }]
    | [DreamInput::Sessions { session_ids }, DreamInput::MemoryStore { memory_store_id }]) = inputs
    else {
        return Err(ApiError::field("inputs", "must have exactly one memory_store entry and one sessions entry"));
    };
    check::count("inputs.session_ids", session_ids.len(), 1, 100)?;
    if let Some((_, id)) = check::first_repeat(session_ids.iter()) {
        return Err(ApiError::field("inputs.session_ids", format_args!("{id:?} comes twice")));
    }
    session_ids.sort_unstable();
    Ok((memory_store_id.clone(), session_ids.clone()))
}

fn resolve_model(DreamModel { id, speed }: DreamModel) -> ApiResult<DreamModel> {
    check::length("model.id", &id, 1, 256)?;
    ensure(is_supported(&id), || unsupported("model.id", &id))?;
    ensure(speed != Some(Speed::Fast), || ApiError::field("model.speed", "a dream accepts only \"standard\""))?;
    Ok(DreamModel { id, speed: Some(Speed::Standard) })
}
