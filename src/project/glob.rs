//! The files that a glob in a user's file names. It means what it means to `ant`, which uses Go's `filepath.Match`.

use std::path::{Path, PathBuf};
use std::str::Chars;

use regex::Regex;

use super::paths::{entries, file_name, tidy};
use crate::wire::limits::FILES_IN_A_GLOB;

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// A wildcard stays within one name of the path.
pub fn expand_glob(folder: &Path, glob: &str) -> Result<Vec<PathBuf>, String> {
    let mut matches = vec![folder.to_owned()];
    for component in tidy(Path::new(glob)).components() {
        let name = component.as_os_str().to_string_lossy();
        if !is_glob(&name) {
            matches.iter_mut().for_each(|path| path.push(component));
            continue;
        }
        let pattern = pattern_of(&name).ok_or_else(|| format!("{glob:?} is not a valid glob"))?;
        let listed = matches.iter().flat_map(|folder| entries(folder).unwrap_or_default());
        matches = listed.filter(|path| pattern.is_match(&file_name(path))).take(FILES_IN_A_GLOB + 1).collect();
        if matches.len() > FILES_IN_A_GLOB {
            return Err(format!("a glob may match at most {FILES_IN_A_GLOB} files"));
        }
    }
    matches.retain(|path| path.exists());
    Ok(matches)
}

/// Unlike in a shell and in glob libraries, braces are plain characters, and only `^` negates a class.
fn pattern_of(glob: &str) -> Option<Regex> {
    let mut pattern = String::new();
    let mut characters = glob.chars();
    while let Some(character) = characters.next() {
        pattern += &match character {
            '*' => ".*".into(),
            '?' => ".".into(),
            '[' => class(&mut characters)?,
            '\\' => escaped(characters.next()?),
            plain => escaped(plain),
        };
    }
    Regex::new(&format!("(?s)^{pattern}$")).ok()
}

/// Reads from after a `[` up to its `]`.
fn class(characters: &mut Chars) -> Option<String> {
    let mut class = String::from(if skip(characters, '^') { "[^" } else { "[" });
    loop {
        class += &member_of_class(characters)?;
        if skip(characters, '-') {
            class += &format!("-{}", member_of_class(characters)?);
        }
        if skip(characters, ']') {
            return Some(class + "]");
        }
    }
}

fn member_of_class(characters: &mut Chars) -> Option<String> {
    match characters.next()? {
        '-' | ']' => None,
        '\\' => characters.next().map(escaped),
        plain => Some(escaped(plain)),
    }
}

/// Says whether it was next.
fn skip(characters: &mut Chars, wanted: char) -> bool {
    characters.as_str().starts_with(wanted) && characters.next().is_some()
}

fn escaped(character: char) -> String {
    regex::escape(&character.to_string())
}

#[cfg(test)]
mod tests {
    use super::pattern_of;

    #[test]
    fn a_glob_means_what_it_means_in_go() {
        let names = ["a.json", "b.json", "_a.json", "!.json", ".a.json", "{a,b}.json", "é.json", "*.json"];
        let matches =
            |glob| names.into_iter().filter(|name| pattern_of(glob).unwrap().is_match(name)).collect::<Vec<_>>();
        assert_eq!(matches("*.json"), names);
        assert_eq!(matches("[!_]*"), ["_a.json", "!.json"]);
        assert_eq!(matches("[^a-b!*].json"), ["é.json"]);
        assert_eq!(matches("{a,b}*"), ["{a,b}.json"]);
        assert_eq!(matches("?a.json"), ["_a.json", ".a.json"]);
        assert_eq!(matches(r"\*.jso?"), ["*.json"]);
        for malformed in ["[", "[]", "[^]", "[a", "[a-]", "[-a]", r"*\"] {
            assert!(pattern_of(malformed).is_none(), "{malformed}");
        }
    }
}
