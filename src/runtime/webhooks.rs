//! Webhooks, signed as Standard Webhooks. Each delivery is a task of its own, so none delays anything.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use sha2::Sha256;
use tokio::sync::Semaphore;
use url::Url;
use uuid::Uuid;

use super::journal::Journal;
use super::outbound::describe;
use super::{Exchange, Shared, Shelved, Workspace, redact_url};
use crate::api::record::Resource;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{self, Id};
use crate::wire::{check, limits};

pub const ORGANIZATION_ID: &str = "00000000-0000-4000-8000-000000000001";

/// The service waits 5 to 120 seconds, which no test would.
const WAITS_BEFORE_ATTEMPTS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(400)];
const CONNECTIONS_PER_ENDPOINT: usize = 16;
const PENDING_DELIVERY_BYTES: usize = 4096;

const EVENT_TYPES: [&str; 24] = [
    "session.status_run_started",
    "session.status_idled",
    "session.status_rescheduled",
    "session.status_terminated",
    "session.budget_reached",
    "session.thread_created",
    "session.thread_idled",
    "session.thread_terminated",
    "session.outcome_evaluation_ended",
    "session.updated",
    "session.deleted",
    "agent.created",
    "agent.updated",
    "agent.archived",
    "environment.created",
    "environment.updated",
    "environment.archived",
    "environment.deleted",
    "vault.created",
    "vault.archived",
    "vault.deleted",
    "vault_credential.created",
    "vault_credential.archived",
    "vault_credential.deleted",
];

#[derive(Deserialize, JsonSchema)]
pub struct EndpointParams {
    url: String,
    /// The types to deliver. By default, all.
    events: Option<Vec<String>>,
}

pub struct Endpoint {
    url: Url,
    signer: Hmac<Sha256>,
    events: Option<Vec<String>>,
    connections: Semaphore,
}

impl Endpoint {
    /// `None` unless the secret is `whsec_` and base64.
    pub fn new(url: Url, secret: &str) -> Option<Self> {
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok().filter(|key| !key.is_empty())?;
        let connections = Semaphore::new(CONNECTIONS_PER_ENDPOINT);
        Some(Self { url, signer: Hmac::new_from_slice(&key).ok()?, events: None, connections })
    }

    async fn attempt(&self, shared: &Shared, id: Id, body: &str) -> Result<u16, String> {
        let _connection = self.connections.acquire().await;
        let timestamp = chrono::Utc::now().timestamp();
        let signature = self.signer.clone().chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();
        let request = (shared.outbound.post_json(&self.url, body.into())?)
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        request.send().await.map(|response| response.status().as_u16()).map_err(describe)
    }

    async fn deliver(&self, shared: &Shared, journal: &Mutex<Journal>, id: Id, body: &str) {
        let target = redact_url(&self.url);
        for wait in WAITS_BEFORE_ATTEMPTS {
            tokio::time::sleep(wait).await;
            let outcome = self.attempt(shared, id, body).await;
            let status = outcome.clone().ok();
            journal.lock().record(Exchange {
                id,
                at: shared.now(),
                is_webhook: true,
                method: reqwest::Method::POST,
                target: target.as_str().into(),
                status,
                body: Exchange::kept(body.as_bytes()),
                body_bytes: body.len(),
                error: outcome.err(),
                fault: None,
            });
            match status {
                Some(200..300) => return,
                // Documented: a redirect is neither followed nor retried.
                Some(300..400) => break,
                _ => {}
            }
        }
        tracing::warn!("webhook {id} was not delivered to {target}; the journal has each attempt");
    }
}

impl Workspace {
    /// Gives the endpoint's id and secret.
    pub fn add_webhook(&self, EndpointParams { url, events }: EndpointParams) -> ApiResult<(Id, String)> {
        let url = check::web_url("url", &url)?;
        check::count("events", events.as_ref().map_or(1, Vec::len), 1, 100)?;
        if let Some(unknown) = events.iter().flatten().find(|kind| !EVENT_TYPES.contains(&kind.as_str())) {
            return Err(ApiError::field(
                "events",
                format_args!("{unknown:?} is never sent; expected any of {}", EVENT_TYPES.join(", ")),
            ));
        }
        let secret = format!(
            "whsec_{}",
            BASE64_STANDARD.encode([Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat())
        );
        let mut webhooks = self.webhooks.write();
        ensure(webhooks.len() < limits::WEBHOOKS, || {
            ApiError::mock(400, format_args!("a workspace holds at most {} webhooks", limits::WEBHOOKS))
        })?;
        webhooks.extend(Endpoint::new(url, &secret).map(|endpoint| Arc::new(Endpoint { events, ..endpoint })));
        Ok((self.shared.unique_id(const { id::Prefix::new("whep") }), secret))
    }

    /// Says that a resource was `created`, `updated`, `archived` or `deleted`, where the service does.
    pub(super) fn announce<T: Shelved>(&self, item: &T, change: &str) {
        let is_it = |kind: &&str| kind.split_once('.') == Some((T::Kind::TYPE, change));
        if let Some(kind) = self.has_webhooks().then(|| EVENT_TYPES.into_iter().find(is_it)).flatten() {
            self.deliver(kind, item.key().0, item.vault_id().map(|vault| ("vault_id", vault)));
        }
    }

    fn has_webhooks(&self) -> bool {
        self.shared.config.webhook.is_some() || !self.webhooks.read().is_empty()
    }

    pub(super) fn deliver(&self, kind: &'static str, subject: Id, related: Option<(&str, Id)>) {
        if !self.has_webhooks() {
            return;
        }
        let mut data =
            json!({ "type": kind, "id": subject, "organization_id": ORGANIZATION_ID, "workspace_id": self.id });
        data[format!("{}_id", kind.split('.').next().unwrap_or_default())] = json!(subject);
        if let Some((field, id)) = related {
            data[field] = json!(id);
        }
        let id = self.shared.unique_id(const { id::Prefix::new("whe") });
        let body = json!({ "type": "event", "id": id, "created_at": self.shared.now(), "data": data }).to_string();
        let copies = if self.setup().settings.duplicate_webhooks { 2 } else { 1 };
        let webhooks = self.webhooks.read();
        let is_subscribed = |endpoint: &&Arc<Endpoint>| {
            endpoint.events.as_ref().is_none_or(|events| events.iter().any(|event| event == kind))
        };
        for endpoint in webhooks.iter().chain(&self.shared.config.webhook).filter(is_subscribed) {
            let (endpoint, shared, journal, body) =
                (endpoint.clone(), self.shared.clone(), self.journal.clone(), body.clone());
            let pending = shared.meter.charge(PENDING_DELIVERY_BYTES);
            tokio::spawn(async move {
                for _ in 0..copies {
                    endpoint.deliver(&shared, &journal, id, &body).await;
                }
                drop(pending);
            });
        }
    }
}
