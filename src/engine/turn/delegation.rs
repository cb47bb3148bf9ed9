//! Subagent threads. Their messages to each other are never the client's intent.

use super::errors::Unplayable;
use super::replies::send_reply;
use super::status::{go_idle, go_running};
use crate::api::agent::ThreadAgent;
use crate::api::record::Resource;
use crate::api::session::ThreadView;
use crate::api::session::content::Content;
use crate::api::session::event::{Event, StopReason};
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Task, Thread, ThreadIndex};
use crate::engine::session::Session;
use crate::scenario::Delegation;

const MAX_SUBAGENTS: usize = 25;

/// Starts a thread for each delegation of the primary's task, or none and says why.
pub fn delegate(
    session: &mut Session,
    task: usize,
    delegations: &[Delegation],
    cx: &mut Context,
) -> Result<(), Unplayable> {
    let mut planned = Vec::new();
    for delegation in delegations {
        let message = session.threads[PRIMARY].tasks[task].fill(&delegation.message).ok_or(Unplayable::TooLarge)?;
        planned.push((delegation, find_agent(session, &delegation.agent).map_err(Unplayable::Scenario)?, message));
    }
    check_threads(session, delegations).map_err(Unplayable::Scenario)?;
    for (delegation, agent, message) in planned {
        let subagent = match live_thread(session, delegation) {
            Some(subagent) => subagent,
            None => create_thread(session, agent, delegation, cx),
        };
        send_message(session, subagent, delegation, &message, cx);
        let delegated = &mut session.threads[PRIMARY].tasks[task].delegated;
        if !delegated.contains(&subagent) {
            delegated.push(subagent);
        }
    }
    Ok(())
}

fn check_threads(session: &Session, delegations: &[Delegation]) -> Result<(), String> {
    let mut live = session.threads.subagents().filter(|thread| !session.is_thread_terminated(*thread)).count();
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

fn create_thread(session: &mut Session, agent: ThreadAgent, delegation: &Delegation, cx: &mut Context) -> ThreadIndex {
    let id = session.new_id(ThreadView::PREFIX);
    let mut thread = Thread::new(id, agent, session.new_event_time(cx.now));
    thread.name = delegation.thread.as_ref().unwrap_or(&delegation.agent).clone();
    if cx.has_stream {
        // On the service a subagent takes seconds, so a client that opens its stream on `thread_created` sees its work.
        thread.start_grace_until = Some(cx.wake_after(cx.setup.settings.start_grace_ms));
    }
    let created = Event::ThreadCreated(thread.label());
    let subagent = session.threads.push(thread);
    session.write(PRIMARY, &created, cx.now);
    cx.notify(SessionChange::ThreadCreated(id));
    subagent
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
    let was_free = session.threads[subagent].tasks.is_empty();
    if was_free {
        go_running(session, subagent, cx);
    }
    // A message with no steps of its own joins the work that is under way.
    if was_free || !delegation.steps.is_empty() {
        let mut task = Task::new(delegation.steps.clone(), content.text().into());
        task.owes_reply = true;
        task.reply = Some(Content::Text("Done.".into()));
        session.threads[subagent].tasks.push_back(task);
    }
    let from_session_thread_id = session.threads[PRIMARY].id;
    let received = Event::ThreadMessageReceived { content, from_session_thread_id, from_agent_name: None };
    session.write(subagent, &received, cx.now);
}

/// A subagent's last message is its reply, unless it has sent that already.
pub fn finish_subagents_task(session: &mut Session, subagent: ThreadIndex, task: Task, cx: &mut Context) {
    if let Some(reply) = task.reply {
        send_reply(session, subagent, reply, cx);
    }
    go_idle(session, subagent, StopReason::EndTurn, cx);
}
