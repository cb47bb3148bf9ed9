//! Users' files: a project as `ant apply` reads it, with the scenarios, rules, stubs, settings and expectations beside it.
//!
//! Loading has four steps. `declarations` finds the files, `links` follows their references, `identity` gives each
//! resource its id, and `load` builds the fixtures.

mod agent;
mod body;
mod changes;
mod declarations;
mod deployment;
mod fixtures;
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

pub use self::body::Fixture;
pub use self::changes::FileTimes;
pub use self::fixtures::Fixtures;
pub use self::kind::FixtureKind;
pub use self::load::{load, load_agent_file, load_folders, load_sources};
pub use self::paths::{entries, is_yaml_or_json, stem, tidy};
pub use self::recognize::is_expectations_file;
pub use self::source_file::{SourceFile, parse_document, read_text};
pub use self::stub::{Stub, StubSpec};
