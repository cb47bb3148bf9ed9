//! Webhook endpoints, and one attempt to deliver to one, signed as Standard Webhooks.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use tokio::sync::Semaphore;
use url::Url;
use uuid::Uuid;

use super::http_client::{HttpClient, root_cause};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix, UniqueIds};
use crate::wire::redact::redact_url;
use crate::wire::{check, limits};

const ENDPOINT_PREFIX: Prefix = Prefix::new("whep");
/// In real time. A guess: the service does not say how long it waits.
pub const SLOW: Duration = Duration::from_secs(2);
const CONNECTIONS_PER_ENDPOINT: usize = 16;

pub struct Endpoint {
    pub url: Url,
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
    pub fn disable(&self) {
        self.is_disabled.store(true, Ordering::Relaxed);
        tracing::warn!("the webhook endpoint {} answered with a redirect, and is disabled", redact_url(&self.url));
    }

    pub fn wants(&self, kind: &str) -> bool {
        self.events.as_ref().is_none_or(|events| events.iter().any(|event| event == kind))
    }

    pub fn is_disabled(&self) -> bool {
        self.is_disabled.load(Ordering::Relaxed)
    }

    /// Gives the status, or why there is none. It calls `on_slow` once the answer is overdue, and waits on.
    pub async fn post(&self, http: &HttpClient, id: Id, body: String, on_slow: impl FnOnce()) -> Result<u16, String> {
        let _connection = self.connections.acquire().await;
        // In real time, or the SDKs would refuse the signature.
        let timestamp = chrono::Utc::now().timestamp();
        let signature = self.signer.clone().chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();
        let request = (http.post_json(&self.url, body.into()).await?)
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        let mut sending = pin!(request.send());
        let response = match tokio::time::timeout(SLOW, &mut sending).await {
            Ok(response) => response,
            Err(_) => {
                on_slow();
                sending.await
            }
        };
        Ok(response.map_err(root_cause)?.status().as_u16())
    }
}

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

/// One webhook, on its way to one endpoint.
#[derive(Clone)]
pub struct Delivery {
    pub endpoint: Arc<Endpoint>,
    pub id: Id,
    pub body: String,
}

/// Those of one workspace.
#[derive(Default)]
pub struct Webhooks {
    pub endpoints: Vec<Arc<Endpoint>>,
    /// Under `reversed_webhooks`, newest first.
    pub held_back: VecDeque<Delivery>,
}

impl Webhooks {
    pub fn add_endpoint(&mut self, params: EndpointParams, ids: &UniqueIds) -> ApiResult<NewEndpoint> {
        let EndpointParams { url, events, secret } = params;
        let url = check::web_url("url", &url)?;
        if let Some(events) = &events {
            check_types(events)?;
        }
        if self.endpoints.len() >= limits::WEBHOOKS {
            return Err(ApiError::mock(400, format_args!("a workspace holds at most {} webhooks", limits::WEBHOOKS)));
        }
        let secret = secret.unwrap_or_else(new_secret);
        let endpoint = Endpoint::new(url, &secret, events);
        self.endpoints.push(Arc::new(endpoint.ok_or_else(|| ApiError::field("secret", "expected whsec_ and base64"))?));
        Ok(NewEndpoint { id: ids.next(ENDPOINT_PREFIX), secret })
    }
}

fn new_secret() -> String {
    let key = [Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat();
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

fn check_types(events: &[String]) -> ApiResult<()> {
    check::count("events", events.len(), 1, 100).map_err(ApiError::of_the_mock)?;
    for kind in events {
        crate::api::webhook::find_type("events", kind)?;
    }
    Ok(())
}
