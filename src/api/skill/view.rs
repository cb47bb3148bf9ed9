//! Skills and versions as each dialect shows them.

use schemars::JsonSchema;
use serde::Serialize;

use super::object::{Dialect, Skill, SkillSource, SkillVersion};
use crate::api::record::Resource;
use crate::wire::time::Timestamp;

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum SkillView {
    Current {
        #[serde(flatten)]
        shared: SharedFields,
        display_name: String,
        latest_version_id: String,
        source: TypedSource,
    },
    Old {
        #[serde(flatten)]
        shared: SharedFields,
        display_title: String,
        latest_version: Option<String>,
        source: SkillSource,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct SharedFields {
    id: String,
    created_at: Timestamp,
    #[serde(rename = "type")]
    kind: &'static str,
    updated_at: Timestamp,
}

#[derive(Serialize, JsonSchema)]
pub struct TypedSource {
    #[serde(rename = "type")]
    kind: SkillSource,
}

impl SkillView {
    pub fn of(skill: &Skill, dialect: Dialect) -> Self {
        let Skill { created_at, updated_at, source, .. } = *skill;
        let shared = SharedFields { id: skill.shown_id().into(), created_at, kind: Skill::TYPE, updated_at };
        let (label, latest) = (skill.label.clone(), skill.versions.last().map(|version| version.key(dialect)));
        match dialect {
            Dialect::Old => Self::Old { shared, display_title: label, latest_version: latest, source },
            Dialect::Current => Self::Current {
                shared,
                display_name: label,
                // Only the old dialect can delete the last version.
                latest_version_id: latest.unwrap_or_default(),
                source: TypedSource { kind: source },
            },
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SkillVersionView")]
pub struct VersionView {
    id: String,
    created_at: Timestamp,
    description: String,
    /// In the old dialect only.
    #[serde(skip_serializing_if = "Option::is_none")]
    directory: Option<String>,
    name: String,
    skill_id: String,
    #[serde(rename = "type")]
    kind: &'static str,
    /// In the old dialect only.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

impl VersionView {
    pub fn of(skill: &Skill, version: &SkillVersion, dialect: Dialect) -> Self {
        let is_old = dialect == Dialect::Old;
        Self {
            id: if is_old { version.old_id() } else { version.key(dialect) },
            created_at: version.created_at,
            description: version.bundle.manifest.description.clone(),
            directory: is_old.then(|| version.bundle.folder.as_ref().unwrap_or(&skill.name).clone()),
            name: skill.name.clone(),
            skill_id: skill.shown_id().into(),
            kind: SkillVersion::TYPE,
            version: is_old.then(|| version.key(dialect)),
        }
    }
}

/// The current dialect repeats the id under the resource's own name.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DeletedSkillOrVersion")]
pub struct DeletedView {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_version_id: Option<String>,
    #[serde(rename = "type")]
    kind: &'static str,
}

impl DeletedView {
    pub fn of_skill(skill: &Skill, dialect: Dialect) -> Self {
        let id = skill.id.to_string();
        let skill_id = (dialect == Dialect::Current).then(|| id.clone());
        Self { id, skill_id, skill_version_id: None, kind: "skill_deleted" }
    }

    pub fn of_version(version: &SkillVersion, dialect: Dialect) -> Self {
        let id = version.key(dialect);
        let skill_version_id = (dialect == Dialect::Current).then(|| id.clone());
        Self { id, skill_id: None, skill_version_id, kind: "skill_version_deleted" }
    }
}
