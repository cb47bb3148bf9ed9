//! The signals that ask this program to stop.

use tokio::sync::watch;

pub const SIGKILL: i32 = 9;
pub const SIGTERM: i32 = 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// SIGHUP is left alone, because listening for it would undo `nohup`.
    Stopping,
    /// A command in a process group of its own hears nothing from the terminal unless it is passed on.
    Forwarding,
}

/// All clones read one list, so a command that starts just after a signal still hears of it.
#[derive(Clone)]
pub struct Signals {
    arrived: watch::Receiver<Vec<i32>>,
    heard: usize,
}

impl Signals {
    pub fn listen(purpose: Purpose) -> Result<Self, String> {
        let (list, arrived) = watch::channel(Vec::new());
        note_arrivals(purpose, list).map_err(|error| format!("cannot listen for signals: {error}"))?;
        Ok(Self { arrived, heard: 0 })
    }

    pub fn first(&self) -> Option<i32> {
        self.arrived.borrow().first().copied()
    }

    /// Gives the signal's number.
    pub async fn next(&mut self) -> i32 {
        let arrived = self.arrived.wait_for(|list| list.len() > self.heard).await.map(|list| list[self.heard]);
        let Ok(number) = arrived else { return std::future::pending().await };
        self.heard += 1;
        number
    }
}

#[cfg(unix)]
fn note_arrivals(purpose: Purpose, list: watch::Sender<Vec<i32>>) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if purpose == Purpose::Forwarding {
        kinds.push(SignalKind::quit());
        kinds.extend((!ignores_hangups()?).then(SignalKind::hangup));
    }
    for kind in kinds {
        let mut listener = signal(kind)?;
        let list = list.clone();
        tokio::spawn(async move {
            while listener.recv().await.is_some() {
                list.send_modify(|list| list.push(kind.as_raw_value()));
            }
        });
    }
    Ok(())
}

/// As under `nohup`. Listening for the signal would undo that, for the command too.
#[cfg(unix)]
#[allow(unsafe_code, reason = "there is no safe way to ask how a signal is handled")]
fn ignores_hangups() -> std::io::Result<bool> {
    use nix::sys::signal::{SIGHUP, SigHandler, signal};
    // SAFETY: this sets no function as a handler, and the one that it replaces is never called.
    Ok(matches!(unsafe { signal(SIGHUP, SigHandler::SigIgn) }?, SigHandler::SigIgn))
}

#[cfg(not(unix))]
fn note_arrivals(_: Purpose, list: watch::Sender<Vec<i32>>) -> std::io::Result<()> {
    const SIGINT: i32 = 2;
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            list.send_modify(|list| list.push(SIGINT));
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_clone_hears_a_signal_that_came_before_it_was_made_and_hears_it_once() {
        let (list, arrived) = watch::channel(Vec::new());
        let signals = Signals { arrived, heard: 0 };
        list.send_modify(|list| list.push(15));
        let mut latecomer = signals.clone();
        assert_eq!(latecomer.next().now_or_never(), Some(15));
        assert_eq!(latecomer.next().now_or_never(), None);
        assert_eq!(signals.first(), Some(15));
    }
}
