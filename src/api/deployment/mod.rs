//! Deployments: an agent with all that a session needs, run by hand or on a schedule.

mod object;
mod params;
mod run;
mod schedule;

pub use self::object::{Deployment, DeploymentStatus, DeploymentView, PausedReason};
pub use self::params::{DeploymentCreate, DeploymentUpdate};
pub use self::run::{DeploymentRun, RunError, RunErrorKind, Trigger};
