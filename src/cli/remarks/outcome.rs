//! All that one command has to say.

use serde_json::{Value, json};

use crate::contract::{JunitCase, junit};
use crate::permission::gate::{Remark, RemarkKind, Sentence};
use crate::project::{FileError, Problems};
use crate::wire::text::one_line;

pub struct Outcome {
    pub command: &'static str,
    pub is_strict: bool,
    pub remarks: Vec<Remark>,
    pub summaries: Vec<Sentence>,
}

pub fn of_file_errors(kind: RemarkKind, rule: &str, errors: &[FileError]) -> Vec<Remark> {
    let remark = |error: &FileError| Remark::new(kind, rule, Sentence::new("{}", [&error.cause]), error.place.clone());
    errors.iter().map(remark).collect()
}

/// `of_a_refusal` is the kind of remark for what the service would refuse.
pub fn of_problems(problems: &Problems, of_a_refusal: RemarkKind) -> Vec<Remark> {
    let lists = [
        of_file_errors(RemarkKind::Error, "invalid_file", &problems.errors),
        of_file_errors(RemarkKind::Error, "invalid_file", &problems.flaws),
        of_file_errors(of_a_refusal, "service_would_refuse", &problems.refusals),
        of_file_errors(RemarkKind::Warning, "skipped_file", &problems.skipped),
        of_file_errors(RemarkKind::Warning, "doubtful", &problems.warnings),
    ];
    lists.concat()
}

pub fn line_of(remark: &Remark) -> String {
    format!("{}: {}", one_line(&remark.place.to_string()), remark.message())
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        !self.remarks.iter().any(|remark| remark.kind.fails(self.is_strict))
    }

    pub(super) fn json(&self) -> Value {
        let remark = |remark: &Remark| {
            json!({
                "kind": remark.kind,
                "rule": remark.rule,
                "subject": remark.subject,
                "tool": remark.tool,
                "message": remark.sentence.to_string(),
                "file": remark.place.path.to_string_lossy(),
                "line": remark.place.line,
            })
        };
        let summaries: Vec<String> = self.summaries.iter().map(Sentence::to_string).collect();
        json!({ "ok": self.is_ok(), "summary": summaries.join("\n"), "remarks": Value::from_iter(self.remarks.iter().map(remark)) })
    }

    /// A passing run has a case too, or CI would show no test at all.
    pub(super) fn junit(&self) -> String {
        let of_remark = |remark: &Remark| JunitCase {
            name: format!("{}[{}] {}", remark.kind.name(), remark.rule, line_of(remark)),
            failure: remark.kind.fails(self.is_strict).then(|| remark.message().to_string()),
            output: line_of(remark),
        };
        let passed = |summary: &Sentence| JunitCase { name: summary.to_string(), failure: None, output: String::new() };
        let summaries = self.summaries.iter().filter(|_| self.is_ok()).map(passed);
        junit(&format!("agents-mock {}", self.command), self.remarks.iter().map(of_remark).chain(summaries))
    }
}
