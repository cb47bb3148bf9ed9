//! What commands print and return.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// What stops a command, in words for its user.
pub type Failure = String;
pub type CommandResult = Result<ExitCode, Failure>;

/// Unlike `println!`, this does not panic when the reader has gone.
pub fn say(text: impl Display) {
    writeln!(std::io::stdout(), "{text}").ok();
}

/// Colours reach only a terminal, and give way to `NO_COLOR`.
pub fn say_in_colour(text: &str) {
    writeln!(anstream::stdout(), "{}", text.trim_end()).ok();
}

pub fn print_failure(failure: &str) {
    for line in failure.lines() {
        print_note("error", line);
    }
}

/// Goes to stderr, so that stdout stays the command's result.
pub fn print_note(label: &str, text: impl Display) {
    writeln!(std::io::stderr(), "{label}: {text}").ok();
}

pub fn print_progress(text: impl Display) {
    writeln!(std::io::stderr(), "{text}").ok();
}

/// Makes the folders that it needs.
pub fn write_file(path: &Path, text: &str) -> Result<(), Failure> {
    let cannot_write = |error| format!("cannot write {}: {error}", path.display());
    std::fs::create_dir_all(path.parent().unwrap_or(path)).map_err(cannot_write)?;
    std::fs::write(path, text).map_err(cannot_write)
}

pub fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
