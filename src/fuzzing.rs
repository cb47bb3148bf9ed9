//! What the mock parses by itself, opened to the fuzz targets. It exists only under `cargo fuzz`.

use std::path::Path;

use crate::permission::auto::{Question, ask_builtin_rules};
use crate::project::{FixtureKind, SourceFile, load_sources};
use crate::wire::page::{ALL_KEYS, List, PageQuery, Paging};

pub fn front_matter(text: &str) {
    use FixtureKind::*;
    for kind in [Agent, Environment, MemoryStore, Vault, Deployment, Scenario, Rules, Stubs, Expectations] {
        let Ok(source) = SourceFile::parse(Path::new("/nonexistent/agent.md"), text) else { return };
        load_sources(vec![(kind, source)]).ok();
    }
}

pub fn call_lines(text: &str) {
    crate::scenario::call_lines(text).ok();
    assert!(
        crate::scenario::call_lines(&crate::scenario::without_call_lines(text)).is_ok_and(|calls| calls.is_empty())
    );
    crate::scenario::fill(text, text, &[text.into()], 1 << 20);
}

/// The text is tried as a cursor, and as what a cursor encodes.
pub fn cursor(text: &str) {
    use base64::prelude::*;
    for page in [text.to_owned(), format!("page_{}", BASE64_URL_SAFE_NO_PAD.encode(text))] {
        let Ok(paging) = Paging::new(List::newest_first("a"), PageQuery { limit: Some(2), page: Some(page) }, None)
        else {
            continue;
        };
        let items = std::collections::BTreeMap::from([(1, 1), (2, 2), (3, 3)]);
        let cut = paging.cut(ALL_KEYS, |keys| items.range(keys).map(|(key, item)| ((*key).into(), item)));
        assert!(cut.items.len() <= 2);
    }
}

/// What follows a form feed is the user's message.
pub fn shell(text: &str) {
    let (command, message) = text.split_once('\u{c}').unwrap_or((text, text));
    let input = serde_json::json!({ "command": command });
    ask_builtin_rules(&Question {
        tool: "bash",
        is_builtin: true,
        input: &input,
        intent: &[message].into_iter().collect(),
    });
}
