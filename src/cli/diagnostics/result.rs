//! All that one command has to say.

use serde_json::{Value, json};

use crate::findings::{JunitCase, TestResult, junit};
use crate::wire::diagnostic::{Diagnostic, Sentence};

pub struct GateResult {
    pub command: &'static str,
    pub is_strict: bool,
    pub diagnostics: Vec<Diagnostic>,
    pub summaries: Vec<Sentence>,
}

impl GateResult {
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(|diagnostic| diagnostic.severity.fails(self.is_strict))
    }

    pub(super) fn json(&self) -> Value {
        let diagnostic = |diagnostic: &Diagnostic| {
            json!({
                "kind": diagnostic.severity,
                "rule": diagnostic.rule,
                "subject": diagnostic.subject,
                "tool": diagnostic.tool,
                "message": diagnostic.sentence.to_string(),
                "file": diagnostic.place.path.to_string_lossy(),
                "line": diagnostic.place.line,
            })
        };
        let summaries: Vec<String> = self.summaries.iter().map(Sentence::to_string).collect();
        json!({ "ok": self.is_ok(), "summary": summaries.join("\n"), "remarks": Value::from_iter(self.diagnostics.iter().map(diagnostic)) })
    }

    /// A passing run has a case too, or CI would show no test at all.
    pub(super) fn junit(&self) -> String {
        let of_diagnostic = |diagnostic: &Diagnostic| JunitCase {
            name: format!("{}[{}] {}", diagnostic.severity.name(), diagnostic.rule, diagnostic),
            result: if diagnostic.severity.fails(self.is_strict) { TestResult::Failed } else { TestResult::Passed },
            message: diagnostic.message().to_string(),
            output: diagnostic.to_string(),
        };
        let passed = |summary: &Sentence| JunitCase {
            name: summary.to_string(),
            result: TestResult::Passed,
            message: String::new(),
            output: String::new(),
        };
        let summaries = self.summaries.iter().filter(|_| self.is_ok()).map(passed);
        junit(&format!("agents-mock {}", self.command), self.diagnostics.iter().map(of_diagnostic).chain(summaries))
    }
}
