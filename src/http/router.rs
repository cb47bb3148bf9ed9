//! The table of operations, and the router that is made from it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::Request as HttpRequest;
use axum::response::Response;
use futures_util::future::BoxFuture;
use tower::Service;

use super::app::AppState;
use super::handling::{Authorization, Handling};
use super::openapi::Description;
use super::operation::Operation;
use super::reply::Later;
use super::request::Request;
use super::{arrival, control, inspector, openapi, routes};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::Json;

fn operations() -> Vec<Operation> {
    let description =
        Operation::without_workspace("GET /_mock/openapi.json", "This description", Handling::CONTROL, describe);
    let mut operations = vec![description.authorization(Authorization::None)];
    operations.extend(routes::operations());
    operations.extend(control::operations());
    operations.extend(inspector::operations());
    operations
}

fn describe(_: &Request, (): ()) -> ApiResult<Later<Description>> {
    let describing = tokio::task::spawn_blocking(|| Json::of(&openapi::describe(&operations())));
    Ok(Later(Box::pin(async { describing.await.map_err(|error| ApiError::mock(500, error)) })))
}

static BY_PATH: LazyLock<BTreeMap<&str, Vec<Operation>>> = LazyLock::new(|| {
    let mut by_path: BTreeMap<&str, Vec<Operation>> = BTreeMap::new();
    for operation in operations() {
        by_path.entry(operation.path).or_default().push(operation);
    }
    by_path
});

pub fn router(app: &Arc<AppState>) -> Router {
    let mut router = Router::new();
    for (path, operations) in BY_PATH.iter() {
        router = router.route_service(path, service(app, operations));
        if operations.iter().any(|operation| operation.takes_any_request) {
            router = router.route_service(&format!("{path}/"), service(app, operations));
            router = router.route_service(&format!("{path}/{{*rest}}"), service(app, operations));
        }
    }
    router.fallback_service(service(app, &[]))
}

/// Boxed, so that the layers above move a pointer and not the whole future.
type Serving = BoxFuture<'static, Result<Response, Infallible>>;

/// Serves one path, which has these operations.
fn service(
    app: &Arc<AppState>,
    operations: &'static [Operation],
) -> impl Service<HttpRequest, Response = Response, Error = Infallible, Future = Serving> + Clone + use<> {
    let app = app.clone();
    tower::service_fn(move |request| -> Serving {
        let app = app.clone();
        Box::pin(async move { Ok(arrival::serve(app, operations, request).await) })
    })
}
