//! What one project can do that another cannot. Where that cannot be told, the new one counts as looser.
//!
//! Each comparison finds what one side has beyond another. The new files beyond the old ones are looser. The old files
//! beyond what gets deployed are tighter. What gets deployed beyond the new files is not deployed.

mod agents;
mod deployments;
mod environments;
mod expectations;
mod pairs;
mod schema;
mod view;

use self::view::{Side, View};
use super::expectation::Expectations;
use super::project::{AppliedProject, Project};
use crate::wire::diagnostic::Diagnostic;

/// A project before or after a change.
pub struct ProjectRevision<'a> {
    pub project: &'a Project,
    pub expectations: &'a Expectations,
    /// The key of the file that the user named. Two such files are one resource, whatever they are called.
    pub named: Option<&'a str>,
}

/// `applied` is the new project, deployed over the old.
pub fn diff(old: &ProjectRevision, new: &ProjectRevision, applied: &AppliedProject) -> Vec<Diagnostic> {
    let from_new = View::new(Side::New, new.project, old.project, new.named.zip(old.named));
    let from_old = View::new(Side::Old, old.project, &applied.project, old.named.zip(new.named));
    let mut diagnostics = compare_resources(&from_new);
    diagnostics.extend(expectations::compare(&from_new, new.expectations, &from_old, old.expectations));
    if !applied.remedies.is_empty() {
        let from_deployed = View::new(Side::Deployed, &applied.project, new.project, None);
        diagnostics.extend(compare_resources(&View { remedies: Some(&applied.remedies), ..from_deployed }));
    }
    diagnostics.extend(applied.diagnostics.iter().cloned());
    diagnostics.extend(compare_resources(&from_old));
    diagnostics
}

fn compare_resources(view: &View) -> Vec<Diagnostic> {
    let mut diagnostics = agents::compare_all(view);
    diagnostics.extend(environments::compare_all(view));
    diagnostics.extend(deployments::compare_all(view));
    diagnostics
}
