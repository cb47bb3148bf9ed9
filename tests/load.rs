//! Many sessions at once, on loopback. `scripts/test` runs these, and so does `cargo test -- --include-ignored`.

mod support;

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::json;
use support::{Client, Process};

const CONNECTIONS: usize = 32;

#[cfg(unix)]
#[tokio::test]
#[ignore = "slow"]
async fn ten_thousand_paused_sessions_with_open_streams_all_finish() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    setrlimit(RLIMIT_NOFILE, 11_000, getrlimit(RLIMIT_NOFILE).unwrap().1).expect("this test needs 11,000 open files");
    let server = Process::start(&[]);
    let client = &Client::new(&server.url, "always_ask").await;
    let paused: Vec<_> = stream::iter(0..10_000).map(|_| client.pause()).buffer_unordered(CONNECTIONS).collect().await;
    let finish = |(session, mut stream, confirmation): (String, support::Stream, _)| async move {
        client.post(&format!("{session}/events"), &confirmation).await;
        assert_eq!(stream.until_idle().await["type"], "end_turn");
        assert_eq!(stream.events.len(), 19);
        assert_eq!(client.get(&format!("{session}/events")).await["data"], json!(stream.events));
    };
    stream::iter(paused).for_each_concurrent(CONNECTIONS, finish).await;
    assert_eq!(client.get("/_mock/report").await, json!({"ok": true, "findings": []}));
}

#[tokio::test]
#[ignore = "slow"]
async fn a_reader_that_stalls_blocks_nobody_and_then_catches_up() {
    let server = Process::start(&[]);
    let client = Client::new(&server.url, "always_ask").await;
    let session = client.create_session().await;
    let (mut stalled, mut prompt) = (client.stream(&session).await, client.stream(&session).await);
    // Far more than the sockets' buffers hold.
    for _ in 0..300 {
        client.say(&session, &"x".repeat(100_000)).await;
        prompt.until_idle().await;
    }
    client.approval_flow().await;
    while stalled.events.len() < prompt.events.len() {
        stalled.next().await.unwrap();
    }
    assert!(stalled.events == prompt.events);
}

#[tokio::test]
#[ignore = "slow"]
async fn deleted_sessions_free_their_room_and_findings_outlive_the_request_log() {
    let server = Process::start(&["--max-state-mb", "8"]);
    let client = Client::new(&server.url, "always_ask").await;
    let (abandoned, ..) = client.pause().await;
    client.ok(Method::DELETE, &abandoned, None).await;
    stream::iter(0..2500).for_each_concurrent(CONNECTIONS, |_| client.approval_flow()).await;

    let log = client.get("/_mock/requests").await;
    assert_eq!((log["data"].as_array().unwrap().len(), &log["dropped"]), (10_000, &json!(2506)));
    let findings = &client.get("/_mock/report").await["findings"];
    assert_eq!((findings.as_array().unwrap().len(), &findings[0]["rule"]), (1, &json!("unanswered_call")));
}
