//! Whether a change weakens `expectations.yaml`, which would let a later one through.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use super::view::{Excess, View};
use crate::api::agent::Builtin;
use crate::gate::audit::Waiver;
use crate::gate::expectation::{Expectation, Expectations, matching_tools};
use crate::gate::glob::{Alternative, Glob};
use crate::gate::hosts::HostsExpectation;
use crate::gate::networking::openings;
use crate::gate::project::{Declared, Project};
use crate::permission::ToolKey;
use crate::wire::diagnostic::{Diagnostic, Sentence, Severity};

pub fn compare(from_new: &View, new: &Expectations, from_old: &View, old: &Expectations) -> Vec<Diagnostic> {
    let groups = [
        (Severity::Looser, "it is no longer expected that ", held_only_here(from_old, old, new)),
        (Severity::Looser, "a new waiver hides ", waived_only_here(new, old)),
        (Severity::Tighter, "it is now expected that ", held_only_here(from_new, new, old)),
        (Severity::Tighter, "no waiver hides ", waived_only_here(old, new)),
    ];
    let mut diagnostics = Vec::new();
    for (severity, start, found) in groups {
        for Excess { rule, sentence, place, detail, .. } in found {
            let sentence = Sentence::new(start, []).then(sentence);
            diagnostics.push(Diagnostic { detail, ..Diagnostic::new(severity, rule, sentence, place) });
        }
    }
    diagnostics
}

/// What the expectations of this side hold, and those of the other do not. The detail is what the other has instead.
fn held_only_here(view: &View, these: &Expectations, others: &Expectations) -> Vec<Excess> {
    let tools = [view.this, view.other].map(tools_of);
    let of_tools =
        these.tools.iter().flat_map(|expectation| tools_held_only_here(view, expectation, &others.tools, &tools));
    let of_hosts = these.hosts.iter().flat_map(|expectation| hosts_held_only_here(view, expectation, &others.hosts));
    of_tools.chain(of_hosts).collect()
}

/// `tools` are those of this side, and those of the other.
fn tools_held_only_here(
    view: &View,
    expectation: &Expectation,
    others: &[Expectation],
    tools: &[BTreeSet<ToolKey>; 2],
) -> Vec<Excess> {
    let agents = names_to_hold(view, expectation.agent.as_ref(), expectation.is_for_code, |project| &project.agents);
    // `check` refuses an expectation of a tool that is gone, so it has to go too.
    let is_gone = |glob| !matching_tools(glob, &tools[0]).is_empty() && matching_tools(glob, &tools[1]).is_empty();
    let mut found = Vec::new();
    for glob in expectation.tool.alternatives.iter().filter(|glob| expectation.is_for_code || !is_gone(glob)) {
        let as_strict = others.iter().filter(|other| is_as_strict(other, expectation, glob));
        for agent in not_covered(&agents, as_strict.map(|other| other.agent.as_ref()).collect()) {
            let exceptions = expectation.except.iter().map(|exception| Sentence::new(" except {}", [&exception.text]));
            let sentence = exceptions
                .fold(
                    subject_of(agent, "every agent", "the agent \"{}\"").then(Sentence::new(" has {}", [&glob.text])),
                    Sentence::then,
                )
                .then(Sentence::new(" on at most {}", [&expectation.bound.level()]));
            let is_related = |other: &&Expectation| {
                other.tool.covers(&glob.text) || other.tool.alternatives.iter().any(|tools| glob.is_match(&tools.text))
            };
            let detail = others.iter().filter(is_related).map(|other| {
                json!([other.agent, other.tool, other.except, other.bound.level(), other.is_for_code]).to_string()
            });
            found.push(Excess {
                detail: detail.collect(),
                ..Excess::new("expectation", sentence, expectation.place.clone())
            });
        }
    }
    found
}

fn hosts_held_only_here(view: &View, expectation: &HostsExpectation, others: &[HostsExpectation]) -> Vec<Excess> {
    let names =
        names_to_hold(view, expectation.environment.as_ref(), expectation.is_for_code, |project| &project.environments);
    let as_strict = others.iter().filter(|other| are_hosts_as_strict(other, expectation));
    let excess = |name| {
        let hosts = Sentence::new(" keeps to the hosts {}", [&json!(expectation.bound)["allowed_hosts"]]);
        let sentence = subject_of(name, "every environment", "the environment \"{}\"").then(hosts);
        let detail = others.iter().map(|other| json!([other.environment, other.bound, other.is_for_code]).to_string());
        Excess { detail: detail.collect(), ..Excess::new("expectation", sentence, expectation.place.clone()) }
    };
    not_covered(&names, as_strict.map(|other| other.environment.as_ref()).collect()).into_iter().map(excess).collect()
}

fn subject_of(glob: &str, for_all: &'static str, for_some: &'static str) -> Sentence {
    if glob == "*" { Sentence::new(for_all, []) } else { Sentence::new(for_some, [&glob]) }
}

fn tools_of(project: &Project) -> BTreeSet<ToolKey<'_>> {
    let own = project.agents.iter().flat_map(|agent| ToolKey::all_of(&agent.body.own.config));
    own.chain(Builtin::ALL.map(ToolKey::Builtin)).collect()
}

/// The names and globs that the other side has to hold, for this glob of this side to be kept. They are the glob's
/// alternatives, unless all that one matched is gone or renamed, and the other names of what has been renamed.
fn names_to_hold<'a, T: 'a>(
    view: &View<'a>,
    glob: Option<&'a Glob>,
    is_for_code: bool,
    resources_of: fn(&'a Project) -> &'a Vec<Declared<T>>,
) -> BTreeSet<&'a str> {
    let (these, others) = (resources_of(view.this), resources_of(view.other));
    let Some(glob) = glob else {
        let are_all_gone = others.is_empty() && !these.is_empty() && !is_for_code;
        return if are_all_gone { BTreeSet::new() } else { BTreeSet::from(["*"]) };
    };
    let other_names: HashMap<_, _> = others.iter().map(|other| (other.id, other.subject.name.as_str())).collect();
    let mut names = BTreeSet::new();
    for alternative in &glob.alternatives {
        let matched: Vec<_> = these.iter().filter(|this| alternative.is_match(&this.subject.name)).collect();
        if is_for_code || matched.is_empty() || other_names.values().any(|name| alternative.is_match(name)) {
            names.insert(alternative.text.as_str());
        }
        let counterparts = matched.iter().flat_map(|this| view.pairs.of(this.id)).filter_map(|id| other_names.get(id));
        names.extend(counterparts.filter(|name| !alternative.is_match(name)));
    }
    names
}

/// No glob stands for every name.
fn not_covered<'a>(names: &BTreeSet<&'a str>, globs: Vec<Option<&Glob>>) -> Vec<&'a str> {
    names.iter().copied().filter(|name| !globs.iter().any(|glob| glob.is_none_or(|glob| glob.covers(name)))).collect()
}

/// For the tools of one alternative of `expectation`. `in_code` is weaker, since such an entry may match nothing.
fn is_as_strict(other: &Expectation, expectation: &Expectation, tools: &Alternative) -> bool {
    let takes_none_away = |exception: &Alternative| match (tools.is_literal(), exception.is_literal()) {
        (true, _) => !exception.is_match(&tools.text),
        (false, true) if !tools.is_match(&exception.text) => true,
        (false, _) => expectation.leaves_out(&exception.text),
    };
    other.bound.level() <= expectation.bound.level()
        && other.is_for_code <= expectation.is_for_code
        && other.tool.covers(&tools.text)
        && other.except.iter().flat_map(|glob| &glob.alternatives).all(takes_none_away)
}

fn are_hosts_as_strict(other: &HostsExpectation, expectation: &HostsExpectation) -> bool {
    other.is_for_code <= expectation.is_for_code && openings(&other.bound, &expectation.bound).is_empty()
}

fn waived_only_here(these: &Expectations, others: &Expectations) -> Vec<Excess> {
    let covers = |wider: &Option<Glob>, glob: &Option<Glob>| match (wider, glob) {
        (Some(wider), Some(glob)) => glob.alternatives.iter().all(|alternative| wider.covers(&alternative.text)),
        _ => wider.is_none(),
    };
    let is_waived_there = |waiver: &Waiver| {
        let is_as_wide = |other: &Waiver| covers(&other.file, &waiver.file) && covers(&other.tool, &waiver.tool);
        others.waivers.iter().any(|other| other.rule == waiver.rule && is_as_wide(other))
    };
    let describe = |waiver: &Waiver| {
        let about = waiver.tool.iter().map(|tool| Sentence::new(" about {}", [&tool.text]));
        let within = waiver.file.iter().map(|file| Sentence::new(" in {}", [&file.text]));
        let advice = Sentence::new("the advice {}", [&waiver.rule.name()]);
        Excess::new("waiver", about.chain(within).fold(advice, Sentence::then), waiver.place.clone())
    };
    these.waivers.iter().filter(|waiver| !is_waived_there(waiver)).map(describe).collect()
}
