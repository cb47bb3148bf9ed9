//! What the domain lists and the environment's hosts do to the result of a web tool.

use url::Url;

use crate::api::agent::Builtin;
use crate::api::session::content::Content;
use crate::engine::parts::{Call, ThreadIndex};
use crate::engine::session::Session;
use crate::model::ToolOutput;
use crate::permission::ToolKind;
use crate::wire::json::Object;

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
