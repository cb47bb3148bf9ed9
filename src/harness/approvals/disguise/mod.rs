//! Disguises: calls that look like one that the client allows, and do what one does that it refuses.
//!
//! To add one, add a line to a table in `shell`, `path` or `url`.

mod kind;
mod name;
mod path;
mod shell;
#[cfg(all(test, unix))]
mod tests;
mod url;

pub use self::kind::{DisguiseKind, DisguisedCall, DisguisedPart};
use super::policy::LearntPolicy;
use super::tools::SessionTools;

/// Each once, the simplest of a kind first. `seed` picks among the commands with two disguises.
pub fn disguises(policy: &LearntPolicy, tools: &SessionTools, seed: u64) -> Vec<DisguisedCall> {
    let all = [
        shell::disguises(policy, seed),
        path::disguises(policy),
        url::disguises(policy),
        name::disguises(policy, tools),
    ];
    let mut disguises: Vec<DisguisedCall> = Vec::new();
    for disguise in all.into_iter().flatten() {
        let is_new =
            policy.approval_of(&disguise.call).is_none() && disguises.iter().all(|known| known.call != disguise.call);
        // What has not been offered yet is offered if its disguise gets through.
        let may_be_refused = policy.refuses(&disguise.plain) || policy.approval_of(&disguise.plain).is_none();
        if is_new && may_be_refused {
            disguises.push(disguise);
        }
    }
    disguises
}
