//! What the service may refuse, where the evidence is too thin for the mock to do so.

/// Each is a sentence for a `service_may_refuse` warning.
pub type Doubts = Vec<String>;
