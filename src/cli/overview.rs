//! What `explain` prints about a whole agent.

use serde_json::{Value, json};

use crate::api::agent::tools::Policy;
use crate::gate::{Reach, ReachableAgent, Route};
use crate::permission::{Level, Overview, Resolution, ToolPolicy};
use crate::wire::secrets::url_without_credentials;
use crate::wire::text::one_line;
use crate::wire::text::table;

pub fn text(reach: &Reach) -> String {
    let mut parts = Vec::new();
    for reachable in [&reach.own].into_iter().chain(&reach.others) {
        parts.push(one_line(&heading(reachable)));
        if reachable.route == Route::Own || reachable.id != reach.own.id {
            parts.push(tool_table(reachable));
            parts.extend(destination_table(reach, reachable));
        }
    }
    parts.extend(notes(reach).iter().map(|note| format!("note: {}", one_line(note))));
    parts.join("\n\n")
}

pub fn json(reach: &Reach) -> Value {
    let mut own = holder_json(reach, &reach.own);
    own["reaches"] = reach.others.iter().map(|reachable| holder_json(reach, reachable)).collect();
    own["unseen"] = json!(reach.unseen);
    own["notes"] = json!(notes(reach));
    own
}

fn heading(reachable: &ReachableAgent) -> String {
    let agent = format!("{} ({})", reachable.config.name, reachable.id.as_ref().map_or("", |id| id.as_str()));
    match reachable.route {
        Route::Own => agent,
        Route::Subagent => format!("It can start the subagent {agent}"),
        Route::Workflow => format!("Its workflows can start {agent}"),
        Route::InlineSubagent => "It can start inline agents, which have its own tools and policies.".into(),
        Route::InlineWorkflow => "Its workflows can start inline agents, which have its own tools and policies.".into(),
    }
}

fn notes(reach: &Reach) -> Vec<String> {
    let mut notes = Overview::of(&reach.own.config).notes;
    for tool in reach.tools() {
        let (own, (level, reachable)) = (reach.own.level_of(tool), reach.loosest(tool));
        if level > own {
            let unasked = if level == Level::AlwaysAsk { "" } else { ", so it can run unasked" };
            notes.push(format!("{tool} is {own} here, but {:?} has it on {level}{unasked}.", reachable.config.name));
        }
    }
    let unseen =
        |member| format!("No file shows the tools of {member}. Name its file, or add its folder with --fixtures.");
    notes.extend(reach.unseen.iter().map(unseen));
    notes
}

fn tool_table(reachable: &ReachableAgent) -> String {
    let header = ["TOOL", "POLICY", "FROM", "A CALL"].map(String::from);
    table([header].into_iter().chain(Overview::of(&reachable.config).tools.iter().map(tool_row)))
}

fn tool_row(ToolPolicy { tool, resolution }: &ToolPolicy) -> [String; 4] {
    let a_call = match resolution {
        Resolution::NotEnabled => "is denied",
        Resolution::Ungoverned => "goes to the client",
        Resolution::Governed(Policy::AlwaysAllow, _) => "runs",
        Resolution::Governed(Policy::AlwaysAsk, _) => "pauses",
        Resolution::Governed(Policy::Auto, _) => "is judged",
    };
    [one_line(tool), resolution.policy().map_or("-", Policy::name).into(), resolution.source().into(), a_call.into()]
}

fn destination_table(reach: &Reach, reachable: &ReachableAgent) -> Option<String> {
    let mut rows = vec![["TOOL", "CAN GO TO"].map(String::from)];
    for tool in reachable.web_tools() {
        let sites = reach.sites(reachable, tool);
        let allowed = match sites.allowed() {
            None => "any site".into(),
            Some(allowed) if allowed.is_empty() => "no site".into(),
            Some(allowed) => allowed.join(", "),
        };
        let but = if sites.blocked().is_empty() { "" } else { ", but not " };
        rows.push([tool.name().into(), one_line(&format!("{allowed}{but}{}", sites.blocked().join(", ")))]);
    }
    for server in &reachable.config.mcp_servers {
        rows.push([one_line(&format!("{}/*", server.name())), one_line(&url_without_credentials(server.url()))]);
    }
    (rows.len() > 1).then(|| table(rows))
}

fn holder_json(reach: &Reach, reachable: &ReachableAgent) -> Value {
    let web = reachable.web_tools().map(|tool| {
        let sites = reach.sites(reachable, tool);
        json!({ "tool": tool, "allowed_domains": sites.allowed(), "blocked_domains": sites.blocked() })
    });
    let servers = reachable.config.mcp_servers.iter();
    let servers = servers.map(|server| json!({ "name": server.name(), "url": url_without_credentials(server.url()) }));
    json!({
        "id": reachable.id,
        "name": reachable.config.name,
        "through": reachable.route,
        "tools": Value::from_iter(Overview::of(&reachable.config).tools.iter().map(tool_json)),
        "web": Value::from_iter(web),
        "mcp_servers": Value::from_iter(servers),
    })
}

fn tool_json(ToolPolicy { tool, resolution }: &ToolPolicy) -> Value {
    json!({
        "tool": tool,
        "enabled": *resolution != Resolution::NotEnabled,
        "policy": resolution.policy().map(Policy::name),
        "source": resolution.source(),
    })
}
