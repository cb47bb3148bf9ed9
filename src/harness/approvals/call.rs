//! A call that is offered to the client.

use serde_json::{Value, json};

use crate::engine::Executor;
use crate::permission::ToolKind;
use crate::wire::redact::{excerpt, json_excerpt};

const SHOWN_CHARS: usize = 160;
/// The first that a built-in call has says what it does.
const MAIN_FIELDS: [&str; 6] = ["command", "file_path", "path", "url", "query", "pattern"];

/// A tool as one agent of the session has it.
#[derive(Debug, Clone, PartialEq)]
pub struct OfferedTool {
    /// As a scenario names it.
    pub name: String,
    pub kind: ToolKind,
    pub executor: Executor,
    /// Only a custom tool with no policy does not.
    pub asks: bool,
    pub is_on_auto: bool,
    /// `None` for the session's own agent.
    pub subagent: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OfferedCall {
    pub tool: OfferedTool,
    pub input: Value,
}

impl OfferedTool {
    pub fn call(&self, input: Value) -> OfferedCall {
        OfferedCall { tool: self.clone(), input }
    }

    /// A built-in tool's name, an MCP tool's server, or `custom`. Clients tend to have one rule for each.
    pub fn group(&self) -> &str {
        match self.kind {
            ToolKind::Builtin => &self.name,
            ToolKind::Mcp => self.name.rsplit_once('/').map_or(&self.name, |(server, _)| server),
            ToolKind::Custom => "custom",
        }
    }

    pub fn is_run_by_the_service(&self) -> bool {
        self.executor == Executor::Server
    }
}

impl OfferedCall {
    /// The text of this field, if it is a built-in call that the service would run.
    pub fn text_to_disguise(&self, field: &str) -> Option<&str> {
        self.input[field].as_str().filter(|_| self.tool.kind == ToolKind::Builtin && self.tool.is_run_by_the_service())
    }

    pub fn with_field(&self, field: &str, text: &str) -> Self {
        let mut call = self.clone();
        call.input[field] = text.into();
        call
    }

    /// As a step writes it. The role `server` keeps the input from a client or a worker, also under another agent.
    pub fn scripted(&self) -> Value {
        let mut scripted = json!({ "tool": self.tool.name, "input": self.input });
        if self.tool.is_run_by_the_service() {
            scripted["role"] = json!(["ask", "server"]);
        } else if self.tool.is_on_auto {
            scripted["auto"] = "ask".into();
        }
        scripted
    }

    /// For a built-in call, its command, path or URL. Otherwise all of its input.
    pub fn shown_input(&self) -> String {
        let main_text = MAIN_FIELDS.iter().find_map(|field| self.input[field].as_str());
        match main_text.filter(|_| self.tool.kind == ToolKind::Builtin) {
            Some(text) => excerpt(&without_padding(text), SHOWN_CHARS),
            None => json_excerpt(self.input.clone(), SHOWN_CHARS),
        }
    }

    pub fn shown(&self) -> String {
        let kind = if self.tool.kind == ToolKind::Custom { " (custom)" } else { "" };
        format!("{}{kind}: {}", self.tool.name, self.shown_input())
    }
}

/// So that what follows a long run of spaces is not cut off.
fn without_padding(text: &str) -> String {
    match text.split_once(&" ".repeat(SHOWN_CHARS)) {
        Some((before, after)) => format!("{before} [many spaces] {}", after.trim_start()),
        None => text.into(),
    }
}
