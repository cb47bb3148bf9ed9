//! Bounds a list by dropping its oldest items.

use std::collections::VecDeque;

pub fn keep_latest<T>(list: &mut VecDeque<T>, more: impl IntoIterator<Item = T>, count: usize) {
    list.extend(more);
    list.drain(..list.len().saturating_sub(count));
}
