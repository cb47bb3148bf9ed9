//! A model request that has started and not ended.

use super::task::DueStep;
use crate::api::session::content::Content;
use crate::permission::Decision;
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

#[derive(Debug)]
pub struct ModelRequest {
    /// The id of its start span.
    pub id: Id,
    /// The task's place among those of its thread.
    pub task: usize,
    pub step: DueStep,
    /// It ends with the step's error, and not with its output.
    pub will_fail: bool,
    /// It ends no earlier than this.
    pub due: Timestamp,
    pub is_held: bool,
    pub message: Option<PendingMessage>,
    /// One for each of the step's calls. They are made once the request is neither held nor delayed.
    pub decisions: Option<Vec<Decision>>,
}

/// An `agent.message` whose id is chosen at the start of the request, for previews.
#[derive(Debug)]
pub struct PendingMessage {
    pub id: Id,
    pub content: Content,
}
