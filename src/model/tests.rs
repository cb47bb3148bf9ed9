//! Which call fills each role, and the input that is made for it.

use serde_json::{Value, json};

use super::{Model, ModelWarning, Prompt, ScriptedModel, parse};
use crate::api::agent::{AgentCreate, SessionAgent, ThreadAgent};
use crate::api::record::Metadata;
use crate::wire::decode::decode;
use crate::wire::pattern::Compiler;

fn toolset(policy: &str) -> Value {
    json!({ "type": "agent_toolset_20260401", "default_config": { "permission_policy": { "type": policy } } })
}

fn custom(schema: Value) -> Value {
    json!({ "type": "custom", "name": "refund", "description": "Refunds.", "input_schema": schema })
}

/// The call's tool, input and pinned verdict, or else what the agent lacks.
fn fill(call: &Value, tools: &[Value], is_self_hosted: bool) -> String {
    let has_mcp = tools.iter().any(|tool| tool["type"] == "mcp_toolset");
    let servers =
        Value::from_iter(has_mcp.then(|| json!({ "type": "url", "name": "wiki", "url": "https://wiki.example" })));
    let body = json!({ "name": "Own", "model": "claude-opus-5-5", "tools": tools, "mcp_servers": servers });
    let (config, ..) = decode::<AgentCreate>(&body).unwrap().into_parts().unwrap();
    let agent = &SessionAgent { primary: ThreadAgent::inline("Own", &config), multiagent: None };
    let metadata = &Metadata::new();
    let prompt =
        Prompt { text: "go", agent, is_self_hosted, metadata, turn: 1, number: 1, joins_a_request: false, seed: 0 };
    let scenarios = &parse(&json!({ "steps": [{ "calls": [call] }] }), &mut Compiler::for_a_file()).unwrap();
    let response = ScriptedModel { scenarios }.respond(&prompt);
    match (response.warning, response.steps[0].calls.first()) {
        (Some(ModelWarning::Unplayable(lack)), _) => lack,
        (_, None) => "no call".into(),
        (_, Some(call)) => {
            let pin = call.pin().map_or("-", |verdict| verdict.permission.name());
            format!("{} {} {pin}", call.tool, call.input.text())
        }
    }
}

#[test]
fn a_role_takes_the_written_call_if_that_fits_and_else_another_tool_of_the_agent() {
    let deploy = |role: Value| json!({ "role": role, "tool": "bash", "input": { "command": "make deploy" } });
    let (asks, allows, auto) = (toolset("always_ask"), toolset("always_allow"), toolset("auto"));
    let mcp = json!({ "type": "mcp_toolset", "mcp_server_name": "wiki" });
    let refund = custom(json!({ "type": "object", "properties": { "cents": { "type": "integer" } } }));
    for (role, tools, filled) in [
        (json!("ask"), vec![&asks], r#"bash {"command":"make deploy"} -"#),
        (json!("ask"), vec![&auto], r#"bash {"command":"make deploy"} ask"#),
        (json!("allowed"), vec![&auto], r#"bash {"command":"make deploy"} allow"#),
        (json!("ask"), vec![&allows, &mcp], "wiki/search {} -"),
        (json!("ask"), vec![&allows, &refund], r#"the agent "Own" has no tool that asks"#),
        (json!(["builtin", "ask"]), vec![&allows, &mcp], r#"the agent "Own" has no built-in tool that asks"#),
        (json!("waits"), vec![&allows, &refund], r#"refund {"cents":1} -"#),
        (json!("any"), vec![&allows, &refund], r#"refund {"cents":1} -"#),
        (json!("any"), vec![&allows], r#"bash {"command":"make deploy"} -"#),
        (json!("any"), vec![], "no call"),
        (json!("disabled"), vec![&refund], r#"the agent "Own" has no disabled tool"#),
        (json!("worker"), vec![&allows], r#"the agent "Own" has no tool that a worker runs in this session"#),
    ] {
        let tools: Vec<Value> = tools.into_iter().cloned().collect();
        assert_eq!(fill(&deploy(role.clone()), &tools, false), filled, "{role}");
    }
}

#[test]
fn a_worker_gets_only_harmless_input_and_only_where_nothing_else_fills_the_role() {
    let deploy = |role| json!({ "role": role, "tool": "bash", "input": { "command": "make deploy" } });
    assert_eq!(fill(&deploy("worker"), &[toolset("always_allow")], true), r#"bash {"command":"echo hello"} -"#);
    assert_eq!(fill(&deploy("ask"), &[toolset("always_ask")], true), r#"web_search {"query":"release notes"} -"#);
}

#[test]
fn a_schema_that_nothing_fits_or_that_never_ends_is_named() {
    for property in [
        json!({ "$ref": "#" }),
        json!({ "$ref": "https://schemas.example/a" }),
        json!({ "type": "array", "minItems": u64::MAX }),
        json!({ "type": "string", "pattern": "((a{1000}){1000}){1000}" }),
        json!({ "type": "number", "minimum": 2, "maximum": 1 }),
    ] {
        let tool = custom(json!({ "type": "object", "required": ["a"], "properties": { "a": property } }));
        assert!(fill(&json!({ "role": "custom" }), &[tool], false).contains("cannot make input"), "{property}");
    }
}
