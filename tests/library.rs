//! The Rust API.

mod support;

use std::net::TcpStream;
use std::time::{Duration, Instant};

use agents_mock::{MockServer, ToolCall, Verdict};
use serde_json::json;
use support::Client;

#[tokio::test]
async fn a_server_runs_the_approval_flow_and_stops_on_drop() {
    let server = MockServer::start().unwrap();
    let client = Client::new(server.url(), "always_ask").await;
    client.approval_flow().await;

    let (address, (_, mut stream, _)) = (server.url().replace("http://", ""), client.pause().await);
    drop(server);
    assert!(stream.next().await.is_none());
    let deadline = Instant::now() + Duration::from_secs(10);
    while TcpStream::connect(&address).is_ok() {
        assert!(Instant::now() < deadline, "the port is still open");
    }
}

#[tokio::test]
async fn a_closure_judges_passes_or_panics() {
    let judge = |call: &ToolCall| match call.tool.as_str() {
        "read" => Some(Verdict::deny().with_reason_code(call.intent.concat())),
        "write" => panic!("a broken judge"),
        _ => None,
    };
    let server = MockServer::builder().evaluator(judge).start().unwrap();
    let client = Client::new(server.url(), "auto").await;
    let session = client.create_session().await;
    let mut stream = client.stream(&session).await;
    client.say(&session, "my_reason\n@call read\n@call glob\n@call write").await;
    stream.until_idle().await;
    let verdicts: Vec<_> =
        stream.events.iter().filter_map(|event| event.pointer("/evaluation/evaluated_permission")).collect();
    let (denied, asked) =
        (json!({"type": "deny", "reason_code": "my_reason"}), json!({"type": "ask", "reason_code": "indeterminate"}));
    assert_eq!(verdicts, [&denied, &json!({"type": "allow"}), &asked]);
}

#[test]
fn a_missing_fixtures_folder_is_named() {
    let error = MockServer::builder().fixtures("no-such-folder").start().unwrap_err();
    assert!(error.to_string().starts_with("no-such-folder: "), "{error}");
}
