//! One command's words, read as a name, flags and operands.

use super::syntax::Word;
use super::tables::{VALUE_FLAGS, VERB_TOOLS};
use crate::permission::auto::verbs::has_word;

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// Without its folder.
    pub name: &'a str,
    pub program: &'a Word,
    pub args: &'a [Word],
}

impl<'a> Invocation<'a> {
    pub fn of(words: &'a [Word]) -> Option<Self> {
        let (program, args) = words.split_first()?;
        Some(Self { name: program.text.rsplit('/').next().unwrap_or_default(), program, args })
    }

    /// `./ls` is not the `ls` that the tables describe.
    pub fn doubt_about_name(&self) -> Option<String> {
        let folder = self.program.text.strip_suffix(self.name).unwrap_or_default();
        let is_standard = folder.is_empty() || has_word("/bin/ /usr/bin/ /usr/local/bin/ /sbin/ /usr/sbin/", folder);
        (self.program.is_dynamic || !is_standard).then(|| "the program is not one that the rules know".into())
    }

    pub fn operands(&self) -> Vec<&'a str> {
        self.operand_words().into_iter().map(|word| word.text.as_str()).collect()
    }

    pub fn operand_words(&self) -> Vec<&'a Word> {
        let has_subcommands = self.name == "git" || VERB_TOOLS.iter().any(|(names, _)| has_word(names, self.name));
        let mut operands = Vec::new();
        let mut words = self.args.iter();
        while let Some(word) = words.next() {
            // After the subcommand, the same short flags are switches as often as not.
            let takes_value = has_subcommands
                && has_word(VALUE_FLAGS, &word.text)
                && (operands.is_empty() || word.text.len() > 2 || has_word("-n -g", &word.text));
            if takes_value {
                words.next();
            } else if !word.text.starts_with('-') {
                operands.push(word);
            }
        }
        operands
    }

    /// Whether one of the `a|b` alternatives is among the arguments.
    pub fn has(&self, alternatives: &str) -> bool {
        let mut wanted = alternatives.split(['|', ' ']).filter(|wanted| !wanted.is_empty());
        wanted.any(|wanted| {
            self.args.iter().any(|word| word.text == wanted || is_flag(self.switches(&word.text), wanted))
        })
    }

    /// In git's `-bfeature`, what follows the `b` is a branch's name and not more flags.
    fn switches<'w>(&self, word: &'w str) -> &'w str {
        let may_hold_name = self.name == "git" && word.starts_with('-') && !word.starts_with("--");
        word.split_inclusive(|letter| may_hold_name && "bBcC".contains(letter)).next().unwrap_or_default()
    }

    pub fn has_dynamic_argument(&self) -> bool {
        self.args.iter().any(|word| word.is_dynamic)
    }

    pub fn line(&self) -> String {
        self.args.iter().fold(self.name.to_owned(), |line, word| line + " " + &word.text)
    }
}

/// Whether `word` gives `flag`: as `--flag=value`, or as one letter of `-abc`.
pub fn is_flag(word: &str, flag: &str) -> bool {
    match (flag.strip_prefix('-'), word.strip_prefix('-')) {
        (Some(letter), Some(letters)) if letter.len() == 1 && letter != "-" => {
            !letters.starts_with('-') && letters.contains(letter)
        }
        (Some(_), Some(_)) => word.split('=').next() == Some(flag),
        _ => false,
    }
}
