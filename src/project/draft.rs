//! One resource of a project: as a draft while it is being built, and then as a fixture.

use std::path::Path;
use std::sync::Arc;

use super::body::{Body, Request, SourceMap};
use super::declarations::Declaration;
use super::identity::Identity;
use crate::api::record::{Metadata, Record, Resource};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::error::ApiResult;
use crate::wire::time::Timestamp;

pub struct Draft<'a> {
    pub declaration: &'a Declaration,
    pub identity: Identity,
    pub body: Body,
}

impl Draft<'_> {
    /// Gives a refusal its file and line.
    pub fn located<T>(&self, result: ApiResult<T>) -> Result<T, Diagnostic> {
        result.map_err(|error| self.body.source_map.locate(&error))
    }

    pub fn into_fixture<T: Resource>(self, resource: T, metadata: Metadata) -> Result<Fixture<T>, Diagnostic> {
        let record = self.located(Record::new(self.identity.id, Timestamp(0), metadata, resource))?;
        let (request, source_map) = self.body.into_parts();
        Ok(Fixture {
            record,
            key: self.declaration.key.clone(),
            request,
            source_map: Arc::new(source_map),
            is_id_given: self.identity.is_given,
            unseen: Vec::new(),
        })
    }
}

#[derive(Debug)]
pub struct Fixture<T> {
    /// Its times are set when a workspace copies it.
    pub record: Record<T>,
    /// Its path within its folder.
    pub key: String,
    pub(super) request: Request,
    pub(super) source_map: Arc<SourceMap>,
    pub(super) is_id_given: bool,
    /// The agents that it names and that no file shows, or not in the version that it pins.
    pub(super) unseen: Vec<String>,
}

impl<T> Fixture<T> {
    pub fn path(&self) -> &Path {
        &self.source_map.source.path
    }

    /// Notes what the service would refuse of it, or may refuse.
    pub(super) fn note_review(&self, review: ApiResult<Vec<String>>, diagnostics: &mut Vec<Diagnostic>) {
        match review {
            Ok(warnings) => {
                diagnostics.extend(warnings.iter().map(|warning| Diagnostic::warning(self.path(), warning)))
            }
            Err(error) => diagnostics.push(self.source_map.locate(&error).refused_by_the_service()),
        }
    }
}
