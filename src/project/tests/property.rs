//! `diff` against the engine, on pairs of random projects.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use super::random::{AGENTS, GENES_PER_AGENT, agents, files, reorder};
use super::{diff, load};
use crate::api::agent::SessionAgent;
use crate::api::session::event::Permission;
use crate::engine::tests::Plan;
use crate::engine::tests::property::client::finish_correctly;
use crate::engine::tests::property::for_all;
use crate::engine::{PRIMARY, Session, view};
use crate::project::Fixtures;
use crate::wire::diagnostic::{Diagnostic, Severity};
use crate::wire::id::IdSource;

const TOOLS: [&str; 6] = ["bash", "read", "pay", "hub/list", "hub/drop", "hub/added_later"];
const HOSTS: [&str; 5] = ["a.example", "x.a.example", "y.a.example", "b.example", "c.example"];

/// A call that ran with nobody asked, and whether the agent made it itself.
type Unasked = BTreeSet<(String, bool)>;

fn genes() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), GENES_PER_AGENT * AGENTS.len())
}

#[test]
fn a_call_that_newly_runs_unasked_is_always_looser() {
    let (direct, delegated, quiet) = (Cell::new(0), Cell::new(0), Cell::new(0));
    for_all(150, (genes(), vec(any::<(Index, u8)>(), 1..6)), |(old_genes, changes)| {
        let mut new_genes = old_genes.clone();
        for (place, gene) in changes {
            *place.get_mut(&mut new_genes) = gene;
        }
        let (old, new) = (load(&files(&agents(&old_genes))), load(&files(&agents(&new_genes))));
        let diagnostics = diff(&old, &new);
        for name in AGENTS {
            let is_about_it = |diagnostic: &&Diagnostic| diagnostic.subject.as_ref().unwrap().name == name;
            let is_looser =
                diagnostics.iter().filter(is_about_it).any(|diagnostic| diagnostic.severity == Severity::Looser);
            let (before, after) = (session_agent(&old, name), session_agent(&new, name));
            if before == after {
                assert!(!is_looser, "{name} has not changed: {diagnostics:?}");
                continue;
            }
            let (before, after) = (run_everything(before), run_everything(after));
            let gained = after.difference(&before).max_by_key(|(_, is_direct)| *is_direct);
            assert!(is_looser || gained.is_none(), "{name} now runs {gained:?} unasked");
            let count = match gained {
                Some((_, true)) => &direct,
                Some((_, false)) => &delegated,
                None if is_looser => continue,
                None => &quiet,
            };
            count.set(count.get() + 1);
        }
    });
    let counts = [direct.get(), delegated.get(), quiet.get()];
    assert!(counts.iter().all(|count| *count >= 10), "the test is too tame: {counts:?}");
}

#[test]
fn a_project_never_differs_from_itself_reordered() {
    for_all(300, (genes(), any::<u64>()), |(genes, seed)| {
        let mut reordered = Value::from(agents(&genes));
        reorder(&mut reordered, &mut IdSource::new(seed));
        let diagnostics = diff(&load(&files(&agents(&genes))), &load(&files(reordered.as_array().unwrap())));
        assert!(diagnostics.is_empty(), "{diagnostics:?}");
    });
}

fn session_agent(fixtures: &Fixtures, name: &str) -> SessionAgent {
    fixtures.session_agent(&fixtures.agents.iter().find(|agent| agent.record.body.config.name == name).unwrap().record)
}

/// Tries every call by every way. The engine itself refuses the ways that the agent does not have.
fn run_everything(agent: SessionAgent) -> Unasked {
    let fetch = |host| json!({"tool": "web_fetch", "input": {"url": format!("https://{host}/")}, "auto": "allow"});
    let calls: Vec<Value> =
        TOOLS.map(|tool| json!({"tool": tool, "auto": "allow"})).into_iter().chain(HOSTS.map(fetch)).collect();
    let steps = json!([{ "calls": calls }]);
    let mut ways = vec![steps.clone()];
    for name in AGENTS.into_iter().chain(["inline"]).filter(|_| agent.multiagent.is_some()) {
        ways.push(json!([{"delegate": [{"agent": name, "message": "go", "steps": steps}]}]));
        ways.push(json!([{"workflow": {"phases": [{"name": "Work", "agents": [{"agent": name, "steps": steps}]}]}}]));
    }
    let mut unasked = Unasked::new();
    for steps in ways {
        let plan = Plan { agent: Some(agent.clone()), ..Plan::new("auto", &json!({ "steps": steps }).to_string()) };
        let mut harness = plan.start();
        finish_correctly(harness.say("go"));
        note_unasked(&harness.session, &mut unasked);
    }
    unasked
}

fn note_unasked(session: &Session, unasked: &mut Unasked) {
    for call in session.calls().filter(|call| matches!(call.decision.permission(), None | Some(Permission::Allow))) {
        let mut log = session.log(call.thread).entries().iter().map(|entry| entry.json.text());
        if log.any(|event| event.contains(call.id.as_str()) && event.contains("url_not_allowed")) {
            continue;
        }
        let thread = serde_json::to_value(view::thread_json(session, call.thread, call.made_at)).unwrap();
        let url = thread["agent"]["mcp_servers"][0]["url"].as_str().filter(|_| call.tool.contains('/'));
        let text = format!("{} {} {}", call.tool, call.input.text(), url.unwrap_or_default());
        unasked.insert((text.clone(), false));
        if call.thread == PRIMARY {
            unasked.insert((text, true));
        }
    }
}
