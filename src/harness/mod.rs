//! Running a client: under cases, under `explore`, as a command or as a test's own function.

mod arrange;
pub mod cases;
#[cfg(feature = "cli")]
mod command_report;
pub mod explore;
mod in_process;
#[cfg(feature = "cli")]
mod launcher;
#[cfg(feature = "cli")]
pub mod process;
mod run;

pub use self::arrange::{built_in_case, starting_cases};
#[cfg(feature = "cli")]
pub use self::command_report::CommandReport;
pub use self::in_process::{Exploration, InProcessTests, NextStep};
#[cfg(feature = "cli")]
pub use self::launcher::Job;
#[cfg(feature = "cli")]
pub use self::launcher::Launcher;
pub use self::run::{CaseInfo, DEFAULT_TIMEOUT, RunConfig};
