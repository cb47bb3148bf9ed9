//! What a file's content says about its kind. Many tools use names such as `environment.yml` and `deployments/`.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::kind::FixtureKind;
use super::paths::is_yaml_or_json;
use super::stub::Stub;
use crate::engine::Settings;
use crate::gate::Expectations;
use crate::model;
use crate::wire::json::object_of;
use crate::wire::text::is_near;
use crate::wire::yaml::items;

/// Of Kubernetes, conda, npm and Ansible.
const KEYS_OF_OTHER_TOOLS: [&str; 4] = ["apiVersion", "dependencies", "devDependencies", "$ANSIBLE_VAULT"];

/// Any resource's file can have these, and they are no part of its request.
pub const KEYS_FOR_EDITORS: [&str; 2] = ["$schema", "$comment"];

/// The one setting of the mock that other programs have too.
const COMMON_SETTING: &str = "page_size";

static NAMES_OF_SETTINGS: LazyLock<Vec<String>> =
    LazyLock::new(|| object_of(&Settings::default()).into_iter().map(|(name, _)| name).collect());

fn keys_of(kind: FixtureKind) -> &'static str {
    match kind {
        FixtureKind::Agent => {
            "name model description execution_identity mcp_servers metadata multiagent skills system tools"
        }
        FixtureKind::Environment => "name config description metadata scope",
        FixtureKind::MemoryStore => "name description metadata",
        FixtureKind::Vault => "display_name metadata",
        FixtureKind::Deployment => {
            "name agent environment_id initial_events async_tools budget description metadata resources schedule vault_ids"
        }
        _ => "",
    }
}

fn is_key_of_any_file(key: &str) -> bool {
    ["type", "id"].contains(&key) || KEYS_FOR_EDITORS.contains(&key)
}

/// Words that a file of this kind has, and few others do.
fn telltales(kind: FixtureKind) -> &'static [&'static str] {
    match kind {
        FixtureKind::Agent => &["claude-", "agent_toolset_", "mcp_toolset"],
        FixtureKind::Environment => &["networking", "self_hosted", "cloud"],
        FixtureKind::Deployment => &["environment_id", "initial_events", "agent"],
        FixtureKind::Vault => &["display_name"],
        FixtureKind::Stubs => &["reply"],
        FixtureKind::Expectations => &["tool", "at_most", "waive", "hosts"],
        _ => &[],
    }
}

/// For a text that cannot be parsed.
pub fn reads_like(kind: FixtureKind, text: &str) -> bool {
    if kind == FixtureKind::Settings {
        return NAMES_OF_SETTINGS.iter().any(|name| name != COMMON_SETTING && text.contains(name));
    }
    telltales(kind).iter().any(|word| text.contains(word))
}

/// Whether the text gives a model of Claude. An example in a block of code does not count.
pub fn reads_like_an_agent(text: &str) -> bool {
    static MODEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)(^|[{,])\s*["']?model["']?\s*:[^,]{0,40}claude-"#).expect("it is valid"));
    MODEL.is_match(text.split("\n```").next().unwrap_or_default())
}

/// Such a file is an agent wherever it lies.
pub fn reads_like_a_typed_agent(text: &str) -> bool {
    static TYPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\btype["']?\s*:\s*["']?agent\b"#).expect("it is valid"));
    TYPE.is_match(text) && reads_like_an_agent(text)
}

/// The agents of coding tools have a model too, and list their tools by name.
pub fn gives_an_agent_tools(value: &Value) -> bool {
    let is_ours = |tool: &Value| {
        holds_parts_of_an_agent(tool) || tool.as_str().is_some_and(|text| is_yaml_or_json(Path::new(text)))
    };
    let is_for_the_messages_api = value.get("messages").is_some();
    value.get("model").is_some()
        && !is_for_the_messages_api
        && (value["multiagent"].is_object() || items(&value["tools"]).iter().any(is_ours))
}

/// Whether it names a setting that only the mock has, or nothing but settings.
fn holds_settings(value: &Value) -> bool {
    let keys: Vec<&String> =
        items(value).iter().filter_map(Value::as_object).flat_map(|fields| fields.keys()).collect();
    let is_setting = |key: &&String| NAMES_OF_SETTINGS.iter().any(|name| is_near(key, name));
    let is_only_ours = |key: &&String| is_setting(key) && !is_near(key, COMMON_SETTING);
    keys.iter().any(is_only_ours) || (!keys.is_empty() && keys.iter().all(is_setting))
}

/// Only a key at the top counts, since a prompt can use any word.
pub fn reads_like_another_tools(text: &str) -> bool {
    let mut keys = text.lines().filter_map(|line| line.split_once([':', ';']));
    keys.any(|(key, _)| KEYS_OF_OTHER_TOOLS.contains(&key))
}

pub fn is_another_tools(value: &Value) -> bool {
    // A subagent of Claude Code lists its tools in one string.
    let is_foreign =
        |item: &Value| KEYS_OF_OTHER_TOOLS.iter().any(|key| item.get(key).is_some()) || item["tools"].is_string();
    items(value).iter().any(is_foreign)
}

/// Whether it is meant as this kind, however badly it is written.
pub fn is_shaped_like(kind: FixtureKind, value: &Value) -> bool {
    match kind {
        FixtureKind::Stubs => items(value).is_empty() || Stub::is_meant_by(value),
        FixtureKind::Settings => value.is_null() || holds_settings(value),
        FixtureKind::Expectations => items(value).is_empty() || Expectations::are_meant_by(value),
        _ => !is_another_tools(value) && items(value).iter().any(|item| is_resource_like(kind, item)),
    }
}

fn is_resource_like(kind: FixtureKind, value: &Value) -> bool {
    let Some(fields) = value.as_object() else { return false };
    if kind != FixtureKind::Agent && fields.contains_key("model") && FixtureKind::by_type(value) != Some(kind) {
        return false;
    }
    let keys = fields.keys().filter(|key| !is_key_of_any_file(key));
    let (known, unknown): (Vec<_>, Vec<_>) =
        keys.partition(|key| keys_of(kind).split(' ').any(|own| is_near(key, own)));
    let needs_no_telltale = matches!(kind, FixtureKind::Environment | FixtureKind::MemoryStore) && unknown.is_empty();
    let is_typed = FixtureKind::by_type(value) == Some(kind);
    known.len() >= unknown.len() && (is_typed || needs_no_telltale || reads_like(kind, &value.to_string()))
}

/// For a file whose path gives it a kind that its keys do not bear out. With none of that kind's keys, it is data.
pub fn may_be_meant_as(kind: FixtureKind, value: &Value) -> bool {
    if kind == FixtureKind::Settings {
        return reads_like(kind, &value.to_string());
    }
    let has_a_key = |item: &Value| keys_of(kind).split(' ').any(|key| item.get(key).is_some());
    kind.prefix().is_none() || value.is_null() || value.is_string() || items(value).iter().any(has_a_key)
}

/// Whether it has just the keys that the kind takes.
pub fn has_only_keys_of(kind: FixtureKind, value: &Value) -> bool {
    let is_known = |key: &String| is_key_of_any_file(key) || keys_of(kind).split(' ').any(|own| own == key);
    value.as_object().is_some_and(|fields| fields.keys().all(is_known))
}

/// Whether it is for an agent to take in, under `tools` or `mcp_servers`.
pub fn holds_parts_of_an_agent(value: &Value) -> bool {
    let is_part = |item: &Value| {
        let kind = item["type"].as_str().unwrap_or_default();
        matches!(kind, "custom" | "url") || kind.contains("_toolset")
    };
    items(value).iter().any(is_part)
}

/// For a file of which its path says nothing. Only a clear case counts.
pub fn guess(value: &Value) -> Option<FixtureKind> {
    let first = items(value).first()?;
    let has = |key: &str| first.get(key).is_some();
    let is_valid = |kind| has_only_keys_of(kind, first) && is_shaped_like(kind, first);
    let guesses = [
        (FixtureKind::Expectations, has("tool") && (has("at_most") || has("is"))),
        (
            FixtureKind::Expectations,
            first["hosts"].is_array() && has("environment") && Expectations::are_meant_by(first),
        ),
        (FixtureKind::Agent, has("name") && has("model") && is_valid(FixtureKind::Agent)),
        (FixtureKind::Environment, first["config"]["type"].is_string() && is_valid(FixtureKind::Environment)),
        (FixtureKind::Deployment, has("agent") && has("environment_id") && is_valid(FixtureKind::Deployment)),
        (FixtureKind::Vault, has("display_name") && is_valid(FixtureKind::Vault)),
        (FixtureKind::Scenario, has("steps") && model::parse_of_any_length(first).is_ok()),
        (FixtureKind::Rules, first["rules"][0].get("verdict").is_some()),
        (FixtureKind::Stubs, has("on") && has("reply")),
        (FixtureKind::Settings, !has(COMMON_SETTING) && holds_settings(value)),
    ];
    guesses.into_iter().find(|(_, fits)| *fits).map(|(kind, _)| kind)
}
