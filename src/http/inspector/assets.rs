//! The page's files. `scripts/bundle-inspector` makes the script and the style from `page/`, so that building needs no Node.

pub const HTML: &str = include_str!("index.html");
pub const STYLE: &str = include_str!("page.css");
pub const SCRIPT: &str = include_str!("page.js");
