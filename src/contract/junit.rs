//! JUnit XML, for CI systems.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

pub struct JunitCase {
    pub name: String,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    pub output: String,
}

pub fn junit(suite_name: &str, cases: impl IntoIterator<Item = JunitCase>) -> String {
    let mut suite = TestSuite::new(suite_name);
    for JunitCase { name, failure, output } in cases {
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
    Report::new(suite_name).add_test_suite(suite).to_string().unwrap_or_default()
}
