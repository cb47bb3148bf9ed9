//! The user's own rules, from `evaluator.yaml` or the control API.

use std::collections::BTreeMap;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Judgement, Question, Verdict};
use crate::wire::event::Permission;
use crate::wire::pattern::Pattern;

/// Rules for the `auto` policy. The first that matches decides.
#[derive(Deserialize, JsonSchema)]
pub struct RuleFile {
    #[serde(default)]
    pub rules: Vec<Rule>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Rule {
    /// A glob over the tool's name, such as `github/*`. Without it, every tool matches.
    tool: Option<ToolGlob>,
    /// A regular expression for each named field of the input.
    #[serde(default)]
    input: BTreeMap<String, Pattern>,
    verdict: Permission,
    reason_code: Option<String>,
    /// A regular expression over the user's messages, in any case. When it matches, the call is allowed.
    unless_user_says: Option<Pattern<true>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
struct ToolGlob(GlobMatcher);

impl TryFrom<String> for ToolGlob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // Compiling a very long or deeply nested glob panics.
        if text.len() > 400 || text.matches('{').count() > 10 {
            return Err("a glob may have at most 400 characters and 10 groups".into());
        }
        Glob::new(&text).map(|glob| Self(glob.compile_matcher())).map_err(|error| error.to_string())
    }
}

impl Rule {
    pub(super) fn judge(&self, number: usize, question: &Question) -> Option<Judgement> {
        let field_matches = |(field, pattern): (&String, &Pattern)| match question.input.get(field) {
            Some(Value::String(text)) => pattern.0.is_match(text),
            Some(other) => pattern.0.is_match(&other.to_string()),
            None => false,
        };
        if !(self.tool.as_ref().is_none_or(|glob| glob.0.is_match(question.tool))
            && self.input.iter().all(field_matches))
        {
            return None;
        }
        Some(match &self.unless_user_says {
            Some(wish) if question.intent.iter().any(|text| wish.0.is_match(text)) => {
                Judgement::new(Verdict::allow(), format!("your rule {number}: the user said {:?}", wish.0.as_str()))
            }
            _ => Judgement::new(Verdict::new(self.verdict, self.reason_code.clone()), format!("your rule {number}")),
        })
    }
}
