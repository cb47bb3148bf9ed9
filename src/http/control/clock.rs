//! The workspace's clock.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::extract::Body;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::Later;
use crate::http::request::Request;
use crate::runtime::deployments;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::time::Timestamp;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /_mock/clock", "The workspace's time", Handling::CONTROL, read),
        Operation::new("POST /_mock/clock", "Advance it, and fire what falls due", Handling::CONTROL, advance)
            .needs_no_room(),
    ]
}

#[derive(Serialize, JsonSchema)]
struct ClockView {
    now: Timestamp,
}

fn read(request: &Request, (): ()) -> ApiResult<Json<ClockView>> {
    Ok(Json::of(&ClockView { now: request.workspace()?.clock.now() }))
}

#[derive(Deserialize, JsonSchema)]
struct ClockAdvance {
    advance_ms: u64,
}

fn advance(request: &Request, Body(ClockAdvance { advance_ms }): Body<ClockAdvance>) -> ApiResult<Later<ClockView>> {
    deployments::check_advance(request.workspace()?, advance_ms)?;
    deployments::start_dormant_schedules(request.workspace()?);
    let clock = request.workspace()?.clock.clone();
    let advancing = clock.advance(advance_ms)?;
    Ok(Later(Box::pin(async move {
        advancing.await;
        Ok(Json::of(&ClockView { now: clock.now() }))
    })))
}
