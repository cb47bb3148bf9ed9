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
        let listeners = kinds.into_iter().map(|kind| Ok((kind.as_raw_value(), signal(kind)?)));
        listeners
            .collect::<std::io::Result<_>>()
            .map(Self)
            .map_err(|error| format!("cannot listen for signals: {error}"))
    }

    /// Gives the signal's number.
    pub async fn next(&mut self) -> i32 {
        let arrivals = self.0.iter_mut().map(|(number, signal)| Box::pin(async { (signal.recv().await, *number).1 }));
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
