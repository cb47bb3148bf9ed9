//! A session's resources.

use crate::api::session::mount::{Mount, MountAdd, MountParams, MountUpdate};
use crate::http::operation::{Body, Call, Query, Routes};
use crate::http::reply::Json;
use crate::wire::check;
use crate::wire::error::ApiResult;
use crate::wire::json::{Object, RawJson};
use crate::wire::page::{ALL_KEYS, Keys, List, Page, PageQuery};

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/sessions/{session_id}/resources", "Mount a file", add);
    routes.add("GET /v1/sessions/{session_id}/resources", "List a session's resources", list);
    routes.add("GET /v1/sessions/{session_id}/resources/{resource_id}", "Get a session's resource", retrieve);
    routes.add("POST /v1/sessions/{session_id}/resources/{resource_id}", "Replace a repository's token", update);
    routes.add("DELETE /v1/sessions/{session_id}/resources/{resource_id}", "Remove a session's resource", delete);
}

fn add(call: &mut Call, Body(MountAdd::File(file)): Body<MountAdd>) -> ApiResult<Json<Mount>> {
    call.session()?.add_mount(MountParams::File(file)).map(Json::from)
}

fn list(call: &mut Call, Query(query): Query<PageQuery>) -> ApiResult<Page> {
    call.page(List::oldest_first("session_resource"), query, None, |paging| {
        Ok(call.session()?.play(|state, _| {
            let mounts = state.session.record.body.resources.iter().map(|mount| (mount.created_at().0, mount));
            paging.cut(ALL_KEYS, |keys: Keys| mounts.filter(move |(key, _)| keys.contains(key)), RawJson::of)
        }))
    })
}

fn retrieve(call: &mut Call, (): ()) -> ApiResult<Json<Mount>> {
    call.session()?.play(|state, _| {
        let mounts = &state.session.record.body.resources;
        Ok(Json::of(&mounts[Mount::position(mounts, call.ids()[1])?]))
    })
}

fn update(call: &mut Call, Body(update): Body<MountUpdate>) -> ApiResult<Json<Mount>> {
    check::present("authorization_token", update.authorization_token.is_empty)?;
    call.session()?.rotate_mount_token(call.ids()[1]).map(Json::from)
}

fn delete(call: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    call.session()?.remove_mount(call.ids()[1]).map(super::deleted::<Mount>)
}
