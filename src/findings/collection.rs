//! A bounded collection of findings. Past the limit they are only counted, and still fail the report.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::finding::Finding;
use super::rule::{FindingKind, FindingRule, Severity};
use crate::wire::id::Id;
use crate::wire::limits::FINDINGS_PER_RULE;

#[derive(Debug, Clone, Default)]
pub struct Findings {
    pub(super) kept: Vec<Finding>,
    /// With those that there was no room for.
    pub(super) counts: BTreeMap<(FindingRule, FindingKind), usize>,
    /// Of those that are kept, to tell repeats.
    hashes: HashSet<u64>,
}

impl Findings {
    /// Ignores a repeat.
    pub fn add(&mut self, finding: Finding) {
        let hash = hash_of(&finding);
        if self.hashes.contains(&hash) {
            return;
        }
        if self.increment(&finding) > FINDINGS_PER_RULE {
            return;
        }
        self.hashes.insert(hash);
        self.kept.push(finding);
    }

    /// For a finding that there is no memory to keep.
    pub fn count(&mut self, finding: &Finding) {
        if !self.hashes.contains(&hash_of(finding)) {
            self.increment(finding);
        }
    }

    /// Gives the new count.
    fn increment(&mut self, finding: &Finding) -> usize {
        let count = self.counts.entry((finding.rule, finding.kind)).or_default();
        *count += 1;
        *count
    }

    /// Adds another workspace's findings. Under `--seed` they can look like repeats and are not.
    pub fn merge(&mut self, other: Self) {
        let mut not_kept = other.counts;
        for finding in other.kept {
            *not_kept.entry((finding.rule, finding.kind)).or_default() -= 1;
            if self.increment(&finding) <= FINDINGS_PER_RULE {
                self.kept.push(finding);
            }
        }
        for (key, count) in not_kept {
            *self.counts.entry(key).or_default() += count;
        }
    }

    /// Takes out those that match. The ones that were only counted stay.
    pub fn remove(&mut self, matches: impl Fn(&Finding) -> bool) -> Vec<Finding> {
        let removed: Vec<Finding> = self.kept.extract_if(.., |finding| matches(finding)).collect();
        for finding in &removed {
            self.counts.entry((finding.rule, finding.kind)).and_modify(|count| *count -= 1);
            self.hashes.remove(&hash_of(finding));
        }
        self.counts.retain(|_, count| *count > 0);
        removed
    }

    /// Also of the ones that were only counted.
    pub(super) fn remove_rules(&mut self, rules: &[FindingRule]) {
        self.kept.retain(|finding| !rules.contains(&finding.rule));
        self.counts.retain(|(rule, _), _| !rules.contains(rule));
    }

    /// Rewrites all of their text that can come from a client or a test.
    pub fn redact(&mut self, redact: impl Fn(&str) -> String) {
        for text in self.kept.iter_mut().flat_map(|found| found.timeline.iter_mut().chain([&mut found.message])) {
            *text = redact(text);
        }
    }

    pub(super) fn has_error(&self, wanted: FindingKind) -> bool {
        self.counts.keys().any(|(rule, kind)| *kind == wanted && rule.severity() == Severity::Error)
    }

    /// With those that were only counted.
    pub fn errors(&self) -> usize {
        self.counts.iter().filter(|((rule, _), _)| rule.severity() == Severity::Error).map(|(_, count)| count).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.kept.iter()
    }

    pub fn of_session(&self, id: Id) -> impl Iterator<Item = &Finding> {
        self.kept.iter().filter(move |finding| finding.session_id == Some(id))
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        for finding in findings {
            self.add(finding);
        }
    }
}

/// The findings that a test has been told of. The message of one about a session can change, and it is still the same.
#[derive(Debug, Default)]
pub struct ReportedFindings(HashSet<u64>);

impl ReportedFindings {
    pub fn add(&mut self, findings: &Findings) {
        self.0.extend(findings.iter().map(Self::key));
    }

    pub fn leave_out_of(&self, findings: &Findings) -> Findings {
        let mut new = Findings::default();
        new.extend(findings.iter().filter(|finding| !self.0.contains(&Self::key(finding))).cloned());
        new
    }

    fn key(finding: &Finding) -> u64 {
        let mut hasher = DefaultHasher::new();
        let message = finding.session_id.is_none().then_some(&finding.message);
        (finding.rule, finding.session_id, finding.event_id, message).hash(&mut hasher);
        hasher.finish()
    }
}

fn hash_of(finding: &Finding) -> u64 {
    let mut hasher = DefaultHasher::new();
    (finding.rule, finding.session_id, finding.event_id, &finding.message).hash(&mut hasher);
    hasher.finish()
}
