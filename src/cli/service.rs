//! The flags for a client that is a service.

use std::net::SocketAddr;
use std::sync::Arc;

use clap::{ArgGroup, Args};
use url::Url;

use super::output::Failure;
use super::serve::{parse_url, resolve_address, webhook_endpoint};
use crate::harness::ServiceSetup;
use crate::workspace::Endpoint;

const DEFAULT_KEY: &str = "agents-mock-service";

#[derive(Args)]
#[command(next_help_heading = "For a service", group = ArgGroup::new("any_service").multiple(true))]
pub struct ServiceArgs {
    /// Starts your service with this shell command, once for all runs. The command after `--` must then start one task
    #[arg(long, value_name = "CMD", group = "any_service")]
    service: Option<String>,
    /// Waits until a GET of this URL gives a status below 500
    #[arg(long, value_name = "URL", requires = "any_service", value_parser = |text: &str| parse_url("the URL", text))]
    ready: Option<Url>,
    /// Runs this shell command in place of the person who approves the call $AGENTS_MOCK_CALL_ID
    #[arg(long, value_name = "CMD")]
    pub answer: Option<String>,
    /// Tells the mock your service's API key. Use it without --service if something else starts the service
    #[arg(long, value_name = "KEY", group = "any_service", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    api_key: Option<String>,
    /// Sets the address on which the mock listens
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// Sets the port on which the mock listens. The default is a free one
    #[arg(long)]
    port: Option<u16>,
    /// Sends webhooks to your service at this URL
    #[arg(long, value_name = "URL", requires_all = ["any_service", "webhook_secret"])]
    webhook_url: Option<String>,
    /// Signs webhooks with this `whsec_` secret. Your service gets it in ANTHROPIC_WEBHOOK_SIGNING_KEY
    #[arg(long, value_name = "SECRET", requires = "webhook_url")]
    webhook_secret: Option<String>,
}

impl ServiceArgs {
    /// `None` if the client is a command.
    pub fn setup(&self) -> Option<ServiceSetup> {
        self.is_a_service().then(|| ServiceSetup {
            command: self.service.clone(),
            ready: self.ready.clone(),
            key: self.api_key.as_deref().unwrap_or(DEFAULT_KEY).into(),
            webhook_secret: self.webhook_secret.clone(),
        })
    }

    pub fn is_a_service(&self) -> bool {
        self.service.is_some() || self.api_key.is_some()
    }

    pub fn is_started_by_the_mock(&self) -> bool {
        self.service.is_some() || self.api_key.is_none()
    }

    pub fn address(&self) -> Result<SocketAddr, Failure> {
        if !self.is_started_by_the_mock() && self.port.is_none() {
            return Err("--api-key without --service needs --port, so that the service can find the mock".into());
        }
        resolve_address(&self.host, self.port.unwrap_or(0))
    }

    pub fn webhook(&self) -> Result<Option<Arc<Endpoint>>, Failure> {
        webhook_endpoint(self.webhook_url.as_deref(), self.webhook_secret.as_deref())
    }

    /// As a command would give them again, but for the secrets.
    pub fn words(&self) -> Vec<String> {
        let flags = [
            ("--service", self.service.clone()),
            ("--ready", self.ready.as_ref().map(Url::to_string)),
            ("--answer", self.answer.clone()),
            ("--api-key", self.api_key.as_ref().map(|_| "KEY".into())),
            ("--host", Some(self.host.clone()).filter(|host| host != "127.0.0.1")),
            ("--port", self.port.map(|port| port.to_string())),
            ("--webhook-url", self.webhook_url.clone()),
            ("--webhook-secret", self.webhook_secret.as_ref().map(|_| "SECRET".into())),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
    }
}
