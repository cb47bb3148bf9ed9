//! The events that a client sends, and the rules that need no knowledge of the session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::content::{MessageBlock, Payload, ResultBlock, TextBlock};
use super::event_type::EventType;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::limits::EVENTS_PER_SEND;
use crate::wire::shapes::tagged;

#[derive(Deserialize, JsonSchema)]
pub struct SendEvents {
    pub events: Vec<ClientEvent>,
}

tagged!(
    #[derive(Serialize)]
    pub enum ClientEvent {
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
            result: ConfirmationResult,
            #[serde(skip_serializing_if = "Option::is_none")]
            deny_message: Option<String>,
            // Observed: accepted, whatever it holds, and overwritten.
            #[serde(skip_serializing_if = "Option::is_none")]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.custom_tool_result")]
        CustomResult {
            custom_tool_use_id: String,
            #[serde(default)]
            content: Vec<ResultBlock>,
            is_error: Option<bool>,
            #[serde(skip_serializing_if = "Option::is_none")]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.tool_result")]
        ToolResult {
            tool_use_id: String,
            #[serde(default)]
            content: Vec<ResultBlock>,
            is_error: Option<bool>,
            #[serde(skip_serializing_if = "Option::is_none")]
            session_thread_id: Option<String>,
        },
        #[serde(rename = "user.define_outcome")]
        DefineOutcome(OutcomeDefinition),
        #[serde(rename = "system.message")]
        System { content: Vec<TextBlock> },
    }
);

tagged!(
    pub enum InitialEvent {
        #[serde(rename = "user.message")]
        Message { content: Vec<MessageBlock> },
        #[serde(rename = "user.define_outcome")]
        DefineOutcome(OutcomeDefinition),
    }
);

impl From<InitialEvent> for ClientEvent {
    fn from(event: InitialEvent) -> Self {
        match event {
            InitialEvent::Message { content } => Self::Message { content },
            InitialEvent::DefineOutcome(definition) => Self::DefineOutcome(definition),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConfirmationResult {
    Allow,
    Deny,
}

impl ConfirmationResult {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
        }
    }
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

impl ClientEvent {
    /// The text blocks, one a line.
    pub fn text(&self) -> String {
        let texts = self
            .payloads()
            .into_iter()
            .filter_map(|payload| if let Payload::Text(text) = payload { Some(text) } else { None });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn file_ids(&self) -> impl Iterator<Item = &str> {
        self.payloads().into_iter().filter_map(|payload| if let Payload::File(id) = payload { Some(id) } else { None })
    }

    /// How many document blocks of a message come from files.
    pub fn file_documents(&self) -> usize {
        let Self::Message { content } = self else { return 0 };
        let documents = content.iter().filter(|block| matches!(block, MessageBlock::Document(_)));
        documents.filter(|document| matches!(document.payload(), Payload::File(_))).count()
    }

    /// Whether this event gives the agent work.
    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::Message { .. } | Self::DefineOutcome(_))
    }

    pub fn event_type(&self) -> EventType {
        match self {
            Self::Message { .. } => EventType::UserMessage,
            Self::Interrupt { .. } => EventType::UserInterrupt,
            Self::Confirmation { .. } => EventType::UserToolConfirmation,
            Self::CustomResult { .. } => EventType::UserCustomToolResult,
            Self::ToolResult { .. } => EventType::UserToolResult,
            Self::DefineOutcome(_) => EventType::UserDefineOutcome,
            Self::System { .. } => EventType::SystemMessage,
        }
    }

    pub fn has_a_broken_image(&self) -> bool {
        self.payloads().iter().any(Payload::is_a_broken_image)
    }

    fn payloads(&self) -> Vec<Payload<'_>> {
        match self {
            Self::Message { content } => content.iter().map(MessageBlock::payload).collect(),
            Self::CustomResult { content, .. } | Self::ToolResult { content, .. } => {
                content.iter().map(ResultBlock::payload).collect()
            }
            Self::System { content } => content.iter().map(|TextBlock::Text { text }| Payload::Text(text)).collect(),
            Self::DefineOutcome(OutcomeDefinition { description, rubric, .. }) => match rubric {
                Rubric::File { file_id } => vec![Payload::Text(description), Payload::File(file_id)],
                Rubric::Text { .. } => vec![Payload::Text(description)],
            },
            Self::Interrupt { .. } | Self::Confirmation { .. } => Vec::new(),
        }
    }

    fn check(&self, index: usize) -> ApiResult<()> {
        match self {
            Self::Message { content } => {
                check::count("content", content.len(), 1, usize::MAX)?;
                if let Some(block) = content.iter().position(|block| *block == MessageBlock::Redacted) {
                    return Err(ApiError::field(
                        format_args!("content.{block}"),
                        "a client cannot send a redacted block",
                    ));
                }
            }
            Self::System { content } => check::count("content", content.len(), 1, 1000)?,
            Self::Confirmation { result: ConfirmationResult::Allow, deny_message: Some(text), .. }
                if !text.is_empty() =>
            {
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
        match self.payloads().iter().position(|payload| matches!(payload, Payload::Text(""))) {
            Some(block) => check::present(format_args!("content.{block}.text"), true),
            None => Ok(()),
        }
    }
}

pub fn check_events(field: &str, events: &[ClientEvent]) -> ApiResult<()> {
    check::count(field, events.len(), 1, usize::MAX)?;
    ensure(events.len() <= EVENTS_PER_SEND, || {
        ApiError::mock(400, format_args!("a request may hold at most {EVENTS_PER_SEND} events"))
    })?;
    for (index, event) in events.iter().enumerate() {
        if let Err(error) = event.check(index) {
            return Err(error.under(format_args!("{field}.{index}.{}", event.event_type().name().replace('.', "_"))));
        }
        if matches!(event, ClientEvent::System { .. }) {
            check_place_of_system_message(index, events)?;
        }
    }
    Ok(())
}

fn check_place_of_system_message(index: usize, events: &[ClientEvent]) -> ApiResult<()> {
    let follows_its_event = matches!(
        events[..index].last(),
        Some(ClientEvent::Message { .. } | ClientEvent::ToolResult { .. } | ClientEvent::CustomResult { .. })
    );
    ensure(follows_its_event && index + 1 == events.len(), || {
        ApiError::invalid(format_args!(
            "Invalid system.message event at events[{index}]: it must be the last event, directly after a \
             `user.message`, `user.tool_result` or `user.custom_tool_result`"
        ))
    })
}

/// The types of the events in a request's body, each once. None if it is no send.
pub fn sent_types(body: &[u8]) -> Vec<EventType> {
    #[derive(Deserialize)]
    struct Send {
        events: Vec<Typed>,
    }
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        kind: String,
    }
    let Ok(Send { events }) = serde_json::from_slice(body) else { return Vec::new() };
    EventType::of_clients().filter(|kind| events.iter().any(|event| event.kind == kind.name())).collect()
}
