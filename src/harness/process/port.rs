//! A port for a client to listen on.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use uuid::Uuid;

/// Below the ports that a system gives to whoever asks for port 0. One of those could go to another run, or to another
/// program, in the time that the client takes to start.
const PORTS: Range<u16> = 20_000..32_000;

/// It starts anywhere, so that two commands at once do not go through the same ports.
static NEXT_INDEX: LazyLock<AtomicUsize> =
    LazyLock::new(|| AtomicUsize::new(usize::from(Uuid::new_v4().as_u128() as u16)));

/// A loopback address that nothing listens on, and that no other run has been given lately.
pub fn unused_address() -> Option<SocketAddr> {
    let next_port = || PORTS.start + (NEXT_INDEX.fetch_add(1, Ordering::Relaxed) % PORTS.len()) as u16;
    first_unused(std::iter::repeat_with(next_port).take(PORTS.len()))
}

fn first_unused(ports: impl IntoIterator<Item = u16>) -> Option<SocketAddr> {
    let mut addresses = ports.into_iter().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    addresses.find(|address| TcpListener::bind(address).is_ok())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn no_two_runs_get_the_same_port() {
        let ports: BTreeSet<u16> = (0..1000).map(|_| unused_address().unwrap().port()).collect();
        assert_eq!(ports.len(), 1000);
    }

    #[test]
    fn a_port_that_another_program_has_is_passed_over() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (taken, unused) = (listener.local_addr().unwrap(), unused_address().unwrap());
        assert_eq!(first_unused([taken.port(), unused.port()]), Some(unused));
    }
}
