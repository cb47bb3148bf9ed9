//! What the property test draws at random.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::engine::AnswerKind;
use crate::engine::tests::harness::Plan;
use crate::permission::Fallback;
use crate::permission::auto::Verdict;

/// Every delay that is not zero.
pub const DELAY_MS: u64 = 1000;
/// The text of every result that comes from running a tool, on the server or by the client.
pub const RAN: &str = "42";

const POLICIES: &[&str] = &["always_allow", "always_ask", "auto"];
const TOOLS: &[&str] = &["bash", "read", "web_fetch", "hub/list", "lookup", "refund", "missing"];

#[derive(Debug, Clone)]
pub enum Move {
    Send(Vec<RandomEvent>),
    Wait(u64),
    Release,
    Judge(Verdict),
}

#[derive(Debug, Clone)]
pub enum RandomEvent {
    Message,
    Outcome,
    InterruptAll,
    Interrupt(Index),
    /// What a correct client would send.
    OwedAnswer {
        call: Index,
        denies: bool,
    },
    AnyAnswer {
        call: Index,
        kind: AnswerKind,
    },
}

pub fn moves() -> impl Strategy<Value = Vec<Move>> {
    let event = prop_oneof![
        3 => Just(RandomEvent::Message),
        1 => Just(RandomEvent::Outcome),
        1 => Just(RandomEvent::InterruptAll),
        1 => any::<Index>().prop_map(RandomEvent::Interrupt),
        10 => (any::<Index>(), weighted(0.3)).prop_map(|(call, denies)| RandomEvent::OwedAnswer { call, denies }),
        4 => (any::<Index>(), select(&AnswerKind::ALL)).prop_map(|(call, kind)| RandomEvent::AnyAnswer { call, kind }),
    ];
    let next = prop_oneof![
        6 => vec(event, 1..=3).prop_map(Move::Send),
        2 => select(&[DELAY_MS / 2, DELAY_MS, 3 * DELAY_MS]).prop_map(Move::Wait),
        1 => Just(Move::Release),
        1 => select(vec![Verdict::allow(), Verdict::ask(), Verdict::deny()]).prop_map(Move::Judge),
    ];
    vec(next, 1..25)
}

prop_compose! {
    pub fn plan()(
        (policy, helper_policy) in (select(POLICIES), select(POLICIES)),
        (steps, revision) in (steps(Some(steps(None))), steps(None)),
        settings in settings(),
        fallback in select(&[Fallback::BuiltinRules, Fallback::Evaluator]),
        (is_self_hosted, has_async_tools) in (weighted(0.3), weighted(0.25)),
        budget_cents in option::weighted(0.3, 1..300_u64),
    ) -> Plan {
        let scenario = json!({"steps": steps, "grades": [{"result": "needs_revision", "steps": revision}]});
        let plan = Plan::new(policy, &scenario.to_string());
        Plan { helper_policy, settings: settings.to_string(), fallback, is_self_hosted, has_async_tools, budget_cents, ..plan }
    }
}

prop_compose! {
    /// One of the primary's steps also starts a workflow run, consults the advisor or follows a compaction.
    pub fn plan_with_runs()(
        plan in plan(),
        place in any::<Index>(),
        workflow in option::weighted(0.7, workflow()),
        advisor in option::of(select(vec![json!("Go on"), json!({"late": true}), json!({"fails": true}), json!({"hold": true})])),
        compact in weighted(0.3),
    ) -> Plan {
        let mut scenario: Value = serde_json::from_str(&plan.scenario).unwrap();
        let steps = scenario["steps"].as_array_mut().unwrap();
        steps.insert(place.index(steps.len()), json!({"workflow": workflow, "advisor": advisor, "compact": compact}));
        Plan { scenario: scenario.to_string(), ..plan }
    }
}

fn workflow() -> impl Strategy<Value = Value> {
    let agent =
        (select(&["Inline", "Helper"]), steps(None)).prop_map(|(name, steps)| json!({"agent": name, "steps": steps}));
    let phase = vec(agent, 0..=2).prop_map(|agents| json!({"name": "Work", "agents": agents}));
    (vec(phase, 0..=2), option::of(steps(None)), option::weighted(0.2, Just(json!({}))))
        .prop_map(|(phases, afterwards, error)| json!({"phases": phases, "afterwards": afterwards, "error": error}))
}

prop_compose! {
    fn settings()(delays in vec(select(&[0, 0, DELAY_MS]), 4), switches in vec(weighted(0.3), 3)) -> Value {
        json!({
            "step_delay_ms": delays[0],
            "unblock_delay_ms": delays[1],
            "interrupt_delay_ms": delays[2],
            "start_lag_ms": delays[3],
            "ordered_answers": switches[0],
            "stale_idles": switches[1],
            "late_subagent_calls": switches[2],
        })
    }
}

prop_compose! {
    fn call()(tool in select(TOOLS), auto in option::of(select(&["allow", "ask", "deny"])), hold in weighted(0.1)) -> Value {
        json!({"tool": tool, "result": RAN, "auto": auto, "hold": hold})
    }
}

/// With `subagent_steps`, some of the steps delegate.
fn steps(subagent_steps: Option<BoxedStrategy<Vec<Value>>>) -> BoxedStrategy<Vec<Value>> {
    let delegations = match subagent_steps {
        None => Just(None).boxed(),
        Some(steps) => {
            let delegation = steps.prop_map(|steps| json!({"agent": "Helper", "message": "go", "steps": steps}));
            option::weighted(0.35, vec(delegation, 1..=2)).boxed()
        }
    };
    let tokens = select(&[100, 100_000]);
    let working = (vec(call(), 0..4), delegations, weighted(0.1), tokens).prop_map(|(calls, delegate, hold, tokens)| {
        json!({"say": "hi", "calls": calls, "delegate": delegate, "hold": hold, "usage": {"input_tokens": tokens}})
    });
    let failing =
        select(&["retrying", "retrying", "exhausted", "terminal"]).prop_map(|retry| json!({"error": {"retry": retry}}));
    let ends_the_turn = |step: &Value| {
        step["stop"] == "refusal" || step["error"]["retry"].as_str().is_some_and(|retry| retry != "retrying")
    };
    let up_to_the_end = move |mut steps: Vec<Value>| {
        steps.truncate(steps.iter().position(ends_the_turn).map_or(usize::MAX, |last| last + 1));
        steps
    };
    vec(prop_oneof![18 => working, 1 => failing, 1 => Just(json!({"stop": "refusal"}))], 1..=3)
        .prop_map(up_to_the_end)
        .boxed()
}
