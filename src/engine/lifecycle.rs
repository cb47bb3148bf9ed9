//! What is done to a session from outside a turn: update, archive, delete, release and emit.

use std::sync::Arc;

use super::call::State;
use super::{Context, Mark, PRIMARY, Session};
use crate::api::agent::ConfigChanges;
use crate::api::session::event::Event;
use crate::api::session::usage::Budget;
use crate::api::session::{SessionSpec, SessionUpdate, Status, ToolsUpdate};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Object, RawJson, object_of};
use crate::wire::shapes::Patch;

impl Session {
    pub fn update(&mut self, update: SessionUpdate, cx: &mut Context) -> ApiResult<()> {
        let SessionUpdate { agent, budget, metadata, title, vault_ids } = update;
        let revised = self.record.revised(cx.now, metadata, |spec| {
            ensure(vault_ids.is_none_or(|ids| ids.is_empty()), || {
                ApiError::field("vault_ids", "cannot be changed after a session is created")
            })?;
            title.apply(&mut spec.title);
            self.change_budget(spec, budget)?;
            let Some(ToolsUpdate { mcp_servers, tools }) = agent else { return Ok(()) };
            ensure(!self.shows_running(cx), || {
                ApiError::field("agent", "cannot be updated while the session is running")
            })?;
            let config = &mut spec.agent.primary.config;
            *config = Arc::new(config.overridden(ConfigChanges { mcp_servers, tools, ..ConfigChanges::default() })?);
            Ok(())
        })?;
        let Some(new) = revised else { return Ok(()) };
        let old = &self.record;
        let event = Event::Updated {
            agent: changed(&old.body.agent, &new.body.agent),
            budget: changed(&old.body.budget, &new.body.budget),
            metadata: changed(&old.metadata, &new.metadata).filter(|metadata| !metadata.is_empty()),
            title: changed(&old.body.title, &new.body.title),
        };
        self.write(PRIMARY, &event, cx);
        self.record = new;
        cx.notify("session.updated", None);
        Ok(())
    }

    fn change_budget(&self, spec: &mut SessionSpec, budget: Patch<Budget>) -> ApiResult<()> {
        if let Patch::Set(budget) = &budget {
            budget.check()?;
            ensure(spec.budget.is_some(), || {
                ApiError::invalid(
                    "`budget` can only be attached when a session is created: a session that has no budget cannot gain one, \
                     and removing a budget is permanent. A session's existing budget may be raised, lowered, or removed.",
                )
            })?;
            ensure(!self.totals.exhausts(budget), || {
                ApiError::invalid("`budget.max_list_cost` must be greater than the session's consumed list cost")
            })?;
        }
        budget.apply(&mut spec.budget);
        Ok(())
    }

    fn shows_running(&self, cx: &Context) -> bool {
        matches!(self.shown_status(cx.now, &cx.setup.settings), Status::Running | Status::Rescheduling)
    }

    /// Observed: a paused session counts as idle, and archiving adds no event.
    pub fn archive(&mut self, cx: &mut Context) -> ApiResult<()> {
        ensure(!self.shows_running(cx), || {
            let id = self.record.id;
            ApiError::invalid(format_args!(
                "Session {id} cannot be archived while its status is \"running\". Only pending or idle sessions may be archived."
            ))
            .hint(self.running_hint())
        })?;
        if self.status != Status::Terminated {
            self.shut_down(cx);
        }
        Ok(())
    }

    pub fn delete(&mut self, cx: &mut Context) -> ApiResult<()> {
        ensure(!self.shows_running(cx), || {
            ApiError::invalid("Cannot delete session while it is running. Send an interrupt event or wait for the session to complete.")
                .hint(self.running_hint())
        })?;
        let (id, fields) = (self.event_id(), object_of(&Event::Deleted));
        for thread in 0..self.threads.len() {
            self.append(thread, id, fields.clone(), Mark::StreamOnly, cx);
        }
        self.stop_for_good(cx);
        cx.notify("session.deleted", None);
        Ok(())
    }

    fn running_hint(&self) -> &'static str {
        if self.status == Status::Idle {
            "the session's status trails its idle event; retrieve the session until it no longer says running"
        } else {
            "interrupt the session, or wait for its turn to end"
        }
    }

    pub(super) fn shut_down(&mut self, cx: &mut Context) {
        self.record.archive(cx.now);
        self.stop_for_good(cx);
        cx.notify("session.status_terminated", None);
    }

    /// Ends the session with no event and no webhook.
    pub fn stop_for_good(&mut self, cx: &Context) {
        self.set_status(Status::Terminated, cx);
        (0..self.threads.len()).for_each(|thread| self.set_thread_status(thread, Status::Terminated, cx));
    }

    pub fn archive_thread(&mut self, thread: usize, cx: &mut Context) -> ApiResult<()> {
        ensure(thread != PRIMARY, || {
            ApiError::invalid("The primary thread cannot be archived; archive the session instead")
        })?;
        ensure(!self.is_running(thread), || {
            ApiError::invalid("Only an idle thread can be archived; interrupt it first")
        })?;
        self.threads[thread].archived_at.get_or_insert(cx.now);
        if self.threads[thread].status != Status::Terminated {
            self.terminate(thread, cx);
        }
        Ok(())
    }

    /// Ends every `hold` that the session has reached, and says how many there were.
    pub fn release(&mut self) -> usize {
        let mut released = 0;
        for thread in &mut self.threads {
            released +=
                usize::from(thread.request.as_mut().is_some_and(|request| std::mem::take(&mut request.is_held)));
            for call in thread.calls() {
                let call = &mut self.calls[call];
                released += usize::from(call.state == State::Cleared && std::mem::take(&mut call.is_held));
            }
        }
        released
    }

    /// Writes an event that the engine knows nothing about, and that changes nothing in it.
    pub fn emit(&mut self, fields: Object, cx: &Context) -> ApiResult<RawJson> {
        ensure(fields.get("type").is_some_and(|kind| kind.is_string()), || ApiError::field("type", "Field required"))?;
        ensure(self.status != Status::Terminated, || ApiError::mock(400, "the session is archived"))?;
        let id = self.event_id();
        Ok(self.append(PRIMARY, id, fields, Mark::Plain, cx))
    }
}

fn changed<'a, T: PartialEq>(old: &T, new: &'a T) -> Option<&'a T> {
    (old != new).then_some(new)
}
