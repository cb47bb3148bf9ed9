//! Subagent threads. Their messages to each other are never the client's intent.

use super::children::{create_thread, give_work};
use super::errors::{Unplayable, check_with_host, fill};
use super::replies::send_reply;
use super::status::go_idle;
use crate::api::agent::ThreadAgent;
use crate::api::session::content::Content;
use crate::api::session::event::{Event, StopReason};
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Task, ThreadIndex, ThreadKind};
use crate::engine::session::Session;
use crate::model::Delegation;

const MAX_SUBAGENTS: usize = 25;

/// Starts a thread for each delegation of the primary's task, or none and says why. The host can end it partway.
pub fn delegate(
    session: &mut Session,
    task: usize,
    delegations: &[Delegation],
    cx: &mut Context,
) -> Result<(), Unplayable> {
    let mut planned = Vec::new();
    for delegation in delegations {
        let Task { message, results, .. } = &session.threads[PRIMARY].tasks[task];
        let message = fill(&delegation.message, message, results, cx)?;
        planned.push((delegation, find_agent(session, &delegation.agent).map_err(Unplayable::Scenario)?, message));
    }
    check_threads(session, delegations).map_err(Unplayable::Scenario)?;
    for (delegation, agent, message) in planned {
        check_with_host(cx)?;
        let live = live_thread(session, delegation);
        let subagent = live.unwrap_or_else(|| create_thread(session, ThreadKind::Subagent, agent, cx));
        session.threads[subagent].name = delegation.thread.as_ref().unwrap_or(&delegation.agent).clone();
        send_message(session, subagent, delegation, &message, cx);
        let delegated = &mut session.threads[PRIMARY].tasks[task].delegated;
        if !delegated.contains(&subagent) {
            delegated.push(subagent);
        }
    }
    Ok(())
}

fn check_threads(session: &Session, delegations: &[Delegation]) -> Result<(), String> {
    let mut live =
        session.threads.iter().filter(|thread| thread.kind == ThreadKind::Subagent && !thread.is_terminated()).count();
    for delegation in delegations {
        match live_thread(session, delegation).map(|thread| &session.threads[thread]) {
            None => live += 1,
            Some(thread) if thread.agent.config.name == delegation.agent => {}
            Some(thread) => {
                return Err(format!(
                    "the thread {:?} runs {:?}, not {:?}",
                    thread.name, thread.agent.config.name, delegation.agent
                ));
            }
        }
    }
    if live > MAX_SUBAGENTS {
        return Err(format!("a session has at most {MAX_SUBAGENTS} subagent threads; archive those that are done"));
    }
    Ok(())
}

/// The thread that the delegation follows up, if any.
fn live_thread(session: &Session, delegation: &Delegation) -> Option<ThreadIndex> {
    session.threads.named(delegation.thread.as_ref()?).filter(|thread| !session.is_thread_terminated(*thread))
}

fn find_agent(session: &Session, name: &str) -> Result<ThreadAgent, String> {
    let Some(multiagent) = &session.record.body.agent.multiagent else {
        return Err(format!("the scenario delegates to {name:?}, but the agent has no multiagent configuration"));
    };
    let roster = multiagent.subagents();
    if let Some(agent) = roster.iter().find(|agent| agent.config.name == name) {
        return Ok((*agent).clone());
    }
    if multiagent.allows_inline_agents() {
        return Ok(ThreadAgent::inline(name, &session.threads[PRIMARY].agent.config));
    }
    let names: Vec<&String> = roster.iter().map(|agent| &agent.config.name).collect();
    Err(format!("the scenario delegates to {name:?}, but the roster has only {names:?}"))
}

fn send_message(
    session: &mut Session,
    subagent: ThreadIndex,
    delegation: &Delegation,
    content: &Content,
    cx: &mut Context,
) {
    let label = session.threads[subagent].label();
    let to_agent_name = Some(label.agent_name.as_str());
    let sent = Event::ThreadMessageSent { content, to_session_thread_id: label.session_thread_id, to_agent_name };
    session.write(PRIMARY, &sent, cx.now);

    // What it sent while nobody waited for it is not a reply to this message.
    if session.threads[PRIMARY].tasks.iter().all(|task| !task.delegated.contains(&subagent)) {
        session.threads[subagent].outbox.clear();
    }
    give_work(session, subagent, delegation.steps.clone(), content, cx);
}

/// A subagent's last message is its reply, unless it has sent that already.
pub fn finish_subagents_task(session: &mut Session, subagent: ThreadIndex, task: Task, cx: &mut Context) {
    if let Some(reply) = task.reply {
        send_reply(session, subagent, reply, cx);
    }
    go_idle(session, subagent, StopReason::EndTurn, cx);
}
