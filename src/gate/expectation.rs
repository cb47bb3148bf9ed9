//! `expectations.yaml`: the levels that agents' tools must keep to, and the advice that is waived.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::audit::{AuditRule, Waiver};
use super::glob::{Alternative, Glob, has_wildcard};
use super::hosts::{HostsExpectation, HostsSpec};
use super::project::{naming, through};
use super::reach::{Reach, ReachableAgent};
use crate::api::agent::Builtin;
use crate::permission::{Level, ToolKey, ToolName};
use crate::wire::decode::decode;
use crate::wire::diagnostic::{Locate, Place, Sentence};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::limits::EXPECTATIONS;
use crate::wire::shapes::OneOrMany;
use crate::wire::text::is_near;
use crate::wire::{check, yaml};

const KEYS: &str = "agent tool except at_most is because in_code waive file environment hosts allow_package_managers allow_mcp_servers";
const MAX_EXCEPTIONS: usize = 100;

/// An expectation, or a waiver of advice.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum EntrySpec {
    Expectation(ExpectationSpec),
    Hosts(HostsSpec),
    Waiver(WaiverSpec),
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, extend("oneOf" = [{"required": ["at_most"]}, {"required": ["is"]}]))]
pub struct ExpectationSpec {
    /// A glob over agents' names. By default, every agent.
    agent: Option<String>,
    /// A glob over tools: `bash`, a custom tool's name, or `SERVER/TOOL`.
    tool: String,
    /// A glob over the tools that are left out, or a list of globs.
    except: Option<OneOrMany<String>>,
    /// No tool that matches may be reached at a looser level.
    at_most: Option<Level>,
    /// The loosest level at which each tool that matches is reached.
    is: Option<Level>,
    /// Shown when it is broken.
    because: Option<String>,
    /// The agent or the tool is made in code, so no file needs to match.
    #[serde(default)]
    in_code: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct WaiverSpec {
    /// The advice of `check --audit` that does not apply.
    waive: AuditRule,
    /// A glob over the paths of files within the project. By default, every file.
    file: Option<String>,
    /// A glob over tools, for advice that is about one.
    tool: Option<String>,
    /// The reason, for those who review the waiver.
    because: String,
}

#[derive(Debug, Default)]
pub struct Expectations {
    pub tools: Vec<Expectation>,
    pub hosts: Vec<HostsExpectation>,
    pub waivers: Vec<Waiver>,
}

impl Expectations {
    pub fn count(&self) -> usize {
        self.tools.len() + self.hosts.len()
    }

    /// Adds one entry or a list of them.
    pub fn add(&mut self, document: &Value, file: &dyn Locate) -> ApiResult<()> {
        let items = yaml::items(document);
        check::count("entries", items.len(), 0, EXPECTATIONS)?;
        for (index, item) in items.iter().enumerate() {
            let added = self.add_entry(item, file.place(&index.to_string()));
            added.map_err(|error| if document.is_array() { error.under(index) } else { error })?;
        }
        Ok(())
    }

    fn add_entry(&mut self, item: &Value, place: Place) -> ApiResult<()> {
        let spec = match item.get("waive") {
            Some(_) => EntrySpec::Waiver(decode(item)?),
            None if item.get("hosts").or(item.get("environment")).is_some() => EntrySpec::Hosts(decode(item)?),
            None => EntrySpec::Expectation(decode(item)?),
        };
        match spec {
            EntrySpec::Expectation(spec) => self.tools.push(Expectation::new(spec, place)?),
            EntrySpec::Hosts(spec) => self.hosts.push(HostsExpectation::new(spec, place)?),
            EntrySpec::Waiver(WaiverSpec { waive, file, tool, because }) => {
                check::present("because", because.trim().is_empty())?;
                let (file, tool) = (Glob::parse_optional("file", file)?, Glob::parse_optional("tool", tool)?);
                self.waivers.push(Waiver { rule: waive, file, tool, place });
            }
        }
        Ok(())
    }

    /// Whether the document is meant as ours, however badly it is written.
    pub fn are_meant_by(document: &Value) -> bool {
        yaml::items(document).iter().any(|item| has_only_our_keys(item) || holds_a_level(item))
    }
}

/// Each may be misspelt.
fn has_only_our_keys(item: &Value) -> bool {
    let is_ours = |key: &String| KEYS.split(' ').any(|own| is_near(key, own));
    item.as_object().is_some_and(|fields| !fields.is_empty() && fields.keys().all(is_ours))
}

/// At any depth, since the entries may have been put under a key.
fn holds_a_level(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_a_level),
        Value::Object(fields) => {
            let has_level = fields.values().any(|value| value.is_string() && decode::<Level>(value).is_ok());
            let has_our_key = ["at_most", "waive"].iter().any(|key| fields.contains_key(*key));
            has_our_key || (has_level && fields.contains_key("tool")) || fields.values().any(holds_a_level)
        }
        Value::String(text) => text == "always_ask" || text == "always_allow",
        _ => false,
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Bound {
    AtMost(Level),
    Is(Level),
}

impl Bound {
    pub fn level(self) -> Level {
        let (Self::AtMost(level) | Self::Is(level)) = self;
        level
    }

    pub fn admits(self, level: Level) -> bool {
        match self {
            Self::AtMost(loosest) => level <= loosest,
            Self::Is(wanted) => level == wanted,
        }
    }
}

#[derive(Debug)]
pub struct Expectation {
    pub place: Place,
    pub(super) agent: Option<Glob>,
    pub(super) tool: Glob,
    pub(super) except: Vec<Glob>,
    pub(super) bound: Bound,
    pub(super) is_for_code: bool,
    because: Option<String>,
    has_matched: AtomicBool,
}

/// A tool that is not at the level that is expected.
pub(super) struct Breach<'a> {
    pub tool: ToolKey<'a>,
    level: Level,
    pub reachable: &'a ReachableAgent,
}

impl Expectation {
    fn new(spec: ExpectationSpec, place: Place) -> ApiResult<Self> {
        let bound = match (spec.at_most, spec.is) {
            (Some(level), None) => Bound::AtMost(level),
            (None, Some(level)) => Bound::Is(level),
            _ => return Err(ApiError::field("at_most", "give either at_most or is")),
        };
        let tool = Glob::parse("tool", &spec.tool)?;
        let except = spec.except.as_ref().map_or(&[][..], OneOrMany::as_slice);
        check::count("except", except.len(), 0, MAX_EXCEPTIONS)?;
        let except: Vec<Glob> = except.iter().map(|text| Glob::parse("except", text)).collect::<ApiResult<_>>()?;
        if let Some(left_out) =
            tool.alternatives.iter().find(|tools| except.iter().any(|glob| glob.covers(&tools.text)))
        {
            return Err(ApiError::field("except", format_args!("leaves out all of {:?}", left_out.text)));
        }
        Ok(Self {
            place,
            agent: Glob::parse_optional("agent", spec.agent)?,
            tool,
            except,
            bound,
            is_for_code: spec.in_code,
            because: spec.because,
            has_matched: AtomicBool::new(false),
        })
    }

    /// Whether it has been held against some agent that has such a tool.
    pub fn has_matched(&self) -> bool {
        self.has_matched.load(Ordering::Relaxed)
    }

    pub(super) fn applies_to(&self, reach: &Reach) -> bool {
        self.agent.as_ref().is_none_or(|glob| glob.is_match(&reach.own.config.name))
    }

    /// `tools` is a name, or a glob such as `SERVER/*`. All that it stands for must be left out.
    pub(super) fn leaves_out(&self, tools: &str) -> bool {
        self.except.iter().any(|glob| glob.covers(tools))
    }

    /// For an agent that it applies to. `tools` are those of the reach.
    pub(super) fn breaches<'a>(&'a self, reach: &'a Reach, tools: &BTreeSet<ToolKey<'a>>) -> Vec<Breach<'a>> {
        // A custom tool can take the name of a built-in one. The name then stands for the looser of the two.
        let mut by_name: BTreeMap<String, Breach> = BTreeMap::new();
        for alternative in &self.tool.alternatives {
            let mut matching = matching_tools(alternative, tools);
            matching.retain(|tool| self.except.is_empty() || !self.leaves_out(&tool.to_string()));
            if (!matching.is_empty() || self.bound.level() == Level::Disabled) && !alternative.has_regex_syntax() {
                self.has_matched.store(true, Ordering::Relaxed);
            }
            if matching.is_empty() && alternative.is_literal() {
                matching.push(absent_tool(&alternative.text));
            }
            for tool in matching {
                let ((level, reachable), name) = (reach.loosest(tool), tool.to_string());
                if by_name.get(&name).is_none_or(|other| other.level < level) {
                    by_name.insert(name, Breach { tool, level, reachable });
                }
            }
        }
        by_name.into_values().filter(|found| !self.bound.admits(found.level)).collect()
    }

    pub(super) fn describe(&self, Breach { tool, level, reachable }: &Breach) -> Sentence {
        let found = naming(*tool).then(Sentence::new(" is {}", [level])).then(through(reachable));
        let expected = match self.bound {
            Bound::AtMost(level) => Sentence::new(", but {} expects at most {}", [&self.place, &level]),
            Bound::Is(level) => Sentence::new(", but {} expects {}", [&self.place, &level]),
        };
        match &self.because {
            Some(reason) => found.then(expected).then(Sentence::new(": {}", [reason])),
            None => found.then(expected),
        }
    }
}

/// An MCP server can have a tool of any name, so a glob also matches tools that have no entry.
pub(super) fn matching_tools<'a>(glob: &'a Alternative, tools: &BTreeSet<ToolKey<'a>>) -> Vec<ToolKey<'a>> {
    let mut matching = Vec::new();
    for &tool in tools {
        if let ToolKey::OtherMcp { server } = tool {
            let key_of = |name| if has_wildcard(name) { tool } else { ToolKey::Mcp { server, name } };
            matching.extend(glob.names_on(server).map(key_of));
        } else if glob.is_match(&tool.to_string()) {
            matching.push(tool);
        }
    }
    matching
}

fn absent_tool(text: &str) -> ToolKey<'_> {
    match ToolName::parse(text) {
        ToolName { server: Some(server), name } => ToolKey::Mcp { server, name },
        ToolName { server: None, name } => Builtin::named(name).map_or(ToolKey::Custom(name), ToolKey::Builtin),
    }
}
