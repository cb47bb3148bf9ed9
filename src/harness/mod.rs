//! Running a client: under cases, `explore` or `approvals`, as a command, a service or a test's own function.

#[cfg(feature = "cli")]
mod answer_command;
pub mod approvals;
mod arrange;
pub mod cases;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod command_report;
pub mod explore;
mod failure;
mod function;
mod in_process;
#[cfg(feature = "cli")]
mod launcher;
#[cfg(feature = "cli")]
pub mod process;
mod run;
#[cfg(feature = "cli")]
mod service;
mod shared_key;
mod summary;

pub use self::arrange::{built_in_case, starting_cases};
#[cfg(feature = "cli")]
pub use self::command_report::CommandReport;
pub use self::failure::FailureReport;
pub use self::in_process::{FunctionEnding, InProcessTests, NextStep, SearchSetup};
#[cfg(feature = "cli")]
pub use self::launcher::{ClientSetup, Launcher};
pub use self::run::{CaseInfo, DEFAULT_TIMEOUT, Job, RunConfig};
#[cfg(feature = "cli")]
pub use self::service::ServiceSetup;
pub use self::summary::SearchSummary;
