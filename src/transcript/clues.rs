//! How the session was set up, as far as its events give that away.

use std::collections::{HashMap, HashSet};

use super::event::Recorded;
use crate::api::session::event_type::EventType;

/// A worker has sent a result, or the session has waited for a built-in call that was allowed.
pub fn shows_a_worker(events: &[Recorded]) -> bool {
    let mut allowed = HashSet::new();
    for event in events {
        if event.event_type() == Some(EventType::AgentToolUse) && event.text("evaluated_permission") == "allow" {
            allowed.insert(event.call());
        }
        let named = event.json["stop_reason"]["event_ids"].as_array().into_iter().flatten();
        if event.event_type() == Some(EventType::UserToolResult)
            || named.filter_map(|id| id.as_str()).any(|id| allowed.contains(id))
        {
            return true;
        }
    }
    false
}

/// The primary went on while a call was open: to a model request, or, with no pause, to another call's result.
pub fn shows_async_tools<'a>(primarys_events: impl Iterator<Item = &'a Recorded>) -> bool {
    // For each open call, whether it waits for a confirmation.
    let mut open: HashMap<&str, bool> = HashMap::new();
    let mut has_paused = false;
    let mut has_result_ahead = false;
    for event in primarys_events {
        match event.kind() {
            "span.model_request_start" if !open.is_empty() => return true,
            "span.model_request_start" => has_paused = false,
            "user.tool_confirmation" => {
                open.entry(event.call()).and_modify(|is_asked| *is_asked = false);
            }
            _ if event.is_call() => {
                open.insert(event.call(), event.text("evaluated_permission") == "ask");
            }
            _ if event.is_answer() || event.is_servers_result() => {
                open.remove(event.call());
            }
            _ => has_paused |= event.stop_reason() == "requires_action",
        }
        // An interrupt closes calls in their order too, so only a later answer shows that the result came by itself.
        if has_result_ahead && event.event_type() == Some(EventType::UserToolConfirmation) {
            return true;
        }
        let is_from_server = event.is_servers_result() || event.is_denied_result();
        has_result_ahead |= is_from_server && !has_paused && open.values().any(|is_asked| *is_asked);
        has_result_ahead &= event.stop_reason().is_empty();
    }
    false
}
