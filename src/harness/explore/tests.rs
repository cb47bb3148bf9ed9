//! Planning, replaying and shrinking, against a made-up client whose failures a test chooses.

use std::time::Duration;

use serde_json::Value;

use super::{Explorer, Options, PlannedRun, Stage, StartingCases};
use crate::findings::{
    CaseEvidence, ClientExit, ClientFacts, FailPolicy, Findings, Finish, Palette, Reached, RequestOutcome, Trace,
    TraceEntry, TracedEvent, TracedRequest, judge,
};
use crate::harness::SearchSummary;
use crate::harness::cases::{Case, RunResult};
use crate::wire::fault::StreamFault;
use crate::wire::id::{Id, Prefix};

const STREAM: &str = "GET /v1/sessions/*/events/stream";
const HISTORY: &str = "GET /v1/sessions/*/events";
const SEND: &str = "POST /v1/sessions/*/events";
const TIMEOUT: Duration = Duration::from_secs(15);

/// It opens a stream, sends, and reads two events. It retries, and after a broken stream reads the history.
struct Client<'a> {
    case: &'a Case,
    trace: Trace,
    /// What the faults have counted so far.
    passed: Vec<String>,
}

impl Client<'_> {
    fn trace(case: &Case, polls: usize) -> Trace {
        let mut client = Client { case, trace: Trace::default(), passed: Vec::new() };
        client.request(STREAM);
        client.request(SEND);
        for kind in ["agent.message", "session.status_idle"] {
            let fault = client.is_hit(kind).then_some(StreamFault::Cut);
            client.trace.entries.push(TraceEntry::Event(TracedEvent { kind: kind.into(), fault }));
            if fault.is_some() {
                client.request(STREAM);
                client.request(HISTORY);
            }
        }
        (0..polls).for_each(|_| client.request("GET /v1/sessions/*"));
        client.trace
    }

    fn request(&mut self, route: &str) {
        let is_faulted = self.is_hit(route);
        let outcome = if is_faulted { RequestOutcome::Injected(529) } else { RequestOutcome::Status(200) };
        let (target, is_stream) = (route.into(), route == STREAM);
        let request = TracedRequest {
            id: Id::derived(Prefix::new("req"), b""),
            route: route.into(),
            target,
            sends: Vec::new(),
            is_stream,
            is_faulted,
            outcome,
        };
        self.trace.entries.push(TraceEntry::Request(request));
        if is_faulted {
            self.request(route);
        }
    }

    fn is_hit(&mut self, target: &str) -> bool {
        let count = self.passed.iter().filter(|passed| *passed == target).count() as u64;
        self.passed.push(target.into());
        let aims_here = |fault: &&Value| fault["on"]["request"] == target || fault["on"]["event"] == target;
        self.case.faults.iter().filter(aims_here).any(|fault| fault["skip"].as_u64().unwrap_or(0) == count)
    }
}

struct Search {
    options: Options,
    polls: usize,
    batch_size: usize,
}

impl Search {
    /// With 529, cut_stream and page_size only.
    fn to_depth(depth: usize) -> Self {
        let mut skip = super::injection_names();
        skip.retain(|name| !["529", "cut_stream", "page_size"].contains(&name.as_str()));
        Self { options: Options { depth, runs: 1000, seed: 0, skip }, polls: 0, batch_size: usize::MAX }
    }

    /// Gives the names of the runs too, without the case's own. `exit` is how each ends, and its longest silence.
    fn run(self, mut exit: impl FnMut(&str, &PlannedRun) -> (ClientExit, u64)) -> (SearchSummary, Vec<String>) {
        let base = Case { name: "a".into(), ..Case::default() };
        let mut explorer = Explorer::new(StartingCases::FromEach(vec![base]), self.options).unwrap();
        let mut names = Vec::new();
        while let Some(batch) = explorer.next_batch(self.batch_size) {
            for run in batch.runs.iter().rev() {
                let case = run.job().case;
                let name = case.name.trim_start_matches("a--").to_owned();
                let (exit, silence) = exit(&name, run);
                let finish = exit.claims_success().then(|| Finish { turns: 1, reason: "end_turn".into() });
                let evidence = CaseEvidence {
                    requirements: case.requirements(),
                    exit,
                    finish,
                    facts: &ClientFacts::default(),
                    other_key: None,
                    is_a_service: false,
                };
                let report = judge(Findings::default(), Some(&evidence), &FailPolicy::default());
                let (trace, longest_silence) = (Client::trace(&case, self.polls), Duration::from_secs(silence));
                explorer.record(
                    run,
                    RunResult {
                        exit,
                        report,
                        trace,
                        reached: Reached::default(),
                        asks: Default::default(),
                        longest_silence,
                        output: String::new(),
                        has_had_company: false,
                    },
                );
                names.push(if run.stage == Stage::Replay { format!("replay {name}") } else { name });
            }
        }
        (explorer.summary(), names)
    }
}

const PASS: (ClientExit, u64) = (ClientExit::Code(0), 0);
const CRASH: (ClientExit, u64) = (ClientExit::Code(1), 0);

fn hang(run: &PlannedRun) -> (ClientExit, u64) {
    (run.idle_timeout.map_or(ClientExit::TimedOut(TIMEOUT), ClientExit::LookedHung), 0)
}

fn failures(summary: &SearchSummary) -> Vec<&str> {
    summary.failures().map(|report| report.name.trim_start_matches("a--")).collect()
}

#[test]
fn each_fault_goes_to_each_point_and_a_second_one_only_to_what_the_first_brought_about() {
    let (summary, names) = Search::to_depth(2).run(|_, _| PASS);
    let expected = [
        "a",
        "529-get_stream-1",
        "529-post_events-1",
        "cut_stream-agent_message-1",
        "cut_stream-session_status_idle-1",
        "page_size",
        "529-get_stream-1--529-get_stream-2",
        "529-get_stream-1--cut_stream-agent_message-1",
        "529-get_stream-1--cut_stream-session_status_idle-1",
        "529-post_events-1--529-post_events-2",
        "cut_stream-agent_message-1--529-get_stream-2",
        "cut_stream-agent_message-1--529-get_events-1",
        "cut_stream-agent_message-1--cut_stream-session_status_idle-1",
        "cut_stream-agent_message-1--page_size",
        "cut_stream-session_status_idle-1--529-get_stream-2",
        "cut_stream-session_status_idle-1--529-get_events-1",
        "cut_stream-session_status_idle-1--page_size",
    ];
    assert_eq!(names, expected);
    assert!(summary.is_ok() && !summary.has_notes());
}

#[test]
fn the_runs_do_not_depend_on_how_often_the_client_polled() {
    let names = |polls| Search { polls, ..Search::to_depth(1) }.run(|_, _| PASS).1;
    assert_eq!(names(1), names(40));
    assert_eq!(names(1).len(), names(0).len() + 1);
}

#[test]
fn a_limit_takes_one_of_each_sort_first_and_says_what_it_left_out() {
    for seed in 0..20 {
        let mut search = Search::to_depth(1);
        (search.options.runs, search.options.seed) = (4, seed);
        let (summary, names) = search.run(|_, _| PASS);
        assert_eq!((names.len(), names.iter().filter(|name| name.starts_with("cut")).count()), (5, 1));
        assert!(summary.conclusion().contains("1 run left out"));
    }
}

#[test]
fn failures_with_one_cause_are_one_report_with_one_replay() {
    let (summary, names) = Search::to_depth(2).run(|name, _| if name.contains("cut_stream") { CRASH } else { PASS });
    assert_eq!(failures(&summary), ["cut_stream-agent_message-1"]);
    assert_eq!(names.iter().filter(|name| name.starts_with("replay")).count(), 1);
    assert!(summary.text(|_| "again".into(), Palette::PLAIN).contains("  alike   3 more runs\n  replay  again\n"));
}

#[test]
fn a_failure_is_shrunk_to_the_faults_that_it_needs() {
    let needs_two = |name: &str| name.contains("529-post_events-2") || name.contains("idle-1--529-get_events");
    let (summary, _) = Search::to_depth(3).run(|name, _| if needs_two(name) { CRASH } else { PASS });
    // The first is there as soon as its point is, which this client pretends of a send that was never retried.
    assert_eq!(failures(&summary), ["529-post_events-2", "cut_stream-session_status_idle-1--529-get_events-1"]);
}

#[test]
fn a_hang_is_reported_only_if_it_hangs_for_the_full_timeout_too() {
    let slow = |name: &str, run: &PlannedRun| match run.idle_timeout {
        _ if !name.starts_with("cut") => PASS,
        Some(idle_timeout) if idle_timeout < Duration::from_secs(5) => hang(run),
        _ => (ClientExit::Code(0), 5),
    };
    let (summary, names) = Search::to_depth(1).run(slow);
    assert!(summary.is_ok() && !summary.has_notes());
    assert_eq!(names[6..], ["replay cut_stream-agent_message-1", "cut_stream-session_status_idle-1"]);
}

#[test]
fn a_slow_run_does_not_hide_a_hang_that_looked_like_it() {
    let (summary, _) = Search::to_depth(1).run(|name, run| match name {
        "cut_stream-agent_message-1" if run.stage != Stage::Replay => hang(run),
        "cut_stream-session_status_idle-1" => hang(run),
        _ => PASS,
    });
    assert_eq!(failures(&summary), ["cut_stream-session_status_idle-1"]);
}

#[test]
fn one_at_a_time_a_known_hang_is_not_waited_for_again() {
    let search = Search { batch_size: 1, ..Search::to_depth(1) };
    let (summary, names) = search.run(|name, run| if name.starts_with("cut") { hang(run) } else { PASS });
    assert_eq!(names[3..], ["cut_stream-agent_message-1", "replay cut_stream-agent_message-1", "page_size"]);
    assert!(summary.conclusion().contains("1 run skipped"));
}

#[test]
fn a_failure_that_passes_alone_is_told_once_and_blames_nobody() {
    let (summary, _) = Search::to_depth(1)
        .run(|name, run| if run.stage == Stage::Depth(1) && name.starts_with("cut") { CRASH } else { PASS });
    let text = summary.text(|_| String::new(), Palette::PLAIN);
    assert!(summary.is_ok() && text.starts_with("failed once, and passed when replayed: a--cut_stream"), "{text}");
    assert!(text.contains("alike   1 more run\n") && text.contains("6 passed, 0 failed, 0 not tested"), "{text}");
}
