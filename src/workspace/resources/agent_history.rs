//! An agent with all its versions.

use super::collection::{Item, Shown};
use crate::api::agent::{Agent, AgentView};
use crate::api::record::Record;
use crate::wire::id::Id;
use crate::wire::json::Json;
use crate::wire::page::{ALL_KEYS, Page, Paging};
use crate::wire::time::Timestamp;

#[derive(Clone)]
pub struct AgentHistory {
    latest: Record<Agent>,
    /// Oldest first. A fixture can start above version 1, and then stands for the versions below it too.
    earlier: Vec<Record<Agent>>,
}

impl AgentHistory {
    pub(super) fn new(latest: Record<Agent>) -> Self {
        Self { latest, earlier: Vec::new() }
    }

    pub(super) fn push(&mut self, next: Record<Agent>) {
        self.earlier.push(std::mem::replace(&mut self.latest, next));
    }

    pub fn latest(&self) -> &Record<Agent> {
        &self.latest
    }

    /// By default the latest. Observed: every version shows the agent's `archived_at`.
    pub fn version(&self, version: Option<i64>) -> Option<Record<Agent>> {
        let number = version.unwrap_or(self.latest.body.version);
        let steps_back = usize::try_from(self.latest.body.version.checked_sub(number)?).ok().filter(|_| number >= 1)?;
        let mut record =
            self.earlier.get(self.earlier.len().saturating_sub(steps_back)).unwrap_or(&self.latest).clone();
        record.body.version = number;
        record.archived_at = self.latest.archived_at;
        Some(record)
    }

    pub fn versions(&self, paging: &Paging) -> Page<AgentView<'static>> {
        let cut = paging.cut(ALL_KEYS, |keys| {
            let numbers = (*keys.start()).max(1)..=self.latest.body.version.min(*keys.end());
            numbers.filter_map(|number| Some((number.into(), self.version(Some(number))?)))
        });
        cut.into_page(|version| -> Json<AgentView<'static>> { Json::sorted(&version.view()) })
    }
}

impl Item for AgentHistory {
    type Kind = Agent;

    fn id(&self) -> Id {
        self.latest.id
    }

    fn created_at(&self) -> Timestamp {
        self.latest.created_at
    }
}

impl Shown for AgentHistory {
    type View = AgentView<'static>;

    fn json(&self) -> Json<AgentView<'static>> {
        Json::of(&self.latest.view())
    }

    fn is_archived(&self) -> bool {
        self.latest.is_archived()
    }
}

impl AsMut<Record<Agent>> for AgentHistory {
    fn as_mut(&mut self) -> &mut Record<Agent> {
        &mut self.latest
    }
}
