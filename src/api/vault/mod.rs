//! Vaults and their credentials.

mod credential;
mod object;

pub use self::credential::{Credential, CredentialCreate, CredentialUpdate, Validation};
pub use self::object::{Vault, VaultCreate, VaultUpdate};
