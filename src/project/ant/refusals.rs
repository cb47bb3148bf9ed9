//! What the mock loads, and `ant apply` refuses.

use std::path::Path;
use std::sync::Arc;

use super::classify::{first_document, kind_when_found, kind_when_named};
use crate::api::skill::{MANIFEST_FILE, Skill};
use crate::project::declarations::Declaration;
use crate::project::kind::FixtureKind;
use crate::project::links::{Link, Linked, Links};
use crate::project::reference::Slot;
use crate::project::source_file::SourceFile;
use crate::wire::diagnostic::{Diagnostic, Locate, Place};

/// `links` has one result for each declaration. `included` are the files that agents take in.
pub fn refusals<'a>(
    declarations: &[Declaration],
    links: &[Result<Links, Diagnostic>],
    included: impl Iterator<Item = &'a Arc<SourceFile>>,
) -> Vec<Diagnostic> {
    let kinds: Vec<KindsForAnt> = declarations.iter().map(|declaration| KindsForAnt::of(&declaration.source)).collect();
    let has_a_lock_file = declarations.iter().any(|declaration| declaration.locked.is_some());
    let mut found = Vec::new();
    for ((declaration, links), own) in declarations.iter().zip(links).zip(&kinds) {
        let is_deployed_by_ant = declaration.locked.is_some() || (has_a_lock_file && own.when_found.is_some());
        let mut problems = Vec::from_iter(problem_of_keys(declaration, is_deployed_by_ant));
        for (slot, links) in links.iter().flatten() {
            let problem = |link: &'_ Link| problem_of_link(*slot, link, declarations, &kinds);
            problems.extend(links.iter().filter_map(|link| Some((link.field.as_str(), problem(link)?))));
        }
        found.extend(problems.iter().map(|(field, problem)| refusal(declaration.source.place(field), problem)));
    }
    found.extend(included.filter_map(|source| Some(refusal(source.place(""), &problem_of_included(source)?))));
    found
}

pub fn refusal_of_skill(folder: &Path, skill: &Skill) -> Option<Diagnostic> {
    let problem = skill.versions.last()?.bundle.manifest.framing_problem?;
    Some(refusal(Place { path: folder.join(MANIFEST_FILE), line: None }, problem))
}

fn refusal(place: Place, problem: &str) -> Diagnostic {
    Diagnostic::error_at(place, format_args!("`ant apply` would refuse this: {problem}")).refused_by_ant()
}

struct KindsForAnt {
    when_found: Option<FixtureKind>,
    when_named: Option<FixtureKind>,
}

impl KindsForAnt {
    fn of(source: &SourceFile) -> Self {
        let (path, document) = (&source.path, first_document(source));
        Self { when_found: kind_when_found(path, document), when_named: kind_when_named(path, document) }
    }
}

/// With the field that it is about.
fn problem_of_keys(Declaration { kind, source, .. }: &Declaration, is_deployed_by_ant: bool) -> Option<(&str, String)> {
    let has = |key| source.value.get(key).is_some();
    let (field, problem) = match kind {
        FixtureKind::Deployment if has("initial_events") && !source.prose.is_empty() => {
            ("initial_events", "a deployment has initial_events or text below its front matter, and not both")
        }
        FixtureKind::Vault if !has("display_name") => ("", "a vault needs a display_name"),
        // Many projects are only the mock's fixtures, and there the key does no harm.
        _ if is_deployed_by_ant && kind.prefix().is_some() && has("id") => {
            ("id", "only the mock knows the key id. Delete it, and use the id in claude-lock.json")
        }
        _ => return None,
    };
    Some((field, problem.into()))
}

fn problem_of_link(slot: Slot, link: &Link, declarations: &[Declaration], kinds: &[KindsForAnt]) -> Option<String> {
    let Linked::File(file) = &link.to else { return None };
    if let Some(key) = slot.keys_filled_in().find(|key| file.settings.contains_key(*key)) {
        return Some(format!("it fills in {key} itself, so delete that key beside path"));
    }
    let kind = if file.is_from_a_glob { kinds[file.index].when_found } else { kinds[file.index].when_named };
    (slot.kind != FixtureKind::Skill && kind != Some(slot.kind)).then(|| {
        let (key, name) = (&declarations[file.index].key, slot.kind.name());
        format!("it does not take {key} for {}. Add `type: {name}` to that file", slot.kind.noun())
    })
}

fn problem_of_included(source: &SourceFile) -> Option<String> {
    if source.documents > 1 {
        return Some("a file that an agent takes in has one document. Make them one list".into());
    }
    let kind = kind_when_found(&source.path, &source.value)?;
    Some(format!(
        "an agent takes this file in, and here it also counts as {}. Move it to a folder such as tools/",
        kind.noun()
    ))
}
