//! What a session mounts. Documented: a mounted file gets an id of its own, scoped to the session.

use super::driver::SessionDriver;
use super::table::LiveSession;
use crate::api::file::File;
use crate::api::memory::MemoryStore;
use crate::api::record::{Record, Resource};
use crate::api::session::mount::{Mount, MountLookup, MountParams, MountSource};
use crate::api::session::{SessionSpec, fit};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{Page, Paging};
use crate::workspace::resources::{Resources, files, memory_stores};

/// Mounts that have passed their checks. Their copies of files are stored only once nothing else can fail.
pub struct NewMounts<'r> {
    resources: &'r mut Resources,
    session: Id,
    copies: Vec<File>,
    pub warnings: Vec<String>,
}

impl<'r> NewMounts<'r> {
    pub fn of_session(session: Id, resources: &'r mut Resources) -> Self {
        Self { resources, session, copies: Vec::new(), warnings: Vec::new() }
    }

    /// The `resources` of a request.
    pub fn resolve_all(&mut self, all: Vec<MountParams>) -> ApiResult<Vec<Mount>> {
        let mut mounts = Vec::new();
        for (index, params) in all.into_iter().enumerate() {
            let mount = self.resolve(params, index as i64, &mounts);
            mounts.push(mount.map_err(|error| error.under(format_args!("resources.{index}")))?);
        }
        Ok(mounts)
    }

    fn resolve(&mut self, params: MountParams, sequence: i64, earlier: &[Mount]) -> ApiResult<Mount> {
        Mount::resolve(params, self.resources.new_stamp::<Mount>(), sequence, earlier, self)
    }

    /// Gives the ids of the copies.
    pub(super) fn store_copies(self) -> Vec<Id> {
        let ids = self.copies.iter().map(|copy| copy.id).collect();
        for copy in self.copies {
            self.resources.files.push(copy);
        }
        ids
    }
}

impl MountLookup for NewMounts<'_> {
    fn copy_file(&mut self, upload: &str) -> ApiResult<Id> {
        let upload = files::unexpired(self.resources, upload)?.clone();
        let copy = upload.mounted(self.resources.new_stamp::<File>(), self.session);
        let id = copy.id;
        self.copies.push(copy);
        Ok(id)
    }

    fn find_store(&mut self, id: &str) -> ApiResult<Option<Record<MemoryStore>>> {
        let store = memory_stores::find_to_attach(self.resources, id)?;
        if store.is_none() {
            let warning = format!("No memory store of this workspace has the id {id:?}, so writes to it are not kept.");
            self.warnings.push(warning);
        }
        Ok(store.cloned())
    }
}

pub fn add(mut driver: SessionDriver, params: MountParams) -> ApiResult<Json<Mount>> {
    let (live, resources) = unarchived(&mut driver)?;
    let spec = &mut live.session.record.body;
    let mut new = NewMounts::of_session(live.id, resources);
    let mount = new.resolve(params, live.mounts_made, &spec.resources)?;
    fit::check_mount(&mount, spec, &live.session.sandbox)?;
    let json = Json::of(&mount);
    spec.resources.push(mount);
    live.mounts_made += 1;
    live.files.extend(new.store_copies());
    Ok(json)
}

pub fn list(mut driver: SessionDriver, paging: &Paging) -> Page<Mount> {
    let mounts = driver.catch_up().session().record.body.resources.iter().map(|mount| (mount.sequence, mount));
    paging.cut_short_list(mounts).into_page(Json::of)
}

pub fn get(mut driver: SessionDriver, id: &str) -> ApiResult<Json<Mount>> {
    let mounts = &driver.catch_up().session().record.body.resources;
    Ok(Json::of(&mounts[Mount::position(mounts, id)?]))
}

/// The token itself is never kept.
pub fn rotate_token(mut driver: SessionDriver, id: &str) -> ApiResult<Json<Mount>> {
    let (now, (live, _)) = (driver.now, unarchived(&mut driver)?);
    let mounts = &mut live.session.record.body.resources;
    let index = Mount::position(mounts, id)?;
    let MountSource::GithubRepository { place, .. } = &mut mounts[index].source else {
        return Err(ApiError::invalid("Only a github_repository resource has a token to update"));
    };
    place.updated_at = now;
    Ok(Json::of(&mounts[index]))
}

pub fn remove(mut driver: SessionDriver, id: &str) -> ApiResult<Id> {
    let (live, resources) = unarchived(&mut driver)?;
    let mounts = &mut live.session.record.body.resources;
    let index = Mount::position(mounts, id)?;
    let MountSource::File { file_id, .. } = mounts[index].source else {
        return Err(ApiError::invalid(
            "A repository is attached for the lifetime of the session, and cannot be removed",
        ));
    };
    mounts.remove(index);
    // The client may have deleted the copy already.
    resources.files.remove(file_id.as_str()).ok();
    live.files.retain(|file| *file != file_id);
    Mount::parse_id(id)
}

fn unarchived<'a>(driver: &'a mut SessionDriver) -> ApiResult<(&'a mut LiveSession, &'a mut Resources)> {
    ensure(!driver.catch_up().session().record.is_archived(), SessionSpec::archived_error)?;
    Ok((&mut driver.workspace.sessions[driver.id], &mut driver.workspace.resources))
}
