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

    /// Whether `name` surely expands without error when its parameters' names are its arguments,
    /// and never to itself. `open` holds the macros that are being expanded.
    fn stands_alone(&self, name: &'a str, offset: usize, open: &mut Vec<&'a str>) -> bool {
        let Some(Macro { parameters, body, .. }) = self.get(name, offset).filter(|found| !found.system)
        else {
            return true;
        };
        let parameters = parameters.as_deref().unwrap_or_default();
        let mut depth = 0;
        let is_balanced = body.iter().all(|token| {
            depth += token.nesting();
            depth >= 0
        }) && depth == 0;
        let is_word =
            |token: &Token| token.text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let pastes_words =
            body.windows(3).all(|three| !three[1].is("##") || is_word(&three[0]) && is_word(&three[2]));
        if open.contains(&name)
            || !is_balanced
            || !pastes_words
            || parameters.iter().any(|text| text.ends_with("..."))
        {
            return false;
        }
        open.push(name);
        let all = body.iter().enumerate().all(|(at, token)| {
            let Some(word) = token.name().filter(|word| !parameters.iter().any(|text| text == word)) else {
                return true;
            };
            let expected = self.get(word, offset).and_then(|callee| callee.parameters.as_ref());
            let fits = expected
                .zip(argument_count(&body[at + 1..]))
                .is_none_or(|(all, count)| all.len().max(1) == count);
            fits && self.stands_alone(word, offset, open)
        });
        open.pop();
        all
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
        let mut seen = HashSet::new();
        let mut definitions = Vec::new();
        let mut next = 0;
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
                    let parameters = found.parameters.clone();
                    let stands_alone = self.stands_alone(name, offset, &mut Vec::new());
                    Definition::Macro { name: name.to_owned(), parameters, body, stands_alone }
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

/// The number of arguments in the list that `tokens` starts with, if it starts with one.
fn argument_count(tokens: &[Token]) -> Option<usize> {
    tokens.first().filter(|open| open.is("("))?;
    let mut depth = 0;
    let mut count = 1;
    for token in tokens {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        count += usize::from(depth == 1 && token.is(","));
        if depth == 0 {
            break;
        }
    }
    Some(count)
}
