//! The setting `stale_idles`: after answers, one more idle event names the calls that they have answered.

use super::status::{go_idle, go_running, write_session_idle};
use crate::api::session::Status;
use crate::api::session::event::StopReason;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Queued, Recipient};
use crate::engine::session::Session;
use crate::wire::id::Id;

/// What the session and its primary said before the answers.
pub struct StaleIdle {
    event_ids: Vec<Id>,
    reason_of_primary: StopReason,
}

impl StaleIdle {
    /// Call it before the first answer takes effect. `None` unless a stale idle is due.
    pub fn begin(session: &mut Session, first: &Queued, cx: &mut Context) -> Option<Self> {
        if !cx.setup.settings.stale_idles || session.status() != Status::Idle {
            return None;
        }
        let reason_of_primary = session.threads[PRIMARY].stop_reason()?.clone();
        let event_ids = session.blocking_ids();
        let is_for_subagent = matches!(first.recipient, Recipient::Call(call) if session.calls[call].thread != PRIMARY);
        if is_for_subagent && reason_of_primary == StopReason::EndTurn {
            // Observed: the primary wakes to pass the answer on.
            go_running(session, PRIMARY, cx);
        }
        Some(Self { event_ids, reason_of_primary })
    }

    pub fn write(self, session: &mut Session, cx: &mut Context) {
        if session.threads[PRIMARY].is_active() {
            resume_answered_subagents(session, cx);
        }
        session.threads[PRIMARY].owe_idle_event();
        go_idle(session, PRIMARY, self.reason_of_primary, cx);
        write_session_idle(session, StopReason::RequiresAction { event_ids: self.event_ids }, cx);
    }
}

/// Observed: they work on while the session says that it is idle.
fn resume_answered_subagents(session: &mut Session, cx: &mut Context) {
    for subagent in session.threads.subagents() {
        let thread = &session.threads[subagent];
        let was_paused = matches!(thread.stop_reason(), Some(StopReason::RequiresAction { .. }));
        if was_paused && !thread.current_calls().any(|call| session.calls[call].is_blocking()) {
            go_running(session, subagent, cx);
        }
    }
}
