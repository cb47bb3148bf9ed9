//! Ids as the service writes them: a prefix, `_01`, and 22 base58 characters.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

const BASE58: &[u8; 58] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const RANDOM_CHARS: usize = 22;
const CAPACITY: usize = 31;

pub const AGENT: &str = "agent";
pub const ENVIRONMENT: &str = "env";
pub const SESSION: &str = "sesn";
pub const THREAD: &str = "sthr";
pub const EVENT: &str = "sevt";
pub const OUTCOME: &str = "outc";
pub const REQUEST: &str = "req";
pub const VAULT: &str = "vlt";
pub const CREDENTIAL: &str = "vcrd";
pub const FILE: &str = "file";
pub const MOUNT: &str = "sesrsc";
pub const WORKSPACE: &str = "wrkspc";
pub const WEBHOOK: &str = "whep";
pub const WEBHOOK_EVENT: &str = "whe";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    len: u8,
    bytes: [u8; CAPACITY],
}

impl Id {
    /// `None` unless `text` is a well-formed id with this prefix.
    pub fn parse(prefix: &str, text: &str) -> Option<Self> {
        let random = text.strip_prefix(prefix)?.strip_prefix("_01")?;
        let is_base58 = |byte: u8| byte.is_ascii_alphanumeric() && !b"0IOl".contains(&byte);
        (random.len() == RANDOM_CHARS && random.bytes().all(is_base58)).then(|| Self::new(prefix, random.as_bytes()))
    }

    /// The same id for the same name, on every machine and in every release: users keep these in
    /// their configuration.
    pub fn derived(prefix: &str, name: &[u8]) -> Self {
        let digest = Sha256::new().chain_update(prefix).chain_update("/").chain_update(name).finalize();
        Self::from_digits(prefix, &digest)
    }

    fn from_digits(prefix: &str, digits: &[u8]) -> Self {
        let random: [u8; RANDOM_CHARS] = std::array::from_fn(|index| BASE58[usize::from(digits[index] % 58)]);
        Self::new(prefix, &random)
    }

    /// Every prefix is one of this program's constants, and fits.
    fn new(prefix: &str, random: &[u8]) -> Self {
        let (mut bytes, mut len) = ([0; CAPACITY], 0);
        for part in [prefix.as_bytes(), b"_01", random] {
            bytes[len..len + part.len()].copy_from_slice(part);
            len += part.len();
        }
        Self { len: len as u8, bytes }
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..usize::from(self.len)]).unwrap_or_default()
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

    pub fn next(&mut self, prefix: &str) -> Id {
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
