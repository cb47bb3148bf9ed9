//! Every command, flag and variable.

use std::process::Command;

use serde_json::Value;

use super::FIXTURES;
use crate::support::Process;

const BINARY: &str = env!("CARGO_BIN_EXE_agents-mock");
/// No session runs, so the URLs are never called.
const SERVE_FLAGS: [(&str, &str); 8] = [
    ("host", "127.0.0.1"),
    ("port", "0"),
    ("fixtures", FIXTURES),
    ("seed", "7"),
    ("evaluator-url", "http://127.0.0.1:1/judge"),
    ("webhook-url", "http://127.0.0.1:1/hook"),
    ("webhook-secret", "whsec_a2V5"),
    ("max-state-mb", "64"),
];

/// Gives the exit status and standard output.
fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn mock(arguments: &[&str]) -> (i32, String) {
    run(Command::new(BINARY).args(arguments))
}

fn scratch_file(name: &str) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::remove_file(&path).ok();
    path
}

#[test]
fn serve_and_health() {
    let server = Process::start(&["--host", "127.0.0.1"]);
    let port = server.url.rsplit(':').next().unwrap();
    assert_eq!(mock(&["health", "--host", "127.0.0.1", "--port", port]).0, 0);
    let (status, help) = mock(&["serve", "--help"]);
    assert!(status == 0 && SERVE_FLAGS.iter().all(|(flag, _)| help.contains(&format!("--{flag} "))), "{help}");
    assert!(mock(&["--version"]).1.starts_with("agents-mock "));
}

#[cfg(unix)]
#[test]
fn run_takes_each_setting_as_a_flag_or_a_variable() {
    let script = ["--", "sh", "-c", "echo $ANTHROPIC_BASE_URL ${ANTHROPIC_API_KEY:+key}; exit 7"];
    let junit = scratch_file("run.xml");
    let settings = SERVE_FLAGS.into_iter().chain([("allow", "unanswered_call"), ("junit", junit.as_str())]);
    let (mut with_flags, mut with_variables) = (Command::new(BINARY), Command::new(BINARY));
    with_flags.args(["run", "--quiet"]);
    with_variables.arg("run").env("AGENTS_MOCK_QUIET", "1");
    for (flag, value) in settings {
        with_flags.args([&format!("--{flag}"), value]);
        with_variables.env(format!("AGENTS_MOCK_{}", flag.to_uppercase().replace('-', "_")), value);
    }
    for mut command in [with_flags, with_variables] {
        let (status, output) = run(command.args(script));
        assert!(status == 7 && output.starts_with("http://127.0.0.1:") && output.contains(" key\n"), "{output}");
        std::fs::remove_file(&junit).expect("it wrote no JUnit file");
    }
}

#[cfg(unix)]
#[test]
fn contract() {
    let cases = "plain_reply allowed_call ask_builtin ask_mcp parallel_asks mixed_calls successive_asks auto_allow auto_ask \
        auto_deny tool_not_enabled custom_tool legacy_events future_values unknown_event stream_cut_before_pause \
        stream_closed_during_pause overloaded_send lost_result_response short_pages status_lag retrying_error subagent_ask \
        asks_in_two_threads";
    let listed = mock(&["contract", "--list"]).1;
    for case in cases.split_whitespace() {
        assert!(listed.lines().any(|line| line.starts_with(&format!("{case} "))), "{case}");
    }
    let junit = scratch_file("contract.xml");
    let flags = ["contract", "--case", "plain_reply", "--timeout", "30", "--allow", "missed_events", "--junit", &junit];
    let client =
        ["--", "sh", "-c", "echo $AGENTS_MOCK_CASE ${AGENTS_MOCK_AGENT_ID%_*} ${AGENTS_MOCK_ENVIRONMENT_ID%_*}"];
    let (status, output) = mock(&[&flags[..], &client].concat());
    assert!(status == 1 && output.contains("plain_reply agent env"), "{output}");
    assert!(std::fs::read_to_string(junit).unwrap().contains("<failure"));
}

#[test]
fn check_explain_and_schema() {
    let agent = format!("{FIXTURES}/agents/judged.md");
    assert_eq!(mock(&["check", FIXTURES, &agent]).0, 0);
    assert_eq!(mock(&["check", "no-such-file.md"]).0, 1);
    let json = |arguments: &[&str]| serde_json::from_str::<Value>(&mock(arguments).1).unwrap();
    let explained = json(&["explain", &agent, "--json"]);
    assert_eq!(
        (&explained["tools"][0]["tool"], &explained["tools"][0]["policy"]),
        (&"bash".into(), &"always_ask".into())
    );
    let call = [
        "explain",
        &agent,
        "--json",
        "--fixtures",
        FIXTURES,
        "--call",
        "github/merge_it",
        "--input",
        r#"{"base": "main"}"#,
    ];
    assert_eq!(json(&call)["verdict"], "deny");
    assert_eq!(json(&[&call[..], &["--message", "merge it into main"]].concat())["verdict"], "allow");
    for kind in ["scenario", "evaluator"] {
        assert!(json(&["schema", kind])["$schema"].is_string());
    }
}
