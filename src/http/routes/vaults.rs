//! Vaults and their credentials.

use crate::api::record::{Record, Resource};
use crate::api::vault::{Credential, CredentialCreate, CredentialUpdate, Validation, Vault, VaultCreate, VaultUpdate};
use crate::http::operation::{Body, Call, Routes};
use crate::http::reply::Json;
use crate::runtime::Shelved;
use crate::wire::error::{ApiResult, ensure};

type StoredVault = Record<Vault>;
type StoredCredential = Record<Credential>;

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/vaults", "Create a vault", create_vault);
    routes.add("GET /v1/vaults", "List vaults", super::list::<StoredVault>);
    routes.add("GET /v1/vaults/{vault_id}", "Get a vault", super::retrieve::<StoredVault>);
    routes.add("POST /v1/vaults/{vault_id}", "Update a vault", update_vault);
    routes.add("DELETE /v1/vaults/{vault_id}", "Delete a vault and its credentials", super::delete::<StoredVault>);
    routes.add(
        "POST /v1/vaults/{vault_id}/archive",
        "Archive a vault and its credentials",
        super::archive::<StoredVault>,
    );
    routes.add("POST /v1/vaults/{vault_id}/credentials", "Create a credential", create_credential);
    routes.add("GET /v1/vaults/{vault_id}/credentials", "List credentials", super::list::<StoredCredential>);
    routes.add(
        "GET /v1/vaults/{vault_id}/credentials/{credential_id}",
        "Get a credential",
        super::retrieve::<StoredCredential>,
    );
    routes.add("POST /v1/vaults/{vault_id}/credentials/{credential_id}", "Update a credential", update_credential);
    routes.add(
        "DELETE /v1/vaults/{vault_id}/credentials/{credential_id}",
        "Delete a credential",
        super::delete::<StoredCredential>,
    );
    routes.add(
        "POST /v1/vaults/{vault_id}/credentials/{credential_id}/archive",
        "Archive a credential",
        super::archive::<StoredCredential>,
    );
    routes.add(
        "POST /v1/vaults/{vault_id}/credentials/{credential_id}/mcp_oauth_validate",
        "Validate an OAuth credential",
        validate,
    );
}

fn create_vault(call: &mut Call, Body(create): Body<VaultCreate>) -> ApiResult<Json<StoredVault>> {
    call.workspace()?.create(Vault::named(create.display_name)?, create.metadata).map(Json::from)
}

fn update_vault(call: &mut Call, Body(update): Body<VaultUpdate>) -> ApiResult<Json<StoredVault>> {
    let rename =
        |vault: &mut Vault| update.display_name.map_or(Ok(()), |name| Vault::named(name).map(|named| *vault = named));
    call.workspace()?.update(call.ids(), update.metadata, rename).map(Json::from)
}

fn create_credential(call: &mut Call, Body(create): Body<CredentialCreate>) -> ApiResult<Json<StoredCredential>> {
    call.workspace()?.create_credential(call.ids()[0], create).map(Json::from)
}

fn update_credential(call: &mut Call, Body(mut update): Body<CredentialUpdate>) -> ApiResult<Json<StoredCredential>> {
    let (metadata, now) = (update.metadata.take(), call.mock.shared.now());
    call.workspace()?
        .update(call.ids(), metadata, |credential: &mut Credential| credential.change(update, now))
        .map(Json::from)
}

fn validate(call: &mut Call, (): ()) -> ApiResult<Json<Validation>> {
    let ([vault, id], resources) = (call.ids(), &mut call.workspace()?.resources.lock());
    let credential = StoredCredential::shelf(resources, vault)?.get(id)?;
    ensure(!credential.is_archived(), Credential::archived_error)?;
    credential.body.validate(credential.id, call.mock.shared.now()).map(|validation| Json::of(&validation))
}
