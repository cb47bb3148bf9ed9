//! Gathers a workspace's findings.

use super::sessions::table::LiveSession;
use super::state::Workspace;
use crate::findings::{Circumstances, Finding, FindingRule, Findings, Finish, findings_if_stopped, unfinished_lists};
use crate::wire::id::Id;

impl Workspace {
    /// What has gone wrong so far, and what would be wrong if the clients stopped now.
    pub fn findings_if_stopped(&mut self) -> Findings {
        self.catch_up_all_sessions();
        let mut findings = self.findings.clone();
        findings.extend(self.sessions.all().flat_map(|live| self.unfinished_in(live)));
        findings.extend(self.findings_beside_sessions());
        findings
    }

    /// What would be wrong with the session if its client did nothing more.
    pub fn unfinished_in(&self, live: &LiveSession) -> Vec<Finding> {
        self.unfinished(live, false)
    }

    pub(super) fn unfinished_before_deleting(&self, id: Id) -> Vec<Finding> {
        self.unfinished(&self.sessions[id], true)
    }

    fn unfinished(&self, live: &LiveSession, is_being_deleted: bool) -> Vec<Finding> {
        // Those of a deleted session were added as it went.
        if live.is_of_a_dream || live.is_deleted {
            return Vec::new();
        }
        let circumstances = Circumstances {
            work: self.resources.work_state(live.environment(), live.id),
            has_run_out_of_room: live.has_run_out_of_room,
            is_being_deleted,
            failure: self.client.facts.unresolved_failure().filter(|failure| !failure.has_gone_on),
            interruptible_turns: self.client.interruptible_turns,
        };
        findings_if_stopped(self.client.session(live.id), &live.session, &circumstances)
    }

    /// What the test has arranged in vain, and the lists that were left unfinished.
    pub fn findings_beside_sessions(&self) -> Vec<Finding> {
        let mut findings = self.setup.findings_if_stopped();
        findings.extend(self.faults.findings_if_stopped(self.client.facts.reached.stream));
        findings.extend(self.stubs.findings_if_stopped());
        findings.extend(self.turns.finding_if_stopped());
        findings.extend(crate::workspace::resources::dreams::finding_if_stopped(&self.resources));
        findings.extend(unfinished_lists(&self.client.facts));
        findings
    }

    /// The test has arranged something that only a request can bring into play.
    pub fn await_a_request(&mut self) {
        self.requests_when_arranged.get_or_insert(self.client.facts.request_count);
    }

    /// Notes that the test has been told of these.
    pub fn note_check(&mut self, findings: &Findings) {
        self.last_check.findings.add(findings);
        self.last_check.request_count = self.client.facts.request_count;
    }

    /// What the client has got wrong since the last check. With no request since, it has done nothing.
    pub fn findings_since_the_last_check(&mut self) -> Findings {
        if self.client.facts.request_count == self.last_check.request_count {
            return Findings::default();
        }
        let findings = self.findings_if_stopped();
        self.leave_out_what_was_reported(&findings)
    }

    pub fn leave_out_what_was_reported(&self, findings: &Findings) -> Findings {
        self.last_check.findings.leave_out_of(findings)
    }

    /// For a test whose client may be talking to another server.
    pub fn finding_of_no_requests(&self) -> Option<Finding> {
        let message = "The test set up the mock, and then no request came with the test's key.";
        (self.requests_when_arranged == Some(self.client.facts.request_count))
            .then(|| Finding::new(FindingRule::NoRequests, message))
    }

    /// Of the sessions whose last ending the client was shown, the one with the most turns.
    pub fn best_finish(&self) -> Option<Finish> {
        let of_live = self.sessions.all().filter_map(|live| self.client.session(live.id).finish(&live.session));
        of_live.chain(self.sessions.finish_of_deleted.clone()).max_by_key(|finish| finish.turns)
    }
}
