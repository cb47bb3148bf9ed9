//! The inspector's view as one file, which opens with no server and loads nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::assets::{HTML, SCRIPT, STYLE};
use crate::contract::Report;
use crate::http::gates;
use crate::http::request::Request;
use crate::runtime::inspection::capture::take_snapshot;
use crate::runtime::inspection::shown::without_secrets;
use crate::runtime::inspection::snapshots::{Collected, Snapshots, most_bytes_of_a_page};
use crate::runtime::inspection::summary::WorkspaceSummary;
use crate::wire::error::ApiResult;
use crate::wire::json::RawJson;

/// The lines of `index.html` that name other files.
const STYLE_LINK: &str = r#"<link rel="stylesheet" href="page.css" />"#;
const SCRIPT_LINK: &str = r#"<script type="module" src="page.js"></script>"#;
/// A shorter key is no secret, and would be found in ordinary words.
const SHORTEST_HIDDEN_KEY: usize = 8;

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

/// With the runs of its cases, if it has collected any.
pub fn page_of_workspace(request: &Request, report: &Report) -> ApiResult<String> {
    let (workspace, meter) = (request.workspace()?, &request.mock.shared.meter);
    let mut collected = workspace.snapshots().map(|runs| runs.collected()).unwrap_or_default();
    let is_a_run = workspace.sessions.recorder().is_some();
    let has_more_to_show = collected.all.is_empty() || (!is_a_run && !workspace.sessions.all_with_deleted().is_empty());
    let page_bytes = most_bytes_of_a_page(meter);
    // For the snapshot, and for the page twice while it is put together.
    meter.reserve(page_bytes * 3).map(drop)?;
    if has_more_to_show {
        collected.all.push(take_snapshot(workspace, &report.findings, page_bytes));
    }
    let key = gates::key(&request.head.headers).and_then(|key| str::from_utf8(key).ok());
    Ok(write(collected, report.summary(), key.filter(|key| key.len() >= SHORTEST_HIDDEN_KEY)))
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
    let mut value = serde_json::from_str(json).unwrap_or_default();
    hide(&mut value, key);
    Some(RawJson::of(&value))
}

fn hash_for_policy(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)))
}
