//! A workspace's stubs, and which of those that a test posted have answered.

use std::sync::Arc;

use crate::findings::{Finding, FindingRule};
use crate::project::{Fixtures, Stub};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::limits::STUBS;

#[derive(Clone)]
pub struct Stubs {
    /// In the order in which they are tried.
    posted: Vec<Posted>,
    fixtures: Arc<Fixtures>,
}

#[derive(Clone)]
struct Posted {
    stub: Arc<Stub>,
    is_used: bool,
}

impl Stubs {
    pub fn new(fixtures: &Arc<Fixtures>) -> Self {
        Self { posted: Vec::new(), fixtures: fixtures.clone() }
    }

    pub fn replace_fixtures(&mut self, fixtures: &Arc<Fixtures>) {
        self.fixtures = fixtures.clone();
    }

    /// They are tried in their own order, ahead of all earlier ones.
    pub fn add(&mut self, stubs: Vec<Arc<Stub>>) -> ApiResult<()> {
        ensure(self.posted.len() + stubs.len() <= STUBS, || {
            ApiError::mock(400, format_args!("a workspace holds at most {STUBS} stubs"))
        })?;
        self.posted.splice(..0, stubs.into_iter().map(|stub| Posted { stub, is_used: false }));
        Ok(())
    }

    /// Leaves those of the fixtures.
    pub fn clear(&mut self) {
        self.posted.clear();
    }

    /// In the order in which they are tried.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Stub>> {
        self.posted.iter().map(|posted| &posted.stub).chain(&self.fixtures.stubs)
    }

    pub fn covers(&self, method: &str, path: &str) -> bool {
        self.all().any(|stub| stub.route.matches(method, path))
    }

    /// The stub that answers this request.
    pub fn take_for(&mut self, method: &str, path: &str) -> Option<Arc<Stub>> {
        if let Some(posted) = self.posted.iter_mut().find(|posted| posted.stub.route.matches(method, path)) {
            posted.is_used = true;
        }
        self.all().find(|stub| stub.route.matches(method, path)).cloned()
    }

    pub(super) fn count_all_as_used(&mut self) {
        self.posted.iter_mut().for_each(|posted| posted.is_used = true);
    }

    pub fn findings_if_stopped(&self) -> impl Iterator<Item = Finding> {
        self.posted.iter().filter(|posted| !posted.is_used && !posted.stub.is_optional).map(
            |Posted { stub, .. }| {
                let message =
                    format!("The stub for \"{} {}\" answered no request.", stub.route.method, stub.route.path);
                Finding::new(FindingRule::UnusedStub, message)
            },
        )
    }
}
