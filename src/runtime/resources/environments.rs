//! Environments.

use super::collection::Collection;
use super::state::Resources;
use super::stored::Stored;
use crate::api::environment::Environment;
use crate::api::record::Record;
use crate::wire::error::ApiResult;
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
