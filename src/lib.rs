pub mod engine;
pub mod evaluator;
pub mod policy;
pub mod scenario;
pub mod wire;
