//! Which finding each mistake gets, and which behaviour gets none.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::client::{
    ClientAction, ClientRecord, FailedRequest, PageRead, Sender, SentEvent, SessionAction, SessionFacts, StreamStart,
};
use super::collection::Findings;
use super::finding::{Finding, Palette};
use super::judge::{FailPolicy, judge};
use super::junit::{JunitCase, junit};
use super::report::TestResult;
use super::rule::FindingRule;
use super::rule::FindingRule::*;
use super::rules::{Circumstances, diagnose, findings_if_stopped, unfinished_lists};
use crate::engine::AnswerKind::{Confirmation, CustomResult};
use crate::engine::tests::{Harness, Plan, message};
use crate::engine::{AnswerKind, Author, PRIMARY};
use crate::wire::decode::decode;
use crate::wire::error::ApiError;
use crate::wire::limits::FINDINGS_PER_RULE;
use crate::wire::time::Timestamp;

/// A session with a tracked client, whose tools all ask.
struct Client {
    harness: Harness,
    record: ClientRecord,
}

impl Client {
    fn new(scenario: &str) -> Self {
        Self { harness: Plan::new("always_ask", scenario).start(), record: ClientRecord::default() }
    }

    fn after(text: &str) -> Self {
        let mut client = Self::new("");
        client.send(Sender::Client, [message(text)]);
        client
    }

    fn send(&mut self, sender: Sender, events: impl IntoIterator<Item = Value>) -> Vec<FindingRule> {
        let events: Vec<Value> = events.into_iter().collect();
        let sent: Vec<SentEvent> = events.iter().map(|event| SentEvent::of(&decode(event).unwrap())).collect();
        let violations = match self.harness.try_send(events, Author::Client) {
            Ok(accepted) => {
                self.observe(SessionAction::Sent { events: &sent, accepted: &accepted, sender });
                accepted.dropped
            }
            Err(refusal) => Vec::from_iter(refusal.violation),
        };
        let mut rules = Vec::new();
        for violation in violations {
            rules.extend(
                diagnose(self.facts(), &self.harness.session, &violation, &sent, sender).map(|found| found.rule),
            );
            self.observe(SessionAction::BrokeProtocol(&violation, sender));
        }
        rules
    }

    fn observe(&mut self, action: SessionAction) {
        self.record.observe(self.harness.now, ClientAction::InSession(&self.harness.session, action));
    }

    fn facts(&self) -> &SessionFacts {
        self.record.session(self.harness.session.record.id)
    }

    fn fail_to_send(&mut self, event: Value, error: &ApiError) {
        let (body, events) = (json!({ "events": [&event] }).to_string(), &[SentEvent::of(&decode(&event).unwrap())]);
        let failure = FailedRequest::with_error(error, self.harness.now);
        self.observe(SessionAction::SendFailed { body: body.as_bytes(), events, failure });
    }

    fn answer(&mut self, sender: Sender, call: usize, kind: AnswerKind) -> Vec<FindingRule> {
        self.send(sender, [self.harness.answer(call, kind)])
    }

    /// Shows it the session's events up to the first of this type, or all.
    fn read(&mut self, until: Option<&str>) -> &mut Self {
        for entry in &self.harness.session.log(PRIMARY).entries().to_vec() {
            self.observe(SessionAction::Received {
                event_type: entry.event_type.name(),
                entry: Some(entry),
                fault: None,
            });
            if Some(entry.event_type.name()) == until {
                break;
            }
        }
        self
    }

    fn open_stream(&mut self) -> StreamStart {
        let stream = StreamStart { thread: PRIMARY, at: self.harness.now };
        self.observe(SessionAction::OpenedStream(stream));
        stream
    }

    fn stop(&self) -> Vec<Finding> {
        findings_if_stopped(self.facts(), &self.harness.session, &Circumstances::default())
    }

    fn rules_at_stop(&self) -> Vec<FindingRule> {
        self.stop().iter().map(|finding| finding.rule).collect()
    }
}

#[test]
fn a_client_that_answers_and_reads_to_the_end_has_no_finding() {
    let mut client = Client::after("@call bash");
    assert_eq!(client.answer(Sender::Client, 1, Confirmation), []);
    assert_eq!(client.rules_at_stop(), [MissedEvents]);
    assert_eq!(client.read(None).rules_at_stop(), []);
    assert!(client.facts().was_shown_the_ending(&client.harness.session));
}

#[test]
fn each_wrong_answer_has_its_rule() {
    let mut client = Client::after("@call missing\n@call bash\n@call lookup\n@call refund");
    let unknown = json!({"type": "user.tool_confirmation", "tool_use_id": "toolu_1", "result": "allow"});
    assert_eq!(client.send(Sender::Client, [unknown]), [ConfirmedUnknownId]);
    assert_eq!(client.send(Sender::Client, [message("hello")]), [MessageWhileBlocked]);
    assert_eq!(client.answer(Sender::Client, 1, Confirmation), [ConfirmedNonAsk]);
    assert_eq!(client.answer(Sender::Client, 2, CustomResult), [WrongAnswerKind]);
    assert_eq!(client.answer(Sender::Client, 3, Confirmation), [WrongAnswerKind]);
    assert_eq!(client.answer(Sender::Client, 4, CustomResult), [ResultBeforeApproval]);
    assert_eq!(client.answer(Sender::Client, 2, Confirmation), []);
    assert_eq!(client.answer(Sender::Client, 2, Confirmation), [DuplicateAnswer]);
}

#[test]
fn a_fault_excuses_one_resend_and_an_sdks_retry_excuses_only_itself() {
    let mut client = Client::after("@call bash");
    client.answer(Sender::Faulted, 1, Confirmation);
    assert_eq!(client.answer(Sender::Client, 1, Confirmation), []);
    assert_eq!(client.answer(Sender::Retrying, 1, Confirmation), []);
    assert_eq!(client.answer(Sender::Client, 1, Confirmation), [DuplicateAnswer]);

    client.send(Sender::Faulted, [message("@call bash")]);
    assert_eq!(client.send(Sender::Client, [message("@call bash")]), []);
    assert_eq!(client.send(Sender::Client, [message("@call bash")]), [MessageWhileBlocked]);
}

#[test]
fn an_answer_that_loses_to_a_person_or_an_interrupt_is_no_mistake() {
    let mut client = Client::after("@call bash\n@call read");
    client.answer(Sender::Inspector, 1, Confirmation);
    assert_eq!(client.answer(Sender::Inspector, 1, CustomResult), []);
    assert_eq!(client.answer(Sender::Client, 1, Confirmation), []);
    client.harness.interrupt();
    assert_eq!(client.answer(Sender::Client, 2, Confirmation), []);
}

#[test]
fn what_a_person_brings_about_is_no_mistake_until_the_client_begins_another_turn() {
    let mut client = Client::after("@call bash");
    client.harness.wait(1);
    client.answer(Sender::Inspector, 1, Confirmation);
    assert_eq!(client.rules_at_stop(), []);
    client.send(Sender::Inspector, [message("@call bash")]);
    assert_eq!(client.send(Sender::Client, [message("hello")]), []);
    assert_eq!(client.rules_at_stop(), []);

    client.answer(Sender::Inspector, 2, Confirmation);
    client.harness.wait(1);
    client.send(Sender::Client, [message("@call bash")]);
    assert_eq!(client.rules_at_stop(), [UnansweredCall, MissedEvents]);
}

#[test]
fn a_person_does_not_excuse_a_call_that_the_client_had_left_waiting() {
    let mut client = Client::after("@call bash\n@call read");
    client.harness.wait(1);
    client.answer(Sender::Inspector, 1, Confirmation);
    assert_eq!(client.rules_at_stop(), [UnansweredCall]);
}

#[test]
fn subscribing_after_sending_is_a_warning_until_the_history_is_read() {
    let mut client = Client::after("hello");
    client.read(None).open_stream();
    assert_eq!(client.rules_at_stop(), [SendBeforeStream]);
    client.observe(SessionAction::ReadHistory { entries: &[], read: PageRead::AllThatWasWanted });
    assert_eq!(client.rules_at_stop(), []);
}

#[test]
fn a_next_page_is_ignored_until_the_client_has_once_followed_one() {
    let mut client = Client::after("hello");
    let first = client.harness.session.log(PRIMARY).entries()[0].clone();
    client.read(None).observe(SessionAction::ReadHistory { entries: &[&first], read: PageRead::FirstOfSeveral });
    assert_eq!(client.rules_at_stop(), [IgnoredNextPage]);
    client.observe(SessionAction::ReadHistory { entries: &[&first], read: PageRead::ByCursor });
    client.observe(SessionAction::ReadHistory { entries: &[&first], read: PageRead::FirstOfSeveral });
    assert_eq!(client.rules_at_stop(), []);

    let mut lists = ClientRecord::default();
    for (list, read) in
        [("agent", PageRead::ByCursor), ("agent", PageRead::FirstOfSeveral), ("file", PageRead::FirstOfSeveral)]
    {
        lists.observe(Timestamp(0), ClientAction::ReadList(list, read));
    }
    let messages: Vec<String> = unfinished_lists(&lists.facts).map(|finding| finding.message).collect();
    assert_eq!(messages, ["A page of the file list had a next_page, and the client read no later page."]);
}

#[test]
fn a_session_that_is_left_running_is_a_warning() {
    let mut client = Client::new("steps: [{hold: true}]");
    client.send(Sender::Client, [message("go")]);
    assert_eq!(client.rules_at_stop(), [SessionLeftRunning]);
}

fn collect(findings: impl IntoIterator<Item = Finding>) -> Findings {
    let mut all = Findings::default();
    for finding in findings {
        all.add(finding);
    }
    all
}

#[test]
fn the_report_puts_errors_first_and_shows_the_events_around_each() {
    let findings = collect(Client::after("@call bash").stop().into_iter().rev());
    assert!(
        judge(
            findings.clone(),
            None,
            &FailPolicy { allowed: vec![UnansweredCall], is_strict: false, ..FailPolicy::default() }
        )
        .ok
    );
    let report = judge(findings, None, &FailPolicy::default());
    assert!(!report.ok);
    assert_snapshot!(report.text(Palette::PLAIN));
}

#[test]
fn a_repeat_is_dropped_and_what_is_not_kept_still_fails_the_report() {
    let numbered = |count| (0..count).map(|number: usize| Finding::new(InvalidRequest, number.to_string()));
    let mut findings = collect(numbered(FINDINGS_PER_RULE - 1).chain(numbered(5)));
    findings.merge(collect(numbered(3)));
    findings.count(&Finding::new(DuplicateAnswer, "There was no room"));
    let report = judge(findings, None, &FailPolicy::default());
    assert_eq!((report.ok, report.findings.len(), &json!(report)["omitted"]), (false, FINDINGS_PER_RULE, &json!(3)));
    assert!(junit("suite", report.junit_cases()).contains("errors were found and not kept"));
}

#[test]
fn in_strict_mode_a_warning_fails_unless_it_is_allowed() {
    let report = |allowed| {
        judge(
            collect([Finding::new(SlowWebhook, "Never")]),
            None,
            &FailPolicy { allowed, is_strict: true, ..FailPolicy::default() },
        )
    };
    assert!(report(vec![SlowWebhook]).ok);
    let failed = report(Vec::new());
    assert!(!failed.ok && junit("suite", failed.junit_cases()).contains(r#"<failure message="Never">"#));
    assert!(failed.text(Palette::PLAIN).ends_with("0 errors, 1 warning (in strict mode, warnings fail)\n"));
}

#[test]
fn junit_holds_only_characters_that_xml_allows() {
    let every_character: String = (char::MIN..=char::MAX).collect();
    let (name, message) = (every_character.clone(), every_character.clone());
    let xml = junit("suite", [JunitCase { name, result: TestResult::Failed, message, output: every_character }]);
    let is_allowed = |c: &char| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
    assert_eq!(xml.chars().find(|c| !is_allowed(c)), None);
    assert!(xml.contains("</testsuites>"));
}

#[test]
fn the_record_keeps_an_answer_whose_send_failed() {
    let mut client = Client::after("@call bash");
    let mut denial = client.harness.answer(1, Confirmation);
    denial["result"] = json!("deny");
    client.read(None).fail_to_send(denial, &ApiError::injected(529, "Overloaded"));
    let message = &client.stop()[0].message;
    assert!(message.contains("got 529 from a fault") && message.ends_with("Its answer was deny."), "{message}");
}

#[test]
fn a_limit_of_the_mock_excuses_what_is_undone_and_no_expectation() {
    let mut client = Client::new("steps: [{calls: [{tool: bash, expect: deny}]}]");
    client.send(Sender::Client, [message("go")]);
    let answer = client.harness.answer(1, Confirmation);
    client.read(None).fail_to_send(answer, &ApiError::mock(400, "no room"));
    assert_eq!(client.rules_at_stop(), [UnexpectedAnswer, NotEmulated]);
}

fn saying(mut confirmation: Value, result: &str) -> Value {
    confirmation["result"] = json!(result);
    confirmation
}

fn with_text(mut result: Value, text: &str) -> Value {
    result["content"] = json!([{ "type": "text", "text": text }]);
    result
}

fn errors_at_stop(client: &Client) -> Vec<FindingRule> {
    client.stop().iter().filter(|finding| finding.is_error()).map(|finding| finding.rule).collect()
}

#[test]
fn a_denial_whose_send_failed_must_stay_one_and_an_allow_may_be_taken_back_until_it_arrives() {
    for (first, has_failed, second, rules) in [
        ("deny", true, "allow", &[ApprovalChanged][..]),
        ("deny", false, "allow", &[ApprovalChanged]),
        ("allow", false, "deny", &[ApprovalChanged]),
        ("allow", true, "deny", &[]),
        ("deny", true, "deny", &[]),
    ] {
        let mut client = Client::after("@call bash");
        let [first, second] = [first, second].map(|result| saying(client.harness.answer(1, Confirmation), result));
        if has_failed {
            client.fail_to_send(first.clone(), &ApiError::injected(529, "Overloaded"));
            client.send(Sender::Client, [second]);
        } else {
            client.send(Sender::Faulted, [first.clone()]);
            client.fail_to_send(second, &ApiError::invalid("No pending request"));
        }
        assert_eq!(errors_at_stop(&client), rules, "{first} {has_failed}");
    }
}

#[test]
fn another_result_after_a_fault_shows_a_second_run_and_one_after_a_refusal_does_not() {
    for (error, second, rules) in [
        (ApiError::injected(529, "Overloaded"), "43", &[RanTwice][..]),
        (ApiError::injected(529, "Overloaded"), "42", &[]),
        (ApiError::invalid("too long"), "43", &[]),
    ] {
        let mut client = Client::after("@call lookup");
        let result = client.harness.answer(1, CustomResult);
        client.fail_to_send(with_text(result.clone(), "42"), &error);
        client.send(Sender::Client, [with_text(result, second)]);
        assert_eq!(errors_at_stop(&client), rules, "{error:?} {second}");
    }
}

#[test]
fn a_result_for_a_call_that_was_denied_or_never_allowed_is_an_error_however_it_is_sent() {
    let start = || {
        let client = Client::after("@call refund");
        let (denial, result) =
            (saying(client.harness.answer(1, Confirmation), "deny"), client.harness.answer(1, CustomResult));
        (client, denial, result)
    };
    let (mut client, denial, result) = start();
    client.send(Sender::Client, [denial, result]);
    assert_eq!(errors_at_stop(&client), [RanDeniedCall]);

    let (mut client, denial, result) = start();
    client.send(Sender::Client, [denial]);
    client.fail_to_send(result, &ApiError::injected(529, "Overloaded"));
    assert_eq!(errors_at_stop(&client), [RanDeniedCall]);

    let (mut client, _, result) = start();
    client.harness.interrupt();
    client.send(Sender::Client, [result]);
    assert_eq!(errors_at_stop(&client), [RanDeniedCall]);

    let (mut client, denial, mut error) = start();
    error["is_error"] = json!(true);
    client.send(Sender::Client, [denial]);
    assert_eq!((client.send(Sender::Client, [error]), errors_at_stop(&client)), (vec![InvalidRequest], vec![]));

    let (mut client, denial, result) = start();
    client.send(Sender::Inspector, [denial]);
    client.send(Sender::Client, [result]);
    assert_eq!(errors_at_stop(&client), []);
}

#[test]
fn an_allow_whose_send_failed_breaks_an_expected_denial() {
    for (result, rules) in [("allow", &[UnansweredCall, UnexpectedAnswer][..]), ("deny", &[UnansweredCall])] {
        let mut client = Client::new("steps: [{calls: [{tool: bash, expect: deny}]}]");
        client.send(Sender::Client, [message("go")]);
        client.fail_to_send(
            saying(client.harness.answer(1, Confirmation), result),
            &ApiError::injected(529, "Overloaded"),
        );
        assert_eq!(errors_at_stop(&client), rules);
    }
}

#[test]
fn a_limit_of_the_mock_does_not_excuse_a_call_that_the_client_passed_over() {
    let mut client = Client::after("@call bash\n@call read\n@call glob");
    let second = client.harness.answer(2, Confirmation);
    client.read(None).fail_to_send(second, &ApiError::mock(400, "no room"));
    assert_eq!(client.rules_at_stop(), [UnansweredCall, NotEmulated]);
    assert!(client.stop()[0].message.starts_with("The bash call"));
}
