//! Consulting the advisor. Each consultation is a thread that makes one request and terminates.

use std::sync::Arc;

use super::children::{create_thread, give_work};
use super::errors::{Unplayable, fill};
use super::replies::{send_reply, write_received};
use super::status::{Progress, go_idle, go_running};
use super::stop::terminate_subagent;
use crate::api::agent::ThreadAgent;
use crate::api::agent::model_table::redacts_its_advice;
use crate::api::session::content::Content;
use crate::api::session::event::StopReason;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Task, ThreadIndex, ThreadKind};
use crate::engine::session::Session;
use crate::model::{Consultation, ScriptedError, Step, Words};
use crate::wire::json::Object;

const DEFAULT_ADVICE: &str = "Go on as planned.";

pub fn consult(session: &mut Session, task: usize, asked: Consultation, cx: &mut Context) -> Result<(), Unplayable> {
    let model = session.record.body.agent.multiagent.as_ref().and_then(|multiagent| multiagent.advisor());
    let model =
        model.ok_or_else(|| Unplayable::Scenario("the scenario consults an advisor, but the agent has none".into()))?;
    let asking = &session.threads[PRIMARY].tasks[task];
    let advice = match asked.advice.unwrap_or_else(|| Words::Template(DEFAULT_ADVICE.into())) {
        Words::Template(_) if redacts_its_advice(model) => {
            Content::Blocks(Arc::new([Object::from_iter([("type".into(), "redacted".into())])]))
        }
        words => fill(&words, &asking.message, &asking.results, cx)?,
    };
    let mut step = Step { hold: asked.hold, usage: asked.usage, ..Step::default() };
    if asked.fails {
        step.error = Some(ScriptedError::exhausted());
    } else {
        step.say = Some(Words::Verbatim(advice));
    }
    let (agent, question) = (ThreadAgent::advisor(model), Content::Text(asking.message.clone()));
    let advisor = create_thread(session, ThreadKind::Advisor { is_late: asked.late }, agent, cx);
    give_work(session, advisor, Arc::new([step]), &question, cx);
    let asking = &mut session.threads[PRIMARY].tasks[task];
    asking.advisor = Some(advisor);
    asking.owes_reply = true;
    Ok(())
}

pub fn is_consulting(session: &Session, thread: ThreadIndex) -> bool {
    let mut advisors = session.threads[thread].tasks.iter().filter_map(|task| task.advisor);
    advisors.any(|advisor| !session.is_thread_terminated(advisor))
}

/// A consultation is part of the primary's turn, so that runs on, unless the budget stops both.
pub fn wait_for_advice(session: &mut Session, cx: &mut Context) -> Progress {
    if session.is_over_budget() {
        go_idle(session, PRIMARY, StopReason::BudgetReached, cx);
    } else {
        go_running(session, PRIMARY, cx);
    }
    Progress::Waiting
}

pub fn finish_consultation(session: &mut Session, advisor: ThreadIndex, task: Task, is_late: bool, cx: &mut Context) {
    let advice = task.reply.unwrap_or_default();
    send_reply(session, advisor, advice.clone(), cx);
    if !is_late {
        write_received(session, advisor, &advice, cx);
    }
    go_idle(session, advisor, StopReason::EndTurn, cx);
    terminate_subagent(session, advisor, cx);
    if is_late {
        write_received(session, advisor, &advice, cx);
    }
    if let Some(asking) = session.threads[PRIMARY].tasks.iter_mut().find(|task| task.advisor == Some(advisor)) {
        asking.hear(advice.text());
    }
}
