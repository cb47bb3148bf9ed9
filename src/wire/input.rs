//! The events that a client sends, and the rules that need no knowledge of the session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check;
use super::content::{Gist, MessageBlock, ResultBlock, TextBlock};
use super::error::{ApiError, ApiResult, ensure};
use super::limits::EVENTS_PER_SEND;
use super::shapes::tagged;

#[derive(Deserialize, JsonSchema)]
pub struct SendEvents {
    pub events: Vec<Input>,
}

tagged!(
    #[derive(Serialize)]
    pub enum Input {
        #[serde(rename = "user.message")]
        Message { content: Vec<MessageBlock> },
        #[serde(rename = "user.interrupt")]
        Interrupt {
            #[serde(skip_serializing_if = "Option::is_none")]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.tool_confirmation")]
        Confirmation {
            tool_use_id: String,
            result: Consent,
            #[serde(skip_serializing_if = "Option::is_none")]
            deny_message: Option<String>,
            // Observed: accepted, whatever it holds, and overwritten.
            #[serde(default, skip_serializing)]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.custom_tool_result")]
        CustomResult {
            custom_tool_use_id: String,
            #[serde(default)]
            content: Vec<ResultBlock>,
            is_error: Option<bool>,
            #[serde(default, skip_serializing)]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.tool_result")]
        ToolResult {
            tool_use_id: String,
            #[serde(default)]
            content: Vec<ResultBlock>,
            is_error: Option<bool>,
            #[serde(default, skip_serializing)]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.define_outcome")]
        DefineOutcome(OutcomeDefinition),
        #[serde(rename = "system.message")]
        System { content: Vec<TextBlock> },
    }
);

tagged!(
    pub enum InitialInput {
        #[serde(rename = "user.message")]
        Message { content: Vec<MessageBlock> },
        #[serde(rename = "user.define_outcome")]
        DefineOutcome(OutcomeDefinition),
    }
);

impl From<InitialInput> for Input {
    fn from(input: InitialInput) -> Self {
        match input {
            InitialInput::Message { content } => Self::Message { content },
            InitialInput::DefineOutcome(definition) => Self::DefineOutcome(definition),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    Allow,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct OutcomeDefinition {
    pub description: String,
    pub rubric: Rubric,
    pub max_iterations: Option<u32>,
}

tagged!(
    #[derive(Serialize)]
    pub enum Rubric {
        Text { content: String },
        File { file_id: String },
    }
);

impl Input {
    /// The text blocks, one a line.
    pub fn text(&self) -> String {
        let texts =
            self.gists().into_iter().filter_map(|gist| if let Gist::Text(text) = gist { Some(text) } else { None });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn file_ids(&self) -> impl Iterator<Item = &str> {
        self.gists().into_iter().filter_map(|gist| if let Gist::File(id) = gist { Some(id) } else { None })
    }

    /// The id of the call that this event answers.
    pub fn answers(&self) -> Option<&str> {
        match self {
            Self::Confirmation { tool_use_id: id, .. }
            | Self::ToolResult { tool_use_id: id, .. }
            | Self::CustomResult { custom_tool_use_id: id, .. } => Some(id),
            _ => None,
        }
    }

    /// Whether this event gives the agent work.
    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::Message { .. } | Self::DefineOutcome(_))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Message { .. } => "user.message",
            Self::Interrupt { .. } => "user.interrupt",
            Self::Confirmation { .. } => "user.tool_confirmation",
            Self::CustomResult { .. } => "user.custom_tool_result",
            Self::ToolResult { .. } => "user.tool_result",
            Self::DefineOutcome(_) => "user.define_outcome",
            Self::System { .. } => "system.message",
        }
    }

    fn gists(&self) -> Vec<Gist<'_>> {
        match self {
            Self::Message { content } => content.iter().map(MessageBlock::gist).collect(),
            Self::CustomResult { content, .. } | Self::ToolResult { content, .. } => {
                content.iter().map(ResultBlock::gist).collect()
            }
            Self::System { content } => content.iter().map(|TextBlock::Text { text }| Gist::Text(text)).collect(),
            Self::DefineOutcome(OutcomeDefinition { description, rubric, .. }) => match rubric {
                Rubric::File { file_id } => vec![Gist::Text(description), Gist::File(file_id)],
                Rubric::Text { .. } => vec![Gist::Text(description)],
            },
            Self::Interrupt { .. } | Self::Confirmation { .. } => Vec::new(),
        }
    }

    fn check(&self, index: usize) -> ApiResult<()> {
        match self {
            Self::Message { content } => check::count("content", content.len(), 1, usize::MAX)?,
            Self::System { content } => check::count("content", content.len(), 1, 1000)?,
            Self::Confirmation { result: Consent::Allow, deny_message: Some(text), .. } if !text.is_empty() => {
                return Err(ApiError::invalid(format_args!(
                    "Invalid tool_confirmation event at index {index}: deny_message is only allowed when result is 'deny'"
                )));
            }
            Self::DefineOutcome(OutcomeDefinition { description, rubric, max_iterations }) => {
                check::present("description", description.is_empty())?;
                check::range("max_iterations", max_iterations.unwrap_or(1), 1, 20)?;
                if let Rubric::Text { content } = rubric {
                    check::length("rubric.content", content, 1, 262_144)?;
                }
            }
            _ => {}
        }
        match self.gists().iter().position(|gist| matches!(gist, Gist::Text(""))) {
            Some(block) => check::present(format_args!("content.{block}.text"), true),
            None => Ok(()),
        }
    }
}

pub fn check_inputs(field: &str, inputs: &[Input]) -> ApiResult<()> {
    check::count(field, inputs.len(), 1, usize::MAX)?;
    ensure(inputs.len() <= EVENTS_PER_SEND, || {
        ApiError::mock(400, format_args!("a request may hold at most {EVENTS_PER_SEND} events"))
    })?;
    for (index, input) in inputs.iter().enumerate() {
        input
            .check(index)
            .map_err(|error| error.under(format_args!("{field}.{index}.{}", input.kind().replace('.', "_"))))?;
        let follows_its_event = matches!(
            inputs[..index].last(),
            Some(Input::Message { .. } | Input::ToolResult { .. } | Input::CustomResult { .. })
        );
        ensure(!matches!(input, Input::System { .. }) || (follows_its_event && index + 1 == inputs.len()), || {
            ApiError::invalid(format_args!(
                "Invalid system.message event at events[{index}]: it must be the last event, directly after a \
                 `user.message`, `user.tool_result` or `user.custom_tool_result`"
            ))
        })?;
    }
    Ok(())
}
