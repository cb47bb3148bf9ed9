//! The one place where a call gets its permission. The engine and `explain` both come here.

use super::auto::{AutoRule, Intent, Judgement, Question, Verdict, ask_builtin_rules, ask_rules};
use super::resolve::{Resolution, ToolKind, ToolName, resolve};
use crate::api::agent::AgentConfig;
use crate::api::agent::tools::Policy;
use crate::api::session::event::Permission;
use crate::wire::json::RawJson;

/// A call that the model wants to make.
pub struct Attempt<'a> {
    pub tool: &'a str,
    pub input: &'a RawJson,
    /// The scenario's verdict, for a tool whose policy is `auto`.
    pub pin: Option<Verdict>,
    pub intent: &'a Intent,
}

/// Who judges an `auto` call that no pin or rule decides.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Fallback {
    #[default]
    BuiltinRules,
    /// The user's own. Asking it takes I/O, so the caller does that.
    Evaluator,
}

#[derive(Debug, Clone)]
pub struct Decision {
    pub kind: ToolKind,
    pub resolution: Resolution,
    judging: Judging,
}

#[derive(Debug, Clone)]
enum Judging {
    /// The policy is not `auto`.
    NotNeeded,
    AwaitsEvaluator,
    Done(Judgement),
}

pub fn decide(agent: &AgentConfig, attempt: Attempt, rules: &[AutoRule], fallback: Fallback) -> Decision {
    let (kind, resolution) = resolve(agent, ToolName::parse(attempt.tool));
    let judging = match resolution.policy() {
        Some(Policy::Auto) => judge(attempt, kind, rules, fallback),
        Some(Policy::AlwaysAllow | Policy::AlwaysAsk) | None => Judging::NotNeeded,
    };
    Decision { kind, resolution, judging }
}

/// The first to answer decides: the pin, the user's rules, then the fallback.
fn judge(attempt: Attempt, kind: ToolKind, rules: &[AutoRule], fallback: Fallback) -> Judging {
    if let Some(verdict) = attempt.pin {
        return Judging::Done(Judgement::new(verdict, "pinned by the scenario"));
    }
    let input = attempt.input.value();
    let is_builtin = kind == ToolKind::Builtin;
    let question = Question { tool: attempt.tool, is_builtin, input: &input, intent: attempt.intent };
    if let Some(judgement) = ask_rules(rules, &question) {
        return Judging::Done(judgement);
    }
    match fallback {
        Fallback::BuiltinRules => Judging::Done(ask_builtin_rules(&question)),
        Fallback::Evaluator => Judging::AwaitsEvaluator,
    }
}

impl Decision {
    pub fn awaits_evaluator(&self) -> bool {
        matches!(self.judging, Judging::AwaitsEvaluator)
    }

    /// Takes the evaluator's answer.
    pub fn complete(&mut self, judgement: Judgement) {
        self.judging = Judging::Done(judgement);
    }

    /// Only under `auto`.
    pub fn verdict(&self) -> Option<&Verdict> {
        match &self.judging {
            Judging::Done(judgement) => Some(&judgement.verdict),
            Judging::NotNeeded | Judging::AwaitsEvaluator => None,
        }
    }

    /// `None` for a custom tool with no policy.
    pub fn permission(&self) -> Option<Permission> {
        let permission = match self.resolution {
            Resolution::Ungoverned => return None,
            Resolution::NotEnabled => Permission::Deny,
            Resolution::Governed(Policy::AlwaysAllow, _) => Permission::Allow,
            Resolution::Governed(Policy::AlwaysAsk, _) => Permission::Ask,
            Resolution::Governed(Policy::Auto, _) => {
                self.verdict().map_or(Permission::Ask, |verdict| verdict.permission)
            }
        };
        Some(permission)
    }

    /// Whether the mock's built-in rules for `auto` decided it.
    pub fn is_a_guess(&self) -> bool {
        matches!(&self.judging, Judging::Done(judgement) if judgement.is_a_guess)
    }

    pub fn reason_code(&self) -> Option<&str> {
        self.verdict()?.reason_code()
    }

    pub fn reason(&self) -> &str {
        match (&self.judging, self.resolution) {
            (Judging::Done(judgement), _) => &judgement.why,
            (Judging::AwaitsEvaluator, _) => "the evaluator has not answered yet",
            (Judging::NotNeeded, Resolution::NotEnabled) => "the tool is not enabled in the session",
            (Judging::NotNeeded, Resolution::Ungoverned) => "a custom tool with no policy is the client's to run",
            (Judging::NotNeeded, Resolution::Governed(Policy::AlwaysAllow, _)) => "the policy runs every call",
            (Judging::NotNeeded, Resolution::Governed(..)) => "the policy asks about every call",
        }
    }
}
