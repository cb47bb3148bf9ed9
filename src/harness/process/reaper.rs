//! A process that ends the user's commands if this program is killed, and so cannot end them itself.
//!
//! It reads lines such as `watch 12` and `forget 12`, where a negative id is a process group. When its input ends, as
//! it does when the writer dies, it kills those that it still watches. The npm package's command uses it too.

use std::collections::HashSet;
use std::process::ExitCode;

pub const COMMAND: &str = "reaper";

pub fn run() -> ExitCode {
    let mut watched: HashSet<i32> = HashSet::new();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let Some((verb, id)) = line.split_once(' ') else { continue };
        // To `kill`, 0 and -1 stand for many processes.
        let Some(id) = id.parse().ok().filter(|id| !(-1..=1).contains(id)) else { continue };
        if verb == "watch" {
            watched.insert(id)
        } else {
            watched.remove(&id)
        };
    }
    #[cfg(unix)]
    for id in watched {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), nix::sys::signal::SIGKILL).ok();
    }
    ExitCode::SUCCESS
}

#[cfg(unix)]
pub use self::unix::forget;
#[cfg(unix)]
pub use self::unix::start;
#[cfg(unix)]
pub use self::unix::watch;

#[cfg(unix)]
mod unix {
    use std::io::Write;
    use std::os::unix::process::CommandExt;
    use std::process::{ChildStdin, Command, Stdio};
    use std::sync::LazyLock;

    use nix::unistd::Pid;

    /// In a group of its own, so that a signal to ours spares it.
    static REAPER: LazyLock<Option<ChildStdin>> = LazyLock::new(|| {
        let mut command = Command::new(std::env::current_exe().ok()?);
        command.arg(crate::harness::process::reaper::COMMAND).env_clear().process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?.stdin
    });

    /// Call it before a command starts, so that it is watched at once.
    pub fn start() {
        LazyLock::force(&REAPER);
    }

    pub fn watch(group: Pid) {
        tell(&format!("watch -{group}\n"));
    }

    pub fn forget(group: Pid) {
        tell(&format!("forget -{group}\n"));
    }

    fn tell(line: &str) {
        if let Some(mut reaper) = REAPER.as_ref() {
            reaper.write_all(line.as_bytes()).ok();
        }
    }
}
