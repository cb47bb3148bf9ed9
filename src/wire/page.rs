//! Cursor paging, for every list. Items are ordered by a key that never changes, such as their time.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check;
use super::error::{ApiError, ApiResult, ensure};
use super::json::RawJson;
use super::time::Timestamp;

pub type Keys = RangeInclusive<i64>;
pub const ALL_KEYS: Keys = i64::MIN..=i64::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Asc,
    Desc,
}

/// How one list pages.
#[derive(Clone, Copy)]
pub struct List {
    pub name: &'static str,
    pub order: Order,
    pub default_limit: i64,
    pub max_limit: i64,
    /// Observed: some lists leave `next_page` out of the last page, and others send null.
    pub omits_last_cursor: bool,
    pub pages_backwards: bool,
}

impl List {
    pub const fn newest_first(name: &'static str) -> Self {
        Self {
            name,
            order: Order::Desc,
            default_limit: 20,
            max_limit: 100,
            omits_last_cursor: true,
            pages_backwards: false,
        }
    }

    pub const fn oldest_first(name: &'static str) -> Self {
        Self { order: Order::Asc, default_limit: 1000, max_limit: 1000, ..Self::newest_first(name) }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct PageQuery {
    pub limit: Option<i64>,
    pub page: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ArchivableQuery {
    #[serde(default)]
    pub include_archived: bool,
    pub limit: Option<i64>,
    pub page: Option<String>,
}

/// Declares the query of a list that takes an order and all four `created_at[…]` filters, besides these fields.
///
/// `#[serde(flatten)]` would let unknown fields pass.
macro_rules! timed_list_query {
    (struct $name:ident { $($field:ident: $kind:ty),* $(,)? }) => {
        #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        struct $name {
            #[serde(rename = "created_at[gt]")]
            after: Option<$crate::wire::time::Timestamp>,
            #[serde(rename = "created_at[gte]")]
            since: Option<$crate::wire::time::Timestamp>,
            #[serde(rename = "created_at[lt]")]
            before: Option<$crate::wire::time::Timestamp>,
            #[serde(rename = "created_at[lte]")]
            until: Option<$crate::wire::time::Timestamp>,
            limit: Option<i64>,
            order: Option<Order>,
            page: Option<String>,
            $($field: $kind),*
        }

        impl $name {
            fn keys(&self) -> Keys {
                $crate::wire::page::time_keys([self.after, self.since, self.before, self.until])
            }

            fn paging(&self) -> PageQuery {
                PageQuery { limit: self.limit, page: self.page.clone() }
            }
        }
    };
}
pub(crate) use timed_list_query;

/// The keys that the four `created_at[…]` filters leave.
pub fn time_keys([gt, gte, lt, lte]: [Option<Timestamp>; 4]) -> Keys {
    let first = gt.map(|time| time.0 + 1).max(gte.map(|time| time.0));
    let last = lt.map(|time| time.0 - 1).into_iter().chain(lte.map(|time| time.0)).min();
    first.unwrap_or(i64::MIN)..=last.unwrap_or(i64::MAX)
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Page {
    pub data: Vec<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prev_page: Option<String>,
}

impl Page {
    pub fn has_more(&self) -> bool {
        matches!(self.next_page, Some(Some(_)))
    }
}

/// A checked request for one page.
pub struct Paging {
    pub list: List,
    pub cursor: Option<Cursor>,
    /// The client's own `limit` is what ends the page.
    pub limit_was_chosen: bool,
    limit: usize,
}

impl Paging {
    pub fn new(mut list: List, query: PageQuery, order: Option<Order>, cap: Option<u32>) -> ApiResult<Self> {
        let asked = query.limit.unwrap_or(list.default_limit);
        check::range("limit", asked, 1, list.max_limit)?;
        let limit = asked.min(cap.map_or(i64::MAX, i64::from));
        let cursor = query.page.filter(|page| !page.is_empty()).map(|page| Cursor::parse(&list, &page)).transpose()?;
        list.order = order.unwrap_or(list.order);
        ensure(cursor.is_none_or(|cursor| cursor.order == list.order), || {
            ApiError::invalid("page token order does not match request")
        })?;
        Ok(Self { list, cursor, limit_was_chosen: query.limit == Some(limit), limit: limit as usize })
    }

    /// Cuts the page. `items` gives the matching items within some keys, in rising order.
    pub fn cut<T, I: DoubleEndedIterator<Item = (i64, T)>>(
        &self,
        keys: Keys,
        items: impl FnOnce(Keys) -> I,
        render: impl FnMut(T) -> RawJson,
    ) -> Page {
        let backwards = self.cursor.is_some_and(|cursor| cursor.backwards);
        let rising = (self.list.order == Order::Asc) != backwards;
        let keys = match self.cursor {
            Some(cursor) if rising => cursor.key.saturating_add(1).max(*keys.start())..=*keys.end(),
            Some(cursor) => *keys.start()..=cursor.key.saturating_sub(1).min(*keys.end()),
            None => keys,
        };
        let mut found: Vec<_> = match (keys.is_empty(), rising) {
            (true, _) => Vec::new(),
            (false, true) => items(keys).take(self.limit + 1).collect(),
            (false, false) => items(keys).rev().take(self.limit + 1).collect(),
        };
        let overflows = found.len() > self.limit;
        found.truncate(self.limit);
        if backwards {
            found.reverse();
        }
        let (more_before, more_after) = if backwards { (overflows, true) } else { (self.cursor.is_some(), overflows) };
        let cursor = |key, backwards| Cursor { order: self.list.order, backwards, key }.text(&self.list);
        let next_page = found.last().filter(|_| more_after).map(|(key, _)| cursor(*key, false));
        Page {
            next_page: (next_page.is_some() || !self.list.omits_last_cursor).then_some(next_page),
            prev_page: found
                .first()
                .filter(|_| more_before && self.list.pages_backwards)
                .map(|(key, _)| cursor(*key, true)),
            data: found.into_iter().map(|(_, item)| item).map(render).collect(),
        }
    }
}

/// The item at which the last page stopped.
#[derive(Clone, Copy)]
pub struct Cursor {
    order: Order,
    backwards: bool,
    pub key: i64,
}

impl Cursor {
    fn text(self, list: &List) -> String {
        let plain = format!("{} {} {} {}", list.name, self.order == Order::Asc, self.backwards, self.key);
        format!("page_{}", BASE64_URL_SAFE_NO_PAD.encode(plain))
    }

    fn parse(list: &List, text: &str) -> ApiResult<Self> {
        let read = || {
            let plain = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix("page_")?).ok()?).ok()?;
            let [name, rising, backwards, key] = plain.split(' ').collect::<Vec<_>>()[..] else { return None };
            let order = if rising.parse().ok()? { Order::Asc } else { Order::Desc };
            Some((name == list.name, Self { order, backwards: backwards.parse().ok()?, key: key.parse().ok()? }))
        };
        let (is_ours, cursor) = read().ok_or_else(|| ApiError::invalid("invalid page cursor"))?;
        ensure(is_ours, || ApiError::invalid("page token is not valid for this endpoint")).map(|()| cursor)
    }
}
