//! Every call that a session has made, oldest first.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::answer::Author;
use super::call::Call;
use super::index::CallIndex;
use crate::api::session::client_event::ClientEvent;
use crate::api::session::event::EVENT_PREFIX;
use crate::wire::id::Id;

#[derive(Debug, Default)]
pub struct Calls {
    calls: Vec<Call>,
    by_id: HashMap<Id, CallIndex>,
    estimated_bytes: usize,
}

impl Calls {
    pub fn push(&mut self, call: Call) -> CallIndex {
        let index = CallIndex(self.calls.len());
        self.estimated_bytes += 2 * size_of::<Call>() + call.tool.len();
        self.by_id.insert(call.id, index);
        self.calls.push(call);
        index
    }

    pub fn note_answer(&mut self, index: CallIndex, event: &ClientEvent, author: Author) {
        let answer = &mut self.calls[index.0].answer;
        self.estimated_bytes -= answer.as_ref().map_or(0, |answer| answer.estimated_bytes());
        let answer = answer.get_or_insert_default();
        answer.add(event, author);
        self.estimated_bytes += answer.estimated_bytes();
    }

    pub fn find(&self, id: Id) -> Option<CallIndex> {
        self.by_id.get(&id).copied()
    }

    /// By an id as a client writes it, which may be malformed.
    pub fn find_written(&self, id: &str) -> Option<CallIndex> {
        self.find(Id::parse(EVENT_PREFIX, id)?)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter()
    }

    pub fn estimated_bytes(&self) -> usize {
        self.estimated_bytes
    }
}

impl Index<CallIndex> for Calls {
    type Output = Call;

    fn index(&self, index: CallIndex) -> &Call {
        &self.calls[index.0]
    }
}

impl IndexMut<CallIndex> for Calls {
    fn index_mut(&mut self, index: CallIndex) -> &mut Call {
        &mut self.calls[index.0]
    }
}
