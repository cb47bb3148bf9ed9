//! Whom the server calls for every workspace.

use std::sync::Arc;

use url::Url;

use super::delivery::Endpoint;
use crate::permission::auto::Evaluator;

#[derive(Default)]
pub struct Outbound {
    pub evaluator: Option<Arc<dyn Evaluator>>,
    pub evaluator_url: Option<Url>,
    pub webhook: Option<Arc<Endpoint>>,
}

impl Outbound {
    pub fn has_evaluator(&self) -> bool {
        self.evaluator.is_some() || self.evaluator_url.is_some()
    }
}
