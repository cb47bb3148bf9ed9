//! Markdown. Users' text goes into code spans, where no link, mention, emoji or HTML takes effect.

use super::result::GateResult;
use crate::wire::diagnostic::{Diagnostic, Sentence, Severity};

/// A comment on GitHub has at most 65,536 characters.
const MAX_BYTES: usize = 55_000;

pub fn of(result: &GateResult) -> String {
    let verdict = if result.is_ok() { "passed" } else { "failed" };
    let mut text = format!("### agents-mock {}: {verdict}\n", result.command);
    for summary in &result.summaries {
        text += &format!("\n{}\n", summary.marked(code));
    }
    let mut diagnostics: Vec<&Diagnostic> = result.diagnostics.iter().collect();
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    for group in diagnostics.chunk_by(|one, other| one.severity == other.severity) {
        text += &format!("\n#### {} ({})\n\n", heading(group[0].severity), group.len());
        for (shown, diagnostic) in group.iter().enumerate() {
            let item = item(diagnostic);
            if text.len() + item.len() > MAX_BYTES {
                text += &format!("- and {} more, which `--format text` lists\n", group.len() - shown);
                break;
            }
            text += &item;
        }
    }
    text.trim_end().into()
}

fn heading(kind: Severity) -> &'static str {
    match kind {
        Severity::Error => "Errors",
        Severity::Looser => "Looser",
        Severity::NotDeployed => "Not deployed",
        Severity::Accepted => "Accepted",
        Severity::Warning => "Warnings",
        Severity::Advice => "Advice",
        Severity::Tighter => "Tighter",
    }
}

fn item(diagnostic: &Diagnostic) -> String {
    let source = match diagnostic.severity {
        Severity::Advice => Sentence::new(" ({}, {})", [&diagnostic.rule, &diagnostic.place]),
        _ => Sentence::new(" ({})", [&diagnostic.place]),
    };
    format!("- {}\n", diagnostic.message().then(source).marked(code))
}

/// `text` is one line.
fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}
