//! `diff`: what a change lets agents do.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::diagnostics::{Format, GateResult, OutputArgs, print_diagnostics};
use super::git::BaseCopy;
use super::output::{Failure, exit_code, print_failure, print_progress, say, write_file};
use crate::gate;
use crate::gate::{Project, ProjectRevision};
use crate::project::{
    ACCEPTED_FILE, AcceptedChanges, EnclosingProject, ExcludedPaths, Fixtures, ProjectRoots, apply, folder_of,
    load_for_the_gate, tidy,
};
use crate::wire::diagnostic::{ANT_WOULD_REFUSE, Diagnostic, Sentence, Severity};

const BAD_INPUT: u8 = 2;

#[derive(Args)]
#[command(
    override_usage = "agents-mock diff [OPTIONS] --base <REF> [PATH]\n       agents-mock diff [OPTIONS] <OLD> <NEW>"
)]
pub struct DiffArgs {
    /// The project's folder, or one file. Without --base, give the old path and then the new one
    #[arg(value_name = "PATH", num_args = 1..=2, required_unless_present = "base")]
    paths: Vec<PathBuf>,
    /// Compares the working tree with this git revision
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Accepts the changes that permit more, and records them in accepted.yaml with this reason
    #[arg(long, value_name = "REASON")]
    accept: Option<String>,
    /// Skips these files or folders, which you never deploy. You can repeat it
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn diff(args: &DiffArgs) -> ExitCode {
    diff_and_print(args).unwrap_or_else(|failure| {
        print_failure(&failure);
        ExitCode::from(BAD_INPUT)
    })
}

fn diff_and_print(args: &DiffArgs) -> Result<ExitCode, Failure> {
    if args.accept.as_ref().is_some_and(|reason| reason.trim().is_empty()) {
        return Err("--accept needs a reason, for those who review the change".into());
    }
    let exclusions = ExcludedPaths::new(&args.exclude)?;
    let mut diagnostics = match (&args.base, args.paths.as_slice()) {
        (None, [old, new]) => compare_paths(old, new, &exclusions, args)?,
        (Some(base), []) => compare_with_base(base, Path::new("."), &exclusions, args)?,
        (Some(base), [path]) => compare_with_base(base, path, &exclusions, args)?,
        _ => return Err("give either two paths, OLD and NEW, or --base REF and at most one".into()),
    };
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    let is_input_bad = diagnostics.iter().any(Diagnostic::is_error);
    let summary = summary_of(&diagnostics);
    if args.output.format == Format::Text {
        print_diagnostics(&diagnostics);
        say(&summary);
    }
    let result = GateResult { command: "diff", is_strict: false, diagnostics, summaries: vec![summary] };
    args.output.write(&result)?;
    Ok(if is_input_bad { ExitCode::from(BAD_INPUT) } else { exit_code(result.is_ok()) })
}

fn summary_of(diagnostics: &[Diagnostic]) -> Sentence {
    let count = |kind| diagnostics.iter().filter(|diagnostic| diagnostic.severity == kind).count();
    let [errors, looser, not_deployed, accepted, tighter] =
        [Severity::Error, Severity::Looser, Severity::NotDeployed, Severity::Accepted, Severity::Tighter].map(count);
    match (errors, looser + not_deployed + accepted, tighter) {
        (1.., ..) => Sentence::new("The permissions could not be compared.", []),
        (_, 0, 0) => Sentence::new("No change in permissions.", []),
        (_, 0, _) => Sentence::new("Nothing is looser, and ", []).with_count(tighter, " tighter."),
        _ => [(not_deployed, " not deployed, "), (accepted, " accepted, ")]
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .fold(Sentence::new("", []).with_count(looser, " looser, "), |start, (count, words)| {
                start.with_count(count, words)
            })
            .with_count(tighter, " tighter."),
    }
}

fn compare_paths(
    old: &Path,
    new: &Path,
    exclusions: &ExcludedPaths,
    args: &DiffArgs,
) -> Result<Vec<Diagnostic>, Failure> {
    let load = |path: &Path| load_for_the_gate(&[path.into()], &[], exclusions);
    let old_fixtures = load(old);
    if !old.exists() {
        return Ok(old_fixtures.diagnostics);
    }
    let roots = ProjectRoots { old: root_of(old), new: root_of(new) };
    accept(compare(&old_fixtures, &load(new), new), &roots, args)
}

fn compare_with_base(
    base: &str,
    path: &Path,
    exclusions: &ExcludedPaths,
    args: &DiffArgs,
) -> Result<Vec<Diagnostic>, Failure> {
    let copy = BaseCopy::new(base, path)?;
    // Deleting the expectations counts also where only a part of their project is compared.
    let load = |path: &Path, exclusions: &ExcludedPaths| {
        let expectations = EnclosingProject::of(path).map(|project| project.expectations).unwrap_or_default();
        load_for_the_gate(&[path.into()], &expectations, exclusions)
    };
    let old = if copy.path.exists() { load(&copy.path, &exclusions.for_a_copy_of(path)) } else { Fixtures::default() };
    let roots =
        ProjectRoots { old: if path.is_dir() { copy.path.clone() } else { folder_of(&copy.path) }, new: root_of(path) };
    let mut diagnostics = accept(compare(&old, &load(path, exclusions), path), &roots, args)?;
    diagnostics.iter_mut().for_each(|diagnostic| copy.move_to_working_tree(diagnostic));
    Ok(diagnostics)
}

fn root_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.into() } else { folder_of(path) }
}

fn compare(old: &Fixtures, new: &Fixtures, new_path: &Path) -> Vec<Diagnostic> {
    // A change must be able to mend the old side. An agent that is lost of it only makes the new one seem looser.
    let did_not_load = old.errors().filter(|error| error.stops_loading());
    // The old folder need not have had a project yet.
    let did_not_load = did_not_load.filter(|error| !old.sources.is_empty() || !error.place.path.is_dir());
    let mut diagnostics: Vec<_> =
        did_not_load.map(|error| Diagnostic { severity: Severity::Warning, ..error.clone() }).collect();
    // Whether `ant` takes the files is for `check` to say.
    diagnostics.extend(new.diagnostics.iter().filter(|diagnostic| diagnostic.rule != ANT_WOULD_REFUSE).cloned());
    if diagnostics.iter().any(Diagnostic::is_error) {
        return diagnostics;
    }
    if old.has_nothing_to_gate() && new.has_nothing_to_gate() {
        return vec![Diagnostic::error(new_path, "neither side has an agent, an environment or a deployment")];
    }
    let (old_project, new_project) = (old.project(), new.project());
    diagnostics.extend(gate::diff(&revision(old, &old_project), &revision(new, &new_project), &apply(old, new)));
    diagnostics
}

fn revision<'a>(fixtures: &'a Fixtures, project: &'a Project) -> ProjectRevision<'a> {
    ProjectRevision {
        project,
        expectations: &fixtures.expectations,
        named: fixtures.named.as_ref().map(|named| named.key.as_str()),
    }
}

/// Writes what `--accept` asks for, and then marks the changes that `accepted.yaml` accepts.
fn accept(mut diagnostics: Vec<Diagnostic>, roots: &ProjectRoots, args: &DiffArgs) -> Result<Vec<Diagnostic>, Failure> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(diagnostics);
    }
    if let Some(reason) = &args.accept {
        let text = AcceptedChanges::read(roots).and_then(|known| known.text_accepting(&diagnostics, reason.trim()));
        if let Some(text) = text.map_err(|error| error.to_string())? {
            let path = tidy(&roots.new.join(ACCEPTED_FILE));
            write_file(&path, &text)?;
            print_progress(format_args!("Wrote {}. Commit it with the change.", path.display()));
        }
    }
    match AcceptedChanges::read(roots) {
        Ok(acceptances) => acceptances.apply(&mut diagnostics),
        Err(error) => diagnostics.push(error),
    }
    Ok(diagnostics)
}
