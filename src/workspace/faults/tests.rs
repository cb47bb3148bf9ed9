//! Counting, matching and refusing faults.

use serde_json::{Value, json};

use super::Faults;
use crate::wire::fault::{RequestFault, StreamFault};

fn faults(specs: &[Value]) -> Faults {
    let mut faults = Faults::default();
    faults
        .add(specs, &["POST /v1/agents", "POST /v1/sessions/*/events", "GET /v1/sessions/*"].map(String::from))
        .unwrap();
    faults
}

fn on_post(action: Value) -> Value {
    json!({"on": {"request": "POST /v1/agents"}, "do": action})
}

#[test]
fn a_fault_skips_and_then_hits_as_often_as_it_says() {
    let mut faults = faults(&[json!({"on": {"request": "* /a"}, "do": {"status": 529}, "skip": 1, "times": 2})]);
    assert_eq!(faults.on_request("GET", "/b", b""), None);
    let statuses = [(); 4].map(|()| faults.on_request("GET", "/a", b"").and_then(|fault| fault.status));
    assert_eq!(statuses, [None, Some(529), Some(529), None]);
    assert_eq!((faults.views().next().unwrap().skipped, faults.views().next().unwrap().fired), (1, 2));
}

#[test]
fn a_fault_with_sends_counts_only_the_requests_that_send_such_an_event() {
    let on = json!({"request": "POST /a", "sends": "user.tool_confirmation"});
    let mut faults = faults(&[json!({"on": on, "do": "lose_response", "skip": 1})]);
    let answer = r#"{"events": [{"type": "user.interrupt"}, {"type": "user.tool_confirmation"}]}"#;
    let mention = r#"{"events": [{"type": "user.message", "content": "user.tool_confirmation"}]}"#;
    let hits = [answer, mention, "{", answer].map(|body| faults.on_request("POST", "/a", body.as_bytes()).is_some());
    assert_eq!(hits, [false, false, false, true]);
}

#[test]
fn delays_add_up_and_other_faults_take_turns() {
    let actions = [json!({"delay_ms": 5}), json!({"status": 500, "delay_ms": 2}), json!("lose_response")];
    let mut faults = faults(&actions.map(on_post));
    assert_eq!(faults.on_request("GET", "/v1/agents", b""), None);
    let hits = [(); 3].map(|()| faults.on_request("POST", "/v1/agents", b""));
    let failed = RequestFault { delay_ms: 7, status: Some(500), ..RequestFault::default() };
    assert_eq!(hits, [Some(failed), Some(RequestFault { loses_response: true, ..RequestFault::default() }), None]);
}

#[test]
fn stream_faults_match_their_event_and_take_turns() {
    let mut faults =
        faults(&["cut_stream", "stall_stream"].map(|action| json!({"on": {"event": "a.b"}, "do": action})));
    let hits = ["a.bc", "a.b", "a.b", "a.b"].map(|event| faults.on_event(event));
    assert_eq!(hits, [None, Some(StreamFault::Cut), Some(StreamFault::Stall), None]);
}

#[test]
fn an_injected_error_is_no_finding_and_asks_for_a_quick_retry() {
    let error = RequestFault { status: Some(429), ..RequestFault::default() }.error().unwrap();
    assert_eq!((error.status, error.is_accounted_for), (429, true));
    assert_eq!(error.headers, [("retry-after-ms".into(), "1".into()), ("retry-after".into(), "1".into())]);
}

#[test]
fn one_bad_fault_is_named_and_none_is_added() {
    for (spec, cause) in [
        (on_post(json!("cut_stream")), "do: on a request"),
        (on_post(json!({})), "do: on a request"),
        (on_post(json!({"status": 200})), "do.status: "),
        (on_post(json!({"delay_ms": 1, "message": "slow"})), "do: message and headers"),
        (on_post(json!({"status": 500, "headers": {"a": "b\r\nc: d"}})), "do.headers.a: "),
        (on_post(json!({"status": 500, "headers": {"a b": "c"}})), "do.headers.a b: "),
        (on_post(json!({"status": 500, "headers": {"a": []}})), "do.headers.a: "),
        (on_post(json!({"status": 500, "headers": {"Content-Length": 1}})), "do.headers.Content-Length: "),
        (on_post(json!({"delay_ms": 600_001})), "agents-mock: do.delay_ms: "),
        (json!({"on": {"event": "a"}, "do": {"status": 500}}), "do: on an event"),
        (json!({"on": {"event": "a", "sends": "user.message"}, "do": "cut_stream"}), "on.sends: belongs"),
        (json!({"on": {"request": "POST /a", "sends": "user.msg"}, "do": "lose_response"}), "on.sends: expected"),
        (json!({"on": {"request": "/v1/agents"}, "do": "lose_response"}), "on.request: "),
        (json!({"on": {"request": "GET /a", "event": "a"}, "do": "lose_response"}), "on: "),
    ] {
        let mut faults = faults(&[]);
        let error = faults.add(&[on_post(json!("lose_response")), spec], &[]).unwrap_err();
        assert!(error.message.starts_with(cause), "{error}");
        assert!(faults.views().next().is_none());
    }
}

#[test]
fn a_fault_that_is_aimed_at_nothing_offers_the_nearest_target() {
    for (on, nearest) in [
        (json!({"request": "POST /v1/session/*/events"}), Some("POST /v1/sessions/*/events")),
        (json!({"request": "POST /v1/sessions/{session_id}/events"}), Some("POST /v1/sessions/*/events")),
        (json!({"request": "POST /v1/sessions/events"}), Some("POST /v1/sessions/*/events")),
        (json!({"request": "DELETE /v1/agents"}), Some("POST /v1/agents")),
        (json!({"request": "POST /v1/sessions/sesn_01ab/events"}), None),
        (json!({"request": "* /v1/**"}), None),
        (json!({"event": "session.status_idled"}), Some("session.status_idle")),
        (json!({"event": "event_delta"}), None),
    ] {
        let action = if on["event"].is_null() { "lose_response" } else { "cut_stream" };
        let warning = faults(&[json!({"on": on, "do": action})]).views().next().cloned().unwrap().warning;
        assert_eq!(warning.as_ref().and_then(|text| text.rsplit('"').nth(1)), nearest, "{on}");
    }
}
