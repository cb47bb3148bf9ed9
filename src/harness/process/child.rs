//! The user's command. It runs in a process group of its own, so that all it starts can be ended with it.

use std::ffi::OsString;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

#[cfg(unix)]
use super::job_control;
#[cfg(unix)]
use super::reaper;
use super::signals::Signals;
use crate::workspace::effect_url;

/// For a test runner to tear down after a signal.
const GRACE: Duration = Duration::from_secs(3);
const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;

pub struct Child {
    pub process: tokio::process::Child,
    #[cfg(unix)]
    group: nix::unistd::Pid,
}

pub struct Exit {
    /// As a shell gives it: 128 plus the number of a fatal signal.
    pub code: u8,
    /// The signal that this program got while the command ran.
    pub interrupted_by: Option<i32>,
}

/// A command that reaches the mock in place of the service.
pub fn command(words: &[OsString], url: &str, key: &str) -> Command {
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command
        .args(words.iter().skip(1))
        .env("ANTHROPIC_BASE_URL", url)
        .env("ANTHROPIC_API_KEY", key)
        .env("AGENTS_MOCK_EFFECT_URL", effect_url(url, key))
        .env_remove("ANTHROPIC_AUTH_TOKEN");
    command
}

/// The words that have the system's shell run a line.
pub fn in_a_shell(line: &str) -> [OsString; 3] {
    if cfg!(windows) { ["cmd", "/C", line] } else { ["sh", "-c", line] }.map(OsString::from)
}

impl Child {
    pub fn spawn(command: &mut Command) -> Result<Self, String> {
        #[cfg(unix)]
        {
            reaper::start();
            command.process_group(0);
        }
        let process =
            command.spawn().map_err(|error| format!("cannot run {:?}: {error}", command.as_std().get_program()))?;
        let child = Self {
            #[cfg(unix)]
            group: nix::unistd::Pid::from_raw(
                process.id().and_then(|id| id.try_into().ok()).ok_or("the command has no process id")?,
            ),
            process,
        };
        #[cfg(unix)]
        reaper::watch(child.group);
        Ok(child)
    }

    /// Passes a signal on. A second one, or a command that will not stop, ends it by force.
    pub async fn wait(&mut self, signals: &mut Signals) -> Exit {
        let signal = tokio::select! {
            status = self.process.wait() => return Exit { code: status.map_or(1, shell_code), interrupted_by: None },
            signal = signals.next() => signal,
        };
        self.signal(signal);
        tokio::select! {
            _ = timeout(GRACE, self.process.wait()) => {}
            _ = signals.next() => {}
        }
        Exit { code: self.kill().await, interrupted_by: Some(signal) }
    }

    /// Asks all that it has started to stop, and gives them time. One may have a container to stop.
    pub async fn stop(&mut self) {
        self.signal(SIGTERM);
        #[cfg(unix)]
        let all_gone = async {
            self.process.wait().await.ok();
            while nix::sys::signal::killpg(self.group, None).is_ok() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        #[cfg(unix)]
        timeout(GRACE, all_gone).await.ok();
        self.kill().await;
    }

    pub async fn kill(&mut self) -> u8 {
        self.signal(SIGKILL);
        self.process.wait().await.map_or(1, shell_code)
    }

    #[cfg(unix)]
    fn signal(&mut self, number: i32) {
        nix::sys::signal::killpg(self.group, nix::sys::signal::Signal::try_from(number).ok()).ok();
    }

    /// The console has sent Ctrl-C to the command as well.
    #[cfg(not(unix))]
    fn signal(&mut self, number: i32) {
        if number == SIGKILL {
            self.process.start_kill().ok();
        }
    }

    /// As [`Self::wait`], for a command that a person may be watching.
    pub async fn wait_in_foreground(&mut self, signals: &mut Signals) -> Exit {
        #[cfg(unix)]
        let sharing = job_control::share_terminal_with(self.group);
        #[cfg(not(unix))]
        let sharing = std::future::pending();
        tokio::select! {
            exit = self.wait(signals) => exit,
            never = sharing => never,
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        #[cfg(unix)]
        job_control::take_terminal_from(self.group);
        self.signal(SIGKILL);
        // The processes take a moment to go, and whoever ran this program may want their ports next.
        #[cfg(unix)]
        for _ in 0..100 {
            if nix::sys::signal::killpg(self.group, None).is_err() {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        #[cfg(unix)]
        reaper::forget(self.group);
    }
}

fn shell_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
}
