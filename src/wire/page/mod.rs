//! Cursor paging, for every list. Items are ordered by a key that never changes, such as a sequence number.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check;
use super::chunks::LongJson;
use super::error::{ApiError, ApiResult};
use super::json::Json;
use super::time::Timestamp;

pub type Keys = RangeInclusive<i64>;
pub const ALL_KEYS: Keys = i64::MIN..=i64::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// A page is cut to this without a word, whatever the limit.
    pub max_items: i64,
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
            max_items: i64::MAX,
            omits_last_cursor: true,
            pages_backwards: false,
        }
    }

    pub const fn oldest_first(name: &'static str) -> Self {
        Self { order: Order::Asc, default_limit: 1000, max_limit: 1000, ..Self::newest_first(name) }
    }

    /// In the order that the request asks for, if it does.
    pub fn ordered(self, order: Option<Order>) -> Self {
        Self { order: order.unwrap_or(self.order), ..self }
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
    (struct $name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty),* $(,)? }) => {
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
            $($(#[$meta])* $field: $kind),*
        }

        impl $name {
            fn times(&self) -> $crate::wire::page::TimeFilter {
                let Self { after, since, before, until, .. } = *self;
                $crate::wire::page::TimeFilter { after, since, before, until }
            }

            fn paging(&self) -> PageQuery {
                PageQuery { limit: self.limit, page: self.page.clone() }
            }
        }
    };
}
pub(crate) use timed_list_query;

/// The four `created_at[…]` filters.
#[derive(Debug, Clone, Copy, Default)]
pub struct TimeFilter {
    pub after: Option<Timestamp>,
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl TimeFilter {
    /// For the lists that take only `created_at[gte]` and `created_at[lte]`.
    pub fn inclusive(since: Option<Timestamp>, until: Option<Timestamp>) -> Self {
        Self { since, until, ..Self::default() }
    }

    pub fn microseconds(self) -> RangeInclusive<i64> {
        let after = self.after.map_or(i64::MIN, |time| time.0 + 1);
        let since = self.since.map_or(i64::MIN, |time| time.0);
        let before = self.before.map_or(i64::MAX, |time| time.0 - 1);
        let until = self.until.map_or(i64::MAX, |time| time.0);
        after.max(since)..=before.min(until)
    }

    pub fn keeps(self, time: Timestamp) -> bool {
        self.microseconds().contains(&time.0)
    }
}

/// Where an item stands in its list.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    pub key: i64,
    /// For lists that hold a cursor against the request's time filters.
    pub created_at: Option<Timestamp>,
    /// For a history: the sequence number of the last event that was listed while it was queued, or 0.
    pub queued_shown: i64,
}

impl From<i64> for Position {
    fn from(key: i64) -> Self {
        Self { key, created_at: None, queued_shown: 0 }
    }
}

/// A checked request for one page.
pub struct Paging {
    list: List,
    cursor: Option<Cursor>,
    limit: usize,
    /// A page ends early once it has this much.
    pub max_bytes: usize,
    /// The client's own `limit` is what ends the page.
    pub limit_was_chosen: bool,
}

impl Paging {
    /// `cap` is the `page_size` setting.
    pub fn new(list: List, query: PageQuery, cap: Option<u32>) -> ApiResult<Self> {
        let asked = query.limit.unwrap_or(list.default_limit);
        check::range("limit", asked, 1, list.max_limit)?;
        let limit = asked.min(list.max_items).min(cap.map_or(i64::MAX, i64::from));
        let cursor = match query.page.as_deref() {
            None | Some("") => None,
            Some(text) => Some(Cursor::parse(text, &list)?),
        };
        Ok(Self {
            list,
            cursor,
            limit: limit as usize,
            max_bytes: usize::MAX,
            limit_was_chosen: query.limit == Some(limit),
        })
    }

    pub fn order(&self) -> Order {
        self.list.order
    }

    /// The item at which the last page stopped.
    pub fn cursor(&self) -> Option<Position> {
        self.cursor.as_ref().map(|cursor| cursor.position)
    }

    /// Picks the page's items. `items` gives those within some keys, in rising order.
    pub fn cut<T, I>(&self, keys: Keys, items: impl FnOnce(Keys) -> I) -> Cut<T>
    where
        I: DoubleEndedIterator<Item = (Position, T)>,
    {
        let direction = self.cursor.as_ref().map_or(Direction::Next, |cursor| cursor.direction);
        // One more than fits shows whether the list goes on.
        let mut found = self.take_from_cursor(direction, keys, items, self.limit + 1);
        let goes_on = found.len() > self.limit;
        found.truncate(self.limit);
        let (has_previous, has_next) = match direction {
            Direction::Next => (self.cursor.is_some(), goes_on),
            Direction::Previous => {
                found.reverse();
                (goes_on, true)
            }
        };
        let (places, items) = found.into_iter().map(|(position, item)| ((position, String::new()), item)).unzip();
        Cut { items, places, list: self.list, direction, has_previous, has_next, max_bytes: self.max_bytes }
    }

    /// For a list that is cheap to walk whole. `items` has each key, in rising order.
    pub fn cut_short_list<T>(&self, items: impl DoubleEndedIterator<Item = (i64, T)>) -> Cut<T> {
        self.cut(ALL_KEYS, |keys| {
            items.filter(move |(key, _)| keys.contains(key)).map(|(key, item)| (Position::from(key), item))
        })
    }

    /// For a list in the order of its items' names, which `items` has in rising order.
    pub fn cut_by_name<'a, T>(&self, items: impl Iterator<Item = (&'a str, T)>) -> Cut<T> {
        let last_shown = self.cursor.as_ref().map_or("", |cursor| &cursor.name);
        let mut rest = items.skip_while(|(name, _)| *name <= last_shown);
        let (places, items) =
            rest.by_ref().take(self.limit).map(|(name, item)| ((0.into(), name.into()), item)).unzip();
        let (direction, has_next) = (Direction::Next, rest.next().is_some());
        Cut { items, places, list: self.list, direction, has_previous: false, has_next, max_bytes: self.max_bytes }
    }

    /// Nearest to the cursor first.
    fn take_from_cursor<T, I>(
        &self,
        direction: Direction,
        keys: Keys,
        items: impl FnOnce(Keys) -> I,
        count: usize,
    ) -> Vec<(Position, T)>
    where
        I: DoubleEndedIterator<Item = (Position, T)>,
    {
        let is_rising =
            matches!((self.list.order, direction), (Order::Asc, Direction::Next) | (Order::Desc, Direction::Previous));
        let (mut first, mut last) = keys.into_inner();
        match self.cursor() {
            Some(cursor) if is_rising => first = first.max(cursor.key.saturating_add(1)),
            Some(cursor) => last = last.min(cursor.key.saturating_sub(1)),
            None => {}
        }
        if first > last {
            return Vec::new();
        }
        let items = items(first..=last);
        if is_rising { items.take(count).collect() } else { items.rev().take(count).collect() }
    }
}

/// The items of one page, before they are serialised.
pub struct Cut<T> {
    pub items: Vec<T>,
    /// The position and the name of each.
    places: Vec<(Position, String)>,
    list: List,
    direction: Direction,
    has_previous: bool,
    has_next: bool,
    max_bytes: usize,
}

impl<T> Cut<T> {
    pub fn has_more(&self) -> bool {
        self.has_next && !self.items.is_empty()
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Cut<U> {
        let Self { items, places, list, direction, has_previous, has_next, max_bytes } = self;
        Cut {
            items: items.into_iter().map(convert).collect(),
            places,
            list,
            direction,
            has_previous,
            has_next,
            max_bytes,
        }
    }

    /// For items that are serialised already, and so take no more memory in a page.
    pub fn of_any_size(self) -> Self {
        Self { max_bytes: usize::MAX, ..self }
    }

    /// If not all fit, it keeps those that are nearest to the cursor.
    pub fn into_page<V>(mut self, render: impl Fn(T) -> Json<V>) -> Page<V> {
        let mut items = std::mem::take(&mut self.items);
        if self.direction == Direction::Previous {
            items.reverse();
        }
        let (mut data, mut bytes) = (Vec::new(), 0);
        for json in items.into_iter().map(render) {
            bytes += json.text().len();
            data.push(json);
            if bytes >= self.max_bytes {
                break;
            }
        }
        let left_out = self.places.len() - data.len();
        if self.direction == Direction::Previous {
            data.reverse();
            self.places.drain(..left_out);
            self.has_previous |= left_out > 0;
        } else {
            self.places.truncate(data.len());
            self.has_next |= left_out > 0;
        }

        let next_page = self.cursor(Direction::Next, self.places.last().filter(|_| self.has_next));
        let offers_previous = self.has_previous && self.list.pages_backwards;
        Page {
            data,
            next_page: (next_page.is_some() || !self.list.omits_last_cursor).then_some(next_page),
            prev_page: self.cursor(Direction::Previous, self.places.first().filter(|_| offers_previous)),
            was_cut_short: left_out > 0,
        }
    }

    fn cursor(&self, direction: Direction, place: Option<&(Position, String)>) -> Option<String> {
        let (position, name) = place?.clone();
        Some(Cursor { direction, position, name }.text(&self.list))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(rename = "{T}Page", bound = "T: JsonSchema")]
pub struct Page<T> {
    data: Vec<Json<T>>,
    /// On the last page, it is null or left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prev_page: Option<String>,
    /// By the mock, for its size.
    #[serde(skip)]
    pub was_cut_short: bool,
}

impl<T: 'static> Page<T> {
    pub fn into_json(mut self) -> LongJson<Self> {
        let items = std::mem::take(&mut self.data);
        LongJson::of(&self).with_list("data", items.into_iter().map(Json::into_raw))
    }
}

impl<T> Page<T> {
    pub fn has_more(&self) -> bool {
        matches!(self.next_page, Some(Some(_)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Direction {
    Next,
    Previous,
}

struct Cursor {
    direction: Direction,
    position: Position,
    /// The position in a list that is in the order of names.
    name: String,
}

/// The list's name and order, the direction and the position, as a cursor's text holds them.
type CursorFields = (String, Order, Direction, i64, Option<i64>, i64, String);

impl Cursor {
    fn text(self, list: &List) -> String {
        let Position { key, created_at, queued_shown } = self.position;
        let fields: CursorFields =
            (list.name.into(), list.order, self.direction, key, created_at.map(|time| time.0), queued_shown, self.name);
        format!("page_{}", BASE64_URL_SAFE_NO_PAD.encode(Json::of(&fields).text()))
    }

    fn parse(text: &str, list: &List) -> ApiResult<Self> {
        let Some((list_name, order, direction, key, created_at, queued_shown, name)) = Self::fields(text) else {
            return Err(ApiError::invalid("invalid page cursor"));
        };
        if list_name != list.name {
            return Err(ApiError::invalid("page token is not valid for this endpoint"));
        }
        if order != list.order {
            return Err(ApiError::invalid("page token order does not match request"));
        }
        Ok(Self { direction, position: Position { key, created_at: created_at.map(Timestamp), queued_shown }, name })
    }

    fn fields(text: &str) -> Option<CursorFields> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix("page_")?).ok()?).ok()
    }
}

#[cfg(test)]
mod tests;
