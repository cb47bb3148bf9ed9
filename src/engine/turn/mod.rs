//! How a turn plays. Start reading at `advance`.

mod advance;
mod advisor;
mod answers;
mod children;
mod delegation;
mod errors;
mod grading;
mod interrupts;
mod mcp_credentials;
mod model_request;
mod next_task;
mod pause;
mod prompts;
mod replies;
mod results;
mod run_ending;
mod server_tools;
mod stale_idle;
mod status;
mod stop;
mod tool_use;
mod workflows;

pub use self::advance::{advance, move_thread, take_in_events};
#[cfg(feature = "cli")]
pub use self::errors::fail_session;
pub use self::model_request::handle_verdict;
pub use self::run_ending::close_all_runs;
pub use self::status::{Progress, announce_session_idle, go_running};
pub use self::stop::{end_turn_early, terminate_session, terminate_silently, terminate_subagent};
pub use self::workflows::move_run;
