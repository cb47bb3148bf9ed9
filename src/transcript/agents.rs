//! The agents of a transcript's session, as bodies of create requests: given, recorded, or inferred from their calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::event::Recorded;
use super::recording::Transcript;
use crate::api::agent::model::Switch;
use crate::api::agent::multiagent::{Advisor, Member, Multiagent, Pool};
use crate::api::agent::{Agent, AgentCreate, AgentReference, Builtin, SessionAgent, ThreadAgent};
use crate::api::record::Resource;
use crate::api::session::event_type::EventType;
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;

const KEYS_OF_A_CREATE: [&str; 7] = ["name", "model", "description", "system", "tools", "mcp_servers", "skills"];
const INFERRED_MODEL: &str = "claude-opus-5-5";

pub struct SessionAgents {
    /// Known unless the agent is inferred.
    pub id: Option<Id>,
    pub primary: Value,
    /// The saved agents that the transcript starts, but for the primary itself.
    pub members: Vec<Value>,
    /// By name.
    subagents: Vec<String>,
    /// By name. `None` if the transcript has no workflow run.
    run_agents: Option<Vec<String>>,
    /// Its model, if the transcript consults one.
    advisor: Option<String>,
}

impl SessionAgents {
    pub fn of(transcript: &Transcript, given: Option<&SessionAgent>) -> Self {
        let known = given.map(|agent| json!(agent)).or_else(|| recorded_agent(transcript).cloned());
        let calls = CallsByAgent::of(transcript);
        let primary = match &known {
            Some(agent) => create_body(agent),
            None => inferred_primary(transcript, &calls),
        };
        let roster = known.as_ref().map_or(&Value::Null, |agent| &agent["multiagent"]);
        let mut members = BTreeMap::new();
        for (name, calls) in &calls.subagents {
            let member = named(&roster["agents"], name).or(named(&roster["subagents"]["predefined_agents"], name));
            members.insert(*name, member.map_or_else(|| inferred(name, calls), create_body));
        }
        // Any other agent of a run is inline.
        let mut run_agents = Vec::new();
        for name in calls.in_runs.keys() {
            let Some(member) = named(&roster["workflows"]["predefined_agents"], name) else { continue };
            members.insert(*name, create_body(member));
            run_agents.push(name.to_string());
        }
        let has_runs = transcript.events.iter().any(|event| event.event_type() == Some(EventType::WorkflowRunCreated));
        let consults = transcript.events.iter().any(Recorded::creates_advisor);
        Self {
            id: known.as_ref().and_then(|agent| Id::parse(Agent::PREFIX, agent["id"].as_str()?)),
            members: members.into_values().filter(|member| member["name"] != primary["name"]).collect(),
            subagents: calls.subagents.keys().map(ToString::to_string).collect(),
            run_agents: has_runs.then_some(run_agents),
            advisor: consults.then(|| advisor_model(roster).into()),
            primary,
        }
    }

    /// `None` if the transcript starts no other agent. `refer` takes a place in `members`, or `None` for the primary.
    pub fn roster<A>(&self, refer: impl Fn(Option<usize>) -> A) -> Option<Multiagent<A>> {
        let agents = |names: &[String]| -> Vec<A> {
            names.iter().map(|name| refer(self.members.iter().position(|member| member["name"] == **name))).collect()
        };
        let Some(run_agents) = &self.run_agents else {
            let advisor = self.advisor.clone().map(Member::advisor);
            let agents: Vec<_> = agents(&self.subagents).into_iter().map(Member::Agent).chain(advisor).collect();
            return (!agents.is_empty()).then_some(Multiagent::Coordinator { agents });
        };
        let pool = |names| Pool::Enabled { inline_agents: Switch::Enabled, predefined_agents: agents(names) };
        let advisor = self.advisor.clone().map_or(Advisor::Disabled, |model| Advisor::Enabled { model });
        Some(Multiagent::Members { advisor, subagents: pool(&self.subagents), workflows: pool(run_agents) })
    }

    pub fn session_agent(&self) -> ApiResult<SessionAgent> {
        let primary = thread_agent(&self.primary)?;
        let members = self.members.iter().map(thread_agent).collect::<ApiResult<Vec<_>>>()?;
        let roster = self.roster(|member| member.map_or(&primary, |index| &members[index]).clone());
        Ok(SessionAgent { primary, multiagent: roster.map(Box::new) })
    }
}

fn thread_agent(body: &Value) -> ApiResult<ThreadAgent> {
    let (config, ..) = decode::<AgentCreate>(body)?.into_parts()?;
    let reference = AgentReference::new(Id::derived(Agent::PREFIX, config.name.as_bytes()), 1);
    Ok(ThreadAgent::saved(reference, Arc::new(config)))
}

/// A session that was read after an update of its tools no longer shows those that it began with.
fn recorded_agent(transcript: &Transcript) -> Option<&Value> {
    let agent = transcript.session.as_ref()?.json.get("agent")?;
    let mut updates = transcript.events.iter().filter(|event| event.updates_tools());
    updates.all(|update| update.json["agent"]["tools"] != agent["tools"]).then_some(agent)
}

fn named<'a>(members: &'a Value, name: &str) -> Option<&'a Value> {
    members.as_array()?.iter().find(|member| member["name"] == name)
}

fn advisor_model(roster: &Value) -> &str {
    let listed = roster["agents"].as_array().into_iter().flatten().find(|member| member["type"] == "advisor");
    listed.unwrap_or(&roster["advisor"])["model"].as_str().unwrap_or(INFERRED_MODEL)
}

fn create_body(agent: &Value) -> Value {
    let has_value = |key: &&str| !agent[key].is_null() && agent[key] != json!([]);
    KEYS_OF_A_CREATE.into_iter().filter(has_value).map(|key| (key, agent[key].clone())).collect()
}

/// Each agent's calls, oldest first.
struct CallsByAgent<'a> {
    primary: Vec<&'a Recorded>,
    /// By name. A subagent that made none in the primary's sight is here too.
    subagents: BTreeMap<&'a str, Vec<&'a Recorded>>,
    /// Likewise, for the agents of workflow runs.
    in_runs: BTreeMap<&'a str, Vec<&'a Recorded>>,
}

impl<'a> CallsByAgent<'a> {
    fn of(transcript: &'a Transcript) -> Self {
        let mut calls = Self { primary: Vec::new(), subagents: BTreeMap::new(), in_runs: BTreeMap::new() };
        for (event, thread_key) in transcript.events.iter().zip(&transcript.thread_keys) {
            if event.creates_thread() && !event.creates_advisor() {
                calls.of_thread(event);
            } else if event.is_call() {
                match transcript.threads.creation_of(*thread_key) {
                    Some(created) => calls.of_thread(created).push(event),
                    None => calls.primary.push(event),
                }
            }
        }
        calls
    }

    fn of_thread(&mut self, created: &'a Recorded) -> &mut Vec<&'a Recorded> {
        let by_name = if created.run().is_some() { &mut self.in_runs } else { &mut self.subagents };
        by_name.entry(created.text("agent_name")).or_default()
    }
}

fn inferred_primary(transcript: &Transcript, calls: &CallsByAgent) -> Value {
    let status = transcript.primarys_from(0).find(|event| event.kind().starts_with("session.thread_status_"));
    let name =
        status.map(|status| status.text("agent_name")).filter(|name| !name.is_empty()).unwrap_or("Imported agent");
    let of_its_copies = calls.subagents.get(name).into_iter().chain(calls.in_runs.values()).flatten();
    let mut agent = inferred(name, &calls.primary.iter().chain(of_its_copies).copied().collect::<Vec<_>>());
    // An update that changes nothing has no event, so the agent must begin with other tools than it gets.
    if transcript.events.iter().any(Recorded::updates_tools)
        && let Some(tools) = agent["tools"].as_array_mut()
    {
        tools.push(custom_tool("replaced_by_an_update"));
    }
    agent
}

/// A tool gets the policy that its first call shows. If a later call disagrees, `compare` finds that.
fn inferred(name: &str, calls: &[&Recorded]) -> Value {
    let mut first_calls = BTreeMap::new();
    for call in calls {
        first_calls.entry(call.tool()).or_insert(*call);
    }
    let mut builtin_configs = Vec::new();
    let mut mcp_configs: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    let mut custom_tools = Vec::new();
    for call in first_calls.into_values() {
        let name = call.text("name");
        let config = match policy_of(call) {
            Some(policy) => json!({ "name": name, "permission_policy": { "type": policy } }),
            None => json!({ "name": name, "enabled": false }),
        };
        match call.kind() {
            "agent.mcp_tool_use" => mcp_configs.entry(call.text("mcp_server_name")).or_default().push(config),
            "agent.custom_tool_use" => {
                let mut tool = custom_tool(name);
                if let Some(policy) = config.get("permission_policy") {
                    tool["permission_policy"] = policy.clone();
                }
                custom_tools.push(tool);
                builtin_configs.extend(Builtin::named(name).map(|_| json!({ "name": name, "enabled": false })));
            }
            _ => builtin_configs.extend(Builtin::named(name).map(|_| config)),
        }
    }
    let mut tools = vec![json!({ "type": "agent_toolset_20260401", "configs": builtin_configs })];
    let mut servers = Vec::new();
    for (index, (server, configs)) in mcp_configs.into_iter().enumerate() {
        servers.push(json!({ "type": "url", "name": server, "url": format!("https://mcp{}.example.com", index + 1) }));
        tools.push(json!({ "type": "mcp_toolset", "mcp_server_name": server, "configs": configs }));
    }
    tools.extend(custom_tools);
    create_body(&json!({ "name": name, "model": INFERRED_MODEL, "tools": tools, "mcp_servers": servers }))
}

/// `None` for a tool that was not enabled, and for a custom tool with no policy.
fn policy_of(call: &Recorded) -> Option<&str> {
    match (call.json["evaluation"]["type"].as_str(), call.text("evaluated_permission")) {
        (Some(policy @ ("always_allow" | "always_ask" | "auto")), _) => Some(policy),
        (_, "allow") => Some("always_allow"),
        (_, "ask") => Some("always_ask"),
        _ => None,
    }
}

fn custom_tool(name: &str) -> Value {
    json!({ "type": "custom", "name": name, "description": "Inferred from a transcript.", "input_schema": { "type": "object" } })
}
