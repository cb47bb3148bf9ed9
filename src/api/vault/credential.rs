//! Credentials. Secrets are checked and then dropped: nothing here can hold one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::record::{Metadata, MetadataPatch, Resource};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::shapes::{Patch, Secret, tagged};
use crate::wire::time::Timestamp;

#[derive(Deserialize, JsonSchema)]
pub struct CredentialCreate {
    auth: AuthCreate,
    display_name: Option<String>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Deserialize, JsonSchema)]
pub struct CredentialUpdate {
    auth: Option<AuthUpdate>,
    #[serde(default)]
    display_name: Patch<String>,
    pub metadata: Option<MetadataPatch>,
}

tagged!(
    enum AuthCreate {
        McpOauth {
            access_token: Secret,
            mcp_server_url: String,
            expires_at: Option<Timestamp>,
            refresh: Option<RefreshCreate>,
        },
        StaticBearer {
            token: Secret,
            mcp_server_url: String,
        },
        EnvironmentVariable {
            networking: CredentialNetworking,
            secret_name: String,
            secret_value: Secret,
            #[serde(default)]
            injection_location: Patch<InjectionParams>,
        },
    }
);

tagged!(
    enum AuthUpdate {
        McpOauth {
            access_token: Option<Secret>,
            #[serde(default)]
            expires_at: Patch<Timestamp>,
            refresh: Option<RefreshUpdate>,
        },
        StaticBearer {
            token: Option<Secret>,
        },
        EnvironmentVariable {
            #[serde(default)]
            injection_location: Patch<InjectionParams>,
            networking: Option<CredentialNetworking>,
            secret_value: Option<Secret>,
        },
    }
);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
struct RefreshCreate {
    client_id: String,
    refresh_token: Secret,
    token_endpoint: String,
    token_endpoint_auth: ClientAuth,
    resource: Option<String>,
    scope: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
struct RefreshUpdate {
    refresh_token: Option<Secret>,
    scope: Option<String>,
    token_endpoint_auth: Option<ClientAuth>,
}

tagged!(
    #[derive(Serialize)]
    enum ClientAuth {
        None,
        ClientSecretBasic {
            #[serde(default, skip_serializing)]
            client_secret: Option<Secret>,
        },
        ClientSecretPost {
            #[serde(default, skip_serializing)]
            client_secret: Option<Secret>,
        },
    }
);

tagged!(
    #[derive(Serialize)]
    enum CredentialNetworking {
        Unrestricted,
        Limited { allowed_hosts: Vec<String> },
    }
);

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
struct InjectionParams {
    body: Patch<bool>,
    header: Patch<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
struct Injection {
    body: bool,
    header: bool,
}

impl Injection {
    fn changed(self, params: InjectionParams) -> ApiResult<Self> {
        Ok(Self {
            body: params.body.not_null("auth.injection_location.body")?.unwrap_or(self.body),
            header: params.header.not_null("auth.injection_location.header")?.unwrap_or(self.header),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Credential {
    auth: Auth,
    display_name: Option<String>,
    pub vault_id: Id,
    /// Makes a new secret count as a change, although secrets are not kept.
    #[serde(skip)]
    rotations: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Auth {
    McpOauth {
        mcp_server_url: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        expires_at: Option<Timestamp>,
        refresh: Option<Refresh>,
    },
    StaticBearer {
        mcp_server_url: String,
    },
    EnvironmentVariable {
        injection_location: Injection,
        networking: CredentialNetworking,
        secret_name: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
struct Refresh {
    client_id: String,
    token_endpoint: String,
    token_endpoint_auth: ClientAuth,
    resource: Option<String>,
    scope: Option<String>,
}

impl Resource for Credential {
    const TYPE: &'static str = "vault_credential";
    const PREFIX: Prefix = Prefix::new("vcrd");
    const NOUN: &'static str = "Credential";
}

impl CredentialCreate {
    pub fn into_parts(self, vault_id: Id, now: Timestamp) -> ApiResult<(Credential, Metadata)> {
        let auth = match self.auth {
            AuthCreate::StaticBearer { token, mcp_server_url } => {
                check::present("auth.token", token.is_empty)?;
                Auth::StaticBearer { mcp_server_url }
            }
            AuthCreate::McpOauth { access_token, mcp_server_url, expires_at, refresh } => {
                check::present("auth.access_token", access_token.is_empty)?;
                check_expiry(expires_at, now)?;
                Auth::McpOauth { mcp_server_url, expires_at, refresh: refresh.map(RefreshCreate::resolve).transpose()? }
            }
            AuthCreate::EnvironmentVariable { networking, secret_name, secret_value, injection_location } => {
                check::present("auth.secret_value", secret_value.is_empty)?;
                check::length("auth.secret_name", &secret_name, 1, 255)?;
                // Without the object both places are on; within it, one that is left out is off.
                let injection_location = match injection_location.not_null("auth.injection_location")? {
                    None => Injection { body: true, header: true },
                    Some(params) => Injection { body: false, header: false }.changed(params)?,
                };
                Auth::EnvironmentVariable { injection_location, networking, secret_name }
            }
        };
        let credential = Credential { auth, display_name: self.display_name, vault_id, rotations: 0 };
        credential.check()?;
        Ok((credential, self.metadata))
    }
}

impl RefreshCreate {
    fn resolve(self) -> ApiResult<Refresh> {
        let Self { client_id, refresh_token, token_endpoint, token_endpoint_auth, resource, scope } = self;
        check::present("auth.refresh.client_id", client_id.is_empty())?;
        check::present("auth.refresh.refresh_token", refresh_token.is_empty)?;
        check::web_url("auth.refresh.token_endpoint", &token_endpoint)?;
        if let ClientAuth::ClientSecretBasic { client_secret } | ClientAuth::ClientSecretPost { client_secret } =
            &token_endpoint_auth
        {
            let is_empty = client_secret.as_ref().is_none_or(|secret| secret.is_empty);
            check::present("auth.refresh.token_endpoint_auth.client_secret", is_empty)?;
        }
        Ok(Refresh { client_id, token_endpoint, token_endpoint_auth, resource, scope })
    }
}

impl Credential {
    /// What must be unique among a vault's active credentials.
    pub fn key(&self) -> &str {
        match &self.auth {
            Auth::McpOauth { mcp_server_url: key, .. }
            | Auth::StaticBearer { mcp_server_url: key }
            | Auth::EnvironmentVariable { secret_name: key, .. } => key,
        }
    }

    pub fn duplicate_error(&self) -> ApiError {
        let key = if matches!(self.auth, Auth::EnvironmentVariable { .. }) { "secret name" } else { "MCP server URL" };
        ApiError::new(409, format_args!("A credential already exists for this {key}.")).no_retry()
    }

    pub fn change(&mut self, update: CredentialUpdate, now: Timestamp) -> ApiResult<()> {
        if let Patch::Set(name) = &update.display_name {
            check::length("display_name", name, 1, 255)?;
        }
        update.display_name.apply(&mut self.display_name);
        let Some(auth) = update.auth else { return Ok(()) };
        self.rotations += 1;
        let (field, secret) = match (&mut self.auth, auth) {
            (Auth::StaticBearer { .. }, AuthUpdate::StaticBearer { token }) => ("auth.token", token),
            (
                Auth::McpOauth { expires_at, refresh, .. },
                AuthUpdate::McpOauth { access_token, expires_at: expiry, refresh: refresh_update },
            ) => {
                if let Patch::Set(time) = expiry {
                    check_expiry(Some(time), now)?;
                }
                expiry.apply(expires_at);
                if let Some(update) = refresh_update {
                    update.apply(refresh.as_mut())?;
                }
                ("auth.access_token", access_token)
            }
            (
                Auth::EnvironmentVariable { injection_location, networking, .. },
                AuthUpdate::EnvironmentVariable { injection_location: places, networking: hosts, secret_value },
            ) => {
                if let Some(places) = places.not_null("auth.injection_location")? {
                    *injection_location = injection_location.changed(places)?;
                }
                if let Some(hosts) = hosts {
                    *networking = hosts;
                }
                ("auth.secret_value", secret_value)
            }
            _ => return Err(ApiError::field("auth.type", "must match the credential's type, which cannot change")),
        };
        check::present(field, secret.is_some_and(|secret| secret.is_empty))?;
        self.check()
    }

    fn check(&self) -> ApiResult<()> {
        check::length("display_name", self.display_name.as_deref().unwrap_or_default(), 0, 255)?;
        let Auth::EnvironmentVariable { injection_location, networking, .. } = &self.auth else {
            check::web_url("auth.mcp_server_url", self.key())?;
            return Ok(());
        };
        ensure(injection_location.body || injection_location.header, || {
            ApiError::field("auth.injection_location", "at least one location must be enabled")
        })?;
        let CredentialNetworking::Limited { allowed_hosts } = networking else { return Ok(()) };
        check::count("auth.networking.allowed_hosts", allowed_hosts.len(), 0, 16)?;
        ensure(allowed_hosts.iter().all(|host| check::is_bare_host(host.strip_prefix("*.").unwrap_or(host))), || {
            ApiError::field(
                "auth.networking.allowed_hosts",
                "each entry must be a host name, an IPv4 address or *.host",
            )
        })
    }

    /// Documented: URLs are compared without the case of their host, a default port or a trailing slash.
    pub fn is_for_server(&self, url: &str) -> bool {
        let normalised = |url: &str| Some(url::Url::parse(url).ok()?.as_str().trim_end_matches('/').to_owned());
        !matches!(self.auth, Auth::EnvironmentVariable { .. }) && normalised(self.key()) == normalised(url)
    }

    /// Whether its token has expired, with no way to refresh it.
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        matches!(self.auth, Auth::McpOauth { expires_at: Some(expiry), refresh: None, .. } if expiry <= now)
    }

    /// The mock contacts no MCP server. A token counts as valid unless it has lapsed.
    pub fn validate(&self, credential_id: Id, now: Timestamp) -> ApiResult<Validation> {
        let Auth::McpOauth { refresh, .. } = &self.auth else {
            return Err(ApiError::invalid("only an mcp_oauth credential can be validated"));
        };
        Ok(Validation {
            credential_id,
            has_refresh_token: refresh.is_some(),
            mcp_probe: (),
            refresh: (),
            status: if self.has_lapsed(now) { "invalid" } else { "valid" },
            kind: "vault_credential_validation",
            validated_at: now,
            vault_id: self.vault_id,
        })
    }
}

impl RefreshUpdate {
    fn apply(self, stored: Option<&mut Refresh>) -> ApiResult<()> {
        let stored = stored.ok_or_else(|| ApiError::field("auth.refresh", "the credential has no refresh settings"))?;
        check::present("auth.refresh.refresh_token", self.refresh_token.is_some_and(|token| token.is_empty))?;
        // Documented: a new client secret keeps the stored type, whichever type it is sent with.
        if let Some(auth) = self.token_endpoint_auth {
            ensure(auth != ClientAuth::None && stored.token_endpoint_auth != ClientAuth::None, || {
                ApiError::field("auth.refresh.token_endpoint_auth", "only an existing client secret can be replaced")
            })?;
        }
        if let Some(scope) = self.scope {
            stored.scope = Some(scope).filter(|scope| !scope.is_empty());
        }
        Ok(())
    }
}

fn check_expiry(expires_at: Option<Timestamp>, now: Timestamp) -> ApiResult<()> {
    ensure(expires_at.is_none_or(|expiry| expiry > now), || ApiError::field("auth.expires_at", "must be in the future"))
}

#[derive(Serialize, JsonSchema)]
pub struct Validation {
    credential_id: Id,
    has_refresh_token: bool,
    mcp_probe: (),
    refresh: (),
    status: &'static str,
    #[serde(rename = "type")]
    kind: &'static str,
    validated_at: Timestamp,
    vault_id: Id,
}
