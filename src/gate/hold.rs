//! Holds a project, or the agent of a session, to the expectations.

use std::collections::BTreeSet;

use super::expectation::{Expectation, Expectations, matching_tools};
use super::glob::{Alternative, Glob};
use super::hosts::HostsExpectation;
use super::project::{Declared, Project};
use super::reach::{Reach, ReachableAgent, Route};
use crate::api::agent::{Builtin, SessionAgent};
use crate::permission::{Level, ToolKey, ToolName};
use crate::wire::diagnostic::{Diagnostic, Place, Sentence, Severity};
use crate::wire::text::nearest;

/// An agent with the tools that it reaches.
type Candidate<'a> = (&'a Declared<Reach>, BTreeSet<ToolKey<'a>>);

/// Every diagnostic is an error.
pub fn hold(project: &Project, expectations: &Expectations) -> Vec<Diagnostic> {
    let mut diagnostics = hold_agents(project, expectations);
    diagnostics.extend(expectations.hosts.iter().flat_map(|expectation| hold_environments(project, expectation)));
    diagnostics
}

fn hold_environments(project: &Project, expectation: &HostsExpectation) -> Vec<Diagnostic> {
    let names: Vec<&str> = project.environments.iter().map(|environment| environment.subject.name.as_str()).collect();
    if let Some(glob) = unmatched_glob(expectation.environment.as_ref(), &names).filter(|_| !expectation.is_for_code) {
        let sentence = matches_nothing(Sentence::new("\"{}\" matches no environment", [&glob]), nearest(glob, names));
        return vec![unmatched(sentence, &expectation.place)];
    }
    let mut diagnostics = Vec::new();
    for environment in &project.environments {
        for (sentence, field) in expectation.breaches(&environment.body) {
            let place = environment.file.place(&field);
            diagnostics.push(environment.diagnostic(Severity::Error, "permission_exceeded", sentence, place));
        }
    }
    diagnostics
}

fn unmatched(sentence: Sentence, place: &Place) -> Diagnostic {
    Diagnostic::new(Severity::Error, "unmatched_expectation", sentence, place.clone())
}

fn hold_agents<'a>(project: &'a Project, expectations: &'a Expectations) -> Vec<Diagnostic> {
    if expectations.tools.is_empty() {
        return Vec::new();
    }
    let all: Vec<Candidate> = project.agents.iter().map(|agent| (agent, agent.body.tools())).collect();
    let mut diagnostics = Vec::new();
    for expectation in &expectations.tools {
        let matched: Vec<&Candidate> = all.iter().filter(|(agent, _)| expectation.applies_to(&agent.body)).collect();
        if let Some(sentence) = find_typo(expectation, &all, &matched) {
            diagnostics.push(unmatched(sentence, &expectation.place));
            continue;
        }
        for (agent, tools) in matched {
            for breach in expectation.breaches(&agent.body, tools) {
                let place = project.place_of_level(agent, breach.reachable, breach.tool);
                let diagnostic =
                    agent.diagnostic(Severity::Error, "permission_exceeded", expectation.describe(&breach), place);
                diagnostics.push(diagnostic.about_tool(breach.tool));
            }
            diagnostics.extend(agent.body.unseen.iter().map(|member| cannot_tell(expectation, agent, member)));
        }
    }
    diagnostics
}

/// One sentence for each tool that the session's agent, or an agent that it can start, has at a wrong level.
pub fn breaches_in_session(agent: &SessionAgent, expectations: &Expectations) -> Vec<String> {
    let whole = Reach::of(agent);
    let alone = |member: &ReachableAgent| Reach {
        own: ReachableAgent { route: Route::Own, ..member.clone() },
        ..Reach::nothing()
    };
    let members: Vec<Reach> = whole.agents().into_iter().skip(1).map(alone).collect();
    let mut sentences = Vec::new();
    for expectation in &expectations.tools {
        let mut named = BTreeSet::new();
        for reach in [&whole].into_iter().chain(&members).filter(|reach| expectation.applies_to(reach)) {
            let breaches = expectation.breaches(reach, &reach.tools());
            for breach in breaches.iter().filter(|breach| named.insert((breach.reachable.id, breach.tool))) {
                sentences.push(format!("For the agent {:?}, {}.", reach.own.config.name, expectation.describe(breach)));
            }
        }
    }
    sentences
}

fn cannot_tell(expectation: &Expectation, agent: &Declared<Reach>, member: &str) -> Diagnostic {
    let sentence = Sentence::new(
        "{} cannot be held, because no file shows the tools of {} in its roster; name that agent by its file, or add a \
         file with that id",
        [&expectation.place, &member],
    );
    agent.diagnostic(Severity::Error, "unseen_agent", sentence, agent.file.place("multiagent"))
}

/// An expectation that matches nothing would pass for ever.
fn find_typo(expectation: &Expectation, all: &[Candidate], matched: &[&Candidate]) -> Option<Sentence> {
    let mut alternatives = expectation.tool.alternatives.iter();
    let mut with_exceptions = alternatives.clone().chain(expectation.except.iter().flat_map(|glob| &glob.alternatives));
    if let Some(glob) = with_exceptions.find(|glob| glob.has_regex_syntax()) {
        let words = "\"{}\" reads like a regular expression. A glob has only {}, and {} leaves tools out";
        return Some(Sentence::new(words, [&glob.text, &"*, ? and {a,b}", &"except"]));
    }
    if let Some(sentence) = alternatives.clone().find_map(|glob| misspelt_mcp_tool(expectation, glob, matched)) {
        return Some(sentence);
    }
    if expectation.is_for_code {
        return None;
    }
    let names: Vec<&str> = all.iter().map(|(agent, _)| agent.subject.name.as_str()).collect();
    if let Some(glob) = unmatched_glob(expectation.agent.as_ref(), &names) {
        return Some(matches_nothing(Sentence::new("\"{}\" matches no agent", [&glob]), nearest(glob, names)));
    }
    // To expect that an agent lacks a tool, it is enough that the project knows of that tool.
    let wants_absence = expectation.bound.level() == Level::Disabled;
    let agents: Vec<&Candidate> = if wants_absence { all.iter().collect() } else { matched.to_vec() };
    let mut tools: BTreeSet<ToolKey> = agents.iter().flat_map(|(_, tools)| tools).copied().collect();
    tools.extend(Builtin::ALL.map(ToolKey::Builtin));
    let glob = &alternatives.find(|glob| matching_tools(glob, &tools).is_empty())?.text;
    let whose =
        if wants_absence || expectation.agent.is_none() { " of any agent" } else { " of the agents that it names" };
    let problem = Sentence::new("\"{}\" matches no tool", [glob]).then(Sentence::new(whose, []));
    Some(matches_nothing(problem, nearest(glob, tools.iter().map(ToolKey::to_string))))
}

/// No glob stands for every name.
fn unmatched_glob<'a>(glob: Option<&'a Glob>, names: &[&str]) -> Option<&'a str> {
    let Some(glob) = glob else { return names.is_empty().then_some("*") };
    if names.contains(&glob.text.as_str()) {
        return None;
    }
    let unmatched = glob.alternatives.iter().find(|glob| !names.iter().any(|name| glob.is_match(name)))?;
    Some(&unmatched.text)
}

fn matches_nothing(problem: Sentence, nearest: Option<impl AsRef<str>>) -> Sentence {
    let for_code = Sentence::new(". If it is made in code, add {}", [&"in_code: true"]);
    match nearest {
        Some(nearest) => problem.then(Sentence::new("; the nearest is \"{}\"", [&nearest.as_ref()])).then(for_code),
        None => problem.then(for_code),
    }
}

/// A server may have a tool of any name. So a near miss counts as a typo only where it would hide a breach.
fn misspelt_mcp_tool(expectation: &Expectation, glob: &Alternative, matched: &[&Candidate]) -> Option<Sentence> {
    let ToolName { server: Some(server), name } = ToolName::parse(&glob.text) else { return None };
    let written = ToolKey::Mcp { server, name };
    if !glob.is_literal() || matched.iter().any(|(_, tools)| tools.contains(&written)) {
        return None;
    }
    let meant = matched.iter().find_map(|(agent, tools)| {
        tools.iter().find(|tool| tool.is_near(server, name) && !expectation.bound.admits(agent.body.loosest(**tool).0))
    })?;
    Some(Sentence::new(
        "\"{}\" has no entry in any agent, and the nearest, \"{}\", would break this expectation. If they are two tools, \
         give each an entry",
        [&glob.text, meant],
    ))
}
