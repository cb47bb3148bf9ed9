//! A session of the engine's that moves only when it is told to, and one thread at a time.

use std::sync::Arc;

use serde_json::{Value, json};

use super::fields::Ids;
use crate::api::agent::SessionAgent;
use crate::api::agent::model::Switch;
use crate::api::environment::{Environment, Sandbox};
use crate::api::network::Network;
use crate::api::record::{Metadata, Record, Resource};
use crate::api::session::SessionSpec;
use crate::api::session::client_event::{ClientEvent, check_events};
use crate::api::session::event_type::EventType;
use crate::engine;
use crate::engine::moves::{Progress, announce_session_idle, move_run, move_thread, requeue, take_in_events};
use crate::engine::{Author, Context, Host, PRIMARY, Session, Settings, Setup, ThreadIndex, holds, lifecycle};
use crate::model::{Scenario, ScriptedModel};
use crate::transcript::client::Action;
use crate::transcript::event::Recorded;
use crate::transcript::recording::Transcript;
use crate::transcript::thread_key::ThreadKey;
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::id::IdSource;
use crate::wire::json::Object;
use crate::wire::time::Timestamp;

/// What a client can send, by the event's type. Any other key shows as a difference.
const SENT_KEYS: [(&str, &[&str]); 7] = [
    ("user.message", &["content"]),
    ("system.message", &["content"]),
    ("user.define_outcome", &["description", "rubric", "max_iterations"]),
    ("user.interrupt", &["session_thread_id"]),
    ("user.tool_confirmation", &["tool_use_id", "result", "deny_message"]),
    ("user.custom_tool_result", &["custom_tool_use_id", "content", "is_error"]),
    ("user.tool_result", &["tool_use_id", "content", "is_error"]),
];

/// The title and the metadata that a session began with are unknown. With this for both, any update is a change.
const UNKNOWN: &str = "(not in the transcript)";

pub struct Replay {
    session: Session,
    setup: Setup,
    /// One for each prompt.
    scenarios: Vec<Arc<Scenario>>,
    /// Those of them that can be next.
    due_scenarios: Vec<Arc<Scenario>>,
    prompts_sent: usize,
    /// How much of the session's log has been given out.
    entries_read: usize,
}

impl Replay {
    pub fn new(transcript: &Transcript, agent: SessionAgent, scenarios: Vec<Arc<Scenario>>) -> ApiResult<Self> {
        let mut ids = IdSource::new(1);
        let spec = SessionSpec {
            async_tools: if transcript.has_async_tools { Switch::Enabled } else { Switch::Disabled },
            budget: decode(&first_budget(transcript))?,
            title: Some(UNKNOWN.into()),
            ..SessionSpec::new(agent, ids.next(Environment::PREFIX))
        };
        let metadata = Metadata::from([(UNKNOWN.into(), UNKNOWN.into())]);
        let record = Record::new(ids.next(SessionSpec::PREFIX), Timestamp(0), metadata, spec)?;
        let sandbox =
            if transcript.is_self_hosted { Sandbox::SelfHosted } else { Sandbox::Cloud(Network::Unrestricted) };
        let session = Session::new(record, sandbox, ids);
        Ok(Self {
            session,
            setup: Setup::default(),
            scenarios,
            due_scenarios: Vec::new(),
            prompts_sent: 0,
            entries_read: 0,
        })
    }

    pub fn settings(&mut self) -> &mut Settings {
        &mut self.setup.settings
    }

    /// Does what the client did. Nothing follows from it until the next move.
    pub fn act(&mut self, action: Action, event: &Recorded, ids: &Ids) -> ApiResult<()> {
        match action {
            Action::Tell => self.tell(event, ids),
            Action::Answer { .. } | Action::Interrupt => {
                let events = vec![sent_event(event, ids)?];
                let accepted = self.with(|session, cx| engine::accept(session, events, Author::Worker, cx));
                accepted.map(drop).map_err(|refusal| refusal.error)
            }
            Action::Update => {
                let update = decode(&update_body(event, &self.session.record.metadata))?;
                self.with(|session, cx| lifecycle::update(session, update, cx))
            }
            Action::ArchiveThread => {
                let thread = self.session.find_thread(ids.played(event.text("session_thread_id")))?;
                self.with(|session, cx| lifecycle::archive_thread(session, thread, cx))
            }
            Action::Archive => self.with(lifecycle::archive),
            Action::Delete => self.with(lifecycle::delete),
        }
    }

    /// When it was sent is not recorded, so neither is whether the session was then in a state to accept it.
    fn tell(&mut self, event: &Recorded, ids: &Ids) -> ApiResult<()> {
        let sent = [sent_event(event, ids)?];
        check_events("events", &sent)?;
        let [sent] = sent;
        self.prompts_sent += usize::from(sent.is_prompt());
        // Only the scenarios that can be next, so that a long transcript takes no longer for each prompt.
        let next = self.session.prompts() as usize..self.prompts_sent;
        self.due_scenarios = self.scenarios.get(next).unwrap_or_default().to_vec();
        self.with(|session, cx| requeue(session, sent, cx));
        Ok(())
    }

    /// Each of the four moves says whether it did anything.
    pub fn take_in_events(&mut self) -> bool {
        self.makes_progress(take_in_events)
    }

    pub fn move_lane(&mut self, thread_key: ThreadKey) -> bool {
        self.thread_of(thread_key)
            .is_some_and(|thread| self.makes_progress(|session, cx| move_thread(session, thread, cx)))
    }

    pub fn move_run(&mut self, id: &str) -> bool {
        self.makes_progress(|session, cx| move_run(session, id, cx))
    }

    pub fn announce_idle(&mut self) -> bool {
        self.makes_progress(|session, cx| {
            announce_session_idle(session, cx);
            Progress::Waiting
        })
    }

    pub fn release_call(&mut self, id: &str) {
        holds::release_call(&mut self.session, id);
    }

    /// Moves a subagent until the primary has that many of its replies to receive, or it can go no further.
    pub fn bring_replies(&mut self, thread_key: ThreadKey, count: usize) {
        let Some(thread) = self.thread_of(thread_key) else { return };
        while self.session.reports_waiting(thread) < count && self.move_lane(thread_key) {}
    }

    /// Plays whatever an idle session would still do by itself.
    pub fn play_on_if_idle(&mut self) {
        if self.session.thread_indexes().all(|thread| !self.session.is_thread_active(thread)) {
            self.with(engine::advance);
        }
    }

    pub fn has_new_events(&self) -> bool {
        self.session.log(PRIMARY).entries().len() > self.entries_read
    }

    /// An event's line is its place in the log.
    pub fn new_events(&mut self) -> Vec<Recorded> {
        let entries = self.session.log(PRIMARY).entries();
        let start = std::mem::replace(&mut self.entries_read, entries.len());
        (start..entries.len()).map(|index| Recorded { line: index + 1, json: entries[index].json.value() }).collect()
    }

    fn thread_of(&self, thread_key: ThreadKey) -> Option<ThreadIndex> {
        match thread_key {
            ThreadKey::Primary => Some(PRIMARY),
            ThreadKey::Subagent(number) => self.session.subagent(number),
            ThreadKey::Run(_) => None,
        }
    }

    fn makes_progress(&mut self, make_move: impl FnOnce(&mut Session, &mut Context) -> Progress) -> bool {
        if self.session.is_thread_terminated(PRIMARY) {
            return false;
        }
        let before = self.session.log(PRIMARY).entries().len();
        self.with(make_move) == Progress::Moved || self.session.log(PRIMARY).entries().len() > before
    }

    /// No time passes, and no effect concerns the log.
    fn with<T>(&mut self, act: impl FnOnce(&mut Session, &mut Context) -> T) -> T {
        let mut cx = Context {
            now: Timestamp(0),
            setup: &self.setup,
            has_stream: false,
            wants_previews: false,
            model: &ScriptedModel { scenarios: &self.due_scenarios },
            host: &mut NoWorkspace,
            effects: Vec::new(),
        };
        act(&mut self.session, &mut cx)
    }
}

/// If an update comes before any usage event shows the budget, one that differs from any other stands in.
fn first_budget(transcript: &Transcript) -> Value {
    let shows_budget = |event: &&Recorded| event.is_known() && event.json.get("budget").is_some();
    match transcript.events.iter().find(shows_budget) {
        None => Value::Null,
        Some(usage) if usage.event_type() == Some(EventType::SessionUsage) => usage.json["budget"].clone(),
        Some(_) => json!({ "type": "limit", "max_list_cost": { "amount": u32::MAX.to_string(), "currency": "USD" } }),
    }
}

fn sent_event(event: &Recorded, ids: &Ids) -> ApiResult<ClientEvent> {
    let keys = SENT_KEYS.iter().filter(|(kind, _)| *kind == event.kind()).flat_map(|(_, keys)| *keys);
    let mut sent = Object::from_iter([("type".into(), event.kind().into())]);
    for key in keys {
        match event.json.get(key) {
            Some(Value::String(id)) if key.ends_with("_id") => sent.insert((*key).into(), ids.played(id).into()),
            Some(value) => sent.insert((*key).into(), value.clone()),
            None => None,
        };
    }
    decode(&sent.into())
}

/// The event has the fields that changed. With none, the metadata was cleared.
fn update_body(event: &Recorded, old_metadata: &Metadata) -> Value {
    let mut body = Object::new();
    for key in ["title", "budget"] {
        body.extend(event.json.get(key).map(|value| (key.into(), value.clone())));
    }
    if let Some(agent) = event.json.get("agent") {
        body.insert("agent".into(), json!({ "tools": agent["tools"], "mcp_servers": agent["mcp_servers"] }));
    }
    if body.is_empty() || event.json.get("metadata").is_some() {
        let mut patch: Object = old_metadata.keys().map(|key| (key.clone(), Value::Null)).collect();
        patch.extend(event.json["metadata"].as_object().cloned().unwrap_or_default());
        body.insert("metadata".into(), patch.into());
    }
    body.into()
}

struct NoWorkspace;

impl Host for NoWorkspace {}
