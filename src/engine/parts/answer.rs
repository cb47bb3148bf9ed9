//! What was answered to a call, and by whom.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::session::client_event::{ClientEvent, ConfirmationResult};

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
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Answer {
    pub confirmation: Option<ConfirmationResult>,
    pub deny_message: Option<String>,
    pub confirmed_by: Option<Author>,
    /// The result's text blocks, one a line.
    pub result: Option<String>,
    pub is_error: Option<bool>,
    pub result_by: Option<Author>,
}

impl Answer {
    pub fn add(&mut self, event: &ClientEvent, author: Author) {
        match event {
            ClientEvent::Confirmation { result, deny_message, .. } => {
                self.confirmation = Some(*result);
                self.deny_message.clone_from(deny_message);
                self.confirmed_by = Some(author);
            }
            ClientEvent::CustomResult { is_error, .. } | ClientEvent::ToolResult { is_error, .. } => {
                self.result = Some(event.text());
                self.is_error = Some(is_error.unwrap_or(false));
                self.result_by = Some(author);
            }
            _ => {}
        }
    }
}
