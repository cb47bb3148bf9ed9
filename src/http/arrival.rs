//! What happens to a request beside the connections, before it goes to its workspace. None of it may take long.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::Request as HttpRequest;
use axum::response::Response;
use futures_util::FutureExt;
use tower::{Layer, ServiceExt, service_fn};

use super::app::AppState;
use super::connection::Peer;
use super::incoming::Incoming;
use super::operation::Operation;
use super::origin::{check_origin, cors, is_from_a_page};
use super::pipeline::REQUEST_ID_HEADER;
use super::request::PathParams;
use super::response::{error_response, set_header};
use super::{body, gates, inspector, pipeline, unrouted};
use crate::wire::id::Prefix;
use crate::wire::limits::MIB;

const REQUEST_PREFIX: Prefix = Prefix::new("req");
/// A workspace receives one body of more than this at a time.
const LARGE_BODY_BYTES: usize = MIB;

/// `operations` are those of the request's path.
pub async fn serve(app: Arc<AppState>, operations: &'static [Operation], request: HttpRequest) -> Response {
    if is_from_a_page(request.headers()) {
        return serve_a_page(app, operations, request).boxed().await;
    }
    serve_a_client(app, operations, request).await
}

/// A preflight ends here, so it meets no fault and is in no log.
async fn serve_a_page(app: Arc<AppState>, operations: &'static [Operation], request: HttpRequest) -> Response {
    let authorization = operations.first().map(|operation| operation.handling.authorization);
    if let Err(error) = check_origin(&app.allowed_origins, authorization, request.headers()) {
        tracing::warn!("{error}");
        let id = app.registry.shared.ids.next(REQUEST_PREFIX);
        let mut response = error_response(&error, id);
        set_header(&mut response, REQUEST_ID_HEADER, id.as_str());
        return response;
    }
    let service = service_fn(move |request| serve_a_client(app.clone(), operations, request).map(Ok::<_, Infallible>));
    let Ok(response) = cors().layer(service).oneshot(request).await;
    response
}

async fn serve_a_client(app: Arc<AppState>, operations: &'static [Operation], request: HttpRequest) -> Response {
    let (mut head, body) = request.into_parts();
    let operation = gates::find_operation(&app, operations, &head);
    if operation.is_err()
        && let Some(page) = inspector::page_for_a_wrong_address(&head)
    {
        return page;
    }
    let (handling, template) = match &operation {
        Ok(operation) => (operation.handling, operation.path),
        Err(_) => (unrouted::handling(head.uri.path()), unrouted::template(head.uri.path())),
    };
    // Found before any refusal, so that the request log has requests to unknown routes too.
    let params = PathParams { template, path: head.uri.path() };
    let mut caller = gates::find_caller(&app.registry, handling, &head.headers, params);
    if let Ok(Some(caller)) = &mut caller {
        gates::choose_run(&app.registry, caller, handling, &head, params);
    }
    let workspace = caller.iter().flatten().next().map(|caller| &caller.workspace);
    let visit = workspace.map(|workspace| workspace.usage.visit());
    let _turn = match workspace {
        Some(workspace) if !body::is_known_to_fit(&body, LARGE_BODY_BYTES) => {
            Some(workspace.turn_for_a_large_body.clone().lock_owned().await)
        }
        _ => None,
    };
    let body = body::read(body, handling.body_limit, &app.registry.shared.meter).await;
    let incoming = Box::new(Incoming {
        id: app.registry.shared.ids.next(REQUEST_PREFIX),
        peer: head.extensions.remove::<Peer>().unwrap_or_default(),
        visit,
        is_unrouted: operations.is_empty(),
        app,
        head,
        template,
        handling,
        operation,
        caller,
        body,
        began_at: None,
        fault: None,
    });
    pipeline::answer(incoming).await
}
