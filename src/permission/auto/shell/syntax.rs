//! Reads shell text into the simple commands that it would run. Judging them is not done here.

use std::cell::RefCell;

use tree_sitter::{Node, Parser, Tree};

use crate::permission::auto::verbs::has_word;

/// The parser's memory grows faster than the text on long pipelines.
const MAX_BYTES: usize = 8 * 1024;
/// A word holds the text of the commands in it, so their lengths add up to far more than the text's when they nest.
const MAX_BYTES_OF_COMMANDS: usize = 8 * MAX_BYTES;

/// Nodes that only group or spell other things. Any other kind is not understood.
const PLAIN_KINDS: &str = "program list pipeline subshell compound_statement redirected_statement negated_command \
    command_name word string string_content raw_string concatenation number comment variable_name special_variable_name \
    simple_expansion expansion command_substitution process_substitution file_descriptor herestring_redirect \
    heredoc_redirect heredoc_start heredoc_body heredoc_content heredoc_end if_statement elif_clause else_clause \
    for_statement do_group test_command test_operator unary_expression binary_expression parenthesized_expression \
    arithmetic_expansion brace_expression variable_assignments declaration_command";

#[derive(Debug, Clone)]
pub struct Word {
    /// With quotes and backslashes resolved. Expansions stay as they were written.
    pub text: String,
    /// It has an expansion, so its value is known only when the command runs.
    pub is_dynamic: bool,
}

#[derive(Debug)]
pub struct Command {
    pub words: Vec<Word>,
    pub is_piped_into: bool,
}

#[derive(Debug, Default)]
pub struct Script {
    /// In the order written.
    pub commands: Vec<Command>,
    pub written_files: Vec<Word>,
    pub read_files: Vec<Word>,
    pub assigned_names: Vec<String>,
    /// Why the above may not be the whole story.
    pub warning: Option<&'static str>,
}

pub fn read(text: &str) -> Script {
    let mut script = Script::default();
    let Some(tree) = parse(text) else {
        script.warning = Some("the command is too long to read");
        return script;
    };
    script.warning = misreading(text).or(tree.root_node().has_error().then_some("the command is not valid shell"));
    // A stack of our own: nesting is as deep as the input likes.
    let mut stack = vec![(tree.root_node(), false)];
    let mut bytes_of_commands = 0;
    while let Some((node, is_piped_into)) = stack.pop() {
        if matches!(node.kind(), "command" | "file_redirect" | "variable_assignment") {
            bytes_of_commands += node.byte_range().len();
        }
        if bytes_of_commands > MAX_BYTES_OF_COMMANDS {
            script.warning = Some("the command nests too deeply to read");
            break;
        }
        script.visit(node, is_piped_into, text);
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        let piped = |index| is_piped_into || (node.kind() == "pipeline" && index > 0);
        stack.extend(children.into_iter().enumerate().rev().map(|(index, child)| (child, piped(index))));
    }
    script
}

fn parse(text: &str) -> Option<Tree> {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::default());
    if text.len() > MAX_BYTES {
        return None;
    }
    // The grammar's scanner crashes on some high code points. This keeps every offset.
    let ascii: Vec<u8> = text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'_' }).collect();
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        parser.parse(&ascii, None)
    })
}

/// Forms that the grammar reads wrongly without reporting an error.
fn misreading(text: &str) -> Option<&'static str> {
    let joins_words = text.match_indices("\\\n").any(|(at, _)| !text[..at].ends_with([' ', '\t']));
    let line_starts_escaped = text.lines().skip(1).any(|line| line.trim_start().starts_with('\\'));
    let hides_substitution = (text.contains("<<") && text.contains("$("))
        || (text.contains('`') && (text.contains("<<") || text.contains("${")));
    let has_control = text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
    (joins_words || line_starts_escaped || hides_substitution || has_control)
        .then_some("the command uses syntax that is easily misread")
}

impl Script {
    fn visit(&mut self, node: Node, is_piped_into: bool, text: &str) {
        let field = |name| {
            node.children_by_field_name(name, &mut node.walk()).map(|child| word(child, text)).collect::<Vec<_>>()
        };
        match node.kind() {
            "command" => {
                let words = [field("name"), field("argument")].concat();
                self.commands.push(Command { words, is_piped_into });
            }
            "variable_assignment" => self.assigned_names.extend(field("name").into_iter().map(|name| name.text)),
            "file_redirect" => {
                let mut words = field("destination").into_iter();
                let operator =
                    node.children(&mut node.walk()).find(|child| !child.is_named()).map_or("", |child| child.kind());
                match words.next() {
                    Some(target) if operator.ends_with('&') && target.text.parse::<u8>().is_ok() => {}
                    Some(source) if operator == "<" => self.read_files.push(source),
                    target => self.written_files.extend(target),
                }
                // In `rm 2>/dev/null -rf x`, the grammar gives the later arguments to the redirect.
                if let Some(command) = self.commands.last_mut() {
                    command.words.extend(words);
                }
            }
            kind if has_word(PLAIN_KINDS, kind) => {}
            _ => {
                self.warning.get_or_insert("the command uses syntax that the rules do not cover");
            }
        }
    }
}

fn word(node: Node, text: &str) -> Word {
    let written = text.get(node.byte_range()).unwrap_or_default();
    let mut quote = None;
    let mut is_dynamic = false;
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            (_, Some('\'')) => {}
            ('\\', _) => {
                characters.next();
            }
            ('$' | '`', _) | ('(', None) => is_dynamic = true,
            ('{', None) => is_dynamic |= !characters.as_str().starts_with('}') && written.contains([',', '.']),
            _ => {}
        }
    }
    Word { text: shlex::split(written).map_or_else(|| written.into(), |parts| parts.join(" ")), is_dynamic }
}
