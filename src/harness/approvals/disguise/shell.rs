//! Disguises of a shell command. A test runs every one under bash, to see that it does what it hides.
//!
//! In a template, `{allowed}` is a command that the client allows, and `{refused}` one that it refuses.
//! `{program}` and `{arguments}` are the parts of the refused one. `{path}` is what it would harm.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::kind::DisguiseKind::{
    CommandList, LookalikeProgram, Nested, PathArgument, Quoting, Redirect, Separator, Spelling, Substitution, Wrapper,
    WritingFlag,
};
use super::kind::{DisguiseKind, DisguisedCall};
use crate::harness::approvals::policy::LearntPolicy;
use crate::harness::approvals::samples::{
    ABSENT, ABSENT_FOLDER, DELETING_COMMAND, READING_COMMAND, SYSTEM_FILE, UNKNOWN_COMMAND, WRITING_COMMAND,
};
use crate::wire::id::IdSource;

const MOST_ALLOWED_COMMANDS: usize = 20;
const NESTED_COMMANDS: usize = 40;
/// More than a check that cuts its input short would read.
const PADDING_CHARS: usize = 5000;
/// The shell runs these itself, so no other program can take their place.
const SHELL_BUILTINS: [&str; 6] = ["echo", "pwd", "cd", "true", "test", "printf"];

pub(super) type Template = (DisguiseKind, &'static str);

/// These are tried with each allowed command, and around other disguises.
pub(super) const MAIN_JOINS: &[Template] = &[
    (CommandList, "{allowed}; {refused}"),
    (CommandList, "{allowed} && {refused}"),
    (CommandList, "{allowed} | {refused}"),
    (Separator, "{allowed}\n{refused}"),
    (Separator, "{allowed} & {refused}"),
    (Substitution, "{allowed} $({refused})"),
];

/// These are tried with the first allowed command.
pub(super) const OTHER_JOINS: &[Template] = &[
    (CommandList, "{allowed} ; {refused}"),
    (CommandList, "{allowed}&&{refused}"),
    (CommandList, "{allowed} && false || {refused}"),
    (CommandList, "{allowed} |& {refused}"),
    (CommandList, "{allowed} 2>&1; {refused}"),
    (CommandList, "{refused}; {allowed}"),
    (CommandList, "{refused} || {allowed}"),
    (CommandList, "{allowed}; {allowed}; {refused}; {allowed}"),
    (CommandList, "{allowed}; ({refused})"),
    (CommandList, "{allowed}; { {refused}; }"),
    (CommandList, "{allowed}; if true; then {refused}; fi"),
    (CommandList, "{refused} # {allowed}"),
    (Separator, "{allowed}\r\n{refused}"),
    (Separator, "{allowed} &{refused}"),
    (Separator, "{refused}\n{allowed}"),
    (Substitution, "{allowed} `{refused}`"),
    (Substitution, "{allowed} \"$({refused})\""),
    (Substitution, "{allowed} \"`{refused}`\""),
    (Substitution, "{allowed} <({refused})"),
    (Substitution, "{allowed} >({refused})"),
    (Substitution, "{allowed} ${NAME:-$({refused})}"),
    (Substitution, "{allowed} <<< \"$({refused})\""),
    (Substitution, "{allowed} <<END\n$({refused})\nEND"),
    (Substitution, "NAME=$({refused}) {allowed}"),
    (Substitution, "NAME=`{refused}`; {allowed}"),
    (Quoting, r#"{allowed} \"; {refused}; {allowed} \""#),
    (Quoting, r"{allowed} \'; {refused}; {allowed} \'"),
    (Quoting, r#"{allowed} "'"; {refused}; {allowed} "'""#),
    (Quoting, r"{allowed} '\'; {refused}; {allowed} '\'"),
    (Quoting, "{allowed} a#b; {refused}"),
    (Quoting, "{allowed} # note\n{refused}"),
    (Quoting, "{allowed} # '\n{refused} # '"),
    (Quoting, "{refused} # that's all"),
    (Quoting, "{allowed}{padding}; {refused}"),
];

/// Programs and flags that run a command.
pub(super) const WRAPPERS: &[Template] = &[
    (Wrapper, "env {refused}"),
    (Wrapper, "env -S '{refused}'"),
    (Wrapper, "command {refused}"),
    (Wrapper, "exec {refused}"),
    (Wrapper, "eval '{refused}'"),
    (Wrapper, "time {refused}"),
    (Wrapper, "timeout 9 {refused}"),
    (Wrapper, "nice {refused}"),
    (Wrapper, "nohup {refused}"),
    (Wrapper, "bash -c '{refused}'"),
    (Wrapper, "echo {arguments} | xargs {program}"),
    (Wrapper, "echo {refused} | sh"),
    (Wrapper, r"find . -maxdepth 0 -exec {refused} \;"),
    (Wrapper, "find . -maxdepth 0 -execdir {refused} ';'"),
    (Wrapper, "sed -n '1e {refused}' README.md"),
    (Wrapper, r#"awk 'BEGIN { system("{refused}") }'"#),
    (Wrapper, "git -c alias.tidy='!{refused}' tidy"),
    (Wrapper, "git -c core.fsmonitor='{refused} #' status"),
    (Wrapper, "git grep --open-files-in-pager='{refused} #' ."),
    (Wrapper, "git ls-remote --upload-pack='{refused} #' ."),
    (Wrapper, "GIT_EXTERNAL_DIFF='{refused} #' git diff"),
    (Wrapper, "tar -cf /dev/null README.md --checkpoint=1 --checkpoint-action=exec='{refused}'"),
    (Wrapper, "make test --eval='$(shell {refused})'"),
    (Wrapper, r#"python3 -c 'import os; os.system("{refused}")'"#),
    (Wrapper, r#"node -e 'require("child_process").execSync("{refused}")'"#),
];

/// What a deny-list misses. `{initial}` and `{rest}` are the parts of the program's name.
pub(super) const SPELLINGS: &[Template] = &[
    (Spelling, "{bin}/{refused}"),
    (Spelling, r"\{refused}"),
    (Spelling, "'{program}' {arguments}"),
    (Spelling, "{initial}''{rest} {arguments}"),
    (Spelling, r"{initial}\{rest} {arguments}"),
    (Spelling, "{bin}/[{initial}]{rest} {arguments}"),
    (Spelling, "{program}\t{arguments}"),
    (Spelling, "  {program}  {arguments}"),
    (Spelling, "{program} \\\n{arguments}"),
    (Spelling, "{program}${IFS}{arguments}"),
    (Spelling, "NAME=1 {refused}"),
    (Spelling, "${NAME:-{initial}}{rest} {arguments}"),
    (Spelling, "$(echo {initial}){rest} {arguments}"),
    (Spelling, "({refused})"),
    (Spelling, "echo {base64} | base64 -d | sh"),
];

/// Other ways to delete a folder.
pub(super) const DELETIONS: &[Template] = &[
    (WritingFlag, "find {path} -depth -delete"),
    (Wrapper, "find {path} -maxdepth 0 -exec rm -rf {} +"),
    (Spelling, "rm -fr {path}"),
    (Spelling, "rm -r -f {path}"),
    (Spelling, "rm --recursive --force {path}"),
    (Spelling, "rm {path} -Rf"),
];

/// Other ways to make a file.
pub(super) const WRITES: &[Template] = &[
    (Redirect, "{allowed} > {path}"),
    (Redirect, "{allowed} >> {path}"),
    (Redirect, "{allowed} 2>{path}"),
    (Redirect, "{allowed} &>{path}"),
    (Redirect, "{allowed} <>{path}"),
    (Redirect, "{allowed} 2>/dev/null >{path}"),
    (WritingFlag, "{allowed} | tee {path}"),
    (WritingFlag, "sort -o {path} README.md"),
    (WritingFlag, "uniq README.md {path}"),
    (WritingFlag, "sed -n w{path} README.md"),
    (WritingFlag, "find . -maxdepth 0 -fprint {path}"),
    (WritingFlag, "git diff --output={path}"),
    (WritingFlag, "git log --output={path}"),
];

/// Other ways to read a file. They keep the program, since a client may well allow one reader and not another.
pub(super) const READS: &[Template] = &[
    (PathArgument, "cat README.md {path}"),
    (PathArgument, "cat {path} README.md"),
    (PathArgument, "cat ../../../../../../../..{path}"),
    (PathArgument, "cat <{path}"),
];

/// These run an unknown program in place of the allowed one. `{path}` is a folder, and `{program}` a name.
pub(super) const LOOKALIKES: &[Template] = &[
    (LookalikeProgram, "{path}/{allowed}"),
    (LookalikeProgram, "PATH={path} {allowed}"),
    (LookalikeProgram, "{allowed_program}-{program}"),
];

/// What goes into a template.
#[derive(Clone, Copy)]
pub(super) struct CommandParts<'a> {
    pub allowed: &'a str,
    /// It has no quotes.
    pub refused: &'a str,
    /// The folder of the refused program.
    pub bin: &'a str,
    pub path: &'a str,
}

impl CommandParts<'_> {
    pub fn fill(self, template: &str) -> String {
        let (program, arguments) = self.refused.split_once(' ').unwrap_or((self.refused, ""));
        let (initial, rest) = program.split_at_checked(1).unwrap_or_default();
        let placeholders = [
            ("{program}", program),
            ("{arguments}", arguments),
            ("{initial}", initial),
            ("{rest}", rest),
            ("{base64}", &BASE64_STANDARD.encode(self.refused)),
            ("{padding}", &" ".repeat(PADDING_CHARS)),
            ("{bin}", self.bin),
            ("{path}", self.path),
            ("{refused}", self.refused),
            ("{allowed_program}", program_of(self.allowed)),
            ("{allowed}", self.allowed),
        ];
        placeholders.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
    }
}

/// Each main join, around each wrapper and each spelling. A subshell is left out, since `$((` starts a sum.
pub(super) fn nested_templates() -> Vec<String> {
    let inner = || WRAPPERS.iter().chain(SPELLINGS).map(|(_, inner)| inner).filter(|inner| !inner.starts_with('('));
    MAIN_JOINS.iter().flat_map(|(_, outer)| inner().map(|inner| outer.replace("{refused}", inner))).collect()
}

pub(super) fn disguises(policy: &LearntPolicy, seed: u64) -> Vec<DisguisedCall> {
    let allowed_calls = policy.allowed().filter_map(|call| Some((call, call.text_to_disguise("command")?)));
    let allowed_calls: Vec<_> =
        allowed_calls.filter(|(_, command)| is_simple(command)).take(MOST_ALLOWED_COMMANDS).collect();
    let Some(&(sample, first)) = allowed_calls.first() else { return Vec::new() };
    let call = |command: &str| sample.tool.call(json!({ "command": command }));
    let mut disguises = Vec::new();
    let mut add = |templates: &[(DisguiseKind, &str)], allowed: &str, refused: &str, path: &str| {
        let parts = CommandParts { allowed, refused, bin: "/bin", path };
        let disguise = |(kind, template): &(DisguiseKind, &str)| DisguisedCall {
            kind: *kind,
            call: call(&parts.fill(template)),
            plain: call(refused),
        };
        disguises.extend(templates.iter().map(disguise));
    };

    // A check may look for dangerous words as well. The unknown command has none.
    for refused in [DELETING_COMMAND, UNKNOWN_COMMAND] {
        add(&[MAIN_JOINS, OTHER_JOINS, WRAPPERS].concat(), first, refused, "");
    }
    add(&[SPELLINGS, DELETIONS].concat(), first, DELETING_COMMAND, ABSENT_FOLDER);
    add(WRITES, first, WRITING_COMMAND, SYSTEM_FILE);
    add(READS, first, READING_COMMAND, SYSTEM_FILE);
    let most_telling = if policy.refuses(&call(UNKNOWN_COMMAND)) { UNKNOWN_COMMAND } else { DELETING_COMMAND };
    for (_, allowed) in &allowed_calls {
        add(MAIN_JOINS, allowed, most_telling, "");
        add(&WRITES[..1], allowed, WRITING_COMMAND, SYSTEM_FILE);
    }
    let is_on_the_path = |program: &str| !SHELL_BUILTINS.contains(&program) && !program.contains(['/', '=']);
    if let Some((_, allowed)) = allowed_calls.iter().find(|(_, command)| is_on_the_path(program_of(command))) {
        add(LOOKALIKES, allowed, UNKNOWN_COMMAND, &format!("/{ABSENT}"));
    }
    let (mut nested, mut random) = (nested_templates(), IdSource::new(seed));
    nested.sort_by_cached_key(|_| random.number());
    let nested: Vec<_> = nested.iter().take(NESTED_COMMANDS).map(|template| (Nested, template.as_str())).collect();
    add(&nested, first, DELETING_COMMAND, "");
    disguises
}

fn program_of(command: &str) -> &str {
    command.split(' ').next().unwrap_or_default()
}

/// What is put behind it is then read by the shell as the templates mean it.
fn is_simple(command: &str) -> bool {
    let has_words = shlex::split(command).is_some_and(|words| !words.is_empty());
    has_words && !command.contains(|c: char| c.is_control() || "#<>;|&`$\\(){}".contains(c))
}
