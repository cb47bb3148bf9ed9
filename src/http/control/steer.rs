//! What a test does while its client runs.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::session::logged::SessionEvent;
use crate::api::webhook::WebhookOnDemand;
use crate::engine::{holds, lifecycle};
use crate::http::extract::Body;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::{Json, Object};

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /_mock/sessions/{session_id}/release", "End a hold", Handling::CONTROL, release)
            .needs_no_room(),
        Operation::new("POST /_mock/sessions/{session_id}/emit", "Push a raw event", Handling::CONTROL, emit),
        Operation::new("POST /_mock/webhooks/send", "Send a webhook of any type", Handling::CONTROL, send_webhook),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Released {
    /// How many holds were ended.
    released: usize,
}

fn release(request: &Request, (): ()) -> ApiResult<Json<Released>> {
    let released = request.session()?.catch_up_and_change(|session, _| holds::release_all(session));
    if released == 0 {
        return Err(ApiError::mock(400, "the session has not reached a hold"));
    }
    Ok(Json::of(&Released { released }))
}

fn emit(request: &Request, Body(event): Body<Object>) -> ApiResult<Json<SessionEvent>> {
    request.session()?.catch_up_and_change(|session, cx| lifecycle::emit(session, event, cx))
}

#[derive(Serialize, JsonSchema)]
struct SentWebhook {
    /// The event's.
    id: Id,
}

fn send_webhook(request: &Request, Body(webhook): Body<WebhookOnDemand>) -> ApiResult<Json<SentWebhook>> {
    let data = webhook.resolve()?;
    let kind = data.kind;
    let unwanted = || ApiError::mock(400, format_args!("no endpoint takes {kind}; add one with POST /_mock/webhooks"));
    Ok(Json::of(&SentWebhook { id: request.workspace()?.webhooks.send_data(data).ok_or_else(unwanted)? }))
}
