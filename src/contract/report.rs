//! The findings as JSON, text and JUnit XML.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::Finding;
use super::findings::Findings;
use super::junit::{JunitCase, junit};
use super::rule::{FindingRule, Severity};
use crate::wire::text::{counted, one_line};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// No error was found, or each is of a rule that is allowed.
    pub ok: bool,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// Findings that were counted and not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
}

impl Report {
    pub fn new(Findings { kept: mut findings, mut counts, .. }: Findings, allowed: &[FindingRule]) -> Self {
        findings.retain(|finding| !allowed.contains(&finding.rule));
        findings.sort_by_key(|finding| !finding.is_error());
        counts.retain(|rule, _| !allowed.contains(rule));
        let omitted = counts.values().sum::<usize>() - findings.len();
        let ok = counts.keys().all(|rule| rule.severity() == Severity::Warning);
        Self { ok, findings, omitted: (omitted > 0).then_some(omitted) }
    }

    /// One test case for each finding, of which errors fail, and one for the whole.
    pub fn junit(&self) -> String {
        let cases = self.findings.iter().map(|finding| {
            let subject = finding.event_id.or(finding.session_id).map(|id| format!(" {id}")).unwrap_or_default();
            let failure = finding.is_error().then(|| one_line(&finding.message));
            JunitCase { name: finding.rule.name() + &subject, failure, output: finding.to_string() }
        });
        let has_only_unlisted_errors = !self.ok && !self.findings.iter().any(Finding::is_error);
        let failure = has_only_unlisted_errors.then(|| "errors were found and not kept".into());
        junit("agents-mock", cases.chain([JunitCase { name: "report".into(), failure, output: self.summary() }]))
    }

    fn summary(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let warnings = self.findings.len() - errors;
        let omitted = self.omitted.map(|omitted| format!(", and {omitted} more not kept")).unwrap_or_default();
        format!("agents-mock: {}, {}{omitted}", counted(errors, "error"), counted(warnings, "warning"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{finding}")?;
        }
        writeln!(f, "{}", self.summary())
    }
}
