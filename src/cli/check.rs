//! `check`: whether files are valid, and whether their agents keep to the expectations.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use clap::Args;

use super::diagnostics::{Format, GateResult, OutputArgs, print_diagnostics};
use super::output::{CommandResult, exit_code, say};
use crate::engine::Settings;
use crate::gate::AuditRule;
use crate::harness::cases;
use crate::harness::cases::Case;
use crate::project::{
    EnclosingProject, Exclusions, Fixtures, SourceFile, absolute, is_expectations_file, is_yaml_or_json,
    load_for_the_gate, project_served_by,
};
use crate::wire::decode::decode;
use crate::wire::diagnostic::{ANT_WOULD_REFUSE, Diagnostic, INVALID_FILE, SKIPPED_FILE, Sentence, Severity};
use crate::wire::text::counted;
use crate::{gate, http};

/// Besides advice. No other error can be waived.
const WAIVABLE: [&str; 4] = [SKIPPED_FILE, "doubtful", "unused_waiver", ANT_WOULD_REFUSE];

#[derive(Args)]
pub struct CheckArgs {
    /// A project's folder, a part of one, or cases
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also holds the expectations in this file (repeatable)
    #[arg(long, value_name = "FILE")]
    expectations: Vec<PathBuf>,
    /// Passes over the files or folders that match, because they are never deployed (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Adds the advice of Anthropic's secure-deployment guide
    #[arg(long)]
    audit: bool,
    /// Warnings and advice fail too
    #[arg(long)]
    strict: bool,
    /// Waives a kind of advice or warning (repeatable)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<String>,
    #[command(flatten)]
    output: OutputArgs,
}

fn parse_rule(name: &str) -> Result<String, String> {
    if !WAIVABLE.contains(&name) {
        decode::<AuditRule>(&name.into()).map_err(|error| format!("{}, {}", error.cause(), WAIVABLE.join(", ")))?;
    }
    Ok(name.into())
}

pub fn check(args: &CheckArgs) -> CommandResult {
    let mut result =
        GateResult { command: "check", is_strict: args.strict, diagnostics: Vec::new(), summaries: Vec::new() };
    let mut checker = Checker::new(args)?;
    for (index, path) in args.paths.iter().enumerate() {
        let Checked { mut diagnostics, contents, has_an_agent } = checker.check(index);
        diagnostics.retain(|diagnostic| !args.allow.contains(&diagnostic.rule));
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        let words = match diagnostics.iter().any(|diagnostic| diagnostic.severity.fails(args.strict)) {
            true => "failed: {} ({})",
            false if has_an_agent => "ok: {} ({})",
            false => "valid, with no agent: {} ({})",
        };
        let summary = Sentence::new(words, [&path.display(), &contents]);
        if args.output.format == Format::Text {
            print_text(&diagnostics, &summary);
        }
        result.diagnostics.extend(diagnostics);
        result.summaries.push(summary);
    }
    args.output.write(&result)?;
    Ok(exit_code(result.is_ok()))
}

fn print_text(diagnostics: &[Diagnostic], summary: &Sentence) {
    print_diagnostics(diagnostics);
    // An error explains the exit status by itself.
    if diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error) {
        say(summary);
    }
}

struct Checked {
    diagnostics: Vec<Diagnostic>,
    contents: String,
    has_an_agent: bool,
}

/// What one path of the command line stands for.
struct Part {
    path: PathBuf,
    /// The root of the larger project whose expectations hold for it.
    root: Option<PathBuf>,
    /// The files of expectations that the command line gives it.
    expectations: Vec<PathBuf>,
}

impl Part {
    fn new(path: &Path, args: &CheckArgs) -> Self {
        let own = project_served_by(path).unwrap_or_else(|| path.into());
        // Someone who names a folder and expectations means the one to be held to the other.
        let beside = args.paths.iter().filter(|other| path.is_dir() && other.is_file() && is_expectations_file(other));
        let mut expectations: Vec<PathBuf> = args.expectations.iter().chain(beside).cloned().collect();
        let enclosing = EnclosingProject::of(&own);
        expectations.extend(enclosing.iter().flat_map(|project| project.expectations.clone()));
        Self { path: own, root: enclosing.map(|project| project.root), expectations }
    }
}

struct Checker<'a> {
    args: &'a CheckArgs,
    exclusions: Exclusions,
    parts: Vec<Part>,
    /// What the gate says of each larger project, and its number of expectations. A hook can name many of its files.
    gated: BTreeMap<(PathBuf, Vec<PathBuf>), (Vec<Diagnostic>, usize)>,
}

impl<'a> Checker<'a> {
    fn new(args: &'a CheckArgs) -> Result<Self, String> {
        let parts = args.paths.iter().map(|path| Part::new(path, args)).collect();
        Ok(Self { args, exclusions: Exclusions::new(&args.exclude)?, parts, gated: BTreeMap::new() })
    }

    fn check(&mut self, index: usize) -> Checked {
        let Part { path, root, expectations } = &self.parts[index];
        if path.is_file() && is_a_case(path) {
            return check_cases(path);
        }
        let named = if root.is_some() { &self.args.expectations } else { expectations };
        let fixtures = load_for_the_gate(std::slice::from_ref(path), named, &self.exclusions);
        if fixtures.sources.len() <= named.len() && is_a_folder_of_cases(path) {
            return check_cases(path);
        }
        let mut diagnostics = fixtures.diagnostics.clone();
        diagnostics.extend(useless_stubs(path, &fixtures));
        diagnostics.extend(nothing_to_check(path, &fixtures, self.args.audit));
        let mut held = fixtures.expectations.count();
        match root {
            None => {
                // One file need not have all the agents that the expectations name.
                let is_about_it =
                    |diagnostic: &Diagnostic| path.is_dir() || diagnostic.subject.is_some() || named.is_empty();
                diagnostics.extend(gate(&fixtures, self.args.audit).into_iter().filter(is_about_it));
            }
            Some(root) => {
                let (of_the_whole, count) =
                    self.gated.entry((root.clone(), expectations.clone())).or_insert_with(|| {
                        let parts =
                            self.parts.iter().filter(|part| part.root.as_ref() == Some(root) && !is_a_case(&part.path));
                        let paths: Vec<PathBuf> =
                            [root].into_iter().chain(parts.map(|part| &part.path)).cloned().collect();
                        gate_enclosing_project(
                            &load_for_the_gate(&paths, expectations, &self.exclusions),
                            expectations,
                            self.args.audit,
                        )
                    });
                let own: HashSet<PathBuf> = fixtures.sources.iter().map(|source| absolute(source)).collect();
                let is_about_it = |diagnostic: &&Diagnostic| {
                    diagnostic.rule == INVALID_FILE || own.contains(&absolute(&diagnostic.place.path))
                };
                diagnostics.extend(of_the_whole.iter().filter(is_about_it).cloned());
                held = *count;
            }
        }
        Checked { diagnostics, contents: contents(&fixtures, held), has_an_agent: !fixtures.agents.is_empty() }
    }
}

/// Also gives the number of expectations. Of the project's bad files it names only `expectations`, which were not held.
fn gate_enclosing_project(whole: &Fixtures, expectations: &[PathBuf], audits: bool) -> (Vec<Diagnostic>, usize) {
    let is_unheld = |error: &&Diagnostic| expectations.iter().any(|file| absolute(file) == absolute(&error.place.path));
    (whole.errors().filter(is_unheld).cloned().chain(gate(whole, audits)).collect(), whole.expectations.count())
}

fn gate(fixtures: &Fixtures, audits: bool) -> Vec<Diagnostic> {
    let project = fixtures.project();
    let mut diagnostics = gate::hold(&project, &fixtures.expectations);
    // The agent that an expectation names may be in a file that did not load.
    if fixtures.errors().any(|error| error.rule == INVALID_FILE) {
        diagnostics.retain(|diagnostic| diagnostic.subject.is_some());
    }
    if audits {
        diagnostics.extend(gate::audit(&project, &fixtures.expectations.waivers));
    }
    diagnostics
}

/// A job that is given the wrong folder must not pass.
fn nothing_to_check(path: &Path, fixtures: &Fixtures, audits: bool) -> Option<Diagnostic> {
    let has_nothing_to_audit =
        fixtures.agents.is_empty() && fixtures.environments.is_empty() && fixtures.deployments.is_empty();
    let is_empty = fixtures.sources.is_empty() || (audits && has_nothing_to_audit);
    (is_empty && path.is_dir() && fixtures.errors().next().is_none())
        .then(|| Diagnostic::error(path, "this folder has no agent, environment or deployment to check"))
}

fn is_a_case(file: &Path) -> bool {
    is_yaml_or_json(file) && SourceFile::read(file).is_ok_and(|source| Case::is_meant_by(&source.value))
}

/// For a folder that has no fixtures.
fn is_a_folder_of_cases(path: &Path) -> bool {
    let has_steps = |file: &Path| SourceFile::read(file).is_ok_and(|source| source.value.get("steps").is_some());
    path.is_dir()
        && cases::files_at(path).is_ok_and(|files| files.iter().any(|file| is_a_case(file) || has_steps(file)))
}

fn check_cases(path: &Path) -> Checked {
    let mut read = Vec::new();
    let diagnostics = Vec::from_iter(cases::add_files_at(path, &mut read).err());
    Checked { diagnostics, contents: counted(read.len(), "case"), has_an_agent: false }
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
