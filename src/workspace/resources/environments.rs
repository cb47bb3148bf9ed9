//! Environments.

use super::collection::Collection;
use super::state::Resources;
use super::stored::Stored;
use crate::api::environment::Environment;
use crate::api::record::Record;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;

impl Stored for Record<Environment> {
    type Parent<'a> = ();

    fn collection(resources: &mut Resources, (): ()) -> ApiResult<&mut Collection<Self>> {
        Ok(&mut resources.environments)
    }

    fn after_delete(resources: &mut Resources, id: Id) {
        resources.work_queues.remove(&id);
    }
}

/// Observed: a queue with work in it keeps its environment, unless the delete is forced.
pub fn check_drained(resources: &mut Resources, id: &str) -> ApiResult<()> {
    resources.environments.get(id)?;
    ensure(resources.work_queue(id).ok().is_none_or(|queue| queue.is_drained()), || {
        ApiError::new(
            409,
            "Cannot delete self-hosted environment with work in the queue. Either archive the environment first to \
             allow the queue to drain, or use force=true to delete immediately.",
        )
    })
}
