//! The user's command, with all that it starts.

use std::ffi::OsString;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use super::signals::{SIGKILL, SIGTERM, Signals};
use super::tree::{ProcessTree, program_named};
use crate::workspace::effect_url;

/// For a test runner to tear down after a signal.
const GRACE: Duration = Duration::from_secs(3);

pub struct Child {
    pub(super) tree: ProcessTree,
}

pub struct Exit {
    /// As a shell gives it: 128 plus the number of a fatal signal.
    pub code: u8,
    /// The signal that this program got while the command ran.
    pub interrupted_by: Option<i32>,
}

/// A command that reaches the mock in place of the service.
pub fn command(words: &[OsString], url: &str, key: &str) -> Command {
    let mut command = program_named(&words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1));
    pointed_at_the_mock(command, url, key)
}

pub fn pointed_at_the_mock(mut command: Command, url: &str, key: &str) -> Command {
    command
        .env("ANTHROPIC_BASE_URL", url)
        .env("ANTHROPIC_API_KEY", key)
        .env("AGENTS_MOCK_EFFECT_URL", effect_url(url, key))
        .env_remove("ANTHROPIC_AUTH_TOKEN");
    command
}

impl Child {
    pub fn spawn(command: Command) -> Result<Self, String> {
        let program = command.as_std().get_program().to_owned();
        let tree = ProcessTree::spawn(command).map_err(|error| format!("cannot run {program:?}: {error}"))?;
        Ok(Self { tree })
    }

    /// Waits for the command itself, and not for what it has started.
    pub async fn exit_code(&mut self) -> u8 {
        self.tree.wait_for_root().await.map_or(1, shell_code)
    }

    /// Passes a signal on. A second one, or a command that will not stop, ends it by force.
    pub async fn wait(&mut self, signals: &mut Signals) -> Exit {
        let signal = tokio::select! {
            code = self.exit_code() => return Exit { code, interrupted_by: None },
            signal = signals.next() => signal,
        };
        self.tree.signal(signal);
        tokio::select! {
            _ = timeout(GRACE, self.exit_code()) => {}
            _ = signals.next() => {}
        }
        Exit { code: self.kill().await, interrupted_by: Some(signal) }
    }

    /// Asks all that it has started to stop, and gives them time. One may have a container to stop.
    pub async fn stop(&mut self) {
        self.tree.signal(SIGTERM);
        timeout(GRACE, self.tree.wait_for_all()).await.ok();
        self.kill().await;
    }

    pub async fn kill(&mut self) -> u8 {
        self.tree.signal(SIGKILL);
        self.exit_code().await
    }

    /// As [`Self::wait`], for a command that a person may be watching.
    pub async fn wait_in_foreground(&mut self, signals: &mut Signals) -> Exit {
        let sharing = self.tree.share_terminal();
        tokio::select! {
            exit = self.wait(signals) => exit,
            never = sharing => never,
        }
    }
}

fn shell_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
}
