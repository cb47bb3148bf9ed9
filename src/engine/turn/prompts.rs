//! Turns queued messages and outcomes into tasks of the primary thread.

use std::sync::Arc;

use super::errors::{Unplayable, end_unplayable_turn};
use super::next_task::next_task;
use super::status::go_running;
use crate::api::session::client_event::ClientEvent;
use crate::engine::context::{Context, Effect, Notice};
use crate::engine::parts::{DEFAULT_ITERATIONS, PRIMARY, Queued, Target, Task};
use crate::engine::session::Session;
use crate::scenario::{self, Prompt, Scenario, Selection, Step, Steps};
use crate::wire::id::Id;
use crate::wire::text::clip;

/// Observed: a message is consumed after the running events, directly before the next model request.
pub fn consume_prompts(session: &mut Session, cx: &mut Context) {
    if session.is_over_budget() {
        return;
    }
    // What was sent after an interrupt belongs to the turn after it, and nothing overtakes a prompt that lags.
    let holds_up =
        |queued: &Queued| queued.target.is_interrupt() || (queued.target == Target::Model && queued.due > cx.now);
    let end = session.inbox.first_sequence(holds_up).unwrap_or(i64::MAX);
    while let Some(queued) = session.inbox.take_first(|queued| queued.target == Target::Model && queued.sequence < end)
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
    let intent = scenario::without_call_lines(&text);
    if !intent.trim().is_empty() {
        session.add_intent(if *intent == *text { text.clone() } else { intent.into() });
    }
    let (scenario, steps) = choose_steps(session, prompt.id, &text, cx);
    if let ClientEvent::DefineOutcome(definition) = &prompt.event {
        let grades = scenario.as_ref().map(|scenario| scenario.grades.clone()).unwrap_or_default();
        session.outcomes.begin(definition.max_iterations.unwrap_or(DEFAULT_ITERATIONS), grades);
    }
    cx.effects.push(Effect::Prompted(scenario.clone()));
    let is_out_of_room = cx.is_out_of_room();
    if let Some(scenario) = scenario.filter(|_| !is_out_of_room) {
        note_ignored_keys(session, &scenario, cx);
        session.set_insertions(scenario.insert.clone(), cx.now);
    }
    go_running(session, PRIMARY, cx);
    session.append_queued(PRIMARY, prompt, cx.now);
    session.threads[PRIMARY].tasks.push_back(Task::new(steps, text));
    if is_out_of_room {
        end_unplayable_turn(session, PRIMARY, Unplayable::TooLarge, cx);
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

fn choose_steps(session: &mut Session, event: Id, text: &str, cx: &mut Context) -> (Option<Arc<Scenario>>, Steps) {
    let agent = &session.record.body.agent.primary.config.name;
    let prompt =
        Prompt { text, agent, metadata: &session.record.metadata, turn: session.turn, number: session.prompts };
    let closest = match scenario::select(&cx.setup.scenarios, &prompt) {
        Selection::Matched(scenario) => return (Some(scenario.clone()), scenario.steps.clone()),
        Selection::Missed(closest) => Some(closest),
        Selection::NoScenarios => None,
    };
    if let Some(steps) = steps_of_call_lines(event, text, cx) {
        return (None, steps);
    }
    if let Some(closest) = closest {
        cx.notice(Notice::Unmatched { event, closest });
    }
    // Observed: a message joins the model request that is about to be made, and adds none.
    if next_task(session, PRIMARY).is_some() {
        return (None, Steps::default());
    }
    (None, Step::saying(format!("You said: {}", clip(text, 200))))
}

/// `None` if the message has no `@call` line.
fn steps_of_call_lines(event: Id, text: &str, cx: &mut Context) -> Option<Steps> {
    match scenario::call_lines(text) {
        Ok(calls) if calls.is_empty() => None,
        Ok(calls) => Some(Arc::from([Step { calls, ..Step::default() }])),
        Err(cause) => {
            let steps = Step::saying(format!("agents-mock: {cause}"));
            cx.notice(Notice::Unplayable { event, cause });
            Some(steps)
        }
    }
}

fn note_ignored_keys(session: &Session, scenario: &Scenario, cx: &mut Context) {
    cx.effects.extend(scenario.ignored_keys.iter().cloned().map(Notice::IgnoredKey).map(Effect::Noticed));
    if !scenario.grades.is_empty() && session.outcomes.evaluations().is_empty() {
        cx.notice(Notice::IgnoredKey("`grades` has no effect: the client has defined no outcome".into()));
    }
}
