//! One event of a transcript. It stays JSON, so that unknown types and keys are kept.

use serde_json::Value;

use crate::api::agent::multiagent::ADVISOR_NAME;
use crate::api::session::event_type::EventType;
use crate::engine::INTERRUPTED;

#[derive(Debug, Clone)]
pub struct Recorded {
    /// Where it starts in its file, from 1.
    pub line: usize,
    pub json: Value,
}

impl Recorded {
    pub fn kind(&self) -> &str {
        self.text("type")
    }

    /// Empty if the key is missing or holds no text.
    pub fn text(&self, key: &str) -> &str {
        self.json[key].as_str().unwrap_or_default()
    }

    /// `None` for a type that the mock does not know.
    pub fn event_type(&self) -> Option<EventType> {
        self.kind().parse().ok()
    }

    pub fn is_known(&self) -> bool {
        self.event_type().is_some()
    }

    /// The workflow run that it is about, or whose thread it creates.
    pub fn run(&self) -> Option<&str> {
        self.json["workflow_run_id"].as_str()
    }

    pub fn creates_thread(&self) -> bool {
        self.event_type() == Some(EventType::SessionThreadCreated)
    }

    pub fn creates_advisor(&self) -> bool {
        self.creates_thread() && self.text("agent_name") == ADVISOR_NAME
    }

    pub fn is_compaction(&self) -> bool {
        self.event_type() == Some(EventType::AgentThreadContextCompacted)
    }

    pub fn is_prompt(&self) -> bool {
        matches!(self.event_type(), Some(EventType::UserMessage | EventType::UserDefineOutcome))
    }

    /// A prompt or a system message.
    pub fn is_for_model(&self) -> bool {
        self.is_prompt() || self.event_type() == Some(EventType::SystemMessage)
    }

    pub fn updates_tools(&self) -> bool {
        self.event_type() == Some(EventType::SessionUpdated) && self.json.get("agent").is_some()
    }

    pub fn is_answer(&self) -> bool {
        matches!(
            self.event_type(),
            Some(EventType::UserToolConfirmation | EventType::UserCustomToolResult | EventType::UserToolResult)
        )
    }

    pub fn is_call(&self) -> bool {
        matches!(
            self.event_type(),
            Some(EventType::AgentToolUse | EventType::AgentMcpToolUse | EventType::AgentCustomToolUse)
        )
    }

    pub fn is_servers_result(&self) -> bool {
        matches!(self.event_type(), Some(EventType::AgentToolResult | EventType::AgentMcpToolResult))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.event_type(), Some(EventType::SessionStatusRunning | EventType::SessionThreadStatusRunning))
    }

    /// A verdict or a confirmation that keeps a call from running.
    pub fn is_denial(&self) -> bool {
        self.text("evaluated_permission") == "deny" || self.text("result") == "deny"
    }

    /// The call that this event is, answers or closes.
    pub fn call(&self) -> &str {
        if self.is_call() {
            return self.text("id");
        }
        let ids = ["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id"].map(|key| self.text(key));
        ids.into_iter().find(|id| !id.is_empty()).unwrap_or_default()
    }

    /// A call's tool, as scenarios name it.
    pub fn tool(&self) -> String {
        match self.kind() {
            "agent.mcp_tool_use" => format!("{}/{}", self.text("mcp_server_name"), self.text("name")),
            _ => self.text("name").into(),
        }
    }

    /// Empty unless it is an idle event.
    pub fn stop_reason(&self) -> &str {
        self.json["stop_reason"]["type"].as_str().unwrap_or_default()
    }

    pub fn waits_for(&self, call: &str) -> bool {
        self.json["stop_reason"]["event_ids"].as_array().is_some_and(|ids| ids.iter().any(|id| id == call))
    }

    /// `None` unless its content is one text block.
    pub fn plain_text(&self) -> Option<&str> {
        match self.json["content"].as_array()?.as_slice() {
            [block] if block["type"] == "text" => block["text"].as_str(),
            _ => None,
        }
    }

    pub fn is_interrupted_result(&self) -> bool {
        self.json["is_error"] == true && self.plain_text() == Some(INTERRUPTED)
    }

    /// Whether it is the result that the server gives a call that was not permitted.
    pub fn is_denied_result(&self) -> bool {
        let Some(rest) = self.plain_text().and_then(|text| text.strip_prefix("Permission to use ")) else {
            return false;
        };
        self.json["is_error"] == true && (rest.contains(" has been rejected.") || rest.ends_with(" has been denied."))
    }
}
