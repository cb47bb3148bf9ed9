//! The latest requests and webhook deliveries of a workspace. Secrets are removed on the way out.

use std::collections::VecDeque;
use std::sync::Arc;

use reqwest::Method;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::RequestFault;
use super::meter::{Charge, Meter};
use crate::wire::id::Id;
use crate::wire::limits::{JOURNAL_BODY_BYTES, JOURNAL_ENTRIES};
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

const REDACTED: &str = "[redacted]";
const SECRET_WORDS: [&str; 6] = ["token", "secret", "password", "authorization", "api_key", "apikey"];

#[derive(Clone)]
pub struct Exchange {
    pub id: Id,
    pub at: Timestamp,
    pub is_webhook: bool,
    pub method: Method,
    /// With the query string. For a webhook, the receiver's URL.
    pub target: Box<str>,
    /// `None` if no response arrived.
    pub status: Option<u16>,
    pub body: Box<[u8]>,
    pub body_bytes: usize,
    pub error: Option<String>,
    pub fault: Option<RequestFault>,
}

impl Exchange {
    /// What is kept of a body: all of a small one, and none of a large one.
    pub fn kept(body: &[u8]) -> Box<[u8]> {
        if body.len() <= JOURNAL_BODY_BYTES { body.into() } else { Box::default() }
    }

    fn weight(&self) -> usize {
        let texts = [self.method.as_str(), &self.target, self.error.as_deref().unwrap_or_default()];
        2 * size_of::<Self>() + self.body.len() + texts.map(str::len).iter().sum::<usize>()
    }

    fn view(self) -> ExchangeView {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        // What is not JSON cannot be searched for secrets, so it is not shown.
        let mut body = serde_json::from_slice(&self.body).unwrap_or_default();
        redact(&mut body, path.contains("/credentials"));
        let pairs = form_urlencoded::parse(query.as_bytes()).map(|(key, value)| {
            let value = if is_secret(&key) { REDACTED.into() } else { value };
            (key, value)
        });
        ExchangeView {
            id: self.id,
            at: self.at,
            kind: if self.is_webhook { "webhook" } else { "request" },
            method: clip(self.method.as_str(), 20).into(),
            path: path.into(),
            query: form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish(),
            status: self.status,
            body,
            body_bytes: self.body_bytes,
            error: self.error,
            fault: serde_json::json!(self.fault),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct ExchangeView {
    id: Id,
    at: Timestamp,
    kind: &'static str,
    method: Box<str>,
    path: String,
    query: String,
    status: Option<u16>,
    /// Null if it was large, or not JSON.
    body: Value,
    body_bytes: usize,
    error: Option<String>,
    fault: Value,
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
    pub(super) fn new(meter: &Arc<Meter>) -> Self {
        Self { entries: VecDeque::new(), dropped: 0, meter: meter.clone(), charge: meter.charge(0) }
    }

    pub fn record(&mut self, exchange: Exchange) {
        let (added, mut freed) = (exchange.weight(), 0);
        let has_room = self.meter.has_spare_room();
        self.entries.push_back(exchange);
        while self.entries.len() > JOURNAL_ENTRIES || (!has_room && freed < added) {
            freed += self.entries.pop_front().map_or(added, |oldest| oldest.weight());
            self.dropped += 1;
        }
        self.charge.adjust(added, freed);
    }

    pub fn view(&self) -> JournalView {
        JournalView { data: self.entries.iter().cloned().map(Exchange::view).collect(), dropped: self.dropped }
    }
}

fn is_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
}

/// With `hides_all`, a secret stays hidden even under a misspelt key.
fn redact(value: &mut Value, hides_all: bool) {
    match value {
        Value::String(_) | Value::Number(_) if hides_all => *value = REDACTED.into(),
        Value::String(text) if text.starts_with("http") => {
            if let Some(url) =
                Url::parse(text).ok().filter(|url| url.authority().contains('@') || url.query().is_some())
            {
                *text = redact_url(&url);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, hides_all)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let is_label = field.is_string() && (key == "type" || key == "display_name");
                let is_count = field.is_number() && key.ends_with("tokens");
                redact(field, !is_label && (hides_all || (is_secret(key) && !is_count)));
            }
        }
        _ => {}
    }
}

/// Without its user, password and query string, any of which can be a secret.
pub fn redact_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
