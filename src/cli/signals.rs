//! The signals that ask this program to stop.

use super::Failure;

#[cfg(unix)]
pub struct Signals(Vec<(i32, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    pub fn listen() -> Result<Self, Failure> {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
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
    pub fn listen() -> Result<Self, Failure> {
        Ok(Self)
    }

    pub async fn next(&mut self) -> i32 {
        tokio::signal::ctrl_c().await.ok();
        2
    }
}
