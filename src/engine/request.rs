//! One model request: a step of the script, from its start span to its end span.

use serde_json::json;

use super::call::{Call, Need, State, tool_use};
use super::thread::Wait;
use super::{Context, Effect, Mark, PRIMARY, Session, Ticket};
use crate::api::agent::Builtin;
use crate::api::session::content;
use crate::api::session::event::{Event, Permission, PreviewKind, Retry, StopReason};
use crate::api::session::usage::{ModelUsage, Tokens};
use crate::permission::auto::Judgement;
use crate::permission::{self, Attempt, Decision, Fallback, ToolKind, ToolName};
use crate::scenario::{self, ScriptedCall, ScriptedError, Step, Steps};
use crate::wire::id::Id;
use crate::wire::json::{Object, object_of};
use crate::wire::time::Timestamp;

const DEFAULT_USAGE: Tokens = Tokens { input_tokens: 100, output_tokens: 20 };

pub(super) struct Request {
    pub start: Id,
    script: usize,
    steps: Steps,
    step: usize,
    fails: bool,
    due: Option<Timestamp>,
    pub is_held: bool,
    /// Its id is chosen at the start, for previews.
    message: Option<(Id, String)>,
    /// Made once the request is neither held nor delayed.
    decisions: Option<Vec<Decision>>,
}

impl Session {
    /// Says whether the request could start.
    pub(super) fn start_request(&mut self, thread: usize, script: usize, cx: &mut Context) -> bool {
        if self.is_over_budget() {
            self.pause(thread, StopReason::BudgetReached, cx);
            return false;
        }
        self.run(thread, cx);
        let progress = &mut self.threads[thread].scripts[script];
        let (steps, index) = progress.due_step();
        let step = &steps[index];
        let fails = step.error.is_some() && !progress.is_retry;
        let text = match step.say.as_deref().filter(|_| !fails) {
            Some(text) if step.is_verbatim => Some(Some(text.to_owned())),
            template => template.map(|template| scenario::fill(template, &progress.message, &progress.result)),
        };
        if text == Some(None) || self.weight > cx.max_weight {
            self.abandon(thread, "the turn does not fit in the mock's memory; see --max-state-mb", cx);
            return true;
        }

        let start = self.write(thread, &Event::RequestStart, cx);
        if step.think && !fails {
            let id = self.preview(thread, PreviewKind::Thinking, "", cx);
            self.append(thread, id, object_of(&Event::Thinking), Mark::Plain, cx);
        }
        let message = text.flatten().map(|text| (self.preview(thread, PreviewKind::Message, &text, cx), text));
        let (due, is_held) =
            (cx.after(cx.setup.settings.step_delay_ms), step.hold && !self.threads[thread].scripts[script].is_retry);
        let request = Request { start, script, steps, step: index, fails, due, is_held, message, decisions: None };
        self.threads[thread].request = Some(Box::new(request));
        true
    }

    /// Gives the id that the previewed event will have.
    fn preview(&mut self, thread: usize, kind: PreviewKind, text: &str, cx: &Context) -> Id {
        let id = self.event_id();
        if cx.wants_previews {
            self.append(thread, id, object_of(&json!({ "text": text })), Mark::Preview(kind), cx);
        }
        id
    }

    /// Says whether the request could finish.
    pub(super) fn finish_request(&mut self, thread: usize, cx: &mut Context) -> bool {
        let is_ready = |request: &mut Box<Request>| !request.is_held && cx.has_come(request.due);
        let Some(mut request) = self.threads[thread].request.take_if(is_ready) else { return false };
        let steps = request.steps.clone();
        let step = &steps[request.step];
        if let Some(error) = step.error.as_ref().filter(|_| request.fails) {
            self.end_request(thread, request.start, true, step.usage.unwrap_or_default(), cx);
            self.fail(thread, request.script, step, error, cx);
            return true;
        }
        let start = request.start;
        let decisions = request.decisions.get_or_insert_with(|| {
            let decide = |(call, scripted)| self.decide(scripted, Ticket { thread, request: start, call }, cx);
            step.calls.iter().enumerate().map(decide).collect()
        });
        if decisions.iter().any(Decision::awaits_evaluator) {
            self.threads[thread].request = Some(request);
            return false;
        }
        self.play_output(thread, *request, step, cx);
        true
    }

    fn decide(&self, call: &ScriptedCall, ticket: Ticket, cx: &mut Context) -> Decision {
        let attempt = Attempt { tool: &call.tool, input: &call.input, pin: call.pin(), intent: &self.intent };
        let fallback = if cx.setup.has_outside_evaluator { Fallback::Evaluator } else { Fallback::BuiltinRules };
        let decision =
            permission::decide(&self.threads[ticket.thread].agent.config, attempt, &cx.setup.rules, fallback);
        if decision.awaits_evaluator() {
            let (input, is_builtin) = (call.input.value(), decision.kind == ToolKind::Builtin);
            cx.effects.push(Effect::Evaluate { ticket, tool: call.tool.clone(), is_builtin, input });
        }
        decision
    }

    pub fn handle_verdict(&mut self, ticket: Ticket, judgement: Judgement) {
        let request = self.threads[ticket.thread].request.as_mut().filter(|request| request.start == ticket.request);
        if let Some(decision) = request.and_then(|request| request.decisions.as_mut()?.get_mut(ticket.call)) {
            decision.complete(judgement);
        }
    }

    fn play_output(&mut self, thread: usize, request: Request, step: &Step, cx: &mut Context) {
        if let Some((id, text)) = request.message {
            self.append(thread, id, object_of(&Event::Message { content: content::text(&text) }), Mark::Plain, cx);
            self.threads[thread].last_said = (thread != PRIMARY).then_some(text);
        }
        if let Some(fields) = step.emit.clone() {
            let id = self.event_id();
            self.append(thread, id, fields, Mark::Plain, cx);
        }
        let first_call = self.calls.len();
        for (scripted, decision) in step.calls.iter().zip(request.decisions.unwrap_or_default()) {
            self.make_call(thread, scripted, decision, cx);
        }
        self.end_request(thread, request.start, false, step.usage.unwrap_or(DEFAULT_USAGE), cx);
        cx.effects.extend(step.files.iter().map(|file| Effect::Output(file.to_file())));

        let subagents = self.threads.len()..self.threads.len();
        let wait = Wait {
            calls: first_call..self.calls.len(),
            subagents,
            on_denied: step.on_denied.clone(),
            has_paused: false,
        };
        let script = &mut self.threads[thread].scripts[request.script];
        script.pass_step(step.waits());
        script.wait = step.waits().then_some(wait);
        if step.stop.is_some() {
            self.cut_turn(thread, StopReason::Refusal, cx);
        } else if let Err(cause) = self.delegate(request.script, &step.delegate, cx) {
            self.abandon(thread, &cause, cx);
        }
    }

    fn make_call(&mut self, thread: usize, scripted: &ScriptedCall, decision: Decision, cx: &mut Context) {
        let tool = ToolName::parse(&scripted.tool);
        let runner = match decision.kind {
            ToolKind::Custom => Some(Need::CustomResult),
            ToolKind::Builtin
                if self.self_hosted && Builtin::named(tool.name).is_some_and(Builtin::runs_in_sandbox) =>
            {
                Some(Need::WorkerResult)
            }
            ToolKind::Builtin | ToolKind::Mcp => None,
        };
        let state = match decision.permission() {
            None | Some(Permission::Allow) => Call::permitted(runner),
            Some(Permission::Ask) => State::Awaiting(Need::Confirmation),
            Some(Permission::Deny) => State::Refused(format!("Permission to use {tool} has been denied.")),
        };
        let owed = if let State::Awaiting(need) = state { Some(need) } else { None };

        let id = self.event_id();
        let fields = object_of(&tool_use(&decision, tool, &scripted.input, &cx.setup.settings));
        // Documented: the primary's stream shows those calls of a subagent that need the client.
        if thread != PRIMARY && owed.is_some() {
            let mut copy = fields.clone();
            copy.insert("session_thread_id".into(), self.threads[thread].id.as_str().into());
            self.append(PRIMARY, id, copy, Mark::Plain, cx);
        }
        let event = self.append(thread, id, fields, Mark::Plain, cx);
        let (tool, output) = (scripted.tool.clone(), scripted.output());
        self.weight += 2 * size_of::<Call>() + tool.len();
        self.call_index.insert(id, self.calls.len());
        self.calls.push(Call {
            id,
            tool,
            decision,
            owed,
            thread,
            runner,
            state,
            is_held: scripted.hold,
            output,
            event,
        });
        cx.effects.push(Effect::Decided(id));
    }

    pub(super) fn end_request(&mut self, thread: usize, start: Id, is_error: bool, tokens: Tokens, cx: &Context) {
        self.totals.add(tokens);
        self.threads[thread].totals.add(tokens);
        let model_usage = ModelUsage::new(tokens, self.threads[thread].agent.config.model.speed);
        self.write(thread, &Event::RequestEnd { is_error, model_request_start_id: start, model_usage }, cx);
    }

    fn fail(&mut self, thread: usize, script: usize, step: &Step, error: &ScriptedError, cx: &mut Context) {
        let mut fields = error.fields.clone();
        if let Some(server) =
            self.threads[thread].agent.config.mcp_servers.first().filter(|_| error.kind.starts_with("mcp_"))
        {
            fields.entry("mcp_server_name").or_insert(server.name().into());
        }
        self.write_error(thread, &error.kind, &error.message, error.retry, fields, cx);
        match error.retry {
            Retry::Retrying => {
                self.reschedule(thread, cx);
                let script = &mut self.threads[thread].scripts[script];
                if step.has_output() { script.is_retry = true } else { script.pass_step(true) }
            }
            Retry::Exhausted => self.cut_turn(thread, StopReason::RetriesExhausted, cx),
            Retry::Terminal => self.terminate(thread, cx),
        }
    }

    /// Ends a turn that the mock cannot play, in a way that no client takes for success.
    fn abandon(&mut self, thread: usize, cause: &str, cx: &mut Context) {
        let event = self.write_error(
            thread,
            "unknown_error",
            &format!("agents-mock: {cause}"),
            Retry::Exhausted,
            Object::new(),
            cx,
        );
        cx.effects.push(Effect::Unplayable { event, cause: cause.into() });
        self.cut_turn(thread, StopReason::RetriesExhausted, cx);
    }

    fn write_error(
        &mut self,
        thread: usize,
        kind: &str,
        message: &str,
        retry: Retry,
        mut error: Object,
        cx: &Context,
    ) -> Id {
        error.extend(object_of(&json!({ "type": kind, "message": message, "retry_status": { "type": retry } })));
        let mark = if retry == Retry::Retrying { Mark::Retrying } else { Mark::Plain };
        self.write_marked(thread, &Event::Error { error }, mark, cx)
    }
}
