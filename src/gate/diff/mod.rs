//! What one project can do that another cannot. Where that cannot be told, the new one counts as looser.
//!
//! Each comparison finds what one side has beyond the other. Made from the new side it gives what is looser, and made
//! from the old side what is tighter.

mod agents;
mod deployments;
mod environments;
mod pairs;
mod schema;
mod view;

use self::view::{Side, View};
use super::project::Project;
use crate::wire::diagnostic::Diagnostic;

/// `named` are the keys of two files that the user set against each other, whatever they are called.
pub fn diff(old: &Project, new: &Project, named: Option<(&str, &str)>) -> Vec<Diagnostic> {
    let from_new = View::new(Side::New, new, old, named.map(|(old, new)| (new, old)));
    let from_old = View::new(Side::Old, old, new, named);
    let mut diagnostics = Vec::new();
    for view in [from_new, from_old] {
        diagnostics.extend(agents::compare_all(&view));
        diagnostics.extend(environments::compare_all(&view));
        diagnostics.extend(deployments::compare_all(&view));
    }
    diagnostics
}
