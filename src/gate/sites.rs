//! Where a web tool can go, as a set that can be compared with another.

use std::collections::BTreeSet;
use std::fmt;

use crate::api::agent::{WebOptions, domains};
use crate::api::network::is_at_or_below;

/// A host with its subdomains, and the start of a path.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// Empty for the whole web.
    host: String,
    path: String,
}

impl Site {
    fn parse(entry: &str) -> Self {
        let (host, path) = domains::split(entry);
        Self { host: host.to_ascii_lowercase(), path: path.unwrap_or_default().trim_end_matches('*').into() }
    }

    pub fn is_whole_web(&self) -> bool {
        self.host.is_empty()
    }

    fn contains(&self, other: &Self) -> bool {
        (self.is_whole_web() || is_at_or_below(&other.host, &self.host)) && other.path.starts_with(&self.path)
    }

    fn shared_with(&self, other: &Self) -> Option<Self> {
        let longer = |one: &str, two: &str| if one.len() >= two.len() { one.to_owned() } else { two.to_owned() };
        let shared = Self { host: longer(&self.host, &other.host), path: longer(&self.path, &other.path) };
        (self.contains(&shared) && other.contains(&shared)).then_some(shared)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.host, self.path)
    }
}

#[derive(Debug)]
pub struct Sites {
    allowed: BTreeSet<Site>,
    blocked: BTreeSet<Site>,
}

impl Sites {
    pub fn of(options: Option<&WebOptions>) -> Self {
        let allowed = match options.filter(|options| options.has_allowed_domains()) {
            Some(options) => options.allowed_domains().iter().map(|entry| Site::parse(entry)).collect(),
            None => BTreeSet::from([Site::default()]),
        };
        Self {
            allowed,
            blocked: options
                .into_iter()
                .flat_map(WebOptions::blocked_domains)
                .map(|entry| Site::parse(entry))
                .collect(),
        }
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        let blocked: BTreeSet<Site> = self.blocked.union(&other.blocked).cloned().collect();
        let shared = self.allowed.iter().flat_map(|own| other.allowed.iter().filter_map(|site| own.shared_with(site)));
        let allowed = shared.filter(|site| !blocked.iter().any(|blocked| blocked.contains(site))).collect();
        Self { allowed, blocked }
    }

    /// `None` for the whole web.
    pub fn allowed(&self) -> Option<Vec<String>> {
        let is_limited = !self.allowed.iter().any(Site::is_whole_web);
        is_limited.then(|| self.allowed.iter().map(Site::to_string).collect())
    }

    pub fn blocked(&self) -> Vec<String> {
        self.blocked.iter().map(Site::to_string).collect()
    }

    /// The sites in which this set has a page that none of the others has.
    pub fn beyond(&self, mut others: impl Iterator<Item = Self>) -> BTreeSet<Site> {
        let mut beyond: BTreeSet<Site> = self.allowed.clone();
        while !beyond.is_empty()
            && let Some(other) = others.next()
        {
            beyond = beyond.iter().flat_map(|site| other.lacks_of(site)).collect();
        }
        beyond.retain(|site| !self.blocked.iter().any(|blocked| blocked.contains(site)));
        beyond
    }

    /// The parts of the site that are not in this set. If that is hard to tell, the whole of it.
    fn lacks_of(&self, site: &Site) -> Vec<Site> {
        if !self.allowed.iter().any(|allowed| allowed.contains(site)) {
            return vec![site.clone()];
        }
        self.blocked.iter().filter_map(|blocked| blocked.shared_with(site)).collect()
    }
}
