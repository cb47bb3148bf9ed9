//! The Rust API.

mod support;

use std::net::TcpStream;
use std::time::{Duration, Instant};

use agents_mock::{MockServer, ToolCall, Verdict, Wait};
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

#[tokio::test]
async fn a_workspace_arranges_waits_and_checks() -> Result<(), agents_mock::Error> {
    let server = MockServer::start().unwrap();
    let mock = server.workspace();
    mock.scenario("steps: [{calls: [{tool: bash, input: {command: ls}, expect: deny, hold: true}]}]")?;
    mock.fault(json!({"on": {"request": "POST /v1/vaults"}, "do": {"status": 529}}))?;
    assert_eq!(mock.settings(json!({"start_grace_ms": 0, "step_delay_ms": 60_000}))?["start_grace_ms"], 0);
    let client = Client::new(mock.url(), "auto").await.in_workspace(mock.api_key(), "always_ask").await;
    let session = client.create_session().await;

    let (pause, ()) = tokio::join!(mock.wait_for_async(Wait::pause()), async {
        client.say(&session, "go").await;
        mock.advance_clock(Duration::from_secs(60)).unwrap();
    });
    let pause = pause?;
    assert_eq!((pause.calls[0].verdict.as_deref(), &pause.calls[0].input), (Some("ask"), &json!({"command": "ls"})));
    mock.settings("step_delay_ms: 0")?;
    let allow = json!({"type": "user.tool_confirmation", "tool_use_id": pause.calls[0].event_id, "result": "allow"});
    client.post(&format!("{session}/events"), &json!({ "events": [allow] })).await;
    mock.release(&pause.session_id)?;
    let ending = mock.wait_for(Wait::ending().session(&pause.session_id).after(&pause))?;
    assert_eq!(ending.stop_reason["type"], "end_turn");
    client.get(&format!("{session}/events")).await;

    let answer = mock.decisions(&pause.session_id)?.remove(0).answer.unwrap();
    assert_eq!((answer.confirmation.as_deref(), answer.confirmed_by.as_deref()), (Some("allow"), Some("client")));
    let failure = format!("{:?}", mock.check().unwrap_err());
    assert!(failure.starts_with("error[unexpected_answer]: The bash call") && failure.contains('\n'), "{failure}");
    let lenient = mock.allow("unexpected_answer").allow("unfired_fault");
    lenient.control("DELETE", "scenarios", ())?;
    client.say(&session, "again").await;
    lenient.check()?;
    let report = lenient.strict().report()?;
    assert_eq!((report.ok, report.findings[0].rule.as_str()), (false, "missed_events"));
    Ok(())
}

#[test]
fn a_workspace_names_what_went_wrong_with_no_runtime_around() {
    let server = MockServer::start().unwrap();
    let mock = server.workspace_for("a-secret-key");
    let cause = |error: agents_mock::Error| error.to_string();
    assert!(cause(mock.scenario("stepz: []").unwrap_err()).contains("stepz"));
    assert!(cause(mock.decisions("not an id").unwrap_err()).contains("invalid uri"));
    assert!(cause(mock.wait_for(Wait::pause().timeout(Duration::ZERO)).unwrap_err()).contains("no session has been"));
    assert_eq!(mock.control("GET", "health", ()).unwrap()["status"], "ok");
    assert!(!format!("{mock:?}").contains("secret"));
    drop(server);
    assert!(mock.wait_for(Wait::pause()).is_err());
}

#[test]
fn a_workspace_is_named_after_its_test() {
    let server = MockServer::start().unwrap();
    let test = server.workspace().control("GET", "test", serde_json::Value::Null).unwrap();
    // With one test thread, the harness may use the main one.
    assert_eq!(test["name"].as_str(), std::thread::current().name().filter(|name| *name != "main"));
}
