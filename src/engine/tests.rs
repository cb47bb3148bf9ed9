//! A seeded property test: random agents, scenarios, settings and sends, on a virtual clock.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::api::agent::model::Switch;
use crate::api::agent::multiagent::{Member, Multiagent};
use crate::api::agent::{AgentCreate, AgentReference, SessionAgent, ThreadAgent};
use crate::api::session::client_event::SendEvents;
use crate::permission::auto::{Judgement, Verdict};
use crate::scenario;
use crate::wire::decode::decode;

const RAN: &str = "the tool ran";
const TOOLS: [&str; 7] = ["bash", "read", "web_fetch", "hub/list", "lookup", "refund", "missing"];

struct World {
    random: IdSource,
    session: Session,
    setup: Setup,
    now: Timestamp,
    tickets: Vec<Ticket>,
}

fn pick<T: Clone>(random: &mut IdSource, options: &[T]) -> T {
    options[random.number() as usize % options.len()].clone()
}

fn one_in(random: &mut IdSource, odds: u64) -> bool {
    random.number().is_multiple_of(odds)
}

fn agent(random: &mut IdSource, name: &str) -> ThreadAgent {
    let mut policy = || json!({ "type": pick(random, &["always_allow", "always_ask", "auto"]) });
    let custom = |name, policy| json!({"type": "custom", "name": name, "description": "d", "input_schema": {"type": "object"}, "permission_policy": policy});
    let create = json!({
        "name": name, "model": "claude-opus-5", "mcp_servers": [{"type": "url", "name": "hub", "url": "https://example.org"}],
        "tools": [
            {"type": "agent_toolset_20260401", "default_config": {"permission_policy": policy()}, "configs": [{"name": "bash", "permission_policy": policy()}]},
            {"type": "mcp_toolset", "mcp_server_name": "hub", "default_config": {"permission_policy": policy()}},
            custom("lookup", Value::Null), custom("refund", policy()),
        ],
    });
    let (config, ..) = decode::<AgentCreate>(&create).unwrap().into_parts().unwrap();
    ThreadAgent::saved(AgentReference::new(random.next(const { id::Prefix::new("agent") }), 1), Arc::new(config))
}

fn steps(random: &mut IdSource, may_delegate: bool) -> Vec<Value> {
    let step = |random: &mut IdSource| {
        let calls: Vec<Value> = (0..random.number() % 4)
            .map(|_| json!({"tool": pick(random, &TOOLS), "result": RAN, "auto": pick(random, &[json!("allow"), json!("ask"), json!("deny"), json!(null)]), "hold": one_in(random, 12)}))
            .collect();
        let subagents = if may_delegate && one_in(random, 3) { 1 + random.number() % 2 } else { 0 };
        let delegate: Vec<Value> = (0..subagents)
            .map(|_| json!({"agent": "helper", "message": "go", "steps": steps(random, false)}))
            .collect();
        match random.number() % 20 {
            0 => json!({"error": {"retry": pick(random, &["retrying", "retrying", "exhausted", "terminal"])}}),
            1 => json!({"stop": "refusal"}),
            _ => json!({"say": "hi", "calls": calls, "delegate": delegate, "hold": one_in(random, 12)}),
        }
    };
    (0..1 + random.number() % 3).map(|_| step(random)).collect()
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = IdSource::new(seed);
        let roster = Multiagent::Coordinator { agents: vec![Member::Agent(agent(&mut random, "helper"))] };
        let spec = SessionSpec {
            agent: SessionAgent { primary: agent(&mut random, "lead"), multiagent: Some(Box::new(roster)) },
            async_tools: if one_in(&mut random, 4) { Switch::Enabled } else { Switch::Disabled },
            budget: None,
            environment_id: random.next(const { id::Prefix::new("env") }),
            resources: Vec::new(),
            title: None,
            vault_ids: Vec::new(),
        };
        let now = Timestamp(1_000_000);
        let record =
            Record::new(random.next(const { id::Prefix::new("sesn") }), now, Default::default(), spec).unwrap();
        let mut delay = || pick(&mut random, &[0, 0, 0, 15]);
        let mut settings = Settings {
            step_delay_ms: delay(),
            unblock_delay_ms: delay(),
            interrupt_delay_ms: delay(),
            ..Settings::default()
        };
        settings.ordered_answers = one_in(&mut random, 3);
        let grades = json!([{"result": "needs_revision", "steps": steps(&mut random, false)}]);
        let scenarios = scenario::parse(&json!({ "steps": steps(&mut random, true), "grades": grades })).unwrap();
        let setup = Setup { settings, scenarios, rules: Vec::new(), has_outside_evaluator: one_in(&mut random, 2) };
        let session = Session::new(record, one_in(&mut random, 3), random.fork());
        Self { random, session, setup, now, tickets: Vec::new() }
    }

    fn with<T>(&mut self, act: impl FnOnce(&mut Session, &mut Context) -> T) -> T {
        let mut cx = Context {
            now: self.now,
            setup: &self.setup,
            wants_previews: false,
            max_weight: usize::MAX,
            effects: Vec::new(),
        };
        let outcome = act(&mut self.session, &mut cx);
        self.tickets.extend(
            cx.effects
                .iter()
                .filter_map(|effect| if let Effect::Evaluate { ticket, .. } = effect { Some(*ticket) } else { None }),
        );
        outcome
    }

    fn answer(&mut self, id: Id, need: Need) -> Value {
        let content = json!([{"type": "text", "text": RAN}]);
        match need {
            Need::Confirmation => {
                json!({"type": need, "tool_use_id": id, "result": pick(&mut self.random, &["allow", "allow", "deny"])})
            }
            Need::CustomResult => json!({"type": need, "custom_tool_use_id": id, "content": content}),
            Need::WorkerResult => json!({"type": need, "tool_use_id": id, "content": content}),
        }
    }

    fn random_event(&mut self) -> Value {
        let owed: Vec<_> = self.session.unanswered().filter_map(|(call, _)| Some((call.id, call.owed?))).collect();
        let mut known: Vec<Id> = self.session.calls.iter().map(|call| call.id).collect();
        known.push(self.random.next(crate::api::session::event::EVENT_PREFIX));
        let threads: Vec<_> = self.session.threads.iter().map(|thread| Some(thread.id)).chain([None, None]).collect();
        match self.random.number() % 16 {
            0 => json!({"type": "user.interrupt", "session_thread_id": pick(&mut self.random, &threads)}),
            1 => {
                json!({"type": "user.define_outcome", "description": "work", "rubric": {"type": "text", "content": "good"}})
            }
            2..6 => {
                let (id, need) = (
                    pick(&mut self.random, &known),
                    pick(&mut self.random, &[Need::Confirmation, Need::CustomResult, Need::WorkerResult]),
                );
                self.answer(id, need)
            }
            6..14 if !owed.is_empty() => {
                let (id, need) = pick(&mut self.random, &owed);
                self.answer(id, need)
            }
            _ => json!({"type": "user.message", "content": [{"type": "text", "text": "go"}]}),
        }
    }

    fn fingerprint(&self) -> String {
        let Session { calls, inbox, threads, ids, last_time, outcomes, weight, .. } = &self.session;
        let logs: Vec<usize> = threads.iter().map(|thread| thread.log.entries().len()).collect();
        let calls: Vec<_> = calls.iter().map(|call| (call.owed, &call.state)).collect();
        format!("{calls:?} {} {logs:?} {ids:?} {last_time} {outcomes:?} {weight}", inbox.len())
    }

    /// Says whether the session accepted the events.
    fn send(&mut self, events: Vec<Value>) -> bool {
        let before = self.fingerprint();
        let inputs = decode::<SendEvents>(&json!({ "events": events })).unwrap().events;
        let accepted = self.with(|session, cx| session.accept(inputs, true, cx)).is_ok();
        assert!(accepted || self.fingerprint() == before, "a refused request changed the session");
        accepted
    }

    fn let_time_pass(&mut self) {
        self.now = self.now.plus_ms(20);
        self.session.release();
        for ticket in std::mem::take(&mut self.tickets) {
            let verdict = pick(&mut self.random, &[Verdict::allow(), Verdict::ask(), Verdict::deny()]);
            self.session.handle_verdict(ticket, Judgement::new(verdict, "test"));
        }
    }

    /// Answers as a correct client does, which must bring any session to its end.
    fn drain(&mut self) {
        for _ in 0..2000 {
            self.let_time_pass();
            self.with(Session::advance);
            let owed = self.session.unanswered().find_map(|(call, _)| Some((call.id, call.owed?)));
            match (self.session.status, owed) {
                (Status::Terminated, _) => return,
                (Status::Idle, None) if self.session.inbox.is_empty() => return,
                (_, Some((id, need))) => {
                    let answer = self.answer(id, need);
                    assert!(self.send(vec![answer]) || self.session.inbox.iter().any(|queued| queued.is_interrupt()));
                }
                (_, None) => {}
            }
        }
        panic!("the session hangs");
    }
}

/// Judges by the events alone, as a client would. Gives the number of calls that ran.
fn check_log(log: &Log, is_primary: bool) -> usize {
    let (mut permitted, mut results, mut ran) = (HashSet::new(), HashMap::new(), 0);
    assert!(log.entries().windows(2).all(|pair| pair[0].at < pair[1].at));
    for event in log.entries().iter().map(|entry| entry.json.value()) {
        let text = |field: &str| event[field].as_str().map(String::from);
        let (kind, answered) =
            (text("type").unwrap(), text("tool_use_id").or(text("mcp_tool_use_id")).or(text("custom_tool_use_id")));
        if is_primary && text("session_thread_id").is_some() {
            continue;
        } else if kind.ends_with("tool_use") {
            results.insert(text("id").unwrap(), 0);
            if text("evaluated_permission").is_none_or(|permission| permission == "allow") {
                permitted.insert(text("id").unwrap());
            }
        } else if kind == "user.tool_confirmation" && event["result"] == "allow" {
            permitted.insert(answered.unwrap());
        } else if kind.ends_with("tool_result") {
            *results.get_mut(answered.as_ref().unwrap()).unwrap() += 1;
            if event["content"][0]["text"] == RAN {
                assert!(permitted.contains(&answered.unwrap()), "a call ran without permission");
                ran += 1;
            }
        }
    }
    assert!(results.values().all(|count| *count == 1), "not one result for each call: {results:?}");
    ran
}

#[test]
fn random_sends_never_run_a_call_without_permission_or_twice() {
    let (mut ran, mut refused, mut subagents) = (0, 0, 0);
    for seed in 0..1000 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..20 {
            let events = (0..1 + world.random.number() % 3).map(|_| world.random_event()).collect();
            refused += usize::from(!world.send(events));
            if one_in(&mut world.random, 3) {
                world.let_time_pass();
            }
            world.with(Session::advance);
        }
        world.drain();
        let session = &world.session;
        let last_status =
            session.log(PRIMARY).entries().iter().rfind(|entry| entry.kind.starts_with("session.status_"));
        assert!(last_status.is_none_or(|entry| entry.mark == Mark::Ending), "the client was not told of the end");
        ran +=
            (0..session.thread_count()).map(|thread| check_log(session.log(thread), thread == PRIMARY)).sum::<usize>();
        subagents += session.thread_count() - 1;
    }
    assert!(ran > 1000 && refused > 1000 && subagents > 1000, "the test is too tame: {ran} {refused} {subagents}");
}
