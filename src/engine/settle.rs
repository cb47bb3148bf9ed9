//! Gives calls their results, and decides what a thread with open calls is waiting for.

use super::call::{Ending, State};
use super::{Context, Session};
use crate::api::agent::Builtin;
use crate::api::agent::model::Switch;
use crate::api::session::content;
use crate::api::session::event::{Event, StopReason};
use crate::permission::ToolKind;
use crate::scenario::ToolOutput;
use crate::wire::id::Id;

impl Session {
    fn has_async_tools(&self) -> bool {
        self.record.body.async_tools == Switch::Enabled
    }

    /// Whether open calls or subagents keep the thread from making another model request.
    pub(super) fn is_held_up(&self, thread: usize) -> bool {
        !self.has_async_tools() && self.threads[thread].waits().next().is_some()
    }

    /// Says whether a call or a step came to its end.
    pub(super) fn settle(&mut self, thread: usize, cx: &mut Context) -> bool {
        let mut moved = false;
        for script in 0..self.threads[thread].scripts.len() {
            for call in self.settleable(thread, script) {
                self.run(thread, cx);
                self.close(call, cx);
                moved = true;
            }
            moved |= self.finish_wait(thread, script, cx);
        }
        moved
    }

    /// Results come in call order, and after a pause only once every blocking call is answered.
    /// With async tools, each comes as soon as it can.
    fn settleable(&self, thread: usize, script: usize) -> Vec<usize> {
        let Some(wait) = &self.threads[thread].scripts[script].wait else { return Vec::new() };
        let open = wait.calls.clone().filter(|call| !self.calls[*call].is_closed());
        let is_ready = |call: &usize| match self.calls[*call].state {
            State::Cleared => !self.calls[*call].is_held,
            State::Refused(_) => true,
            State::Awaiting(_) | State::Closed(_) => false,
        };
        if self.has_async_tools() {
            open.filter(is_ready).collect()
        } else if wait.has_paused && open.clone().any(|call| self.calls[call].is_blocking()) {
            Vec::new()
        } else {
            open.take_while(is_ready).collect()
        }
    }

    /// Writes the server's result for an open call. One that is neither cleared nor refused was interrupted.
    pub(super) fn close(&mut self, index: usize, cx: &Context) {
        let call = &mut self.calls[index];
        let failure = |text| ToolOutput { text, is_error: true };
        let (ending, output) = match &mut call.state {
            State::Closed(_) => return,
            State::Cleared if !call.is_held => (Ending::Ran, std::mem::take(&mut call.output)),
            State::Refused(text) => (Ending::Refused, failure(std::mem::take(text))),
            State::Cleared | State::Awaiting(_) => {
                (Ending::Interrupted, failure("Tool execution was interrupted before completion. Please retry.".into()))
            }
        };
        let (id, content, is_error) = (call.id, content::text(&output.text), output.is_error);
        let event = match call.decision.kind {
            ToolKind::Builtin => Event::ToolResult { tool_use_id: id, content, is_error },
            ToolKind::Mcp => Event::McpToolResult { mcp_tool_use_id: id, content, is_error },
            ToolKind::Custom => Event::CustomToolResult { custom_tool_use_id: id, content, is_error },
        };
        (call.state, call.owed, call.output) = (State::Closed(ending), None, output);
        let (thread, ran) = (call.thread, Builtin::named(&call.tool).filter(|_| ending == Ending::Ran));
        for totals in [&mut self.totals, &mut self.threads[thread].totals] {
            totals.server_tools.web_fetch_requests += u64::from(ran == Some(Builtin::WebFetch));
            totals.server_tools.web_search_requests += u64::from(ran == Some(Builtin::WebSearch));
        }
        self.write(thread, &event, cx);
    }

    fn finish_wait(&mut self, thread: usize, script: usize, cx: &mut Context) -> bool {
        let is_over = self.threads[thread].scripts[script].wait.as_ref().is_some_and(|wait| {
            self.calls[wait.calls.clone()].iter().all(|call| call.is_closed())
                && self.threads[wait.subagents.clone()].iter().all(|subagent| subagent.scripts.is_empty())
        });
        let Some(wait) = self.threads[thread].scripts[script].wait.take_if(|_| is_over) else { return false };
        self.run(thread, cx);
        let calls = &mut self.calls[wait.calls];
        let was_denied = calls.iter().any(|call| call.is_refused());
        let mut results: Vec<String> = calls.iter_mut().map(|call| std::mem::take(&mut call.output.text)).collect();
        results.extend(wait.subagents.filter_map(|subagent| self.receive_reply(subagent, cx)));
        let script = &mut self.threads[thread].scripts[script];
        script.result = results.join("\n");
        if let Some(steps) = wait.on_denied.filter(|_| was_denied) {
            script.replace_steps(steps);
        }
        true
    }

    /// The thread can do nothing more by itself. Says so, unless a tool is running.
    pub(super) fn wait(&mut self, thread: usize, cx: &mut Context) {
        if self.threads[thread].scripts.is_empty() {
            if self.is_running(thread) {
                self.pause(thread, StopReason::EndTurn, cx);
            }
            return;
        }
        let open = || self.threads[thread].calls().map(|call| &self.calls[call]).filter(|call| !call.is_closed());
        let event_ids: Vec<Id> = open().filter(|call| call.is_blocking()).map(|call| call.id).collect();
        let keeps_running = if self.has_async_tools() {
            // A client may run a call that shows no verdict only once an idle event lists it.
            open().next().is_some() && open().all(|call| call.decision.permission().is_some())
        } else {
            let has_paused = self.threads[thread].waits().any(|wait| wait.has_paused);
            open().next().is_some_and(|call| call.state == State::Cleared) && (event_ids.is_empty() || !has_paused)
        };
        if keeps_running || (event_ids.is_empty() && open().next().is_some()) {
            return self.run(thread, cx);
        }
        for wait in self.threads[thread].scripts.iter_mut().filter_map(|script| script.wait.as_mut()) {
            wait.has_paused = true;
        }
        // Observed: a coordinator is idle while its subagents work.
        let reason = if event_ids.is_empty() { StopReason::EndTurn } else { StopReason::RequiresAction { event_ids } };
        self.pause(thread, reason, cx);
    }

    pub(super) fn blocking_ids(&self) -> Vec<Id> {
        let calls = self.threads.iter().flat_map(|thread| thread.calls()).map(|call| &self.calls[call]);
        calls.filter(|call| call.is_blocking()).map(|call| call.id).collect()
    }
}
