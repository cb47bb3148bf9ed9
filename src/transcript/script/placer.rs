//! Gives a raw event its place, in the terms of a scenario's `insert`.

use std::collections::{HashMap, VecDeque};

use super::draft::{InsertionDraft, ScenarioDraft};
use crate::transcript::client::ClientMove;
use crate::transcript::event::Recorded;
use crate::transcript::thread_key::ThreadKey;

pub struct Placer {
    /// The index of the event with which each later scenario begins.
    starts: VecDeque<usize>,
    scenario: usize,
    /// How many events of each type have come since the scenario's start or its last insertion.
    counts: HashMap<String, usize>,
    /// The type of the primary's last event, and which of that type it was.
    last: Option<(String, usize)>,
}

impl Placer {
    pub fn new(prompts: &[&ClientMove]) -> Self {
        // Of prompts that are taken together, only the first begins with the running events.
        let start = |pair: &[&ClientMove]| if pair[0].due == pair[1].due { pair[1].event } else { pair[1].due };
        Self { starts: prompts.windows(2).map(start).collect(), scenario: 0, counts: HashMap::new(), last: None }
    }

    pub fn move_to(&mut self, index: usize) {
        while self.starts.pop_front_if(|start| *start <= index).is_some() {
            self.scenario += 1;
            self.counts.clear();
            self.last = None;
        }
    }

    pub fn note(&mut self, event: &Recorded, thread_key: ThreadKey) {
        let count = self.counts.entry(event.kind().into()).or_default();
        *count += 1;
        if thread_key == ThreadKey::Primary {
            self.last = Some((event.kind().into(), *count));
        }
    }

    pub fn insert(&mut self, event: &Recorded, scenarios: &mut [ScenarioDraft]) {
        let mut raw = event.json.clone();
        if let Some(fields) = raw.as_object_mut() {
            fields.retain(|key, _| key != "id" && key != "processed_at");
        }
        let (after, nth) = self.last.take().unzip();
        self.counts.clear();
        scenarios[self.scenario].insert.push(InsertionDraft { after, nth: nth.filter(|nth| *nth > 1), event: raw });
    }
}
