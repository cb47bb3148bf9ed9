//! Work items: a self-hosted environment's sessions, as its workers lease them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::api::file::Scope;
use crate::api::record::{Metadata, Resource};
use crate::api::session::SessionSpec;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

const DEFAULT_TTL_SECONDS: u32 = 300;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    Queued,
    Starting,
    Active,
    Stopping,
    Stopped,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Work {
    /// Observed: the session's id.
    pub id: Id,
    acknowledged_at: Option<Timestamp>,
    pub created_at: Timestamp,
    data: Option<Scope>,
    pub environment_id: Id,
    latest_heartbeat_at: Option<Timestamp>,
    pub metadata: Metadata,
    secret: (),
    started_at: Option<Timestamp>,
    pub state: WorkState,
    stop_requested_at: Option<Timestamp>,
    stopped_at: Option<Timestamp>,
    #[serde(rename = "type")]
    kind: &'static str,
    /// When a poll last handed out this item, while it is not acknowledged.
    #[serde(skip)]
    pub offered_at: Option<Timestamp>,
    #[serde(skip)]
    ttl_seconds: u32,
}

impl Work {
    pub fn queued(session: Id, environment_id: Id, created_at: Timestamp) -> Self {
        Self {
            id: session,
            acknowledged_at: None,
            created_at,
            data: Scope::session(session),
            environment_id,
            latest_heartbeat_at: None,
            metadata: Metadata::new(),
            secret: (),
            started_at: None,
            state: WorkState::Queued,
            stop_requested_at: None,
            stopped_at: None,
            kind: Self::TYPE,
            offered_at: None,
            ttl_seconds: DEFAULT_TTL_SECONDS,
        }
    }

    pub fn requeue(&mut self) {
        let metadata = std::mem::take(&mut self.metadata);
        *self = Self { metadata, ..Self::queued(self.id, self.environment_id, self.created_at) };
    }

    /// Takes the item back from a worker that has gone silent.
    pub fn expire_lease(&mut self, now: Timestamp) {
        let last_sign = self.latest_heartbeat_at.or(self.acknowledged_at);
        if last_sign.is_some_and(|time| time.plus_ms(u64::from(self.ttl_seconds) * 1000) <= now) {
            match self.state {
                WorkState::Starting | WorkState::Active => self.requeue(),
                WorkState::Stopping => self.halt(now),
                WorkState::Queued | WorkState::Stopped => {}
            }
        }
    }

    /// A repeated acknowledgement changes nothing: the SDK resends one whose response was lost.
    pub fn acknowledge(&mut self, now: Timestamp) {
        if self.state == WorkState::Queued {
            (self.state, self.acknowledged_at, self.offered_at) = (WorkState::Starting, Some(now), None);
        }
    }

    pub fn heartbeat(
        &mut self,
        expected: Option<&str>,
        ttl_seconds: Option<u32>,
        now: Timestamp,
    ) -> ApiResult<Heartbeat> {
        let lease_extended = !matches!(self.state, WorkState::Stopping | WorkState::Stopped);
        if lease_extended {
            let actual = self.latest_heartbeat_at.map_or("NO_HEARTBEAT".into(), |time| time.to_string());
            ensure(self.state != WorkState::Queued && expected.is_none_or(|expected| expected == actual), || {
                ApiError::new(412, "Heartbeat precondition failed")
                    .details(
                        json!({ "error_code": "heartbeat_precondition_failed", "current_state": self.lease(false) }),
                    )
                    .hint("acknowledge the item first, then send NO_HEARTBEAT, then echo each last_heartbeat")
            })?;
            (self.state, self.latest_heartbeat_at) = (WorkState::Active, Some(now));
            self.started_at.get_or_insert(now);
            self.ttl_seconds = ttl_seconds.unwrap_or(self.ttl_seconds);
        }
        Ok(self.lease(lease_extended))
    }

    fn lease(&self, lease_extended: bool) -> Heartbeat {
        let last_heartbeat = self.latest_heartbeat_at.map(|time| time.to_string()).unwrap_or_default();
        Heartbeat {
            last_heartbeat,
            lease_extended,
            state: self.state,
            ttl_seconds: self.ttl_seconds,
            kind: "work_heartbeat",
        }
    }

    /// Without `force`, a worker that holds the item learns of the stop from its next heartbeat.
    pub fn stop(&mut self, force: bool, now: Timestamp) {
        self.stop_requested_at.get_or_insert(now);
        match self.state {
            WorkState::Starting | WorkState::Active | WorkState::Stopping if !force => self.state = WorkState::Stopping,
            _ => self.halt(now),
        }
    }

    fn halt(&mut self, now: Timestamp) {
        self.state = WorkState::Stopped;
        self.stopped_at.get_or_insert(now);
    }
}

impl Resource for Work {
    const TYPE: &'static str = "work";
    const PREFIX: Prefix = SessionSpec::PREFIX;
    const NOUN: &'static str = "Work item";

    fn malformed(id: &str) -> ApiError {
        Self::not_found(id)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Heartbeat {
    last_heartbeat: String,
    lease_extended: bool,
    state: WorkState,
    ttl_seconds: u32,
    #[serde(rename = "type")]
    kind: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct QueueStats {
    pub depth: usize,
    pub oldest_queued_at: Option<Timestamp>,
    pub pending: usize,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub workers_polling: usize,
}
