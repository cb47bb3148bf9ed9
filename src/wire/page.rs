//! Cursor paging, for every list. Items are ordered by a key that never changes, such as a sequence number.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check;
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
        Ok(Self { list, cursor, limit: limit as usize, limit_was_chosen: query.limit == Some(limit) })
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
        let cursor = |direction, (position, _): &(Position, T)| {
            Cursor { direction, position: *position, name: String::new() }.text(&self.list)
        };
        let next_page = found.last().filter(|_| has_next).map(|last| cursor(Direction::Next, last));
        let offers_previous = has_previous && self.list.pages_backwards;
        let prev_page = found.first().filter(|_| offers_previous).map(|first| cursor(Direction::Previous, first));
        let items = found.into_iter().map(|(_, item)| item).collect();
        Cut { items, next_page, prev_page, omits_last_cursor: self.list.omits_last_cursor }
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
        let found: Vec<_> = rest.by_ref().take(self.limit).collect();
        let next_page = found.last().filter(|_| rest.next().is_some()).map(|(name, _)| {
            Cursor { direction: Direction::Next, position: 0.into(), name: (*name).into() }.text(&self.list)
        });
        let items = found.into_iter().map(|(_, item)| item).collect();
        Cut { items, next_page, prev_page: None, omits_last_cursor: self.list.omits_last_cursor }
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
    next_page: Option<String>,
    prev_page: Option<String>,
    omits_last_cursor: bool,
}

impl<T> Cut<T> {
    pub fn has_more(&self) -> bool {
        self.next_page.is_some()
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Cut<U> {
        let Self { items, next_page, prev_page, omits_last_cursor } = self;
        Cut { items: items.into_iter().map(convert).collect(), next_page, prev_page, omits_last_cursor }
    }

    pub fn into_page<V>(self, render: impl Fn(T) -> Json<V>) -> Page<V> {
        let next_page = if self.has_more() || !self.omits_last_cursor { Some(self.next_page) } else { None };
        Page { data: self.items.into_iter().map(render).collect(), next_page, prev_page: self.prev_page }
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
mod tests {
    use super::*;

    const LIST: List = List { pages_backwards: true, ..List::newest_first("number") };

    fn paging(list: List, limit: i64, page: Option<&String>) -> ApiResult<Paging> {
        Paging::new(list, PageQuery { limit: Some(limit), page: page.cloned() }, None)
    }

    fn cut(list: List, keys: &[i64], page: Option<&String>) -> Cut<i64> {
        paging(list, 2, page).unwrap().cut_short_list(keys.iter().map(|key| (*key, *key)))
    }

    fn all_pages(list: List, keys: &[i64]) -> Vec<Vec<i64>> {
        let mut pages = vec![cut(list, keys, None)];
        while let Some(next) = &pages[pages.len() - 1].next_page {
            pages.push(cut(list, keys, Some(next)));
        }
        pages.into_iter().map(|page| page.items).collect()
    }

    #[test]
    fn cursors_lead_through_every_item_once_in_either_order() {
        assert_eq!(all_pages(LIST, &[1, 2, 3, 5, 8]), [vec![8, 5], vec![3, 2], vec![1]]);
        assert_eq!(all_pages(LIST.ordered(Some(Order::Asc)), &[1, 2, 3, 5]), [[1, 2], [3, 5]]);
        assert_eq!(all_pages(LIST, &[]), [[0; 0]]);
    }

    #[test]
    fn prev_page_leads_back_and_ends_at_the_first_page() {
        let keys = [1, 2, 3, 4, 5];
        let first = cut(LIST, &keys, None);
        let second = cut(LIST, &keys, first.next_page.as_ref());
        let back = cut(LIST, &keys, second.prev_page.as_ref());
        assert_eq!((back.items, back.next_page, back.prev_page), (first.items, first.next_page.clone(), None));
        assert_eq!(cut(List::newest_first("number"), &keys, first.next_page.as_ref()).prev_page, None);
    }

    #[test]
    fn a_cursor_outlives_its_item_and_ignores_new_ones() {
        let first = cut(LIST, &[1, 2, 3, 4], None);
        assert_eq!(cut(LIST, &[1, 2, 4, 9], first.next_page.as_ref()).items, [2, 1]);
    }

    #[test]
    fn the_last_page_has_a_null_cursor_or_none_as_its_list_does() {
        let last_page = |list| Json::of(&cut(list, &[1], None).into_page(|key| Json::of(&key))).text().to_owned();
        assert_eq!(last_page(LIST), r#"{"data":[1]}"#);
        assert_eq!(last_page(List { omits_last_cursor: false, ..LIST }), r#"{"data":[1],"next_page":null}"#);
    }

    #[test]
    fn the_page_size_setting_caps_a_limit_which_is_then_not_the_clients_choice() {
        let capped = Paging::new(LIST, PageQuery { limit: Some(3), page: None }, Some(1)).unwrap();
        assert_eq!(capped.cut_short_list([(1, 1), (2, 2)].into_iter()).items, [2]);
        assert!(!capped.limit_was_chosen && paging(LIST, 3, None).unwrap().limit_was_chosen);
    }

    #[test]
    fn refuses_a_bad_limit_and_a_cursor_of_another_list_or_order() {
        let cursor = cut(LIST, &[1, 2, 3], None).next_page;
        let refusal = |list, limit, page: Option<&String>| paging(list, limit, page).err().unwrap().to_string();
        assert!(refusal(LIST, 0, None).starts_with("limit: ") && refusal(LIST, 101, None).starts_with("limit: "));
        assert_eq!(refusal(LIST, 1, Some(&"page_e30".into())), "invalid page cursor");
        assert_eq!(
            refusal(List::newest_first("other"), 1, cursor.as_ref()),
            "page token is not valid for this endpoint"
        );
        assert_eq!(
            refusal(List::oldest_first("number"), 1, cursor.as_ref()),
            "page token order does not match request"
        );
    }

    #[test]
    fn time_filters_keep_or_drop_their_bounds() {
        let kept = |filter: TimeFilter| (1..=5).filter(|time| filter.keeps(Timestamp(*time))).collect::<Vec<_>>();
        let (two, four) = (Some(Timestamp(2)), Some(Timestamp(4)));
        assert_eq!(kept(TimeFilter { since: two, until: four, ..TimeFilter::default() }), [2, 3, 4]);
        assert_eq!(kept(TimeFilter { after: two, since: two, before: four, until: four }), [3]);
    }
}
