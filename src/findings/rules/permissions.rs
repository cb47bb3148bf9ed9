//! The findings that come of `expectations.yaml` while the server runs.

use crate::api::environment::Environment;
use crate::engine::Session;
use crate::findings::finding::Finding;
use crate::findings::rule::FindingRule;
use crate::gate::{Expectations, breaches_in_session, breaches_of_hosts, hold};
use crate::project::Fixtures;

pub fn permissions_exceeded(session: &Session, expectations: &Expectations) -> Vec<Finding> {
    let agent = &session.record.body.agent;
    if expectations.tools.is_empty() {
        return Vec::new();
    }
    let finding = |breach| Finding::new(FindingRule::PermissionExceeded, breach).about(session, None);
    breaches_in_session(agent, expectations).into_iter().map(finding).collect()
}

pub fn hosts_exceeded(session: &Session, environment: &Environment, expectations: &Expectations) -> Vec<Finding> {
    let finding = |breach| Finding::new(FindingRule::PermissionExceeded, breach).about(session, None);
    breaches_of_hosts(environment, &expectations.hosts).into_iter().map(finding).collect()
}

/// For the end of a whole run. One test alone may well use only some of the agents.
pub fn unused_expectations(fixtures: &Fixtures) -> Vec<Finding> {
    // Holding marks those that match an agent file. What it finds is for `check` to say.
    hold(&fixtures.project(), &fixtures.expectations);
    let unused = fixtures.expectations.tools.iter().filter(|expectation| !expectation.has_matched());
    let unused = unused.map(|expectation| (&expectation.place, "tool of any session or agent file"));
    let unused_hosts = fixtures.expectations.hosts.iter().filter(|expectation| !expectation.has_matched());
    let unused_hosts = unused_hosts.map(|expectation| (&expectation.place, "environment of any session or file"));
    let message = |(place, what)| format!("The expectation at {place} matched no {what}.");
    unused.chain(unused_hosts).map(|unused| Finding::new(FindingRule::UnusedExpectation, message(unused))).collect()
}
