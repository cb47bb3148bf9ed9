//! Whether a client passed a case.

use std::time::Duration;

use super::finding::Finding;
use super::report::Report;

/// How the client's run ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClientExit {
    Code(u8),
    TimedOut(Duration),
    /// By this signal to the mock.
    Interrupted(i32),
}

#[derive(Debug, PartialEq)]
pub enum CaseVerdict {
    /// With the rules of its warnings, if any.
    Passed {
        warnings: String,
    },
    Failed {
        cause: String,
    },
}

impl CaseVerdict {
    /// A client passes if it exits with 0 in time, was shown the end of a turn, and its report is ok.
    pub fn of(exit: ClientExit, was_shown_an_ending: bool, report: &Report) -> Self {
        let mut rules: Vec<String> = report.findings.iter().map(|finding| finding.rule.name()).collect();
        rules.dedup();
        let rules = rules.join(", ");
        let symptom = match exit {
            ClientExit::TimedOut(timeout) => format!("still running after {} s", timeout.as_secs_f64()),
            ClientExit::Interrupted(_) => "interrupted".into(),
            ClientExit::Code(code @ 1..) => format!("exited with {code}"),
            ClientExit::Code(0) if !was_shown_an_ending => "exited without being shown the end of a turn".into(),
            ClientExit::Code(0) if report.findings.iter().any(Finding::is_error) => {
                "finished with an error finding".into()
            }
            ClientExit::Code(0) if !report.ok => "finished with a finding".into(),
            ClientExit::Code(0) => return Self::Passed { warnings: rules },
        };
        Self::Failed { cause: if rules.is_empty() { symptom } else { format!("{rules}: {symptom}") } }
    }

    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Passed { .. } => None,
            Self::Failed { cause } => Some(cause),
        }
    }
}
