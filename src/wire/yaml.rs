//! YAML, alone or as the front matter of Markdown.

use serde::de::DeserializeOwned;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    // Without the first two, `no` and `010` would change type.
    let options =
        serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options)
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
