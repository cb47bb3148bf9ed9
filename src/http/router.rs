//! The table of operations, and the router that is made from it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::Request as HttpRequest;
use axum::response::Response;
use futures_util::future::BoxFuture;
use tower::Service;

use super::handling::{Authorization, Handling};
use super::openapi::{self, Description};
use super::operation::Operation;
use super::request::Request;
use super::{arrival, control, inspector, routes};
use crate::runtime::Mock;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;

fn operations() -> Vec<Operation> {
    let description = Operation::new("GET /_mock/openapi.json", "This description", Handling::CONTROL, describe);
    let mut operations = vec![description.authorization(Authorization::None)];
    operations.extend(routes::operations());
    operations.extend(control::operations());
    operations.extend(inspector::operations());
    operations
}

fn describe(_: &Request, (): ()) -> ApiResult<Json<Description>> {
    Ok(Json::of(&openapi::describe(&operations())))
}

static BY_PATH: LazyLock<BTreeMap<&str, Vec<Operation>>> = LazyLock::new(|| {
    let mut by_path: BTreeMap<&str, Vec<Operation>> = BTreeMap::new();
    for operation in operations() {
        by_path.entry(operation.path).or_default().push(operation);
    }
    by_path
});

pub fn router(mock: &Arc<Mock>) -> Router {
    let mut router = Router::new();
    for (path, operations) in BY_PATH.iter() {
        router = router.route_service(path, service(mock, operations));
    }
    router.fallback_service(service(mock, &[]))
}

/// Boxed, so that the layers above move a pointer and not the whole future.
type Serving = BoxFuture<'static, Result<Response, Infallible>>;

/// Serves one path, which has these operations.
fn service(
    mock: &Arc<Mock>,
    operations: &'static [Operation],
) -> impl Service<HttpRequest, Response = Response, Error = Infallible, Future = Serving> + Clone + use<> {
    let mock = mock.clone();
    tower::service_fn(move |request| -> Serving {
        let mock = mock.clone();
        Box::pin(async move { Ok(arrival::serve(mock, operations, request).await) })
    })
}
