//! The model that makes a turn up from the session's own agent, where a test has scripted none.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::input::{builtin_input, input_for_a_prompt};
use super::prompt::Prompt;
use super::roles::{MCP_TOOL, subagents_of};
use super::scenario::parse;
use super::scripted::{Model, ModelResponse, ModelWarning, ScriptedModel};
use crate::api::agent::tools::Tool;
use crate::api::agent::{AgentConfig, Builtin};
use crate::permission::{Resolution, ToolName, resolve};
use crate::wire::id::IdSource;
use crate::wire::json::RawJson;
use crate::wire::pattern::Compiler;

const MOST_CUSTOM_CALLS: usize = 20;
const MOST_SUBAGENTS: usize = 3;
const MOST_FILES: usize = 10;
/// A saved turn matches a message by this much of its start.
const MATCHED_CHARS: usize = 200;
/// They change nothing, so a worker may really run them.
const LOOKUPS: [Builtin; 4] = [Builtin::Glob, Builtin::Grep, Builtin::WebSearch, Builtin::Read];
/// A rough figure for the service's own instructions.
const TOKENS_OF_THE_SERVICE: usize = 3000;
const CHARS_PER_TOKEN: usize = 4;

static IN_THE_OUTPUT_FOLDER: LazyLock<Regex> = LazyLock::new(|| file_pattern(r"\boutputs/"));
static AFTER_A_VERB: LazyLock<Regex> = LazyLock::new(|| {
    file_pattern(
        r"(?i:\b(?:write|save|create|produce|generate|export|output)\b)(?:[^.\n]{0,80}?\b(?:to|as|in|into|named|called))? (?:an? |the )?[`'\x22]?",
    )
});

fn file_pattern(ahead: &str) -> Regex {
    let name = r"([A-Za-z0-9_][A-Za-z0-9_-]{0,80}\.(?:md|txt|csv|tsv|json|html|xml|ya?ml|py|js|ts|sql|svg|png|pdf|xlsx|docx|pptx))\b";
    Regex::new(&format!("{ahead}{name}")).expect("a test uses it")
}

/// Follows the test's scripts where it has any.
pub struct ImprovisingModel<'a>(pub ScriptedModel<'a>);

impl Model for ImprovisingModel<'_> {
    fn respond(&self, prompt: &Prompt) -> ModelResponse {
        match self.0.scripted_response(prompt) {
            Some(response) => response,
            None if prompt.joins_a_request => ModelResponse::default(),
            None => ImprovisedTurn::new(prompt).into_response(),
        }
    }
}

struct ImprovisedTurn<'a> {
    prompt: &'a Prompt<'a>,
    chance: IdSource,
    /// The custom tools for which no input was found.
    left_out: Vec<String>,
}

impl<'a> ImprovisedTurn<'a> {
    fn new(prompt: &'a Prompt<'a>) -> Self {
        let digest = Sha256::new().chain_update(prompt.seed.to_le_bytes()).chain_update(prompt.text).finalize();
        let seed = digest.iter().fold(0, |seed: u64, byte| seed << 8 | u64::from(*byte));
        Self { prompt, chance: IdSource::new(seed), left_out: Vec::new() }
    }

    fn into_response(mut self) -> ModelResponse {
        let (text, agent) = (self.prompt.text, self.prompt.agent);
        let mut steps = self.calls_of(&agent.primary.config);
        for (name, subagent) in subagents_of(agent, "").into_iter().take(MOST_SUBAGENTS) {
            let mut own = self.calls_of(subagent);
            own.push(json!({ "say": "My part is done." }));
            self.add_usage(&mut own, subagent);
            steps.push(json!({ "delegate": [{ "agent": name, "message": "Please take on your part of this.", "steps": own }] }));
        }
        let mut last = json!({ "say": "I have finished what you asked for." });
        let files = output_files(text, agent.primary.config.system.as_deref().unwrap_or_default());
        if !files.is_empty() {
            last["files"] = files.into();
        }
        steps.push(last);
        self.add_usage(&mut steps, &agent.primary.config);

        let start: String = text.chars().take(MATCHED_CHARS).collect();
        let conditions = json!({ "agent": agent.primary.config.name, "message": start });
        let document = json!({ "name": "improvised", "match": conditions, "steps": steps });
        match parse(&document, &mut Compiler::for_a_file()).map(|mut scenarios| scenarios.remove(0)) {
            Ok(scenario) => {
                let warning = (!self.left_out.is_empty()).then_some(ModelWarning::NoInputFits(self.left_out));
                ModelResponse {
                    steps: scenario.steps.clone(),
                    scenario: None,
                    improvised: Some(RawJson::of(&document)),
                    warning,
                }
            }
            Err(error) => ModelResponse::unplayable(error.cause()),
        }
    }

    /// One step for each, as a model works that waits for a result before it goes on.
    fn calls_of(&mut self, agent: &AgentConfig) -> Vec<Value> {
        let is_enabled = |name: &str| resolve(agent, ToolName::parse(name)).1 != Resolution::NotEnabled;
        let is_custom =
            |name: &str| agent.tools.iter().any(|tool| matches!(tool, Tool::Custom { name: own, .. } if own == name));
        let has = |tool: &Builtin| is_enabled(tool.name()) && !is_custom(tool.name());
        let lookups: Vec<Builtin> = LOOKUPS.into_iter().filter(has).collect();
        let lookup = lookups.get(self.chance.number() as usize % lookups.len().max(1)).copied();
        let builtins = lookup.into_iter().chain(Some(Builtin::Bash).filter(has));
        let mut calls: Vec<(String, Value)> = builtins.map(|tool| (tool.name().into(), builtin_input(tool))).collect();

        let mut custom = Vec::new();
        for tool in &agent.tools {
            match tool {
                Tool::McpToolset { configs, mcp_server_name: server, .. } => {
                    let names = configs.iter().map(|config| config.name.as_str()).chain([MCP_TOOL]);
                    let name = names.map(|name| format!("{server}/{name}")).find(|name| is_enabled(name));
                    calls.extend(name.map(|name| (name, json!({}))));
                }
                Tool::Custom { name, input_schema, .. } => custom.push((name, input_schema)),
                Tool::AgentToolset { .. } => {}
            }
        }
        custom.sort_by_cached_key(|(name, _)| !self.prompt.text.contains(*name));
        for (name, schema) in custom.into_iter().take(MOST_CUSTOM_CALLS) {
            match input_for_a_prompt(&schema.value(), self.prompt.text) {
                Some(input) => calls.push((name.clone(), input)),
                None if self.left_out.contains(name) => {}
                None => self.left_out.push(name.clone()),
            }
        }
        calls.into_iter().map(|(tool, input)| json!({ "calls": [{ "tool": tool, "input": input }] })).collect()
    }

    /// Each request reads the instructions, the tools, the prompt and all that came since.
    fn add_usage(&mut self, steps: &mut [Value], agent: &AgentConfig) {
        let chars = agent.system.as_ref().map_or(0, String::len)
            + RawJson::of(&agent.tools).text().len()
            + self.prompt.text.len();
        let mut input_tokens = TOKENS_OF_THE_SERVICE + chars / CHARS_PER_TOKEN;
        for step in steps {
            let output_tokens = 60 + self.chance.number() as usize % 300;
            step["usage"] = json!({ "input_tokens": input_tokens, "output_tokens": output_tokens });
            input_tokens += 2 * output_tokens;
        }
    }
}

/// Those that the prompt tells the agent to write, and those that it or the instructions place in the output folder.
fn output_files(prompt: &str, system: &str) -> Vec<Value> {
    let mut names: Vec<&str> = Vec::new();
    for (pattern, text) in [(&IN_THE_OUTPUT_FOLDER, prompt), (&AFTER_A_VERB, prompt), (&IN_THE_OUTPUT_FOLDER, system)] {
        for (_, [name]) in pattern.captures_iter(text).map(|found| found.extract()) {
            if !names.contains(&name) && names.len() < MOST_FILES {
                names.push(name);
            }
        }
    }
    let content = |name: &str| match name.rsplit('.').next() {
        Some("json" | "yaml" | "yml") => "{\"status\": \"done\"}\n",
        Some("csv") => "name,value\nexample,1\n",
        Some("html") => "<!doctype html>\n<title>Result</title>\n<p>The work is done.</p>\n",
        _ => "The work is done.\n",
    };
    names.into_iter().map(|name| json!({ "name": name, "content": content(name) })).collect()
}
