//! The workflow commands of GitHub Actions, which put each diagnostic beside its line.

use std::path::Path;

use super::result::GateResult;
use crate::project::{absolute, relative, tidy};
use crate::wire::diagnostic::{Diagnostic, Severity};
use crate::wire::text::one_line;

pub fn of(result: &GateResult) -> String {
    let annotations = result.diagnostics.iter().map(|diagnostic| annotation(diagnostic, result.is_strict));
    let summaries = result.summaries.iter().map(|summary| data(&summary.to_string()));
    annotations.chain(summaries).collect::<Vec<_>>().join("\n")
}

fn annotation(diagnostic: &Diagnostic, is_strict: bool) -> String {
    let level = match diagnostic.severity {
        kind if kind.fails(is_strict) => "error",
        Severity::Accepted | Severity::Tighter => "notice",
        _ => "warning",
    };
    let file = property(&in_the_checkout(&diagnostic.place.path));
    let line = diagnostic.place.line.map(|line| format!(",line={line}")).unwrap_or_default();
    let title = property(&format!("{} ({})", diagnostic.severity.name(), diagnostic.rule));
    format!("::{level} file={file}{line},title={title}::{}", data(&diagnostic.message().to_string()))
}

/// GitHub wants the path from the top of the checkout, whichever folder the step runs in.
fn in_the_checkout(path: &Path) -> String {
    match std::env::var_os("GITHUB_WORKSPACE").filter(|top| absolute(path).starts_with(top)) {
        Some(top) => relative(Path::new(&top), path),
        None => tidy(path).to_string_lossy().into(),
    }
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
