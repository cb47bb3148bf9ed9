//! Runs of cases: arranging one, timing it and judging it, for a command or for a test's function.

pub mod arrange;
pub mod in_process;
pub mod run;
pub mod test_state;
