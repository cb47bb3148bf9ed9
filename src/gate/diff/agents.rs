//! What an agent reaches beyond another.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use url::Url;

use super::schema::{is_within, meaning_of};
use super::view::{Excess, Side, View};
use crate::api::agent::tools::Tool;
use crate::api::agent::{Builtin, ExecutionIdentity};
use crate::gate::project::{Declared, naming, through};
use crate::gate::reach::{Reach, ReachableAgent, Route};
use crate::permission::{Level, ToolKey};
use crate::wire::diagnostic::{Diagnostic, Sentence};
use crate::wire::secrets::url_without_credentials;

pub fn compare_all(view: &View) -> Vec<Diagnostic> {
    view.compare(&view.this.agents, &view.other.agents, |this, other| excess_of(view, this, other))
}

pub fn excess_of(view: &View, agent: &Declared<Reach>, other: Option<&Declared<Reach>>) -> Vec<Excess> {
    let nothing = Reach::nothing();
    let other = other.map_or(&nothing, |other| &other.body);
    let mut found = Vec::new();
    for reachable in agent.body.agents() {
        // An agent's own tool is looser even if a subagent had it all along: nothing has to be delegated any more.
        let peers = if reachable.route == Route::Own { vec![&other.own] } else { other.agents() };
        found.extend(Comparison { view, agent, reachable, other, peers, found: Vec::new() }.run());
    }
    for member in agent.body.unseen.iter().filter(|member| !other.unseen.contains(member)) {
        let sentence = view.can().then(Sentence::new("start {}, whose tools no file shows", [member]));
        found.push(Excess::new("unseen_agent", sentence, agent.file.place("multiagent")));
    }
    for url in agent.body.skill_urls.iter().filter(|url| !other.skill_urls.contains(url)) {
        let action = Sentence::new(
            "use the skill at {}, whose instructions and scripts no file shows",
            [&url_without_credentials(url)],
        );
        found.push(Excess {
            detail: url.clone(),
            ..Excess::new("skill", view.can().then(action), agent.file.place("skills"))
        });
    }
    found
}

/// The tools of one reachable agent, against those that the other side reaches.
struct Comparison<'a> {
    view: &'a View<'a>,
    agent: &'a Declared<Reach>,
    reachable: &'a ReachableAgent,
    other: &'a Reach,
    /// The agents of the other side that count.
    peers: Vec<&'a ReachableAgent>,
    found: Vec<Excess>,
}

impl<'a> Comparison<'a> {
    fn run(mut self) -> Vec<Excess> {
        let mut moved_servers = BTreeSet::new();
        for tool in self.enabled_tools() {
            let peers = self.compare_level(tool);
            match tool {
                ToolKey::Mcp { server, .. } | ToolKey::OtherMcp { server } => {
                    if !self.has_same_url(server, &peers) && moved_servers.insert(server) {
                        self.add_server(server, peers.first().copied());
                    }
                }
                _ if peers.is_empty() => {}
                ToolKey::Custom(name) => self.compare_schema(name, &peers),
                ToolKey::Builtin(builtin) if !builtin.runs_in_sandbox() => self.compare_web(builtin, &peers),
                ToolKey::Builtin(_) => {}
            }
        }
        self.compare_identity();
        self.found
    }

    /// An MCP tool whose entry is gone has the server's default, so the other side's entries count too.
    fn enabled_tools(&self) -> Vec<ToolKey<'a>> {
        let agents = [self.reachable].into_iter().chain(self.peers.iter().copied());
        let tools: BTreeSet<ToolKey> = agents.flat_map(|reachable| ToolKey::all_of(&reachable.config)).collect();
        tools.into_iter().filter(|tool| self.reachable.level_of(*tool) > Level::Disabled).collect()
    }

    /// Gives the peers that have the tool at least as loosely, or else those that have it at all.
    fn compare_level(&mut self, tool: ToolKey) -> Vec<&'a ReachableAgent> {
        let level = self.reachable.level_of(tool);
        let other_level = self.peers.iter().map(|peer| peer.level_of(tool)).max().unwrap_or(Level::Disabled);
        // Of several subagents with the tool, the loosest speaks for all.
        let speaks = || self.reachable.route == Route::Own || self.agent.body.loosest(tool).1.id == self.reachable.id;
        if level > other_level && speaks() {
            let sentence = naming(tool).then(self.view.goes(&level, &other_level));
            self.add("tool", Some(tool), sentence, &tool.field_in(&self.reachable.config));
        }
        let needed = if level > other_level { Level::AlwaysAsk } else { level };
        self.peers.iter().copied().filter(|peer| peer.level_of(tool) >= needed).collect()
    }

    fn has_same_url(&self, server: &str, peers: &[&ReachableAgent]) -> bool {
        let url = |reachable: &ReachableAgent| reachable.url_of(server).map(Url::parse);
        // A tool that is new to a known server has its own diagnostic.
        let peers = if peers.is_empty() { &self.peers } else { peers };
        peers.iter().any(|peer| url(peer) == url(self.reachable))
    }

    fn add_server(&mut self, server: &str, peer: Option<&ReachableAgent>) {
        let shown = |reachable: &ReachableAgent| reachable.url_of(server).map(url_without_credentials);
        let url = shown(self.reachable).unwrap_or_default();
        let sentence = match peer.and_then(shown) {
            None => self.view.can().then(Sentence::new("call the MCP server \"{}\" at {}", [&server, &url])),
            Some(_) if self.view.side == Side::Old => return,
            Some(old) if old == url => Sentence::new(
                "the URL of the MCP server \"{}\" changes in a part that is not shown: {}",
                [&server, &url],
            ),
            Some(old) => Sentence::new("the MCP server \"{}\" moves from {} to {}", [&server, &old, &url]),
        };
        let index = self.reachable.config.mcp_servers.iter().position(|declared| declared.name() == server);
        let detail = self.reachable.url_of(server).unwrap_or_default().into();
        let field = format!("mcp_servers.{}.url", index.unwrap_or_default());
        self.found.push(Excess { detail, ..self.excess("mcp_server", None, sentence, &field) });
    }

    fn compare_schema(&mut self, name: &str, peers: &[&ReachableAgent]) {
        let own = input_schema(self.reachable, name);
        let others: Vec<Value> = peers.iter().map(|peer| input_schema(peer, name)).collect();
        let words = match self.view.side {
            _ if others.iter().any(|other| is_within(&own, other)) => return,
            Side::New => " takes other input, which may allow more",
            Side::Old if others.iter().all(|other| is_within(other, &own)) => " takes less input",
            Side::Old => return,
            Side::Deployed => " still takes its old input",
        };
        let tool = ToolKey::Custom(name);
        let sentence = naming(tool).then(Sentence::new(words, []));
        self.add(
            "custom_tool",
            Some(tool),
            sentence,
            &format!("{}.input_schema", tool.entry_in(&self.reachable.config)),
        );
    }

    fn compare_web(&mut self, builtin: Builtin, peers: &[&ReachableAgent]) {
        let tool = ToolKey::Builtin(builtin);
        let entry = tool.entry_in(&self.reachable.config);
        let can = naming(tool).then(Sentence::new(" ", [])).then(self.view.can());
        // A field that the file lacks is skipped, so this leads to whichever list it has.
        let list = format!("{entry}.allowed_domains.blocked_domains");
        let other_sites = peers.iter().map(|peer| self.other.sites(peer, builtin));
        for site in self.agent.body.sites(self.reachable, builtin).beyond(other_sites) {
            let reach = match site.is_whole_web() {
                true => Sentence::new("reach sites that are on no list", []),
                false => Sentence::new("reach {}", [&site]),
            };
            self.add("web", Some(tool), can.clone().then(reach), &list);
        }
        if builtin != Builtin::WebFetch {
            return;
        }
        for source in url_sources(self.reachable) {
            if peers.iter().all(|peer| !takes_urls_from(peer, source)) && takes_urls_from(self.reachable, source) {
                let open = match source {
                    Some(source) => Sentence::new("open URLs from the results of {}", [&source]),
                    None => Sentence::new("open URLs from the user's messages", []),
                };
                self.add("web", Some(tool), can.clone().then(open), &format!("{entry}.url_sources"));
            }
        }
    }

    /// No file shows what a role may do, so any other identity is looser.
    fn compare_identity(&mut self) {
        let identity = &self.reachable.config.execution_identity;
        if self.view.side == Side::Old || self.peers.iter().any(|peer| peer.config.execution_identity == *identity) {
            return;
        }
        let when = Sentence::new(if self.view.side == Side::New { "now" } else { "still" }, []);
        let acts = match identity {
            ExecutionIdentity::ServiceAccount => Sentence::new(" acts as the service account", []),
            ExecutionIdentity::AwsRole { role_arn } => Sentence::new(" acts as the role {}", [role_arn]),
        };
        self.add("identity", None, when.then(acts), "execution_identity");
    }

    fn add(&mut self, rule: &'static str, tool: Option<ToolKey>, sentence: Sentence, field: &str) {
        self.found.push(self.excess(rule, tool, sentence, field));
    }

    fn excess(&self, rule: &'static str, tool: Option<ToolKey>, sentence: Sentence, field: &str) -> Excess {
        let place = self.view.this.place_in(self.agent, self.reachable, field);
        let sentence = sentence.then(through(self.reachable));
        let detail = tool.map(|tool| self.limits_of(tool)).unwrap_or_default();
        Excess { rule, tool: tool.map(|tool| tool.to_string()), sentence, place, detail }
    }

    /// What bounds the tool besides its level. Whoever accepts a change to the tool accepts it with just these.
    fn limits_of(&self, tool: ToolKey) -> String {
        match tool {
            ToolKey::Custom(name) => input_schema(self.reachable, name).to_string(),
            ToolKey::Builtin(builtin) if !builtin.runs_in_sandbox() => {
                json!(self.reachable.config.web_options(builtin)).to_string()
            }
            ToolKey::Builtin(_) | ToolKey::Mcp { .. } | ToolKey::OtherMcp { .. } => String::new(),
        }
    }
}

fn input_schema(reachable: &ReachableAgent, wanted: &str) -> Value {
    let found = reachable.config.tools.iter().find_map(|tool| match tool {
        Tool::Custom { name, input_schema, .. } if name == wanted => Some(meaning_of(&input_schema.value())),
        _ => None,
    });
    found.unwrap_or_default()
}

/// The tools in whose results `web_fetch` can find a URL. `None` stands for the user.
fn url_sources(reachable: &ReachableAgent) -> Vec<Option<ToolKey<'_>>> {
    let gives_urls = |tool: &ToolKey| match tool {
        ToolKey::Builtin(builtin) => !builtin.runs_in_sandbox(),
        ToolKey::Custom(_) => true,
        ToolKey::Mcp { .. } | ToolKey::OtherMcp { .. } => false,
    };
    let tools = ToolKey::all_of(&reachable.config).into_iter().filter(gives_urls);
    tools.filter(|tool| reachable.level_of(*tool) > Level::Disabled).map(Some).chain([None]).collect()
}

fn takes_urls_from(reachable: &ReachableAgent, source: Option<ToolKey>) -> bool {
    let Some(options) = reachable.config.web_options(Builtin::WebFetch) else { return true };
    match source {
        Some(tool) => options.takes_urls_from(&tool.to_string(), matches!(tool, ToolKey::Custom(_))),
        None => options.takes_urls_from_user(),
    }
}
