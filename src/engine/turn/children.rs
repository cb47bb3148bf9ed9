//! Starting a thread and giving it work, for subagents, workflow runs and advisors alike.

use super::status::go_running;
use crate::api::agent::ThreadAgent;
use crate::api::record::Resource;
use crate::api::session::ThreadView;
use crate::api::session::content::Content;
use crate::api::session::event::Event;
use crate::api::webhook::SessionChange;
use crate::engine::context::Context;
use crate::engine::parts::{PRIMARY, Task, Thread, ThreadIndex, ThreadKind};
use crate::engine::session::Session;
use crate::model::Steps;

pub fn create_thread(session: &mut Session, kind: ThreadKind, agent: ThreadAgent, cx: &mut Context) -> ThreadIndex {
    let id = session.new_id(ThreadView::PREFIX);
    let mut thread = Thread::new(id, kind, agent, session.new_event_time(cx.now));
    if cx.has_stream {
        // On the service a thread takes seconds, so a client that opens its stream on `thread_created` sees its work.
        thread.start_grace_until = Some(cx.wake_after(cx.setup.settings.start_grace_ms));
    }
    let created = Event::ThreadCreated { thread: thread.label(), workflow_run_id: thread.run() };
    let child = session.threads.push(thread);
    session.write(PRIMARY, &created, cx.now);
    cx.notify(SessionChange::ThreadCreated(id));
    child
}

/// The message comes from the primary, and only the child's own log shows it.
pub fn give_work(session: &mut Session, child: ThreadIndex, steps: Steps, content: &Content, cx: &mut Context) {
    let was_free = session.threads[child].tasks.is_empty();
    if was_free {
        go_running(session, child, cx);
    }
    // A message with no steps of its own joins the work that is under way.
    if was_free || !steps.is_empty() {
        let mut task = Task::new(steps, content.text());
        task.owes_reply = true;
        task.reply = Some(Content::Text("Done.".into()));
        session.threads[child].tasks.push_back(task);
    }
    let from_session_thread_id = session.threads[PRIMARY].id;
    let received = Event::ThreadMessageReceived { content, from_session_thread_id, from_agent_name: None };
    session.write(child, &received, cx.now);
}
