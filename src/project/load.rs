//! Builds the fixtures that the files declare. An error given as text has one line for each bad file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::agent::{add_agent, review_agents, set_roster};
use super::ant::refusals::{refusal_of_skill, refusals};
use super::body::{Body, Included};
use super::declarations::{Declaration, Declarations, Reader};
use super::deployment::add_deployment;
use super::draft::{Draft, Fixture};
use super::exclusions::ExcludedPaths;
use super::fixtures::{Fixtures, Named};
use super::identity::{Identity, identify};
use super::kind::FixtureKind;
use super::links::{Links, follow_all};
use super::skill::read_skill;
use super::source_file::SourceFile;
use super::stub::Stub;
use crate::api::agent::Agent;
use crate::api::agent::multiagent::MultiagentParams;
use crate::api::environment::EnvironmentCreate;
use crate::api::memory::{MemoryStore, MemoryStoreCreate};
use crate::api::vault::{Vault, VaultCreate};
use crate::model;
use crate::permission::auto::{AutoRule, RuleFile};
use crate::wire::decode::decode;
use crate::wire::diagnostic::{Diagnostic, SKIPPED_FILE};
use crate::wire::error::{ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::pattern::Compiler;
use crate::wire::yaml;

/// Each path is a folder, or one file alone. `expectations` are more files of those, whatever they are called. It
/// loads what it can, and notes the rest as diagnostics.
pub fn load_for_the_gate(paths: &[PathBuf], expectations: &[PathBuf], exclusions: &ExcludedPaths) -> Fixtures {
    let mut declarations = Declarations::of_paths(paths, Reader::Gate(exclusions.clone()));
    for path in expectations {
        let declared = declarations.declare_path(FixtureKind::Expectations, path, None, 0, false);
        declarations.diagnostics.extend(declared.err());
    }
    build(declarations)
}

pub fn load_folders(folders: &[PathBuf]) -> Result<Fixtures, String> {
    if let Some(file) = folders.iter().find(|path| path.is_file()) {
        return Err(Diagnostic::error(file, "this is a file; give the folder that it lies in").to_string());
    }
    build(Declarations::of_paths(folders, Reader::Server)).without_errors()
}

/// With what the file names. The folders may define more of its roster.
pub fn load_agent_file(path: &Path, folders: &[PathBuf]) -> Result<Fixtures, String> {
    let mut declarations = Declarations::of_paths(folders, Reader::Server);
    declarations.add_named_file(path, Some(FixtureKind::Agent)).map_err(|error| error.to_string())?;
    build(declarations).without_errors()
}

/// For files that are not on disk.
pub fn load_sources(sources: Vec<(FixtureKind, SourceFile)>) -> Result<Fixtures, String> {
    build(Declarations::of_sources(sources)).without_errors()
}

impl Fixtures {
    fn without_errors(self) -> Result<Self, String> {
        if self.errors().next().is_none() {
            return Ok(self);
        }
        // A skipped file is often what an error misses.
        let skipped = self.diagnostics.iter().filter(|diagnostic| diagnostic.rule == SKIPPED_FILE);
        Err(self.errors().chain(skipped).map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error())
    }

    /// The agent whose file the user named.
    pub fn named_agent(&self) -> Result<&Fixture<Agent>, String> {
        let named = self.named.as_ref().and_then(|named| self.agent(named.id?));
        named.ok_or_else(|| "this file defines no agent".into())
    }
}

fn build(mut declarations: Declarations) -> Fixtures {
    let links = follow_all(&mut declarations);
    let skipped = declarations.take_skipped();
    let Declarations { all, mut diagnostics, named, reader, .. } = declarations;
    diagnostics.extend(skipped);
    let identities = identify(&all, &mut diagnostics);
    let aliases = identities.iter().flatten().filter_map(|identity| Some((identity.alias?, identity.id))).collect();
    let named = named.map(|index| Named { key: all[index].key.clone(), id: identities[index].map(|own| own.id) });
    let mut builder = Builder {
        fixtures: Fixtures { aliases: Arc::new(aliases), named, diagnostics, ..Fixtures::default() },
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
    let Builder { mut fixtures, included, .. } = builder;
    let sources = all.iter().map(|found| &found.source).chain(included.files());
    fixtures.sources = sources.map(|source| source.path.clone()).collect();
    if let Reader::Gate(_) = reader {
        fixtures.diagnostics.extend(refusals(&all, &links, included.files()));
        fixtures
            .diagnostics
            .extend(fixtures.skills.iter().filter_map(|(folder, skill)| refusal_of_skill(folder, skill)));
    }
    // A bad file is met again by each file that names it.
    let mut seen = HashSet::new();
    fixtures.diagnostics.retain(|diagnostic| seen.insert(diagnostic.to_string()));
    fixtures
}

struct Builder<'a> {
    fixtures: Fixtures,
    identities: &'a [Option<Identity>],
    declared: HashSet<Id>,
    included: Included,
    /// They wait until all agents are there.
    rosters: Vec<(Id, MultiagentParams)>,
}

impl Builder<'_> {
    /// Each declaration comes with its index.
    fn add_all(&mut self, declarations: &[(usize, &Declaration)], links: &[Result<Links, Diagnostic>]) {
        for &(index, declaration) in declarations {
            let added =
                links[index].as_ref().map_err(Diagnostic::clone).and_then(|links| self.add(index, declaration, links));
            if let Err(error) = added {
                self.fixtures.diagnostics.push(error);
            }
        }
    }

    fn add(&mut self, index: usize, declaration: &Declaration, links: &Links) -> Result<(), Diagnostic> {
        let Declaration { kind, source, .. } = declaration;
        if kind.prefix().is_none() {
            return self.add_for_the_mock(*kind, source).map_err(|error| source.locate(&error));
        }
        // Its id was refused, and that has been noted.
        let Some(identity) = self.identities[index] else { return Ok(()) };
        if *kind == FixtureKind::Skill {
            self.fixtures.skills.push((source.path.clone(), read_skill(declaration, identity.id)?));
            return Ok(());
        }
        let body = Body::of(declaration, links, self.identities, &mut self.included)?;
        self.add_resource(Draft { declaration, identity, body })
    }

    fn finish_agents(&mut self) {
        let coordinators = self.rosters.iter().map(|(id, ..)| *id).collect();
        for (id, roster) in self.rosters.drain(..) {
            if let Err(error) = set_roster(&mut self.fixtures, id, roster, &self.declared, &coordinators) {
                self.fixtures.diagnostics.push(error);
            }
        }
        review_agents(&mut self.fixtures);
    }

    fn add_resource(&mut self, draft: Draft) -> Result<(), Diagnostic> {
        let fixtures = &mut self.fixtures;
        match draft.declaration.kind {
            FixtureKind::Environment => {
                let (environment, metadata) = draft.located(draft.body.decode::<EnvironmentCreate>()?.into_parts())?;
                let refusal = draft.located(environment.review()).err();
                fixtures.diagnostics.extend(refusal.map(Diagnostic::refused_by_the_service));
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
                let id = draft.identity.id;
                self.rosters.extend(add_agent(fixtures, draft)?.map(|roster| (id, roster)));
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
            fixtures.diagnostics.push(Diagnostic::warning(&source.path, "has no expectation, so it fails nothing"));
        }
        if value.is_null() {
            return Ok(());
        }
        ensure(source.prose.is_empty(), || kind.refusal_of_prose())?;
        match kind {
            FixtureKind::Scenario => fixtures.scenarios.extend(model::parse(value, &mut Compiler::for_a_file())?),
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
