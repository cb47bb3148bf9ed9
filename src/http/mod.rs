//! The HTTP layer. One table of operations gives both the router and the OpenAPI description.

mod body;
mod control;
mod gates;
mod inspector;
pub mod listener;
mod openapi;
mod operation;
mod pipeline;
mod reply;
mod routes;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;

pub use self::inspector::inspector_path;
use self::operation::{Operation, Routes};
use crate::runtime::Mock;

fn operations() -> Vec<Operation> {
    let mut routes = Routes::default();
    routes::register(&mut routes);
    control::register(&mut routes);
    inspector::register(&mut routes);
    routes.operations
}

pub fn router(mock: &Arc<Mock>) -> Router {
    let mut by_path: BTreeMap<&str, Vec<Operation>> = BTreeMap::new();
    for operation in operations() {
        by_path.entry(operation.path).or_default().push(operation);
    }
    let service = |operations: Vec<Operation>| {
        let route = Arc::new((mock.clone(), operations));
        tower::service_fn(move |request: Request| {
            let route = route.clone();
            // Boxed here, so that the layers above move a pointer and not the whole future.
            Box::pin(async move { Ok(pipeline::serve(&route.0, &route.1, request).await) })
        })
    };
    let router = by_path
        .into_iter()
        .fold(Router::new(), |router, (path, operations)| router.route_service(path, service(operations)));
    router.fallback_service(service(Vec::new()))
}
