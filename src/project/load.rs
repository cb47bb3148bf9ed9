//! Builds the fixtures that the files declare. An error given as text has one line for each bad file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::agent::{add_agent, review_agents, set_roster};
use super::body::{Body, Included};
use super::declarations::{Declaration, Declarations};
use super::deployment::add_deployment;
use super::draft::Draft;
use super::file_error::FileError;
use super::fixtures::{Fixture, Fixtures, Named};
use super::identity::{Identity, identify};
use super::kind::FixtureKind;
use super::links::{Links, follow_all};
use super::problems::Standing;
use super::skill::read_skill;
use super::source_file::SourceFile;
use super::stub::Stub;
use crate::api::agent::Agent;
use crate::api::agent::multiagent::MultiagentParams;
use crate::api::environment::EnvironmentCreate;
use crate::api::memory::{MemoryStore, MemoryStoreCreate};
use crate::api::vault::{Vault, VaultCreate};
use crate::permission::auto::{AutoRule, RuleFile};
use crate::scenario;
use crate::wire::decode::decode;
use crate::wire::error::{ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::pattern::Compiler;
use crate::wire::yaml;

/// A folder, or one file alone. It loads what it can, and notes the rest as problems.
pub fn load(path: &Path) -> Fixtures {
    build(Declarations::of_paths(&[path.into()]))
}

pub fn load_folders(folders: &[PathBuf]) -> Result<Fixtures, String> {
    if let Some(file) = folders.iter().find(|path| path.is_file()) {
        return Err(FileError::new(file, "this is a file; give the folder that it lies in").to_string());
    }
    build(Declarations::of_paths(folders)).without_errors()
}

/// A flaw that `old` does not have is an error here: the server is running, and has fixtures that are whole.
pub fn reload_folders(folders: &[PathBuf], old: &Fixtures) -> Result<Fixtures, String> {
    let mut new = load_folders(folders)?;
    let is_new = |flaw: &mut FileError| old.problems.flaws.iter().all(|known| known.place.path != flaw.place.path);
    new.problems.errors = new.problems.flaws.extract_if(.., is_new).collect();
    new.without_errors()
}

/// With what the file names. The folders may define more of its roster.
pub fn load_agent_file(path: &Path, folders: &[PathBuf]) -> Result<Fixtures, String> {
    let mut declarations = Declarations::of_paths(folders);
    declarations.add_named_file(path, Some(FixtureKind::Agent)).map_err(|error| error.to_string())?;
    build(declarations).without_errors()
}

/// For files that are not on disk.
pub fn load_sources(sources: Vec<(FixtureKind, SourceFile)>) -> Result<Fixtures, String> {
    build(Declarations::of_sources(sources)).without_errors()
}

impl Fixtures {
    fn without_errors(self) -> Result<Self, String> {
        if self.problems.errors.is_empty() {
            return Ok(self);
        }
        let lines = self.problems.errors.iter().chain(&self.problems.skipped).map(FileError::to_string);
        Err(lines.collect::<Vec<_>>().join("\n"))
    }

    /// The agent whose file the user named.
    pub fn named_agent(&self) -> Result<&Fixture<Agent>, String> {
        let named = self.named.as_ref().and_then(|named| self.agent(named.id?));
        named.ok_or_else(|| "this file defines no agent".into())
    }
}

fn build(mut declarations: Declarations) -> Fixtures {
    let links = follow_all(&mut declarations);
    declarations.problems.skipped = declarations.take_skipped();
    let Declarations { all, mut problems, named, .. } = declarations;
    let identities = identify(&all, &mut problems);
    let aliases = identities.iter().flatten().filter_map(|identity| Some((identity.alias?, identity.id))).collect();
    let named = named.map(|index| Named { key: all[index].key.clone(), id: identities[index].map(|own| own.id) });
    let mut builder = Builder {
        fixtures: Fixtures { aliases: Arc::new(aliases), named, problems, ..Fixtures::default() },
        declared: identities.iter().flatten().map(|identity| identity.id).collect(),
        identities: &identities,
        included: Included::default(),
        rosters: Vec::new(),
    };
    let mut order: Vec<(usize, &Declaration)> = all.iter().enumerate().collect();
    // Lists show a folder's coordinators as newer than the agents that they start.
    order.sort_by_key(|(_, found)| (found.kind, found.root, found.source.value.get("multiagent").is_some()));
    let (up_to_agents, others) = order.split_at(order.partition_point(|(_, found)| found.kind <= FixtureKind::Agent));
    builder.add_all(up_to_agents, &links);
    builder.finish_agents();
    builder.add_all(others, &links);
    let Builder { mut fixtures, mut included, .. } = builder;
    fixtures.sources = all.iter().map(|found| found.source.path.clone()).chain(included.paths()).collect();
    fixtures.problems.flaws.append(&mut included.flaws);
    fixtures.problems.drop_repeats();
    fixtures
}

struct Builder<'a> {
    fixtures: Fixtures,
    identities: &'a [Option<Identity>],
    declared: HashSet<Id>,
    included: Included,
    /// They wait until all agents are there.
    rosters: Vec<(Id, MultiagentParams, Standing)>,
}

impl Builder<'_> {
    /// Each declaration comes with its index.
    fn add_all(&mut self, declarations: &[(usize, &Declaration)], links: &[Result<Links, FileError>]) {
        for &(index, declaration) in declarations {
            let added =
                links[index].as_ref().map_err(FileError::clone).and_then(|links| self.add(index, declaration, links));
            if let Err(error) = added {
                self.fixtures.problems.add(error, declaration.standing);
            }
        }
    }

    fn add(&mut self, index: usize, declaration: &Declaration, links: &Links) -> Result<(), FileError> {
        let Declaration { kind, source, .. } = declaration;
        if kind.prefix().is_none() {
            return self.add_for_the_mock(*kind, source).map_err(|error| source.locate(&error));
        }
        // Its id was refused, and that has been noted.
        let Some(identity) = self.identities[index] else { return Ok(()) };
        if *kind == FixtureKind::Skill {
            self.add_skill(declaration, identity.id);
            return Ok(());
        }
        let body = Body::of(declaration, links, self.identities, &mut self.included)?;
        self.add_resource(Draft { declaration, identity, body })
    }

    fn finish_agents(&mut self) {
        let coordinators = self.rosters.iter().map(|(id, ..)| *id).collect();
        for (id, roster, standing) in self.rosters.drain(..) {
            if let Err(error) = set_roster(&mut self.fixtures, id, roster, &self.declared, &coordinators) {
                self.fixtures.problems.add(error, standing);
            }
        }
        review_agents(&mut self.fixtures);
    }

    /// The first release never read a skill, so a bad one stops no server. Its id is then taken on trust.
    fn add_skill(&mut self, declaration: &Declaration, id: Id) {
        match read_skill(declaration, id) {
            Ok(skill) => self.fixtures.skills.push((declaration.source.path.clone(), skill)),
            Err(error) => self.fixtures.problems.flaws.push(error),
        }
    }

    fn add_resource(&mut self, draft: Draft) -> Result<(), FileError> {
        let fixtures = &mut self.fixtures;
        match draft.declaration.kind {
            FixtureKind::Environment => {
                let (environment, metadata) = draft.located(draft.body.decode::<EnvironmentCreate>()?.into_parts())?;
                fixtures.problems.refusals.extend(draft.located(environment.review()).err());
                fixtures.environments.push(draft.into_fixture(environment, metadata)?);
            }
            FixtureKind::MemoryStore => {
                let MemoryStoreCreate { name, description, metadata } = draft.body.decode()?;
                let store = draft.located(MemoryStore::new(name, description.unwrap_or_default()))?;
                fixtures.memory_stores.push(draft.into_fixture(store, metadata)?);
            }
            FixtureKind::Vault => {
                let VaultCreate { display_name, metadata } = draft.body.decode()?;
                let vault = draft.located(Vault::named(display_name))?;
                fixtures.vaults.push(draft.into_fixture(vault, metadata)?);
            }
            FixtureKind::Agent => {
                let (id, standing) = (draft.identity.id, draft.declaration.standing);
                self.rosters.extend(add_agent(fixtures, draft)?.map(|roster| (id, roster, standing)));
            }
            FixtureKind::Deployment => add_deployment(fixtures, draft, &self.declared)?,
            _ => {}
        }
        Ok(())
    }

    /// The kinds that the service knows nothing of.
    fn add_for_the_mock(&mut self, kind: FixtureKind, source: &SourceFile) -> ApiResult<()> {
        let (fixtures, value) = (&mut self.fixtures, &source.value);
        if kind == FixtureKind::Expectations && yaml::items(value).is_empty() {
            fixtures.problems.warnings.push(FileError::new(&source.path, "has no expectation, so it fails nothing"));
        }
        if value.is_null() {
            return Ok(());
        }
        ensure(source.prose.is_empty(), || kind.refusal_of_prose())?;
        match kind {
            FixtureKind::Scenario => {
                for scenario in scenario::parse(value, &mut Compiler::for_a_file())? {
                    let warning = |key| FileError::new(&source.path, format_args!("in {:?}, {key}", scenario.name));
                    fixtures.problems.warnings.extend(scenario.ignored_keys.iter().map(warning));
                    fixtures.scenarios.push(scenario);
                }
            }
            FixtureKind::Rules if source.documents > 1 => {
                for (index, document) in yaml::items(value).iter().enumerate() {
                    let compiled = rules_of(document).map_err(|error| error.under(index))?;
                    fixtures.rules.extend(compiled);
                }
            }
            FixtureKind::Rules => fixtures.rules.extend(rules_of(value)?),
            FixtureKind::Stubs => fixtures.stubs.extend(Stub::parse_all(value)?),
            FixtureKind::Settings => {
                for document in yaml::items(value) {
                    fixtures.settings = fixtures.settings.patched(document)?;
                }
            }
            FixtureKind::Expectations => fixtures.expectations.add(value, source)?,
            _ => {}
        }
        Ok(())
    }
}

fn rules_of(document: &Value) -> ApiResult<Vec<AutoRule>> {
    decode::<RuleFile>(document)?.compile(&mut Compiler::for_a_file())
}
