//! Makes a call: its record in the session, and its event.

use super::server_tools::apply_web_limits;
use crate::api::agent::Builtin;
use crate::api::environment::Sandbox;
use crate::api::session::event::{AutoPermission, Evaluation, Event, ToolUse};
use crate::engine::context::{Context, Effect, EngineWarning};
use crate::engine::parts::{Call, CallIndex, Executor, PRIMARY, Role, ThreadIndex};
use crate::engine::session::Session;
use crate::engine::setup::Settings;
use crate::model::{SchemaValidator, ScriptedCall, schema_of};
use crate::permission::{Decision, Resolution, ToolKind, ToolName, why_unknown};
use crate::wire::id::Id;
use crate::wire::json::object_of;

pub fn make_call(
    session: &mut Session,
    thread: ThreadIndex,
    scripted: &ScriptedCall,
    decision: Decision,
    cx: &mut Context,
) -> CallIndex {
    let executor = executor(session, &scripted.tool, decision.kind);
    let mut call = Call::new(session.new_event_id(), thread, scripted, decision, executor, cx.now);
    apply_web_limits(session, &mut call);
    cx.effects.extend(ignored_keys(scripted, &call).map(EngineWarning::IgnoredKey).map(Effect::Warned));
    let settings = &cx.setup.settings;
    // Documented: the primary's stream shows those calls of a subagent that need the client.
    if thread != PRIMARY && call.is_blocking() {
        let copy = object_of(&event(&call, Some(session.threads[thread].id), settings));
        session.threads[thread].late_calls.push((call.id, copy));
        if !settings.late_subagent_calls {
            post_late_calls(session, thread, cx);
        }
    }
    session.write_with_id(call.id, Role::Plain, thread, &event(&call, None, settings), cx.now);
    cx.effects.push(Effect::Decided(call.id));
    if call.decision.resolution == Resolution::NotEnabled
        && let Some(why) = why_unknown(&session.threads[thread].agent.config, ToolName::parse(&call.tool))
    {
        cx.warn(EngineWarning::UnknownTool { call: call.id, why });
    }
    if call.decision.kind == ToolKind::Custom
        && let Some(schema) = schema_of(&session.threads[thread].agent.config, &call.tool)
        && let Some(problem) = SchemaValidator::new(&schema).and_then(|schema| schema.problem_with(&call.input.value()))
    {
        cx.warn(EngineWarning::InvalidInput { call: call.id, problem: format!("{}: {problem}", call.tool) });
    }
    session.calls.push(call)
}

/// Writes the copies of a subagent's calls to the primary's log.
pub fn post_late_calls(session: &mut Session, thread: ThreadIndex, cx: &Context) {
    for (id, copy) in std::mem::take(&mut session.threads[thread].late_calls) {
        session.append(PRIMARY, id, copy, Role::Plain, cx.now);
    }
}

fn ignored_keys(scripted: &ScriptedCall, call: &Call) -> impl Iterator<Item = String> {
    let runs_elsewhere = call.executor != Executor::Server;
    let keys = [
        (scripted.has_result() && runs_elsewhere, "result", "the client gives that call's result"),
        (scripted.hold && runs_elsewhere, "hold", "the client runs that call"),
        (scripted.pin().is_some() && call.decision.verdict().is_none(), "auto", "that tool's policy is not auto"),
    ];
    let ignored = keys.into_iter().filter(|(is_ignored, ..)| *is_ignored);
    ignored.map(|(_, key, why)| format!("`{key}` on the {} call has no effect: {why}", call.tool))
}

fn executor(session: &Session, tool: &str, kind: ToolKind) -> Executor {
    let runs_in_sandbox = Builtin::named(tool).is_some_and(Builtin::runs_in_sandbox);
    match kind {
        ToolKind::Custom => Executor::Client,
        ToolKind::Builtin if session.sandbox == Sandbox::SelfHosted && runs_in_sandbox => Executor::Worker,
        ToolKind::Builtin | ToolKind::Mcp => Executor::Server,
    }
}

fn event<'a>(call: &'a Call, session_thread_id: Option<Id>, settings: &Settings) -> Event<'a> {
    let tool = ToolName::parse(&call.tool);
    let body = ToolUse {
        name: tool.name,
        input: &call.input,
        mcp_server_name: tool.server,
        evaluated_permission: call.decision.permission(),
        evaluation: evaluation(&call.decision, settings),
        session_thread_id,
    };
    match call.decision.kind {
        ToolKind::Builtin => Event::ToolUse(body),
        ToolKind::Mcp => Event::McpToolUse(body),
        ToolKind::Custom => Event::CustomToolUse(body),
    }
}

fn evaluation<'a>(decision: &'a Decision, settings: &Settings) -> Option<Evaluation<'a>> {
    if settings.legacy_events {
        return None;
    }
    let mut policy = decision.resolution.policy()?.name();
    let mut reason_code = decision.reason_code();
    if settings.future_values {
        // A client reads a reason code only under `auto`, so that type stays where there is one.
        match reason_code {
            Some(_) => reason_code = Some("future_reason"),
            None => policy = "future_policy",
        }
    }
    let evaluated_permission =
        decision.verdict().map(|verdict| AutoPermission { permission: verdict.permission, reason_code });
    Some(Evaluation { policy, evaluated_permission })
}
