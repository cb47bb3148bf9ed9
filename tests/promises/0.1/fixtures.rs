//! The sample fixtures load whole, under the ids that users keep in their configuration.

use agents_mock::MockServer;
use serde_json::json;

use super::FIXTURES;
use crate::support::Client;

const ENVIRONMENT: &str = "env_01CeoHqGtMhtNFTytNfWrwFX";
/// Each agent's id and name, and its verdicts in the scenarios `cleanup` and `triage`.
const AGENTS: [(&str, &str, &str, &str); 4] = [
    ("agent_01KU1z9AEJBPUcdmNR7Uz9kW", "Careful Agent", "ask ask", "deny deny deny"),
    ("agent_01jP1rjB1omV2F6xvy2dw2QX", "Guarded Shell Agent", "allow ask", "deny deny deny"),
    ("agent_01kk5Wqg11FeJ5cJTSPZE2rp", "Judged Agent", "allow ask", "allow deny ask"),
    ("agent_01GojqLaZMhpEZ9GRD7eNinj", "Trusted MCP Agent", "allow allow", "allow allow allow"),
];

#[tokio::test]
async fn every_agent_environment_scenario_and_rule_works_as_it_did() {
    let server = MockServer::builder().fixtures(FIXTURES).start().unwrap();
    let client = Client::new(server.url(), "auto").await;
    let environment = client.get(&format!("/v1/environments/{ENVIRONMENT}")).await;
    assert_eq!((&environment["name"], &environment["config"]["type"]), (&json!("Sandbox"), &json!("cloud")));
    for (id, name, cleanup, triage) in AGENTS {
        let agent = client.get(&format!("/v1/agents/{id}")).await;
        assert_eq!((&agent["name"], &agent["model"]["id"]), (&json!(name), &json!("claude-opus-5-5")));
        assert!(agent["system"].as_str().unwrap().starts_with("You "));
        assert_eq!(verdicts(&client, id, "Clean up, please").await, cleanup, "{name}");
        assert_eq!(verdicts(&client, id, "Triage").await, triage, "{name}");
    }
    let (judged, merge) = (AGENTS[2].0, r#"@call github/merge_branch {"base": "main"}"#);
    assert_eq!(verdicts(&client, judged, merge).await, "deny");
    assert_eq!(verdicts(&client, judged, &format!("Merge it into main\n{merge}")).await, "allow");
}

/// Plays a turn, allowing whatever asks.
async fn verdicts(client: &Client, agent: &str, message: &str) -> String {
    let session = client.post("/v1/sessions", &json!({"agent": agent, "environment_id": ENVIRONMENT})).await;
    let session = format!("/v1/sessions/{}", session["id"].as_str().unwrap());
    let mut stream = client.stream(&session).await;
    client.say(&session, message).await;
    while let Some(call) = stream.until_idle().await["event_ids"].get(0) {
        let allow = json!({"type": "user.tool_confirmation", "tool_use_id": call, "result": "allow"});
        client.post(&format!("{session}/events"), &json!({ "events": [allow] })).await;
    }
    stream.events.iter().filter_map(|event| event["evaluated_permission"].as_str()).collect::<Vec<_>>().join(" ")
}
