//! The most memory that handling a text can take for a moment. What is then kept is measured.

use super::limits::JSON_VALUES;

/// As it arrived, as a tree, typed, serialised for the log and the reply, and the copies in between.
pub const COPIES_OF_TEXT: usize = 8;
/// The smallest object takes 640 bytes in a tree, and two trees can exist at once.
pub const BYTES_PER_VALUE: usize = 700;
const BYTES_PER_ITEM: usize = 100;
/// The form's parser makes two, besides the body.
const COPIES_OF_UPLOAD: usize = 2;

/// Brackets in strings count too, since an `@call` line is parsed in its turn.
pub fn of_document(text: &[u8]) -> usize {
    let count = |wanted: &[u8]| text.iter().filter(|byte| wanted.contains(byte)).count();
    let of_trees = 2 * BYTES_PER_VALUE * count(b"{") + BYTES_PER_ITEM * count(b",[");
    COPIES_OF_TEXT * text.len() + of_trees.min(BYTES_PER_VALUE * JSON_VALUES)
}

pub fn of_upload(bytes: usize) -> usize {
    COPIES_OF_UPLOAD * bytes
}
