//! The requests that a fault or a stub is for.

use super::check;
use super::error::{ApiError, ApiResult};

/// A method and a path, in which `*` is one segment and a final `**` any number.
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
        let mut segments = path.split('/');
        for wanted in self.path.split('/') {
            match (wanted, segments.next()) {
                ("**", _) => return true,
                (_, Some(segment)) if wanted == "*" || is_same(wanted, segment) => {}
                _ => return false,
            }
        }
        segments.next().is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_is_one_segment_and_two_are_the_rest() {
        for (pattern, path, matches) in [
            ("/a/*/c", "/a/b/c", true),
            ("/a/*", "/a/b/c", false),
            ("/a/*", "/a", false),
            ("/a/**", "/a/b/c", true),
            ("/a/**", "/a", true),
            ("/a/**", "/ab", false),
        ] {
            assert_eq!(
                Route::parse(&format!("* {pattern}")).unwrap().matches("GET", path),
                matches,
                "{pattern} {path}"
            );
        }
    }
}
