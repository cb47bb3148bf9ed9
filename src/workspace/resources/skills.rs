//! Skills: storing them, and holding agents' references to them.

use std::sync::Arc;

use super::collection::{Shown, plain_items};
use super::state::Resources;
use crate::api::agent;
use crate::api::agent::SessionAgent;
use crate::api::agent::tools::misconfigured;
use crate::api::record::Resource;
use crate::api::skill::{BUILT_IN_SKILLS, Bundle, Dialect, Skill, SkillSource, SkillVersion, SkillView, VersionView};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{Cut, Paging};

plain_items!(Skill);

impl Shown for Skill {
    type View = SkillView;

    fn json(&self) -> Json<SkillView> {
        Json::sorted(&SkillView::of(self, Dialect::Current))
    }
}

fn built_in(id: &str) -> Option<&'static Skill> {
    BUILT_IN_SKILLS.iter().find(|skill| skill.shown_id() == id)
}

pub fn find<'r>(resources: &'r Resources, id: &str) -> ApiResult<&'r Skill> {
    built_in(id).map_or_else(|| resources.skills.get(id), Ok)
}

/// The built-in skills count as the oldest.
pub fn list<'r>(resources: &'r Resources, paging: &Paging, source: Option<SkillSource>) -> Cut<&'r Skill> {
    let built_in = BUILT_IN_SKILLS.iter().enumerate().rev().map(|(index, skill)| (-(index as i64), skill));
    let all = built_in.chain(resources.skills.sequenced());
    paging.cut_short_list(all.filter(|(_, skill)| source.is_none_or(|source| skill.source == source)))
}

pub fn create(
    resources: &mut Resources,
    bundle: Bundle,
    label: Option<String>,
    dialect: Dialect,
) -> ApiResult<SkillView> {
    let stamp = resources.new_stamp::<Skill>();
    let skill = Skill::new(stamp, label, new_version(resources, bundle, dialect)?)?;
    if dialect == Dialect::Old && resources.skills.items().any(|other| other.label == skill.label) {
        return Err(ApiError::invalid(format_args!("Skill cannot reuse an existing display_title: {}", skill.label)));
    }
    let view = SkillView::of(&skill, dialect);
    resources.skills.push(skill);
    Ok(view)
}

pub fn add_version(resources: &mut Resources, id: &str, bundle: Bundle, dialect: Dialect) -> ApiResult<VersionView> {
    refuse_built_in(id)?;
    let version = new_version(resources, bundle, dialect)?;
    let view = VersionView::of(resources.skills.get(id)?, &version, dialect);
    resources.skills.edit(id, |skill| skill.add_version(version))?;
    Ok(view)
}

fn new_version(resources: &mut Resources, bundle: Bundle, dialect: Dialect) -> ApiResult<SkillVersion> {
    // Its zip has been unpacked since the request was admitted.
    resources.meter.admit(0)?;
    SkillVersion::new(resources.new_stamp::<SkillVersion>(), bundle, dialect)
}

pub fn delete(resources: &mut Resources, id: &str, dialect: Dialect) -> ApiResult<Arc<Skill>> {
    refuse_built_in(id)?;
    if dialect == Dialect::Old && !resources.skills.get(id)?.versions.is_empty() {
        return Err(ApiError::invalid("Cannot delete a skill that has versions; delete those first"));
    }
    let skill = resources.skills.remove(id)?;
    resources.deleted.insert(skill.id);
    Ok(skill)
}

pub fn delete_version(resources: &mut Resources, id: &str, key: &str, dialect: Dialect) -> ApiResult<SkillVersion> {
    refuse_built_in(id)?;
    let (version, now) = (resources.skills.get(id)?.pinned_version(key, dialect)?.clone(), resources.clock.now());
    resources.skills.edit(id, |skill| skill.remove_version(key, dialect, now))?;
    Ok(version)
}

fn refuse_built_in(id: &str) -> ApiResult<()> {
    ensure(built_in(id).is_none(), || ApiError::invalid(format_args!("The Anthropic skill {id:?} is read-only")))
}

pub fn check_for_session(resources: &Resources, agent: &SessionAgent) -> ApiResult<Vec<String>> {
    let agents = agent.members().into_iter().chain([&agent.primary]);
    check_references(resources, agents.flat_map(|agent| &agent.config.skills))
}

/// A skill that the workspace never had is only doubted, so that a test need not upload what its agent names.
pub fn check_references<'a>(
    resources: &Resources,
    references: impl Iterator<Item = &'a agent::Skill>,
) -> ApiResult<Vec<String>> {
    let mut warnings = Vec::new();
    for reference in references.filter(|reference| matches!(reference, agent::Skill::Custom { .. })) {
        let (id, version) = (reference.id(), reference.version());
        let parsed = Id::parse(Skill::PREFIX, id);
        match resources.skills.get(id) {
            Ok(skill) if skill.has_version(version) => {}
            // Its folder shows one version, and the service may have more.
            Ok(skill) if resources.fixtures.stand_ins.skills.contains(&skill.id) && skill.versions.len() == 1 => {
                warnings.push(format!("The folder of the skill {id} does not show its version {version:?}."));
            }
            Ok(_) => return Err(misconfigured(format_args!("skill {id} has no version {version:?}"))),
            Err(_) if parsed.is_some_and(|id| resources.deleted.contains(&id)) => {
                return Err(misconfigured(format_args!("skill {id} not found")).hint("it has been deleted"));
            }
            Err(_) if parsed.is_some_and(|id| resources.fixtures.stand_ins.skills.contains(&id)) => {}
            // The agent's review warns of any other id.
            Err(_) if id.starts_with("skill_") => {
                warnings.push(format!("No skill of this workspace has the id {id:?}."))
            }
            Err(_) => {}
        }
    }
    Ok(warnings)
}
