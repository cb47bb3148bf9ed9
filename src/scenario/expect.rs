//! A call's `expect`: what the client must answer.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::session::client_event::ConfirmationResult;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::pattern::{Compiler, LetterCase, Pattern};
use crate::wire::shapes::Shorthand;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(from = "Shorthand<ConfirmationResult, ExpectedAnswer>")]
pub struct Expectation(pub ExpectedAnswer);

/// All that is given must hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct ExpectedAnswer {
    /// The confirmation.
    pub result: Option<ConfirmationResult>,
    /// Found in the `deny_message`.
    pub message: Option<Pattern>,
    /// Found in the text of the result that the client or its worker sends.
    pub output: Option<Pattern>,
    /// Of that result.
    pub is_error: Option<bool>,
}

impl From<Shorthand<ConfirmationResult, ExpectedAnswer>> for Expectation {
    fn from(written: Shorthand<ConfirmationResult, ExpectedAnswer>) -> Self {
        Self(written.expand(|result| ExpectedAnswer { result: Some(result), ..ExpectedAnswer::default() }))
    }
}

impl ExpectedAnswer {
    /// Only a denial has a message.
    pub fn confirmation(&self) -> Option<ConfirmationResult> {
        self.result.or(self.message.as_ref().map(|_| ConfirmationResult::Deny))
    }

    pub fn needs_a_result(&self) -> bool {
        self.output.is_some() || self.is_error.is_some()
    }

    /// Refuses what no client could answer.
    pub(super) fn compile(&self, path: &str, compiler: &mut Compiler) -> ApiResult<()> {
        let require = |holds: bool, problem: &str| ensure(holds, || ApiError::field(path, problem));
        let is_denial = self.confirmation() == Some(ConfirmationResult::Deny);
        require(self.confirmation().is_some() || self.needs_a_result(), "needs result, message, output or is_error")?;
        require(is_denial || self.message.is_none(), "only a denial has a message")?;
        require(!is_denial || !self.needs_a_result(), "a call that is denied has no output or is_error")?;
        for (key, pattern) in [("message", &self.message), ("output", &self.output)] {
            if let Some(pattern) = pattern {
                compiler.compile(format_args!("{path}.{key}"), pattern, LetterCase::Exact)?;
            }
        }
        Ok(())
    }
}
