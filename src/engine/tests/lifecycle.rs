//! Updating, archiving and deleting, and the webhooks that are due.

use insta::assert_snapshot;
use serde_json::json;

use super::harness::Plan;
use crate::api::session::Status;
use crate::engine::{lifecycle, view};

#[test]
fn new_tools_apply_from_the_next_turn() {
    let mut harness = Plan::new("always_ask", "steps: [{calls: [{tool: bash}]}, {calls: [{tool: bash}]}]").start();
    let trusting = json!({"agent": {"tools": [{"type": "agent_toolset_20260401"}], "mcp_servers": []}});
    harness.say("go").update(trusting).allow(1).allow(2).say("again");
    let policies: Vec<_> = view::decisions(&harness.session).filter_map(|call| call.policy).collect();
    assert_eq!(policies, ["always_ask", "always_ask", "always_allow", "always_allow"]);
}

#[test]
fn a_running_session_refuses_new_tools_an_archive_and_a_delete() {
    let mut harness = Plan::new("always_allow", "steps: [{hold: true}]").start();
    harness.say("go").forget_transcript().update(json!({"agent": {"tools": []}})).update(json!({"title": "New"}));
    harness.request("archive", lifecycle::archive).request("delete", lifecycle::delete);
    assert_snapshot!(harness.release().request("delete", lifecycle::delete).transcript());
}

#[test]
fn with_a_status_lag_the_session_can_be_archived_only_once_it_is_over() {
    let mut harness = Plan { settings: "status_lag_ms: 100".into(), ..Plan::new("always_allow", "") }.start();
    harness.say("go").wait(99).request("archive", lifecycle::archive);
    assert_eq!(harness.session.status(), Status::Idle);
    harness.wait(1).request("archive", lifecycle::archive);
    assert_eq!(harness.session.status(), Status::Terminated);
}

#[test]
fn each_change_of_status_has_its_webhook() {
    let scenario = "steps: [{error: {retry: retrying}}, {delegate: [{agent: Helper, message: Hi}]}]";
    let mut harness = Plan::new("always_allow", scenario).start();
    harness
        .say("go")
        .update(json!({"title": "New"}))
        .request("archive", lifecycle::archive)
        .request("delete", lifecycle::delete);
    assert_snapshot!(harness.webhooks.join("\n"));
}
