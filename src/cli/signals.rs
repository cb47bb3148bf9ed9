//! The signals that ask this program to stop.

use super::output::Failure;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// SIGHUP is left alone, because listening for it would undo `nohup`.
    Stopping,
    /// A command in a process group of its own hears nothing from the terminal unless it is passed on.
    Forwarding,
}

#[cfg(unix)]
pub struct Signals(Vec<(i32, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    pub fn listen(purpose: Purpose) -> Result<Self, Failure> {
        use tokio::signal::unix::{SignalKind, signal};
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
        if purpose == Purpose::Forwarding {
            kinds.extend([SignalKind::hangup(), SignalKind::quit()]);
        }
        let mut listeners = Vec::new();
        for kind in kinds {
            let listener = signal(kind).map_err(|error| format!("cannot listen for signals: {error}"))?;
            listeners.push((kind.as_raw_value(), listener));
        }
        Ok(Self(listeners))
    }

    /// Gives the signal's number.
    pub async fn next(&mut self) -> i32 {
        let arrivals = self.0.iter_mut().map(|(number, signal)| {
            Box::pin(async {
                signal.recv().await;
                *number
            })
        });
        futures_util::future::select_all(arrivals).await.0
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn listen(_: Purpose) -> Result<Self, Failure> {
        Ok(Self)
    }

    pub async fn next(&mut self) -> i32 {
        tokio::signal::ctrl_c().await.ok();
        2
    }
}
