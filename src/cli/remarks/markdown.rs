//! Markdown. Users' text goes into code spans, where no link, mention, emoji or HTML takes effect.

use super::outcome::Outcome;
use crate::permission::gate::{Remark, RemarkKind, Sentence};

/// A comment on GitHub has at most 65,536 characters.
const MAX_BYTES: usize = 55_000;

pub fn of(outcome: &Outcome) -> String {
    let verdict = if outcome.is_ok() { "passed" } else { "failed" };
    let mut text = format!("### agents-mock {}: {verdict}\n", outcome.command);
    for summary in &outcome.summaries {
        text += &format!("\n{}\n", summary.marked(code));
    }
    let mut remarks: Vec<&Remark> = outcome.remarks.iter().collect();
    remarks.sort_by_key(|remark| remark.kind);
    for group in remarks.chunk_by(|one, other| one.kind == other.kind) {
        text += &format!("\n#### {} ({})\n\n", heading(group[0].kind), group.len());
        for (shown, remark) in group.iter().enumerate() {
            let item = item(remark);
            if text.len() + item.len() > MAX_BYTES {
                text += &format!("- and {} more, which `--format text` lists\n", group.len() - shown);
                break;
            }
            text += &item;
        }
    }
    text.trim_end().into()
}

fn heading(kind: RemarkKind) -> &'static str {
    match kind {
        RemarkKind::Error => "Errors",
        RemarkKind::Looser => "Looser",
        RemarkKind::Warning => "Warnings",
        RemarkKind::Advice => "Advice",
        RemarkKind::Tighter => "Tighter",
    }
}

fn item(remark: &Remark) -> String {
    let source = match remark.kind {
        RemarkKind::Advice => Sentence::new(" ({}, {})", [&remark.rule, &remark.place]),
        _ => Sentence::new(" ({})", [&remark.place]),
    };
    format!("- {}\n", remark.message().then(source).marked(code))
}

/// `text` is one line.
fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}
