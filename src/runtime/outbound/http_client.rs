//! The HTTP client for webhooks and evaluators.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Body, Client, RequestBuilder, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use url::Url;

/// In real time: advancing a clock must not fail a peer that is answering.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// Clients are built at first use, which keeps the start fast.
#[derive(Default)]
pub struct HttpClient {
    plain: OnceLock<Result<Client, String>>,
    secure: OnceLock<Result<Client, String>>,
}

impl HttpClient {
    /// Reaches this URL and no other: no proxy, and no redirect.
    pub fn post_json(&self, url: &Url, body: Body) -> Result<RequestBuilder, String> {
        let client = match url.scheme() {
            "https" => self.secure.get_or_init(|| build(Trust::SystemCertificates)),
            _ => self.plain.get_or_init(|| build(Trust::Nobody)),
        };
        Ok(client.clone()?.post(url.clone()).header("content-type", "application/json").body(body))
    }
}

/// Runs an exchange beside the connections. A peer must not be timed out, or called slow, because a strand is busy.
pub async fn off_the_strand<T: Send + 'static>(
    exchange: impl Future<Output = Result<T, String>> + Send + 'static,
) -> Result<T, String> {
    tokio::spawn(exchange).await.unwrap_or_else(|_| Err("the server is stopping".into()))
}

enum Trust {
    SystemCertificates,
    /// Plain HTTP must work on a machine that has no certificates.
    Nobody,
}

fn build(trust: Trust) -> Result<Client, String> {
    let tls = tls_config(trust).map_err(|error| error.to_string())?;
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
