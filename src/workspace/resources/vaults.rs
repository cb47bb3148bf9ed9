//! Vaults and their credentials.

use super::collection::Collection;
use super::state::Resources;
use super::stored;
use super::stored::{Stored, webhook_for};
use crate::api::record::{Record, Resource};
use crate::api::vault::{Credential, CredentialCreate, Validation, Vault};
use crate::api::webhook::ResourceChange;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::Id;
use crate::wire::json::Json;

const MAX_CREDENTIALS: usize = 20;

impl Stored for Record<Vault> {
    type Parent<'a> = ();

    fn collection(resources: &mut Resources, (): ()) -> ApiResult<&mut Collection<Self>> {
        Ok(&mut resources.vaults)
    }

    fn after_archive(resources: &mut Resources, id: Id) {
        let Some(credentials) = resources.credentials.get_mut(&id) else { return };
        for credential in credentials.items_mut().filter(|credential| !credential.is_archived()) {
            credential.archive(resources.clock.now());
            resources.unsent_webhooks.extend(webhook_for(credential, ResourceChange::Archived));
        }
    }

    fn after_delete(resources: &mut Resources, id: Id) {
        let Some(credentials) = resources.credentials.remove(&id) else { return };
        for credential in credentials.items() {
            resources.unsent_webhooks.extend(webhook_for(credential, ResourceChange::Deleted));
        }
    }
}

impl Stored for Record<Credential> {
    type Parent<'a> = &'a str;

    fn collection<'r>(resources: &'r mut Resources, vault: &str) -> ApiResult<&'r mut Collection<Self>> {
        let vault = resources.vaults.get(vault)?.id;
        Ok(resources.credentials.entry(vault).or_default())
    }

    fn parent_in_webhooks(&self) -> Option<(&'static str, Id)> {
        Some(("vault_id", self.body.vault_id))
    }
}

pub fn create_credential(
    resources: &mut Resources,
    vault_id: &str,
    create: CredentialCreate,
) -> ApiResult<Json<Record<Credential>>> {
    let vault = resources.vaults.get(vault_id)?;
    if vault.is_archived() {
        return Err(Vault::archived_error());
    }
    let (credential, metadata) = create.into_parts(vault.id, resources.clock.now())?;
    let credentials = Record::<Credential>::collection(resources, vault_id)?;
    let active: Vec<_> = credentials.items().filter(|other| !other.is_archived()).collect();
    if active.iter().any(|other| other.body.key() == credential.key()) {
        return Err(credential.duplicate_error());
    }
    if active.len() >= MAX_CREDENTIALS {
        return Err(ApiError::invalid(format_args!("A vault holds at most {MAX_CREDENTIALS} credentials")));
    }
    stored::create(resources, vault_id, credential, metadata)
}

pub fn validate_credential(resources: &mut Resources, vault_id: &str, id: &str) -> ApiResult<Validation> {
    let now = resources.clock.now();
    let credential = Record::<Credential>::collection(resources, vault_id)?.get(id)?;
    if credential.is_archived() {
        return Err(Credential::archived_error());
    }
    credential.body.validate(credential.id, now)
}

/// Documented: the first vault that has one wins.
pub fn find_for_server<'r>(resources: &'r Resources, vault_ids: &[Id], url: &str) -> Option<&'r Credential> {
    let credentials = vault_ids.iter().filter_map(|vault| resources.credentials.get(vault)).flat_map(Collection::items);
    credentials
        .filter(|record| !record.is_archived())
        .map(|record| &record.body)
        .find(|credential| credential.is_for_server(url))
}
