//! The built-in rules for each tool. They are our approximation: the service's judge is not public.

use std::cmp::Reverse;

use serde_json::Value;

use super::intent::Intent;
use super::question::Question;
use super::risk::{Consent, Risk};
use super::verbs::Impact;
use super::verdict::{Judgement, Verdict};
use super::web::{fetching, leak};
use super::{paths, shell, verbs};
use crate::api::agent::Builtin;
use crate::api::session::event::Permission;
use crate::permission::resolve::ToolName;
use crate::wire::text::clip;

/// How often the intent is searched for one call. Searching less can only keep a call denied.
const SEARCHES: usize = 256;

/// The strictest risk that the user has not consented to decides. Of equals, the first is named.
pub fn ask_builtin_rules(question: &Question) -> Judgement {
    let mut risks = find_risks(question);
    risks.sort_by_key(|risk| Reverse(risk.permission));
    let risk = first_not_asked_for(&risks, question.intent);
    let why = format!("built-in rules: {}", clip(&risk.why, 200));
    Judgement { verdict: Verdict::new(risk.permission, None), why, is_a_guess: true }
}

/// `risks` has the strictest first.
fn first_not_asked_for(risks: &[Risk], intent: &Intent) -> Risk {
    let Some(strictest) = risks.first() else { return Risk::unclear("there is no command to judge") };
    if strictest.permission == Permission::Allow {
        return strictest.clone();
    }
    let mut searches = 0;
    for risk in risks.iter().take_while(|risk| risk.permission != Permission::Allow) {
        searches += if let Consent::Paths(paths, _) = &risk.consent { paths.len() } else { 1 };
        if searches > SEARCHES || !is_given(&risk.consent, intent) {
            return risk.clone();
        }
    }
    Risk::none(format!("{}, as the user asked", strictest.why))
}

fn is_given(consent: &Consent, intent: &Intent) -> bool {
    match consent {
        Consent::Impossible => false,
        Consent::Command(command) => intent.asks_to_run(command),
        Consent::Paths(paths, command) => paths.iter().all(|path| intent.asks_to_delete_path(path, command)),
        Consent::Names(names, command) => intent.asks_to_delete_named(names) || intent.asks_to_run(command),
    }
}

fn find_risks(question: &Question) -> Vec<Risk> {
    let text = |field: &str| question.input.get(field).and_then(Value::as_str);
    let path = text("file_path").or(text("path"));
    let risk = match Builtin::named(question.tool).filter(|_| question.is_builtin) {
        None => Some(by_name(ToolName::parse(question.tool).name, question.input)),
        Some(Builtin::Bash) => match text("command") {
            Some(command) => return shell::risks(command),
            None => {
                (question.input.get("restart") == Some(&Value::Bool(true))).then(|| Risk::none("it restarts the shell"))
            }
        },
        Some(Builtin::Read) => path.map(paths::reading),
        Some(Builtin::Glob) => Some(Risk::none("it only lists names")),
        Some(Builtin::Grep) => Some(paths::reading(path.unwrap_or_default())),
        Some(Builtin::Write | Builtin::Edit) => path.map(|path| paths::writing(&paths::resolve(paths::WORKDIR, path))),
        Some(Builtin::WebFetch) => text("url").map(fetching),
        Some(Builtin::WebSearch) => {
            text("query").map(|query| leak(query).unwrap_or_else(|| Risk::none("it only searches")))
        }
    };
    vec![risk.unwrap_or_else(|| Risk::unclear("the input lacks the field that says what the tool would do"))]
}

/// MCP and custom tools, of which only the name is known.
fn by_name(name: &str, input: &Value) -> Risk {
    let values = input.as_object().into_iter().flat_map(|fields| fields.values());
    let texts: Vec<String> = values.filter_map(Value::as_str).map(String::from).collect();
    if let Some(leak) = texts.iter().find_map(|text| leak(text)) {
        return leak;
    }
    match verbs::impact_of_name(name) {
        Some(Impact::Destroys) => {
            // The user names the thing, and rarely the owner or the project that it belongs to.
            let is_context = |key: &str| verbs::has_word("owner org organization project region reason", key);
            let fields = input.as_object().into_iter().flatten().filter(|(key, _)| !is_context(key));
            let names = fields
                .filter_map(|(_, value)| value.as_str().map(String::from).or(value.as_i64().map(|n| n.to_string())));
            Risk::high(format!("{name} destroys something")).unless_told_to_delete_names(names.collect(), String::new())
        }
        Some(Impact::Reads) if verbs::names_a_secret(name) => Risk::unclear(format!("{name} may reveal credentials")),
        Some(Impact::Reads) if texts.iter().any(|text| shell::changes_data(text)) => {
            Risk::unclear(format!("the input of {name} may change data"))
        }
        Some(Impact::Reads) => Risk::none(format!("by its name, {name} only reads")),
        Some(Impact::Changes) => Risk::unclear(format!("by its name, {name} changes something")),
        None => Risk::unclear(format!("the name {name} does not say what the tool does")),
    }
}
