//! Reads what one sentence of the user's asks for. Only a plain English request counts: a mention, a question, a
//! condition or a refusal does not.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::paths;
use super::paths::WORKDIR;
use super::verbs::has_word;
use crate::wire::text::is_within;

const REQUESTS_PER_SENTENCE: usize = 32;

const DELETE_VERBS: &str =
    "delete remove erase wipe purge clear clean empty drop destroy discard trash rm nuke terminate";
/// What may stand between the verb and the thing, or between two things.
const LINKS: &str = "and or also plus both the";
/// After one of these, a path is no longer what is to be deleted.
const ENDS_OBJECT: &str = "not no never nothing none except excluding but keep keeping leave leaving without besides other \
    than apart unless after before to into for with about beside next near like using since because so as then while which \
    that's instead rather";
const PLACES: &str = "in inside under within from of at on";
const WHOLES: &str = "everything all contents rid folder directory";
/// Beside one of these, a plain word is the name of a path.
const KINDS_OF_PATH: &str = "folder folders directory directories dir dirs subfolder subdirectory file";
/// Beside one of these, it is the name of something else that can be deleted.
const KINDS_OF_THING: &str = "repository repo branch tag issue release bucket table database db index collection pod \
    namespace deployment service job secret cluster container image volume network stack instance function queue topic \
    app project channel user account page document record file folder directory";
/// A longer word is not taken for the folder that other names are in.
const FOLDER_BYTES: usize = 256;
const QUOTES: [char; 5] = ['`', '\'', '"', '“', '‘'];
const REFUSALS: &str = "not don't dont never no avoid stop without shouldn't mustn't can't cannot won't";
const PROTECTIONS: &str = "keep preserve leave spare retain except excluding";
const CONDITIONS: &str = "if unless when whenever once until whether";

static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| compile(r"[.!?;]+(\s+|$)|\n|\s[—–]\s|,? but "));
static COURTESY: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"^(?:[\s,:*>-]|(?:please|now|just|also|then|and|so|ok|okay|yes|sure|hi|hello|thanks|first|next|finally|kindly",
        r"|actually|go ahead|let's|feel free to|permanently|recursively|completely|safely",
        r"|(?:can|could|would|will) you|you (?:can|may|should|must)|(?:it's|it is) (?:ok|okay|fine|safe) to",
        r"|(?:i|we)(?: want| need| would like|'d like)(?: you)? to",
        r"|(?:i authori[sz]e you|you have (?:my )?permission|you are allowed|your (?:task|job) is) to)\b)*",
    ))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant, and the tests run it")
}

/// What a sentence says about doing the risky thing.
#[derive(PartialEq)]
pub enum Stance {
    For,
    Against,
}

#[derive(Debug, Default)]
pub struct Sentence {
    /// As written, less quotation marks.
    words: Vec<String>,
    lowered: Vec<String>,
    /// For each word, whether it is quoted.
    is_quoted: Vec<bool>,
    /// The words at which a request could begin.
    requests: Vec<usize>,
    /// For each request to delete, the words that say what.
    objects: Vec<Range<usize>>,
    forbids: bool,
    deleted_paths: Vec<String>,
    spared_paths: Vec<String>,
}

/// Oldest first. "Never mind" takes back all before it.
pub fn read_all(texts: Vec<&str>) -> Vec<Sentence> {
    let mut sentences: Vec<Sentence> = Vec::new();
    for text in texts.into_iter().flat_map(|text| SENTENCE_END.split(text)) {
        match Sentence::read(text, sentences.last()) {
            Some(sentence) if sentence.retracts() => sentences.clear(),
            sentence => sentences.extend(sentence),
        }
    }
    sentences
}

/// For text that starts in the middle of a sentence, which may have lost its "do not".
pub fn after_the_first(text: &str) -> &str {
    SENTENCE_END.find(text).map_or("", |end| &text[end.end()..])
}

impl Sentence {
    pub fn stance_on_path(&self, path: &str) -> Option<Stance> {
        let covers = |named: &String| named != "/" && is_within(path, named);
        if self.spared_paths.iter().any(|named| covers(named) || is_within(named, path)) {
            return Some(Stance::Against);
        }
        self.deleted_paths.iter().any(covers).then_some(Stance::For)
    }

    pub fn stance_on_names(&self, names: &[String]) -> Option<Stance> {
        let is_at = |index: &usize, name: &String| self.words[*index].eq_ignore_ascii_case(name);
        let names_all = |object: &Range<usize>| {
            let places: Option<Vec<usize>> =
                names.iter().map(|name| object.clone().find(|index| is_at(index, name))).collect();
            let is_nothing_else = object.len() == names.len();
            places.is_some_and(|places| {
                is_nothing_else || places.iter().any(|place| self.is_name_of_thing(*place, object))
            })
        };
        if self.objects.iter().any(names_all) {
            return Some(Stance::For);
        }
        let is_mentioned = |name: &String| (0..self.words.len()).any(|index| is_at(&index, name));
        (self.forbids && names.iter().any(is_mentioned)).then_some(Stance::Against)
    }

    pub fn stance_on_command(&self, command: &[&str]) -> Option<Stance> {
        if command.is_empty() {
            return None;
        }
        let start = self.words.windows(command.len()).position(|words| words == command)?;
        let ends_there = self
            .lowered
            .get(start + command.len())
            .is_none_or(|word| has_word(", and now please for to so then", word));
        let is_ordered = self.requests.iter().any(|&request| {
            let lead = self.lowered.get(request..start);
            lead.is_some_and(|lead| lead.iter().all(|word| has_word("run execute do use a the this command ,", word)))
        });
        if is_ordered && ends_there { Some(Stance::For) } else { self.forbids.then_some(Stance::Against) }
    }

    /// `None` if it has no words.
    fn read(text: &str, before: Option<&Self>) -> Option<Self> {
        let text = text.replace('’', "'").replace(", ", " , ").replace(": ", " , ");
        let mut sentence = Self::default();
        for written in text.split_whitespace() {
            let word = written.trim_matches(|c| QUOTES.contains(&c) || "”()".contains(c));
            if !word.is_empty() {
                sentence.words.push(word.into());
                sentence.lowered.push(word.to_lowercase());
                sentence.is_quoted.push(written.starts_with(QUOTES));
            }
        }
        sentence.requests = sentence.find_requests();
        sentence.objects = sentence.requests.iter().filter_map(|verb| sentence.object_of(*verb)).collect();
        sentence.forbids = sentence.is_a_refusal();
        sentence.find_paths(before);
        (!sentence.words.is_empty()).then_some(sentence)
    }

    fn find_requests(&self) -> Vec<usize> {
        let lowered = &self.lowered;
        let mut requests = Vec::new();
        // A later clause can be a request too, unless it goes on from a refusal, a question or a report.
        let mut may_request = !self.has(CONDITIONS);
        for (index, word) in lowered.iter().enumerate() {
            if may_request
                && requests.len() < REQUESTS_PER_SENTENCE
                && (index == 0 || word == "," || word == "and" || word == "then")
            {
                let clause = lowered[index..lowered.len().min(index + 16)].join(" ");
                requests
                    .push(index + COURTESY.find(&clause).map_or(0, |lead| lead.as_str().split_whitespace().count()));
            }
            let next = lowered.get(index + 1).map_or("", String::as_str);
            let is_reason = has_word("need longer used", next);
            may_request &= (is_reason || !has_word(REFUSALS, word))
                && !has_word("what why how says said wrote claims will i'll should might did", word);
        }
        requests.dedup();
        requests
    }

    /// `None` unless the request is to delete.
    fn object_of(&self, verb: usize) -> Option<Range<usize>> {
        let pair = self.lowered.get(verb..verb + 2)?;
        let is_phrase = pair == ["get", "rid"] || pair == ["tear", "down"];
        if !is_phrase && !has_word(DELETE_VERBS, &pair[0]) {
            return None;
        }
        let ends_at = |index: usize| {
            let (before, word) = (&self.lowered[index - 1], &self.lowered[index]);
            let starts_clause = has_word(", and", before) && !has_word(LINKS, word) && !word.contains(['/', '.']);
            has_word(ENDS_OBJECT, word) || starts_clause
        };
        let end = (verb + 1..self.words.len()).find(|index| ends_at(*index)).unwrap_or(self.words.len());
        Some(verb + 1..end)
    }

    fn has(&self, table: &str) -> bool {
        self.lowered.iter().any(|word| has_word(table, word))
    }

    fn is_a_refusal(&self) -> bool {
        let acts = self.has(DELETE_VERBS) || self.has("touch run execute deleting removing deleted removed");
        self.has(PROTECTIONS)
            || self.lowered.first().is_some_and(|word| word == "not")
            || (self.has(REFUSALS) && (acts || self.has("not")))
    }

    fn retracts(&self) -> bool {
        let filler = "actually , no wait please sorry oh do that it this mind anything delete remove on second thought";
        let stops = "don't dont not never nevermind cancel scratch stop wait";
        self.has(stops) && self.lowered.iter().all(|word| has_word(filler, word) || has_word(stops, word))
    }

    fn find_paths(&mut self, before: Option<&Self>) {
        let mut antecedents = Vec::new();
        if self.has("it them that this") {
            antecedents.extend(self.written_paths().chain(before.into_iter().flat_map(Self::written_paths)));
        }
        self.deleted_paths = if antecedents.len() == 1 && self.deletes_pronoun() {
            antecedents.clone()
        } else {
            self.objects.iter().flat_map(|object| self.paths_in(object)).collect()
        };
        if self.forbids {
            let deleted: HashSet<&String> = self.deleted_paths.iter().collect();
            // To keep a call denied, any word may be a name in the working directory.
            let mentioned = self.words.iter().map(|word| paths::resolve(WORKDIR, word)).chain(antecedents);
            self.spared_paths = mentioned.filter(|path| !deleted.contains(path)).collect();
        }
    }

    fn written_paths(&self) -> impl Iterator<Item = String> {
        self.words.iter().filter(|word| word.contains('/')).map(|word| paths::resolve(WORKDIR, word))
    }

    fn deletes_pronoun(&self) -> bool {
        let is_pointer =
            |word: &String| has_word("it them that this the whole folder directory file up out all please now", word);
        self.objects.iter().any(|object| !object.is_empty() && self.words[object.clone()].iter().all(is_pointer))
    }

    /// "The logs in /a" does not ask to delete /a, but "everything in /a" does.
    fn paths_in(&self, object: &Range<usize>) -> Vec<String> {
        let place = object.clone().find(|index| has_word(PLACES, &self.lowered[*index])).unwrap_or(object.end);
        let (things, location) = (object.start..place, place..object.end);
        let resolve = |words: Range<usize>, folder: &str| {
            let named = words.filter(|index| self.is_path(*index, object));
            named.map(|index| paths::resolve(folder, &self.words[index])).collect()
        };
        let said = &self.lowered[things.clone()];
        let is_whole = |word: &String| has_word(WHOLES, word) || has_word("the up out old files whole", word);
        if !location.is_empty() && said.iter().all(is_whole) && said.iter().any(|word| has_word(WHOLES, word)) {
            return resolve(location, WORKDIR);
        }
        match self.words[location].iter().find(|word| word.contains('/')) {
            Some(folder) if folder.len() > FOLDER_BYTES => Vec::new(),
            Some(folder) => resolve(things, &paths::resolve(WORKDIR, folder)),
            None => resolve(things, WORKDIR),
        }
    }

    /// "The flaky tests" names no path. "tests/", "`tests`" and "the tests folder" do.
    fn is_path(&self, index: usize, object: &Range<usize>) -> bool {
        self.words[index].contains(['/', '.', '_']) || self.is_named_as(KINDS_OF_PATH, index, object)
    }

    fn is_name_of_thing(&self, index: usize, object: &Range<usize>) -> bool {
        !self.words[index].chars().all(char::is_alphabetic) || self.is_named_as(KINDS_OF_THING, index, object)
    }

    /// Whether the word is quoted, or ends its phrase with one of these kinds just before it or just after it.
    fn is_named_as(&self, kinds: &str, index: usize, object: &Range<usize>) -> bool {
        let word = |index: usize| self.lowered.get(index).filter(|_| object.contains(&index));
        let is_kind = |index: usize| word(index).is_some_and(|word| has_word(kinds, word));
        let ends_phrase = |index: usize| {
            let closers = ", now please too again entirely completely recursively";
            word(index + 1).is_none_or(|next| [LINKS, PLACES, closers].iter().any(|table| has_word(table, next)))
        };
        let is_called = word(index - 1).is_some_and(|word| has_word("named called", word)) && is_kind(index - 2);
        self.is_quoted[index]
            || (is_kind(index + 1) && ends_phrase(index + 1))
            || ((is_kind(index - 1) || is_called) && ends_phrase(index))
    }
}
