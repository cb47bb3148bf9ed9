//! A resource that has its id and its create request, and is ready to be built.

use std::sync::Arc;

use super::body::Body;
use super::declarations::Declaration;
use super::file_error::FileError;
use super::fixtures::Fixture;
use super::identity::Identity;
use crate::api::record::{Metadata, Record, Resource};
use crate::wire::error::ApiResult;
use crate::wire::time::Timestamp;

pub struct Draft<'a> {
    pub declaration: &'a Declaration,
    pub identity: Identity,
    pub body: Body,
}

impl Draft<'_> {
    /// Gives a refusal its file and line.
    pub fn located<T>(&self, result: ApiResult<T>) -> Result<T, FileError> {
        result.map_err(|error| self.body.origin.locate(&error))
    }

    pub fn into_fixture<T: Resource>(self, resource: T, metadata: Metadata) -> Result<Fixture<T>, FileError> {
        Ok(Fixture {
            record: self.located(Record::new(self.identity.id, Timestamp(0), metadata, resource))?,
            key: self.declaration.key.clone(),
            origin: Arc::new(self.body.origin),
            is_id_given: self.identity.is_given,
            unseen: Vec::new(),
        })
    }
}
