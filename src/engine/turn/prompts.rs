//! Turns queued messages and outcomes into tasks of the primary thread.

use std::sync::Arc;

use super::errors::{check_with_host, end_unplayable_turn};
use super::next_task::has_next_task;
use super::status::go_running;
use crate::api::environment::Sandbox;
use crate::api::session::client_event::ClientEvent;
use crate::engine::context::{Context, Effect, EngineWarning};
use crate::engine::parts::{DEFAULT_ITERATIONS, PRIMARY, Queued, Recipient, Task};
use crate::engine::session::Session;
use crate::model;
use crate::model::{ModelResponse, ModelWarning, Prompt, Scenario, Steps};
use crate::wire::id::Id;

/// Observed: a message is consumed after the running events, directly before the next model request.
pub fn consume_prompts(session: &mut Session, cx: &mut Context) {
    if session.is_over_budget() {
        return;
    }
    // What was sent after an interrupt belongs to the turn after it, and nothing overtakes a prompt that lags.
    let holds_up = |queued: &Queued| {
        queued.recipient.is_interrupt() || (queued.recipient == Recipient::Model && queued.due > cx.now)
    };
    let end = session.inbox.first_sequence(holds_up).unwrap_or(i64::MAX);
    while let Some(queued) =
        session.inbox.take_first(|queued| queued.recipient == Recipient::Model && queued.sequence < end)
    {
        if queued.event.is_prompt() {
            consume_prompt(session, queued, cx);
        } else {
            session.append_queued(PRIMARY, queued, cx.now);
        }
    }
}

fn consume_prompt(session: &mut Session, prompt: Queued, cx: &mut Context) {
    count_prompt(session);
    let text: Arc<str> = prompt.event.text().into();
    let intent = model::without_call_lines(&text);
    if !intent.trim().is_empty() {
        session.add_intent(if *intent == *text { text.clone() } else { intent.into() });
    }
    let (scenario, steps) = ask_the_model(session, prompt.id, &text, cx);
    if let ClientEvent::DefineOutcome(definition) = &prompt.event {
        let grades = scenario.as_ref().map(|scenario| scenario.grades.clone()).unwrap_or_default();
        session.outcomes.begin(definition.max_iterations.unwrap_or(DEFAULT_ITERATIONS), grades);
    }
    cx.effects.push(Effect::Prompted(scenario.clone()));
    let admitted = check_with_host(cx);
    if let Some(scenario) = scenario.filter(|_| admitted.is_ok()) {
        if !scenario.grades.is_empty() && session.outcomes.evaluations().is_empty() {
            cx.warn(EngineWarning::IgnoredKey("`grades` has no effect: the client has defined no outcome".into()));
        }
        session.set_insertions(scenario.insert.clone(), cx.now);
    }
    go_running(session, PRIMARY, cx);
    session.append_queued(PRIMARY, prompt, cx.now);
    session.threads[PRIMARY].tasks.push_back(Task::new(steps, text));
    if let Err(cause) = admitted {
        end_unplayable_turn(session, PRIMARY, cause, cx);
    }
}

fn count_prompt(session: &mut Session) {
    session.prompts = session.prompts.saturating_add(1);
    let primary = &mut session.threads[PRIMARY];
    if primary.tasks.is_empty() && !primary.is_active() {
        session.turn = session.turn.saturating_add(1);
        // Documented: an update of the session's tools applies from the next turn.
        primary.agent = session.record.body.agent.primary.clone();
    }
}

fn ask_the_model(session: &Session, event: Id, text: &str, cx: &mut Context) -> (Option<Arc<Scenario>>, Steps) {
    let prompt = Prompt {
        text,
        joins_a_request: has_next_task(session, PRIMARY),
        agent: &session.record.body.agent,
        is_self_hosted: session.sandbox == Sandbox::SelfHosted,
        metadata: &session.record.metadata,
        turn: session.turn,
        number: session.prompts,
        seed: cx.setup.seed,
    };
    let ModelResponse { steps, scenario, improvised, warning } = cx.model.respond(&prompt);
    cx.effects.extend(improvised.map(Effect::Improvised));
    match warning {
        Some(ModelWarning::NoScenarioMatched(closest)) => cx.warn(EngineWarning::Unmatched { event, closest }),
        Some(ModelWarning::Unplayable(cause)) => cx.warn(EngineWarning::Unplayable { event, cause }),
        Some(ModelWarning::NoInputFits(tools)) => cx.warn(EngineWarning::NoInputFits { event, tools }),
        None => {}
    }
    (scenario, steps)
}
