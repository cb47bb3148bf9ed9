//! The routes, commands, flags and Rust API that this release added.

use std::time::Duration;

use agents_mock::{MockServer, Wait};
use serde_json::json;

use super::mock;
use crate::support::Client;

const FLAGS: [(&str, &str); 8] = [
    ("serve", "--watch --forget-idle --allow-origin --stop-with-stdin"),
    ("run", "--junit --html --allow --strict"),
    ("contract", "--with --list --json --case --fixtures --jobs --timeout --junit --html --allow --strict"),
    (
        "explore",
        "--depth --runs --seed --skip --out --case --fixtures --jobs --timeout --junit --html --allow --strict",
    ),
    ("check", "--audit --strict --allow --format --junit"),
    ("diff", "--format --junit"),
    ("import", "--agent --out"),
    ("compare", "--agent --json"),
];

#[tokio::test]
async fn every_route_is_still_described() {
    let server = MockServer::start().unwrap();
    let description = Client::new(server.url(), "auto").await.get("/_mock/openapi.json").await;
    for route in include_str!("routes.txt").lines() {
        let (method, path) = route.split_once(' ').unwrap();
        assert!(description["paths"][path][method.to_lowercase()].is_object(), "{route}");
    }
}

#[test]
fn every_command_has_its_flags_and_works() {
    for (command, flags) in FLAGS {
        let help = mock(&format!("{command} --help"));
        assert_eq!(flags.split(' ').find(|flag| !help.split_whitespace().any(|word| word == *flag)), None, "{command}");
    }
    assert!(mock("diff project project --format json").contains(r#""remarks""#));
    assert!(mock("import transcript.jsonl").contains("make deploy"));
    assert!(mock("compare transcript.jsonl --json").starts_with(['{', '[']));
    assert!(mock("schema expectations").contains("at_most"));
}

#[tokio::test]
async fn a_rust_test_can_arrange_wait_and_check() {
    let server = MockServer::start().unwrap();
    let mock = server.workspace().strict().allow("unfired_fault");
    let client = Client::new(server.url(), "auto").await.in_workspace(mock.api_key(), "always_ask").await;
    mock.scenario("steps: [{hold: true, calls: [{tool: bash, expect: deny}]}]").unwrap();
    mock.fault(json!({"on": {"request": "POST /v1/vaults"}, "do": {"status": 529}})).unwrap();
    assert_eq!(mock.settings("step_delay_ms: 60000").unwrap()["step_delay_ms"], 60_000);
    let session = client.create_session().await;
    let id = session.rsplit('/').next().unwrap();
    client.say(&session, "go").await;
    mock.advance_clock(Duration::from_secs(120)).unwrap();
    mock.release(id).unwrap();
    mock.advance_clock(Duration::from_secs(120)).unwrap();

    let pause = mock.wait_for_async(Wait::pause().session(id).timeout(Duration::from_secs(20))).await.unwrap();
    assert_eq!((pause.calls[0].tool.as_str(), mock.decisions(id).unwrap().len()), ("bash", 1));
    assert_eq!(mock.report().unwrap().findings[0].rule, "unanswered_call");
    assert!(mock.check().unwrap_err().to_string().contains("error[unexpected_answer]"));
}
