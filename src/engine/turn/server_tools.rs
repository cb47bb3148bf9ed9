//! What the session's surroundings do to a call that the server runs: its memory stores, and its allowed hosts.

use serde::Deserialize;
use url::Url;

use crate::api::agent::Builtin;
use crate::api::memory::{MOUNT_ROOT, Text};
use crate::api::session::SessionSpec;
use crate::api::session::content::Content;
use crate::api::session::mount::Access;
use crate::engine::context::Host;
use crate::engine::parts::{Call, ThreadIndex};
use crate::engine::session::Session;
use crate::model::ToolOutput;
use crate::permission::ToolKind;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Object;
use crate::wire::text::{absolute_path, is_within};

const WORKING_DIRECTORY: &str = "/workspace";

#[derive(Deserialize)]
struct WriteInput {
    content: String,
}

#[derive(Deserialize)]
struct EditInput {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

/// For a call that is about to run on the server. One that is scripted to fail changes nothing.
pub fn apply_memory_write(spec: &SessionSpec, call: &mut Call, host: &mut dyn Host) {
    let tool = Builtin::named(&call.tool).filter(|_| call.decision.kind == ToolKind::Builtin);
    if !matches!(tool, Some(Builtin::Write | Builtin::Edit))
        || call.output().is_error
        || spec.memory_mounts().next().is_none()
    {
        return;
    }
    let Some(path) = call.input.value()["file_path"].as_str().map(|path| absolute_path(WORKING_DIRECTORY, path)) else {
        return;
    };
    let input = call.input.text();
    let change = |old: Option<&str>| match tool {
        Some(Builtin::Write) => Ok(serde_json::from_str::<WriteInput>(input).map_err(ApiError::invalid)?.content),
        _ => edit(old, &serde_json::from_str(input).map_err(ApiError::invalid)?),
    };
    if is_within(&path, MOUNT_ROOT)
        && let Err(error) = change_file(spec, &path, host, &change)
    {
        *call.output_mut() = ToolOutput::error(format!("{}: {path}: {error}", call.tool));
    }
}

fn change_file(
    spec: &SessionSpec,
    path: &str,
    host: &mut dyn Host,
    change: &dyn Fn(Option<&str>) -> ApiResult<String>,
) -> ApiResult<()> {
    let read_only = || ApiError::invalid("Read-only file system");
    let Some(mount) = spec.memory_mounts().find(|mount| is_within(path, &mount.mount_path)) else {
        // Where the service would mount a store that the mock does not have is unknown.
        return ensure(spec.memory_mounts().any(|mount| !mount.is_known), read_only);
    };
    ensure(mount.access == Access::ReadWrite, read_only)?;
    if !mount.is_known {
        return Ok(());
    }
    host.change_memory(&mount.memory_store_id, &path[mount.mount_path.len()..], change)
}

fn edit(old: Option<&str>, EditInput { old_string, new_string, replace_all }: &EditInput) -> ApiResult<String> {
    let old = old.ok_or_else(|| ApiError::invalid("No such file or directory"))?;
    let count = if old_string.is_empty() { 0 } else { old.matches(old_string.as_str()).count() };
    ensure(count > 0, || ApiError::invalid("old_string was not found"))?;
    ensure(count == 1 || *replace_all == Some(true), || {
        ApiError::invalid(format_args!("old_string appears {count} times, and must be unique"))
    })?;
    // Ahead of the replacing, which could otherwise take gigabytes.
    Text::check_size(old.len() - count * old_string.len() + count.saturating_mul(new_string.len()))?;
    Ok(old.replace(old_string, new_string))
}

/// Documented: a fetch outside the limits gets an error, and a search leaves such results out.
pub fn apply_web_limits(session: &Session, call: &mut Call) {
    let (thread, is_builtin) = (call.thread, call.decision.kind == ToolKind::Builtin);
    let Some(tool) = Builtin::named(&call.tool).filter(|tool| is_builtin && !tool.runs_in_sandbox()) else { return };
    let is_forbidden = |url: Option<&str>| {
        url.and_then(|url| Url::parse(url).ok()).is_some_and(|url| !is_permitted(session, thread, tool, &url))
    };
    if tool == Builtin::WebFetch {
        if is_forbidden(call.input.value()["url"].as_str()) {
            *call.output_mut() = ToolOutput::error("Web fetch error: url_not_allowed");
        }
    } else if let Content::Blocks(blocks) = &mut call.output_mut().content {
        let is_kept = |block: &&Object| !is_forbidden(block.get("source").and_then(|source| source.as_str()));
        *blocks = blocks.iter().filter(is_kept).cloned().collect();
    }
}

/// Documented: a subagent is bound by its own lists, and by the current ones of the session's agent.
fn is_permitted(session: &Session, thread: ThreadIndex, tool: Builtin, url: &Url) -> bool {
    let agents = [&session.threads[thread].agent.config, &session.record.body.agent.primary.config];
    agents.into_iter().filter_map(|agent| agent.web_options(tool)).all(|options| options.permits(url))
        && session.sandbox.network().allows_host(url.host_str().unwrap_or_default())
}
