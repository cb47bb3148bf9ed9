//! Makes the manual's tables of commands, flags, rules and settings from the code, and fails if a page is out of date.
//!
//! `UPDATE_DOCS=1 cargo test --lib manual` writes them again.

use std::path::Path;

use clap::{Arg, Command, CommandFactory};
use schemars::{JsonSchema, schema_for};

use super::Cli;
use crate::engine::Settings;
use crate::findings::FindingRule;
use crate::gate::AuditRule;
use crate::wire::json::{object_of, tree_of};

/// The part of the page between the two comments must be `text`.
fn check_page(page: &str, part: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    let old = std::fs::read_to_string(&path).unwrap();
    let (start, end) = (format!("<!-- generated:{part} -->\n"), "<!-- end -->");
    let (before, rest) = old.split_once(&start).expect("the page marks the start of the part");
    let (_, after) = rest.split_once(end).expect("the page marks its end");
    let new = format!("{before}{start}{text}{end}{after}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, new).unwrap();
    }
    assert!(old == new, "docs/{page} is out of date. Run: UPDATE_DOCS=1 cargo test --lib manual");
}

fn markdown_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    };
    line(header.map(String::from)) + &"|---".repeat(N) + "|\n" + &rows.into_iter().map(line).collect::<String>()
}

fn flag_row(flag: &Arg) -> Option<[String; 2]> {
    let takes_a_value = flag.get_action().takes_values();
    let value = flag.get_value_names().filter(|_| takes_a_value).map(|names| format!(" {}", names[0]));
    let mut sentences = vec![flag.get_help().expect("every flag has a help text").to_string()];
    let default = flag.get_default_values().first().filter(|_| takes_a_value);
    sentences.extend(default.map(|value| format!("The default is {}", value.display())));
    let variable = flag.get_env().map(|name| format!("<br>`{}`", name.display()));
    let name = format!("`--{}{}`{}", flag.get_long()?, value.unwrap_or_default(), variable.unwrap_or_default());
    Some([name, sentences.join(". ") + "."])
}

/// Each flag stands once, under all the commands that share it.
fn flag_tables(commands: &[Command]) -> String {
    let rows_of = |command: &Command| {
        Vec::from_iter(command.get_arguments().filter(|arg| !arg.is_positional()).filter_map(flag_row))
    };
    let mut tables: Vec<(String, Vec<[String; 2]>)> = Vec::new();
    for row in commands.iter().flat_map(rows_of) {
        let sharing = commands.iter().filter(|command| rows_of(command).contains(&row));
        let heading = Vec::from_iter(sharing.map(|command| format!("`{}`", command.get_name()))).join(", ");
        match tables.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, rows)) if rows.contains(&row) => {}
            Some((_, rows)) => rows.push(row),
            None => tables.push((heading, vec![row])),
        }
    }
    let section = |(heading, rows)| format!("### {heading}\n\n{}\n", markdown_table(["Flag", "Effect"], rows));
    tables.into_iter().map(section).collect()
}

/// The name and the doc comment of each variant, in alphabetical order.
fn variants_of<T: JsonSchema>() -> Vec<(String, String)> {
    let schema = schema_for!(T).to_value();
    let variant = |one: &serde_json::Value| {
        let text = |key| one[key].as_str().expect("every rule has a doc comment").to_owned();
        (text("const"), text("description"))
    };
    let mut variants = Vec::from_iter(schema["oneOf"].as_array().unwrap().iter().map(variant));
    variants.sort();
    variants
}

#[test]
fn the_commands_and_their_flags_are_those_of_the_help() {
    let commands = Vec::from_iter(Cli::command().get_subcommands().filter(|one| !one.is_hide_set()).cloned());
    let row = |command: &Command| [format!("`{}`", command.get_name()), format!("{}.", command.get_about().unwrap())];
    check_page("commands.md", "commands", &markdown_table(["Command", "Purpose"], commands.iter().map(row)));
    check_page("commands.md", "flags", &flag_tables(&commands));
}

#[test]
fn the_rules_of_findings_are_those_of_the_report() {
    let mut rules = variants_of::<FindingRule>();
    rules.sort_by_key(|(name, _)| FindingRule::parse(name).unwrap().kind());
    let rows = |severity: &str| {
        let row = |(name, meaning): &(String, String)| {
            let rule = FindingRule::parse(name).unwrap();
            let kind = tree_of(&rule.kind()).as_str().unwrap().to_owned();
            (tree_of(&rule.severity()) == severity).then(|| [format!("`{name}`"), kind, meaning.clone()])
        };
        Vec::from_iter(rules.iter().filter_map(row))
    };
    let tables = [("Error", "error"), ("Warning", "warning")]
        .map(|(title, severity)| markdown_table([title, "Kind", "Meaning"], rows(severity)));
    check_page("findings.md", "rules", &tables.join("\n"));
}

#[test]
fn the_rules_of_the_audit_are_those_of_check() {
    let rows = variants_of::<AuditRule>().into_iter().map(|(name, meaning)| [format!("`{name}`"), meaning]);
    check_page("gate.md", "audit", &markdown_table(["Rule", "Meaning"], rows));
}

#[test]
fn the_settings_are_those_of_the_server() {
    let schema = schema_for!(Settings).to_value();
    let rows = object_of(&Settings::default()).into_iter().map(|(name, default)| {
        let effect = schema["properties"][&name]["description"].as_str().expect("every setting has a doc comment");
        [format!("`{name}: {default}`"), effect.to_owned()]
    });
    check_page("control-api.md", "settings", &markdown_table(["Setting and default", "Effect"], rows));
}
