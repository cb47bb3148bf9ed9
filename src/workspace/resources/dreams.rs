//! Dreams as stored resources, and the scripts that wait for one. `workspace::dreams` plays them.

use std::sync::Arc;

use super::collection::{Shown, plain_items};
use super::state::Resources;
use crate::api::dream::Dream;
use crate::findings::{Finding, FindingRule};
use crate::model::DreamScript;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::Json;
use crate::wire::limits::DREAM_SCRIPTS;
use crate::wire::text::counted;

plain_items!(Dream);

impl Shown for Dream {
    type View = Self;

    fn json(&self) -> Json<Self> {
        Json::of(self)
    }
}

/// Gives how many then wait.
pub fn add_script(resources: &mut Resources, script: DreamScript) -> ApiResult<usize> {
    script.check()?;
    ensure(resources.dream_scripts.len() < DREAM_SCRIPTS, || {
        ApiError::mock(400, format_args!("at most {DREAM_SCRIPTS} scripts may wait for a dream"))
    })?;
    resources.dream_scripts.push_back(Arc::new(script));
    Ok(resources.dream_scripts.len())
}

pub fn take_script(resources: &mut Resources) -> Arc<DreamScript> {
    resources.dream_scripts.pop_front().unwrap_or_default()
}

pub fn finding_if_stopped(resources: &Resources) -> Option<Finding> {
    let waiting = Some(resources.dream_scripts.len()).filter(|waiting| *waiting > 0)?;
    let message = format!("No dream was created for {}.", counted(waiting, "dream script"));
    Some(Finding::new(FindingRule::UnusedScenario, message).with_fix("Post a script before its dream is created."))
}
