//! Delivers one webhook to one endpoint, signed as Standard Webhooks.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use reqwest::Method;
use sha2::Sha256;
use tokio::sync::Semaphore;
use url::Url;

use super::http_client::{HttpClient, TIMEOUT, off_the_strand, root_cause};
use crate::contract::{Finding, FindingRule};
use crate::runtime::clock::{Busy, Clock};
use crate::runtime::control::{Exchange, ExchangeKind, FindingLog, Journal, KeptBody, Redaction, redact_url};
use crate::wire::id::Id;

/// The service waits 5 to 120 seconds, which no test would.
const RETRY_DELAYS_MS: [u64; 2] = [100, 400];
/// In real time. A guess: the service does not say how long it waits.
const SLOW: Duration = Duration::from_secs(2);
const CONNECTIONS_PER_ENDPOINT: usize = 16;

pub struct Endpoint {
    url: Url,
    signer: Hmac<Sha256>,
    /// The types that it gets. `None` is all.
    events: Option<Vec<String>>,
    connections: Semaphore,
    is_disabled: AtomicBool,
}

impl Endpoint {
    /// `None` unless the secret is `whsec_` and base64.
    pub fn new(url: Url, secret: &str, events: Option<Vec<String>>) -> Option<Self> {
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok().filter(|key| !key.is_empty())?;
        let signer = Hmac::new_from_slice(&key).ok()?;
        let connections = Semaphore::new(CONNECTIONS_PER_ENDPOINT);
        Some(Self { url, signer, events, connections, is_disabled: AtomicBool::new(false) })
    }

    /// Documented: a redirect is not followed, and disables the endpoint at once.
    fn disable(&self) {
        self.is_disabled.store(true, Ordering::Relaxed);
        tracing::warn!("the webhook endpoint {} answered with a redirect, and is disabled", redact_url(&self.url));
    }

    pub(super) fn wants(&self, kind: &str) -> bool {
        self.events.as_ref().is_none_or(|events| events.iter().any(|event| event == kind))
    }
}

pub struct WebhookSender {
    pub clock: Arc<Clock>,
    pub journal: Arc<Mutex<Journal>>,
    pub findings: Arc<FindingLog>,
    pub http: Arc<HttpClient>,
}

impl WebhookSender {
    /// The clock may move only between attempts.
    pub(super) async fn deliver(&self, endpoint: &Endpoint, id: Id, body: &str, mut busy: Busy) -> Busy {
        let mut delays = RETRY_DELAYS_MS.into_iter();
        while !endpoint.is_disabled.load(Ordering::Relaxed) {
            let result = self.attempt(endpoint, id, body).await;
            self.record(endpoint, id, body, &result);
            match (result, delays.next()) {
                (Ok(200..300), _) => return busy,
                (Ok(300..400), _) => {
                    endpoint.disable();
                    break;
                }
                (_, None) => break,
                (_, Some(delay_ms)) => busy = busy.sleep(delay_ms).await,
            }
        }
        tracing::warn!("webhook {id} was not delivered to {}; the journal has each attempt", redact_url(&endpoint.url));
        busy
    }

    /// Gives the status, or why there is none.
    async fn attempt(&self, endpoint: &Endpoint, id: Id, body: &str) -> Result<u16, String> {
        let _connection = endpoint.connections.acquire().await;
        // In real time, or the SDKs would refuse the signature.
        let timestamp = chrono::Utc::now().timestamp();
        let signature =
            endpoint.signer.clone().chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();
        let request = (self.http.post_json(&endpoint.url, body.to_owned().into())?)
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        let mut sending = pin!(off_the_strand(async { request.send().await.map_err(root_cause) }));
        let response = match tokio::time::timeout(SLOW, &mut sending).await {
            Ok(response) => response,
            Err(_) => {
                self.note_slow(endpoint);
                sending.await
            }
        };
        Ok(response?.status().as_u16())
    }

    fn note_slow(&self, endpoint: &Endpoint) {
        let (url, slow, limit) = (redact_url(&endpoint.url), SLOW.as_secs(), TIMEOUT.as_secs());
        let message = format!("{url} had not answered a webhook after {slow} s. An attempt fails after {limit} s.");
        self.findings.add_and_log(Finding::new(FindingRule::SlowWebhook, message));
    }

    fn record(&self, endpoint: &Endpoint, id: Id, body: &str, result: &Result<u16, String>) {
        let now = self.clock.now();
        let exchange = Exchange {
            id,
            began_at: now,
            at: now,
            kind: ExchangeKind::Webhook,
            method: Method::POST,
            target: redact_url(&endpoint.url).into(),
            status: result.clone().ok(),
            body: KeptBody::of(body.as_bytes(), Redaction::SecretFields),
            error: result.clone().err(),
            fault: None,
        };
        self.journal.lock().record(exchange);
    }
}
