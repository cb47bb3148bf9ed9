//! What the engine is handed, and what it hands back.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::file::NewFile;
use crate::permission::auto::AutoRule;
use crate::scenario::Scenario;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;
use crate::wire::{check, limits};

/// Settings bring back the service's awkward sides.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How long a send waits for a stream to open before it is played.
    pub start_grace_ms: u64,
    /// The time that each model request takes.
    pub step_delay_ms: u64,
    /// The time before an answer takes effect.
    pub unblock_delay_ms: u64,
    /// The time before an interrupt takes effect.
    pub interrupt_delay_ms: u64,
    /// How long the session object still says `running` after an idle event.
    pub status_lag_ms: u64,
    /// Caps every page.
    pub page_size: Option<u32>,
    /// Leaves `evaluation` out of tool events.
    pub legacy_events: bool,
    /// Uses an `evaluation.type` and a `reason_code` that no SDK knows.
    pub future_values: bool,
    /// An answer to a later call stays unprocessed until the earlier ones are answered.
    pub ordered_answers: bool,
    /// Delivers each webhook twice.
    pub duplicate_webhooks: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            start_grace_ms: 250,
            step_delay_ms: 0,
            unblock_delay_ms: 0,
            interrupt_delay_ms: 0,
            status_lag_ms: 0,
            page_size: None,
            legacy_events: false,
            future_values: false,
            ordered_answers: false,
            duplicate_webhooks: false,
        }
    }
}

impl Settings {
    pub fn check(&self) -> ApiResult<()> {
        for (field, delay) in [
            ("start_grace_ms", self.start_grace_ms),
            ("step_delay_ms", self.step_delay_ms),
            ("unblock_delay_ms", self.unblock_delay_ms),
            ("interrupt_delay_ms", self.interrupt_delay_ms),
            ("status_lag_ms", self.status_lag_ms),
        ] {
            check::range(field, delay, 0, limits::DELAY_MS)?;
        }
        check::range("page_size", self.page_size.unwrap_or(1), 1, 1000)
    }
}

/// What a test has arranged. Scenarios and rules are in the order in which they are tried.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    pub settings: Settings,
    pub scenarios: Vec<Arc<Scenario>>,
    pub rules: Vec<AutoRule>,
    /// Calls that no pin or rule decides become an [`Effect::Evaluate`].
    pub has_outside_evaluator: bool,
}

pub struct Context<'a> {
    pub now: Timestamp,
    pub setup: &'a Setup,
    /// A stream has asked for previews.
    pub wants_previews: bool,
    /// The weight past which the session must not grow.
    pub max_weight: usize,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Effect {
    /// Call `advance` again at this time.
    WakeAt(Timestamp),
    /// Ask the outside evaluator, and hand the answer to `handle_verdict`.
    Evaluate {
        ticket: Ticket,
        tool: String,
        is_builtin: bool,
        input: Value,
    },
    /// The call with this id has its verdict.
    Decided(Id),
    /// No scenario matched this message.
    Unmatched {
        event: Id,
        closest: String,
    },
    /// A scenario or an `@call` line could not be played.
    Unplayable {
        event: Id,
        cause: String,
    },
    Output(NewFile),
    /// A webhook is due.
    Notice {
        kind: &'static str,
        thread: Option<Id>,
    },
}

/// Names one call of one model request. A verdict for a request that has ended is dropped.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    pub thread: usize,
    pub(super) request: Id,
    pub(super) call: usize,
}

impl Context<'_> {
    /// The time after a delay, at which the engine will be woken. `None` for no delay.
    pub fn after(&mut self, delay_ms: u64) -> Option<Timestamp> {
        let due = (delay_ms > 0).then(|| self.now.plus_ms(delay_ms));
        self.effects.extend(due.map(Effect::WakeAt));
        due
    }

    pub(super) fn has_come(&self, due: Option<Timestamp>) -> bool {
        due.is_none_or(|due| due <= self.now)
    }

    pub(super) fn notify(&mut self, kind: &'static str, thread: Option<Id>) {
        self.effects.push(Effect::Notice { kind, thread });
    }
}
