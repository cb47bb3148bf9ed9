//! Whether a workspace's clients follow `next_page` on the lists of resources.

use super::finding::Finding;
use super::rule::FindingRule;
use crate::wire::page::Paging;

/// How a client came by a page, and whether it ought to ask for another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PageRead {
    ByCursor,
    FirstOfSeveral,
    /// The only page, or one that a client may fairly stop at.
    AllThatWasWanted,
}

impl PageRead {
    pub fn of(paging: &Paging, ought_to_go_on: bool) -> Self {
        if paging.cursor().is_some() {
            return Self::ByCursor;
        }
        if ought_to_go_on { Self::FirstOfSeveral } else { Self::AllThatWasWanted }
    }
}

#[derive(Debug, Default)]
pub struct ListTracker {
    /// The lists that have had a `next_page`.
    cut_short: Vec<&'static str>,
    /// A client that has once followed a list's cursor knows how to page it.
    followed: Vec<&'static str>,
}

impl ListTracker {
    pub fn note_page(&mut self, list: &'static str, read: PageRead) {
        let lists = match read {
            PageRead::ByCursor => &mut self.followed,
            PageRead::FirstOfSeveral => &mut self.cut_short,
            PageRead::AllThatWasWanted => return,
        };
        if !lists.contains(&list) {
            lists.push(list);
        }
    }

    pub fn findings_if_stopped(&self) -> impl Iterator<Item = Finding> {
        self.cut_short.iter().filter(|list| !self.followed.contains(list)).map(|list| {
            let message = format!("A page of the {list} list had a next_page, and the client read no later page.");
            Finding::new(FindingRule::IgnoredNextPage, message)
        })
    }
}
