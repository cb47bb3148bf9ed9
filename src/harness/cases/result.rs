//! The result of one run of a case, and its text.

use std::time::Duration;

use super::document::Case;
use crate::findings::{
    AskedCalls, ClientExit, Excuse, Finding, FindingKind, Palette, Reached, Report, TestResult, Trace, diagnosis_text,
    paint,
};
use crate::wire::redact::text_for_a_person;
use crate::wire::text::{clip, counted, one_line};

const SHOWN_OUTPUT_LINES: usize = 15;

#[derive(Debug)]
pub struct RunResult {
    pub exit: ClientExit,
    pub report: Report,
    pub trace: Trace,
    pub reached: Reached,
    pub asks: AskedCalls,
    /// The longest time in which the run made no progress.
    pub longest_silence: Duration,
    /// The end of what the client printed or raised.
    pub output: String,
    /// A service had other runs at the same time, so `output` has only the lines that name this one's sessions.
    pub has_had_company: bool,
}

impl RunResult {
    /// In one line: the rules of its findings, and the reason for the result.
    pub fn summary(&self) -> String {
        let Report { findings, result, reason, excuse, .. } = &self.report;
        let mut rules: Vec<&str> = findings.iter().map(|finding| finding.rule.name()).collect();
        rules.dedup();
        if rules.is_empty() || *result == TestResult::NotTested || *excuse == Some(Excuse::GaveUp) {
            return one_line(reason);
        }
        if reason.is_empty() { rules.join(", ") } else { format!("{}: {}", rules.join(", "), one_line(reason)) }
    }

    pub fn details(&self, case: &Case, palette: Palette) -> String {
        let Report { findings, result, reason, diagnosis, .. } = &self.report;
        let mut text = shown(&case.about) + "\n";
        if *result == TestResult::NotTested {
            return format!("{text}  {}: {}\n", paint(palette.warning, "not tested"), one_line(reason));
        }
        if !reason.is_empty() {
            text += &format!("  {}: {}\n", paint(palette.error, "result"), one_line(reason));
        }
        if let Some(diagnosis) = diagnosis {
            text.extend(case.group.map(|group| format!("  asked: {}.\n", group.demand())));
            text.extend(case.fix.iter().map(|advice| format!("  the case's advice: {}\n", shown(advice))));
            if findings.iter().all(|finding| finding.fix != diagnosis.fix) {
                text += &diagnosis_text(*diagnosis, palette);
            }
        }
        for alike in findings.chunk_by(is_told_by) {
            text += &format!("\n{}", alike[0].text(palette));
            text.extend(
                (alike.len() > 1).then(|| format!("  and {} like it\n", counted(alike.len() - 1, "more finding"))),
            );
        }
        text + &quoted_output("the client's", &self.output)
    }

    /// With no secret.
    pub fn last_output(&self, count: usize) -> Vec<String> {
        last_lines(&self.output, count)
    }
}

/// Empty if there is none.
pub fn quoted_output(whose: &str, output: &str) -> String {
    let lines: String = last_lines(output, SHOWN_OUTPUT_LINES).iter().map(|line| format!("  | {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("\nThe end of {whose} output:\n{lines}") }
}

fn last_lines(output: &str, count: usize) -> Vec<String> {
    let output = text_for_a_person(output);
    let mut lines: Vec<String> = output.lines().rev().take(count).map(|line| one_line(&clip(line, 300))).collect();
    lines.reverse();
    lines
}

/// Several calls that one cause left unanswered need no telling one by one.
fn is_told_by(first: &Finding, other: &Finding) -> bool {
    first.kind == FindingKind::Omission && first.fix == other.fix
}

fn shown(text: &str) -> String {
    one_line(&text_for_a_person(text))
}
