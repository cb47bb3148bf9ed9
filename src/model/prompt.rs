//! What a model is handed.

use crate::api::agent::SessionAgent;
use crate::api::record::Metadata;

/// A message or an outcome, and the session that it came to.
pub struct Prompt<'a> {
    pub text: &'a str,
    /// With its tools, its MCP servers and its subagents.
    pub agent: &'a SessionAgent,
    /// A worker will really run the sandbox's calls.
    pub is_self_hosted: bool,
    pub metadata: &'a Metadata,
    /// The session's nth turn, from 1.
    pub turn: u32,
    /// Its place among the session's prompts, from 1.
    pub number: u32,
    /// The model is about to make a request anyway, for an earlier prompt.
    pub joins_a_request: bool,
    /// For any choice that a model makes. It is `--seed`, or 0.
    pub seed: u64,
}
