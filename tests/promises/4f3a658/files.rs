//! The files that users keep load whole, under the same ids, and do what they did.

use agents_mock::MockServer;
use serde_json::{Value, json};

use super::{FOLDER, mock};
use crate::support::Client;

const LEAD: &str = "agent_01HnAHZLQ2F7paX6PkF8YjAC";
const LOCKED_CLERK: &str = "agent_011CZkYpogX7uDKUyvBTophP";
const ENVIRONMENT: &str = "env_01yrWXVaBnyVZHi6JEB7y2wN";

async fn serve(folder: &str) -> (MockServer, Client) {
    let server = MockServer::builder().fixtures(format!("{FOLDER}/{folder}")).start().unwrap();
    let client = Client::new(server.url(), "auto").await;
    (server, client)
}

/// Plays the turn of the transcript, and gives the types of its events.
async fn play_and_deny(client: &Client, agent: &str, environment: &Value) -> Vec<Value> {
    let session = client.post("/v1/sessions", &json!({"agent": agent, "environment_id": environment})).await;
    let session = format!("/v1/sessions/{}", session["id"].as_str().unwrap());
    let mut stream = client.stream(&session).await;
    client.say(&session, "Please deploy").await;
    let call = stream.until_idle().await["event_ids"][0].take();
    let deny = json!({"type": "user.tool_confirmation", "tool_use_id": call, "result": "deny"});
    client.post(&format!("{session}/events"), &json!({ "events": [deny] })).await;
    assert_eq!(stream.until_idle().await["type"], "refusal");
    stream.events.iter().map(|event| event["type"].clone()).collect()
}

fn recorded_types() -> Vec<Value> {
    let events = include_str!("transcript.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.map(|mut event| event["type"].take()).collect()
}

#[tokio::test]
async fn a_project_loads_with_its_ids_references_settings_stubs_and_scenario() {
    let (_server, client) = serve("project").await;
    let lead = client.get(&format!("/v1/agents/{LEAD}")).await;
    assert_eq!(lead["multiagent"]["agents"][0]["id"], LOCKED_CLERK);
    assert_eq!(lead["skills"][0]["skill_id"], "skill_01V8xJki1Tqzex5LF5wAC9FZ");
    assert_eq!(client.get("/v1/vaults/vlt_01D4TkEeQM9NHqmvP2XXHq9J").await["display_name"], "Keys");
    assert_eq!(client.get("/v1/memory_stores/memstore_01myVj9Q46fgNiHRAf2Ziah6").await["name"], "Orders");
    let deployment = client.get("/v1/deployments/depl_01NSSxivYZyHj9DsZ3RWWCu9").await;
    assert_eq!(
        (&deployment["agent"]["id"], &deployment["environment_id"]),
        (&json!(LOCKED_CLERK), &json!(ENVIRONMENT))
    );
    assert_eq!(client.get("/_mock/settings").await["page_size"], 50);
    assert_eq!(client.get("/v1/organizations/me").await, json!({"data": ["stubbed"]}));

    assert_eq!(play_and_deny(&client, LEAD, &json!(ENVIRONMENT)).await, recorded_types());
    assert_eq!(client.get("/_mock/report").await, json!({"ok": true, "findings": []}));
}

#[tokio::test]
async fn its_expectations_hold_for_its_own_agents_and_fail_a_looser_one() {
    assert!(mock("check --strict project").contains("1 scenario, 1 stub, 2 settings, 2 expectations"));
    let (server, _) = serve("project").await;
    let client = Client::new(server.url(), "always_allow").await;
    client.create_session().await;
    assert_eq!(client.get("/_mock/report").await["findings"][0]["rule"], "permission_exceeded");
}

#[tokio::test]
async fn what_import_wrote_plays_the_session_again() {
    let (_server, client) = serve("imported").await;
    let environments = client.get("/v1/environments").await;
    let environment = environments["data"].as_array().unwrap().iter().find(|one| one["name"] == "transcript").unwrap();
    assert_eq!(play_and_deny(&client, "agent_01SudhsHHRRLRNGFtkartLr5", &environment["id"]).await, recorded_types());
}

#[test]
fn a_case_file_and_what_explore_wrote_load_whole() {
    let listed: Value = serde_json::from_str(&mock("contract --list --json --case cases --case explored")).unwrap();
    let [own, overloaded, cut] = [0, 1, 2].map(|index| &listed[index]["case"]);
    assert_eq!((&own["forbids"], &own["settings"]), (&json!(["send_before_stream"]), &json!({"stale_idles": true})));
    assert_eq!((&own["agent"], &own["steps"][0]["calls"][0]["expect"]), (&json!("Lead"), &json!("deny")));
    assert_eq!(overloaded["faults"][0]["do"], json!({"status": 529}));
    assert_eq!(cut["faults"], json!([{"on": {"event": "session.status_running"}, "do": "cut_stream"}]));
}
