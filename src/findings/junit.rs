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
        let mut case = TestCase::new(as_xml_text(&name), TestCaseStatus::success());
        if let Some(message) = failure {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_message(as_xml_text(&message)).set_description(as_xml_text(&output));
        } else {
            case.set_system_out(as_xml_text(&output));
        }
        case.set_classname(suite_name);
        suite.add_test_case(case);
    }
    Report::new(suite_name).add_test_suite(suite).to_string().expect("the XML is written to memory")
}

/// The library drops control characters, but not these two, which XML cannot hold either.
fn as_xml_text(text: &str) -> String {
    text.replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}
