//! The stand-in for the model: scripts of what it attempts. They cannot say what is permitted.

mod conditions;
mod document;
mod select;
mod step;
mod unscripted;

pub use self::conditions::Prompt;
pub use self::document::{Grade, GradeResult, Scenario, parse};
pub use self::select::{Selection, select};
pub use self::step::{Delegation, ScriptedCall, ScriptedError, Step, Steps, ToolOutput, fill};
pub use self::unscripted::{call_lines, without_call_lines};
