//! A random project, made from a row of numbers, so that changing one number changes one setting.

use serde_json::{Value, json};

use crate::api::agent::Agent;
use crate::api::record::Resource;
use crate::wire::id::{Id, IdSource};

/// The first two can have rosters.
pub const AGENTS: [&str; 4] = ["lead", "chief", "clerk", "scout"];
pub const GENES_PER_AGENT: usize = 27;
const POLICIES: [Option<&str>; 5] = [None, Some("always_ask"), Some("always_ask"), Some("auto"), Some("always_allow")];
const DOMAINS: [&[&str]; 4] =
    [&["a.example"], &["x.a.example"], &["a.example", "b.example"], &["b.example", "y.a.example"]];

struct Genes<'a>(std::slice::Iter<'a, u8>);

impl Genes<'_> {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[usize::from(*self.0.next().expect("an agent needs more genes")) % choices.len()].clone()
    }

    fn policy(&mut self) -> Value {
        self.pick(&POLICIES).map_or(Value::Null, |policy| json!({ "type": policy }))
    }

    fn setting(&mut self) -> Value {
        json!({"enabled": self.pick(&[None, None, Some(true), Some(false)]), "permission_policy": self.policy()})
    }

    fn entry(&mut self, name: &str) -> Option<Value> {
        let mut entry = self.setting();
        entry["name"] = name.into();
        self.pick(&[true, true, false]).then_some(entry)
    }

    fn members(&mut self) -> Vec<Value> {
        let names = self.pick(&[&["clerk"][..], &["scout"], &["clerk", "scout"], &["self", "scout"]]);
        names.iter().map(|name| if *name == "self" { json!({"type": "self"}) } else { json!(id_of(name)) }).collect()
    }

    fn pool(&mut self) -> Value {
        let (kind, predefined_agents) = (self.pick(&["off", "enabled", "disabled"]), self.members());
        match kind {
            "off" => json!({"type": "disabled"}),
            _ => json!({"type": "enabled", "inline_agents": {"type": kind}, "predefined_agents": predefined_agents}),
        }
    }
}

fn id_of(name: &str) -> Id {
    Id::derived(Agent::PREFIX, name.as_bytes())
}

pub fn agents(genes: &[u8]) -> Vec<Value> {
    AGENTS.iter().zip(genes.chunks(GENES_PER_AGENT)).map(|(name, genes)| agent(name, Genes(genes.iter()))).collect()
}

fn agent(name: &str, mut genes: Genes) -> Value {
    let mut fetch = genes.entry("web_fetch");
    let (list, domains) = (genes.pick(&[None, Some("allowed_domains"), Some("blocked_domains")]), genes.pick(&DOMAINS));
    if let (Some(fetch), Some(list)) = (&mut fetch, list) {
        fetch[list] = json!(domains);
    }
    let configs: Vec<Value> = [genes.entry("bash"), fetch].into_iter().flatten().collect();
    let mut tools =
        vec![json!({"type": "agent_toolset_20260401", "default_config": genes.setting(), "configs": configs})];
    let url = genes.pick(&[
        None,
        Some("https://one.example/mcp"),
        Some("https://one.example/mcp"),
        Some("https://two.example/mcp"),
    ]);
    let configs: Vec<Value> = [genes.entry("list"), genes.entry("drop")].into_iter().flatten().collect();
    let mcp =
        json!({"type": "mcp_toolset", "mcp_server_name": "hub", "default_config": genes.setting(), "configs": configs});
    tools.extend(url.map(|_| mcp));
    let schema = json!({"type": "object", "required": ["a", "b"]});
    let custom = json!({"type": "custom", "name": "pay", "description": "Pays", "input_schema": schema, "permission_policy": genes.policy()});
    tools.extend(genes.pick(&[None, Some(custom)]));
    let servers: Vec<Value> = url.iter().map(|url| json!({"type": "url", "name": "hub", "url": url})).collect();
    let rosters = [
        Value::Null,
        json!({"type": "coordinator", "agents": genes.members()}),
        json!({"type": "multiagent_20261001", "subagents": genes.pool(), "workflows": genes.pool()}),
    ];
    let multiagent = if AGENTS[..2].contains(&name) { genes.pick(&rosters) } else { Value::Null };
    json!({"name": name, "model": "claude-opus-5-5", "tools": tools, "mcp_servers": servers, "multiagent": multiagent})
}

/// Shuffles every list.
pub fn reorder(value: &mut Value, random: &mut IdSource) {
    match value {
        Value::Array(items) => {
            items.sort_by_cached_key(|_| random.number());
            items.iter_mut().for_each(|item| reorder(item, random));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| reorder(field, random)),
        _ => {}
    }
}

pub fn files(agents: &[Value]) -> Vec<(String, String)> {
    agents.iter().map(|agent| (format!("agents/{}.json", agent["name"].as_str().unwrap()), agent.to_string())).collect()
}
