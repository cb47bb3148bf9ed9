//! Memory stores as resources. `memories` has what is in one.

use super::collection::Collection;
use super::memories::Memories;
use super::state::Resources;
use super::stored::{Stored, webhook_for};
use crate::api::memory::{Actor, MemoryStore, MemoryStoreCreate, MemoryStoreUpdate, MemoryStoreView};
use crate::api::record::{Record, Resource, Stamp};
use crate::api::webhook::ResourceChange;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;

pub type StoreJson = Json<MemoryStoreView<'static>>;

impl Stored for Memories {
    type Parent<'a> = ();

    fn collection(resources: &mut Resources, (): ()) -> ApiResult<&mut Collection<Self>> {
        Ok(&mut resources.memory_stores)
    }

    fn after_delete(resources: &mut Resources, id: Id) {
        resources.deleted.insert(id);
    }
}

pub fn create(resources: &mut Resources, create: MemoryStoreCreate) -> ApiResult<StoreJson> {
    let store = MemoryStore::new(create.name, create.description.unwrap_or_default())?;
    let Stamp { id, created_at } = resources.new_stamp::<MemoryStore>();
    Ok(add(resources, Record::new(id, created_at, create.metadata, store)?))
}

fn add(resources: &mut Resources, store: Record<MemoryStore>) -> StoreJson {
    let memories = Memories::new(store);
    resources.unsent_webhooks.extend(webhook_for(&memories, ResourceChange::Created));
    resources.memory_stores.insert(memories)
}

pub fn update(resources: &mut Resources, id: &str, update: MemoryStoreUpdate) -> ApiResult<StoreJson> {
    let now = resources.clock.now();
    resources.memory_stores.edit(id, |memories| {
        if let Some(revised) = update.apply(&memories.store, now)? {
            memories.store = revised;
        }
        Ok(())
    })
}

/// A new store with the same memories, and none of their history.
pub fn copy(resources: &mut Resources, id: &str, actor: Actor) -> ApiResult<Id> {
    let original = resources.memory_stores.get(id)?;
    let store = original.store.body.clone();
    let texts: Vec<_> = original.all().map(|memory| (memory.path.clone(), memory.text.clone())).collect();
    resources.meter.admit(texts.iter().map(|(_, text)| text.content.len()).sum())?;
    let Stamp { id, created_at } = resources.new_stamp::<MemoryStore>();
    add(resources, Record::new(id, created_at, Default::default(), store)?);
    let (memories, mut writer) = resources.write_memories(id.as_str(), actor)?;
    for (path, text) in texts {
        memories.create(path, text, &mut writer)?;
    }
    Ok(id)
}

/// `None` for a store that the workspace never had, so that a test need not make what its session names.
pub fn find_to_attach<'r>(resources: &'r Resources, id: &str) -> ApiResult<Option<&'r Record<MemoryStore>>> {
    let Ok(memories) = resources.memory_stores.get(id) else {
        let was_deleted = MemoryStore::parse_id(id).is_ok_and(|id| resources.deleted.contains(&id));
        return if was_deleted { Err(MemoryStore::not_found(id)) } else { Ok(None) };
    };
    if memories.store.is_archived() {
        return Err(ApiError::invalid(format_args!("Memory store {id} is archived and cannot be used")));
    }
    Ok(Some(&memories.store))
}
