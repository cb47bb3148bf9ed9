//! The groups of cases that ask more of a client than the default ones do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Turns,
    Stalls,
    Restart,
    Interrupts,
    Workers,
    Webhooks,
}

impl Group {
    pub const ALL: [Self; 6] =
        [Self::Turns, Self::Stalls, Self::Restart, Self::Interrupts, Self::Workers, Self::Webhooks];

    pub fn name(self) -> &'static str {
        match self {
            Self::Turns => "turns",
            Self::Stalls => "stalls",
            Self::Restart => "restart",
            Self::Interrupts => "interrupts",
            Self::Workers => "workers",
            Self::Webhooks => "webhooks",
        }
    }

    /// What it asks of the client.
    pub fn demand(self) -> &'static str {
        match self {
            Self::Turns => "Send AGENTS_MOCK_TURNS messages in one session, each once the turn before has ended",
            Self::Stalls => "Reconnect when a stream has been silent for AGENTS_MOCK_STALL_SECONDS",
            Self::Restart => "If AGENTS_MOCK_SESSION_ID is set, finish that session's turn in place of starting one",
            Self::Interrupts => {
                "If AGENTS_MOCK_INTERRUPT is set, interrupt the first turn at its first call, and read on to its end"
            }
            Self::Workers => "Also be the session's self-hosted worker, with ANTHROPIC_ENVIRONMENT_KEY",
            Self::Webhooks => {
                "Take webhooks on 127.0.0.1 at AGENTS_MOCK_WEBHOOK_PORT, signed with ANTHROPIC_WEBHOOK_SIGNING_KEY"
            }
        }
    }
}
