//! Judges shell text. Wrappers are opened, every command inside is judged, and the strictest decides.

use super::invocation::{Invocation, is_flag};
use super::syntax::{Command, Script, Word};
use super::tables::{
    CHANGES_DATA, DESTROYS_DATA, DUMPS_ENVIRONMENT, INTERPRETERS, RISKY_VARIABLES, SHELLS, USES_NETWORK, WRAPPERS,
};
use super::{program, syntax};
use crate::permission::auto::paths::WORKDIR;
use crate::permission::auto::risk::Risk;
use crate::permission::auto::verbs::has_word;
use crate::permission::auto::{paths, verbs};

/// How many scripts within scripts, as in `sh -c`, are read for one call.
const MAX_SCRIPTS: usize = 16;
/// How many wrappers within wrappers, as in `sudo env`, are opened.
const MAX_WRAPPERS: usize = 16;

pub fn risks(text: &str) -> Vec<Risk> {
    let mut walk = Walk { scripts: vec![text.into()], cwd: Some(WORKDIR.into()), ..Walk::default() };
    for _ in 0..MAX_SCRIPTS {
        let Some(text) = walk.scripts.pop() else { break };
        walk.script(&text);
    }
    if !walk.scripts.is_empty() {
        walk.risks.push(Risk::unclear("the command nests too many scripts"));
    }
    if walk.uses_network && walk.touches_secret {
        walk.risks.push(Risk::high("it sends credentials out"));
    }
    if walk.uses_network && walk.runs_unseen_code {
        walk.risks.push(Risk::high("it runs code straight from the network"));
    }
    walk.risks
}

/// Whether text, read as a database statement, would write.
pub fn changes_data(text: &str) -> bool {
    let first = |statement: &str| statement.split_whitespace().next().unwrap_or_default().to_lowercase();
    text.split(';').map(first).any(|verb| has_word(DESTROYS_DATA, &verb) || has_word(CHANGES_DATA, &verb))
}

#[derive(Default)]
struct Walk {
    risks: Vec<Risk>,
    scripts: Vec<String>,
    /// `None` once it cannot be told.
    cwd: Option<String>,
    has_changed_directory: bool,
    uses_network: bool,
    touches_secret: bool,
    runs_unseen_code: bool,
}

impl Walk {
    fn script(&mut self, text: &str) {
        let Script { commands, written_files, read_files, assigned_names, warning } = syntax::read(text);
        self.risks.extend(warning.map(Risk::unclear));
        if text.split_whitespace().collect::<String>().contains(":(){:|:&}") {
            self.risks.push(Risk::high("it is a fork bomb"));
        }
        if commands.is_empty() {
            self.risks.push(Risk::unclear("the text runs no command"));
        }
        if written_files.iter().any(|file| file.text != "/dev/null") && commands.iter().any(prints_nothing) {
            self.risks.push(Risk::unclear("it empties a file"));
        }
        for name in &assigned_names {
            self.assignment(name);
        }
        for command in &commands {
            self.command_and_those_inside(command, 0);
        }
        for file in written_files.iter().chain(&read_files) {
            self.uses_network |= file.text.starts_with("/dev/tcp/") || file.text.starts_with("/dev/udp/");
        }
        for file in &read_files {
            self.mention(file);
        }
        for file in &written_files {
            self.risks.push(program::writing(file, self.cwd.as_deref()));
        }
    }

    fn command_and_those_inside(&mut self, command: &Command, wrappers: usize) {
        if wrappers > MAX_WRAPPERS {
            self.risks.push(Risk::unclear("the command has too many wrappers to read"));
            return;
        }
        for inner in self.command(command).iter().rev() {
            self.command_and_those_inside(inner, wrappers + 1);
        }
    }

    /// Judges a command, or gives the commands that it would run.
    fn command(&mut self, command: &Command) -> Vec<Command> {
        let Some(invocation) = Invocation::of(&command.words) else { return Vec::new() };
        let inner = |words: &[Word]| Command { words: words.to_vec(), is_piped_into: command.is_piped_into };
        if let Some(warning) = invocation.doubt_about_name() {
            self.risks.push(Risk::unclear(warning));
        }
        if let Some(wrapped) = self.unwrap(&invocation) {
            return vec![inner(&wrapped)];
        }
        self.note_flows(&invocation);
        if self.follow_script(&invocation, command.is_piped_into) {
            return Vec::new();
        }
        if invocation.name == "cd" {
            // After two, a subshell may have undone one of them.
            let target = invocation
                .args
                .first()
                .filter(|target| !target.is_dynamic && target.text != "-" && !self.has_changed_directory);
            self.cwd = target.map(|target| paths::resolve(WORKDIR, &target.text));
            self.has_changed_directory = true;
        }
        let (own, executed) = split_executed(&invocation);
        if invocation.name == "find" || executed.is_empty() {
            self.risks.push(program::judge(&Invocation { args: &own, ..invocation }, self.cwd.as_deref()));
        }
        executed.iter().map(|words| inner(words)).collect()
    }

    fn unwrap(&mut self, invocation: &Invocation) -> Option<Vec<Word>> {
        let (_, value_flags, leading) = WRAPPERS.iter().find(|(names, ..)| has_word(names, invocation.name))?;
        let mut rest = invocation.args;
        while let [first, after @ ..] = rest {
            if invocation.name == "command" && has_word("-v -V", &first.text) {
                return Some(vec![Word { text: "which".into(), is_dynamic: false }]);
            }
            if invocation.name == "env" && (first.text.starts_with("-S") || first.text.starts_with("--split")) {
                return None;
            }
            if has_word("-C -D", &first.text) || first.text.starts_with("--chdir") {
                self.cwd = None;
            }
            rest = match first.text.split_once('=') {
                _ if has_word(value_flags, &first.text) => after.get(1..)?,
                _ if first.text.starts_with('-') => after,
                Some((name, _)) if !name.contains(' ') => {
                    self.assignment(name);
                    after
                }
                _ => break,
            };
        }
        let mut words = rest.get(*leading..).filter(|words| !words.is_empty())?.to_vec();
        if has_word("xargs parallel", invocation.name) {
            words.push(Word { text: "$input".into(), is_dynamic: true });
        }
        Some(words)
    }

    /// Queues the script of `sh -c` or `eval`. Says whether that is all the command does.
    fn follow_script(&mut self, invocation: &Invocation, is_piped_into: bool) -> bool {
        let is_shell = has_word(SHELLS, invocation.name);
        let script = match invocation.args.iter().position(|word| !word.text.starts_with('-')) {
            _ if invocation.name == "eval" => invocation.args,
            Some(first) if is_shell && invocation.args[..first].iter().any(|flag| is_flag(&flag.text, "-c")) => {
                &invocation.args[first..=first]
            }
            _ => &[],
        };
        let runs_code =
            is_shell || has_word(INTERPRETERS, invocation.name) || has_word("eval source .", invocation.name);
        let reads_stdin = is_piped_into && invocation.operands().is_empty();
        self.runs_unseen_code |= runs_code
            && (reads_stdin
                || invocation.args.iter().any(|word| word.text.contains("$(") || word.text.starts_with("<(")));
        if script.iter().any(|word| word.is_dynamic) {
            self.risks.push(Risk::unclear("part of the script is known only when it runs"));
        }
        if !script.is_empty() {
            self.scripts.push(script.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "));
        }
        !script.is_empty()
    }

    fn note_flows(&mut self, invocation: &Invocation) {
        let is_network = has_word(USES_NETWORK, invocation.name);
        self.uses_network |= is_network;
        self.touches_secret |= has_word(DUMPS_ENVIRONMENT, invocation.name);
        for (index, word) in invocation.args.iter().enumerate() {
            // A key that signs in to a server is used, not sent.
            let signs_in = is_network
                && invocation.args[..index]
                    .last()
                    .is_some_and(|flag| has_word("-i -H --header -u --key --cert --cacert", &flag.text));
            if !signs_in {
                self.mention(word);
            }
        }
    }

    fn mention(&mut self, word: &Word) {
        let is_secret_variable = word.is_dynamic
            && word.text.split('$').skip(1).any(|variable| {
                let name = variable
                    .trim_start_matches('{')
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .next()
                    .unwrap_or_default();
                verbs::names_a_secret(name) || name.ends_with("_KEY")
            });
        if is_secret_variable || (paths::is_secret(&word.text) && !word.text.contains("://")) {
            self.touches_secret = true;
            self.risks.push(Risk::unclear("it touches something that may hold credentials"));
        }
    }

    fn assignment(&mut self, name: &str) {
        if RISKY_VARIABLES.iter().any(|risky| name.starts_with(risky)) {
            self.risks.push(Risk::unclear(format!("setting {name} can change what runs")));
        }
    }
}

fn prints_nothing(command: &Command) -> bool {
    let is_blank = |word: &Word| word.text.is_empty() || has_word("-n /dev/null", &word.text);
    Invocation::of(&command.words).is_some_and(|invocation| {
        has_word(": true echo printf cat", invocation.name)
            && invocation.args.iter().all(is_blank)
            && !(invocation.name == "cat" && invocation.args.is_empty())
    })
}

/// A command's own arguments, and the commands that `find -exec` or `kubectl exec --` would run.
fn split_executed(invocation: &Invocation) -> (Vec<Word>, Vec<Vec<Word>>) {
    let is_remote = has_word("kubectl oc", invocation.name) && invocation.operands().first() == Some(&"exec");
    let openers = match invocation.name {
        "find" => "-exec -execdir -ok -okdir",
        _ if is_remote => "--",
        _ => "",
    };
    let (mut own, mut executed) = (Vec::new(), Vec::new());
    let mut words = invocation.args.iter();
    while let Some(word) = words.next() {
        if has_word(openers, &word.text) {
            let command = words.by_ref().take_while(|word| is_remote || !has_word("; +", &word.text));
            executed.push(
                command
                    .map(|word| Word { is_dynamic: word.is_dynamic || word.text.contains("{}"), ..word.clone() })
                    .collect(),
            );
        } else {
            own.push(word.clone());
        }
    }
    executed.retain(|words: &Vec<Word>| !words.is_empty());
    (own, executed)
}
