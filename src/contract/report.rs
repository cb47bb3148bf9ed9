//! The findings as JSON, text and JUnit XML.

use std::fmt;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use schemars::JsonSchema;
use serde::Serialize;

use super::finding::Severity;
use super::{Finding, Findings, Rule};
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
    pub fn new(Findings { kept: mut findings, mut counts, .. }: Findings, allowed: &[Rule]) -> Self {
        findings.retain(|finding| !allowed.contains(&finding.rule));
        findings.sort_by_key(|finding| finding.severity == Severity::Warning);
        counts.retain(|rule, _| !allowed.contains(rule));
        let omitted = Some(counts.values().sum::<usize>() - findings.len()).filter(|omitted| *omitted > 0);
        Self { ok: counts.keys().all(|rule| rule.severity() == Severity::Warning), findings, omitted }
    }

    /// One test case for each finding, of which errors fail, and one for the whole.
    pub fn junit(&self) -> String {
        let cases = self.findings.iter().map(|finding| {
            let subject = finding.event_id.or(finding.session_id).map(|id| format!(" {id}")).unwrap_or_default();
            let failure = (finding.severity == Severity::Error).then(|| one_line(&finding.message));
            (finding.rule.name() + &subject, failure, finding.to_string())
        });
        let is_listed = self.ok || self.findings.iter().any(|finding| finding.severity == Severity::Error);
        let whole = ("report".into(), (!is_listed).then(|| "errors were found and not kept".into()), self.summary());
        junit("agents-mock", cases.chain([whole]))
    }

    fn summary(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let omitted = self.omitted.map(|omitted| format!(", and {omitted} more not kept")).unwrap_or_default();
        format!(
            "agents-mock: {}, {}{omitted}",
            counted(errors, "error"),
            counted(self.findings.len() - errors, "warning")
        )
    }
}

/// Each case is a name, why it failed if it did, and its output.
pub fn junit(suite_name: &str, cases: impl Iterator<Item = (String, Option<String>, String)>) -> String {
    let mut suite = TestSuite::new(suite_name);
    for (name, failure, output) in cases {
        let mut case = TestCase::new(name, TestCaseStatus::success());
        if let Some(message) = failure {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_message(message).set_description(output);
        } else {
            case.set_system_out(output);
        }
        case.set_classname(suite_name);
        suite.add_test_case(case);
    }
    quick_junit::Report::new(suite_name).add_test_suite(suite).to_string().unwrap_or_default()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        writeln!(f, "{}", self.summary())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        writeln!(f, "{severity}[{}]: {}", self.rule.name(), one_line(&self.message))?;
        if let Some(session) = self.session_id {
            let event = self.event_id.map(|id| format!(", event {id}")).unwrap_or_default();
            writeln!(f, "  session {session}{event}")?;
        }
        self.timeline.iter().try_for_each(|row| writeln!(f, "  {}", one_line(row)))?;
        writeln!(f, "  fix: {}", self.fix)
    }
}
