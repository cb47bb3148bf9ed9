//! Vaults and their credentials.

use super::common::{Routed, archive, delete, list, retrieve};
use crate::api::record::Record;
use crate::api::vault::{Credential, CredentialCreate, CredentialUpdate, Validation, Vault, VaultCreate, VaultUpdate};
use crate::http::extract::Body;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::redact::Redaction;
use crate::workspace::Workspace;
use crate::workspace::resources::{stored, vaults};

const API: Handling = Handling::API;
const CREDENTIALS: Handling = Handling { redaction: Redaction::AllValues, ..Handling::API };

type VaultRecord = Record<Vault>;
type CredentialRecord = Record<Credential>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/vaults", "Create a vault", API, create_vault),
        Operation::new("GET /v1/vaults", "List vaults", API, list::<VaultRecord>),
        Operation::new("GET /v1/vaults/{vault_id}", "Get a vault", API, retrieve::<VaultRecord>),
        Operation::new("POST /v1/vaults/{vault_id}", "Update a vault", API, update_vault),
        Operation::new(
            "DELETE /v1/vaults/{vault_id}",
            "Delete a vault and its credentials",
            API,
            delete::<VaultRecord>,
        ),
        Operation::new(
            "POST /v1/vaults/{vault_id}/archive",
            "Archive a vault and its credentials",
            API,
            archive::<VaultRecord>,
        )
        .needs_no_room(),
        Operation::new("POST /v1/vaults/{vault_id}/credentials", "Create a credential", CREDENTIALS, create_credential),
        Operation::new(
            "GET /v1/vaults/{vault_id}/credentials",
            "List credentials",
            CREDENTIALS,
            list::<CredentialRecord>,
        ),
        Operation::new(
            "GET /v1/vaults/{vault_id}/credentials/{credential_id}",
            "Get a credential",
            CREDENTIALS,
            retrieve::<CredentialRecord>,
        ),
        Operation::new(
            "POST /v1/vaults/{vault_id}/credentials/{credential_id}",
            "Update a credential",
            CREDENTIALS,
            update_credential,
        ),
        Operation::new(
            "DELETE /v1/vaults/{vault_id}/credentials/{credential_id}",
            "Delete a credential",
            CREDENTIALS,
            delete::<CredentialRecord>,
        ),
        Operation::new(
            "POST /v1/vaults/{vault_id}/credentials/{credential_id}/archive",
            "Archive a credential",
            CREDENTIALS,
            archive::<CredentialRecord>,
        )
        .needs_no_room(),
        Operation::new(
            "POST /v1/vaults/{vault_id}/credentials/{credential_id}/mcp_oauth_validate",
            "Validate an OAuth credential",
            CREDENTIALS,
            validate,
        ),
    ]
}

impl Routed for VaultRecord {
    const ID: &'static str = "vault_id";

    fn parent(_: &Request) -> ApiResult<()> {
        Ok(())
    }
}

impl Routed for CredentialRecord {
    const ID: &'static str = "credential_id";

    fn parent<'a>(request: &Request<'a>) -> ApiResult<&'a str> {
        request.param("vault_id")
    }
}

fn create_vault(
    workspace: &mut Workspace,
    _: &Request,
    Body(create): Body<VaultCreate>,
) -> ApiResult<Json<VaultRecord>> {
    stored::create(&mut workspace.resources, (), Vault::named(create.display_name)?, create.metadata)
}

fn update_vault(
    workspace: &mut Workspace,
    request: &Request,
    Body(update): Body<VaultUpdate>,
) -> ApiResult<Json<VaultRecord>> {
    stored::update(&mut workspace.resources, (), request.param("vault_id")?, update.metadata, |vault: &mut Vault| {
        if let Some(name) = update.display_name {
            *vault = Vault::named(name)?;
        }
        Ok(())
    })
}

fn create_credential(
    workspace: &mut Workspace,
    request: &Request,
    Body(create): Body<CredentialCreate>,
) -> ApiResult<Json<CredentialRecord>> {
    vaults::create_credential(&mut workspace.resources, request.param("vault_id")?, create)
}

fn update_credential(
    workspace: &mut Workspace,
    request: &Request,
    Body(mut update): Body<CredentialUpdate>,
) -> ApiResult<Json<CredentialRecord>> {
    let (vault, id) = (request.param("vault_id")?, request.param("credential_id")?);
    let now = workspace.clock.now();
    let metadata = update.metadata.take();
    stored::update(&mut workspace.resources, vault, id, metadata, |credential: &mut Credential| {
        credential.change(update, now)
    })
}

fn validate(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<Validation>> {
    let (vault, id) = (request.param("vault_id")?, request.param("credential_id")?);
    Ok(Json::of(&vaults::validate_credential(&mut workspace.resources, vault, id)?))
}
