//! The workspace's clock, through the control API. No test here waits for real time.

mod support;

use std::sync::Arc;

use agents_mock::{MockServer, ToolCall, Verdict};
use axum::http::{HeaderMap, StatusCode};
use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use support::Client;

const MINUTE_MS: u64 = 60_000;

async fn start() -> (MockServer, Client) {
    let server = MockServer::start().unwrap();
    let client = Client::new(server.url(), "always_allow").await;
    settings(&client, json!({"start_grace_ms": 0})).await;
    (server, client)
}

async fn settings(client: &Client, patch: Value) {
    client.ok(Method::PATCH, "/_mock/settings", Some(&patch)).await;
}

async fn advance(client: &Client, ms: u64) -> DateTime<Utc> {
    time(&client.post("/_mock/clock", &json!({ "advance_ms": ms })).await["now"])
}

async fn minutes_ahead(client: &Client) -> i64 {
    minutes(time(&client.get("/_mock/clock").await["now"]) - Utc::now())
}

fn time(value: &Value) -> DateTime<Utc> {
    value.as_str().unwrap().parse().unwrap()
}

/// To the nearest, since real time passes too.
fn minutes(delta: TimeDelta) -> i64 {
    (delta.num_seconds() + 30).div_euclid(60)
}

/// The minutes after the session's creation at which its agent spoke.
async fn message_times(client: &Client, session: &str) -> Vec<i64> {
    let created = time(&client.get(session).await["created_at"]);
    let page = client.get(&format!("{session}/events?types[]=agent.message")).await;
    page["data"].as_array().unwrap().iter().map(|event| minutes(time(&event["processed_at"]) - created)).collect()
}

#[tokio::test]
async fn a_step_of_nine_minutes_ends_at_once_and_no_other_workspace_moves() {
    let (_server, client) = start().await;
    let other = client.in_workspace("other", "always_allow").await;
    let mut sessions = Vec::new();
    for client in [&client, &other] {
        settings(client, json!({"step_delay_ms": 9 * MINUTE_MS})).await;
        let session = client.create_session().await;
        let stream = client.stream(&session).await;
        client.say(&session, "hello").await;
        sessions.push((session, stream));
    }
    advance(&client, 8 * MINUTE_MS).await;
    assert_eq!(client.get(&sessions[0].0).await["status"], "running");
    let now = advance(&client, MINUTE_MS).await;

    assert_eq!(sessions[0].1.until_idle().await["type"], "end_turn");
    assert_eq!(message_times(&client, &sessions[0].0).await, [9]);
    assert_eq!((minutes(now - Utc::now()), minutes_ahead(&client).await), (9, 9));
    assert_eq!(other.get(&sessions[1].0).await["status"], "running");
    assert_eq!(minutes_ahead(&other).await, 0);
}

#[tokio::test]
async fn one_advance_plays_several_steps_each_at_its_own_time_also_through_an_evaluator() {
    let server = MockServer::builder().evaluator(|_: &ToolCall| Some(Verdict::allow())).start().unwrap();
    let client = Client::new(server.url(), "auto").await;
    settings(&client, json!({"start_grace_ms": MINUTE_MS, "step_delay_ms": 9 * MINUTE_MS})).await;
    let step = json!({"say": "working", "calls": [{"tool": "bash"}]});
    client.post("/_mock/scenarios", &json!({"steps": [step, step, step, step]})).await;
    let session = client.create_session().await;
    client.say(&session, "go").await;
    advance(&client, 30 * MINUTE_MS).await;
    assert_eq!(message_times(&client, &session).await, [10, 19, 28]);
}

/// A self-hosted session whose work item a worker has acknowledged. Gives the worker, the queue and the item.
async fn leased_work(client: &Client) -> (Client, String, String) {
    let environment = client.post("/v1/environments", &json!({"name": "own", "config": {"type": "self_hosted"}})).await;
    let id = environment["id"].as_str().unwrap();
    let key = client.post(&format!("/_mock/environments/{id}/key"), &json!({})).await;
    let worker = client.with_key(key["key"].as_str().unwrap());
    client.post("/v1/sessions", &json!({"agent": client.agent_id(), "environment_id": id})).await;
    let queue = format!("/v1/environments/{id}/work");
    let item = format!("{queue}/{}", worker.get(&format!("{queue}/poll")).await["id"].as_str().unwrap());
    worker.post(&format!("{item}/ack"), &json!({})).await;
    (worker, queue, item)
}

#[tokio::test]
async fn a_lease_lapses_five_minutes_after_the_last_heartbeat() {
    let (_server, client) = start().await;
    let (worker, queue, item) = leased_work(&client).await;
    advance(&client, 4 * MINUTE_MS).await;
    worker.post(&format!("{item}/heartbeat"), &json!({})).await;
    advance(&client, 4 * MINUTE_MS).await;
    assert_eq!(client.get(&item).await["state"], "active");
    assert_eq!(worker.get(&format!("{queue}/poll")).await, Value::Null);
    advance(&client, MINUTE_MS).await;
    assert_eq!(worker.get(&format!("{queue}/poll")).await["state"], "queued");
}

#[tokio::test]
async fn a_stopping_item_stops_at_the_time_that_its_lease_lapsed() {
    let (_server, client) = start().await;
    let (_, _, item) = leased_work(&client).await;
    assert_eq!(client.post(&format!("{item}/stop"), &json!({})).await["state"], "stopping");
    advance(&client, 60 * MINUTE_MS).await;
    let work = client.get(&item).await;
    assert_eq!(work["state"], "stopped");
    assert_eq!(minutes(time(&work["stopped_at"]) - time(&work["acknowledged_at"])), 5);
}

#[tokio::test]
async fn a_webhooks_retries_happen_within_the_advance_and_are_signed_in_real_time() {
    let signed_at = Arc::new(Mutex::new(Vec::new()));
    let seen = signed_at.clone();
    let refuse = move |headers: HeaderMap| async move {
        seen.lock().push(headers["webhook-timestamp"].to_str().unwrap().parse::<i64>().unwrap());
        StatusCode::INTERNAL_SERVER_ERROR
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(refuse)).into_future());

    let (_server, client) = start().await;
    client.post("/_mock/webhooks", &json!({ "url": url })).await;
    advance(&client, 60 * MINUTE_MS).await;
    let created = time(&client.post("/v1/vaults", &json!({"display_name": "v"})).await["created_at"]);
    advance(&client, 60 * MINUTE_MS).await;

    let signed_at = signed_at.lock().clone();
    assert_eq!(signed_at.len(), 3);
    assert!(signed_at.iter().all(|time| (Utc::now().timestamp() - time).abs() < 60));
    let log = client.get("/_mock/requests").await;
    let attempts: Vec<&Value> =
        log["data"].as_array().unwrap().iter().filter(|entry| entry["kind"] == "webhook").collect();
    let [first, second, third] = [0, 1, 2].map(|index| time(&attempts[index]["at"]));
    assert!(second - first >= TimeDelta::milliseconds(100) && third - second >= TimeDelta::milliseconds(400));
    assert_eq!((minutes(third - created), minutes(time(&attempts[2]["body"]["created_at"]) - created)), (0, 0));
}

#[tokio::test]
async fn a_delayed_request_is_handled_at_the_end_of_its_delay() {
    let (_server, client) = start().await;
    client
        .post("/_mock/faults", &json!({"on": {"request": "POST /v1/vaults"}, "do": {"delay_ms": 9 * MINUTE_MS}}))
        .await;
    let sender = client.clone();
    let delayed = tokio::spawn(async move { sender.post("/v1/vaults", &json!({"display_name": "v"})).await });
    let fired = async { while client.get("/_mock/faults").await["data"][0]["fired"] == 0 {} };
    tokio::time::timeout(support::TIMEOUT, fired).await.unwrap();
    advance(&client, 60 * MINUTE_MS).await;
    assert_eq!(client.get("/v1/vaults").await["data"].as_array().unwrap().len(), 1);
    assert_eq!(minutes(time(&delayed.await.unwrap()["created_at"]) - Utc::now()), 9);
}

#[tokio::test]
async fn a_credential_expires_by_the_clock() {
    let (_server, client) = start().await;
    let vault = client.post("/v1/vaults", &json!({"display_name": "v"})).await;
    let credentials = format!("/v1/vaults/{}/credentials", vault["id"].as_str().unwrap());
    let expires_at = (Utc::now() + TimeDelta::hours(1)).to_rfc3339();
    let auth = json!({"type": "mcp_oauth", "access_token": "t", "mcp_server_url": "https://a.example", "expires_at": expires_at});
    let credential = client.post(&credentials, &json!({ "auth": auth })).await;
    let validate = format!("{credentials}/{}/mcp_oauth_validate", credential["id"].as_str().unwrap());
    assert_eq!(client.post(&validate, &json!({})).await["status"], "valid");
    advance(&client, 60 * MINUTE_MS).await;
    assert_eq!(client.post(&validate, &json!({})).await["status"], "invalid");
}

#[tokio::test]
async fn a_bad_advance_is_named_and_moves_nothing_and_a_reset_sets_the_clock_back() {
    const YEAR_MINUTES: u64 = 365 * 24 * 60;
    let (_server, client) = start().await;
    advance(&client, 60 * YEAR_MINUTES * MINUTE_MS).await;
    for (body, cause) in [
        (json!({}), "advance_ms: Field required"),
        (json!({"advance_ms": -1}), "not negative"),
        (json!({"advance_ms": 0.5}), "a whole number"),
        (json!({"advance": 1}), "unknown field"),
        (json!({"advance_ms": u64::MAX}), "agents-mock: a clock may be at most 100 years ahead"),
        (json!({"advance_ms": 60 * YEAR_MINUTES * MINUTE_MS}), "at most 100 years"),
    ] {
        let response = client.request(Method::POST, "/_mock/clock", Some(&body)).await;
        assert_eq!(response.status(), 400);
        let message = response.text().await.unwrap();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(minutes_ahead(&client).await, 60 * YEAR_MINUTES as i64);
    client.post("/_mock/reset", &json!({})).await;
    assert_eq!(minutes_ahead(&client).await, 0);
}
