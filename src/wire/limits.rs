//! The mock's own limits. `docs/limits.md` states them for users.

use std::collections::VecDeque;

pub const MIB: usize = 1024 * 1024;

/// The service's limit too.
pub const BODY_BYTES: usize = 32 * MIB;
pub const UPLOAD_BYTES: usize = 128 * MIB;
pub const JSON_DEPTH: usize = 100;
pub const YAML_DEPTH: usize = 64;
/// With its aliases written out.
pub const YAML_TEXT_BYTES: usize = 64 * MIB;
/// A parsed value takes far more memory than its text, so the body limit alone does not bound it.
pub const JSON_VALUES: usize = 250_000;
pub const EVENTS_PER_SEND: usize = 1000;
/// One fixture file, or one body posted to the control API.
pub const DOCUMENT_BYTES: usize = 4 * MIB;
pub const TRANSCRIPT_BYTES: usize = 256 * MIB;
pub const STEPS_PER_SCENARIO: usize = 10_000;
pub const CALLS_PER_STEP: usize = 1000;
pub const RULES: usize = 1000;
pub const PATTERN_CHARS: usize = 10_000;
/// In the classes of one request's patterns that ignore case. `[\s\S]` has 1.1 million.
pub const FOLDED_CHARACTERS: usize = 300_000_000;
pub const COMPILED_PATTERN_BYTES: usize = 64 * MIB;
/// Messages that one session has accepted and not yet answered.
pub const WAITING_MESSAGES: usize = 5000;
pub const DELAY_MS: u64 = 600_000;
/// The sum of all advances of one clock.
pub const CLOCK_YEARS_AHEAD: u64 = 100;
/// How long one advance waits, in all and in real time, for webhook receivers and evaluators.
pub const CLOCK_WAIT_SECONDS: u64 = 30;
pub const LOGGED_REQUESTS: usize = 10_000;
pub const LOGGED_BODY_BYTES: usize = 4096;
pub const FINDINGS_PER_RULE: usize = 1000;
pub const FAULTS: usize = 1000;
/// Of a fault or a stub.
pub const SCRIPTED_HEADERS: usize = 20;
/// Of a fault's message, and of each header of a fault or a stub.
pub const SCRIPTED_TEXT_CHARS: usize = 2000;
/// The requests and streamed events of one run that exploring knows of.
pub const TRACE_ENTRIES: usize = 10_000;
pub const EXPLORED_CASES: usize = 100;
/// Of one case. `approvals` takes as many calls from the user's scenarios.
pub const REFUSED_CALLS: usize = 1000;
pub const EXPLORED_DEPTH: usize = 3;
pub const EXPLORED_RUNS: usize = 100_000;
/// Runs of a client at once.
pub const JOBS: usize = 256;
/// Of the error that a test reports for a run.
pub const RAISED_CHARS: usize = 10_000;
pub const TURNS_PER_CASE: usize = 100;
pub const WEBHOOKS: usize = 100;
/// The scheduled runs that one advance of a clock may bring about.
pub const RUNS_PER_ADVANCE: usize = 1000;
pub const DREAM_SCRIPTS: usize = 1000;
pub const STUBS: usize = 1000;
/// The parts of a form, and the entries of a zip.
pub const FILES_IN_AN_UPLOAD: usize = 10_000;
pub const SKILL_FRONT_MATTER_BYTES: usize = 64 * 1024;
pub const EXPECTATIONS: usize = 1000;
/// Also the entries that paths and globs give one list.
pub const FILES_IN_A_GLOB: usize = 10_000;
/// A page of anything but events ends early once it has this much.
pub const PAGE_BYTES: usize = 64 * MIB;
/// The preview of a longer message has no deltas.
pub const PREVIEWED_BYTES: usize = MIB;
/// From the first byte of a request's headers, or from the start of a connection.
pub const HEADER_SECONDS: u64 = 10;
pub const HEADER_BYTES: usize = 128 * 1024;
/// The inspector shows a larger event, or a call's larger input, by its size.
pub const SHOWN_JSON_BYTES: usize = MIB;
/// The openings and ends of one session's streams, its delayed requests, and what a person did to it.
pub const SESSION_NOTES: usize = 2000;
/// The timelines of one saved page.
pub const SAVED_PAGE_BYTES: usize = 64 * MIB;
/// For each workspace.
pub const EVALUATIONS_AT_ONCE: usize = 64;

/// Adds to a bounded list, and drops its oldest items.
pub fn keep_latest<T>(list: &mut VecDeque<T>, more: impl IntoIterator<Item = T>, count: usize) {
    list.extend(more);
    list.drain(..list.len().saturating_sub(count));
}
