//! Starting and ending a user's command on Windows. `scripts/test-windows` runs these under Wine.
#![cfg(windows)]

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const BINARY: &str = env!("CARGO_BIN_EXE_agents-mock");

/// A folder with an `npm.cmd` that leaves a server running on the port, and then does `last_line`.
fn fake_npm(port: u16, last_line: &str) -> tempfile::TempDir {
    // With a drive and backslashes, or `start` takes it for a flag.
    let binary = std::path::absolute(BINARY).unwrap().display().to_string();
    let lines = [
        "@echo off",
        &format!("start \"\" /b \"{binary}\" serve --quiet --port {port}"),
        ":wait",
        &format!("\"{binary}\" health --port {port}"),
        "if errorlevel 1 goto wait",
        "echo %1 %ANTHROPIC_BASE_URL% > seen.txt",
        last_line,
    ];
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("bin")).unwrap();
    std::fs::write(folder.path().join("bin/npm.cmd"), lines.join("\r\n") + "\r\n").unwrap();
    // Node's installer puts a script for Unix shells beside it.
    std::fs::write(folder.path().join("bin/npm"), "#!/bin/sh\n").unwrap();
    folder
}

fn mock_in(folder: &Path, arguments: &[&str]) -> Command {
    let path = format!("{};{}", folder.join("bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(BINARY);
    command.args(arguments).current_dir(folder).env("PATH", path);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn is_open(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "timed out");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn run_finds_npm_cmd_and_ends_what_it_left_running() {
    let port = free_port();
    let folder = fake_npm(port, "exit /b 7");
    let mut mock = mock_in(folder.path(), &["run", "--", "npm", "test"]).spawn().unwrap();
    eventually(|| mock.try_wait().unwrap().is_some());
    assert_eq!(mock.wait().unwrap().code(), Some(7));
    let seen = std::fs::read_to_string(folder.path().join("seen.txt")).unwrap();
    assert!(seen.starts_with("test http://127.0.0.1:"), "{seen}");
    eventually(|| !is_open(port));
}

#[test]
fn the_whole_tree_ends_if_the_mock_is_killed() {
    let port = free_port();
    let folder = fake_npm(port, "goto wait");
    let mut mock = mock_in(folder.path(), &["run", "--", "npm", "test"]).spawn().unwrap();
    eventually(|| folder.path().join("seen.txt").exists());
    assert!(is_open(port));
    mock.kill().unwrap();
    mock.wait().unwrap();
    eventually(|| !is_open(port));
}

#[test]
fn the_line_of_a_service_keeps_its_quotes() {
    let folder = tempfile::tempdir().unwrap();
    let arguments =
        ["contract", "--case", "plain_reply", "--service", r#"echo "a b"> seen.txt"#, "--", BINARY, "--version"];
    mock_in(folder.path(), &arguments).status().unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("seen.txt")).unwrap().trim(), r#""a b""#);
}
