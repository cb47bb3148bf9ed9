//! The latest requests and webhook deliveries of a workspace. Secrets are removed on the way out.
//!
//! The log is bounded, so it is only for people. No finding or result may depend on it.

use std::collections::VecDeque;
use std::sync::Arc;

use reqwest::Method;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::wire::chunks::LongJson;
use crate::wire::fault::RequestFault;
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::limits::{LOGGED_BODY_BYTES, LOGGED_REQUESTS};
use crate::wire::redact::{Redaction, redact_body, redact_query, redact_text};
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

pub struct Exchange {
    pub id: Id,
    /// Ahead of the events that it caused.
    pub began_at: Timestamp,
    pub at: Timestamp,
    pub kind: ExchangeKind,
    pub method: Method,
    /// With the query string. For a webhook, the receiver's URL.
    pub target: Box<str>,
    /// `None` if no response arrived.
    pub status: Option<u16>,
    pub body: KeptBody,
    pub error: Option<String>,
    pub fault: Option<RequestFault>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExchangeKind {
    Request,
    Webhook,
}

/// All of a small body, and only the size of a large one.
pub struct KeptBody {
    bytes: Box<[u8]>,
    size: usize,
    redaction: Redaction,
}

impl KeptBody {
    pub fn of(body: &[u8], redaction: Redaction) -> Self {
        let bytes = if body.len() <= LOGGED_BODY_BYTES { body.into() } else { Box::default() };
        Self { bytes, size: body.len(), redaction }
    }

    /// What is not JSON cannot be searched for secrets, so it is not shown.
    fn view(&self) -> Option<Value> {
        let mut body = serde_json::from_slice(&self.bytes).ok()?;
        redact_body(&mut body, self.redaction);
        Some(body)
    }
}

impl Exchange {
    /// Whether it names the session, or is the request that created it.
    pub fn is_about(&self, session: Id, created_at: Timestamp) -> bool {
        match self.kind {
            ExchangeKind::Webhook => str::from_utf8(&self.body.bytes).is_ok_and(|body| body.contains(session.as_str())),
            ExchangeKind::Request if self.target.contains(session.as_str()) => true,
            ExchangeKind::Request => {
                let is_create = self.target.split('?').next() == Some("/v1/sessions");
                (self.began_at..self.at).contains(&created_at) && self.method == Method::POST && is_create
            }
        }
    }

    pub fn kept_bytes(&self) -> usize {
        self.target.len() + self.body.bytes.len()
    }

    pub fn view(&self) -> ExchangeView {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        ExchangeView {
            id: self.id,
            at: self.at,
            kind: self.kind,
            method: clip(self.method.as_str(), 20).into(),
            path: redact_text(path),
            query: redact_query(query),
            status: self.status,
            body: self.body.view(),
            body_bytes: self.body.size,
            error: self.error.as_deref().map(redact_text),
            fault: self.fault.clone(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ExchangeView {
    id: Id,
    at: Timestamp,
    kind: ExchangeKind,
    method: Box<str>,
    path: String,
    query: String,
    status: Option<u16>,
    /// Null if it was large, or not JSON.
    body: Option<Value>,
    body_bytes: usize,
    error: Option<String>,
    fault: Option<RequestFault>,
}

#[derive(Serialize, JsonSchema)]
pub struct RequestLogView {
    /// Oldest first.
    data: Vec<ExchangeView>,
    dropped: u64,
}

#[derive(Default)]
pub struct RequestLog {
    entries: VecDeque<Arc<Exchange>>,
    /// How many have ever been among the entries.
    kept: u64,
    dropped: u64,
}

impl RequestLog {
    pub(super) fn add(&mut self, exchange: Exchange, has_room: bool) {
        if self.entries.len() == LOGGED_REQUESTS {
            self.entries.pop_front();
            self.dropped += 1;
        }
        if has_room {
            self.entries.push_back(Arc::new(exchange));
            self.kept += 1;
        } else {
            self.dropped += 1;
        }
    }

    /// The entries whose number is higher, each with its own. They count from 1.
    pub fn after(&self, number: u64) -> Vec<(u64, Arc<Exchange>)> {
        let numbered = (self.kept + 1 - self.entries.len() as u64..).zip(&self.entries);
        numbered.filter(|(own, _)| *own > number).map(|(own, exchange)| (own, exchange.clone())).collect()
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn view(&self) -> LongJson<RequestLogView> {
        let views = self.entries.clone().into_iter().map(|exchange| RawJson::of(&exchange.view()));
        LongJson::of(&RequestLogView { data: Vec::new(), dropped: self.dropped }).with_list("data", views)
    }
}
