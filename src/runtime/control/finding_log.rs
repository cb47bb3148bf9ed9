//! A workspace's findings. They are noted as they happen, so that they outlast sessions and the journal.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::doubt::Doubts;
use crate::contract::{Finding, FindingRule, Findings, ListTracker, PageRead};
use crate::runtime::meter::{Charge, Meter};
use crate::wire::id::Id;
use crate::wire::text::one_line;

pub struct FindingLog {
    findings: Mutex<(Findings, Charge)>,
    lists: Mutex<ListTracker>,
    meter: Arc<Meter>,
}

impl FindingLog {
    pub fn new(meter: &Arc<Meter>) -> Self {
        Self {
            findings: Mutex::new((Findings::default(), meter.charge(0))),
            lists: Mutex::default(),
            meter: meter.clone(),
        }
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
        let (findings, charge) = &mut *self.findings.lock();
        if !self.meter.has_spare_room() {
            findings.count(&finding);
            return;
        }
        findings.add(finding);
        charge.set(findings.estimated_bytes());
    }

    pub fn note_page(&self, list: &'static str, read: PageRead) {
        self.lists.lock().note_page(list, read);
    }

    /// Those that were noted, then these, then those about lists that were not read to their end.
    pub fn with(&self, more: Vec<Finding>) -> Findings {
        let mut all = self.findings.lock().0.clone();
        for finding in more.into_iter().chain(self.lists.lock().findings_if_stopped()) {
            all.add(finding);
        }
        all
    }

    pub fn of_session(&self, session: Id) -> Vec<Finding> {
        self.findings.lock().0.of_session(session).cloned().collect()
    }
}
