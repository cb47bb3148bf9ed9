//! What `diff` says when `expectations.yaml` changes.

use super::{diff, load};
use crate::wire::diagnostic::Severity;

const TOOLS: &str = "mcp_servers: [{type: url, name: hub, url: 'https://a.example'}], \
                     tools: [{type: agent_toolset_20260401}, {type: mcp_toolset, mcp_server_name: hub}]";

/// Each side is its entries, and the names of its agents.
fn is_looser(old: (&str, &[&str]), new: (&str, &[&str])) -> bool {
    let project = |(entries, names): (&str, &[&str])| {
        let agent = |name: &&str| (format!("agents/{name}.yaml"), format!("{{model: claude-opus-5-5, {TOOLS}}}"));
        let others = [("expectations.yaml", format!("[{entries}]")), ("environments/box.yaml", "name: box".into())];
        load(&names.iter().map(agent).chain(others.map(|(path, text)| (path.into(), text))).collect::<Vec<_>>())
    };
    diff(&project(old), &project(new)).iter().any(|diagnostic| diagnostic.severity == Severity::Looser)
}

#[test]
fn each_way_to_weaken_an_entry_is_looser_and_its_reverse_is_not() {
    let ask = |keys: &str| format!("{{{keys}, at_most: always_ask}}");
    let strict_and_weak = [
        (ask("tool: bash"), String::new()),
        (ask("tool: bash"), "{tool: bash, at_most: auto}".into()),
        (ask("tool: bash"), "{tool: bash, is: always_allow}".into()),
        (ask("tool: '{bash,write}'"), ask("tool: bash")),
        (ask("tool: 'hub/*'"), ask("tool: 'hub/?'")),
        (ask("tool: 'hub/*'"), ask("tool: 'hub/drop_*'")),
        (ask("tool: 'hub/*'"), ask("tool: 'hub/*', except: hub/drop")),
        (ask("tool: 'hub/*', except: hub/list"), ask("tool: 'hub/*', except: 'hub/l*'")),
        (ask("tool: bash"), ask("tool: bash, agent: 'Ops*'")),
        (ask("tool: bash, agent: 'Ops*'"), ask("tool: bash, agent: Ops1")),
        (ask("tool: bash"), ask("tool: bash, in_code: true")),
        ("{hosts: [a.example]}".into(), String::new()),
        ("{hosts: [x.a.example]}".into(), "{hosts: ['*.a.example']}".into()),
        ("{hosts: []}".into(), "{hosts: [], allow_mcp_servers: true}".into()),
        ("{hosts: []}".into(), "{hosts: [], environment: box}".into()),
        (String::new(), "{waive: open_web, because: x}".into()),
        ("{waive: open_web, file: a.md, because: x}".into(), "{waive: open_web, file: '*.md', because: x}".into()),
    ];
    for (strict, weak) in &strict_and_weak {
        assert!(is_looser((strict, &["Ops1"]), (weak, &["Ops1"])), "{strict} to {weak}");
        assert!(!is_looser((weak, &["Ops1"]), (strict, &["Ops1"])), "{weak} to {strict}");
    }
}

#[test]
fn entries_can_be_split_joined_and_reworded() {
    let joined = "{tool: '{bash,write}', at_most: auto}";
    let split = "{tool: write, is: auto, because: New}, {tool: bash, at_most: auto}";
    assert!(!is_looser((joined, &["A"]), (split, &["A"])) && !is_looser((split, &["A"]), (joined, &["A"])));
}

#[test]
fn an_expectation_has_to_follow_an_agent_that_is_renamed() {
    let of = |agents: &str| format!("{{agent: '{agents}', tool: bash, at_most: auto}}");
    let old = (&*of("Ops*"), &["Ops1", "Ops2"][..]);
    assert!(is_looser(old, (&of("Ops*"), &["Ops1", "Free"])));
    assert!(!is_looser(old, (&of("{Ops*,Free}"), &["Ops1", "Free"])));
    assert!(!is_looser(old, (&of("Sre*"), &["Sre1", "Sre2"])));
    assert!(is_looser(old, ("", &["Sre1", "Sre2"])));
    assert!(!is_looser(old, ("", &[])));
}
