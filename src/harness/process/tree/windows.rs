//! On Windows, the tree is a job object. The system ends it when its handle closes, also if this program is killed.

use std::ffi::OsStr;
use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdout, Command};

use crate::harness::process::signals::{SIGKILL, SIGTERM};

/// Windows itself looks only for an `.exe`, and `npm` is `npm.cmd`.
pub fn program_named(name: &OsStr) -> Command {
    Command::new(which::which(name).unwrap_or_else(|_| name.into()))
}

pub fn in_a_shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    // cmd does not know the usual escapes for quotes. With /S it takes off the outer pair, and leaves the rest.
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

pub struct ProcessTree {
    job: Box<dyn ChildWrapper>,
}

impl ProcessTree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Ok(Self { job: CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()? })
    }

    pub fn take_output(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.job.stdout().take(), self.job.stderr().take())
    }

    pub async fn wait_for_root(&mut self) -> io::Result<ExitStatus> {
        self.job.inner_mut().wait().await
    }

    pub async fn wait_for_all(&mut self) {
        self.job.wait().await.ok();
    }

    /// The console sends Ctrl-C to the command itself, and there is no other way to ask it to stop.
    pub fn signal(&mut self, number: i32) {
        if matches!(number, SIGKILL | SIGTERM) {
            self.job.start_kill().ok();
        }
    }

    /// It never ends. The command has the console already.
    pub fn share_terminal<Never>(&self) -> impl Future<Output = Never> + use<Never> {
        std::future::pending()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.signal(SIGKILL);
    }
}
