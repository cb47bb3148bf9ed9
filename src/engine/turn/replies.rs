//! What subagents send to the primary, and when the primary receives it.

use std::collections::HashMap;

use crate::api::session::content::Content;
use crate::api::session::event::Event;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, SubagentMessage, Task, ThreadIndex};
use crate::engine::session::Session;

/// Where the replies that a task's next step waits for stand.
#[derive(PartialEq)]
pub enum Replies {
    /// Or it waits for none.
    Ready,
    Outstanding,
    /// Every thread that it waits for was interrupted.
    NeverComing,
}

pub fn send_reply(session: &mut Session, subagent: ThreadIndex, content: Content, cx: &Context) {
    let to_session_thread_id = session.threads[PRIMARY].id;
    let sent = Event::ThreadMessageSent { content: &content, to_session_thread_id, to_agent_name: None };
    session.write(subagent, &sent, cx.now);
    session.threads[subagent].outbox.push_back(SubagentMessage::Reply(content));
}

pub fn replies_for(session: &Session, task: &Task) -> Replies {
    if task.is_retry() {
        return Replies::Ready;
    }
    // A name that no thread has is reported when the step begins.
    let Ok(senders) = senders(session, task) else { return Replies::Ready };
    if senders.is_empty() && (names(task).is_some() || task.delegated.is_empty()) {
        return Replies::Ready;
    }
    let is_at_work = |thread: &ThreadIndex| !session.threads[*thread].tasks.is_empty();
    let mut wanted: HashMap<ThreadIndex, usize> = HashMap::new();
    for sender in &senders {
        *wanted.entry(*sender).or_default() += 1;
    }
    let is_outstanding = match names(task) {
        Some(_) => {
            wanted.iter().any(|(thread, count)| is_at_work(thread) && session.threads[*thread].outbox.len() < *count)
        }
        None => task.delegated.iter().any(is_at_work),
    };
    if is_outstanding {
        return Replies::Outstanding;
    }
    if senders.iter().all(|thread| session.threads[*thread].outbox.is_empty()) {
        return Replies::NeverComing;
    }
    Replies::Ready
}

fn names(task: &Task) -> Option<&[String]> {
    task.next_step()?.waits_for.as_deref()
}

/// One for each report that the task's next step takes.
fn senders(session: &Session, task: &Task) -> Result<Vec<ThreadIndex>, String> {
    let Some(names) = names(task) else {
        let reports = |thread: &ThreadIndex| std::iter::repeat_n(*thread, session.threads[*thread].outbox.len());
        return Ok(task.delegated.iter().flat_map(reports).collect());
    };
    let find = |name: &String| {
        session.threads.named(name).ok_or_else(|| format!("the step waits for {name:?}, but no thread has that name"))
    };
    names.iter().map(find).collect()
}

/// Writes the replies that the primary's task has waited for, and lets it hear them.
pub fn receive_replies(session: &mut Session, task: usize, cx: &Context) -> Result<(), String> {
    let waiting = &session.threads[PRIMARY].tasks[task];
    // A retry has had its replies.
    let senders = if waiting.is_retry() { Vec::new() } else { senders(session, waiting)? };
    for sender in senders {
        let Some(SubagentMessage::Reply(content)) = session.threads[sender].outbox.pop_front() else { continue };
        write_received(session, sender, &content, cx);
        session.threads[PRIMARY].tasks[task].hear(content.text());
    }
    forget_finished_subagents(session);
    Ok(())
}

pub fn write_received(session: &mut Session, sender: ThreadIndex, content: &Content, cx: &Context) {
    let label = session.threads[sender].label();
    let (from_session_thread_id, from_agent_name) = (label.session_thread_id, Some(label.agent_name.as_str()));
    session.write(PRIMARY, &Event::ThreadMessageReceived { content, from_session_thread_id, from_agent_name }, cx.now);
}

fn forget_finished_subagents(session: &mut Session) {
    for task in 0..session.threads[PRIMARY].tasks.len() {
        let mut delegated = std::mem::take(&mut session.threads[PRIMARY].tasks[task].delegated);
        delegated
            .retain(|thread| !session.threads[*thread].tasks.is_empty() || !session.threads[*thread].outbox.is_empty());
        session.threads[PRIMARY].tasks[task].delegated = delegated;
    }
}
