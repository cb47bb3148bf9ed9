//! Takes an effect to its workspace, and to its call.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::handle::WorkspaceHandle;
use super::registry::WorkspaceRegistry;
use super::state::Workspace;
use crate::findings::{EffectRequest, SessionAction};

/// The system behind a tool knows no API key, so the URL names the workspace by the key's hash.
#[cfg(feature = "cli")]
pub fn effect_url(base_url: &str, key: &str) -> String {
    format!("{base_url}/_mock/effects/{}", BASE64_URL_SAFE_NO_PAD.encode(super::key::hash_of(key.as_bytes())))
}

impl WorkspaceRegistry {
    /// `key_hash` is as in an effect's URL. Says whether the request names a call.
    pub async fn note_effect(&self, key_hash: &str, request: EffectRequest) -> bool {
        let hash = BASE64_URL_SAFE_NO_PAD.decode(key_hash).ok().and_then(|hash| hash.try_into().ok());
        let Some(original) = hash.and_then(|hash| self.current(&hash)) else { return false };
        let (request, mut runs) = (Arc::new(request), Vec::new());
        let Some(router) = self.router_of(&original) else { return note_in(&original, request).await };
        for run in router.under_way() {
            if note_in(&run.workspace, request.clone()).await {
                runs.push(run);
            }
        }
        // Calls of several runs can have the same marker.
        if runs.len() > 1 {
            runs.iter().for_each(|run| run.note_shared_effect());
        }
        !runs.is_empty()
    }
}

async fn note_in(handle: &WorkspaceHandle, request: Arc<EffectRequest>) -> bool {
    handle.executor.run(move |workspace| workspace.note_effect(&request)).await
}

impl Workspace {
    fn note_effect(&mut self, request: &EffectRequest) -> bool {
        let sessions = || self.sessions.all().rev();
        let by_id = sessions().find_map(|live| Some((live.id, request.by_id(&live.session)?)));
        let found = by_id.or_else(|| sessions().find_map(|live| Some((live.id, request.by_marker(&live.session)?))));
        let Some((session, (call, effect))) = found else { return false };
        self.observe_in_session(session, SessionAction::HadEffect(call.id, effect));
        true
    }
}
