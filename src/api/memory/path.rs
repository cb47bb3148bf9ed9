//! The rules on a memory's path.

use std::sync::LazyLock;

use regex::Regex;

use crate::wire::error::{ApiError, ApiResult};

const MAX_BYTES: usize = 1024;
const MAX_SEGMENTS: usize = 20;

/// Control and format characters, and the separators of lines and paragraphs.
static BARRED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]").ok());

pub fn check(path: &str) -> ApiResult<()> {
    match problem_with(path) {
        Some(problem) => Err(ApiError::field("path", problem)),
        None => Ok(()),
    }
}

fn problem_with(path: &str) -> Option<String> {
    let Some(relative) = path.strip_prefix('/') else { return Some("must start with /".into()) };
    if path.len() > MAX_BYTES {
        return Some(format!("must have at most {MAX_BYTES} bytes"));
    }
    if relative.split('/').count() > MAX_SEGMENTS {
        return Some(format!("must have at most {MAX_SEGMENTS} segments"));
    }
    if relative.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        return Some("cannot have a segment that is empty, `.` or `..`".into());
    }
    if let Some(barred) = BARRED.as_ref().and_then(|barred| barred.find(path)) {
        return Some(format!("cannot contain the control or format character {}", barred.as_str().escape_unicode()));
    }
    (!unicode_normalization::is_nfc(path)).then(|| "must be in Unicode Normalization Form C".into())
}

/// `/a` and `/a/b` for `/a/b/c`.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').skip(1).map(|(end, _)| &path[..end])
}
