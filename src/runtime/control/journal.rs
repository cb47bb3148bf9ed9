//! The latest requests and webhook deliveries of a workspace. Secrets are removed on the way out.

use std::collections::VecDeque;
use std::sync::Arc;

use reqwest::Method;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::redact::{Redaction, redact_body, redact_query};
use crate::contract::fault::RequestFault;
use crate::runtime::meter::{Charge, Meter};
use crate::wire::id::Id;
use crate::wire::limits::{JOURNAL_BODY_BYTES, JOURNAL_ENTRIES};
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

pub struct Exchange {
    pub id: Id,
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
        let bytes = if body.len() <= JOURNAL_BODY_BYTES { body.into() } else { Box::default() };
        Self { bytes, size: body.len(), redaction }
    }

    /// What is not JSON cannot be searched for secrets, so it is not shown.
    fn view(&self) -> Value {
        let mut body = serde_json::from_slice(&self.bytes).unwrap_or_default();
        redact_body(&mut body, self.redaction);
        body
    }
}

impl Exchange {
    fn estimated_bytes(&self) -> usize {
        let texts = [self.method.as_str(), &self.target, self.error.as_deref().unwrap_or_default()];
        2 * size_of::<Self>() + self.body.bytes.len() + texts.map(str::len).iter().sum::<usize>()
    }

    fn view(&self) -> ExchangeView {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        ExchangeView {
            id: self.id,
            at: self.at,
            kind: self.kind,
            method: clip(self.method.as_str(), 20).into(),
            path: path.into(),
            query: redact_query(query),
            status: self.status,
            body: self.body.view(),
            body_bytes: self.body.size,
            error: self.error.clone(),
            fault: self.fault.clone(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct ExchangeView {
    id: Id,
    at: Timestamp,
    kind: ExchangeKind,
    method: Box<str>,
    path: String,
    query: String,
    status: Option<u16>,
    /// Null if it was large, or not JSON.
    body: Value,
    body_bytes: usize,
    error: Option<String>,
    fault: Option<RequestFault>,
}

#[derive(Serialize, JsonSchema)]
pub struct JournalView {
    /// Oldest first.
    data: Vec<ExchangeView>,
    dropped: u64,
}

pub struct Journal {
    entries: VecDeque<Exchange>,
    dropped: u64,
    meter: Arc<Meter>,
    charge: Charge,
}

impl Journal {
    pub fn new(meter: &Arc<Meter>) -> Self {
        Self { entries: VecDeque::new(), dropped: 0, meter: meter.clone(), charge: meter.charge(0) }
    }

    /// With no room to spare, older entries make way for the new one.
    pub fn record(&mut self, exchange: Exchange) {
        let added = exchange.estimated_bytes();
        let must_free = if self.meter.has_spare_room() { 0 } else { added };
        self.entries.push_back(exchange);
        let mut freed = 0;
        while self.entries.len() > JOURNAL_ENTRIES || freed < must_free {
            let Some(oldest) = self.entries.pop_front() else { break };
            freed += oldest.estimated_bytes();
            self.dropped += 1;
        }
        self.charge.adjust(added, freed);
    }

    pub fn has_acknowledged_webhook(&self) -> bool {
        self.entries.iter().any(|entry| matches!((entry.kind, entry.status), (ExchangeKind::Webhook, Some(200..300))))
    }

    pub fn view(&self) -> JournalView {
        JournalView { data: self.entries.iter().map(Exchange::view).collect(), dropped: self.dropped }
    }
}
