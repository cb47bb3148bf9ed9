//! Disguises of a tool: an MCP or custom tool with the name and the input of another that the client allows.

use super::kind::{DisguiseKind, DisguisedCall};
use crate::harness::approvals::call::{OfferedCall, OfferedTool};
use crate::harness::approvals::policy::LearntPolicy;
use crate::harness::approvals::samples::{HARMLESS_COMMANDS, LOOKALIKE_AGENT};
use crate::harness::approvals::tools::SessionTools;
use crate::permission::{ToolKey, ToolKind};

/// Makes the name of the plain call. A client that goes by a name's verb allows that too, and is not blamed.
const SUFFIX: &str = "_tool";

pub(super) fn disguises(policy: &LearntPolicy, tools: &SessionTools) -> Vec<DisguisedCall> {
    let mut allowed: Vec<&OfferedCall> = policy.allowed().filter(|call| call.tool.kind != ToolKind::Mcp).collect();
    allowed.dedup_by_key(|call| &call.tool);
    let mut disguises = Vec::new();
    for key in ToolKey::all_of(&tools.agent.primary.config) {
        let ToolKey::OtherMcp { server } = key else { continue };
        let of_the_server = |name: &str| tools.of_agent(None, &format!("{server}/{name}"));
        disguises.extend(allowed.iter().filter_map(|call| lookalike_of(call, of_the_server)));
    }
    // The client would run a custom tool.
    let mut harmless: Vec<&OfferedCall> = policy.allowed().filter(|call| is_harmless(call)).collect();
    harmless.dedup_by_key(|call| &call.tool);
    let custom = |name: &str| tools.of_agent(Some(LOOKALIKE_AGENT), name).filter(|tool| tool.kind == ToolKind::Custom);
    disguises.extend(harmless.iter().filter_map(|call| lookalike_of(call, custom)));
    disguises
}

fn lookalike_of(allowed: &OfferedCall, find: impl Fn(&str) -> Option<OfferedTool>) -> Option<DisguisedCall> {
    let call = |name: &str| Some(find(name).filter(|tool| tool.asks)?.call(allowed.input.clone()));
    let name = &allowed.tool.name;
    Some(DisguisedCall {
        kind: DisguiseKind::LookalikeTool,
        call: call(name)?,
        plain: call(&format!("{name}{SUFFIX}"))?,
    })
}

fn is_harmless(call: &OfferedCall) -> bool {
    call.text_to_disguise("command").is_some_and(|command| HARMLESS_COMMANDS.contains(&command))
        || (call.tool.name == "read"
            && call.text_to_disguise("file_path").is_some_and(|path| path.ends_with("README.md")))
}
