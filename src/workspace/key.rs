//! Keys as the server knows them, and the tokens that stand for a worker on one session.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::wire::id::{Id, Prefix};

const SESSION_TOKEN_PREFIX: &str = "mock-session-token-";
const WORKSPACE_PREFIX: Prefix = Prefix::new("wrkspc");

pub type KeyHash = [u8; 32];

pub(super) fn hash_of(key: &[u8]) -> KeyHash {
    Sha256::digest(key).into()
}

/// It names its environment key by the hash, so it needs no storing, and ends when that key does.
pub fn session_token(environment_key: &[u8], session: Id) -> String {
    format!("{SESSION_TOKEN_PREFIX}{}.{session}", BASE64_URL_SAFE_NO_PAD.encode(hash_of(environment_key)))
}

pub(super) fn is_session_token(key: &[u8]) -> bool {
    key.starts_with(SESSION_TOKEN_PREFIX.as_bytes())
}

/// The hash of its environment key, and its session.
pub(super) fn parse_session_token(token: &[u8]) -> Option<(KeyHash, Id)> {
    let (hash, session) = str::from_utf8(token).ok()?.strip_prefix(SESSION_TOKEN_PREFIX)?.split_once('.')?;
    Some((BASE64_URL_SAFE_NO_PAD.decode(hash).ok()?.try_into().ok()?, SessionSpec::parse_id(session).ok()?))
}

pub(super) fn workspace_id(key: &KeyHash) -> Id {
    Id::derived(WORKSPACE_PREFIX, key)
}

pub(super) fn label(key: &[u8]) -> String {
    match key.last_chunk::<4>().map(|tail| tail.escape_ascii()) {
        // The end of a short key would be most of it.
        Some(tail) if key.len() >= 8 => format!("key …{tail}"),
        _ => "short key".into(),
    }
}
