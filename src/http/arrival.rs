//! What happens to a request beside the connections, before it goes to a strand. None of it may take long.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::Request as HttpRequest;
use axum::response::Response;
use futures_util::FutureExt;
use tower::{Layer, ServiceExt, service_fn};

use super::connection::Peer;
use super::handling::Effort;
use super::incoming::Incoming;
use super::operation::Operation;
use super::origin::{check_origin, cors, is_from_a_page};
use super::pipeline::{self, REQUEST_ID_HEADER};
use super::response::{error_response, set_header};
use super::{body, gates, unrouted};
use crate::runtime::Mock;
use crate::runtime::strand::Strand;
use crate::wire::id::Prefix;
use crate::wire::limits::MIB;

const REQUEST_PREFIX: Prefix = Prefix::new("req");
const TINY_BODY_BYTES: usize = 1024;
/// A workspace receives one body of more than this at a time.
const LARGE_BODY_BYTES: usize = MIB;

/// `operations` are those of the request's path.
pub async fn serve(mock: Arc<Mock>, operations: &'static [Operation], request: HttpRequest) -> Response {
    if is_from_a_page(request.headers()) {
        return serve_a_page(mock, operations, request).boxed().await;
    }
    serve_a_client(mock, operations, request).await
}

/// A preflight ends here, so it meets no fault and is in no journal.
async fn serve_a_page(mock: Arc<Mock>, operations: &'static [Operation], request: HttpRequest) -> Response {
    let authorization = operations.first().map(|operation| operation.handling.authorization);
    if let Err(error) = check_origin(&mock.allowed_origins, authorization, request.headers()) {
        tracing::warn!("{error}");
        let id = mock.shared.ids.next(REQUEST_PREFIX);
        let mut response = error_response(&error, id);
        set_header(&mut response, REQUEST_ID_HEADER, id.as_str());
        return response;
    }
    let service = service_fn(move |request| serve_a_client(mock.clone(), operations, request).map(Ok::<_, Infallible>));
    let Ok(response) = cors().layer(service).oneshot(request).await;
    response
}

async fn serve_a_client(mock: Arc<Mock>, operations: &'static [Operation], request: HttpRequest) -> Response {
    let (mut head, body) = request.into_parts();
    let id = mock.shared.ids.next(REQUEST_PREFIX);
    let operation = gates::find_operation(&mock, operations, &head);
    let (handling, template) = match &operation {
        Ok(operation) => (operation.handling, operation.path),
        Err(_) => (unrouted::handling(head.uri.path()), unrouted::template(head.uri.path())),
    };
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
        began_at: None,
        fault: None,
        traced_at: None,
    });

    let strand = incoming.strand().clone();
    if !body::is_known_to_fit(&body, body::SMALL_BYTES) {
        return strand.spawn(receive_and_answer(incoming, body).boxed()).await;
    }
    let is_tiny = body::is_known_to_fit(&body, TINY_BODY_BYTES);
    incoming.read_body(body).await;
    match handling.effort {
        Effort::None => pipeline::answer(incoming).boxed().await,
        Effort::AsItsBody if is_tiny => answer_here_if_idle(incoming, &strand).await,
        Effort::AsItsBody | Effort::Unbounded => strand.spawn(pipeline::answer(incoming)).await,
    }
}

async fn answer_here_if_idle(incoming: Box<Incoming>, strand: &Strand) -> Response {
    let workspace = incoming.workspace().cloned();
    let mut answering = pipeline::answer(incoming).boxed();
    let answered = strand.borrow_if_idle(|| (&mut answering).now_or_never()).flatten();
    // A reset can have left this the last holder, and freeing a workspace takes as long as it is large.
    if let Some(ended) = workspace.and_then(Arc::into_inner).map(Box::new) {
        strand.spawn(async { drop(ended) }).detach();
    }
    let Some(response) = answered else { return strand.spawn(answering).await };
    // Requests that arrived together are answered together, so their client is woken once and not for each.
    tokio::task::yield_now().await;
    response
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
