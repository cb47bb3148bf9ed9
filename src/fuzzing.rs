//! What the mock parses by itself, opened to the fuzz targets.

use std::path::Path;

use crate::gate;
use crate::harness::cases::Case;
use crate::permission::auto::{Question, ask_builtin_rules};
use crate::project::{ExcludedPaths, FixtureKind, SourceFile, apply, load_for_the_gate, load_sources};
use crate::transcript::{Import, Transcript, compare};
use crate::wire::page::{ALL_KEYS, List, PageQuery, Paging};
use crate::wire::pattern::Compiler;

const PROJECT_FILES: [&str; 11] = [
    "agents/lead.md",
    "agents/helper.yaml",
    "tools/count.json",
    "skills/notes/SKILL.md",
    "environments/box.yaml",
    "deployments/nightly.yaml",
    "vaults/keys.yaml",
    "memory_stores/notes.yaml",
    "claude-lock.json",
    "expectations.yaml",
    "other.yaml",
];

pub fn transcript(text: &str) {
    let Ok(transcript) = Transcript::parse(Path::new("session.json"), text) else { return };
    compare(&transcript, None).ok();
    if let Ok(import) = Import::of(transcript, None) {
        import.files().ok();
    }
}

/// Form feeds set the texts of [`PROJECT_FILES`] apart.
pub fn project(text: &str) {
    // A path in a file must not lead out of the folder. An escape or a brace could spell one.
    let is_absolute = |(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || "./:*".contains(c));
    if text.match_indices('/').any(is_absolute) || text.contains('\\') || text.matches("..").count() > 8 {
        return;
    }
    let root = std::env::temp_dir().join(format!("agents-mock-fuzz-{}", std::process::id())).join("a/".repeat(9));
    let mut texts = text.split('\u{c}');
    for path in PROJECT_FILES.map(|name| root.join(name)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        match texts.next().filter(|text| !text.is_empty()) {
            Some(text) => std::fs::write(path, text).unwrap(),
            None => drop(std::fs::remove_file(path)),
        }
    }
    let fixtures = load_for_the_gate(&[root], &[], &ExcludedPaths::default());
    let project = fixtures.project();
    gate::hold(&project, &fixtures.expectations);
    gate::audit(&project, &[]);
    let revision = gate::ProjectRevision { project: &project, expectations: &fixtures.expectations, named: None };
    assert!(gate::diff(&revision, &revision, &apply(&fixtures, &fixtures)).is_empty());
}

pub fn case(text: &str) {
    let Ok(source) = SourceFile::parse(Path::new("case.yaml"), text) else { return };
    match Case::parse(&source.value, "case", &mut Compiler::for_a_request(usize::MAX)) {
        Ok(case) => drop(case.listed()),
        Err(error) => drop(source.locate(&error)),
    }
}

pub fn front_matter(text: &str) {
    use FixtureKind::*;
    for kind in [Agent, Environment, MemoryStore, Vault, Deployment, Scenario, Rules, Stubs, Expectations] {
        let Ok(source) = SourceFile::parse(Path::new("/nonexistent/agent.md"), text) else { return };
        load_sources(vec![(kind, source)]).ok();
    }
}

pub fn call_lines(text: &str) {
    crate::model::call_lines(text).ok();
    assert!(crate::model::call_lines(&crate::model::without_call_lines(text)).is_ok_and(|calls| calls.is_empty()));
    let (words, results) = (crate::model::Words::Template(text.into()), [text.into()]);
    let most_bytes = words.filled_bytes(text, &results);
    assert!(most_bytes > 1 << 20 || words.fill(text, &results).text().len() <= most_bytes);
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
