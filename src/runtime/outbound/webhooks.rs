//! A workspace's webhook endpoints. Each delivery is a task of its own, so none delays anything.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::{Mutex, RwLock};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::delivery::{Endpoint, WebhookSender};
use crate::api::webhook::{self, Webhook, WebhookData};
use crate::engine::Settings;
use crate::runtime::control::SetupStore;
use crate::runtime::ids::UniqueIds;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};
use crate::wire::{check, limits};

const ENDPOINT_PREFIX: Prefix = Prefix::new("whep");
const EVENT_PREFIX: Prefix = Prefix::new("whe");
/// Under `reversed_webhooks`, the least time in which webhooks gather.
const REVERSING_MS: u64 = 50;

#[derive(Deserialize, JsonSchema)]
pub struct EndpointParams {
    url: String,
    /// The types to deliver. By default, all.
    events: Option<Vec<String>>,
    /// For a receiver that has read its secret already: `whsec_` and base64. By default, a new one.
    secret: Option<String>,
}

impl EndpointParams {
    pub fn for_all_types(url: String) -> Self {
        Self { url, events: None, secret: None }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct NewEndpoint {
    id: Id,
    /// Signs its deliveries. It is shown only here.
    pub secret: String,
}

struct Delivery {
    endpoint: Arc<Endpoint>,
    id: Id,
    body: String,
    copies: usize,
}

pub struct Webhooks {
    workspace: Id,
    endpoints: RwLock<Vec<Arc<Endpoint>>>,
    /// Gets the webhooks of every workspace.
    server_endpoint: Option<Arc<Endpoint>>,
    /// Under `reversed_webhooks`, oldest first.
    held_back: Arc<Mutex<Vec<Delivery>>>,
    sender: Arc<WebhookSender>,
    setup: Arc<SetupStore>,
    ids: Arc<UniqueIds>,
}

impl Webhooks {
    pub fn new(
        workspace: Id,
        server_endpoint: Option<Arc<Endpoint>>,
        sender: WebhookSender,
        setup: Arc<SetupStore>,
        ids: &Arc<UniqueIds>,
    ) -> Self {
        Self {
            workspace,
            endpoints: RwLock::default(),
            server_endpoint,
            held_back: Arc::default(),
            sender: Arc::new(sender),
            setup,
            ids: ids.clone(),
        }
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
        if self.has_endpoints() {
            self.send_data(webhook.data());
        }
    }

    /// Gives the event's id, or `None` if no endpoint wants it.
    pub fn send_data(&self, data: WebhookData) -> Option<Id> {
        let mut endpoints = self.endpoints.read().clone();
        endpoints.extend(self.server_endpoint.clone());
        endpoints.retain(|endpoint| endpoint.wants(data.kind));
        let id = self.ids.next(EVENT_PREFIX);
        if endpoints.is_empty() {
            return None;
        }
        if !self.sender.findings.check_room_for("A webhook") {
            return Some(id);
        }
        let body = data.body(id, self.workspace, self.sender.clock.now());
        let setup = self.setup.current();
        let Settings { duplicate_webhooks, webhook_delay_ms, reversed_webhooks, .. } = setup.settings;
        let copies = if duplicate_webhooks { 2 } else { 1 };
        for endpoint in endpoints {
            let delivery = Delivery { endpoint, id, body: body.clone(), copies };
            if reversed_webhooks {
                self.hold_back(delivery, webhook_delay_ms.max(REVERSING_MS));
            } else {
                self.deliver_after(webhook_delay_ms, || vec![delivery]);
            }
        }
        Some(id)
    }

    /// All that come before the first one's delay is over go with it.
    fn hold_back(&self, delivery: Delivery, delay_ms: u64) {
        let mut held_back = self.held_back.lock();
        held_back.push(delivery);
        if held_back.len() == 1 {
            let held_back = self.held_back.clone();
            self.deliver_after(delay_ms, move || held_back.lock().drain(..).rev().collect());
        }
    }

    /// One after the other, in a task of their own.
    fn deliver_after(&self, delay_ms: u64, deliveries: impl FnOnce() -> Vec<Delivery> + Send + 'static) {
        let sender = self.sender.clone();
        let mut busy = sender.clock.busy();
        let delivering = async move {
            if delay_ms > 0 {
                busy = busy.sleep(delay_ms).await;
                if sender.clock.is_stopped() {
                    return;
                }
            }
            for delivery in deliveries() {
                for _ in 0..delivery.copies {
                    busy = sender.deliver(&delivery.endpoint, delivery.id, &delivery.body, busy).await;
                }
            }
        };
        self.sender.clock.strand.spawn(delivering).detach();
    }

    pub fn copy_endpoints_from(&self, other: &Self) {
        *self.endpoints.write() = other.endpoints.read().clone();
    }
}

fn new_secret() -> String {
    let key = [Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat();
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

fn check_types(events: &[String]) -> ApiResult<()> {
    check::count("events", events.len(), 1, 100).map_err(ApiError::of_the_mock)?;
    for kind in events {
        webhook::find_type("events", kind)?;
    }
    Ok(())
}
