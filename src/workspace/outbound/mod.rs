//! Calls out. The mock contacts only URLs that its user gave it.

mod endpoint;
mod evaluator;
mod http_client;

pub use self::endpoint::{Delivery, Endpoint, EndpointParams, NewEndpoint, SLOW, Webhooks};
pub use self::evaluator::{EvaluatorContext, Evaluators, ParsedLog};
pub use self::http_client::{HttpClient, TIMEOUT};
