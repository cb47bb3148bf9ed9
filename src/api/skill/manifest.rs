//! What the front matter of `SKILL.md` says, and the rules on it.

use serde_json::Value;

use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::limits::SKILL_FRONT_MATTER_BYTES;
use crate::wire::text::{clip, decode_text};
use crate::wire::yaml;

/// The memory that its aliases may expand to.
const FRONT_MATTER_ROOM: usize = 16 * 1024 * 1024;

pub const MANIFEST_FILE: &str = "SKILL.md";
const RESERVED_WORDS: [&str; 2] = ["anthropic", "claude"];

#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    pub name: String,
    pub description: String,
    /// Why the service would find no front matter. An upload is refused for that, and a fixture still loads.
    pub framing_problem: Option<&'static str>,
}

impl Manifest {
    /// `folder` stands in for a missing name.
    pub fn parse(content: &[u8], folder: Option<&str>) -> ApiResult<Self> {
        let text = decode_text(content).map_err(|_| refusal("the file is not UTF-8"))?;
        let (front_matter, _) = yaml::front_matter(&text).map_err(refusal)?;
        ensure(front_matter.len() <= SKILL_FRONT_MATTER_BYTES, || {
            ApiError::mock(400, format_args!("front matter may have at most {SKILL_FRONT_MATTER_BYTES} bytes"))
        })?;
        let fields = yaml::parse(front_matter, FRONT_MATTER_ROOM).map_err(|error| {
            let refused = refusal(&format!("the front matter is not YAML: {error}"));
            if error.is_past_a_limit { refused.of_the_mock() } else { refused }
        })?;
        let name = text_of(&fields, "name")?.or(folder).ok_or_else(|| refusal("name is required"))?;
        let description = text_of(&fields, "description")?.unwrap_or_default().trim();
        check_name(name)?;
        let chars = description.chars().count();
        ensure((1..=1024).contains(&chars), || refusal("description must have 1 to 1024 characters"))?;
        ensure(!has_xml_tag(description), || refusal("description cannot contain XML tags"))?;
        Ok(Self { name: name.into(), description: description.into(), framing_problem: framing_problem(content) })
    }

    pub fn check_framing(&self) -> ApiResult<()> {
        self.framing_problem.map_or(Ok(()), |problem| Err(refusal(problem)))
    }
}

/// The service is stricter than other readers of front matter, as the source of `ant` describes.
fn framing_problem(content: &[u8]) -> Option<&'static str> {
    let is_fence = |line: &[u8]| line == b"---\n" || line == b"---\r\n";
    let mut lines = content.split_inclusive(|byte| *byte == b'\n').skip_while(|line| line.trim_ascii().is_empty());
    if content.starts_with("\u{feff}".as_bytes()) {
        Some("a byte order mark hides the front matter from the API; save the file as UTF-8 with no BOM")
    } else if !lines.next().is_some_and(is_fence) {
        Some("the front matter must open with a line of exactly ---")
    } else if !lines.any(is_fence) {
        Some("the front matter must close with a line of exactly ---, with no space after it, and then a newline")
    } else {
        None
    }
}

fn refusal(problem: &str) -> ApiError {
    ApiError::invalid(format_args!("{MANIFEST_FILE}: {problem}"))
}

fn text_of<'a>(fields: &'a Value, key: &str) -> ApiResult<Option<&'a str>> {
    match &fields[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        _ => Err(refusal(&format!("{key} must be a string"))),
    }
}

fn check_name(name: &str) -> ApiResult<()> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    ensure((1..=64).contains(&name.len()) && name.chars().all(is_allowed), || {
        refusal(&format!("name {:?} must have 1 to 64 lowercase letters, digits and hyphens", clip(name, 100)))
    })?;
    match RESERVED_WORDS.into_iter().find(|word| name.contains(word)) {
        Some(word) => Err(refusal(&format!("name cannot contain the reserved word {word:?}"))),
        None => Ok(()),
    }
}

/// A comparison such as `a < b` is none.
fn has_xml_tag(text: &str) -> bool {
    let is_tag = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') && rest.contains('>');
    text.split('<').skip(1).any(is_tag)
}
