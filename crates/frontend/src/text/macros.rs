//! The macros of a translation unit, and those that a region depends on.

use std::collections::{HashMap, HashSet};

use super::lex::{Kind, Token};
use crate::Definition;

pub struct Macro<'a> {
    pub parameters: Option<Vec<String>>,
    pub body: Vec<Token<'a>>,
    body_text: &'a [u8],
    /// Defined by the compiler or one of its headers, so not by the user's `-D`.
    pub system: bool,
}

/// Each name's definitions and `#undef`s, with their offsets in the preprocessed text.
#[derive(Default)]
pub struct Macros<'a>(HashMap<&'a str, Vec<(usize, Option<Macro<'a>>)>>);

impl<'a> Macros<'a> {
    /// Takes note of `directive` if it is a `#define` or an `#undef`.
    pub fn record(&mut self, directive: &Token<'a>, words: &[Token<'a>], system: bool) {
        let [keyword, name, rest @ ..] = words else { return };
        let Some(key) = name.name().filter(|_| keyword.is_any(&["define", "undef"])) else { return };
        let takes_arguments = rest.first().is_some_and(|open| open.is("(") && open.start == name.end());
        let close = rest.iter().position(|token| token.is(")")).filter(|_| takes_arguments);
        let parameters = close.map(|close| {
            let text =
                |tokens: &[Token]| tokens.iter().map(|token| String::from_utf8_lossy(token.text)).collect();
            rest[1..close]
                .split(|token| token.is(","))
                .filter(|tokens| !tokens.is_empty())
                .map(text)
                .collect()
        });
        let body = rest[close.map_or(0, |close| close + 1)..].to_vec();
        let body_text = body.first().map_or(&[][..], |first| &directive.text[1 + first.start..]);
        let definition = keyword.is("define").then_some(Macro { parameters, body, body_text, system });
        self.0.entry(key).or_default().push((directive.start, definition));
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }

    /// The definition of `name` at `offset` in the preprocessed text.
    pub fn get(&self, name: &str, offset: usize) -> Option<&Macro<'a>> {
        self.0.get(name)?.iter().rev().find(|(at, _)| *at < offset)?.1.as_ref()
    }

    /// Whether `name` turns into something else at `offset`, followed by arguments or not.
    pub fn rewrites(&self, name: &str, called: bool, offset: usize) -> bool {
        self.get(name, offset).is_some_and(|found| match found.parameters {
            Some(_) => called,
            None => found.body_text != name.as_bytes(),
        })
    }

    /// The macros, as defined at `offset`, that decide what the user's `text` expands to.
    ///
    /// The system's macros differ between compilers without changing their meaning, so they count
    /// only in conditionals.
    pub fn reached(&self, text: &[Token<'a>], offset: usize) -> Vec<Definition> {
        let mut pending = Vec::new();
        for token in text {
            if token.kind != Kind::Directive {
                pending.extend(token.name().map(|name| (name, false)));
            } else if let [keyword, rest @ ..] = &token.words()[..] {
                let tested = keyword.is_any(&["if", "ifdef", "ifndef", "elif", "elifdef", "elifndef"]);
                pending.extend(rest.iter().filter_map(Token::name).map(|name| (name, tested)));
            }
        }
        let (mut seen, mut definitions, mut next) = (HashSet::new(), Vec::new(), 0);
        while let Some(&(name, tested)) = pending.get(next) {
            next += 1;
            if !seen.insert((name, tested)) {
                continue;
            }
            let definition = match self.get(name, offset) {
                Some(found) if found.system && !tested => continue,
                Some(found) => {
                    let is_parameter =
                        |word: &str| found.parameters.iter().flatten().any(|known| known == word);
                    let words = found.body.iter().filter_map(Token::name).filter(|word| !is_parameter(word));
                    pending.extend(words.map(|word| (word, tested)));
                    let body = String::from_utf8_lossy(found.body_text).trim_end().to_owned();
                    Definition::Macro { name: name.to_owned(), parameters: found.parameters.clone(), body }
                }
                None if tested && name != "defined" && !name.starts_with("__has_") => {
                    Definition::NoMacro(name.to_owned())
                }
                None => continue,
            };
            if !definitions.contains(&definition) {
                definitions.push(definition);
            }
        }
        definitions
    }
}
