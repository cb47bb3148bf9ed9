//! The workspace's memory stores and vaults, as one session's tools reach them.

use super::services::Services;
use crate::api::memory::Actor;
use crate::engine::{CredentialState, Stores};
use crate::runtime::resources::vaults;
use crate::wire::error::ApiResult;
use crate::wire::id::Id;

pub struct SessionStores<'a> {
    pub services: &'a Services,
    pub session: Id,
}

impl Stores for SessionStores<'_> {
    fn change_memory(
        &self,
        store: &str,
        path: &str,
        change: &dyn Fn(Option<&str>) -> ApiResult<String>,
    ) -> ApiResult<()> {
        let resources = &mut self.services.resources.lock();
        let (memories, mut writer) = resources.write_memories(store, Actor::Session { session_id: self.session })?;
        let content = change(memories.at_path(path).map(|memory| &*memory.text.content))?;
        self.services.meter.admit(content.len())?;
        memories.write(path, content, &mut writer).map(drop)
    }

    fn mcp_credential(&self, vault_ids: &[Id], url: &str) -> CredentialState {
        match vaults::find_for_server(&self.services.resources.lock(), vault_ids, url) {
            Some(credential) if credential.has_lapsed(self.services.clock.now()) => CredentialState::Expired,
            Some(_) => CredentialState::Valid,
            None => CredentialState::Missing,
        }
    }
}
