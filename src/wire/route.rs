//! The requests that a fault or a stub is for.

use super::check;
use super::error::{ApiError, ApiResult};

/// A method and a path, in which `*` is one segment and `**` any number.
#[derive(Debug)]
pub struct Route {
    pub method: String,
    pub path: String,
}

impl Route {
    pub fn parse(route: &str) -> ApiResult<Self> {
        check::length("on.request", route, 1, 256)?;
        match route.split_once(' ') {
            Some((method @ ("GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "*"), path))
                if path.starts_with('/') && !path.contains('?') =>
            {
                Ok(Self { method: method.into(), path: path.into() })
            }
            _ => Err(ApiError::field(
                "on.request",
                "expected a method and a path, such as \"POST /v1/sessions/*/events\"",
            )),
        }
    }

    pub fn matches(&self, method: &str, path: &str) -> bool {
        self.matches_with(method, path, |wanted, segment| wanted == segment)
    }

    pub fn matches_with(&self, method: &str, path: &str, is_same: impl Fn(&str, &str) -> bool) -> bool {
        if self.method != "*" && self.method != method {
            return false;
        }
        let segments: Vec<&str> = path.split('/').collect();
        // The numbers of segments that the pattern so far can stand for, lowest first.
        let mut ends = vec![0];
        for wanted in self.path.split('/') {
            let Some(&lowest) = ends.first() else { return false };
            let fits = |at: &usize| segments.get(*at).is_some_and(|segment| wanted == "*" || is_same(wanted, segment));
            ends = match wanted {
                "**" => (lowest..=segments.len()).collect(),
                _ => ends.into_iter().filter(fits).map(|at| at + 1).collect(),
            };
        }
        ends.last() == Some(&segments.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_is_one_segment_and_two_are_any_number() {
        for (pattern, path, matches) in [
            ("/a/*/c", "/a/b/c", true),
            ("/a/*", "/a/b/c", false),
            ("/a/*", "/a", false),
            ("/a/**", "/a/b/c", true),
            ("/a/**", "/a", true),
            ("/a/**", "/ab", false),
            ("/a/**/z", "/a/b/c/z", true),
            ("/a/**/z", "/a/z", true),
            ("/a/**/z", "/a/z/z", true),
            ("/a/**/z", "/a/b", false),
            ("/a/**/z", "/a/z/b", false),
            ("/**/b/**/*/z", "/a/b/z", false),
            ("/**/b/**/*/z", "/a/b/c/z", true),
        ] {
            assert_eq!(
                Route::parse(&format!("* {pattern}")).unwrap().matches("GET", path),
                matches,
                "{pattern} {path}"
            );
        }
    }
}
