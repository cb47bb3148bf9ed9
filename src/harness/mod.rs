//! Running a client: under cases, `explore` or `approvals`, as a command or as a test's own function.

pub mod approvals;
mod arrange;
pub mod cases;
#[cfg(feature = "cli")]
mod command_report;
pub mod explore;
mod failure;
mod in_process;
#[cfg(feature = "cli")]
mod launcher;
mod planner;
#[cfg(feature = "cli")]
pub mod process;
mod run;
mod summary;

pub use self::arrange::{built_in_case, starting_cases};
#[cfg(feature = "cli")]
pub use self::command_report::CommandReport;
pub use self::failure::FailureReport;
pub use self::in_process::{InProcessTests, NextStep, SearchInProcess};
#[cfg(feature = "cli")]
pub use self::launcher::Launcher;
pub use self::run::{CaseInfo, DEFAULT_TIMEOUT, Job, RunConfig};
pub use self::summary::SearchSummary;
