//! The tools of the agent toolset.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Builtin {
    Bash,
    Edit,
    Glob,
    Grep,
    Read,
    WebFetch,
    WebSearch,
    Write,
}

impl Builtin {
    pub const ALL: [Self; 8] =
        [Self::Bash, Self::Edit, Self::Glob, Self::Grep, Self::Read, Self::WebFetch, Self::WebSearch, Self::Write];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::Edit => "edit",
            Self::Glob => "glob",
            Self::Grep => "grep",
            Self::Read => "read",
            Self::WebFetch => "web_fetch",
            Self::WebSearch => "web_search",
            Self::Write => "write",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    /// The web tools run at Anthropic even when the sandbox is self-hosted.
    pub fn runs_in_sandbox(self) -> bool {
        !matches!(self, Self::WebFetch | Self::WebSearch)
    }
}
