//! Every call that a session has made, oldest first.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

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
    /// Rises whenever a call is made or may have changed.
    revision: u64,
}

impl Calls {
    pub fn push(&mut self, mut call: Call) -> CallIndex {
        let index = CallIndex(self.calls.len());
        self.revision += 1;
        call.revision = self.revision;
        self.by_id.insert(call.id, index);
        self.calls.push(call);
        index
    }

    pub fn note_answer(&mut self, index: CallIndex, event: &ClientEvent, author: Author) {
        Arc::make_mut(self[index].answer.get_or_insert_default()).add(event, author);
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
}

impl Index<CallIndex> for Calls {
    type Output = Call;

    fn index(&self, index: CallIndex) -> &Call {
        &self.calls[index.0]
    }
}

impl IndexMut<CallIndex> for Calls {
    fn index_mut(&mut self, index: CallIndex) -> &mut Call {
        self.revision += 1;
        let call = &mut self.calls[index.0];
        call.revision = self.revision;
        call
    }
}
