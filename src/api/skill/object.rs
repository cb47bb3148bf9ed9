//! A skill with its versions, and the rules in which the dialects differ.

use std::sync::{Arc, LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use crate::api::record::{Resource, Stamp};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

pub const ANTHROPIC_SKILLS: [&str; 4] = ["docx", "pdf", "pptx", "xlsx"];
pub const LATEST: &str = "latest";
const BUILT_IN_VERSION: &str = "20251013";
/// The start of that day.
const BUILT_IN_SINCE: Timestamp = Timestamp(1_760_313_600_000_000);

/// Their files are stand-ins.
pub static BUILT_IN_SKILLS: LazyLock<[Skill; 4]> = LazyLock::new(|| ANTHROPIC_SKILLS.map(Skill::built_in));

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    Current,
    /// Under the beta `skills-2025-10-02`.
    Old,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkillSource {
    Custom,
    Anthropic,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    pub id: Id,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// `display_name`, or in the old dialect `display_title`.
    pub label: String,
    pub name: String,
    pub source: SkillSource,
    /// Oldest first.
    pub versions: Vec<SkillVersion>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SkillVersion {
    id: Id,
    pub created_at: Timestamp,
    pub bundle: Arc<Bundle>,
    source: SkillSource,
}

impl Resource for Skill {
    const TYPE: &'static str = "skill";
    const PREFIX: Prefix = Prefix::new("skill");
    const NOUN: &'static str = "Skill";

    fn malformed(id: &str) -> ApiError {
        Self::not_found(id)
    }
}

impl Resource for SkillVersion {
    const TYPE: &'static str = "skill_version";
    const PREFIX: Prefix = Prefix::new("skver");
    const NOUN: &'static str = "Skill version";
}

impl Skill {
    pub fn new(Stamp { id, created_at }: Stamp, label: Option<String>, first: SkillVersion) -> ApiResult<Self> {
        let name = first.bundle.manifest.name.clone();
        let label = label.filter(|label| !label.is_empty()).unwrap_or_else(|| name.clone());
        check::length("display_name", &label, 1, 255)?;
        ensure(!label.contains(['\n', '\r']), || ApiError::field("display_name", "must be a single line"))?;
        let source = first.source;
        Ok(Self { id, created_at, updated_at: created_at, label, name, source, versions: vec![first] })
    }

    /// A copy that was created at this time.
    pub fn created(&self, now: Timestamp) -> Self {
        let versions =
            self.versions.iter().map(|version| SkillVersion { created_at: now, ..version.clone() }).collect();
        Self { created_at: now, updated_at: now, versions, ..self.clone() }
    }

    fn built_in(name: &str) -> Self {
        let (created_at, source) = (BUILT_IN_SINCE, SkillSource::Anthropic);
        let bundle = Arc::new(Bundle::described(name, format!("Stands in for the built-in skill for {name} files.")));
        let version =
            SkillVersion { id: Id::derived(SkillVersion::PREFIX, name.as_bytes()), created_at, bundle, source };
        let (id, versions) = (Id::derived(Self::PREFIX, name.as_bytes()), vec![version]);
        Self { id, created_at, updated_at: created_at, label: name.into(), name: name.into(), source, versions }
    }

    /// A built-in skill goes by its name.
    pub fn shown_id(&self) -> &str {
        match self.source {
            SkillSource::Custom => self.id.as_str(),
            SkillSource::Anthropic => &self.name,
        }
    }

    pub fn add_version(&mut self, version: SkillVersion) -> ApiResult<()> {
        let name = &version.bundle.manifest.name;
        ensure(*name == self.name, || {
            ApiError::invalid(format_args!("SKILL.md: name {name:?} must stay {:?}, as in earlier versions", self.name))
        })?;
        self.updated_at = version.created_at;
        self.versions.push(version);
        Ok(())
    }

    pub fn remove_version(&mut self, key: &str, dialect: Dialect, now: Timestamp) -> ApiResult<()> {
        let id = self.pinned_version(key, dialect)?.id;
        ensure(dialect == Dialect::Old || self.versions.len() > 1, || {
            ApiError::invalid("Cannot delete a skill's only version; delete the skill instead")
        })?;
        self.versions.retain(|other| other.id != id);
        self.updated_at = now;
        Ok(())
    }

    /// As an agent names it, in either dialect.
    pub fn has_version(&self, key: &str) -> bool {
        [Dialect::Current, Dialect::Old].into_iter().any(|dialect| self.version(key, dialect).is_ok())
    }

    /// By its key in a path, or `latest`.
    pub fn version(&self, key: &str, dialect: Dialect) -> ApiResult<&SkillVersion> {
        if key != LATEST {
            return self.pinned_version(key, dialect);
        }
        self.versions.last().ok_or_else(|| SkillVersion::not_found(key))
    }

    pub fn pinned_version(&self, key: &str, dialect: Dialect) -> ApiResult<&SkillVersion> {
        let is_number = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_digit());
        // The mock does not know the service's dates, so any date stands for its one version.
        if self.source == SkillSource::Anthropic && is_number && key.len() == BUILT_IN_VERSION.len() {
            return self.version(LATEST, dialect);
        }
        let (is_well_formed, hint) = match dialect {
            Dialect::Current => (SkillVersion::parse_id(key).is_ok(), "this route takes a version's id"),
            Dialect::Old => (is_number, "under skills-2025-10-02, this route takes a version's number"),
        };
        ensure(is_well_formed, || SkillVersion::malformed(key).hint(hint))?;
        self.versions.iter().find(|version| version.key(dialect) == key).ok_or_else(|| SkillVersion::not_found(key))
    }
}

impl SkillVersion {
    pub fn new(Stamp { id, created_at }: Stamp, bundle: Bundle, dialect: Dialect) -> ApiResult<Self> {
        let name = &bundle.manifest.name;
        if dialect == Dialect::Old && bundle.was_zipped && bundle.folder.as_ref() != Some(name) {
            let problem = format!("the zip must hold one top folder with the skill's name, {name:?}");
            return Err(ApiError::field("files[]", problem));
        }
        Ok(Self { id, created_at, bundle: Arc::new(bundle), source: SkillSource::Custom })
    }

    /// What names it in a path.
    pub fn key(&self, dialect: Dialect) -> String {
        match (self.source, dialect) {
            (SkillSource::Anthropic, _) => BUILT_IN_VERSION.into(),
            (SkillSource::Custom, Dialect::Current) => self.id.to_string(),
            (SkillSource::Custom, Dialect::Old) => self.created_at.0.to_string(),
        }
    }

    pub(super) fn old_id(&self) -> String {
        self.id.as_str().replacen(&Self::PREFIX.to_string(), Self::TYPE, 1)
    }
}
