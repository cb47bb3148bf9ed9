//! The stand-in for the model: scripts of what it attempts. They cannot say what is permitted.

mod call;
mod conditions;
mod consultation;
mod document;
mod dream;
mod ending;
mod expect;
mod expected_calls;
mod grade;
mod ignored;
mod search;
mod select;
mod step;
mod unscripted;
mod words;
mod workflow;

pub use self::call::{ScriptedCall, ToolOutput};
pub use self::conditions::Prompt;
pub use self::consultation::Consultation;
pub use self::document::{Insertion, Scenario, parse, parse_of_any_length};
pub use self::dream::DreamScript;
pub use self::ending::{ScriptedError, ScriptedStop};
pub use self::expect::{Expectation, ExpectedAnswer};
pub use self::grade::{Grade, GradeResult};
pub use self::select::{Selection, select};
pub use self::step::{Delegation, Step, Steps};
pub use self::unscripted::{call_lines, without_call_lines};
#[cfg(fuzzing)]
pub use self::words::fill;
pub use self::words::{PLACEHOLDERS, Words};
pub use self::workflow::{RunAgent, Workflow};
