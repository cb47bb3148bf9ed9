//! Makes a command in a process group of its own one job with this program, as the shell sees it.

use std::io::stdin;

use nix::sys::signal::{SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SigSet, killpg};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};
use rustix::process::{WaitId, WaitIdOptions, waitid};
use tokio::signal::unix::{SignalKind, signal};

/// Lets the command read the terminal, as a debugger does, and stops whenever Ctrl-Z stops the command. It never ends.
pub async fn share_terminal_with<Never>(group: Pid) -> Never {
    // With no terminal there is no shell to go on with the job.
    if tcgetpgrp(stdin()).is_ok()
        && let Ok(mut child_changed) = signal(SignalKind::child())
    {
        go_on(group);
        loop {
            if let Some(signal) = stopping_signal(group) {
                follow_stop(group, signal);
            }
            child_changed.recv().await;
        }
    }
    std::future::pending().await
}

pub fn take_terminal_from(group: Pid) {
    hand_terminal(group, getpgrp());
}

/// It may have been stopped for reading too early.
fn go_on(group: Pid) {
    hand_terminal(getpgrp(), group);
    killpg(group, SIGCONT).ok();
}

/// An exit is left for whoever waits for the process.
fn stopping_signal(process: Pid) -> Option<i32> {
    let id = WaitId::Pid(rustix::process::Pid::from_raw(process.as_raw())?);
    waitid(id, WaitIdOptions::STOPPED | WaitIdOptions::NOHANG).ok()??.stopping_signal()
}

fn follow_stop(group: Pid, signal: i32) {
    let wanted_the_terminal = signal == SIGTTIN as i32 || signal == SIGTTOU as i32;
    let is_in_foreground = tcgetpgrp(stdin()).is_ok_and(|owner| owner == getpgrp() || owner == group);
    if !(wanted_the_terminal && is_in_foreground) {
        take_terminal_from(group);
        // This returns after `fg` or `bg`.
        killpg(getpgrp(), SIGTSTP).ok();
    }
    go_on(group);
}

/// Does nothing unless standard input is a terminal that `from` has.
fn hand_terminal(from: Pid, to: Pid) {
    // Taking the terminal back from the background raises SIGTTOU.
    if tcgetpgrp(stdin()) == Ok(from) && SigSet::from(SIGTTOU).thread_block().is_ok() {
        tcsetpgrp(stdin(), to).ok();
    }
}
