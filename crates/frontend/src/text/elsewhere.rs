//! The macros behind text outside the region, such as a helper in a header.

use std::ops::Range;

use bumpalo::Bump;

use super::Site;
use super::lex::{Kind, Token, lex};
use crate::Definition;

impl<'a> Site<'a> {
    /// The macros that decide what `tokens` are, if they are still the same in the region.
    pub fn macros_of(&self, tokens: Range<usize>, arena: &'a Bump) -> Option<Vec<Definition>> {
        let unit = self.unit();
        let [(file, first), (last_file, last)] =
            [tokens.start, tokens.end - 1].map(|at| unit.file_and_line(at));
        let header;
        let written = if unit.origins[tokens.start].in_main {
            &unit.written
        } else {
            let name = str::from_utf8(file.strip_prefix(b"\"")?.strip_suffix(b"\"")?).ok()?;
            header = lex(arena.alloc_slice_copy(&std::fs::read(name).ok()?));
            &header
        };
        let start = written.partition_point(|token| token.line < first);
        let end = written.partition_point(|token| token.line <= last);
        let text = [&open_conditionals(&written[..start]), written.get(start..end)?].concat();
        let found = unit.macros.reached(&text, unit.tokens[tokens.start].start);
        (file == last_file && found == unit.macros.reached(&text, self.offset)).then_some(found)
    }

    /// The macros, as they are in the region, that decide what the text from there up to the token `last` is.
    pub fn macros_up_to(&self, last: usize) -> Option<Vec<Definition>> {
        let unit = self.unit();
        let start = unit.written.partition_point(|token| token.start < self.place.body.start);
        let end = unit.written.partition_point(|token| token.line <= unit.origins[last].line);
        let between =
            unit.written.get(start..end).filter(|_| last > self.tokens.end && unit.origins[last].in_main)?;
        let mut found =
            unit.macros.reached(&[&open_conditionals(&unit.written[..start]), between].concat(), self.offset);
        for directive in between.iter().filter(|token| token.kind == Kind::Directive) {
            match &directive.words()[..] {
                [keyword, ..] if keyword.text.starts_with(b"include") => return None,
                [keyword, name, ..] if keyword.is("define") => {
                    let name = name.name().filter(|name| unit.macros.get(name, self.offset).is_none());
                    found.extend(name.map(|name| Definition::NoMacro(name.to_owned())));
                }
                _ => {}
            }
        }
        Some(found)
    }
}

/// The directives of the conditionals that are open at the end of `tokens`.
fn open_conditionals<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut open: Vec<Vec<Token>> = Vec::new();
    for token in tokens.iter().filter(|token| token.kind == Kind::Directive) {
        match token.words().first().and_then(Token::name).unwrap_or_default() {
            "if" | "ifdef" | "ifndef" => open.push(vec![*token]),
            "elif" | "elifdef" | "elifndef" => open.last_mut().into_iter().for_each(|all| all.push(*token)),
            "endif" => drop(open.pop()),
            _ => {}
        }
    }
    open.concat()
}
