//! The user's own rules, from `evaluator.yaml` or the control API.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::question::Question;
use super::verdict::{Judgement, Verdict};
use crate::api::session::event::Permission;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::pattern::{Compiler, LetterCase, Pattern};
use crate::wire::{check, limits};

/// Rules for the `auto` policy. The first that matches decides.
#[derive(Deserialize, JsonSchema)]
pub struct RuleFile {
    #[serde(default)]
    pub rules: Vec<RuleParams>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct RuleParams {
    /// A glob over the tool's name, such as `github/*`. Without it, every tool matches.
    tool: Option<String>,
    /// A regular expression for each named field of the input.
    #[serde(default)]
    input: BTreeMap<String, Pattern>,
    verdict: Permission,
    reason_code: Option<String>,
    /// A regular expression over the user's messages, in any case. When it matches, the call is allowed.
    unless_user_says: Option<Pattern>,
}

#[derive(Debug, Clone)]
pub struct AutoRule {
    tool: Arc<globset::GlobSet>,
    params: Arc<RuleParams>,
}

impl RuleFile {
    pub fn compile(self, compiler: &mut Compiler) -> ApiResult<Vec<AutoRule>> {
        check::count("rules", self.rules.len(), 0, limits::RULES).map_err(ApiError::of_the_mock)?;
        let mut rules = Vec::new();
        for (index, params) in self.rules.into_iter().enumerate() {
            rules.push(AutoRule::new(params, compiler).map_err(|error| error.under(format_args!("rules.{index}")))?);
        }
        Ok(rules)
    }
}

/// The answer of the first rule that matches.
pub fn ask_rules(rules: &[AutoRule], question: &Question) -> Option<Judgement> {
    rules.iter().enumerate().find_map(|(index, rule)| rule.judge(index + 1, question))
}

impl AutoRule {
    fn new(params: RuleParams, compiler: &mut Compiler) -> ApiResult<Self> {
        let glob = params.tool.as_deref().unwrap_or("*");
        check::length("tool", glob, 1, 400).map_err(ApiError::of_the_mock)?;
        let tool = globset::Glob::new(glob).and_then(|glob| globset::GlobSet::new([glob]));
        let tool = tool.map_err(|error| ApiError::field("tool", error))?;
        for (field, pattern) in &params.input {
            compiler.compile(format_args!("input.{field}"), pattern, LetterCase::Exact)?;
        }
        if let Some(wish) = &params.unless_user_says {
            compiler.compile("unless_user_says", wish, LetterCase::Ignored)?;
        }
        Ok(Self { tool: Arc::new(tool), params: Arc::new(params) })
    }

    fn judge(&self, number: usize, question: &Question) -> Option<Judgement> {
        let RuleParams { input, verdict, reason_code, unless_user_says, .. } = &*self.params;
        let field_matches = |(field, pattern): (&String, &Pattern)| match question.input.get(field) {
            Some(Value::String(text)) => pattern.is_match(text),
            Some(other) => pattern.is_match(&other.to_string()),
            None => false,
        };
        if !(self.tool.is_match(question.tool) && input.iter().all(field_matches)) {
            return None;
        }
        Some(match unless_user_says {
            Some(wish) if question.intent.matches(wish) => {
                Judgement::new(Verdict::allow(), format!("your rule {number}: the user said {:?}", wish.text))
            }
            _ => Judgement::new(Verdict::new(*verdict, reason_code.clone()), format!("your rule {number}")),
        })
    }
}
