//! The fields in which a path can stand for an id, and what is written in them.

use serde_json::Value;

use super::kind::FixtureKind;
use crate::wire::json::Object;

#[derive(Debug, Clone, Copy)]
pub struct Slot {
    pub field: &'static str,
    /// Of the resources that it names.
    pub kind: FixtureKind,
    pub is_list: bool,
    /// The `type` and the key of the id, if the API takes an object there.
    object: Option<(&'static str, &'static str)>,
}

const AGENT: Slot = Slot { field: "agent", kind: FixtureKind::Agent, is_list: false, object: Some(("agent", "id")) };
const OF_AN_AGENT: [Slot; 4] = [
    Slot { field: "multiagent.agents", is_list: true, ..AGENT },
    Slot { field: "multiagent.subagents.predefined_agents", is_list: true, ..AGENT },
    Slot { field: "multiagent.workflows.predefined_agents", is_list: true, ..AGENT },
    Slot { field: "skills", kind: FixtureKind::Skill, is_list: true, object: Some(("custom", "skill_id")) },
];
const OF_A_DEPLOYMENT: [Slot; 4] = [
    AGENT,
    Slot { field: "environment_id", kind: FixtureKind::Environment, is_list: false, object: None },
    Slot { field: "vault_ids", kind: FixtureKind::Vault, is_list: true, object: None },
    Slot {
        field: "resources",
        kind: FixtureKind::MemoryStore,
        is_list: true,
        object: Some(("memory_store", "memory_store_id")),
    },
];

pub fn slots_of(kind: FixtureKind) -> &'static [Slot] {
    match kind {
        FixtureKind::Agent => &OF_AN_AGENT,
        FixtureKind::Deployment => &OF_A_DEPLOYMENT,
        _ => &[],
    }
}

pub enum ReferenceTarget<'a> {
    Id(&'a str),
    Url(&'a str),
    /// Relative to the file. It may be a glob.
    Path(&'a str),
}

pub struct Reference<'a> {
    pub target: ReferenceTarget<'a>,
    /// The keys beside `path`.
    pub settings: Object,
    /// It has `version: latest` beside its path.
    pub is_latest: bool,
}

/// Which version of a resource another one names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum VersionPin {
    /// It is named by its path, so `ant apply` moves the pin whenever it has a new version.
    Followed,
    /// The one that was the latest when the naming resource was last sent.
    Latest,
    /// The file gives the version.
    Fixed,
}

impl Slot {
    pub fn pointer(self) -> String {
        format!("/{}", self.field.replace('.', "/"))
    }

    /// `None` for what is written as the API takes it.
    pub fn reference(self, entry: &Value) -> Result<Option<Reference<'_>>, &'static str> {
        let (text, mut settings) = match entry {
            Value::String(text) => (text, Object::new()),
            Value::Object(fields) => match fields.get("path") {
                None => return Ok(None),
                Some(Value::String(text)) => (text, fields.clone()),
                Some(_) => return Err("path must be a string"),
            },
            _ => return Ok(None),
        };
        settings.remove("path");
        let version = settings.remove("version");
        if version.as_ref().is_some_and(|version| version != "latest") {
            return Err("beside path, version can only be \"latest\"; to pin a version, give the id");
        }
        if self.object.is_none() && !settings.is_empty() {
            return Err("this field takes only an id or a path");
        }
        Ok(Some(Reference { target: self.target(text), settings, is_latest: version.is_some() }))
    }

    fn target(self, text: &str) -> ReferenceTarget<'_> {
        let is_id = self.kind.prefix().is_some_and(|prefix| text.starts_with(&format!("{prefix}_")));
        if text.starts_with("https://") || text.starts_with("http://") {
            ReferenceTarget::Url(text)
        } else if is_id && !text.contains(['/', '\\', '.', '*']) {
            ReferenceTarget::Id(text)
        } else {
            ReferenceTarget::Path(text)
        }
    }

    /// The id in an entry that is written as the API takes it.
    pub fn id_in(self, entry: &Value) -> Option<&str> {
        entry.as_str().or_else(|| entry[self.object?.1].as_str())
    }

    /// The keys that [`Self::entry`] gives an object.
    pub fn keys_filled_in(self) -> impl Iterator<Item = &'static str> {
        self.object.into_iter().flat_map(|(_, key)| ["type", key])
    }

    /// As the API takes it.
    pub fn entry(self, id: &str, mut settings: Object) -> Value {
        let Some((kind, key)) = self.object else { return id.into() };
        settings.entry("type").or_insert(kind.into());
        settings.insert(key.into(), id.into());
        settings.into()
    }
}
