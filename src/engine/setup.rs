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

/// Most settings reproduce a delay or a race that the real API shows only sometimes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// A message, or a new subagent, waits this long for the client to open a stream.
    pub start_grace_ms: u64,
    /// A session stays idle this long after a message, so a poll finds the end of the previous turn.
    pub start_lag_ms: u64,
    /// Each model request takes this long.
    pub step_delay_ms: u64,
    /// Each delta of a preview, which has three words, takes this long.
    pub delta_delay_ms: u64,
    /// An answer to a call takes effect after this long. Until then, the session refuses messages.
    pub unblock_delay_ms: u64,
    /// An interrupt takes effect after this long.
    pub interrupt_delay_ms: u64,
    /// The session object says `running` this long after an idle event, so archiving is refused.
    pub status_lag_ms: u64,
    /// Output files appear in the list this long after the idle event.
    pub output_lag_ms: u64,
    /// After the client has answered, one more idle event lists the answered calls.
    pub stale_idles: bool,
    /// A subagent's `requires_action` event comes before the calls that it lists.
    pub late_subagent_calls: bool,
    /// After a terminal error, the session writes `session.status_terminated` twice.
    pub repeated_termination: bool,
    /// No page of a list has more items than this.
    pub page_size: Option<u32>,
    /// Tool events have no `evaluation`.
    pub legacy_events: bool,
    /// Every reason code is `future_reason`, and an evaluation without one has the type `future_policy`.
    pub future_values: bool,
    /// An answer to a call stays unprocessed until the earlier calls are answered.
    pub ordered_answers: bool,
    /// Each webhook arrives twice.
    pub duplicate_webhooks: bool,
    /// Each webhook waits this long before its first attempt.
    pub webhook_delay_ms: u64,
    /// Webhooks gather for `webhook_delay_ms`, or for 50 ms, and then arrive newest first.
    pub reversed_webhooks: bool,
    /// Unless a vault holds its credential, an MCP server causes a `session.error` as each turn starts, and its calls fail.
    pub mcp_credentials: bool,
    /// When no scenario matches a message, the mock makes up a turn with the agent's own tools.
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
