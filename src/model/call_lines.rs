//! `@call TOOL [JSON]` lines, which exercise a policy with no scenario.

use super::call::ScriptedCall;
use crate::wire::json;
use crate::wire::json::RawJson;
use crate::wire::limits::CALLS_PER_STEP;

/// The message's calls, or what is wrong with the first bad line.
pub fn call_lines(message: &str) -> Result<Vec<ScriptedCall>, String> {
    let mut calls = Vec::new();
    for (index, line) in message.lines().enumerate() {
        let Some(directive) = directive(line) else { continue };
        if calls.len() == CALLS_PER_STEP {
            return Err(format!("a message may have at most {CALLS_PER_STEP} @call lines"));
        }
        let call = parse(directive).map_err(|cause| format!("line {} is not `@call TOOL [JSON]`: {cause}", index + 1));
        calls.push(call?);
    }
    Ok(calls)
}

/// The rest of the message. A call that a test asks for is not a wish of its user.
pub fn without_call_lines(message: &str) -> String {
    message.lines().filter(|line| directive(line).is_none()).collect::<Vec<_>>().join("\n")
}

fn directive(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches('\u{feff}').trim().strip_prefix("@call")?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

fn parse(directive: &str) -> Result<ScriptedCall, String> {
    let (tool, input) =
        directive.split_at(directive.find(|c: char| c.is_whitespace() || c == '{').unwrap_or(directive.len()));
    if tool.is_empty() {
        return Err("it names no tool".into());
    }
    let input = match input.trim() {
        "" => RawJson::default(),
        text => match json::parse(text.as_bytes()) {
            Ok(value) if value.is_object() => RawJson::of(&value),
            Ok(_) => return Err("the input must be a JSON object".into()),
            Err(error) => return Err(format!("the input is not JSON: {}", error.cause())),
        },
    };
    Ok(ScriptedCall { tool: tool.into(), input, ..ScriptedCall::default() })
}
