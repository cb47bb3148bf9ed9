//! Works out what the model attempted: one scenario for each prompt. What the service decided is left to the engine.

mod consultations;
mod draft;
mod placer;
mod primary;
mod runs;
mod subagent;
mod team;

pub use self::draft::ScenarioDraft;
pub use self::primary::script;
