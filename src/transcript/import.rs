//! Turns a transcript into the text of fixture files.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::agents::SessionAgents;
use super::client::client_moves;
use super::recording::Transcript;
use super::script::{ScenarioDraft, script};
use crate::api::agent::{Agent, SessionAgent, review};
use crate::api::environment::Environment;
use crate::api::record::Resource;
use crate::model;
use crate::project::{SourceFile, stem};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::id::Id;
use crate::wire::limits::DOCUMENT_BYTES;
use crate::wire::pattern::Compiler;
use crate::wire::redact::redact_for_a_file;
use crate::wire::secrets::{REMOVED, without_credentials};

/// Well below the limits of a fixture file, on its size and on its values.
const BYTES_IN_A_FILE: usize = 512 * 1024;

pub struct Import {
    /// What the files are called: the transcript's name, made safe.
    name: String,
    /// The YAML of each, as an item of a list.
    scenarios: Vec<String>,
    agents: SessionAgents,
    is_self_hosted: bool,
    /// What its user should know.
    pub notes: Vec<String>,
}

impl Import {
    pub fn of(mut transcript: Transcript, agent: Option<&SessionAgent>) -> Result<Self, Diagnostic> {
        let mut agents = SessionAgents::of(&transcript, agent);
        let recorded = transcript.events.iter_mut().map(|event| &mut event.json);
        let all = recorded.chain(&mut agents.members).chain([&mut agents.primary]);
        let has_hidden_a_secret = redact_for_a_file(all);
        agents.session_agent().and_then(|agent| review(&agent)).map_err(|error| transcript.bad_agent(&error))?;

        let name = file_name(&transcript.path);
        let drafts = script(&transcript, &client_moves(&transcript), &name);
        let scenarios = drafts.iter().map(|draft| checked_yaml(draft, &transcript)).collect::<Result<_, _>>()?;
        let notes = notes(&transcript, has_hidden_a_secret);
        Ok(Self { name, scenarios, agents, is_self_hosted: transcript.is_self_hosted, notes })
    }

    /// One list.
    pub fn scenarios(&self) -> String {
        self.scenarios.concat()
    }

    pub fn agent_id(&self) -> Id {
        self.agents.id.unwrap_or_else(|| Id::derived(Agent::PREFIX, self.name.as_bytes()))
    }

    pub fn environment_id(&self) -> Id {
        Id::derived(Environment::PREFIX, self.name.as_bytes())
    }

    /// Each with its path in a fixtures folder.
    pub fn files(&self) -> Result<Vec<(PathBuf, String)>, String> {
        let name = &self.name;
        let mut files = Vec::new();
        let member_file = |index: usize| format!("{name}-subagent-{}.yaml", index + 1);
        for (index, body) in self.agents.members.iter().enumerate() {
            files.push((format!("agents/{}", member_file(index)), yaml(body)?));
        }
        let mut primary = self.agents.primary.clone();
        primary["id"] = json!(self.agent_id());
        let refer = |member: Option<usize>| match member {
            Some(index) => json!(format!("./{}", member_file(index))),
            None => json!({ "type": "self" }),
        };
        if let Some(roster) = self.agents.roster(refer) {
            primary["multiagent"] = json!(roster);
        }
        files.push((format!("agents/{name}.yaml"), yaml(&primary)?));

        let kind = if self.is_self_hosted { "self_hosted" } else { "cloud" };
        files.push((format!("environments/{name}.yaml"), yaml(&json!({ "name": name, "config": { "type": kind } }))?));
        for (text, number) in self.scenario_files().into_iter().zip(1..) {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            files.push((format!("scenarios/{name}{suffix}.yaml"), text));
        }
        Ok(files.into_iter().map(|(path, text)| (path.into(), text)).collect())
    }

    fn scenario_files(&self) -> Vec<String> {
        let mut files: Vec<String> = Vec::new();
        for scenario in &self.scenarios {
            match files.last_mut() {
                Some(file) if file.len() + scenario.len() <= BYTES_IN_A_FILE => file.push_str(scenario),
                _ => files.push(scenario.clone()),
            }
        }
        files
    }
}

fn file_name(transcript: &Path) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    let name: String = without_credentials(&stem(transcript)).chars().map(safe).take(60).collect();
    match name.trim_matches('-') {
        name if name.is_empty() || name.eq_ignore_ascii_case("readme") => "session".into(),
        name => name.into(),
    }
}

/// It is read back as a fixture would be, so that nothing is written that would not load.
fn checked_yaml(draft: &ScenarioDraft, transcript: &Transcript) -> Result<String, Diagnostic> {
    let unscriptable = |cause: &str| transcript.unscriptable(draft.line, cause);
    let text = yaml(&[draft]).map_err(|cause| unscriptable(&cause))?;
    if text.len() > DOCUMENT_BYTES {
        return Err(unscriptable(&format!("a fixture file may have at most {DOCUMENT_BYTES} bytes")));
    }
    let source =
        SourceFile::parse(Path::new("scenario.yaml"), &text).map_err(|error| unscriptable(&error.to_string()))?;
    model::parse(&source.value, &mut Compiler::for_a_file()).map_err(|error| unscriptable(&error.cause()))?;
    Ok(text)
}

fn yaml(value: &impl Serialize) -> Result<String, String> {
    serde_saphyr::to_string(value).map_err(|error| error.to_string())
}

fn notes(transcript: &Transcript, has_hidden_a_secret: bool) -> Vec<String> {
    let sometimes = [
        has_hidden_a_secret.then(|| format!("what looked like a credential is now {REMOVED}")),
        transcript
            .ends_mid_turn()
            .then(|| "the transcript ends mid-turn, so the last scenario has only its start".into()),
        transcript
            .has_async_tools
            .then(|| "create the session with async_tools enabled, as the recorded one was".into()),
        transcript.has_budget().then(|| "create the session with a budget, as the recorded one was".into()),
    ];
    let always =
        "the output holds the session's text: messages, tool inputs and results. Read it before you share it".into();
    let set_aside = transcript.set_aside.iter().map(|what| format!("set aside: {what}"));
    [always].into_iter().chain(sometimes.into_iter().flatten()).chain(set_aside).collect()
}
