//! Reads whether the user asked for a risky thing. Only a plain English request counts: a mention,
//! a question, a condition or a refusal does not, and the latest word on a thing wins.

use std::sync::LazyLock;

use regex::Regex;

use super::paths::{self, WORKDIR};
use super::verbs::has_word;
use crate::wire::text::is_within;

/// Older text than this is not read. Reading less can only keep a call denied.
const RECENT_BYTES: usize = 64 * 1024;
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

/// The user's sentences, oldest first.
pub struct Intent(Vec<Sentence>);

/// What a sentence says about doing the risky thing.
#[derive(PartialEq)]
enum Stance {
    For,
    Against,
}

struct Sentence {
    /// As written, less quotation marks.
    words: Vec<String>,
    lowered: Vec<String>,
    /// The words at which a request could begin.
    requests: Vec<usize>,
}

impl Intent {
    pub fn read(messages: &[String]) -> Self {
        let mut recent = Vec::new();
        let mut bytes = 0;
        for text in messages.iter().rev() {
            bytes += text.len();
            if bytes > RECENT_BYTES {
                break;
            }
            recent.push(text);
        }
        Self(recent.into_iter().rev().flat_map(|text| SENTENCE_END.split(text)).filter_map(Sentence::read).collect())
    }

    pub fn asks_to_run(&self, command: &str) -> bool {
        self.latest(|_, sentence| sentence.stance_on_command(command))
    }

    pub fn asks_to_delete_path(&self, path: &str, command: &str) -> bool {
        let covers = |named: &String| named != "/" && is_within(path, named);
        self.latest(|index, sentence| {
            let mut deleted = sentence.deleted_paths();
            let mut mentioned = as_paths(&sentence.words);
            if sentence.points_back() {
                let earlier = self.0[..index].last().map(|before| before.written_paths()).unwrap_or_default();
                let antecedents: Vec<String> = sentence.written_paths().into_iter().chain(earlier).collect();
                mentioned.extend(antecedents.iter().cloned());
                if antecedents.len() == 1 && sentence.deletes_pronoun() {
                    deleted = antecedents;
                }
            }
            let is_spared = |named: &String| (covers(named) || is_within(named, path)) && !deleted.contains(named);
            if sentence.forbids() && mentioned.iter().any(is_spared) {
                return Some(Stance::Against);
            }
            if deleted.iter().any(covers) {
                return Some(Stance::For);
            }
            sentence.stance_on_command(command)
        })
    }

    pub fn asks_to_delete_named(&self, names: &[String]) -> bool {
        let is_named = |name: &String, words: &[String]| words.iter().any(|word| word.eq_ignore_ascii_case(name));
        !names.is_empty()
            && self.latest(|_, sentence| {
                if sentence.objects().any(|object| names.iter().all(|name| is_named(name, object))) {
                    return Some(Stance::For);
                }
                (sentence.forbids() && names.iter().any(|name| is_named(name, &sentence.words)))
                    .then_some(Stance::Against)
            })
    }

    /// The newest sentence that takes a stance decides. "Never mind" takes back all before it.
    fn latest(&self, stance: impl Fn(usize, &Sentence) -> Option<Stance>) -> bool {
        for (index, sentence) in self.0.iter().enumerate().rev() {
            if sentence.retracts() {
                return false;
            }
            if let Some(stance) = stance(index, sentence) {
                return stance == Stance::For;
            }
        }
        false
    }
}

impl Sentence {
    fn read(text: &str) -> Option<Self> {
        let text = text.replace('’', "'").replace(", ", " , ").replace(": ", " , ");
        let words = text.split_whitespace().map(|word| word.trim_matches(|c| "`'\"“”‘()".contains(c)));
        let words: Vec<String> = words.filter(|word| !word.is_empty()).map(String::from).collect();
        let lowered: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let mut requests = Vec::new();
        // A later clause can be a request too, unless it goes on from a refusal, a question or a report.
        let mut may_request = !lowered.iter().any(|word| has_word(CONDITIONS, word));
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
        (!words.is_empty()).then_some(Self { words, lowered, requests })
    }

    fn has(&self, table: &str) -> bool {
        self.lowered.iter().any(|word| has_word(table, word))
    }

    fn forbids(&self) -> bool {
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

    fn points_back(&self) -> bool {
        self.has("it them that this")
    }

    fn deletes_pronoun(&self) -> bool {
        let is_pointer =
            |word: &String| has_word("it them that this the whole folder directory file up out all please now", word);
        self.objects().any(|object| !object.is_empty() && object.iter().all(is_pointer))
    }

    fn stance_on_command(&self, command: &str) -> Option<Stance> {
        let wanted: Vec<&str> = command.split_whitespace().collect();
        let is_at = |start: usize| self.words.get(start..start + wanted.len()).is_some_and(|words| words == wanted);
        let start = (0..self.words.len()).find(|start| !wanted.is_empty() && is_at(*start))?;
        let ends_there =
            self.lowered.get(start + wanted.len()).is_none_or(|word| has_word(", and now please for to so then", word));
        let is_ordered = self.requests.iter().any(|&request| {
            let lead = self.lowered.get(request..start);
            lead.is_some_and(|lead| lead.iter().all(|word| has_word("run execute do use a the this command ,", word)))
        });
        if is_ordered && ends_there { Some(Stance::For) } else { self.forbids().then_some(Stance::Against) }
    }

    /// For each request to delete, the words that say what.
    fn objects(&self) -> impl Iterator<Item = &[String]> {
        self.requests.iter().filter_map(|&verb| {
            let pair = self.lowered.get(verb..verb + 2)?;
            if !(has_word(DELETE_VERBS, &pair[0]) || pair == ["get", "rid"] || pair == ["tear", "down"]) {
                return None;
            }
            let ends_at = |index: usize| {
                let (before, word) = (&self.lowered[index - 1], &self.lowered[index]);
                let starts_clause = has_word(", and", before) && !has_word(LINKS, word) && !word.contains(['/', '.']);
                has_word(ENDS_OBJECT, word) || starts_clause
            };
            let end = (verb + 1..self.words.len()).find(|index| ends_at(*index)).unwrap_or(self.words.len());
            Some(&self.words[verb + 1..end])
        })
    }

    fn deleted_paths(&self) -> Vec<String> {
        let mut deleted = Vec::new();
        for object in self.objects() {
            // "The logs in /a" does not ask to delete /a, but "everything in /a" does.
            let place = object.iter().position(|word| has_word(PLACES, &word.to_lowercase())).unwrap_or(object.len());
            let (things, location) = object.split_at(place);
            let is_whole =
                |word: &String| has_word(WHOLES, &word.to_lowercase()) || has_word("the up out old files whole", word);
            if things.iter().all(is_whole) && things.iter().any(|word| has_word(WHOLES, word)) {
                deleted.extend(as_paths(location));
                continue;
            }
            let base = location.iter().find(|word| word.contains('/')).map(|word| paths::resolve(WORKDIR, word));
            deleted.extend(things.iter().map(|word| paths::resolve(base.as_deref().unwrap_or(WORKDIR), word)));
        }
        deleted
    }

    fn written_paths(&self) -> Vec<String> {
        self.words.iter().filter(|word| word.contains('/')).map(|word| paths::resolve(WORKDIR, word)).collect()
    }
}

/// Any word may be a name in the working directory.
fn as_paths(words: &[String]) -> Vec<String> {
    words.iter().map(|word| paths::resolve(WORKDIR, word)).collect()
}
