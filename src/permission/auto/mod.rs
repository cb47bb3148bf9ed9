//! The judges for the `auto` policy. `decide` says in which order they are asked.

mod builtin;
#[cfg(test)]
mod builtin_tests;
mod intent;
mod paths;
mod question;
mod risk;
mod rules;
mod sentence;
mod shell;
mod verbs;
mod verdict;
mod web;

pub(crate) use self::builtin::ask_builtin_rules;
pub(crate) use self::intent::Intent;
pub(crate) use self::question::Question;
pub(crate) use self::rules::{AutoRule, RuleFile, RuleParams, ask_rules};
pub use self::verdict::{Evaluator, ToolCall, Verdict};
pub(crate) use self::verdict::{Judgement, Pin};
