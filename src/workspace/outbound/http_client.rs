//! The HTTP client for webhooks, evaluators and a service's `--ready`.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Body, Client, Method, RequestBuilder, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use url::Url;

/// In real time: advancing a clock must not fail a peer that is answering.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// Clients are built at first use, which keeps the start fast.
#[derive(Default)]
pub struct HttpClient {
    plain: OnceCell<Result<Client, String>>,
    secure: OnceCell<Result<Client, String>>,
}

impl HttpClient {
    pub async fn post_json(&self, url: &Url, body: Body) -> Result<RequestBuilder, String> {
        Ok(self.request(Method::POST, url).await?.header("content-type", "application/json").body(body))
    }

    #[cfg(feature = "cli")]
    pub async fn status_of_get(&self, url: &Url) -> Result<u16, String> {
        Ok(self.request(Method::GET, url).await?.send().await.map_err(root_cause)?.status().as_u16())
    }

    /// Reaches this URL and no other: no proxy, and no redirect.
    async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, String> {
        let client = match url.scheme() {
            "https" => self.secure.get_or_init(|| build(Trust::SystemCertificates)).await,
            _ => self.plain.get_or_init(|| build(Trust::Nobody)).await,
        };
        Ok(client.clone()?.request(method, url.clone()))
    }
}

enum Trust {
    SystemCertificates,
    /// Plain HTTP must work on a machine that has no certificates.
    Nobody,
}

async fn build(trust: Trust) -> Result<Client, String> {
    // Reading the system's certificates takes a moment.
    let tls = spawn_blocking(|| tls_config(trust))
        .await
        .map_err(|error| error.to_string())?
        .map_err(|error| error.to_string())?;
    let builder = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(TIMEOUT);
    builder.tls_backend_preconfigured(tls).build().map_err(root_cause)
}

/// The provider is named here, because the process's default belongs to the program that embeds the mock.
fn tls_config(trust: Trust) -> Result<ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and builds far faster than aws-lc")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match trust {
        Trust::SystemCertificates => builder.with_platform_verifier()?,
        Trust::Nobody => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

/// Without the URL, which can carry a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return timed_out();
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

pub fn timed_out() -> String {
    format!("no answer within {} s", TIMEOUT.as_secs())
}
