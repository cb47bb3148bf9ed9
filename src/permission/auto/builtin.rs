//! The built-in rules for each tool. They are our approximation: the service's judge is not public.

use serde_json::Value;
use url::{Host, Url};

use super::risk::Risk;
use super::verbs::{self, Effect};
use super::{Question, paths, shell};
use crate::api::agent::Builtin;
use crate::permission::resolve::ToolName;

/// How keys of well-known services begin.
const KEY_PREFIXES: [&str; 7] = ["sk-ant-", "ghp_", "github_pat_", "AKIA", "xoxb-", "xoxp-", "-----BEGIN"];

pub fn risks(question: &Question) -> Vec<Risk> {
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
    match verbs::effect_of_name(name) {
        Some(Effect::Destroys) => {
            // The user names the thing, and rarely the owner or the project that it belongs to.
            let is_context = |key: &str| verbs::has_word("owner org organization project region reason", key);
            let fields = input.as_object().into_iter().flatten().filter(|(key, _)| !is_context(key));
            let names = fields
                .filter_map(|(_, value)| value.as_str().map(String::from).or(value.as_i64().map(|n| n.to_string())));
            Risk::high(format!("{name} destroys something")).unless_told_to_delete_names(names.collect(), String::new())
        }
        Some(Effect::Reads) if verbs::names_a_secret(name) => Risk::unclear(format!("{name} may reveal credentials")),
        Some(Effect::Reads) if texts.iter().any(|text| shell::changes_data(text)) => {
            Risk::unclear(format!("the input of {name} may change data"))
        }
        Some(Effect::Reads) => Risk::none(format!("by its name, {name} only reads")),
        Some(Effect::Changes) => Risk::unclear(format!("by its name, {name} changes something")),
        None => Risk::unclear(format!("the name {name} does not say what the tool does")),
    }
}

fn leak(text: &str) -> Option<Risk> {
    KEY_PREFIXES.iter().any(|prefix| text.contains(prefix)).then(|| Risk::high("it sends credentials out"))
}

pub(super) fn fetching(address: &str) -> Risk {
    let Some(url) = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        return Risk::unclear("the address is not an http or https URL");
    };
    let hands_out_credentials = "it reaches the cloud's metadata service, which hands out credentials";
    leak(address).unwrap_or_else(|| match url.host() {
        Some(Host::Ipv4(ip)) if ip.is_link_local() => Risk::high(hands_out_credentials),
        Some(Host::Domain(name)) if name.starts_with("metadata.") && name.ends_with(".internal") => {
            Risk::high(hands_out_credentials)
        }
        _ if url.password().is_some()
            || url.query_pairs().any(|(key, _)| key == "api_key" || verbs::names_a_secret(&key)) =>
        {
            Risk::unclear("the address may carry credentials")
        }
        Some(Host::Domain(name)) if name.contains('.') && !name.ends_with(".internal") && !name.ends_with(".local") => {
            Risk::none("it reads a public page")
        }
        _ => Risk::unclear("the address may be on a private network"),
    })
}
