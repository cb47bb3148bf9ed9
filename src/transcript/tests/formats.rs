//! However a session was exported, it is read as the same events, or refused with the cause.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::{compared, differs, json_lines, read, sample};
use crate::engine::tests::Plan;
use crate::engine::tests::property::for_all;
use crate::transcript::Import;
use crate::wire::pattern::Compiler;

fn events_in(text: &str) -> Vec<Value> {
    read(text).unwrap().events.into_iter().map(|event| event.json).collect()
}

fn imported(events: &[Value]) -> Import {
    Import::of(read(&json_lines(events)).unwrap(), None).unwrap()
}

#[test]
fn every_form_gives_the_same_events() {
    let events = sample();
    let pages = [json!({"data": events[..9], "next_page": "x"}), json!({"data": events[7..], "next_page": null})];
    let frames: String = events.iter().map(|event| format!("event: message\ndata: {event}\n\n")).collect();
    let newest_first: Vec<Value> = events.iter().rev().cloned().collect();
    let forms = [
        json_lines(&events),
        format!("\u{feff}{}", json_lines(&events).replace('\n', "\r\n\r\n")),
        format!("{:#}", json!(events)),
        json!({"data": events}).to_string(),
        json!(pages).to_string(),
        format!("{:#}\n{:#}", pages[0], pages[1]),
        format!(": connected\n\n{frames}data: {{\"type\": \"event_delta\"}}\n"),
        json_lines(&newest_first),
    ];
    for form in forms {
        assert_eq!(events_in(&form), events, "{form}");
    }
}

#[test]
fn a_broken_file_is_refused_with_its_line_and_cause() {
    let good = json_lines(&sample()[..3]);
    let cases = [
        (format!("{good}{{\"type\": \"agent.mess\n{good}"), "s.jsonl:4: this is not JSON"),
        (format!("{good}\n{{\"type\": "), "s.jsonl:5: this is not JSON"),
        (format!("{good}{{\"id\": 1}}\n"), "s.jsonl:4: this is neither an event"),
        (format!("{good}{{\"type\": 7}}\n"), "s.jsonl:4: the event's type must be a string"),
        (format!("{good}12\n"), "s.jsonl:4: expected an event"),
        ("[\n  {\"type\": \"user.message\"},\n  oops\n]".into(), "s.jsonl:3: this is not JSON"),
        ("data: {\"type\": \"ping\"}\n\n<html>".into(), "s.jsonl:3: this is no line of an event stream"),
        ("{\"type\": \"error\", \"error\": {}}".into(), "s.jsonl:1: this is an error of the API"),
        ("[".repeat(9) + &"]".repeat(9), "s.jsonl:1: this is nested too deeply"),
        ("{\"type\": \"user.message\"}\n".repeat(5001), "s.jsonl:5001: more than 5000 messages"),
        ("\n".into(), "s.jsonl: the file holds no events"),
    ];
    for (text, error) in cases {
        let found = read(&text).err().unwrap_or_default();
        assert!(found.starts_with(error), "{found:?} for {text}");
    }
}

#[test]
fn a_first_turn_whose_start_is_missing_is_set_aside_or_refused() {
    let events = sample();
    let comparison = compared(&json_lines(&events[5..])).unwrap();
    assert!(comparison.differences.is_empty() && comparison.to_string().contains("starts mid-turn"), "{comparison}");
    assert!(read(&json_lines(&events[5..15])).err().unwrap().contains("starts mid-turn"));
}

#[test]
fn a_transcript_may_end_anywhere_but_between_a_threads_idle_and_the_sessions() {
    let events = sample();
    for end in 3..events.len() {
        let kind = events[end - 1]["type"].as_str().unwrap();
        let is_torn = matches!(kind, "session.thread_status_idle" | "session.usage");
        assert_eq!(differs(&events[..end]), is_torn, "after line {end}, {kind}");
    }
    assert!(imported(&events[..5]).notes.iter().any(|note| note.contains("ends mid-turn")));
}

#[test]
fn an_unknown_event_is_kept_in_its_place() {
    let mut events = sample();
    events.insert(7, json!({"id": "sevt_x", "type": "agent.novel", "detail": {"a": 1}}));
    assert!(!differs(&events));
    let again = Plan::new("always_ask", &imported(&events).scenarios()).start().say("Café").history();
    assert_eq!((&again[7]["type"], &again[7]["detail"]), (&events[7]["type"], &events[7]["detail"]));
}

#[test]
fn any_text_comes_through_an_import_as_it_was() {
    let parts = [
        "a",
        " ",
        "\n",
        "\r",
        "\t",
        ": ",
        "- ",
        "#",
        "'",
        "\"",
        "\\",
        "---",
        "{{result}}",
        "null",
        "1e3",
        "é",
        "\0",
        "\u{85}",
        "\u{2028}",
        "\u{feff}",
    ];
    for_all(300, vec(select(parts.to_vec()), 0..6), |parts| {
        let text = parts.concat();
        let step = json!({"say": [{"type": "text", "text": text}], "calls": [{"tool": "read", "input": {&text: text}, "result": text}]});
        let mut first = Plan::new("always_allow", "").start();
        first.scenarios = crate::model::parse(&json!({"steps": [step]}), &mut Compiler::for_a_file()).unwrap();
        let events = first.say(&format!("go{text}")).history();
        let again =
            Plan::new("always_allow", &imported(&events).scenarios()).start().say(&format!("go{text}")).history();
        assert_eq!(again, events);
    });
}

#[test]
fn a_jumbled_transcript_never_causes_a_panic() {
    let scenario = "{steps: [{calls: [{tool: lookup}], delegate: [{agent: Helper, message: hi, steps: [{calls: [{tool: bash}]}]}]}]}";
    let mut harness = Plan::new("always_ask", scenario).start();
    let events =
        [harness.send([crate::engine::tests::outcome(None)]).allow(2).interrupt().history(), sample()].concat();
    let values = vec![json!(null), json!(""), json!(-1), json!([{}]), json!({"type": "x"})];
    let edit = (any::<Index>(), any::<Index>(), any::<Index>(), select(values), 0..4);
    for_all(300, vec(edit, 1..12), |edits| {
        let mut events = events.clone();
        for (first, second, key, value, how) in edits {
            let (first, second) = (first.index(events.len()), second.index(events.len()));
            let keys: Vec<String> = events[first].as_object().unwrap().keys().cloned().collect();
            match how {
                0 => events.swap(first, second),
                1 => drop(events.remove(first)),
                2 => events[first][key.get(&keys)] = value,
                _ => events[second][key.get(&keys)] = events[first][key.get(&keys)].clone(),
            }
        }
        let text = json_lines(&events);
        let outcomes = [
            compared(&text).map(drop),
            read(&text).and_then(|read| Import::of(read, None).map(drop).map_err(|error| error.to_string())),
        ];
        assert!(outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).all(|error| error.starts_with("s.jsonl")));
    });
}
