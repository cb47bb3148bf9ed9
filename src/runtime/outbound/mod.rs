//! Calls out. The mock contacts only URLs that its user gave it.

mod config;
mod delivery;
mod evaluator;
mod http_client;
mod webhooks;

pub use self::config::Outbound;
pub use self::delivery::{Endpoint, WebhookSender};
pub use self::evaluator::{EvaluatorContext, Evaluators, ParsedLog};
pub use self::http_client::HttpClient;
pub use self::webhooks::{EndpointParams, NewEndpoint, Webhooks};
