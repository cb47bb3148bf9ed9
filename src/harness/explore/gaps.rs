//! What an exploration did not try.

use crate::findings::Reached;
use crate::wire::text::{counted, one_line};

#[derive(Debug, Clone, Default)]
pub(super) struct ExplorationGaps {
    /// What each baseline run that passed has reached.
    pub reached: Vec<Reached>,
    /// The cases that it tried to start from and that did not play, each with the reason.
    pub unfit_cases: Vec<(String, String)>,
    /// By the limit on runs.
    pub left_out: usize,
    /// They would have repeated a hang.
    pub skipped: usize,
    /// The names of the runs in which a fault or a race setting had no effect.
    pub undisturbed: Vec<String>,
}

impl ExplorationGaps {
    pub fn lines(&self) -> Vec<String> {
        let unfit = |(case, reason): &(String, String)| format!("could not start from {case}: {}", one_line(reason));
        let mut lines: Vec<String> = self.unfit_cases.iter().map(unfit).collect();
        if self.left_out > 0 {
            lines.push(format!("{} left out by the limit on runs", counted(self.left_out, "run")));
        }
        if self.skipped > 0 {
            lines.push(format!("{} skipped that would repeat a hang above", counted(self.skipped, "run")));
        }
        if let Some(first) = self.undisturbed.first() {
            lines.push(format!(
                "{} whose fault or setting had no effect, such as {first}",
                counted(self.undisturbed.len(), "run")
            ));
        }
        let not_reached = self.not_reached();
        if !not_reached.is_empty() {
            lines.push(format!("not reached: {}. Name a case that has what you need", not_reached.join(", ")));
        }
        lines
    }

    fn not_reached(&self) -> Vec<&'static str> {
        type Part = (&'static str, fn(&Reached) -> bool);
        let parts: [Part; 7] = [
            ("a stream", |reached| reached.stream),
            ("a confirmation", |reached| reached.confirmation),
            ("a tool's result", |reached| reached.result),
            ("a subagent", |reached| reached.subagent),
            ("an interrupt", |reached| reached.interrupt),
            ("output files", |reached| reached.file_list),
            ("webhooks", |reached| reached.webhook),
        ];
        let is_missing = |(_, was_reached): &Part| !self.reached.is_empty() && !self.reached.iter().any(was_reached);
        parts.into_iter().filter(is_missing).map(|(name, _)| name).collect()
    }
}
