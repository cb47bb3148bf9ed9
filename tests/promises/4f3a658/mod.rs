//! Release 4f3a658, and fixture format 2. That release's own binary wrote `imported/`, `explored/` and the transcript.

mod files;
mod interfaces;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/promises/4f3a658");

/// Runs the binary in this folder, and gives its standard output. It must succeed.
fn mock(arguments: &str) -> String {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_agents-mock"));
    let output = command.args(arguments.split(' ')).current_dir(FOLDER).output().unwrap();
    assert!(output.status.success(), "{arguments}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
