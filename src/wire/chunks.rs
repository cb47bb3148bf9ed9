//! Long text on its way out, a chunk at a time. Large parts are shared, so a slow reader holds no copy.

use std::collections::VecDeque;
use std::iter;
use std::marker::PhantomData;

use bytes::Bytes;
use serde::Serialize;

use super::json::RawJson;

pub const CHUNK_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Chunks {
    closed: VecDeque<Bytes>,
    open: Vec<u8>,
}

impl Chunks {
    pub fn push_text(&mut self, text: &str) {
        self.open.extend_from_slice(text.as_bytes());
    }

    pub fn push_json(&mut self, json: &RawJson) {
        if json.text().len() < CHUNK_BYTES {
            return self.push_text(json.text());
        }
        self.close();
        self.closed.push_back(Bytes::from_owner(json.clone()));
    }

    /// Whether there is enough to send.
    pub fn is_full(&self) -> bool {
        !self.closed.is_empty() || self.open.len() >= CHUNK_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.closed.is_empty() && self.open.is_empty()
    }

    pub fn pop(&mut self) -> Option<Bytes> {
        if self.closed.is_empty() {
            self.close();
        }
        self.closed.pop_front()
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.closed.push_back(std::mem::take(&mut self.open).into());
        }
    }
}

type Items = Box<dyn Iterator<Item = RawJson> + Send + Sync>;

enum Part {
    Text(String),
    List { items: Items, is_first: bool },
}

/// The JSON of a `T` whose lists are written only as it is read.
pub struct LongJson<T> {
    parts: VecDeque<Part>,
    chunks: Chunks,
    shape: PhantomData<fn(T)>,
}

impl<T: Serialize> LongJson<T> {
    /// `frame` has all but the items of those lists.
    pub fn of(frame: &T) -> Self {
        let parts = iter::once(Part::Text(RawJson::of(frame).text().into())).collect();
        Self { parts, chunks: Chunks::default(), shape: PhantomData }
    }
}

impl<T> LongJson<T> {
    /// Fills the frame's empty list of this name. Give the lists in the order of their fields, after which no
    /// free-form JSON may come.
    pub fn with_list(mut self, key: &str, items: impl Iterator<Item = RawJson> + Send + Sync + 'static) -> Self {
        let opening = format!("\"{key}\":[");
        if let Some(Part::Text(text)) = self.parts.back_mut()
            && let Some(start) = text.rfind(&opening)
        {
            let rest = text.split_off(start + opening.len());
            self.parts.extend([Part::List { items: Box::new(items), is_first: true }, Part::Text(rest)]);
        }
        self
    }

    /// `None` if it has more bytes than that.
    pub fn into_text(self, most_bytes: usize) -> Option<String> {
        let mut text = Vec::new();
        for chunk in self {
            if text.len() + chunk.len() > most_bytes {
                return None;
            }
            text.extend_from_slice(&chunk);
        }
        String::from_utf8(text).ok()
    }

    pub fn is_all_read(&self) -> bool {
        self.parts.is_empty() && self.chunks.is_empty()
    }
}

impl<T> Iterator for LongJson<T> {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        while !self.chunks.is_full()
            && let Some(part) = self.parts.pop_front()
        {
            match part {
                Part::Text(text) => self.chunks.push_text(&text),
                Part::List { mut items, is_first } => {
                    let Some(item) = items.next() else { continue };
                    self.chunks.push_text(if is_first { "" } else { "," });
                    self.chunks.push_json(&item);
                    self.parts.push_front(Part::List { items, is_first: false });
                }
            }
        }
        self.chunks.pop()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_chunks_make_the_whole_and_a_large_item_is_not_copied() {
        let large = RawJson::of(&"x".repeat(CHUNK_BYTES));
        let items: Vec<RawJson> = (0..30_000).map(|number| RawJson::of(&number)).chain([large.clone()]).collect();
        let expected = json!({"a": "\"b\":[", "b": items, "c": [], "d": 1});

        let frame = LongJson::of(&json!({"a": "\"b\":[", "b": [], "c": [], "d": 1}));
        let chunks: Vec<Bytes> = frame.with_list("b", items.into_iter()).with_list("c", iter::empty()).collect();

        assert_eq!(serde_json::from_slice::<Value>(&chunks.concat()).unwrap(), expected);
        assert!(chunks.iter().all(|chunk| chunk.len() < CHUNK_BYTES + 10));
        assert!(chunks.iter().any(|chunk| chunk.as_ptr() == large.text().as_ptr()));
    }
}
