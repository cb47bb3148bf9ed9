//! Vaults.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::record::{Metadata, MetadataPatch, Resource};
use crate::wire::check;
use crate::wire::error::ApiResult;
use crate::wire::id::Prefix;

#[derive(Deserialize, JsonSchema)]
pub struct VaultCreate {
    pub display_name: String,
    #[serde(default)]
    pub metadata: Metadata,
}

#[derive(Deserialize, JsonSchema)]
pub struct VaultUpdate {
    pub display_name: Option<String>,
    pub metadata: Option<MetadataPatch>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Vault {
    pub display_name: String,
}

impl Vault {
    pub fn named(display_name: String) -> ApiResult<Self> {
        check::length("display_name", &display_name, 1, 255)?;
        Ok(Self { display_name })
    }
}

impl Resource for Vault {
    const TYPE: &'static str = "vault";
    const PREFIX: Prefix = Prefix::new("vlt");
    const NOUN: &'static str = "Vault";
}
