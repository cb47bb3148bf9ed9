//! JUnit XML, for CI systems.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::finding::{Finding, Palette};
use super::report::{Report, TestResult};
use crate::wire::text::one_line;

pub struct JunitCase {
    pub name: String,
    /// JUnit's word for not tested is skipped.
    pub result: TestResult,
    /// Why it did not pass. A pass does not show it.
    pub message: String,
    pub output: String,
}

impl Report {
    /// One test case for each finding, and one for the whole.
    pub fn junit_cases(&self) -> Vec<JunitCase> {
        let fails = |finding: &Finding| self.is_strict || finding.is_error();
        let result = |has_failed| if has_failed { TestResult::Failed } else { TestResult::Passed };
        let cases = self.findings.iter().map(|finding| {
            let subject = finding.event_id.or(finding.session_id).map(|id| format!(" {id}")).unwrap_or_default();
            JunitCase {
                name: format!("{}{subject}", finding.rule.name()),
                result: result(fails(finding)),
                message: one_line(&finding.message),
                output: finding.text(Palette::PLAIN),
            }
        });
        let whole = JunitCase {
            name: "report".into(),
            result: result(!self.ok && !self.findings.iter().any(fails)),
            message: "errors were found and not kept".into(),
            output: self.summary(),
        };
        cases.chain([whole]).collect()
    }
}

pub fn junit(suite_name: &str, cases: impl IntoIterator<Item = JunitCase>) -> String {
    let mut suite = TestSuite::new(suite_name);
    for JunitCase { name, result, message, output } in cases {
        let status = match result {
            TestResult::Passed => TestCaseStatus::success(),
            TestResult::NotTested => TestCaseStatus::skipped(),
            TestResult::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let mut case = TestCase::new(as_xml_text(&name), status);
        if result == TestResult::Passed {
            case.set_system_out(as_xml_text(&output));
        } else {
            case.status.set_message(as_xml_text(&message)).set_description(as_xml_text(&output));
        }
        case.set_classname(suite_name);
        suite.add_test_case(case);
    }
    quick_junit::Report::new(suite_name).add_test_suite(suite).to_string().expect("the XML is written to memory")
}

/// The library drops control characters, but not these two, which XML cannot hold either.
fn as_xml_text(text: &str) -> String {
    text.replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}
