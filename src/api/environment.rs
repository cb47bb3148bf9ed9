//! Environments: where a session's tools would run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::network::{Network, NetworkParams};
use crate::api::record::{Metadata, MetadataPatch, Resource};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Prefix;
use crate::wire::shapes::{Patch, tagged};

#[derive(Deserialize, JsonSchema)]
pub struct EnvironmentCreate {
    name: String,
    config: Option<ConfigParams>,
    description: Option<String>,
    #[serde(default)]
    metadata: Metadata,
    scope: Option<Scope>,
}

impl EnvironmentCreate {
    pub fn into_parts(self) -> ApiResult<(Environment, Metadata)> {
        let Self { name, config, description, metadata, scope } = self;
        let mut environment = Environment {
            name: String::new(),
            description: None,
            state: "active",
            config: Config::Cloud(Box::default()),
            scope: Scope::Organization,
        };
        let description = description.into();
        environment.apply(EnvironmentUpdate { config, description, metadata: None, name: Some(name), scope })?;
        Ok((environment, metadata))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EnvironmentUpdate {
    config: Option<ConfigParams>,
    description: Patch<String>,
    metadata: Option<MetadataPatch>,
    name: Option<String>,
    scope: Option<Scope>,
}

impl EnvironmentUpdate {
    /// Here, unlike elsewhere, an empty string removes a key too.
    pub fn take_metadata(&mut self) -> Option<MetadataPatch> {
        let mut patch = self.metadata.take()?;
        for value in patch.values_mut() {
            if value.as_deref() == Some("") {
                *value = None;
            }
        }
        Some(patch)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Organization,
    Account,
}

tagged!(
    enum ConfigParams {
        Cloud(CloudParams),
        /// Observed: an older name for `cloud`.
        AnthropicCloud(CloudParams),
        SelfHosted,
    }
);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(inline)]
struct CloudParams {
    networking: Option<NetworkParams>,
    packages: Option<Box<Packages>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Packages {
    #[serde(rename = "type")]
    kind: PackagesType,
    pip: Vec<String>,
    npm: Vec<String>,
    apt: Vec<String>,
    cargo: Vec<String>,
    gem: Vec<String>,
    go: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PackagesType {
    #[default]
    Packages,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Environment {
    pub name: String,
    description: Option<String>,
    /// Observed, though the SDK has no type for it.
    state: &'static str,
    config: Config,
    scope: Scope,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Config {
    Cloud(Box<Cloud>),
    SelfHosted,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
struct Cloud {
    packages: Packages,
    networking: Network,
}

/// What a session keeps of its environment.
#[derive(Debug, Clone, PartialEq)]
pub enum Sandbox {
    Cloud(Network),
    SelfHosted,
}

impl Sandbox {
    pub fn network(&self) -> &Network {
        match self {
            Self::Cloud(network) => network,
            Self::SelfHosted => &Network::Unrestricted,
        }
    }
}

impl Environment {
    pub fn is_self_hosted(&self) -> bool {
        self.config == Config::SelfHosted
    }

    pub fn has_packages(&self) -> bool {
        matches!(&self.config, Config::Cloud(cloud) if cloud.packages != Packages::default())
    }

    pub fn sandbox(&self) -> Sandbox {
        match &self.config {
            Config::Cloud(cloud) => Sandbox::Cloud(cloud.networking.clone()),
            Config::SelfHosted => Sandbox::SelfHosted,
        }
    }

    /// The rules that a fixture may break and still load: see `agent/review.rs`.
    pub fn review(&self) -> ApiResult<()> {
        self.sandbox().network().review()
    }

    pub fn change(&mut self, update: EnvironmentUpdate) -> ApiResult<()> {
        let was_self_hosted = self.is_self_hosted();
        self.apply(update)?;
        self.review()?;
        ensure(self.is_self_hosted() == was_self_hosted, || {
            ApiError::field("config.type", "cannot be changed").code("invalid_config_type_change")
        })
    }

    fn apply(&mut self, update: EnvironmentUpdate) -> ApiResult<()> {
        ensure(update.scope != Some(Scope::Account), || {
            ApiError::field("scope", "API organizations support only \"organization\"")
        })?;
        if let Some(name) = update.name {
            check::length("name", &name, 1, 256)?;
            self.name = name;
        }
        update.description.apply(&mut self.description);
        match update.config {
            None => {}
            Some(ConfigParams::SelfHosted) => self.config = Config::SelfHosted,
            Some(ConfigParams::Cloud(params) | ConfigParams::AnthropicCloud(params)) => {
                let mut cloud = if let Config::Cloud(cloud) = &self.config { cloud.clone() } else { Box::default() };
                cloud.change(params)?;
                self.config = Config::Cloud(cloud);
            }
        }
        Ok(())
    }
}

impl Cloud {
    fn change(&mut self, CloudParams { networking, packages }: CloudParams) -> ApiResult<()> {
        if let Some(packages) = packages {
            self.packages = *packages;
        }
        if let Some(params) = networking {
            self.networking = self.networking.changed(params);
        }
        ensure(self.networking.allows_packages() || self.packages == Packages::default(), || {
            ApiError::field("config.packages", "requires networking.allow_package_managers to be true")
        })
    }
}

impl Resource for Environment {
    const TYPE: &'static str = "environment";
    const PREFIX: Prefix = Prefix::new("env");
    const NOUN: &'static str = "Environment";

    fn not_found(id: &str) -> ApiError {
        ApiError::new(404, format_args!("Environment {id} not found."))
    }

    fn malformed(id: &str) -> ApiError {
        Self::not_found(id)
    }

    fn archived_error() -> ApiError {
        ApiError::invalid("Cannot modify archived environment").code("environment_archived")
    }
}
