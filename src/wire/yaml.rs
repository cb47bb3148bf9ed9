//! YAML, alone or as the front matter of Markdown.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::cost::{BYTES_PER_VALUE, COPIES_OF_TEXT};
use super::limits::{JSON_VALUES, YAML_DEPTH, YAML_TEXT_BYTES};

#[derive(Debug, thiserror::Error)]
#[error("{cause}{}", line.map(|line| format!(" at line {line}")).unwrap_or_default())]
pub struct YamlError {
    pub line: Option<u64>,
    pub cause: String,
    pub is_past_a_limit: bool,
}

/// How much a text may hold, with its aliases written out.
#[derive(Clone, Copy)]
struct Size {
    values: usize,
    text_bytes: usize,
}

impl Size {
    /// `room` is the memory that it may take.
    fn within(room: usize) -> Self {
        Self { values: JSON_VALUES.min(room / BYTES_PER_VALUE), text_bytes: YAML_TEXT_BYTES.min(room / COPIES_OF_TEXT) }
    }
}

/// All the documents of the text as one value: see [`join`]. `room` is the memory that it may take.
pub fn parse(text: &str, room: usize) -> Result<Value, YamlError> {
    documents_of_size(text, Size::within(room)).map(join)
}

/// Those that are not empty.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, YamlError> {
    documents_of_size(text, Size::within(usize::MAX))
}

fn documents_of_size<T: DeserializeOwned>(text: &str, size: Size) -> Result<Vec<T>, YamlError> {
    let options = serde_saphyr::options! {
        // Without these two, `no` and `010` would change type.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        // What aliases expand to counts as values, so one limit bounds them all.
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: YAML_DEPTH,
            max_nodes: size.values,
            max_total_scalar_bytes: size.text_bytes,
            max_aliases: JSON_VALUES,
            max_documents: JSON_VALUES,
            max_merge_keys: JSON_VALUES,
        },
    };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| YamlError {
        line: error.location().map(|place| place.line()),
        cause: cause_of(&error, size),
        is_past_a_limit: matches!(
            error.original_error(),
            Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. }
        ),
    })
}

/// No document is null. Several are a list, into which each that is a list is spliced.
pub fn join(mut documents: Vec<Value>) -> Value {
    if documents.len() <= 1 {
        return documents.pop().unwrap_or_default();
    }
    documents.into_iter().flat_map(into_items).collect()
}

/// The items of a list, or the one value that stands in its place. Null has none.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

fn into_items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
}

/// The library's own messages tell a programmer which of its options to set.
fn cause_of(error: &Error, size: Size) -> String {
    let quoting = "a value that starts with * needs quotes";
    match error.original_error() {
        Error::DuplicateMappingKey { key: Some(key), .. } => repeated_key(key),
        Error::UnknownAnchor { .. } => format!("no anchor has this name; {quoting}"),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("YAML may nest at most {YAML_DEPTH} levels deep")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            let (values, megabytes) = (size.values, size.text_bytes >> 20);
            format!("with its aliases written out, YAML may hold at most {values} values and {megabytes} MB of text")
        }
        Error::RoboticsTagDisabled { tag, .. } => format!("unsupported tag `{tag}`"),
        Error::ExternalMessage { msg, .. } if msg.contains("alias") => format!("{msg}; {quoting}"),
        other => UserMessageFormatter.format_message(other).into_owned(),
    }
}

pub fn repeated_key(key: &str) -> String {
    format!("duplicate key {key:?}; keep only one")
}

pub fn has_front_matter(text: &str) -> bool {
    text.lines().map(str::trim_end).find(|line| !line.is_empty()) == Some("---")
}

/// Splits Markdown at the end of its front matter. The first part keeps its opening line, so that line numbers hold.
pub fn front_matter(text: &str) -> Result<(&str, &str), &'static str> {
    let mut end = 0;
    let mut is_open = false;
    for line in text.split_inclusive('\n') {
        match (line.trim_end(), is_open) {
            ("---", true) => return Ok((&text[..end], text[end + line.len()..].trim())),
            ("---", false) => is_open = true,
            ("", _) | (_, true) => {}
            (_, false) => break,
        }
        end += line.len();
    }
    Err(if is_open {
        "the front matter has no closing ---"
    } else {
        "the file must start with front matter between two --- lines"
    })
}
