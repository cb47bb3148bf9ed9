//! Saving deployments and running them, by hand or when the workspace's clock reaches their schedule.

mod obstacles;
mod run;
mod save;
mod timers;

pub use self::run::run_by_hand;
pub use self::save::{create, set_paused, update};
pub use self::timers::{check_advance, set_all_timers, start_dormant_schedules};
