//! Users' files: a project as `ant apply` reads it, with the scenarios, rules, stubs, settings and expectations beside it.
//!
//! Loading has four steps. `declarations` finds the files, `links` follows their references, `identity` gives each
//! resource its id, and `load` builds the fixtures. `ant` holds what the gate has to know of deploying them.

mod accepted;
mod agent;
mod ant;
mod body;
mod changes;
mod declarations;
mod deployment;
mod draft;
mod enclosing;
mod exclusions;
mod fixtures;
mod glob;
mod identity;
mod kind;
mod links;
mod load;
mod lock;
mod outline;
mod paths;
mod recognize;
mod reference;
mod shape;
mod skill;
mod source_file;
mod stub;
#[cfg(test)]
mod tests;
mod walk;

pub use self::accepted::{ACCEPTED_FILE, AcceptedChanges, ProjectRoots};
pub use self::ant::update::apply;
pub use self::changes::FileTimes;
pub use self::draft::Fixture;
pub use self::enclosing::{EnclosingProject, project_served_by};
pub use self::exclusions::ExcludedPaths;
pub use self::fixtures::Fixtures;
pub use self::kind::FixtureKind;
pub use self::load::{load_agent_file, load_folders, load_for_the_gate, load_sources};
pub use self::paths::{absolute, entries, folder_of, is_yaml_or_json, relative, stem, tidy};
pub use self::source_file::{SourceFile, parse_document, read_text};
pub use self::stub::{Stub, StubSpec};
pub use self::walk::is_expectations_file;
