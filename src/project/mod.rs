//! Users' files: the agents, environments, scenarios, rules and stubs that every workspace starts with.

mod agent;
mod discover;
mod fixtures;
mod identity;
mod load;
mod source_file;
mod stub;

pub use self::discover::{FixtureKind, stem};
pub use self::fixtures::{Fixture, Fixtures};
pub use self::load::{load_agent_file, load_folders, load_path, load_session_agent, load_source};
pub use self::source_file::{FileError, SourceFile, parse_document, read_text};
pub use self::stub::{Stub, StubSpec};
