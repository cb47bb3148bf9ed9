//! Retrieving, listing, archiving and deleting, written once for all stored resources.

use crate::api::deleted::Deleted;
use crate::api::record::{Record, Resource};
use crate::http::extract::Query;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, ArchivableQuery, List, Page, PageQuery};
use crate::workspace::Workspace;
use crate::workspace::resources::stored;
use crate::workspace::resources::stored::Stored;

/// How routes name a stored resource.
pub trait Routed: Stored {
    /// The parameter of the path that holds its id.
    const ID: &'static str;

    fn parent<'a>(request: &Request<'a>) -> ApiResult<Self::Parent<'a>>;
}

pub fn retrieve<T: Routed>(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<T::View>> {
    let resources = &mut workspace.resources;
    Ok(T::collection(resources, T::parent(request)?)?.get(request.param(T::ID)?)?.json())
}

pub fn list<T: Routed>(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<ArchivableQuery>,
) -> ApiResult<Page<T::View>> {
    let ArchivableQuery { include_archived, limit, page } = query;
    let list = List { omits_last_cursor: false, ..List::newest_first(T::Kind::TYPE) };
    request.page(workspace, list, PageQuery { limit, page }, |workspace, paging| {
        let resources = &mut workspace.resources;
        let collection = T::collection(resources, T::parent(request)?)?;
        Ok(collection.cut(paging, ALL_KEYS, |item| include_archived || !item.is_archived()).into_page(T::json))
    })
}

pub fn archive<T: Routed + AsMut<Record<T::Kind>>>(
    workspace: &mut Workspace,
    request: &Request,
    (): (),
) -> ApiResult<Json<T::View>> {
    stored::archive::<T>(&mut workspace.resources, T::parent(request)?, request.param(T::ID)?)
}

pub fn delete<T: Routed>(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Deleted<T::Kind>>> {
    let id = stored::delete::<T>(&mut workspace.resources, T::parent(request)?, request.param(T::ID)?)?;
    Ok(Json::of(&Deleted::new(id)))
}
