//! Every route is still there, and the control API takes and gives what it did. It may give more.

use agents_mock::MockServer;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::Client;

/// Whether `actual` has everything that `expected` has.
fn holds(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => {
            fields.iter().all(|(key, field)| actual.get(key).is_some_and(|ours| holds(ours, field)))
        }
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| holds(&actual[index], item)),
        Value::String(text) if text == "*" => actual.is_string(),
        _ => actual == expected,
    }
}

async fn expect(client: &Client, route: &str, body: Option<Value>, expected: Value) {
    let (method, path) = route.split_once(' ').unwrap();
    let actual = client.ok(method.parse().unwrap(), path, body.as_ref()).await;
    assert!(holds(&actual, &expected), "{route} gave {actual}");
}

#[tokio::test]
async fn every_route_is_still_described() {
    let server = MockServer::start().unwrap();
    let description = Client::new(server.url(), "auto").await.get("/_mock/openapi.json").await;
    for route in include_str!("routes.txt").lines() {
        let (method, path) = route.split_once(' ').unwrap();
        assert!(description["paths"][path][method.to_lowercase()].is_object(), "{route}");
    }
}

#[tokio::test]
async fn a_test_can_arrange_steer_and_observe() {
    let server = MockServer::start().unwrap();
    let client = &Client::new(server.url(), "auto").await;
    expect(client, "GET /_mock/health", None, json!({"status": "ok", "version": "*"})).await;
    let settings = json!({
        "start_grace_ms": 0, "step_delay_ms": 0, "unblock_delay_ms": 0, "interrupt_delay_ms": 0, "status_lag_ms": 0,
        "page_size": 50, "legacy_events": false, "future_values": false, "ordered_answers": true, "duplicate_webhooks": false,
    });
    expect(client, "PATCH /_mock/settings", Some(settings.clone()), settings.clone()).await;
    expect(client, "GET /_mock/settings", None, settings).await;
    let scenario =
        json!({"name": "held", "steps": [{"hold": true, "calls": [{"tool": "bash", "input": {"command": "ls"}}]}]});
    expect(client, "POST /_mock/scenarios", Some(scenario.clone()), json!({ "data": [scenario] })).await;
    expect(client, "GET /_mock/scenarios", None, json!({ "data": [scenario] })).await;
    let rules = json!({"rules": [{"tool": "bash", "verdict": "ask", "reason_code": "ours"}], "url": null});
    expect(client, "PUT /_mock/evaluator", Some(rules.clone()), rules).await;
    let fault = json!({"on": {"request": "POST /v1/sessions"}, "do": {"delay_ms": 1}, "skip": 0, "times": 1});
    expect(client, "POST /_mock/faults", Some(fault.clone()), json!({ "data": [fault] })).await;

    let session = client.create_session().await;
    let control = session.replace("/v1/", "/_mock/");
    client.say(&session, "go").await;
    expect(client, &format!("POST {control}/release"), None, json!({"released": 1})).await;
    expect(client, &format!("POST {control}/emit"), Some(json!({"type": "a.b"})), json!({"type": "a.b", "id": "*"}))
        .await;

    let decision = json!({
        "event_id": "*", "session_thread_id": "*", "tool": "bash", "kind": "builtin", "input": {"command": "ls"},
        "policy": "auto", "source": "default_config", "verdict": "ask", "reason_code": "ours", "reason": "*",
        "state": "waiting", "waiting_for": "user.tool_confirmation",
    });
    expect(client, &format!("GET {control}/decisions"), None, json!({ "data": [decision] })).await;
    expect(client, "GET /_mock/faults", None, json!({"data": [{"skipped": 0, "fired": 1}]})).await;
    let request = json!({
        "id": "*", "at": "*", "kind": "request", "method": "POST", "path": "/v1/sessions", "query": "", "status": 200,
        "body": {"agent": "*"}, "error": null, "fault": {"delay_ms": 1, "status": null, "loses_response": false},
    });
    expect(client, "GET /_mock/requests", None, json!({"data": [{}, {}, request], "dropped": 0})).await;
    let finding = json!({"rule": "unanswered_call", "severity": "error", "session_id": "*", "event_id": "*", "message": "*", "fix": "*"});
    expect(client, "GET /_mock/report", None, json!({"ok": false, "findings": [finding]})).await;
    expect(client, "GET /_mock/report?allow=unanswered_call", None, json!({"ok": true})).await;
    for (format, words) in [("text", "error[unanswered_call]"), ("junit", "<failure")] {
        let report = client.request(Method::GET, &format!("/_mock/report?format={format}"), None).await;
        assert!(report.text().await.unwrap().contains(words), "{format}");
    }

    let own = client.post("/v1/environments", &json!({"name": "own", "config": {"type": "self_hosted"}})).await;
    expect(client, &format!("POST /_mock/environments/{}/key", own["id"].as_str().unwrap()), None, json!({"key": "*"}))
        .await;
    let webhook = json!({"url": server.url(), "events": ["vault.created"]});
    expect(client, "POST /_mock/webhooks", Some(webhook), json!({"id": "*", "secret": "*"})).await;
    for list in ["/_mock/faults", "/_mock/scenarios"] {
        assert_eq!(client.ok(Method::DELETE, list, None).await["data"], json!([]));
    }
    client.ok(Method::POST, "/_mock/reset", None).await;
    assert_eq!(client.get("/v1/sessions").await["data"], json!([]));
}
