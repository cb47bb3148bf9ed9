//! The workflow commands of GitHub Actions, which put each remark beside its line.

use super::outcome::Outcome;
use crate::permission::gate::{Remark, RemarkKind};
use crate::project::tidy;
use crate::wire::text::one_line;

pub fn of(outcome: &Outcome) -> String {
    let annotations = outcome.remarks.iter().map(|remark| annotation(remark, outcome.is_strict));
    let summaries = outcome.summaries.iter().map(|summary| data(&summary.to_string()));
    annotations.chain(summaries).collect::<Vec<_>>().join("\n")
}

fn annotation(remark: &Remark, is_strict: bool) -> String {
    let level = match remark.kind {
        kind if kind.fails(is_strict) => "error",
        RemarkKind::Tighter => "notice",
        _ => "warning",
    };
    let file = property(&tidy(&remark.place.path).to_string_lossy());
    let line = remark.place.line.map(|line| format!(",line={line}")).unwrap_or_default();
    let title = property(&format!("{} ({})", remark.kind.name(), remark.rule));
    format!("::{level} file={file}{line},title={title}::{}", data(&remark.message().to_string()))
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
