//! A report, as JSON, text and JUnit XML.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::{Finding, Palette, paint};
use super::junit::{JunitCase, junit};
use crate::wire::text::{counted, one_line};

/// What the judge has decided.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// No error was found, and in strict mode no warning, but of rules that are allowed.
    pub ok: bool,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// Findings that were counted and not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) omitted: Option<usize>,
    #[serde(skip)]
    pub result: TestResult,
    #[serde(skip)]
    pub(super) is_strict: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TestResult {
    Passed,
    /// The client did not finish, and may be right not to. This fails only in strict mode.
    Excused {
        excuse: Excuse,
        symptom: String,
    },
    Failed {
        symptom: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Excuse {
    /// It reported an error that outlasted the SDKs' retries.
    GaveUp,
    /// It still held a stalled stream when its time was up. Its own timeout may only be longer than that.
    KeptWaiting,
}

impl TestResult {
    /// Empty for a pass.
    pub fn symptom(&self) -> &str {
        match self {
            Self::Passed => "",
            Self::Excused { symptom, .. } | Self::Failed { symptom } => symptom,
        }
    }
}

impl Report {
    pub fn text(&self, palette: Palette) -> String {
        let mut paragraphs: Vec<String> = self.findings.iter().map(|finding| finding.text(palette)).collect();
        paragraphs.push(paint(if self.ok { palette.success } else { palette.error }, self.summary()));
        paragraphs.join("\n") + "\n"
    }

    /// One test case for each finding, and one for the whole.
    pub fn junit(&self) -> String {
        let fails = |finding: &Finding| self.is_strict || finding.is_error();
        let cases = self.findings.iter().map(|finding| {
            let subject = finding.event_id.or(finding.session_id).map(|id| format!(" {id}")).unwrap_or_default();
            let failure = fails(finding).then(|| one_line(&finding.message));
            JunitCase {
                name: format!("{}{subject}", finding.rule.name()),
                failure,
                output: finding.text(Palette::PLAIN),
            }
        });
        let has_only_unlisted_errors = !self.ok && !self.findings.iter().any(fails);
        let failure = has_only_unlisted_errors.then(|| "errors were found and not kept".into());
        junit("agents-mock", cases.chain([JunitCase { name: "report".into(), failure, output: self.summary() }]))
    }

    pub fn summary(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let warnings = self.findings.len() - errors;
        let omitted = self.omitted.map(|omitted| format!(", and {omitted} more not kept")).unwrap_or_default();
        let mode = if self.is_strict && warnings > 0 { " (in strict mode, warnings fail)" } else { "" };
        format!("agents-mock: {}, {}{omitted}{mode}", counted(errors, "error"), counted(warnings, "warning"))
    }
}
