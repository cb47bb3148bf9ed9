//! On Unix, the tree is a process group.

use std::ffi::OsStr;
use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use crate::harness::process::signals::SIGKILL;
use crate::harness::process::{job_control, reaper};

pub fn program_named(name: &OsStr) -> Command {
    Command::new(name)
}

pub fn in_a_shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

pub struct ProcessTree {
    root: Child,
    group: Pid,
}

impl ProcessTree {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        reaper::start();
        let root = command.process_group(0).spawn()?;
        let id = root.id().and_then(|id| id.try_into().ok()).ok_or_else(|| io::Error::other("it has no process id"))?;
        let group = Pid::from_raw(id);
        reaper::watch(group);
        Ok(Self { root, group })
    }

    pub fn take_output(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.root.stdout.take(), self.root.stderr.take())
    }

    pub async fn wait_for_root(&mut self) -> io::Result<ExitStatus> {
        self.root.wait().await
    }

    pub async fn wait_for_all(&mut self) {
        self.root.wait().await.ok();
        while self.has_a_process() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn signal(&mut self, number: i32) {
        killpg(self.group, Signal::try_from(number).ok()).ok();
    }

    /// It never ends.
    pub fn share_terminal<Never>(&self) -> impl Future<Output = Never> + use<Never> {
        job_control::share_terminal_with(self.group)
    }

    fn has_a_process(&self) -> bool {
        killpg(self.group, None).is_ok()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        job_control::take_terminal_from(self.group);
        self.signal(SIGKILL);
        // The processes take a moment to go, and whoever ran this program may want their ports next.
        for _ in (0..100).take_while(|_| self.has_a_process()) {
            std::thread::sleep(Duration::from_millis(2));
        }
        reaper::forget(self.group);
    }
}
