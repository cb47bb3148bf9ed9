//! One cause of failure, told in the order in which it happened.

use super::injection::Injection;
use super::plan::Plan;
use crate::findings::{RequestOutcome, Trace, TraceEntry, TracedRequest};
use crate::harness::cases::RunResult;
use crate::harness::failure::{FailureReport, lines_of_result};
use crate::wire::text::counted;

const SHOWN_REQUESTS: usize = 6;

/// `alike` is how many other runs had the same cause.
pub(super) fn report_of(plan: &Plan, result: &RunResult, alike: usize) -> FailureReport {
    let mut lines = vec![("case", format!("{}: {}", plan.base.name, plan.base.about))];
    lines.extend(plan.injections.iter().map(|injection| ("fault", injection.sentence())));
    lines.extend(what_came_next(plan, &result.trace).into_iter().map(|request| ("then", request)));
    lines.extend(lines_of_result(result));
    lines.extend(result.report.diagnosis.and(plan.base.fix.clone()).map(|advice| ("advice", advice)));
    if alike > 0 {
        lines.push(("alike", counted(alike, "more run")));
    }
    FailureReport::new(plan.case(), result.report.result, result.report.reason.clone(), lines)
}

/// The client's requests after the last fault, each sort once.
fn what_came_next(plan: &Plan, trace: &Trace) -> Vec<String> {
    let has_a_fault = plan.injections.iter().any(|injection| matches!(injection, Injection::Fault(..)));
    let last_fault = trace.entries.iter().rposition(TraceEntry::is_faulted).filter(|_| has_a_fault);
    let later = &trace.entries[last_fault.map_or(0, |index| index + 1)..];
    let mut requests: Vec<String> = Vec::new();
    for request in later.iter().filter_map(TraceEntry::request).map(describe) {
        if requests.len() < SHOWN_REQUESTS && !requests.contains(&request) {
            requests.push(request);
        }
    }
    if requests.is_empty() {
        requests.push(format!(
            "The client made no {}request.",
            if later.len() < trace.entries.len() { "further " } else { "" }
        ));
    }
    requests
}

fn describe(request: &TracedRequest) -> String {
    let types: Vec<&str> = request.sends.iter().map(|event_type| event_type.name()).collect();
    let sends = if types.is_empty() { String::new() } else { format!(" with {}", types.join(" and ")) };
    let outcome = match request.outcome {
        RequestOutcome::Status(200..300) | RequestOutcome::NotYet => String::new(),
        RequestOutcome::Status(status) | RequestOutcome::Injected(status) => format!(", which got {status}"),
        RequestOutcome::Lost => ", whose response was lost".into(),
    };
    format!("{}{sends}{outcome}", request.route)
}
