//! Ids as the service writes them: a prefix, `_01`, and 22 base58 characters.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};
use uuid::Uuid;

const BASE58: &[u8; 58] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const RANDOM_CHARS: usize = 22;
const SEPARATOR: &str = "_01";
/// The service's longest prefixes have 11 characters.
const MAX_PREFIX_CHARS: usize = 14;
const CAPACITY: usize = MAX_PREFIX_CHARS + SEPARATOR.len() + RANDOM_CHARS;

/// The start of an id, which says what kind of thing it names.
#[derive(Debug, Clone, Copy)]
pub struct Prefix(&'static str);

impl Prefix {
    /// Declare prefixes as constants, so that one that is too long fails the build.
    pub const fn new(text: &'static str) -> Self {
        assert!(text.len() <= MAX_PREFIX_CHARS, "the prefix does not fit in an id");
        Self(text)
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    len: u8,
    bytes: [u8; CAPACITY],
}

impl Id {
    /// `None` unless `text` is a well-formed id with this prefix.
    pub fn parse(prefix: Prefix, text: &str) -> Option<Self> {
        let random = text.strip_prefix(prefix.0)?.strip_prefix(SEPARATOR)?;
        let is_base58 = |byte: u8| byte.is_ascii_alphanumeric() && !b"0IOl".contains(&byte);
        if random.len() != RANDOM_CHARS || !random.bytes().all(is_base58) {
            return None;
        }
        Some(Self::new(prefix, random.as_bytes()))
    }

    /// The same id for the same name, on every machine and in every release: users keep these in
    /// their configuration.
    pub fn derived(prefix: Prefix, name: &[u8]) -> Self {
        let digest = Sha256::new().chain_update(prefix.0).chain_update("/").chain_update(name).finalize();
        Self::from_digits(prefix, &digest)
    }

    fn from_digits(prefix: Prefix, digits: &[u8]) -> Self {
        let random: [u8; RANDOM_CHARS] = std::array::from_fn(|index| BASE58[usize::from(digits[index] % 58)]);
        Self::new(prefix, &random)
    }

    fn new(prefix: Prefix, random: &[u8]) -> Self {
        let mut bytes = [0; CAPACITY];
        let mut len = 0;
        for part in [prefix.0.as_bytes(), SEPARATOR.as_bytes(), random] {
            bytes[len..len + part.len()].copy_from_slice(part);
            len += part.len();
        }
        Self { len: len as u8, bytes }
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..usize::from(self.len)]).unwrap_or_default()
    }
}

/// Its last characters are as good as random, and much quicker to hash than all of it.
impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let len = usize::from(self.len);
        state.write(&self.bytes[len - 7..len]);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl JsonSchema for Id {
    fn schema_name() -> Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A repeatable run of ids (SplitMix64). Not for secrets.
#[derive(Debug, Clone)]
pub struct IdSource(u64);

impl IdSource {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next(&mut self, prefix: Prefix) -> Id {
        let numbers = [self.number(), self.number(), self.number()];
        Id::from_digits(prefix, numbers.map(u64::to_le_bytes).as_flattened())
    }

    /// A run of its own, so that what one session does cannot shift the ids of another.
    pub fn fork(&mut self) -> Self {
        Self(self.number())
    }

    pub fn number(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }
}

/// Ids that no other workspace gets, even under `--seed`.
pub struct UniqueIds(AtomicU64);

impl UniqueIds {
    pub fn new(seed: Option<u64>) -> Self {
        // Inverted, so that these ids do not follow those of a workspace.
        Self(AtomicU64::new(seed.map_or_else(random_seed, |seed| !seed)))
    }

    pub fn next(&self, prefix: Prefix) -> Id {
        IdSource::new(self.0.fetch_add(1, Ordering::Relaxed)).fork().next(prefix)
    }
}

pub fn random_seed() -> u64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    high ^ low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_holds_the_services_longest_prefixes() {
        for text in ["env", "memstore", "claude_proj", "skill_version"] {
            let prefix = Prefix::new(text);
            let id = IdSource::new(1).next(prefix);
            assert_eq!(id.as_str().strip_prefix(text).map(str::len), Some(25));
            assert_eq!(Id::parse(prefix, id.as_str()), Some(id));
        }
    }

    #[test]
    fn a_malformed_id_does_not_parse() {
        let parse = |text: String| Id::parse(Prefix::new("env"), &text);
        assert!(parse(format!("env_01{}", "a".repeat(22))).is_some());
        assert_eq!(parse(format!("vlt_01{}", "a".repeat(22))), None);
        for random in ["a".repeat(21), "a".repeat(23), "I".repeat(22), "é".repeat(11)] {
            assert_eq!(parse(format!("env_01{random}")), None, "{random}");
        }
    }
}
