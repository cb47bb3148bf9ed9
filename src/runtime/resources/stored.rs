//! Creating, updating, archiving and deleting, written once for every kind of resource.

use super::collection::{Collection, Shown};
use super::state::Resources;
use crate::api::record::{Metadata, MetadataPatch, Record, Resource, Stamp};
use crate::api::webhook::{ResourceChange, Webhook};
use crate::runtime::outbound::Webhooks;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;

/// A kind of resource with a place in [`Resources`].
pub trait Stored: Shown + Sized {
    /// What must be known to find its collection: `()`, or the id of the resource that it belongs to.
    type Parent<'a>: Copy;

    fn collection<'r>(resources: &'r mut Resources, parent: Self::Parent<'_>) -> ApiResult<&'r mut Collection<Self>>;

    /// Archives what belongs to the resource.
    fn after_archive(_: &mut Resources, _: Id) {}

    /// Deletes what belongs to the resource.
    fn after_delete(_: &mut Resources, _: Id) {}

    /// The field by which its webhooks name its parent, and that parent.
    fn parent_in_webhooks(&self) -> Option<(&'static str, Id)> {
        None
    }
}

pub fn create<T: Resource + Clone>(
    resources: &mut Resources,
    parent: <Record<T> as Stored>::Parent<'_>,
    body: T,
    metadata: Metadata,
) -> ApiResult<Json<<Record<T> as Shown>::View>>
where
    Record<T>: Stored,
{
    let Stamp { id, created_at } = resources.new_stamp::<T>();
    let record = Record::new(id, created_at, metadata, body)?;
    let webhooks = resources.webhooks.clone();
    let collection = Record::collection(resources, parent)?;
    announce(&webhooks, &record, ResourceChange::Created);
    Ok(collection.insert(record))
}

pub fn update<T: Resource + Clone + PartialEq>(
    resources: &mut Resources,
    parent: <Record<T> as Stored>::Parent<'_>,
    id: &str,
    metadata: Option<MetadataPatch>,
    edit: impl FnOnce(&mut T) -> ApiResult<()>,
) -> ApiResult<Json<<Record<T> as Shown>::View>>
where
    Record<T>: Stored,
{
    let (now, webhooks) = (resources.clock.now(), resources.webhooks.clone());
    Record::collection(resources, parent)?.edit(id, |record| {
        if let Some(revised) = record.revised(now, metadata, edit)? {
            *record = revised;
            announce(&webhooks, record, ResourceChange::Updated);
        }
        Ok(())
    })
}

pub fn archive<T>(resources: &mut Resources, parent: T::Parent<'_>, id: &str) -> ApiResult<Json<T::View>>
where
    T: Stored + AsMut<Record<T::Kind>>,
{
    let (now, webhooks) = (resources.clock.now(), resources.webhooks.clone());
    let json = T::collection(resources, parent)?.edit(id, |item| {
        if !item.is_archived() {
            item.as_mut().archive(now);
            announce(&webhooks, item, ResourceChange::Archived);
        }
        Ok(())
    })?;
    let id = T::collection(resources, parent)?.current_id(id)?;
    T::after_archive(resources, id);
    Ok(json)
}

pub fn delete<T: Stored>(resources: &mut Resources, parent: T::Parent<'_>, id: &str) -> ApiResult<Id> {
    let item = T::collection(resources, parent)?.remove(id)?;
    announce(&resources.webhooks, &*item, ResourceChange::Deleted);
    T::after_delete(resources, item.id());
    Ok(item.id())
}

/// Sends the webhook for a change, where the service has one.
pub fn announce<T: Stored>(webhooks: &Webhooks, item: &T, change: ResourceChange) {
    if webhooks.has_endpoints()
        && let Some(kind) = change.webhook_type(T::Kind::TYPE)
    {
        webhooks.send(Webhook { kind, subject: item.id(), related: item.parent_in_webhooks() });
    }
}
