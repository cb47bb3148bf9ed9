//! Files: uploads, and what sessions produce.

use super::collection::Collection;
use super::state::Resources;
use super::stored::Stored;
use crate::api::file::{File, NewFile, SessionReference};
use crate::api::session::client_event::ClientEvent;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;
use crate::wire::json::Json;

impl Stored for File {
    type Parent<'a> = ();

    fn collection(resources: &mut Resources, (): ()) -> ApiResult<&mut Collection<Self>> {
        Ok(&mut resources.files)
    }
}

pub fn upload(resources: &mut Resources, new: NewFile, expires_in_seconds: Option<u64>) -> ApiResult<Json<File>> {
    let mut file = File::new(resources.new_stamp::<File>(), new)?;
    file.expires_at = expires_in_seconds.map(|seconds| file.created_at.plus_ms(seconds * 1000));
    Ok(resources.files.insert(file))
}

pub fn store_output(resources: &mut Resources, session: Id, new: NewFile) -> ApiResult<Id> {
    let mut file = File::new(resources.new_stamp::<File>(), new)?;
    file.downloadable = true;
    file.scope = Some(SessionReference::new(session));
    let id = file.id;
    resources.files.push(file);
    Ok(id)
}

pub fn unexpired<'r>(resources: &'r Resources, id: &str) -> ApiResult<&'r File> {
    let file = resources.files.get(id)?;
    file.check_unexpired(resources.clock.now())?;
    Ok(file)
}

/// Refuses events that name a file that does not exist, or has expired.
pub fn check_references(resources: &Resources, events: &[ClientEvent]) -> ApiResult<()> {
    for id in events.iter().flat_map(ClientEvent::file_ids) {
        unexpired(resources, id)?;
    }
    Ok(())
}
