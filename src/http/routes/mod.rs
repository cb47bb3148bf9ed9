//! The emulated routes, a file for each resource.

mod agents;
mod common;
mod environments;
mod events;
mod files;
mod memories;
mod memory_stores;
mod memory_versions;
mod mounts;
mod sessions;
mod skills;
mod threads;
mod vaults;
mod work;

use std::sync::LazyLock;

use super::operation::Operation;

/// Each route as a fault names it, such as `POST /v1/sessions/*/events`.
pub static PATTERNS: LazyLock<Vec<String>> =
    LazyLock::new(|| operations().map(|operation| operation.pattern()).collect());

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
    ];
    by_resource.into_iter().flatten()
}
