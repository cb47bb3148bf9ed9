//! What happens to a request beside the connections, before it goes to a lane. None of it may take long.

use std::sync::Arc;

use axum::extract::Request as HttpRequest;
use axum::response::Response;
use futures_util::FutureExt;

use super::connection::Peer;
use super::handling::Needs;
use super::incoming::Incoming;
use super::operation::Operation;
use super::origin::check_origin;
use super::pipeline::{self, REQUEST_ID_HEADER};
use super::response::{error_response, set_header};
use super::{body, gates, unrouted};
use crate::runtime::Mock;
use crate::wire::id::Prefix;
use crate::wire::limits::MIB;

const REQUEST_PREFIX: Prefix = Prefix::new("req");
/// A workspace receives one body of more than this at a time.
const LARGE_BODY_BYTES: usize = MIB;

/// `operations` are those of the request's path.
pub async fn serve(mock: Arc<Mock>, operations: &'static [Operation], request: HttpRequest) -> Response {
    let (mut head, body) = request.into_parts();
    let id = mock.shared.ids.next(REQUEST_PREFIX);
    let operation = gates::find_operation(&mock, operations, &head);
    let (handling, template) = match &operation {
        Ok(operation) => (operation.handling, operation.path),
        Err(_) => (unrouted::handling(head.uri.path()), unrouted::template(head.uri.path())),
    };
    if let Err(error) = check_origin(&mock.allowed_origins, handling.authorization, &head.headers) {
        tracing::warn!("{error}");
        let mut response = error_response(&error, id);
        set_header(&mut response, REQUEST_ID_HEADER, id.as_str());
        return response;
    }
    // Found before any refusal, so that the journal has requests to unknown routes too.
    let caller = gates::find_caller(&mock, handling, &head.headers).await;
    let mut incoming = Box::new(Incoming {
        id,
        peer: head.extensions.remove::<Peer>().unwrap_or_default(),
        visit: caller.iter().flatten().next().map(|caller| caller.workspace.usage.visit()),
        is_unrouted: operations.is_empty(),
        mock,
        head,
        template,
        handling,
        operation,
        caller,
        body: Ok(Default::default()),
        fault: None,
        traced_at: None,
    });

    let lane = incoming.lane().clone();
    if !body::is_known_to_fit(&body, body::SMALL_BYTES) {
        return lane.spawn(receive_and_answer(incoming, body).boxed()).await;
    }
    incoming.read_body(body).await;
    if handling.needs == Needs::Nothing {
        return pipeline::answer(incoming).boxed().await;
    }
    lane.spawn(pipeline::answer(incoming)).await
}

async fn receive_and_answer(mut incoming: Box<Incoming>, body: axum::body::Body) -> Response {
    let workspace = incoming.workspace().filter(|_| !body::is_known_to_fit(&body, LARGE_BODY_BYTES)).cloned();
    let _turn = match &workspace {
        Some(workspace) => Some(workspace.turn_for_a_large_body.lock().await),
        None => None,
    };
    incoming.read_body(body).await;
    pipeline::answer(incoming).await
}
