//! What was answered to a call, and by whom.

use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::session::client_event::{ClientEvent, ConfirmationResult};
use crate::api::session::content::ResultBlock;
use crate::wire::json::RawJson;

/// Who sent an event, as far as its key tells.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// It has an API key.
    Client,
    /// It has an environment key.
    Worker,
    /// A person.
    Inspector,
}

/// A call can take a confirmation and then a result.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Answer {
    pub confirmation: Option<ConfirmationResult>,
    pub deny_message: Option<String>,
    pub confirmed_by: Option<Author>,
    /// The result's text blocks, one a line.
    pub result: Option<String>,
    pub is_error: Option<bool>,
    pub result_by: Option<Author>,
    /// Of all the result's blocks.
    #[serde(skip)]
    content_hash: u64,
}

impl Answer {
    pub fn add(&mut self, event: &ClientEvent, author: Author) {
        match event {
            ClientEvent::Confirmation { result, deny_message, .. } => {
                self.confirmation = Some(*result);
                self.deny_message.clone_from(deny_message);
                self.confirmed_by = Some(author);
            }
            ClientEvent::CustomResult { content, is_error, .. } | ClientEvent::ToolResult { content, is_error, .. } => {
                self.result = Some(event.text());
                self.is_error = Some(is_error.unwrap_or(false));
                self.result_by = Some(author);
                self.content_hash = hash_of(content);
            }
            _ => {}
        }
    }

    /// Whether the event says the same again. A denial may be worded anew.
    pub fn is_repeated_by(&self, event: &ClientEvent) -> bool {
        match event {
            ClientEvent::Confirmation { result, .. } => self.confirmation == Some(*result),
            ClientEvent::CustomResult { content, is_error, .. } | ClientEvent::ToolResult { content, is_error, .. } => {
                self.is_error == Some(is_error.unwrap_or(false)) && self.content_hash == hash_of(content)
            }
            _ => false,
        }
    }
}

fn hash_of(content: &Vec<ResultBlock>) -> u64 {
    let mut hasher = DefaultHasher::new();
    RawJson::of(content).text().hash(&mut hasher);
    hasher.finish()
}
