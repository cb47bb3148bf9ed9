//! How a turn plays. Start reading at `advance`.

mod advance;
mod answers;
mod delegation;
mod errors;
mod interrupts;
mod model_request;
mod prompts;
mod results;
mod status;
mod stop;
mod tool_use;

pub use self::advance::advance;
pub use self::model_request::handle_verdict;
pub use self::stop::{terminate_session, terminate_silently, terminate_subagent};
