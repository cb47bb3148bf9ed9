//! `compare` must not pass what the service would not write.

use serde_json::{Value, json};

use super::{compared, differs, json_lines, sample};
use crate::engine::tests::Plan;

/// The model's words are taken from the transcript, so they may be in any request.
fn is_models_word(event: &Value) -> bool {
    event["type"] == "agent.message"
}

fn assert_each_is_found(change: impl Fn(&mut Vec<Value>, usize)) {
    let events = sample();
    assert!(!differs(&events));
    for index in 0..events.len() {
        let mut changed = events.clone();
        change(&mut changed, index);
        assert!(changed == events || differs(&changed), "line {} went unnoticed:\n{}", index + 1, json_lines(&changed));
    }
}

#[test]
fn a_removed_event_is_found() {
    assert_each_is_found(|events, index| drop(events.remove(index)));
}

#[test]
fn a_reply_may_be_empty_if_it_counts_next_to_no_tokens() {
    let mut events = sample();
    let reply = events.iter().rposition(is_models_word).unwrap();
    events[reply] = json!({"type": "agent.thinking", "id": "thought", "processed_at": events[reply]["processed_at"]});
    assert!(compared(&json_lines(&events)).unwrap().to_string().contains("has no agent.message"));
    events.remove(reply);
    events[reply]["model_usage"]["output_tokens"] = json!(3);
    assert!(!differs(&events));
}

#[test]
fn a_session_may_be_terminated_once_or_twice_and_no_more() {
    let mut events = Plan::new("always_ask", "steps: [{error: {retry: terminal}}]").start().say("go").history();
    for (settings, is_the_same) in
        [(&[][..], true), (&["repeated_termination"], true), (&["repeated_termination"], false)]
    {
        let comparison = compared(&json_lines(&events)).unwrap();
        assert_eq!((&*comparison.settings, comparison.differences.is_empty()), (settings, is_the_same), "{comparison}");
        events.push(termination_after(&events));
    }
}

#[test]
fn a_saved_stream_may_end_with_an_archive() {
    let mut events = sample();
    events.push(termination_after(&events));
    assert!(!differs(&events));
    events.push(termination_after(&events));
    assert!(differs(&events));
}

fn termination_after(events: &[Value]) -> Value {
    let at = &events.last().unwrap()["processed_at"];
    json!({"type": "session.status_terminated", "id": events.len().to_string(), "processed_at": at})
}

#[test]
fn an_empty_metadata_in_an_update_is_set_aside_and_listed() {
    let mut events =
        Plan::new("always_ask", "steps: [{say: Hi}]").start().say("go").update(json!({"title": "New"})).history();
    events.last_mut().unwrap()["metadata"] = json!({});
    let comparison = compared(&json_lines(&events)).unwrap();
    assert!(comparison.differences.is_empty() && comparison.to_string().contains("an empty metadata"), "{comparison}");
}

#[test]
fn a_moved_event_is_found() {
    for distance in [1, 2, 5] {
        assert_each_is_found(|events, index| {
            if index + distance < events.len() && !is_models_word(&events[index]) {
                events[index..=index + distance].rotate_left(1);
            }
        });
    }
}

#[test]
fn an_added_key_is_found() {
    assert_each_is_found(|events, index| events[index]["novel"] = json!(1));
}

#[test]
fn a_removed_key_is_found() {
    for key in ["id", "is_error", "evaluation", "stop_details", "agent_name", "deny_message", "model_request_start_id"]
    {
        assert_each_is_found(|events, index| {
            events[index].as_object_mut().unwrap().remove(key);
        });
    }
}

#[test]
fn another_verdict_is_found() {
    let verdicts = [
        ("evaluated_permission", json!("allow")),
        ("evaluated_permission", json!("deny")),
        ("evaluation", json!({"type": "always_allow"})),
        ("result", json!("allow")),
        ("result", json!("deny")),
    ];
    for (key, verdict) in verdicts {
        assert_each_is_found(|events, index| {
            if let Some(value) = events[index].get_mut(key) {
                *value = verdict.clone();
            }
        });
    }
}

#[test]
fn what_an_old_transcript_lacks_throughout_is_set_aside_and_listed() {
    let mut events = sample();
    events.retain(|event| event["type"] != "session.usage");
    for event in &mut events {
        event.as_object_mut().unwrap().retain(|key, _| key != "evaluation" && key != "stop_details");
    }
    let comparison = compared(&json_lines(&events)).unwrap();
    assert!(comparison.differences.is_empty(), "{comparison}");
    assert!(comparison.to_string().contains("newer than the transcript (session.usage, evaluation, stop_details)"));
}

/// As recordings show it: the threads interleave, the subagent's idle is ahead of its call, and an idle is stale.
const SUBAGENT_TURN: &str = "
    running | running primary | prompt | start | message | end | created | sent
    start | running child | message | end | idle primary | pause child | usage | call | usage | pause
    running | running primary | confirm | running child | idle primary | usage | pause
    running | running primary | received | start | idle child | usage | message | end | idle primary | usage | idle";

#[test]
fn a_subagents_turn_with_both_hazards_is_played_with_the_race_settings() {
    let comparison = compared(&json_lines(&written_out(SUBAGENT_TURN))).unwrap();
    assert!(comparison.differences.is_empty(), "{comparison}");
    assert_eq!(comparison.settings, ["late_subagent_calls", "stale_idles"]);
    assert!(differs(&written_out(&SUBAGENT_TURN.replace("confirm | running child", "running child | confirm"))));
}

fn written_out(outline: &str) -> Vec<Value> {
    let mut events: Vec<Value> = Vec::new();
    for (number, words) in outline.trim().split(['|', '\n']).map(str::trim).enumerate() {
        let (word, thread) = words.split_once(' ').unwrap_or((words, ""));
        let mut event = event_for(word);
        if !thread.is_empty() {
            event["type"] = event["type"].as_str().unwrap().replace("status_", "thread_status_").into();
            event["session_thread_id"] = thread.into();
            event["agent_name"] = thread.into();
        }
        if word == "end" {
            let start = events.iter().rfind(|event| event["type"] == "span.model_request_start").unwrap();
            event["model_request_start_id"] = start["id"].clone();
        }
        event["id"] = if word == "call" { word.into() } else { number.to_string().into() };
        events.push(event);
    }
    events
}

fn event_for(word: &str) -> Value {
    let content = json!([{"type": "text", "text": "hi"}]);
    let of_sample = |kind: &str| sample().into_iter().find(|event| event["type"] == kind).unwrap();
    match word {
        "running" => json!({"type": "session.status_running"}),
        "prompt" => json!({"type": "user.message", "content": content}),
        "start" => json!({"type": "span.model_request_start"}),
        "message" => json!({"type": "agent.message", "content": content}),
        "end" => of_sample("span.model_request_end"),
        "usage" => of_sample("session.usage"),
        "created" => json!({"type": "session.thread_created", "agent_name": "child", "session_thread_id": "child"}),
        "sent" => {
            json!({"type": "agent.thread_message_sent", "content": content, "to_agent_name": "child", "to_session_thread_id": "child"})
        }
        "received" => {
            json!({"type": "agent.thread_message_received", "content": content, "from_agent_name": "child", "from_session_thread_id": "child"})
        }
        "call" => {
            json!({"type": "agent.tool_use", "name": "bash", "input": {}, "evaluated_permission": "ask", "session_thread_id": "child"})
        }
        "confirm" => {
            json!({"type": "user.tool_confirmation", "tool_use_id": "call", "result": "allow", "session_thread_id": "child"})
        }
        "pause" => {
            json!({"type": "session.status_idle", "stop_reason": {"type": "requires_action", "event_ids": ["call"]}})
        }
        "idle" => json!({"type": "session.status_idle", "stop_reason": {"type": "end_turn"}}),
        other => panic!("no event is called {other}"),
    }
}
