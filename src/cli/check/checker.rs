//! Checks each path of the command line. A part of a project is held to the expectations of the whole.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::cases::{is_a_case, is_a_folder_of_cases};
use crate::engine::Settings;
use crate::harness::cases::add_files_at;
use crate::project::{
    EnclosingProject, ExcludedPaths, Fixtures, absolute, is_expectations_file, load_for_the_gate, project_served_by,
};
use crate::wire::diagnostic::{Diagnostic, INVALID_FILE};
use crate::wire::text::counted;
use crate::{gate, http};

pub struct Checker<'a> {
    pub exclusions: ExcludedPaths,
    /// The files of `--expectations`.
    pub expectations: &'a [PathBuf],
    pub audits: bool,
}

pub struct PathResult {
    pub diagnostics: Vec<Diagnostic>,
    pub contents: String,
    pub has_an_agent: bool,
}

/// What one path of the command line stands for.
struct Part {
    path: PathBuf,
    /// The files of expectations that the command line gives it.
    expectations: Vec<PathBuf>,
    enclosing: Option<EnclosingProject>,
}

/// What the gate says of a project of which only parts were named.
struct WholeProjectResult {
    diagnostics: Vec<Diagnostic>,
    /// How many it holds.
    expectations: usize,
}

impl Checker<'_> {
    /// A hook can name hundreds of one project's files, so each project is found and loaded once.
    pub fn check_all(&self, paths: &[PathBuf]) -> Vec<PathResult> {
        let parts = self.parts_of(paths);
        let mut wholes = HashMap::new();
        let check = |part| self.check(part, self.whole_of(part, &parts, &mut wholes));
        parts.iter().map(check).collect()
    }

    fn parts_of(&self, paths: &[PathBuf]) -> Vec<Part> {
        let named = paths.iter().filter(|path| is_expectations_file(path) && path.is_file());
        let mut of_files_by_folder = HashMap::new();
        let part_of = |written: &PathBuf| {
            // Someone who names a folder and a file of expectations means the one to be held to the other.
            let expectations =
                self.expectations.iter().chain(named.clone().filter(|_| written.is_dir())).cloned().collect();
            let path = project_served_by(written).unwrap_or_else(|| written.clone());
            let find = || EnclosingProject::of(&path);
            let enclosing = if path.is_file() {
                of_files_by_folder.entry(path.with_file_name("")).or_insert_with(find).clone()
            } else {
                find()
            };
            Part { path, expectations, enclosing }
        };
        paths.iter().map(part_of).collect()
    }

    /// `wholes` has those that are known, by their files of expectations.
    fn whole_of<'w>(
        &self,
        part: &Part,
        parts: &[Part],
        wholes: &'w mut HashMap<Vec<PathBuf>, WholeProjectResult>,
    ) -> Option<&'w WholeProjectResult> {
        let EnclosingProject { root, expectations } = part.enclosing.as_ref()?;
        Some(wholes.entry([&expectations[..], &part.expectations].concat()).or_insert_with_key(|files| {
            // A named file counts even where a walk would pass over it.
            let is_in_it = |other: &&Part| other.enclosing.as_ref().is_some_and(|project| project.root == *root);
            let named = parts.iter().filter(is_in_it).map(|other| &other.path).filter(|path| !is_a_case(path));
            let paths: Vec<PathBuf> = [root].into_iter().chain(named).cloned().collect();
            let whole = load_for_the_gate(&paths, files, &self.exclusions);
            // Its other bad files are no concern of a part.
            let is_unheld =
                |error: &&Diagnostic| expectations.iter().any(|file| absolute(file) == absolute(&error.place.path));
            let diagnostics = whole.errors().filter(is_unheld).cloned().chain(self.gate(&whole)).collect();
            WholeProjectResult { diagnostics, expectations: whole.expectations.count() }
        }))
    }

    fn check(&self, Part { path, expectations, .. }: &Part, whole: Option<&WholeProjectResult>) -> PathResult {
        if is_a_case(path) {
            return check_cases(path);
        }
        let fixtures = load_for_the_gate(std::slice::from_ref(path), expectations, &self.exclusions);
        if fixtures.sources.len() <= expectations.len() && is_a_folder_of_cases(path) {
            return check_cases(path);
        }
        let mut diagnostics = fixtures.diagnostics.clone();
        diagnostics.extend(useless_stubs(path, &fixtures));
        diagnostics.extend(nothing_to_check(path, &fixtures, self.audits));
        if let Some(whole) = whole {
            let own: HashSet<PathBuf> = fixtures.sources.iter().map(|source| absolute(source)).collect();
            let is_about_it =
                |found: &&Diagnostic| found.rule == INVALID_FILE || own.contains(&absolute(&found.place.path));
            diagnostics.extend(whole.diagnostics.iter().filter(is_about_it).cloned());
        } else {
            // One file need not have all the agents that named expectations are about.
            let may_lack_agents = path.is_file() && !expectations.is_empty();
            diagnostics
                .extend(self.gate(&fixtures).into_iter().filter(|found| !may_lack_agents || found.subject.is_some()));
        }
        let held = whole.map_or(fixtures.expectations.count(), |whole| whole.expectations);
        PathResult { diagnostics, contents: contents(&fixtures, held), has_an_agent: !fixtures.agents.is_empty() }
    }

    fn gate(&self, fixtures: &Fixtures) -> Vec<Diagnostic> {
        let project = fixtures.project();
        let mut diagnostics = gate::hold(&project, &fixtures.expectations);
        // The agent that an expectation names may be in a file that did not load.
        if fixtures.errors().any(|error| error.rule == INVALID_FILE) {
            diagnostics.retain(|diagnostic| diagnostic.subject.is_some());
        }
        if self.audits {
            diagnostics.extend(gate::audit(&project, &fixtures.expectations.waivers));
        }
        diagnostics
    }
}

/// A job that is given the wrong folder must not pass.
fn nothing_to_check(path: &Path, fixtures: &Fixtures, audits: bool) -> Option<Diagnostic> {
    let is_empty = fixtures.sources.is_empty() || (audits && fixtures.has_nothing_to_gate());
    (is_empty && path.is_dir() && fixtures.errors().next().is_none())
        .then(|| Diagnostic::error(path, "this folder has no agent, environment or deployment to check"))
}

fn check_cases(path: &Path) -> PathResult {
    let mut read = Vec::new();
    let diagnostics = Vec::from_iter(add_files_at(path, &mut read).err());
    PathResult { diagnostics, contents: counted(read.len(), "case"), has_an_agent: false }
}

fn useless_stubs(path: &Path, fixtures: &Fixtures) -> Vec<Diagnostic> {
    let errors = fixtures.stubs.iter().filter_map(|stub| http::check_stub(stub).err());
    errors.map(|error| Diagnostic::error(path, format_args!("a stub would never answer: {error}"))).collect()
}

fn contents(fixtures: &Fixtures, expectations: usize) -> String {
    let counts = [
        (fixtures.agents.len(), "agent"),
        (fixtures.environments.len(), "environment"),
        (fixtures.skills.len(), "skill"),
        (fixtures.memory_stores.len(), "memory store"),
        (fixtures.vaults.len(), "vault"),
        (fixtures.deployments.len(), "deployment"),
        (fixtures.scenarios.len(), "scenario"),
        (fixtures.rules.len(), "rule"),
        (fixtures.stubs.len(), "stub"),
        (fixtures.settings.changes_from(&Settings::default()).len(), "setting"),
        (expectations, "expectation"),
        (fixtures.expectations.waivers.len(), "waiver"),
    ];
    let parts: Vec<String> =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}
