//! Turns queued messages and outcomes into tasks of the primary thread.

use std::sync::Arc;

use super::status::go_running;
use crate::api::session::client_event::ClientEvent;
use crate::engine::context::{Context, Effect};
use crate::engine::parts::{DEFAULT_ITERATIONS, PRIMARY, Queued, Role, Target, Task};
use crate::engine::session::Session;
use crate::scenario::{self, Grade, Prompt, Selection, Step, Steps};
use crate::wire::id::Id;
use crate::wire::text::clip;

/// Observed: a message is consumed after the running events, directly before the next model request.
pub fn consume_prompts(session: &mut Session, cx: &mut Context) {
    if session.is_over_budget() || session.threads[PRIMARY].tasks.iter().any(Task::is_done) {
        return;
    }
    // What was sent after an interrupt belongs to the turn after it.
    let interrupt = session.inbox.first_sequence(|queued| queued.target.is_interrupt()).unwrap_or(i64::MAX);
    let is_for_this_turn = |queued: &Queued| queued.target == Target::Model && queued.sequence < interrupt;
    while let Some(Queued { id, event, fields, .. }) = session.inbox.take_first(is_for_this_turn) {
        if !event.is_prompt() {
            session.append(PRIMARY, id, fields, Role::Plain, cx.now);
            continue;
        }
        begin_or_join_turn(session, cx);
        session.append(PRIMARY, id, fields, Role::Plain, cx.now);
        add_task(session, id, &event, cx);
    }
}

fn begin_or_join_turn(session: &mut Session, cx: &mut Context) {
    let primary = &mut session.threads[PRIMARY];
    if primary.tasks.is_empty() && !primary.is_active() {
        session.turn = session.turn.saturating_add(1);
        // Documented: an update of the session's tools applies from the next turn.
        primary.agent = session.record.body.agent.primary.clone();
    }
    go_running(session, PRIMARY, cx);
}

fn add_task(session: &mut Session, id: Id, prompt: &ClientEvent, cx: &mut Context) {
    let text = prompt.text();
    let intent = scenario::without_call_lines(&text);
    if !intent.trim().is_empty() {
        session.add_intent(intent);
    }
    let (steps, grades) = choose_steps(session, id, &text, cx);
    let mut task = Task::new(steps, text.into());
    if let ClientEvent::DefineOutcome(definition) = prompt {
        task.is_graded = true;
        session.outcomes.begin(definition.max_iterations.unwrap_or(DEFAULT_ITERATIONS), grades);
    }
    session.threads[PRIMARY].tasks.push_back(task);
}

fn choose_steps(session: &Session, event: Id, text: &str, cx: &mut Context) -> (Steps, Arc<[Grade]>) {
    let agent = &session.record.body.agent.primary.config.name;
    let prompt = Prompt { text, agent, metadata: &session.record.metadata, turn: session.turn };
    let closest = match scenario::select(&cx.setup.scenarios, &prompt) {
        Selection::Matched(scenario) => return (scenario.steps.clone(), scenario.grades.clone()),
        Selection::Missed(closest) => Some(closest),
        Selection::NoScenarios => None,
    };
    (unscripted_steps(event, text, closest, cx), Arc::default())
}

/// The message's `@call` lines, or else a reply that quotes it.
fn unscripted_steps(event: Id, text: &str, closest: Option<String>, cx: &mut Context) -> Steps {
    let calls = match scenario::call_lines(text) {
        Ok(calls) => calls,
        Err(cause) => {
            let steps = Step::saying(format!("agents-mock: {cause}"));
            cx.effects.push(Effect::Unplayable { event, cause });
            return steps;
        }
    };
    if !calls.is_empty() {
        return Arc::from([Step { calls, ..Step::default() }]);
    }
    if let Some(closest) = closest {
        cx.effects.push(Effect::Unmatched { event, closest });
    }
    Step::saying(format!("You said: {}", clip(text, 200)))
}
