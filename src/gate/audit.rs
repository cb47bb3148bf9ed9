//! The advice of Anthropic's secure-deployment guide, as far as files can show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::glob::Glob;
use super::project::{Declared, Deployed, Project, naming, through};
use super::reach::Reach;
use crate::api::agent::Builtin;
use crate::api::agent::tools::Tool;
use crate::api::environment::{Environment, Sandbox};
use crate::api::network::Network;
use crate::api::session::mount::{Access, MountParams};
use crate::permission::{Level, ToolKey};
use crate::wire::diagnostic::{Diagnostic, Place, Sentence, Severity};
use crate::wire::secrets::without_credentials;

const CHANGING_TOOLS: [Builtin; 3] = [Builtin::Bash, Builtin::Edit, Builtin::Write];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditRule {
    /// An environment is self-hosted, so you must isolate it yourself.
    SelfHosted,
    /// An environment's networking is unrestricted or not set.
    OpenNetwork,
    /// An environment can reach the package managers, and lists no packages.
    PackageManagers,
    /// An environment has `allow_mcp_servers` on.
    AnyMcpHost,
    /// A system prompt, an MCP URL or a repository seems to hold a credential.
    CredentialInFile,
    /// A web tool has no `allowed_domains`.
    OpenWeb,
    /// `bash`, `edit`, `write`, `web_fetch` or an MCP tool is on `always_allow`.
    UncheckedTool,
    /// The built-in toolset enables its tools by default.
    AllBuiltinTools,
    /// An MCP toolset enables its tools by default.
    AllMcpTools,
    /// An agent reads from the web or an MCP server, and has `bash`, `edit` or `write` on `always_allow`.
    UntrustedInput,
    /// A deployment attaches a memory store as `read_write`.
    WritableMemory,
    /// A deployment has no budget.
    NoBudget,
}

impl AuditRule {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Debug)]
pub struct Waiver {
    pub(super) rule: AuditRule,
    pub(super) file: Option<Glob>,
    pub(super) tool: Option<Glob>,
    pub(super) place: Place,
}

impl Waiver {
    fn covers(&self, advice: &Advice, file: &str) -> bool {
        let names_file = |glob: &Glob| glob.is_match(file) || glob.is_match(&format!("./{file}"));
        let names_tool = |glob: &Glob| advice.tool.as_ref().is_some_and(|tool| glob.is_match(tool));
        self.rule == advice.rule
            && self.file.as_ref().is_none_or(names_file)
            && self.tool.as_ref().is_none_or(names_tool)
    }
}

struct Advice {
    rule: AuditRule,
    field: String,
    tool: Option<String>,
    sentence: Sentence,
}

impl Advice {
    fn new(rule: AuditRule, field: impl Into<String>, sentence: Sentence) -> Self {
        Self { rule, field: field.into(), tool: None, sentence }
    }

    fn about(self, tool: ToolKey) -> Self {
        Self { tool: Some(tool.to_string()), ..self }
    }
}

/// The advice that is not waived, and a warning for each waiver that waives nothing.
pub fn audit(project: &Project, waivers: &[Waiver]) -> Vec<Diagnostic> {
    let mut audit = Audit { waivers, unused: waivers.iter().collect(), diagnostics: Vec::new() };
    audit.add(&project.environments, on_environment);
    audit.add(&project.agents, on_agent);
    audit.add(&project.deployments, on_deployment);
    for waiver in audit.unused {
        let sentence =
            Sentence::new("this waiver of {} waives nothing; correct it or remove it", [&waiver.rule.name()]);
        audit.diagnostics.push(Diagnostic::new(Severity::Warning, "unused_waiver", sentence, waiver.place.clone()));
    }
    audit.diagnostics
}

struct Audit<'a> {
    waivers: &'a [Waiver],
    unused: Vec<&'a Waiver>,
    diagnostics: Vec<Diagnostic>,
}

impl Audit<'_> {
    fn add<T>(&mut self, resources: &[Declared<T>], advise: fn(&T) -> Vec<Advice>) {
        for resource in resources {
            for advice in advise(&resource.body) {
                self.unused.retain(|waiver| !waiver.covers(&advice, &resource.key));
                if self.waivers.iter().any(|waiver| waiver.covers(&advice, &resource.key)) {
                    continue;
                }
                let Advice { rule, field, tool, sentence } = advice;
                let diagnostic =
                    resource.diagnostic(Severity::Advice, &rule.name(), sentence, resource.file.place(&field));
                self.diagnostics.push(Diagnostic { tool, ..diagnostic });
            }
        }
    }
}

fn on_environment(environment: &Environment) -> Vec<Advice> {
    let advice = |rule, field: &str, words| Advice::new(rule, field, Sentence::new(words, []));
    let limited = match environment.sandbox() {
        Sandbox::Cloud(Network::Limited(limited)) => limited,
        Sandbox::Cloud(Network::Unrestricted) => {
            let words =
                "its sandbox can send data to any host. Make its networking limited, and list the hosts that it needs";
            return vec![advice(AuditRule::OpenNetwork, "config.networking.type", words)];
        }
        Sandbox::SelfHosted => {
            let words =
                "its isolation and its firewall are yours to build. Use the cloud unless the work must stay with you";
            return vec![advice(AuditRule::SelfHosted, "config.type", words)];
        }
    };
    let mut all = Vec::new();
    if limited.allow_package_managers && !environment.has_packages() {
        let words = "it lists no packages, yet opens the package hosts, some of which take uploads from anyone. List only \
                     the registries that it needs";
        all.push(advice(AuditRule::PackageManagers, "config.networking.allow_package_managers", words));
    }
    if limited.allow_mcp_servers {
        let words = "an agent can declare an MCP server on any host. Turn this off, and list the hosts of your servers";
        all.push(advice(AuditRule::AnyMcpHost, "config.networking.allow_mcp_servers", words));
    }
    all
}

fn on_agent(reach: &Reach) -> Vec<Advice> {
    let mut all = credentials(reach);
    all.extend(open_web_tools(reach));
    all.extend(unchecked_tools(reach));
    all.extend(open_toolsets(reach));
    all.extend(untrusted_input(reach));
    all
}

fn credentials(reach: &Reach) -> Vec<Advice> {
    let agent = &reach.own.config;
    let urls = agent.mcp_servers.iter().enumerate();
    let urls = urls.map(|(index, server)| (format!("mcp_servers.{index}.url"), server.url()));
    let texts = urls.chain(agent.system.as_deref().map(|text| ("system".into(), text)));
    let advice = |(field, _): (String, _)| {
        let sentence = Sentence::new("{} seems to hold a credential. Keep it in a vault", [&field]);
        Advice::new(AuditRule::CredentialInFile, field, sentence)
    };
    texts.filter(|(_, text)| without_credentials(text) != *text).map(advice).collect()
}

fn open_web_tools(reach: &Reach) -> impl Iterator<Item = Advice> {
    let is_open = |tool: &Builtin| reach.sites(&reach.own, *tool).allowed().is_none();
    reach.own.web_tools().filter(is_open).map(ToolKey::Builtin).map(|tool| {
        let sentence = Sentence::new("{} can read any site. Give it {}, or disable it", [&tool, &"allowed_domains"]);
        Advice::new(AuditRule::OpenWeb, tool.entry_in(&reach.own.config), sentence).about(tool)
    })
}

fn unchecked_tools(reach: &Reach) -> impl Iterator<Item = Advice> {
    let is_risky = |tool: &ToolKey| match tool {
        ToolKey::Builtin(tool) => CHANGING_TOOLS.contains(tool) || *tool == Builtin::WebFetch,
        ToolKey::Mcp { .. } | ToolKey::OtherMcp { .. } => true,
        ToolKey::Custom(_) => false,
    };
    let risky = ToolKey::all_of(&reach.own.config).into_iter().filter(is_risky);
    risky.filter(|tool| reach.own.level_of(*tool) == Level::AlwaysAllow).map(|tool| {
        let words = " runs with no check. Use {}, or {} if a call cannot be undone";
        let sentence = naming(tool).then(Sentence::new(words, [&Level::Auto, &Level::AlwaysAsk]));
        Advice::new(AuditRule::UncheckedTool, tool.field_in(&reach.own.config), sentence).about(tool)
    })
}

fn open_toolsets(reach: &Reach) -> impl Iterator<Item = Advice> {
    reach.own.config.tools.iter().enumerate().filter_map(|(index, tool)| {
        let field = format!("tools.{index}.default_config.enabled");
        let fix = Sentence::new(". Set {}, and enable the ones that it needs", [&"default_config.enabled: false"]);
        match tool {
            Tool::AgentToolset { default_config, .. } if default_config.enabled => {
                let sentence = Sentence::new("each built-in tool is on unless it is turned off", []);
                Some(Advice::new(AuditRule::AllBuiltinTools, field, sentence.then(fix)))
            }
            Tool::McpToolset { default_config, mcp_server_name: server, .. } if default_config.enabled => {
                let sentence = Sentence::new("it gets any tool that the server \"{}\" adds later", [server]);
                Some(Advice::new(AuditRule::AllMcpTools, field, sentence.then(fix)).about(ToolKey::OtherMcp { server }))
            }
            _ => None,
        }
    })
}

/// What one agent of a session reads can be passed on to another, so the whole reach counts.
fn untrusted_input(reach: &Reach) -> Option<Advice> {
    let reads_outside_text = |tool: &ToolKey| match tool {
        ToolKey::Builtin(tool) => !tool.runs_in_sandbox(),
        ToolKey::Mcp { .. } | ToolKey::OtherMcp { .. } => true,
        ToolKey::Custom(_) => false,
    };
    let mut readers = reach.tools().into_iter().filter(reads_outside_text);
    let reader = readers.find(|tool| reach.loosest(*tool).0 > Level::Disabled)?;
    let actor =
        CHANGING_TOOLS.map(ToolKey::Builtin).into_iter().find(|tool| reach.loosest(*tool).0 == Level::AlwaysAllow)?;
    let reachable = reach.loosest(actor).1;
    let sentence = Sentence::new("text from {} can steer {}, which runs with no check", [&reader, &actor])
        .then(through(reachable))
        .then(Sentence::new(". Have it checked, or keep reading and acting in different sessions", []));
    let field = if reachable.id == reach.own.id { actor.field_in(&reachable.config) } else { "multiagent".into() };
    Some(Advice::new(AuditRule::UntrustedInput, field, sentence).about(actor))
}

fn on_deployment(Deployed { deployment, .. }: &Deployed) -> Vec<Advice> {
    let mut all = Vec::new();
    for (index, mount) in deployment.resources.iter().enumerate() {
        match mount {
            MountParams::MemoryStore { access: None | Some(Access::ReadWrite), .. } => {
                let words =
                    "what one run writes to this memory store, later runs trust. Make it {} unless it must write";
                let sentence = Sentence::new(words, [&"read_only"]);
                all.push(Advice::new(AuditRule::WritableMemory, format!("resources.{index}.access"), sentence));
            }
            MountParams::GithubRepository { authorization_token: Some(token), .. } if !token.is_empty => {
                let field = format!("resources.{index}.authorization_token");
                let sentence = Sentence::new("{} is written in the file. Set it through the API", [&field]);
                all.push(Advice::new(AuditRule::CredentialInFile, field, sentence));
            }
            _ => {}
        }
    }
    if deployment.budget.is_none() {
        let sentence = Sentence::new("nothing caps what a run can spend. Give it a {}", [&"budget"]);
        all.push(Advice::new(AuditRule::NoBudget, "budget", sentence));
    }
    all
}
