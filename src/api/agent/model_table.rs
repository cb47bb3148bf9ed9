//! What each model supports, from the guides to effort, fast mode, data residency, events, async tools and advisors.

use self::Support::{No, Unknown, Yes};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Support {
    Yes,
    No,
    /// The guides are older than the model, or they disagree.
    Unknown,
}

/// The columns of [`MODELS`], in order.
#[derive(Debug, Clone, Copy)]
pub enum Feature {
    Effort,
    XhighEffort,
    MaxEffort,
    FastSpeed,
    InferenceGeo,
    SystemMessages,
    AsyncTools,
}

#[derive(Clone, Copy)]
pub struct ModelFacts {
    name: &'static str,
    features: [Support; 7],
    /// The lowest `advisor_rank` that its advisor may have.
    needed_rank: u8,
    advisor_rank: u8,
}

/// The rank of a model that is newer than the table of pairings.
const ANY: u8 = u8::MAX;

const fn row(name: &'static str, features: [Support; 7], needed_rank: u8, advisor_rank: u8) -> ModelFacts {
    ModelFacts { name, features, needed_rank, advisor_rank }
}

#[rustfmt::skip]
const MODELS: [ModelFacts; 20] = [
    //                 effort   xhigh    max      fast     geo  system   async     advisor: needs, is
    row("haiku-4-5",  [No,      No,      No,      No,      No,  No,      No     ], 1, 0),
    row("haiku-5-5",  [Yes,     Unknown, Unknown, No,      Yes, Yes,     Yes    ], 1, ANY),
    row("sonnet-4-5", [No,      No,      No,      No,      No,  No,      No     ], 1, 0),
    row("sonnet-4-6", [Yes,     No,      Yes,     No,      Yes, No,      No     ], 1, 1),
    row("sonnet-5",   [Yes,     Yes,     Yes,     No,      Yes, No,      Yes    ], 3, 3),
    row("sonnet-5-5", [Yes,     Yes,     Yes,     No,      Yes, Yes,     Yes    ], 3, ANY),
    row("sonnet-5-6", [Yes,     Yes,     Yes,     Unknown, Yes, Unknown, Unknown], 3, ANY),
    row("opus-4-5",   [Yes,     No,      No,      No,      No,  No,      No     ], 1, 0),
    row("opus-4-6",   [Yes,     No,      Yes,     Unknown, Yes, No,      No     ], 2, 2),
    row("opus-4-7",   [Yes,     Yes,     Yes,     No,      Yes, No,      No     ], 4, 4),
    row("opus-4-8",   [Yes,     Yes,     Yes,     Unknown, Yes, Yes,     Yes    ], 4, 4),
    row("opus-5",     [Yes,     Yes,     Yes,     Yes,     Yes, Yes,     Yes    ], 5, 5),
    row("opus-5-5",   [Yes,     Yes,     Yes,     Yes,     Yes, Yes,     Yes    ], 5, ANY),
    row("opus-5-6",   [Yes,     Yes,     Yes,     Unknown, Yes, Unknown, Unknown], 5, ANY),
    row("fable-5",    [Yes,     Yes,     Yes,     No,      Yes, Yes,     Yes    ], 5, 5),
    row("fable-5-1",  [Yes,     Yes,     Yes,     No,      Yes, Yes,     Yes    ], 5, ANY),
    row("fable-5-2",  [Yes,     Yes,     Yes,     Yes,     Yes, Unknown, Yes    ], 5, ANY),
    row("mythos-5",   [Yes,     Yes,     Yes,     No,      Yes, Yes,     Yes    ], 5, 5),
    row("mythos-5-1", [Yes,     Yes,     Yes,     No,      Yes, Yes,     Yes    ], 5, ANY),
    row("mythos-5-2", [Yes,     Yes,     Yes,     Yes,     Yes, Unknown, Yes    ], 5, ANY),
];

/// Any other Claude name passes, so that a new model needs no new release of the mock.
const UNLISTED: ModelFacts = row("", [Unknown; 7], 1, ANY);

/// Documented. Other models that take an effort start at `high`.
const MEDIUM_BY_DEFAULT: [&str; 2] = ["haiku-5-5", "opus-5-5"];

/// Documented: only Claude 4.5 and later are supported.
const TOO_OLD: [&str; 5] = ["opus-4", "opus-4-0", "opus-4-1", "sonnet-4", "sonnet-4-0"];
const STARTS_OF_TOO_OLD: [&str; 4] = ["1", "2", "3", "instant"];

impl ModelFacts {
    pub fn of(id: &str) -> Self {
        let name = short_name(id);
        MODELS.into_iter().find(|model| model.name == name).unwrap_or(UNLISTED)
    }

    pub fn is_listed(self) -> bool {
        !self.name.is_empty()
    }

    pub fn supports(self, feature: Feature) -> Support {
        self.features[feature as usize]
    }

    pub fn has_medium_effort_by_default(self) -> bool {
        MEDIUM_BY_DEFAULT.contains(&self.name)
    }

    pub fn can_advise(self, advised: Self) -> bool {
        self.advisor_rank >= advised.needed_rank
    }
}

/// Documented for Opus 5, and not so for Opus 4.8. That later and larger models do the same is a guess.
pub fn redacts_its_advice(id: &str) -> bool {
    ["opus-5", "fable-", "mythos-"].iter().any(|start| short_name(id).starts_with(start))
}

pub fn is_supported(id: &str) -> bool {
    let name = short_name(id);
    let is_too_old = TOO_OLD.contains(&name) || STARTS_OF_TOO_OLD.iter().any(|start| name.starts_with(start));
    id.starts_with("claude-") && !is_too_old
}

/// `haiku-4-5` for `claude-haiku-4-5-20251001`.
fn short_name(id: &str) -> &str {
    without_date(id.strip_prefix("claude-").unwrap_or(id))
}

pub fn without_date(name: &str) -> &str {
    match name.rsplit_once('-') {
        Some((undated, date)) if date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) => undated,
        _ => name,
    }
}
