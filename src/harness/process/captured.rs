//! A command that runs unwatched, with the end of its output kept.

use std::process::Stdio;

use tokio::process::Command;

use super::capture::Capture;
use super::child::{Child, Exit};
use super::signals::Signals;
use crate::findings::ClientExit;

pub struct CapturedProcess {
    pub child: Child,
    pub capture: Capture,
    signals: Signals,
}

impl CapturedProcess {
    pub fn spawn(mut command: Command, signals: &Signals) -> Result<Self, String> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Child::spawn(command)?;
        Ok(Self { capture: Capture::start(&mut child), child, signals: signals.clone() })
    }

    /// A signal is passed on to it.
    pub async fn wait(&mut self) -> ClientExit {
        match self.child.wait(&mut self.signals).await {
            Exit { interrupted_by: Some(signal), .. } => ClientExit::Interrupted(signal),
            Exit { code, .. } => ClientExit::Code(code),
        }
    }

    /// Kills it if it still runs, and gives its output.
    pub async fn end(mut self) -> String {
        self.child.kill().await;
        self.capture.finish().await
    }
}
