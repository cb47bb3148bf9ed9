//! Retrieving, listing, archiving and deleting, written once for all stored resources.

use crate::api::deleted::Deleted;
use crate::api::record::{Record, Resource};
use crate::http::extract::Query;
use crate::http::request::Request;
use crate::runtime::resources::stored::{self, Stored};
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, ArchivableQuery, List, Page, PageQuery};

/// How routes name a stored resource.
pub trait Routed: Stored {
    /// The parameter of the path that holds its id.
    const ID: &'static str;

    fn parent<'a>(request: &Request<'a>) -> ApiResult<Self::Parent<'a>>;
}

pub fn retrieve<T: Routed>(request: &Request, (): ()) -> ApiResult<Json<T::View>> {
    let resources = &mut request.resources()?;
    Ok(T::collection(resources, T::parent(request)?)?.get(request.param(T::ID)?)?.json())
}

pub fn list<T: Routed>(request: &Request, Query(query): Query<ArchivableQuery>) -> ApiResult<Page<T::View>> {
    let ArchivableQuery { include_archived, limit, page } = query;
    let list = List { omits_last_cursor: false, ..List::newest_first(T::Kind::TYPE) };
    request.page(list, PageQuery { limit, page }, |paging| {
        let resources = &mut request.resources()?;
        let collection = T::collection(resources, T::parent(request)?)?;
        Ok(collection.cut(paging, ALL_KEYS, |item| include_archived || !item.is_archived()).into_page(T::json))
    })
}

pub fn archive<T: Routed + AsMut<Record<T::Kind>>>(request: &Request, (): ()) -> ApiResult<Json<T::View>> {
    stored::archive::<T>(&mut *request.resources()?, T::parent(request)?, request.param(T::ID)?)
}

pub fn delete<T: Routed>(request: &Request, (): ()) -> ApiResult<Json<Deleted<T::Kind>>> {
    let id = stored::delete::<T>(&mut *request.resources()?, T::parent(request)?, request.param(T::ID)?)?;
    Ok(Json::of(&Deleted::new(id)))
}
