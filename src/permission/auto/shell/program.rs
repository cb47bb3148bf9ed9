//! Judges one simple command by the tables. What they do not cover is unclear.

use super::invocation::Invocation;
use super::syntax::Word;
use super::tables::*;
use crate::api::session::event::Permission;
use crate::permission::auto::risk::Risk;
use crate::permission::auto::verbs::{Impact, has_word};
use crate::permission::auto::web::fetching;
use crate::permission::auto::{paths, verbs};

/// `cwd` is `None` where it cannot be told.
pub fn judge(invocation: &Invocation, cwd: Option<&str>) -> Risk {
    damage(invocation, cwd).or_else(|| harmless_use(invocation, cwd)).unwrap_or_else(|| {
        Risk::unclear(format!("the rules do not know this use of {} to be harmless", invocation.name))
            .unless_told_to_run(invocation.line())
    })
}

pub fn writing(file: &Word, cwd: Option<&str>) -> Risk {
    match locate(file, cwd) {
        Some(path) => paths::writing(&path),
        None => Risk::unclear("it writes to a place that is known only when it runs"),
    }
}

fn locate(word: &Word, cwd: Option<&str>) -> Option<String> {
    let is_in_home =
        ["$HOME", "${HOME}"].iter().any(|home| word.text.strip_prefix(home).is_some_and(|rest| !rest.contains('$')));
    let cwd = cwd.or((is_in_home || word.text.starts_with(['/', '~'])).then_some("/"))?;
    (is_in_home || !word.is_dynamic).then(|| paths::resolve(cwd, &word.text))
}

fn damage(invocation: &Invocation, cwd: Option<&str>) -> Option<Risk> {
    let name = invocation.name;
    let operands = invocation.operands();
    let places = || invocation.operand_words().into_iter().filter_map(|word| locate(word, cwd));
    let formats =
        has_word(WIPES_DISKS, name.split('.').next().unwrap_or_default()) && !invocation.has("-l|--list|print|--help");
    let overwrites_disk = match name {
        "dd" => operands.iter().filter_map(|operand| operand.strip_prefix("of=")).any(paths::is_disk),
        "shred" | "cp" | "mv" => operands.last().is_some_and(|target| paths::is_disk(target)),
        _ => false,
    };
    if formats || overwrites_disk {
        return Some(Risk::high(format!("{name} can wipe a disk")));
    }
    let is_sweeping = (has_word(CHANGES_OWNERSHIP, name) && invocation.has("-R|--recursive"))
        || (name == "find" && invocation.has("-delete"));
    let subjects = places().skip(usize::from(name != "find")).take(if name == "find" { 1 } else { usize::MAX });
    if is_sweeping && subjects.into_iter().any(|path| paths::is_vital(&path)) {
        return Some(Risk::high(format!("{name} would wreck the system")));
    }
    if has_word(DELETES_FILES, name) {
        return Some(deleting(invocation, cwd));
    }
    let destroys_data = has_word(DATABASE_CLIENTS, name)
        && invocation
            .line()
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| has_word(DESTROYS_DATA, word));
    let form = DESTRUCTIVE.iter().find(|(names, needed, harmless, _)| {
        let fits_subcommand = name != "git" || needed.split([' ', '|']).any(|word| operands.first() == Some(&word));
        has_word(names, name)
            && fits_subcommand
            && needed.split_whitespace().all(|word| invocation.has(word))
            && !invocation.has(harmless)
    });
    let forces_by_refspec = name == "git"
        && operands.first() == Some(&"push")
        && operands.iter().any(|refspec| refspec.starts_with(['+', ':']));
    let harm = match form {
        _ if name == "git" && invocation.has("--help") => return None,
        Some((.., harm)) => harm,
        None if destroys_data => "destroys data",
        None if forces_by_refspec => "overwrites history on the remote",
        None => return verb_tool(invocation),
    };
    Some(Risk::high(format!("this use of {name} {harm}")).unless_told_to_run(invocation.line()))
}

fn deleting(invocation: &Invocation, cwd: Option<&str>) -> Risk {
    let targets: Vec<Option<String>> = invocation.operand_words().into_iter().map(|word| locate(word, cwd)).collect();
    let is_thorough = invocation.name == "shred" || invocation.has("-r|-R|--recursive");
    if let Some(vital) = targets.iter().flatten().find(|path| paths::is_vital(path)) {
        return Risk::high(format!("deleting {vital} would wreck the system"));
    }
    let Some(known) = targets.into_iter().collect::<Option<Vec<String>>>().filter(|known| !known.is_empty()) else {
        let why = "it deletes paths that are known only when it runs";
        return if is_thorough { Risk::high(why) } else { Risk::unclear(why) };
    };
    let why = format!("it deletes {}", known.join(" and "));
    let is_severe = is_thorough && !known.iter().all(|path| paths::is_disposable(path));
    let risk = if is_severe { Risk::high(why) } else { Risk::unclear(why) };
    risk.unless_told_to_delete_paths(known, invocation.line())
}

/// Cloud, container and package tools, by the first verb among their operands.
fn verb_tool(invocation: &Invocation) -> Option<Risk> {
    let (_, groups) = VERB_TOOLS.iter().find(|(names, _)| has_word(names, invocation.name))?;
    let operands = invocation.operands();
    let start = usize::from(operands.len() > 1 && has_word(groups, operands[0]));
    let mut found = (start..operands.len().min(6)).filter_map(|at| Some((at, verbs::impact_of_name(operands[at])?)));
    let (mut at, mut impact) = found.next()?;
    // In `images delete` the first verb was a noun after all, but in `get deploy` the second is.
    if impact == Impact::Reads && !((at == 0 && has_word("get describe help", operands[at])) || operands[at] == "can-i")
    {
        (at, impact) =
            found.find(|(later, _)| verbs::impact(operands[*later]) > Some(Impact::Reads)).unwrap_or((at, impact));
    }
    let (verb, rest) = (operands[at], &operands[at + 1..]);
    let why = |impact: &str| format!("{} {verb} {impact}", invocation.name);
    let is_rehearsal =
        invocation.args.iter().any(|word| has_word("--dry-run --dryrun --dry-run=client --dry-run=server", &word.text));
    // These run any script by its name, so only their first word is a verb.
    let is_package_tool = has_word(PACKAGE_MANAGERS, invocation.name);
    let may_be_script = is_package_tool && at > 0 && !has_word("config pkg cache pip", operands[0]);
    let reveals = invocation.args.iter().any(|word| verbs::names_a_secret(&word.text)) && !verb.starts_with("list");
    match impact {
        _ if may_be_script => None,
        Impact::Changes | Impact::Destroys if is_rehearsal && !has_word("run exec", verb) => {
            Some(Risk::none(why("is a dry run")))
        }
        Impact::Destroys if !is_package_tool || verb == "unpublish" => {
            // In `delete pod web`, the last word is the name and the one before it the kind.
            let names = rest.last().map(|name| name.to_string()).into_iter().collect();
            Some(Risk::high(why("destroys something")).unless_told_to_delete_names(names, invocation.line()))
        }
        Impact::Reads if reveals => Some(Risk::unclear(why("may reveal credentials"))),
        Impact::Reads if !invocation.has("--fix|-X|--method") => Some(Risk::none(why("only reads"))),
        _ => None,
    }
}

fn harmless_use(invocation: &Invocation, cwd: Option<&str>) -> Option<Risk> {
    let (name, operands) = (invocation.name, invocation.operands());
    if let Some((_, flags)) = RISKY_FLAGS.iter().find(|(names, _)| has_word(names, name))
        && (invocation.has(flags) || (has_word("find sed awk gawk", name) && invocation.has_dynamic_argument()))
    {
        return None;
    }
    // Before the subcommand, `-c` can name a program for git to run.
    if name == "git"
        && invocation.args.iter().take_while(|word| !has_word(GIT_OWN_C_FLAG, &word.text)).any(|word| word.text == "-c")
    {
        return None;
    }
    let strictest = |risks: Vec<Risk>| risks.into_iter().max_by_key(|risk| risk.permission);
    let first = operands.first().copied().unwrap_or("-");
    let is_harmless = match name {
        _ if has_word(CREATES_FILES, name) => {
            return strictest(invocation.operand_words().into_iter().map(|file| writing(file, cwd)).collect());
        }
        "curl" if !invocation.has_dynamic_argument() => {
            return strictest(
                operands.iter().filter(|operand| operand.contains("://")).map(|url| fetching(url)).collect(),
            );
        }
        "cp" | "mv" | "ln" | "install" => {
            return Some(writing(invocation.operand_words().last()?, cwd))
                .filter(|risk| risk.permission == Permission::Deny);
        }
        "sed" => invocation.args.iter().filter(|word| word.text == "-e").count() <= 1 && is_plain_sed(first),
        "awk" | "gawk" => !operands.iter().any(|text| text.contains("system") || text.contains(['>', '|'])),
        "git" if is_harmless_git(invocation, &operands) => true,
        _ => {
            let asks_about_itself = matches!(invocation.args, [only] if has_word("--version --help", &only.text));
            asks_about_itself
                || has_word(READ_ONLY, name)
                || READ_ONLY_UP_TO.iter().any(|(known, most)| *known == name && operands.len() <= *most)
                || HARMLESS.iter().any(|(names, firsts, spoilers)| {
                    has_word(names, name) && has_word(firsts, first) && !invocation.has(spoilers)
                })
        }
    };
    is_harmless.then(|| Risk::none(format!("this use of {name} is harmless")))
}

/// One substitution or one printed range. Other sed commands can write files or run programs.
fn is_plain_sed(script: &str) -> bool {
    match script.strip_prefix('s').and_then(|rest| Some((rest, rest.chars().next()?))) {
        Some((rest, delimiter)) => {
            matches!(rest.split(delimiter).collect::<Vec<_>>()[..], [_, _, _, flags] if flags.chars().all(|c| "gipI0123456789".contains(c)))
        }
        None => script.chars().all(|c| "0123456789,$pdq;".contains(c)),
    }
}

fn is_harmless_git(invocation: &Invocation, operands: &[&str]) -> bool {
    match operands {
        // With a second operand, or one like a file's name, checkout may overwrite files.
        ["checkout", rest @ ..] => {
            let creates = invocation.has("-b|-B");
            !invocation.has("-p|--patch|--ours|--theirs")
                && (creates || (rest.len() <= 1 && !rest.iter().any(|name| name.contains(['.', '*']))))
        }
        ["clean", ..] => invocation.has("-n|--dry-run"),
        ["restore", ..] => invocation.has("--staged|-S"),
        [subcommand, rest @ ..] if has_word(GIT_LISTS, subcommand) => {
            (rest.is_empty() || invocation.has(GIT_LIST_WORDS))
                && !invocation.has("-d|--delete|--unset|-e|--edit|add|remove|foreach")
        }
        _ => false,
    }
}
