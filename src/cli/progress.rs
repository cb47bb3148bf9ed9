//! How far `explore` or `approvals` has got, on stderr.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::output::print_progress;
use crate::wire::text::counted;

/// Between lines, where they cannot be overwritten, as in a CI log.
const LOG_INTERVAL: Duration = Duration::from_secs(2);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Of one batch of runs.
pub struct Progress {
    stage: String,
    total: usize,
    done: usize,
    began: Instant,
    last_logged: Instant,
    is_terminal: bool,
}

impl Progress {
    pub fn begin(stage: String, total: usize) -> Self {
        print_progress(format_args!("{stage}: {}", counted(total, "run")));
        let now = Instant::now();
        Self { stage, total, done: 0, began: now, last_logged: now, is_terminal: std::io::stderr().is_terminal() }
    }

    pub fn note_run(&mut self) {
        self.done += 1;
        let Self { stage, total, done, .. } = self;
        let left = self.began.elapsed().mul_f64((*total - *done) as f64 / *done as f64).as_secs() + 1;
        let line = format!("{stage}: {done} of {total} runs, about {left} s left");
        if self.is_terminal {
            write!(std::io::stderr(), "{CLEAR_LINE}{line}").ok();
        } else if done < total && self.last_logged.elapsed() >= LOG_INTERVAL {
            print_progress(line);
            self.last_logged = Instant::now();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_terminal {
            write!(std::io::stderr(), "{CLEAR_LINE}").ok();
        }
    }
}
