//! How a turn plays. Start reading at `advance`.

mod advance;
mod answers;
mod delegation;
mod errors;
mod grading;
mod interrupts;
mod model_request;
mod next_task;
mod pause;
mod prompts;
mod replies;
mod results;
mod stale_idle;
mod status;
mod stop;
mod tool_use;
mod web_limits;

pub use self::advance::{advance, move_thread, take_in_events};
pub use self::model_request::handle_verdict;
pub use self::status::{Progress, announce_session_idle};
pub use self::stop::{terminate_session, terminate_silently, terminate_subagent};
