//! A workspace's findings. They are noted as they happen, so that they outlast sessions and the journal.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::doubt::Doubts;
use crate::contract::{Finding, FindingRule, Findings, ListTracker, PageRead};
use crate::runtime::meter::Meter;
use crate::wire::id::Id;
use crate::wire::text::one_line;

pub struct FindingLog {
    findings: Mutex<Findings>,
    lists: Mutex<ListTracker>,
    meter: Arc<Meter>,
}

impl FindingLog {
    pub fn new(meter: &Arc<Meter>) -> Self {
        Self { findings: Mutex::default(), lists: Mutex::default(), meter: meter.clone() }
    }

    pub fn add_and_log(&self, finding: Finding) {
        let session = finding.session_id.map(|id| format!("{id} ")).unwrap_or_default();
        tracing::warn!("{session}{}: {}", finding.rule.name(), one_line(&finding.message));
        self.add(finding);
    }

    pub fn add_doubts(&self, doubts: Doubts) {
        for doubt in doubts {
            self.add_and_log(Finding::new(FindingRule::ServiceMayRefuse, doubt));
        }
    }

    pub fn add(&self, finding: Finding) {
        let mut findings = self.findings.lock();
        if self.meter.room_to_work() > 0 { findings.add(finding) } else { findings.count(&finding) }
    }

    /// Says whether there is room for something that follows from work under way, and notes it if not.
    pub fn check_room_for(&self, what: &str) -> bool {
        let has_room = self.meter.room_to_work() > 0;
        if !has_room {
            let message =
                format!("{what} was dropped, because it does not fit in the mock's memory; see --max-state-mb.");
            self.findings.lock().add(Finding::new(FindingRule::NotEmulated, message));
        }
        has_room
    }

    pub fn note_page(&self, list: &'static str, read: PageRead) {
        self.lists.lock().note_page(list, read);
    }

    pub fn noted(&self) -> Findings {
        self.findings.lock().clone()
    }

    /// Looks at them with no copy.
    pub fn inspect<T>(&self, look: impl FnOnce(&Findings) -> T) -> T {
        look(&self.findings.lock())
    }

    pub fn of_unfinished_lists(&self) -> Vec<Finding> {
        self.lists.lock().findings_if_stopped().collect()
    }

    pub fn of_session(&self, session: Id) -> Vec<Finding> {
        self.findings.lock().of_session(session).cloned().collect()
    }
}
