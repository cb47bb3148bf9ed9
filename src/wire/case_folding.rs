//! What it costs a regular expression to ignore case: the compiler visits every character of every class.

use std::convert::Infallible;

use regex_syntax::ast;
use regex_syntax::ast::{Ast, ClassBracketed, ClassPerlKind, ClassSetBinaryOp, ClassSetItem, Flag, Flags};

const ALL_CHARACTERS: usize = char::MAX as usize + 1;
/// No fewer than `\w` has.
const WORD_CHARACTERS: usize = 150_000;

/// An upper bound. It is 0 for a pattern that does not parse.
pub fn characters_to_fold(pattern: &str, ignores_case: bool) -> usize {
    let Ok(ast) = ast::parse::Parser::new().parse(pattern) else { return 0 };
    let Ok(count) = ast::visit(&ast, Count { ignores_case, characters: 0 });
    count
}

struct Count {
    /// Anywhere so far.
    ignores_case: bool,
    characters: usize,
}

impl Count {
    fn add(&mut self, characters: usize) {
        if self.ignores_case {
            self.characters = self.characters.saturating_add(characters);
        }
    }

    fn note_flags(&mut self, flags: Option<&Flags>) {
        self.ignores_case |= flags.is_some_and(|flags| flags.flag_state(Flag::CaseInsensitive) == Some(true));
    }
}

impl ast::Visitor for Count {
    type Output = usize;
    type Err = Infallible;

    fn finish(self) -> Result<usize, Infallible> {
        Ok(self.characters)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Infallible> {
        match ast {
            Ast::Flags(set) => self.note_flags(Some(&set.flags)),
            Ast::Group(group) => self.note_flags(group.flags()),
            Ast::ClassUnicode(_) => self.add(ALL_CHARACTERS),
            Ast::ClassBracketed(class) => self.add(width_of_class(class)),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if matches!(item, ClassSetItem::Bracketed(_) | ClassSetItem::Unicode(_)) {
            self.add(ALL_CHARACTERS);
        }
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ClassSetBinaryOp) -> Result<(), Infallible> {
        self.add(2 * ALL_CHARACTERS);
        Ok(())
    }
}

/// A `^` does not count: it is applied afterwards.
fn width_of_class(class: &ClassBracketed) -> usize {
    match &class.kind {
        ast::ClassSet::Item(item) => width_of_item(item).min(ALL_CHARACTERS),
        ast::ClassSet::BinaryOp(_) => ALL_CHARACTERS,
    }
}

fn width_of_item(item: &ClassSetItem) -> usize {
    match item {
        ClassSetItem::Empty(_) | ClassSetItem::Literal(_) => 1,
        ClassSetItem::Range(range) => range.end.c as usize - range.start.c as usize + 1,
        ClassSetItem::Ascii(class) if !class.negated => 128,
        ClassSetItem::Perl(class) if !class.negated && class.kind == ClassPerlKind::Word => WORD_CHARACTERS,
        ClassSetItem::Perl(class) if !class.negated => 1000,
        ClassSetItem::Union(union) => union.items.iter().map(width_of_item).fold(0, usize::saturating_add),
        _ => ALL_CHARACTERS,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wide_class_that_ignores_case_is_costly() {
        for pattern in [r"[\s\S]", r"[\x00-\x{10FFFF}]", r"\p{Any}", r"[a[^b]]", r"[\W&&a]", "[[:^alpha:]]"] {
            assert!(characters_to_fold(pattern, true) >= ALL_CHARACTERS, "{pattern}");
            assert!(characters_to_fold(&format!("(?i){pattern}"), false) >= ALL_CHARACTERS, "{pattern}");
            assert!(characters_to_fold(&format!("(?i:{pattern})"), false) >= ALL_CHARACTERS, "{pattern}");
            assert_eq!(characters_to_fold(pattern, false), 0, "{pattern}");
        }
        assert_eq!(characters_to_fold(r"(?s:.)\S\w[^a-c]", true), 3);
    }
}
