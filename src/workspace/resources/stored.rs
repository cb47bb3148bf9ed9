//! Creating, updating, archiving and deleting, written once for every kind of resource.

use super::collection::{Collection, Shown};
use super::state::Resources;
use crate::api::record::{Metadata, MetadataPatch, Record, Resource, Stamp};
use crate::api::webhook::{ResourceChange, Webhook};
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
    let webhook = webhook_for(&record, ResourceChange::Created);
    let json = Record::collection(resources, parent)?.insert(record);
    resources.unsent_webhooks.extend(webhook);
    Ok(json)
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
    let (now, mut webhook) = (resources.clock.now(), None);
    let json = Record::collection(resources, parent)?.edit(id, |record| {
        if let Some(revised) = record.revised(now, metadata, edit)? {
            *record = revised;
            webhook = webhook_for(record, ResourceChange::Updated);
        }
        Ok(())
    })?;
    resources.unsent_webhooks.extend(webhook);
    Ok(json)
}

pub fn archive<T>(resources: &mut Resources, parent: T::Parent<'_>, id: &str) -> ApiResult<Json<T::View>>
where
    T: Stored + AsMut<Record<T::Kind>>,
{
    let (now, mut webhook) = (resources.clock.now(), None);
    let json = T::collection(resources, parent)?.edit(id, |item| {
        if !item.is_archived() {
            item.as_mut().archive(now);
            webhook = webhook_for(item, ResourceChange::Archived);
        }
        Ok(())
    })?;
    resources.unsent_webhooks.extend(webhook);
    let id = T::collection(resources, parent)?.current_id(id)?;
    T::after_archive(resources, id);
    Ok(json)
}

pub fn delete<T: Stored>(resources: &mut Resources, parent: T::Parent<'_>, id: &str) -> ApiResult<Id> {
    let item = T::collection(resources, parent)?.remove(id)?;
    resources.unsent_webhooks.extend(webhook_for(&*item, ResourceChange::Deleted));
    T::after_delete(resources, item.id());
    Ok(item.id())
}

/// The webhook for a change, where the service has one.
pub fn webhook_for<T: Stored>(item: &T, change: ResourceChange) -> Option<Webhook> {
    let kind = change.webhook_type(T::Kind::TYPE)?;
    Some(Webhook { kind, subject: item.id(), related: item.parent_in_webhooks() })
}
