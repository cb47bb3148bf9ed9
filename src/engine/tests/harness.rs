//! Plays a scenario and a client's moves against the engine, in process and on a clock of its own.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::transcript::Transcript;
use crate::api::agent::model::Switch;
use crate::api::agent::multiagent::{Advisor, Multiagent, Pool};
use crate::api::agent::{Agent, AgentCreate, AgentReference, SessionAgent, ThreadAgent};
use crate::api::environment::{Environment, Sandbox};
use crate::api::record::{Record, Resource};
use crate::api::session::SessionSpec;
use crate::api::session::client_event::SendEvents;
use crate::engine::context::Host;
use crate::engine::{
    Accepted, AnswerKind, Author, Context, Effect, EngineWarning, EvaluatorRequest, PRIMARY, Refusal, Session,
    Settings, Setup, lifecycle, view,
};
use crate::model::{Model, Scenario, ScriptedModel};
use crate::permission::Fallback;
use crate::permission::auto::{Judgement, RuleFile, Verdict};
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::id::{Id, IdSource};
use crate::wire::pattern::Compiler;
use crate::wire::time::Timestamp;
use crate::{engine, model};

/// The session to play. Texts are YAML, as users write them.
///
/// The agent has the built-in tools, an MCP server `hub`, and two custom tools: `lookup` with no policy, and
/// `refund`. Its roster has one agent, `Helper`, with the same tools. It has an advisor, and workflows.
#[derive(Debug, Clone)]
pub struct Plan {
    /// For all the agent's tools but `lookup`.
    pub policy: &'static str,
    pub helper_policy: &'static str,
    /// Replaces the agent's tools.
    pub tools: Option<&'static str>,
    /// Replaces the agent and its roster.
    pub agent: Option<SessionAgent>,
    /// One or a list. With none, `@call` lines make the calls.
    pub scenario: String,
    pub rules: &'static str,
    pub settings: String,
    pub fallback: Fallback,
    pub is_self_hosted: bool,
    pub has_async_tools: bool,
    pub budget_cents: Option<u64>,
}

impl Plan {
    pub fn new(policy: &'static str, scenario: &str) -> Self {
        Self {
            policy,
            helper_policy: "always_ask",
            tools: None,
            agent: None,
            scenario: scenario.into(),
            rules: "[]",
            settings: "{}".into(),
            fallback: Fallback::BuiltinRules,
            is_self_hosted: false,
            has_async_tools: false,
            budget_cents: None,
        }
    }

    pub fn start(self) -> Harness {
        let mut ids = IdSource::new(1);
        let helper = agent(&mut ids, "Helper", tools(self.helper_policy));
        let primary = agent(&mut ids, "Lead", self.tools.map_or_else(|| tools(self.policy), yaml));
        let pool = |inline_agents| Pool::Enabled { inline_agents, predefined_agents: vec![helper.clone()] };
        let advisor = Advisor::Enabled { model: "claude-opus-4-8".into() };
        let roster =
            Multiagent::Members { advisor, subagents: pool(Switch::Disabled), workflows: pool(Switch::Enabled) };
        let spec = SessionSpec {
            async_tools: if self.has_async_tools { Switch::Enabled } else { Switch::Disabled },
            budget: self.budget_cents.map(|cents| decode(&budget(cents)).unwrap()),
            ..SessionSpec::new(
                self.agent.unwrap_or(SessionAgent { primary, multiagent: Some(Box::new(roster)) }),
                ids.next(Environment::PREFIX),
            )
        };
        let now = Timestamp(0);
        let record = Record::new(ids.next(SessionSpec::PREFIX), now, Default::default(), spec).unwrap();
        let rules: RuleFile = decode(&json!({ "rules": yaml(self.rules) })).unwrap();
        let setup = Setup {
            settings: Settings::default().patched(&yaml(&self.settings)).unwrap(),
            rules: rules.compile(&mut Compiler::for_a_file()).unwrap(),
            fallback: self.fallback,
            seed: 7,
        };
        let scenarios = if self.scenario.is_empty() {
            Vec::new()
        } else {
            model::parse(&yaml(&self.scenario), &mut Compiler::for_a_file()).unwrap()
        };
        Harness {
            session: Session::new(
                record,
                if self.is_self_hosted { Sandbox::SelfHosted } else { Sandbox::Cloud(Default::default()) },
                ids.fork(),
            ),
            setup,
            now,
            scenarios,
            model: None,
            host: TestHost::default(),
            webhooks: Vec::new(),
            accepted_sends: Vec::new(),
            timers: BTreeSet::new(),
            evaluations: Vec::new(),
            transcript: Transcript::default(),
        }
    }
}

#[derive(Default)]
pub struct TestHost {
    pub refusal: Option<&'static str>,
}

impl Host for TestHost {
    fn admit_output(&self, _: usize) -> Result<(), String> {
        self.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
    }
}

pub struct Harness {
    pub session: Session,
    pub setup: Setup,
    pub now: Timestamp,
    pub scenarios: Vec<Arc<Scenario>>,
    /// Takes the place of the scenarios.
    pub model: Option<&'static dyn Model>,
    pub host: TestHost,
    /// The types of those that were due.
    pub webhooks: Vec<&'static str>,
    /// The sends that the engine took.
    pub accepted_sends: Vec<Vec<Value>>,
    /// The times at which the engine has asked to be woken. It is advanced at no others.
    timers: BTreeSet<Timestamp>,
    evaluations: Vec<EvaluatorRequest>,
    transcript: Transcript,
}

impl Harness {
    /// Each move after a `>`, and below it the events that it led to.
    pub fn transcript(&self) -> String {
        self.transcript.to_string()
    }

    /// The session's events, as a client would export them.
    pub fn history(&self) -> Vec<Value> {
        self.session.log(PRIMARY).entries().iter().map(|entry| entry.json.value()).collect()
    }

    /// Starts the transcript afresh, for a test whose point comes later.
    pub fn forget_transcript(&mut self) -> &mut Self {
        self.transcript.clear();
        self
    }

    /// The id of the session's nth call, from 1. The transcript names it `call1`.
    pub fn call(&self, number: usize) -> Id {
        view::decisions(&self.session).nth(number - 1).expect("there is no such call").event_id
    }

    /// From 1 for the first subagent.
    pub fn thread(&self, number: usize) -> Id {
        self.session.threads.iter().nth(number).expect("there is no such thread").id
    }

    pub fn say(&mut self, text: &str) -> &mut Self {
        self.send([message(text)])
    }

    pub fn allow(&mut self, call: usize) -> &mut Self {
        self.send([self.answer(call, AnswerKind::Confirmation)])
    }

    pub fn deny(&mut self, call: usize, why: Option<&str>) -> &mut Self {
        let id = self.call(call);
        self.send([json!({"type": "user.tool_confirmation", "tool_use_id": id, "result": "deny", "deny_message": why})])
    }

    pub fn give_result(&mut self, call: usize, kind: AnswerKind) -> &mut Self {
        self.send([self.answer(call, kind)])
    }

    pub fn interrupt(&mut self) -> &mut Self {
        self.send([json!({"type": "user.interrupt"})])
    }

    /// A confirmation that allows the call, or a result whose text is `42`.
    pub fn answer(&self, call: usize, kind: AnswerKind) -> Value {
        let (id, content) = (self.call(call), json!([{"type": "text", "text": "42"}]));
        match kind {
            AnswerKind::Confirmation => json!({"type": kind, "tool_use_id": id, "result": "allow"}),
            AnswerKind::CustomResult => json!({"type": kind, "custom_tool_use_id": id, "content": content}),
            AnswerKind::WorkerResult => json!({"type": kind, "tool_use_id": id, "content": content}),
        }
    }

    /// A refusal shows in the transcript.
    pub fn send(&mut self, events: impl IntoIterator<Item = Value>) -> &mut Self {
        let key = if self.session.sandbox == Sandbox::SelfHosted { Author::Worker } else { Author::Client };
        self.try_send(events.into_iter().collect(), key).ok();
        self
    }

    pub fn try_send(&mut self, events: Vec<Value>, author: Author) -> Result<Accepted, Refusal> {
        self.transcript.add_send(&events);
        let decoded = decode::<SendEvents>(&json!({ "events": events })).unwrap().events;
        let result = self.act(|session, cx| engine::accept(session, decoded, author, cx));
        match &result {
            Ok(accepted) => {
                self.transcript.add_dropped(&accepted.dropped);
                self.accepted_sends.push(events);
            }
            Err(refusal) => self.transcript.add_refusal(&refusal.error, refusal.violation.as_ref()),
        }
        result
    }

    /// Lets time pass, and fires each timer at its own time.
    pub fn wait(&mut self, ms: u64) -> &mut Self {
        self.transcript.add_move(&format!("wait {ms} ms"));
        let end = self.now.plus_ms(ms);
        while let Some(&due) = self.timers.first().filter(|due| **due <= end) {
            self.timers.remove(&due);
            self.now = due;
            self.act(|_, _| ());
        }
        self.now = end;
        self
    }

    /// The time limit of a workflow run is too far off to count.
    pub fn has_timers(&self) -> bool {
        self.timers.first().is_some_and(|due| *due < self.now.plus_ms(3_600_000))
    }

    pub fn release(&mut self) -> &mut Self {
        self.transcript.add_move("release");
        self.act(|session, _| crate::engine::holds::release_all(session));
        self
    }

    /// Answers the oldest open question to the evaluator, if there is one.
    pub fn judge(&mut self, verdict: Verdict) -> &mut Self {
        if self.evaluations.is_empty() {
            return self;
        }
        let request = self.evaluations.remove(0);
        self.transcript.add_move(&format!("the evaluator says {} to {}", verdict.permission.name(), request.tool));
        self.act(|session, _| engine::handle_verdict(session, request.id, Judgement::new(verdict, "a test")));
        self
    }

    pub fn has_evaluations(&self) -> bool {
        !self.evaluations.is_empty()
    }

    pub fn update(&mut self, update: Value) -> &mut Self {
        let name = format!("update {update}");
        self.request(&name, |session, cx| lifecycle::update(session, decode(&update)?, cx))
    }

    /// Any other request about the session.
    pub fn request(
        &mut self,
        name: &str,
        request: impl FnOnce(&mut Session, &mut Context) -> ApiResult<()>,
    ) -> &mut Self {
        self.transcript.add_move(name);
        if let Err(error) = self.act(request) {
            self.transcript.add_refusal(&error, None);
        }
        self
    }

    /// What a workspace does: hand something in, advance, and carry out the effects.
    fn act<T>(&mut self, act: impl FnOnce(&mut Session, &mut Context) -> T) -> T {
        let scripted = ScriptedModel { scenarios: &self.scenarios };
        let mut cx = Context {
            now: self.now,
            setup: &self.setup,
            has_stream: false,
            wants_previews: false,
            model: self.model.unwrap_or(&scripted),
            host: &mut self.host,
            effects: Vec::new(),
        };
        let result = act(&mut self.session, &mut cx);
        engine::advance(&mut self.session, &mut cx);
        self.transcript.add_new_events(&self.session);
        for effect in cx.effects {
            match effect {
                Effect::WakeAt(time) => {
                    self.timers.insert(time);
                }
                Effect::Evaluate(request) => self.evaluations.push(request),
                Effect::Changed(change) => self.webhooks.push(change.webhook_type()),
                Effect::Warned(EngineWarning::Unmatched { closest, .. }) => {
                    self.transcript.add_note(&format!("unmatched: {closest}"))
                }
                Effect::Warned(EngineWarning::Unplayable { cause, .. }) => {
                    self.transcript.add_note(&format!("unplayable: {cause}"))
                }
                Effect::Output(file) => self.transcript.add_note(&format!("output file: {}", file.name)),
                Effect::Warned(EngineWarning::IgnoredKey(what)) => {
                    self.transcript.add_note(&format!("ignored: {what}"))
                }
                Effect::Warned(EngineWarning::RefusedByHost { .. }) => self.transcript.add_note("out of room"),
                Effect::Warned(EngineWarning::ServiceMayRefuse(warning)) => {
                    self.transcript.add_note(&format!("warning: {warning}"))
                }
                Effect::Warned(_) => {}
                Effect::Decided(_) | Effect::Prompted(_) | Effect::Improvised(_) => {}
            }
        }
        result
    }
}

pub fn message(text: &str) -> Value {
    json!({"type": "user.message", "content": [{"type": "text", "text": text}]})
}

pub fn outcome(max_iterations: Option<u32>) -> Value {
    let rubric = json!({"type": "text", "content": "It has totals"});
    json!({"type": "user.define_outcome", "description": "A report", "rubric": rubric, "max_iterations": max_iterations})
}

pub fn budget(cents: u64) -> Value {
    json!({"type": "limit", "max_list_cost": {"amount": cents.to_string(), "currency": "USD"}})
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn tools(policy: &str) -> Value {
    let default = json!({"permission_policy": {"type": policy}});
    let custom = |name, policy: Value| json!({"type": "custom", "name": name, "description": "d", "input_schema": {"type": "object"}, "permission_policy": policy});
    json!([
        {"type": "agent_toolset_20260401", "default_config": default},
        {"type": "mcp_toolset", "mcp_server_name": "hub", "default_config": default},
        custom("lookup", Value::Null),
        custom("refund", json!({"type": policy})),
    ])
}

fn agent(ids: &mut IdSource, name: &str, tools: Value) -> ThreadAgent {
    let servers = json!([{"type": "url", "name": "hub", "url": "https://hub.example"}]);
    let create = json!({"name": name, "model": "claude-opus-4-8", "mcp_servers": servers, "tools": tools});
    let (config, ..) = decode::<AgentCreate>(&create).unwrap().into_parts().unwrap();
    ThreadAgent::saved(AgentReference::new(ids.next(Agent::PREFIX), 1), Arc::new(config))
}
