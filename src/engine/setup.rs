//! What a test has arranged for the sessions of its workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::permission::Fallback;
use crate::permission::auto::AutoRule;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::{Object, object_of};
use crate::wire::{check, limits};

#[derive(Debug, Clone, Default)]
pub struct Setup {
    pub settings: Settings,
    /// In the order in which they are tried.
    pub rules: Vec<AutoRule>,
    pub fallback: Fallback,
    /// For the model.
    pub seed: u64,
}

/// Settings bring back the service's awkward sides.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How long a send, or a new subagent, waits for a stream to open before it is played.
    pub start_grace_ms: u64,
    /// How long an idle session stays idle after a message or an outcome, whatever the client asks.
    pub start_lag_ms: u64,
    /// The time that each model request takes.
    pub step_delay_ms: u64,
    /// The time before each delta of a preview. The model request lasts that much longer.
    pub delta_delay_ms: u64,
    /// The time before an answer takes effect. Until then, a message is refused.
    pub unblock_delay_ms: u64,
    /// The time before an interrupt takes effect.
    pub interrupt_delay_ms: u64,
    /// How long the session object still says `running` after an idle event.
    pub status_lag_ms: u64,
    /// How long after the idle event output files are listed.
    pub output_lag_ms: u64,
    /// After answers, one more idle event names the answered calls.
    pub stale_idles: bool,
    /// A subagent's `requires_action` idle comes before the calls that it names.
    pub late_subagent_calls: bool,
    /// A session that fails for good writes `session.status_terminated` twice.
    pub repeated_termination: bool,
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
    /// How long a webhook waits before its first attempt.
    pub webhook_delay_ms: u64,
    /// Webhooks that are sent close together arrive newest first.
    pub reversed_webhooks: bool,
    /// An MCP server fails, as a turn starts and when it is called, unless the session's vaults hold a valid credential for it.
    pub mcp_credentials: bool,
    /// A prompt that matches no scenario gets a turn that uses the agent's own tools, and no mere quote.
    pub improvise: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            start_grace_ms: 250,
            start_lag_ms: 0,
            step_delay_ms: 0,
            delta_delay_ms: 0,
            unblock_delay_ms: 0,
            interrupt_delay_ms: 0,
            status_lag_ms: 0,
            output_lag_ms: 0,
            stale_idles: false,
            late_subagent_calls: false,
            repeated_termination: false,
            page_size: None,
            legacy_events: false,
            future_values: false,
            ordered_answers: false,
            duplicate_webhooks: false,
            webhook_delay_ms: 0,
            reversed_webhooks: false,
            mcp_credentials: false,
            improvise: false,
        }
    }
}

impl Settings {
    /// The fields in which it differs from `other`.
    pub fn changes_from(&self, other: &Self) -> Object {
        let (mut own, other) = (object_of(self), object_of(other));
        own.retain(|name, value| other.get(name) != Some(value));
        own
    }

    /// A copy with the patch's fields replaced. Null goes back to the default.
    pub fn patched(&self, patch: &Value) -> ApiResult<Self> {
        let mut fields = object_of(self);
        fields.extend(decode::<Object>(patch)?);
        fields.retain(|_, value| !value.is_null());
        let settings: Self = decode(&Value::Object(fields))?;
        settings.check()?;
        Ok(settings)
    }

    fn check(&self) -> ApiResult<()> {
        for (field, delay) in [
            ("start_grace_ms", self.start_grace_ms),
            ("start_lag_ms", self.start_lag_ms),
            ("output_lag_ms", self.output_lag_ms),
            ("step_delay_ms", self.step_delay_ms),
            ("delta_delay_ms", self.delta_delay_ms),
            ("unblock_delay_ms", self.unblock_delay_ms),
            ("interrupt_delay_ms", self.interrupt_delay_ms),
            ("status_lag_ms", self.status_lag_ms),
            ("webhook_delay_ms", self.webhook_delay_ms),
        ] {
            check::range(field, delay, 0, limits::DELAY_MS).map_err(ApiError::of_the_mock)?;
        }
        check::range("page_size", self.page_size.unwrap_or(1), 1, 1000)
    }
}
