//! Which of a thread's tasks makes its next model request.

use super::replies::{Replies, replies_for};
use crate::engine::parts::{Task, ThreadIndex};
use crate::engine::session::Session;

/// Also abandons each task that waits only for subagents that were interrupted. Documented: they do not wake it.
pub fn next_task(session: &mut Session, thread: ThreadIndex) -> Option<usize> {
    let has_steps_left = session.threads[thread].tasks.iter().any(|task| task.next_step().is_some());
    let mut last_word = None;
    for index in 0..session.threads[thread].tasks.len() {
        let task = &session.threads[thread].tasks[index];
        if !wants_a_request(task, has_steps_left) {
            continue;
        }
        match replies_for(session, task) {
            Replies::Outstanding => {}
            Replies::NeverComing if !task.owes_reply => session.threads[thread].tasks[index].abandon(),
            _ if task.next_step().is_some() => return Some(index),
            _ => last_word = last_word.or(Some(index)),
        }
    }
    last_word
}

/// A task that is only left with replies to hear lets any task with steps go first, which may ask for them.
fn wants_a_request(task: &Task, others_have_steps: bool) -> bool {
    let has_replies_to_hear = !task.delegated.is_empty() && !others_have_steps;
    task.awaited.is_none() && (task.next_step().is_some() || task.owes_reply || has_replies_to_hear)
}

/// Whether [`next_task`] would give one.
pub fn has_next_task(session: &Session, thread: ThreadIndex) -> bool {
    let tasks = &session.threads[thread].tasks;
    let has_steps_left = tasks.iter().any(|task| task.next_step().is_some());
    tasks.iter().filter(|task| wants_a_request(task, has_steps_left)).any(|task| match replies_for(session, task) {
        Replies::Outstanding => false,
        Replies::NeverComing => task.owes_reply,
        _ => true,
    })
}
