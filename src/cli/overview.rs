//! What `explain` prints about a whole agent.

use serde_json::{Value, json};

use super::output::table;
use crate::api::agent::tools::Policy;
use crate::permission::gate::{Holder, Level, Reach, Route};
use crate::permission::{Overview, Resolution, ToolPolicy};
use crate::wire::secrets::url_without_credentials;
use crate::wire::text::one_line;

pub fn text(reach: &Reach) -> String {
    let mut parts = Vec::new();
    for holder in [&reach.own].into_iter().chain(&reach.others) {
        parts.push(one_line(&heading(holder)));
        if holder.route == Route::Own || holder.id != reach.own.id {
            parts.push(tool_table(holder));
            parts.extend(destination_table(reach, holder));
        }
    }
    parts.extend(notes(reach).iter().map(|note| format!("note: {}", one_line(note))));
    parts.join("\n\n")
}

pub fn json(reach: &Reach) -> Value {
    let mut own = holder_json(reach, &reach.own);
    own["reaches"] = reach.others.iter().map(|holder| holder_json(reach, holder)).collect();
    own["unseen"] = json!(reach.unseen);
    own["notes"] = json!(notes(reach));
    own
}

fn heading(holder: &Holder) -> String {
    let agent = format!("{} ({})", holder.config.name, holder.id.as_ref().map_or("", |id| id.as_str()));
    match holder.route {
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
        let (own, (level, holder)) = (reach.own.level_of(tool), reach.loosest(tool));
        if level > own {
            let unasked = if level == Level::AlwaysAsk { "" } else { ", so it can run unasked" };
            notes.push(format!("{tool} is {own} here, but {:?} has it on {level}{unasked}.", holder.config.name));
        }
    }
    let unseen =
        |member| format!("No file shows the tools of {member}. Name its file, or add its folder with --fixtures.");
    notes.extend(reach.unseen.iter().map(unseen));
    notes
}

fn tool_table(holder: &Holder) -> String {
    let header = ["TOOL", "POLICY", "FROM", "A CALL"].map(String::from);
    table([header].into_iter().chain(Overview::of(&holder.config).tools.iter().map(tool_row)))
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

fn destination_table(reach: &Reach, holder: &Holder) -> Option<String> {
    let mut rows = vec![["TOOL", "CAN GO TO"].map(String::from)];
    for tool in holder.web_tools() {
        let sites = reach.sites(holder, tool);
        let allowed = match sites.allowed() {
            None => "any site".into(),
            Some(allowed) if allowed.is_empty() => "no site".into(),
            Some(allowed) => allowed.join(", "),
        };
        let but = if sites.blocked().is_empty() { "" } else { ", but not " };
        rows.push([tool.name().into(), one_line(&format!("{allowed}{but}{}", sites.blocked().join(", ")))]);
    }
    for server in &holder.config.mcp_servers {
        rows.push([one_line(&format!("{}/*", server.name())), one_line(&url_without_credentials(server.url()))]);
    }
    (rows.len() > 1).then(|| table(rows))
}

fn holder_json(reach: &Reach, holder: &Holder) -> Value {
    let web = holder.web_tools().map(|tool| {
        let sites = reach.sites(holder, tool);
        json!({ "tool": tool, "allowed_domains": sites.allowed(), "blocked_domains": sites.blocked() })
    });
    let servers = holder.config.mcp_servers.iter();
    let servers = servers.map(|server| json!({ "name": server.name(), "url": url_without_credentials(server.url()) }));
    json!({
        "id": holder.id,
        "name": holder.config.name,
        "through": holder.route,
        "tools": Value::from_iter(Overview::of(&holder.config).tools.iter().map(tool_json)),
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
