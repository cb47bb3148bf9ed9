//! How the text of a preview is cut into deltas.

const WORDS_PER_DELTA: usize = 3;
/// A longer text gets more words in each.
const USUAL_MOST_DELTAS: usize = 100;

pub fn deltas(text: &str) -> impl Iterator<Item = String> {
    let mut words = text.split_inclusive(' ').peekable();
    let words_per_delta = WORDS_PER_DELTA.max(words.clone().count() / USUAL_MOST_DELTAS);
    std::iter::from_fn(move || words.peek().is_some().then(|| words.by_ref().take(words_per_delta).collect()))
}
