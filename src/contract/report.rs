//! The findings as JSON, text and JUnit XML.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::Finding;
use super::findings::Findings;
use super::junit::{JunitCase, junit};
use super::palette::{Palette, paint};
use super::rule::{FindingRule, Severity};
use crate::wire::text::{counted, one_line};

/// Which findings fail a report.
#[derive(Debug, Clone, Default)]
pub struct Standard {
    /// Rules that are left out.
    pub allowed: Vec<FindingRule>,
    /// Warnings fail too.
    pub is_strict: bool,
}

impl Standard {
    fn is_failed_by(&self, rule: FindingRule) -> bool {
        self.is_strict || rule.severity() == Severity::Error
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// No error was found, and in strict mode no warning, but of rules that are allowed.
    pub ok: bool,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// Findings that were counted and not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
    #[serde(skip)]
    standard: Standard,
}

impl Report {
    pub fn new(Findings { kept: mut findings, mut counts, .. }: Findings, standard: Standard) -> Self {
        findings.retain(|finding| !standard.allowed.contains(&finding.rule));
        findings.sort_by_key(|finding| !finding.is_error());
        counts.retain(|rule, _| !standard.allowed.contains(rule));
        let omitted = counts.values().sum::<usize>() - findings.len();
        let ok = !counts.keys().any(|rule| standard.is_failed_by(*rule));
        Self { ok, findings, omitted: (omitted > 0).then_some(omitted), standard }
    }

    pub fn is_strict(&self) -> bool {
        self.standard.is_strict
    }

    pub fn text(&self, palette: Palette) -> String {
        let mut paragraphs: Vec<String> = self.findings.iter().map(|finding| finding.text(palette)).collect();
        paragraphs.push(paint(if self.ok { palette.success } else { palette.error }, self.summary()));
        paragraphs.join("\n") + "\n"
    }

    /// One test case for each finding, and one for the whole.
    pub fn junit(&self) -> String {
        let fails = |finding: &Finding| self.standard.is_failed_by(finding.rule);
        let cases = self.findings.iter().map(|finding| {
            let subject = finding.event_id.or(finding.session_id).map(|id| format!(" {id}")).unwrap_or_default();
            let failure = fails(finding).then(|| one_line(&finding.message));
            JunitCase { name: finding.rule.name() + &subject, failure, output: finding.text(Palette::PLAIN) }
        });
        let has_only_unlisted_errors = !self.ok && !self.findings.iter().any(fails);
        let failure = has_only_unlisted_errors.then(|| "errors were found and not kept".into());
        junit("agents-mock", cases.chain([JunitCase { name: "report".into(), failure, output: self.summary() }]))
    }

    pub fn summary(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let warnings = self.findings.len() - errors;
        let omitted = self.omitted.map(|omitted| format!(", and {omitted} more not kept")).unwrap_or_default();
        let mode = if self.standard.is_strict && warnings > 0 { " (in strict mode, warnings fail)" } else { "" };
        format!("agents-mock: {}, {}{omitted}{mode}", counted(errors, "error"), counted(warnings, "warning"))
    }
}
