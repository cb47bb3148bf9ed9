//! The emulated routes. Retrieving, listing, archiving and deleting are written once, for all resources.

mod agents;
mod environments;
mod events;
mod files;
mod mounts;
mod sessions;
mod vaults;
mod work;

use serde_json::json;

use super::operation::{Call, Query, Routes};
use super::reply::Json;
use crate::api::record::{Record, Resource};
use crate::runtime::Shelved;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Object;
use crate::wire::page::{ALL_KEYS, ArchivableQuery, List, Page, PageQuery};

pub fn register(routes: &mut Routes) {
    agents::register(routes);
    environments::register(routes);
    work::register(routes);
    sessions::register(routes);
    events::register(routes);
    mounts::register(routes);
    vaults::register(routes);
    files::register(routes);
}

fn retrieve<T: Shelved>(call: &mut Call, (): ()) -> ApiResult<Json<T>> {
    let [parent, id] = call.ids();
    Ok(T::shelf(&mut call.workspace()?.resources.lock(), parent)?.get(id)?.json().into())
}

fn list<T: Shelved>(call: &mut Call, Query(query): Query<ArchivableQuery>) -> ApiResult<Page> {
    let list = List { omits_last_cursor: false, ..List::newest_first(T::Kind::TYPE) };
    call.page(list, PageQuery { limit: query.limit, page: query.page }, None, |paging| {
        Ok(T::shelf(&mut call.workspace()?.resources.lock(), call.ids()[0])?.page(
            paging,
            ALL_KEYS,
            query.include_archived,
        ))
    })
}

fn archive<T: Shelved + AsMut<Record<T::Kind>>>(call: &mut Call, (): ()) -> ApiResult<Json<Record<T::Kind>>> {
    call.workspace()?.archive::<T>(call.ids()).map(Json::from)
}

fn delete<T: Shelved>(call: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    call.workspace()?.delete::<T>(call.ids()).map(deleted::<T::Kind>)
}

/// Sessions and files give only `id`. The other kinds repeat it under their own name.
fn deleted<T: Resource>(id: Id) -> Json<Object> {
    let mut confirmation = json!({ "id": id, "type": format!("{}_deleted", T::TYPE) });
    if !["session", "file"].contains(&T::TYPE) {
        confirmation[format!("{}_id", T::TYPE)] = json!(id);
    }
    Json::of(&confirmation)
}
