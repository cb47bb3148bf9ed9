//! A workspace's webhook endpoints. Each delivery is a task of its own, so none delays anything.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::RwLock;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::delivery::{Endpoint, WebhookSender};
use crate::api::webhook::{WEBHOOK_TYPES, Webhook};
use crate::runtime::control::SetupStore;
use crate::runtime::ids::UniqueIds;
use crate::runtime::meter::Meter;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};
use crate::wire::{check, limits};

const ENDPOINT_PREFIX: Prefix = Prefix::new("whep");
const EVENT_PREFIX: Prefix = Prefix::new("whe");
const PENDING_DELIVERY_BYTES: usize = 4096;

#[derive(Deserialize, JsonSchema)]
pub struct EndpointParams {
    url: String,
    /// The types to deliver. By default, all.
    events: Option<Vec<String>>,
    /// For a receiver that has read its secret already: `whsec_` and base64. By default, a new one.
    secret: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct NewEndpoint {
    id: Id,
    /// Signs its deliveries. It is shown only here.
    secret: String,
}

pub struct Webhooks {
    workspace: Id,
    endpoints: RwLock<Vec<Arc<Endpoint>>>,
    /// Gets the webhooks of every workspace.
    server_endpoint: Option<Arc<Endpoint>>,
    sender: Arc<WebhookSender>,
    setup: Arc<SetupStore>,
    ids: Arc<UniqueIds>,
    meter: Arc<Meter>,
}

impl Webhooks {
    pub fn new(
        workspace: Id,
        server_endpoint: Option<Arc<Endpoint>>,
        sender: WebhookSender,
        setup: Arc<SetupStore>,
        ids: &Arc<UniqueIds>,
        meter: &Arc<Meter>,
    ) -> Self {
        let (ids, meter) = (ids.clone(), meter.clone());
        Self { workspace, endpoints: RwLock::default(), server_endpoint, sender: Arc::new(sender), setup, ids, meter }
    }

    pub fn add_endpoint(&self, EndpointParams { url, events, secret }: EndpointParams) -> ApiResult<NewEndpoint> {
        let url = check::web_url("url", &url)?;
        if let Some(events) = &events {
            check_types(events)?;
        }
        let mut endpoints = self.endpoints.write();
        if endpoints.len() >= limits::WEBHOOKS {
            return Err(ApiError::mock(400, format_args!("a workspace holds at most {} webhooks", limits::WEBHOOKS)));
        }
        let secret = secret.unwrap_or_else(new_secret);
        let endpoint = Endpoint::new(url, &secret, events);
        endpoints.push(Arc::new(endpoint.ok_or_else(|| ApiError::field("secret", "expected whsec_ and base64"))?));
        Ok(NewEndpoint { id: self.ids.next(ENDPOINT_PREFIX), secret })
    }

    pub fn has_endpoints(&self) -> bool {
        self.server_endpoint.is_some() || !self.endpoints.read().is_empty()
    }

    pub fn send(&self, webhook: Webhook) {
        if !self.has_endpoints() {
            return;
        }
        let id = self.ids.next(EVENT_PREFIX);
        let body = webhook.body(id, self.workspace, self.sender.clock.now());
        let copies = if self.setup.current().settings.duplicate_webhooks { 2 } else { 1 };
        let endpoints = self.endpoints.read().clone();
        for endpoint in endpoints.into_iter().chain(self.server_endpoint.clone()) {
            if endpoint.wants(webhook.kind) {
                self.spawn_delivery(endpoint, id, body.clone(), copies);
            }
        }
    }

    fn spawn_delivery(&self, endpoint: Arc<Endpoint>, id: Id, body: String, copies: usize) {
        let sender = self.sender.clone();
        let charge = self.meter.charge(PENDING_DELIVERY_BYTES);
        let mut busy = sender.clock.busy();
        tokio::spawn(async move {
            for _ in 0..copies {
                busy = sender.deliver(&endpoint, id, &body, busy).await;
            }
            drop(charge);
        });
    }
}

fn new_secret() -> String {
    let key = [Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat();
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

fn check_types(events: &[String]) -> ApiResult<()> {
    check::count("events", events.len(), 1, 100)?;
    if let Some(unknown) = events.iter().find(|kind| !WEBHOOK_TYPES.contains(&kind.as_str())) {
        let problem = format!("{unknown:?} is never sent; expected any of {}", WEBHOOK_TYPES.join(", "));
        return Err(ApiError::field("events", problem));
    }
    Ok(())
}
