//! Users' text on its way into messages, logs and reports.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

/// At most `max_chars` characters, then an ellipsis.
pub fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Spells out control characters, so that text can neither forge a line nor drive a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || moves_text(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Unicode's own line breaks, and the marks that turn the direction of what follows.
fn moves_text(character: char) -> bool {
    matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[derive(Debug, thiserror::Error)]
#[error("this is not valid UTF-8; save the file as UTF-8")]
pub struct NotUtf8 {
    pub line: usize,
}

/// The one way from the bytes of a file or a posted document to text: UTF-8, with no byte order mark, and only `\n` at
/// the ends of lines.
pub fn decode_text(bytes: &[u8]) -> Result<String, NotUtf8> {
    let line_at = |offset: usize| bytes[..offset].split(|byte| *byte == b'\n').count();
    let text = str::from_utf8(bytes).map_err(|error| NotUtf8 { line: line_at(error.valid_up_to()) })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// `path` made absolute against `base`, with `.`, `..` and repeated slashes resolved.
pub fn absolute_path(base: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { base };
    let mut parts = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Aligns each column but the last.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let mut lines = Vec::new();
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The candidate that takes the fewest edits to reach from `text`, and of those the first.
pub fn nearest<T: AsRef<str>>(text: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let text = clip(text, 200).to_lowercase();
    candidates.into_iter().min_by_key(|candidate| strsim::osa_distance(&text, &candidate.as_ref().to_lowercase()))
}

/// Whether `text` differs from `word` by a slip of the fingers, or not at all.
pub fn is_near(text: &str, word: &str) -> bool {
    let slips = if word.len() < 12 { 1 } else { 2 };
    strsim::osa_distance(&clip(text, 200).to_lowercase(), &word.to_lowercase()) <= slips
}

/// In hexadecimal.
pub fn sha256_of(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
