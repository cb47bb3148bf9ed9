//! The page's files, and the inspector's view as one file, which opens with no server and loads nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::json::without_secrets;
use super::snapshots::take_snapshot;
use crate::findings::Report;
use crate::inspector::snapshots::{Collected, Snapshots, most_bytes_of_a_page};
use crate::inspector::summary::WorkspaceSummary;
use crate::wire::error::ApiResult;
use crate::wire::json::RawJson;
use crate::workspace::Workspace;

// `scripts/bundle-inspector` makes the script and the style from `page/`, so that building needs no Node.
pub const HTML: &str = include_str!("index.html");
pub const NOT_FOUND: &str = include_str!("not_found.html");
pub const STYLE: &str = include_str!("page.css");
pub const SCRIPT: &str = include_str!("page.js");
/// The lines of `index.html` that name other files.
const STYLE_LINK: &str = r#"<link rel="stylesheet" href="page.css" />"#;
const SCRIPT_LINK: &str = r#"<script type="module" src="page.js"></script>"#;

#[derive(Serialize)]
struct Contents {
    /// What the command or the test found, as text.
    conclusion: String,
    /// The most urgent first.
    workspaces: Vec<WorkspaceSummary>,
}

/// `conclusion` counts unless an exploration has left its own.
pub fn saved_page(snapshots: &Snapshots, conclusion: String) -> String {
    write(snapshots.collected(), conclusion, None)
}

/// `runs` are those of its cases. `key` is hidden wherever it occurs.
pub fn page_of_workspace(
    workspace: &Workspace,
    runs: Option<&Snapshots>,
    report: &Report,
    key: Option<&str>,
) -> ApiResult<String> {
    let mut collected = runs.map(Snapshots::collected).unwrap_or_default();
    let has_own_sessions = !workspace.is_running_a_case() && !workspace.sessions.all_for_a_page().is_empty();
    let page_bytes = most_bytes_of_a_page(&workspace.shared.meter);
    // For the snapshot, and for the page twice while it is put together.
    workspace.shared.meter.reserve(page_bytes * 3).map(drop)?;
    if collected.all.is_empty() || has_own_sessions {
        collected.all.push(take_snapshot(workspace, &report.findings, page_bytes));
    }
    Ok(write(collected, report.summary(), key))
}

fn write(collected: Collected, conclusion: String, key: Option<&str>) -> String {
    let mut contents = Contents { conclusion: collected.conclusion.unwrap_or(conclusion), workspaces: Vec::new() };
    let mut data = String::new();
    for (index, snapshot) in collected.all.into_iter().enumerate() {
        // A key has the same workspace id after each reset.
        let id = (index + 1).to_string();
        for (session, json) in &snapshot.timelines {
            let path = session.map_or(id.clone(), |session| format!("{id}/{session}"));
            data += &data_block(&format!("timeline/{path}"), json, key);
        }
        contents.workspaces.push(WorkspaceSummary { id, ..snapshot.summary });
    }
    contents.workspaces.sort_by_key(WorkspaceSummary::urgency);
    data += &data_block("contents", without_secrets(&contents).text(), key);

    let (script, style) = (hash_for_policy(SCRIPT), hash_for_policy(STYLE));
    let policy = format!("default-src 'none'; script-src {script}; style-src {style}; img-src data:; base-uri 'none'");
    let head = format!("<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\" />\n<style>{STYLE}</style>");
    HTML.replacen(STYLE_LINK, &head, 1).replacen(
        SCRIPT_LINK,
        &format!("{data}<script type=\"module\">{SCRIPT}</script>"),
        1,
    )
}

/// The page parses a block only when it needs it. With no `<`, nothing in it can end it.
fn data_block(id: &str, json: &str, key: Option<&str>) -> String {
    let json = key.and_then(|key| without_key(json, key)).as_ref().map_or(json, RawJson::text).replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}

/// A key can have any form, so only the request that asks for the page can tell it. `None` if the JSON lacks it.
fn without_key(json: &str, key: &str) -> Option<RawJson> {
    fn hide(value: &mut Value, key: &str) {
        match value {
            Value::String(text) => *text = text.replace(key, "[redacted]"),
            Value::Array(items) => items.iter_mut().for_each(|item| hide(item, key)),
            Value::Object(fields) => fields.values_mut().for_each(|field| hide(field, key)),
            _ => {}
        }
    }
    if !json.contains(RawJson::of(&key).text().trim_matches('"')) {
        return None;
    }
    let mut value = RawJson::of_text(json.as_bytes()).value();
    hide(&mut value, key);
    Some(RawJson::of(&value))
}

fn hash_for_policy(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)))
}
