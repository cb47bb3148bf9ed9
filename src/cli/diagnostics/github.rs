//! The workflow commands of GitHub Actions, which put each diagnostic beside its line.

use super::result::GateResult;
use crate::project::tidy;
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
        Severity::Tighter => "notice",
        _ => "warning",
    };
    let file = property(&tidy(&diagnostic.place.path).to_string_lossy());
    let line = diagnostic.place.line.map(|line| format!(",line={line}")).unwrap_or_default();
    let title = property(&format!("{} ({})", diagnostic.severity.name(), diagnostic.rule));
    format!("::{level} file={file}{line},title={title}::{}", data(&diagnostic.message().to_string()))
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
