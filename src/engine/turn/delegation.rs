//! Subagent threads. Their messages to each other are never the client's intent.

use super::status::go_running;
use crate::api::agent::ThreadAgent;
use crate::api::record::Resource;
use crate::api::session::event::Event;
use crate::api::session::{ThreadView, content};
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Task, Thread, ThreadIndex};
use crate::engine::session::Session;
use crate::scenario::{Delegation, Steps};

const MAX_SUBAGENTS: usize = 25;

/// Starts a thread for each delegation of the primary's task, or none and says why.
pub fn delegate(
    session: &mut Session,
    task: usize,
    delegations: &[Delegation],
    cx: &mut Context,
) -> Result<(), String> {
    let live = session.threads.subagents().filter(|thread| !session.is_thread_terminated(*thread)).count();
    if live + delegations.len() > MAX_SUBAGENTS {
        return Err(format!("a session has at most {MAX_SUBAGENTS} subagent threads; archive those that are done"));
    }
    let mut planned = Vec::new();
    for delegation in delegations {
        let message =
            session.threads[PRIMARY].tasks[task].fill(&delegation.message).ok_or("the message is too large")?;
        planned.push((find_agent(session, &delegation.agent)?, message, delegation.steps.clone()));
    }
    for (agent, message, steps) in planned {
        let subagent = start_subagent(session, agent, &message, steps, cx);
        session.threads[PRIMARY].tasks[task].await_subagent(subagent);
    }
    Ok(())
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

fn start_subagent(
    session: &mut Session,
    agent: ThreadAgent,
    message: &str,
    steps: Steps,
    cx: &mut Context,
) -> ThreadIndex {
    let id = session.new_id(ThreadView::PREFIX);
    let mut thread = Thread::new(id, agent, session.new_event_time(cx.now));
    thread.tasks.push_back(Task::new(steps, message.into()));
    let label = thread.label();
    let subagent = session.threads.push(thread);

    session.write(PRIMARY, &Event::ThreadCreated(label.clone()), cx.now);
    let sent = Event::ThreadMessageSent {
        content: content::text(message),
        to_session_thread_id: id,
        to_agent_name: Some(&label.agent_name),
    };
    session.write(PRIMARY, &sent, cx.now);
    go_running(session, subagent, cx);
    let received = Event::ThreadMessageReceived {
        content: content::text(message),
        from_session_thread_id: session.threads[PRIMARY].id,
        from_agent_name: None,
    };
    session.write(subagent, &received, cx.now);
    cx.notify(SessionChange::ThreadCreated(id));
    subagent
}

/// A subagent's last message is its reply.
pub fn send_reply(session: &mut Session, subagent: ThreadIndex, cx: &Context) {
    let reply = session.threads[subagent].reply.get_or_insert_with(|| "Done.".into());
    let content = content::text(reply.as_str());
    let to_session_thread_id = session.threads[PRIMARY].id;
    session.write(subagent, &Event::ThreadMessageSent { content, to_session_thread_id, to_agent_name: None }, cx.now);
}

/// `None` if the subagent was stopped before it could reply.
pub fn receive_reply(session: &mut Session, subagent: ThreadIndex, cx: &Context) -> Option<String> {
    let reply = session.threads[subagent].reply.take()?;
    let label = session.threads[subagent].label();
    let received = Event::ThreadMessageReceived {
        content: content::text(&reply),
        from_session_thread_id: label.session_thread_id,
        from_agent_name: Some(&label.agent_name),
    };
    session.write(PRIMARY, &received, cx.now);
    Some(reply)
}
