//! What the judge has decided, as JSON and as text.

use schemars::JsonSchema;
use serde::Serialize;

use super::diagnosis::Diagnosis;
use super::finding::{Finding, Palette, paint};
use crate::wire::text::counted;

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
    /// In a few words, how the client failed or why it was not tested. For a pass it is empty, unless the client gave up.
    #[serde(skip)]
    pub reason: String,
    /// That of the finding, or of the unmet demand, that explains the result best.
    #[serde(skip)]
    pub diagnosis: Option<Diagnosis>,
    #[serde(skip)]
    pub excuse: Option<Excuse>,
    #[serde(skip)]
    pub is_strict: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    Passed,
    /// What was to be checked did not come about. That is no failure, and no pass.
    NotTested,
    Failed,
}

/// Why a client may be right not to have finished. In strict mode it fails all the same.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Excuse {
    /// It reported an error that outlasted the SDKs' retries.
    GaveUp,
    /// It still held a stalled stream when its time was up. Its own timeout may only be longer than that.
    KeptWaiting,
}

impl Report {
    pub fn text(&self, palette: Palette) -> String {
        let mut paragraphs: Vec<String> = self.findings.iter().map(|finding| finding.text(palette)).collect();
        paragraphs.push(paint(if self.ok { palette.success } else { palette.error }, self.summary()));
        paragraphs.join("\n") + "\n"
    }

    pub fn summary(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let warnings = self.findings.len() - errors;
        let omitted = self.omitted.map(|omitted| format!(", and {omitted} more not kept")).unwrap_or_default();
        let mode = if self.is_strict && warnings > 0 { " (in strict mode, warnings fail)" } else { "" };
        format!("agents-mock: {}, {}{omitted}{mode}", counted(errors, "error"), counted(warnings, "warning"))
    }
}
