//! Effects: the requests by which a tool shows that it ran. The mock cannot see that in any other way.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::action::{ToolEffect, event_ids_in, words_in};
use crate::engine::{Call, Executor, Session};

/// A word of a call's input that starts like this leads an effect back to the call.
const MARKER_PREFIX: &str = "agentsmock";
/// Of one request. This bounds the search.
const MOST_MARKERS: usize = 8;

/// It has only letters and digits, so no encoding changes it.
pub fn effect_marker(number: usize) -> String {
    format!("{MARKER_PREFIX}{number:06}")
}

/// A request to `AGENTS_MOCK_EFFECT_URL`.
pub struct EffectRequest {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub body: bytes::Bytes,
    pub idempotency_key: Option<String>,
}

impl EffectRequest {
    /// The call that it names by id, if the session has that.
    pub fn by_id<'a>(&self, session: &'a Session) -> Option<(&'a Call, ToolEffect)> {
        let mut ids = event_ids_in(self.target.as_bytes()).chain(event_ids_in(&self.body));
        Some((ids.find_map(|id| session.call(id))?, self.effect(&[])))
    }

    /// The latest custom call whose marker it has. One run of a tool may make several requests, so the body counts.
    pub fn by_marker<'a>(&self, session: &'a Session) -> Option<(&'a Call, ToolEffect)> {
        let words = words_in(self.target.as_bytes()).chain(words_in(&self.body));
        let markers: Vec<&str> = words.filter_map(marker_in).take(MOST_MARKERS).collect();
        let has_one = |call: &&Call| markers.iter().any(|marker| call.input.text().contains(marker));
        let call = session.calls().rev().filter(|call| call.executor == Executor::Client).find(has_one)?;
        Some((call, self.effect(&self.body)))
    }

    fn effect(&self, body: &[u8]) -> ToolEffect {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        ToolEffect {
            action: hasher.hash_one((&self.method, &self.target, body)),
            idempotency_key: self.idempotency_key.as_ref().map(|key| hasher.hash_one(key)),
        }
    }
}

/// A tool may have put more around it, such as the `%22` of a quote.
fn marker_in(word: &str) -> Option<&str> {
    let start = word.find(MARKER_PREFIX)?;
    word.get(start..start + effect_marker(0).len())
}
