//! What has changed in a project's files since they were loaded.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::draft::Fixture;
use super::fixtures::Fixtures;
use super::lock::locks_at_and_above;
use super::skill::list_files;
use super::walk::Walk;
use crate::api::agent::Agent;
use crate::api::deployment::Deployment;
use crate::api::environment::Environment;
use crate::api::memory::MemoryStore;
use crate::api::record::Record;
use crate::api::skill::Skill;
use crate::api::vault::Vault;
use crate::wire::id::Id;

/// The resources that are new, or differ.
pub struct Changes<'a> {
    pub agents: Vec<&'a Record<Agent>>,
    pub environments: Vec<&'a Record<Environment>>,
    pub memory_stores: Vec<&'a Record<MemoryStore>>,
    pub vaults: Vec<&'a Record<Vault>>,
    pub deployments: Vec<&'a Record<Deployment>>,
    pub skills: Vec<&'a Skill>,
}

impl Fixtures {
    pub fn changes_since(&self, old: &Self) -> Changes<'_> {
        let is_changed = |skill: &&Skill| old.skills.iter().all(|(_, known)| known != *skill);
        Changes {
            agents: changed(&old.agents, &self.agents),
            environments: changed(&old.environments, &self.environments),
            memory_stores: changed(&old.memory_stores, &self.memory_stores),
            vaults: changed(&old.vaults, &self.vaults),
            deployments: changed(&old.deployments, &self.deployments),
            skills: self.skills.iter().map(|(_, skill)| skill).filter(is_changed).collect(),
        }
    }
}

fn changed<'a, T: PartialEq>(old: &[Fixture<T>], new: &'a [Fixture<T>]) -> Vec<&'a Record<T>> {
    let old: HashMap<Id, &Record<T>> = old.iter().map(|fixture| (fixture.record.id, &fixture.record)).collect();
    new.iter().map(|fixture| &fixture.record).filter(|record| old.get(&record.id) != Some(record)).collect()
}

/// The size and time of each file that loading could read. A mounted volume may send no events, so this is polled.
#[derive(PartialEq)]
pub struct FileTimes(BTreeMap<PathBuf, Option<(u64, SystemTime)>>);

impl FileTimes {
    /// `sources` are those of the last loading, which can lie outside the folders.
    pub fn of(folders: &[PathBuf], sources: &[PathBuf]) -> Self {
        let mut paths = sources.to_vec();
        for folder in folders {
            let walk = Walk::of(folder).unwrap_or_default();
            paths.extend(walk.files.into_iter().map(|file| file.path));
            paths.extend(walk.skills.into_iter().chain(walk.locks).chain(locks_at_and_above(folder)));
        }
        let files = paths.into_iter().flat_map(files_at);
        Self(files.map(|file| (file.clone(), size_and_time(&file))).collect())
    }
}

/// A folder is a skill.
fn files_at(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() { list_files(&path).unwrap_or_default() } else { vec![path] }
}

fn size_and_time(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
