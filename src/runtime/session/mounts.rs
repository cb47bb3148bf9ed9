//! What a session mounts. Documented: a mounted file gets an id of its own, scoped to the session.

use std::sync::Arc;

use super::live::{LiveSession, LiveState};
use crate::api::file::File;
use crate::api::record::Resource;
use crate::api::session::mount::{Mount, MountParams, MountSource};
use crate::api::session::{SessionSpec, fit};
use crate::runtime::resources::Resources;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{Page, Paging};

/// Mounts that have passed their checks. Their copies of files are stored only once nothing else can fail.
pub(super) struct NewMounts {
    session: Id,
    copies: Vec<File>,
}

impl NewMounts {
    pub fn of_session(session: Id) -> Self {
        Self { session, copies: Vec::new() }
    }

    pub fn resolve(
        &mut self,
        resources: &mut Resources,
        params: MountParams,
        sequence: i64,
        earlier: &[Mount],
    ) -> ApiResult<Mount> {
        let stamp = resources.new_stamp::<Mount>();
        Mount::resolve(params, stamp, sequence, earlier, |upload| {
            let upload = resources.files.get(upload)?.clone();
            let copy = upload.mounted(resources.new_stamp::<File>(), self.session);
            let id = copy.id;
            self.copies.push(copy);
            Ok(id)
        })
    }

    /// Gives the ids of the copies.
    pub fn store_copies(self, resources: &mut Resources) -> Vec<Id> {
        let ids = self.copies.iter().map(|copy| copy.id).collect();
        for copy in self.copies {
            resources.files.insert(copy);
        }
        ids
    }
}

pub fn add(live: &Arc<LiveSession>, params: MountParams) -> ApiResult<Json<Mount>> {
    live.catch_up_with_state(|state, _| {
        refuse_if_archived(state)?;
        let resources = &mut live.services.resources.lock();
        let spec = &mut state.session.record.body;
        let mut new = NewMounts::of_session(live.id);
        let mount = new.resolve(resources, params, state.mounts_made, &spec.resources)?;
        fit::check_mount(&mount, spec, &state.session.sandbox)?;
        let json = Json::of(&mount);
        spec.resources.push(mount);
        state.mounts_made += 1;
        state.files.extend(new.store_copies(resources));
        Ok(json)
    })
}

pub fn list(live: &Arc<LiveSession>, paging: &Paging) -> Page<Mount> {
    live.catch_up_and_read(|session, _| {
        let mounts = session.record.body.resources.iter().map(|mount| (mount.sequence, mount));
        paging.cut_short_list(mounts).into_page(Json::of)
    })
}

pub fn get(live: &Arc<LiveSession>, id: &str) -> ApiResult<Json<Mount>> {
    live.catch_up_and_read(|session, _| {
        let mounts = &session.record.body.resources;
        Ok(Json::of(&mounts[Mount::position(mounts, id)?]))
    })
}

/// The token itself is never kept.
pub fn rotate_token(live: &Arc<LiveSession>, id: &str) -> ApiResult<Json<Mount>> {
    live.catch_up_with_state(|state, cx| {
        refuse_if_archived(state)?;
        let mounts = &mut state.session.record.body.resources;
        let index = Mount::position(mounts, id)?;
        let MountSource::GithubRepository { place, .. } = &mut mounts[index].source else {
            return Err(ApiError::invalid("Only a github_repository resource has a token to update"));
        };
        place.updated_at = cx.now;
        Ok(Json::of(&mounts[index]))
    })
}

pub fn remove(live: &Arc<LiveSession>, id: &str) -> ApiResult<Id> {
    live.catch_up_with_state(|state, _| {
        refuse_if_archived(state)?;
        let mounts = &mut state.session.record.body.resources;
        let index = Mount::position(mounts, id)?;
        let MountSource::File { file_id, .. } = mounts[index].source else {
            return Err(ApiError::invalid(
                "A repository is attached for the lifetime of the session, and cannot be removed",
            ));
        };
        mounts.remove(index);
        // The client may have deleted the copy already.
        live.services.resources.lock().files.remove(file_id.as_str()).ok();
        state.files.retain(|file| *file != file_id);
        Mount::parse_id(id)
    })
}

fn refuse_if_archived(state: &LiveState) -> ApiResult<()> {
    if state.session.record.is_archived() {
        return Err(SessionSpec::archived_error());
    }
    Ok(())
}
