//! Waits until a session pauses or ends. It changes nothing, so it hides no race of the client's.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::stop::{Ending, StopJson, describe, pause_json, paused_at};
use super::table::{LiveSession, Sessions};
use crate::engine::{Session, Settings, view};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;
use crate::workspace::executor::SerialExecutor;
use crate::workspace::state::Workspace;

const SESSIONS_DESCRIBED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopKind {
    /// A call waits for an answer.
    Pause,
    /// A turn is over and no other is sent, or the session is.
    Ending,
}

#[derive(Clone)]
pub struct Wanted {
    pub kind: StopKind,
    /// By default, any.
    pub session: Option<String>,
    pub after: Option<Timestamp>,
}

impl Wanted {
    fn is_of(&self, session: Id) -> bool {
        self.session.as_ref().is_none_or(|wanted| wanted == session.as_str())
    }

    fn is_late_enough(&self, at: Timestamp) -> bool {
        self.after.is_none_or(|after| after < at)
    }
}

/// `timeout` is in real time, as the test's own is.
pub async fn wait(executor: SerialExecutor<Workspace>, wanted: Wanted, timeout: Duration) -> ApiResult<StopJson> {
    let own = wanted.clone();
    if let Ok(result) =
        tokio::time::timeout(timeout, executor.wait_for(move |workspace| find(workspace, &own).transpose())).await
    {
        return result;
    }
    // With no time to wait, this is the first look.
    executor
        .run(move |workspace| find(workspace, &wanted)?.ok_or_else(|| timed_out(&workspace.sessions, &wanted, timeout)))
        .await
}

/// Of several, the newest session's.
fn find(workspace: &Workspace, wanted: &Wanted) -> ApiResult<Option<StopJson>> {
    ensure(!workspace.is_closed, || {
        ApiError::mock(409, "the workspace was reset, or the server stopped, during the wait")
    })?;
    let (candidates, now) = (candidates(&workspace.sessions, wanted), workspace.clock.now());
    // A run ends when its test returns, and is judged by what the client was shown.
    let must_be_shown = wanted.kind == StopKind::Ending && workspace.is_running_a_case();
    let of_live = |live: &&LiveSession| {
        if must_be_shown && !workspace.client.session(live.id).was_shown_the_ending(&live.session) {
            return None;
        }
        stop_of(&live.session, wanted, now, &workspace.setup.current.settings)
    };
    if let Some(stop) = candidates.iter().flatten().rev().find_map(of_live) {
        return Ok(Some(stop));
    }
    let mut deleted = workspace.sessions.endings_of_deleted.iter().filter(|ending| wanted.is_of(ending.session_id));
    if deleted.clone().next().is_none() {
        candidates?;
    }
    let ending = deleted.rfind(|ending| wanted.kind == StopKind::Ending && wanted.is_late_enough(ending.at));
    Ok(ending.map(|ending| ending.json(None)))
}

fn candidates<'a>(sessions: &'a Sessions, wanted: &Wanted) -> ApiResult<Vec<&'a LiveSession>> {
    match &wanted.session {
        Some(id) => Ok(vec![sessions.get(id)?]),
        None => Ok(sessions.all().filter(|live| !live.is_of_a_dream).collect()),
    }
}

fn stop_of(session: &Session, wanted: &Wanted, now: Timestamp, settings: &Settings) -> Option<StopJson> {
    match wanted.kind {
        StopKind::Pause => {
            let at = paused_at(session).filter(|at| wanted.is_late_enough(*at))?;
            Some(pause_json(session, at, now, settings))
        }
        StopKind::Ending => {
            let ending = Ending::of(session).filter(|ending| wanted.is_late_enough(ending.at))?;
            Some(ending.json(Some(view::session_view(session, now, settings))))
        }
    }
}

fn timed_out(sessions: &Sessions, wanted: &Wanted, timeout: Duration) -> ApiError {
    let live = candidates(sessions, wanted).unwrap_or_default();
    let newest = live.iter().rev().take(SESSIONS_DESCRIBED);
    let mut states: Vec<String> = newest.map(|live| format!("{} {}", live.id, describe(&live.session))).collect();
    if live.len() > SESSIONS_DESCRIBED {
        states.push(format!("and there are {} more", live.len() - SESSIONS_DESCRIBED));
    }
    if let Some(ending) = sessions.endings_of_deleted.iter().rfind(|ending| wanted.is_of(ending.session_id)) {
        states.push(format!("{} was deleted", ending.session_id));
    }
    if states.is_empty() {
        states.push("no session has been created with this key".into());
    }
    let kind = if wanted.kind == StopKind::Pause { "pause" } else { "ending" };
    let after = wanted.after.map(|after| format!(" after {after}")).unwrap_or_default();
    ApiError::mock(408, format_args!("no {kind}{after} came within {} ms: {}", timeout.as_millis(), states.join("; ")))
}
