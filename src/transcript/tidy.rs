//! Takes out what comes from the way a session was exported, and not from the session.

use std::collections::HashMap;

use chrono::DateTime;
use serde_json::{Value, json};

use super::event::Recorded;
use crate::api::session::event_type::EventType;
use crate::wire::text::counted;

/// The service leaves these out when they are unset. An SDK's dump writes them as null.
const KEYS_THAT_DUMPS_FILL: [&str; 10] = [
    "context",
    "deny_message",
    "evaluated_permission",
    "evaluation",
    "from_agent_name",
    "processed_at",
    "session_thread_id",
    "speed",
    "title",
    "to_agent_name",
];

/// Gives a note for each thing that it did.
pub fn tidy(events: &mut Vec<Recorded>) -> Vec<String> {
    let notes = [
        remove_filled_nulls(events),
        remove_empty_metadata(events),
        put_oldest_first(events),
        remove_repeats(events),
        remove_queued(events),
        remove_partial_first_turn(events),
        remove_bare_last_turn(events),
    ];
    notes.into_iter().flatten().collect()
}

fn remove_filled_nulls(events: &mut [Recorded]) -> Option<String> {
    let removed: usize = events.iter_mut().map(remove_nulls_of_event).sum();
    (removed > 0).then(|| "null keys that an SDK's dump adds".into())
}

fn remove_nulls_of_event(event: &mut Recorded) -> usize {
    match event.kind() {
        // There null can mean that a field was cleared. But the service never sends a null agent.
        "session.updated" if event.json.get("agent") == Some(&Value::Null) => {
            let changed_another = ["title", "metadata"].iter().any(|key| !event.json[key].is_null());
            let unset: &[&str] = if changed_another {
                &["agent", "budget", "metadata", "title"]
            } else {
                &["agent", "metadata", "title"]
            };
            remove_nulls(&mut event.json, unset)
        }
        "session.updated" => 0,
        "session.usage" => remove_nulls(&mut event.json, &["budget"]),
        _ if !event.is_known() => 0,
        _ => {
            let mut removed = remove_nulls(&mut event.json, &KEYS_THAT_DUMPS_FILL);
            for key in ["content", "model_usage", "usage"] {
                removed += event.json.get_mut(key).map_or(0, |part| remove_nulls(part, &KEYS_THAT_DUMPS_FILL));
            }
            removed
        }
    }
}

/// From an object, or from each object of a list.
fn remove_nulls(value: &mut Value, keys: &[&str]) -> usize {
    match value {
        Value::Array(items) => items.iter_mut().map(|item| remove_nulls(item, keys)).sum(),
        Value::Object(fields) => {
            let before = fields.len();
            fields.retain(|key, field| !(field.is_null() && keys.contains(&key.as_str())));
            before - fields.len()
        }
        _ => 0,
    }
}

/// The SDK says that an update with no metadata has no such key, and a recording shows an empty one.
fn remove_empty_metadata(events: &mut [Recorded]) -> Option<String> {
    let is_empty = |event: &&mut Recorded| event.kind() == "session.updated" && event.json["metadata"] == json!({});
    let removed = events.iter_mut().filter(is_empty).filter_map(|event| event.json.as_object_mut()?.remove("metadata"));
    (removed.count() > 0).then(|| "an empty metadata in session.updated".into())
}

/// It goes by most of the times and never sorts, so that one event out of place still shows.
fn put_oldest_first(events: &mut [Recorded]) -> Option<String> {
    let times: Vec<_> =
        events.iter().filter_map(|event| DateTime::parse_from_rfc3339(event.text("processed_at")).ok()).collect();
    let falling = times.windows(2).filter(|pair| pair[0] > pair[1]).count();
    let rising = times.windows(2).filter(|pair| pair[0] < pair[1]).count();
    if falling <= rising {
        return None;
    }
    events.reverse();
    Some("the file's order: it is newest first, and was read backwards".into())
}

/// Pages and streams overlap. An event counts where it is first shown as processed.
fn remove_repeats(events: &mut Vec<Recorded>) -> Option<String> {
    let mut kept_at: HashMap<(String, String), usize> = HashMap::new();
    let mut is_kept = vec![true; events.len()];
    for (index, event) in events.iter().enumerate().filter(|(_, event)| !event.text("id").is_empty()) {
        let kept = kept_at.entry((event.text("id").into(), event.kind().into())).or_insert(index);
        if *kept == index {
            continue;
        }
        let dropped = if is_processed(&events[*kept]) { index } else { std::mem::replace(kept, index) };
        is_kept[dropped] = false;
    }
    let before = events.len();
    let mut is_kept = is_kept.into_iter();
    events.retain(|_| is_kept.next().unwrap_or(true));
    (events.len() < before).then(|| format!("{} shown before", counted(before - events.len(), "event")))
}

fn is_processed(event: &Recorded) -> bool {
    !event.text("processed_at").is_empty()
}

/// A list ends with the client's events that have not taken effect. Results and outcomes have a time even then.
fn remove_queued(events: &mut Vec<Recorded>) -> Option<String> {
    let is_clients =
        |event: &&Recorded| event.kind().starts_with("user.") || event.event_type() == Some(EventType::SystemMessage);
    let last_of_server =
        events.iter().rposition(|event| !is_clients(&event)).filter(|last| is_processed(&events[*last]))?;
    let first_queued = (last_of_server + 1..events.len()).find(|index| {
        !is_processed(&events[*index]) || events[*index].event_type() == Some(EventType::UserDefineOutcome)
    })?;
    let queued = events.split_off(first_queued).len();
    Some(format!("{} that had not taken effect", counted(queued, "queued event")))
}

/// What a turn did before its first recorded event cannot be known, so the rest of it cannot be played.
fn remove_partial_first_turn(events: &mut Vec<Recorded>) -> Option<String> {
    let first_prompt = events.iter().position(Recorded::is_prompt)?;
    let end =
        events[..first_prompt].iter().rposition(|event| event.event_type() == Some(EventType::SessionStatusIdle))?;
    // A turn that has its start and lacks its message is a difference.
    let after_running = events.iter().find(|event| !event.is_running())?;
    if events[0].event_type() == Some(EventType::SessionStatusRunning)
        && after_running.event_type() == Some(EventType::SpanModelRequestStart)
    {
        return None;
    }
    events.drain(..=end);
    Some(format!("the first {}: the transcript starts mid-turn", counted(end + 1, "event")))
}

/// A turn's running events come ahead of its prompt, so an export can end between them.
fn remove_bare_last_turn(events: &mut Vec<Recorded>) -> Option<String> {
    let idle = events.iter().rposition(|event| !event.is_running())?;
    if events[idle].event_type() != Some(EventType::SessionStatusIdle)
        || events.get(idle + 1)?.event_type() != Some(EventType::SessionStatusRunning)
    {
        return None;
    }
    let removed = events.split_off(idle + 1).len();
    Some(format!("the last {}: the transcript ends mid-turn, ahead of the prompt", counted(removed, "event")))
}
