//! What the user has said, and whether that asks for a risky thing. The latest word on a thing wins.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::sentence;
use super::sentence::{Sentence, Stance};
use crate::wire::pattern::Pattern;

/// The built-in rules read no older text than this. Reading less can only keep a call denied.
const RECENT_BYTES: usize = 64 * 1024;

/// It keeps what it has worked out, because one turn can ask about thousands of calls.
#[derive(Debug, Default)]
pub struct Intent {
    /// Oldest first.
    messages: Vec<Arc<str>>,
    /// The recent ones that have not been taken back, oldest first.
    sentences: OnceLock<Vec<Sentence>>,
    /// By the text of the pattern.
    searches: Mutex<HashMap<String, Search>>,
}

#[derive(Debug, Clone, Copy)]
enum Search {
    Found,
    /// In this many of the oldest messages.
    NotFoundIn(usize),
}

impl Clone for Intent {
    fn clone(&self) -> Self {
        let searches = Mutex::new(self.searches.lock().clone());
        Self { messages: self.messages.clone(), sentences: OnceLock::new(), searches }
    }
}

impl<T: Into<Arc<str>>> FromIterator<T> for Intent {
    fn from_iter<I: IntoIterator<Item = T>>(messages: I) -> Self {
        Self { messages: messages.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

impl Intent {
    pub fn add(&mut self, message: Arc<str>) {
        self.messages.push(message);
        self.sentences.take();
    }

    /// Oldest first.
    pub fn messages(&self) -> &[Arc<str>] {
        &self.messages
    }

    /// Whether any message matches, however old.
    pub(super) fn matches(&self, pattern: &Pattern) -> bool {
        let mut searches = self.searches.lock();
        let search = searches.entry(pattern.text.clone()).or_insert(Search::NotFoundIn(0));
        if let Search::NotFoundIn(searched) = *search {
            let is_found = self.messages[searched..].iter().any(|message| pattern.is_match(message));
            *search = if is_found { Search::Found } else { Search::NotFoundIn(self.messages.len()) };
        }
        matches!(search, Search::Found)
    }

    pub(super) fn asks_to_run(&self, command: &str) -> bool {
        let command: Vec<&str> = command.split_whitespace().collect();
        self.is_latest_stance_for(|sentence| sentence.stance_on_command(&command))
    }

    pub(super) fn asks_to_delete_path(&self, path: &str, command: &str) -> bool {
        let command: Vec<&str> = command.split_whitespace().collect();
        self.is_latest_stance_for(|sentence| {
            sentence.stance_on_path(path).or_else(|| sentence.stance_on_command(&command))
        })
    }

    pub(super) fn asks_to_delete_named(&self, names: &[String]) -> bool {
        !names.is_empty() && self.is_latest_stance_for(|sentence| sentence.stance_on_names(names))
    }

    fn is_latest_stance_for(&self, stance: impl Fn(&Sentence) -> Option<Stance>) -> bool {
        let sentences = self.sentences.get_or_init(|| sentence::read_all(self.recent_texts()));
        sentences.iter().rev().find_map(stance) == Some(Stance::For)
    }

    /// Oldest first. Of a message that does not fit, the whole sentences at its end.
    fn recent_texts(&self) -> Vec<&str> {
        let mut recent = Vec::new();
        let mut room = RECENT_BYTES;
        for message in self.messages.iter().rev() {
            if message.len() > room {
                let end = &message[message.ceil_char_boundary(message.len() - room)..];
                recent.push(sentence::after_the_first(end));
                break;
            }
            room -= message.len();
            recent.push(&**message);
        }
        recent.reverse();
        recent
    }
}
