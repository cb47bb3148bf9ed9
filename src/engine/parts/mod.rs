//! The parts of a session. Each owns its state, and none knows the session.

mod activity;
mod answer;
mod call;
mod calls;
mod inbox;
mod index;
mod insertions;
mod log;
mod model_request;
mod outcomes;
mod run;
mod task;
mod thread;
mod threads;

pub use self::activity::Activity;
pub use self::answer::{Answer, Author};
pub use self::call::{AnswerKind, Call, CallProgress, Executor, INTERRUPTED};
pub use self::calls::Calls;
pub use self::inbox::{Inbox, Queued, Recipient};
pub use self::index::{CallIndex, PRIMARY, ThreadIndex};
pub use self::insertions::Insertions;
pub use self::log::{Entry, Log, Role};
pub use self::model_request::{ModelRequest, PendingMessage};
pub use self::outcomes::{DEFAULT_ITERATIONS, Grading, Outcomes};
pub use self::run::{WorkflowRun, WorkflowRunState};
pub use self::task::{Awaited, DueStep, Pause, Task};
pub use self::thread::{SubagentMessage, Thread, ThreadKind};
pub use self::threads::Threads;
