//! Token usage, its list cost, and budgets.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::agent::model::Speed;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::tagged;
use crate::wire::time::seconds;

/// Dollars per million tokens. One price for every model keeps tests independent of price lists.
const INPUT_PRICE: u64 = 5;
const OUTPUT_PRICE: u64 = 25;
const MICRODOLLARS_PER_CENT: u64 = 10_000;
/// Documented: $10 for a thousand.
const MICRODOLLARS_PER_SEARCH: u64 = 10_000;

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tokens {
    pub input_tokens: u32,
    pub output_tokens: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelUsage {
    cache_creation_input_tokens: u32,
    cache_read_input_tokens: u32,
    input_tokens: u32,
    output_tokens: u32,
    speed: Speed,
}

impl ModelUsage {
    pub fn new(Tokens { input_tokens, output_tokens }: Tokens, speed: Speed) -> Self {
        Self { cache_creation_input_tokens: 0, cache_read_input_tokens: 0, input_tokens, output_tokens, speed }
    }
}

/// What a session or a thread has used so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    input_tokens: u64,
    output_tokens: u64,
    requests: u64,
    server_tools: ServerToolUse,
    /// Besides the price of the tokens.
    other_microdollars: u64,
}

impl Totals {
    pub fn add(&mut self, tokens: Tokens) {
        self.input_tokens += u64::from(tokens.input_tokens);
        self.output_tokens += u64::from(tokens.output_tokens);
        self.requests += 1;
    }

    pub fn add_search(&mut self) {
        self.server_tools.web_search_requests += 1;
        self.other_microdollars = self.other_microdollars.saturating_add(MICRODOLLARS_PER_SEARCH);
    }

    /// Spends what is left of the budget.
    pub fn use_up(&mut self, budget: &Budget) {
        let cap = budget.cents().unwrap_or_default().saturating_mul(MICRODOLLARS_PER_CENT);
        self.other_microdollars += cap.saturating_sub(self.microdollars());
    }

    fn microdollars(&self) -> u64 {
        let input = self.input_tokens.saturating_mul(INPUT_PRICE);
        let output = self.output_tokens.saturating_mul(OUTPUT_PRICE);
        input.saturating_add(output).saturating_add(self.other_microdollars)
    }

    pub fn exhausts(&self, budget: &Budget) -> bool {
        self.microdollars() / MICRODOLLARS_PER_CENT >= budget.cents().unwrap_or(u64::MAX)
    }

    pub fn usage(&self, active: Duration) -> Usage {
        let cents = self.microdollars().saturating_add(MICRODOLLARS_PER_CENT / 2) / MICRODOLLARS_PER_CENT;
        Usage {
            active_seconds: seconds(active),
            cache_creation: (self.requests > 0).then(CacheCreation::default),
            cache_read_input_tokens: 0,
            input_tokens: self.input_tokens,
            list_cost: Money { amount: cents.to_string(), currency: Currency::Usd },
            output_tokens: self.output_tokens,
            server_tool_use: self.server_tools,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Usage {
    active_seconds: f64,
    cache_creation: Option<CacheCreation>,
    cache_read_input_tokens: u64,
    input_tokens: u64,
    list_cost: Money,
    output_tokens: u64,
    server_tool_use: ServerToolUse,
}

#[derive(Default, Serialize, JsonSchema)]
struct CacheCreation {
    ephemeral_1h_input_tokens: u64,
    ephemeral_5m_input_tokens: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
struct ServerToolUse {
    /// Documented: fetches are not metered, so this is always 0.
    web_fetch_requests: u64,
    web_search_requests: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Money {
    /// Whole cents.
    amount: String,
    currency: Currency,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Currency {
    #[serde(rename = "USD")]
    Usd,
}

tagged!(
    #[derive(Serialize)]
    pub enum Budget {
        Limit { max_list_cost: Money },
    }
);

impl Budget {
    pub fn check(&self) -> ApiResult<()> {
        ensure(self.cents().is_some(), || {
            ApiError::field("budget.max_list_cost.amount", "must be whole cents above zero, with no leading zeros")
        })
    }

    pub fn cents(&self) -> Option<u64> {
        let Self::Limit { max_list_cost: Money { amount, .. } } = self;
        amount.parse().ok().filter(|_| !amount.starts_with(['0', '+']))
    }
}
