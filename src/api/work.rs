//! Work items: a self-hosted environment's sessions, as its workers lease them.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::api::file::SessionReference;
use crate::api::record::{Metadata, Resource};
use crate::api::session::SessionSpec;
use crate::wire::error::{ApiError, ApiResult};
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

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StopMode {
    /// A worker that holds the item learns of the stop from its next heartbeat.
    Graceful,
    Forced,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Work {
    /// Observed: the session's id.
    pub id: Id,
    acknowledged_at: Option<Timestamp>,
    pub created_at: Timestamp,
    data: SessionReference,
    pub environment_id: Id,
    latest_heartbeat_at: Option<Timestamp>,
    pub metadata: Metadata,
    /// Only a poll shows it.
    secret: Option<String>,
    /// Observed: it is set when the item is queued.
    started_at: Timestamp,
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
            data: SessionReference::new(session),
            environment_id,
            latest_heartbeat_at: None,
            metadata: Metadata::new(),
            secret: None,
            started_at: created_at,
            state: WorkState::Queued,
            stop_requested_at: None,
            stopped_at: None,
            kind: Self::TYPE,
            offered_at: None,
            ttl_seconds: DEFAULT_TTL_SECONDS,
        }
    }

    /// As a poll hands it out, with the token that the worker then sends for this session.
    pub fn with_token(self, token: &str) -> Self {
        Self { secret: Some(BASE64_URL_SAFE.encode(json!({ "sessions_token": token }).to_string())), ..self }
    }

    /// Whether a poll may hand it out. An offer that nobody acknowledges lapses after `reclaim_ms`.
    pub fn can_be_offered(&self, reclaim_ms: u64, now: Timestamp) -> bool {
        self.state == WorkState::Queued && self.offered_at.is_none_or(|time| time.plus_ms(reclaim_ms) <= now)
    }

    pub fn requeue_if_stopped(&mut self) {
        if self.state == WorkState::Stopped {
            self.requeue();
        }
    }

    fn requeue(&mut self) {
        let metadata = std::mem::take(&mut self.metadata);
        *self = Self { metadata, ..Self::queued(self.id, self.environment_id, self.created_at) };
    }

    fn is_held(&self) -> bool {
        matches!(self.state, WorkState::Starting | WorkState::Active | WorkState::Stopping)
    }

    /// `None` unless a worker holds the item.
    pub fn lease_end(&self) -> Option<Timestamp> {
        if !self.is_held() {
            return None;
        }
        let last_sign_of_life = self.latest_heartbeat_at.or(self.acknowledged_at)?;
        Some(last_sign_of_life.plus_ms(u64::from(self.ttl_seconds) * 1000))
    }

    /// Takes the item back if its worker has gone silent.
    pub fn expire_lease(&mut self, now: Timestamp) {
        if self.lease_end().is_none_or(|end| now < end) {
            return;
        }
        if self.state == WorkState::Stopping {
            self.stop(StopMode::Forced, now);
        } else {
            self.requeue();
        }
    }

    /// Until the first heartbeat, a repeat changes nothing: the SDK resends one whose response was lost.
    pub fn acknowledge(&mut self, now: Timestamp) -> ApiResult<()> {
        if self.state == WorkState::Active {
            return Err(ApiError::new(409, "Work item is already active").hint("another worker may hold it"));
        }
        if self.state == WorkState::Queued {
            self.state = WorkState::Starting;
            self.acknowledged_at = Some(now);
            self.offered_at = None;
        }
        Ok(())
    }

    pub fn heartbeat(
        &mut self,
        expected: Option<&str>,
        ttl_seconds: Option<u32>,
        now: Timestamp,
    ) -> ApiResult<Heartbeat> {
        if matches!(self.state, WorkState::Stopping | WorkState::Stopped) {
            return Ok(self.unextended_lease());
        }
        let actual = self.latest_heartbeat_at.map_or("NO_HEARTBEAT".into(), |time| time.to_string());
        if self.state == WorkState::Queued || expected.is_some_and(|expected| expected != actual) {
            let mut lease = json!(self.unextended_lease());
            lease["last_heartbeat"] = json!(self.latest_heartbeat_at);
            let details = json!({ "error_code": "heartbeat_precondition_failed", "current_state": lease });
            return Err(ApiError::new(412, "Heartbeat precondition failed")
                .details(details)
                .hint("acknowledge the item first, then send NO_HEARTBEAT, then echo each last_heartbeat"));
        }
        self.state = WorkState::Active;
        self.latest_heartbeat_at = Some(now);
        self.ttl_seconds = ttl_seconds.unwrap_or(self.ttl_seconds);
        Ok(Heartbeat { lease_extended: true, ..self.unextended_lease() })
    }

    fn unextended_lease(&self) -> Heartbeat {
        Heartbeat {
            last_heartbeat: self.latest_heartbeat_at.map(|time| time.to_string()).unwrap_or_default(),
            lease_extended: false,
            state: self.state,
            ttl_seconds: self.ttl_seconds,
            kind: "work_heartbeat",
        }
    }

    pub fn stop(&mut self, mode: StopMode, now: Timestamp) {
        self.stop_requested_at.get_or_insert(now);
        if mode == StopMode::Graceful && self.is_held() {
            self.state = WorkState::Stopping;
            return;
        }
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
