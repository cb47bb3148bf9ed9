//! The emulated routes, a file for each resource.

mod agents;
mod common;
mod deployment_runs;
mod deployments;
mod dreams;
mod environments;
mod events;
mod files;
mod memories;
mod memory_stores;
mod memory_versions;
mod messages;
mod models;
mod mounts;
mod sessions;
mod skills;
mod threads;
mod vaults;
mod work;

use std::sync::LazyLock;

use super::operation::Operation;
use crate::project::Stub;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::route::Route;

/// Each route as a fault names it, such as `POST /v1/sessions/*/events`.
pub static PATTERNS: LazyLock<Vec<String>> =
    LazyLock::new(|| operations().map(|operation| operation.pattern).collect());

static CLOSED_TO_STUBS: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let closed = operations().filter(|operation| !operation.handling.takes_stubs).map(|operation| operation.pattern);
    closed.chain(["* /_mock/**".into()]).filter_map(|pattern| Route::parse(&pattern).ok()).collect()
});

/// Refuses a stub that could never answer. An emulated route takes none, or a test could pass on a made-up answer.
pub fn check_stub(stub: &Stub) -> ApiResult<()> {
    let path = &stub.route.path;
    ensure(path.ends_with("**") || !CLOSED_TO_STUBS.iter().any(|route| route.matches(&route.method, path)), || {
        let problem = format!("the mock answers {path} itself, so it takes no stub; to make it fail, use a fault");
        ApiError::field("on.request", problem)
    })
}

pub fn operations() -> impl Iterator<Item = Operation> {
    let by_resource = [
        agents::operations(),
        environments::operations(),
        work::operations(),
        sessions::operations(),
        threads::operations(),
        events::operations(),
        mounts::operations(),
        vaults::operations(),
        files::operations(),
        skills::operations(),
        memory_stores::operations(),
        memories::operations(),
        memory_versions::operations(),
        deployments::operations(),
        deployment_runs::operations(),
        dreams::operations(),
        models::operations(),
        messages::operations(),
    ];
    by_resource.into_iter().flatten()
}
