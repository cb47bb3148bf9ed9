//! The stand-in for the model, behind the trait [`Model`], and the scenarios that script it.

mod call;
mod call_lines;
mod conditions;
mod dream;
mod error;
mod improvised;
mod input;
mod prompt;
mod roles;
mod scenario;
mod scripted;
mod step;
#[cfg(test)]
mod tests;
mod words;
mod workflow;

pub use self::call::{Expectation, ExpectedAnswer, ScriptedCall, ToolOutput};
#[cfg(any(all(test, feature = "cli"), fuzzing))]
pub use self::call_lines::call_lines;
pub use self::call_lines::without_call_lines;
pub use self::dream::DreamScript;
pub use self::error::{ScriptedError, mcp_failure_message};
pub use self::improvised::ImprovisingModel;
pub use self::input::{SchemaValidator, builtin_input, custom_input};
pub use self::prompt::Prompt;
pub use self::roles::{has_a_tool_that_waits, schema_of, subagents_of};
pub use self::scenario::{Grade, GradeResult, Insertion, Scenario, parse, parse_of_any_length};
pub use self::scripted::{Model, ModelResponse, ModelWarning, ScriptedModel};
pub use self::step::{Consultation, Delegation, ScriptedStop, Step, Steps};
pub use self::words::{PLACEHOLDERS, Words};
pub use self::workflow::{RunAgent, Workflow};
