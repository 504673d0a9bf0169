//! Cuts the translation unit into declarations and statements without parsing them.
//!
//! A region needs only the declarations that it reaches. The others may use any extension.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use super::Unit;
use super::lex::{Kind, Token, skip_group};
use super::mentions::Changes;
use super::surroundings::Walk;
use crate::c::Parses;

/// Words whose parenthesised operand is not part of a declarator.
const DECORATIONS: [&str; 6] = ["__attribute__", "__attribute", "__asm__", "__asm", "asm", "_Alignas"];

/// Words after which a parenthesis holds a declarator or a type, and not parameters.
const TYPE_WORDS: [&str; 12] = [
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool", "const",
    "volatile",
];

/// A declaration, a function definition or a statement.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its tokens. For a function definition, those before the body.
    pub tokens: Range<usize>,
    /// The body of a function definition.
    pub body: Option<Range<usize>>,
}

pub struct Outline<'a> {
    pub unit: &'a Unit<'a>,
    /// The items at file scope.
    pub items: Vec<Item>,
    /// For each name, the items that may declare it.
    pub mentions: HashMap<&'a str, Vec<usize>>,
    pub parses: Parses,
    pub(super) changes: RefCell<Changes>,
    pub(super) walk: RefCell<Walk>,
}

impl<'a> Outline<'a> {
    pub fn new(unit: &'a Unit<'a>) -> Outline<'a> {
        let items = file_items(&unit.tokens);
        let mut mentions: HashMap<_, Vec<_>> = HashMap::new();
        for (at, item) in items.iter().enumerate() {
            for name in unit.declarable(item.tokens.clone()) {
                mentions.entry(name).or_default().push(at);
            }
        }
        Outline {
            unit,
            items,
            mentions,
            parses: Parses::default(),
            changes: RefCell::default(),
            walk: RefCell::default(),
        }
    }

    /// The name of the function that `item` defines.
    pub fn function_name(&self, item: &Item) -> Option<&'a str> {
        let tokens = &self.unit.tokens;
        parameter_list(tokens, item.tokens.clone()).and_then(|open| tokens[open - 1].name())
    }

    /// The items that declare or define `function`.
    fn headers(&self, function: &str) -> impl Iterator<Item = usize> {
        let items = self.mentions.get(function).into_iter().flatten().copied();
        items.filter(move |at| self.function_name(&self.items[*at]) == Some(function))
    }

    /// The item that defines `function`.
    pub fn definition(&self, function: &str) -> Option<usize> {
        self.headers(function).find(|at| self.items[*at].body.is_some())
    }

    pub fn defines(&self, function: &str) -> bool {
        self.definition(function).is_some()
    }

    /// The tokens from one of `words` on, in any header of `function`.
    pub fn in_header(&self, function: &str, words: &[&str]) -> Option<&'a [Token<'a>]> {
        let mut tokens = self.headers(function).flat_map(|at| self.items[at].tokens.clone());
        tokens.find(|at| self.unit.tokens[*at].is_any(words)).map(|at| &self.unit.tokens[at..])
    }

    /// Whether any header of `function` has this attribute.
    pub fn has_attribute(&self, function: &str, attribute: &str) -> bool {
        let has = |item: &Item| {
            let tokens = &self.unit.tokens[item.tokens.clone()];
            let lists =
                (0..tokens.len().saturating_sub(2)).filter(|at| tokens[*at].is_any(&DECORATIONS[..2]));
            let mut words =
                lists.flat_map(|at| &tokens[at..skip_group(tokens, at + 1)]).filter_map(Token::name);
            // With several declarators, it may be another's.
            let mut depth = 0;
            let is_alone = tokens.iter().all(|token| {
                depth += token.nesting();
                depth > 0 || !token.is(",")
            });
            is_alone && words.any(|word| word.trim_matches('_') == attribute)
        };
        self.headers(function).any(|at| has(&self.items[at]))
    }

    /// Whether `item` defines a function, and declares its parameters after their list.
    pub fn is_old_style(&self, item: &Item) -> bool {
        item.body.is_some() && self.unit.tokens[item.tokens.clone()].last().is_some_and(|last| last.is(";"))
    }

    /// The tokens of `item`, up to any old-style declarations of parameters.
    pub fn header(&self, item: &Item) -> Range<usize> {
        let open = parameter_list(&self.unit.tokens, item.tokens.clone()).filter(|_| self.is_old_style(item));
        item.tokens.start..open.map_or(item.tokens.end, |open| skip_group(&self.unit.tokens, open))
    }

    /// The token of each name in the list of an old-style definition.
    pub fn old_style_names(&self, item: &Item) -> Option<Vec<usize>> {
        self.is_old_style(item)
            .then(|| Some(self.listed(item)?.into_iter().map(|part| part.start).collect()))?
    }

    /// The declarations of the parameters of the function that `item` defines, without semicolons. An old-style
    /// parameter that has none is there with its name alone.
    pub fn parameters(&self, item: &Item) -> Option<Vec<Range<usize>>> {
        let Some(names) = self.old_style_names(item) else { return self.listed(item) };
        let tokens = &self.unit.tokens;
        let rest = self.header(item).end..item.tokens.end;
        let is_declared =
            |name: &usize| self.unit.declarable(rest.clone()).iter().any(|text| tokens[*name].is(text));
        let implicit = names.into_iter().filter(|name| !is_declared(name)).map(|name| name..name + 1);
        let declarations = file_items(&tokens[rest.clone()]).into_iter();
        Some(
            implicit
                .chain(
                    declarations.map(|item| rest.start + item.tokens.start..rest.start + item.tokens.end - 1),
                )
                .collect(),
        )
    }

    /// The parts of the list of parameters of the function that `item` defines.
    fn listed(&self, item: &Item) -> Option<Vec<Range<usize>>> {
        let tokens = &self.unit.tokens;
        let open = parameter_list(tokens, item.tokens.clone())?;
        let close = skip_group(tokens, open) - 1;
        let mut parts = Vec::new();
        let mut start = open + 1;
        let mut depth = 0;
        for (at, token) in tokens.iter().enumerate().take(close + 1).skip(open + 1) {
            if at == close || depth == 0 && token.is(",") {
                parts.push(start..at);
                start = at + 1;
            }
            depth += token.nesting();
        }
        parts.retain(|part| !tokens[part.clone()].iter().all(|token| token.is_any(&["void", "..."])));
        Some(parts)
    }
}

/// The index of the parenthesis that opens the parameters in a function's `header`.
fn parameter_list(tokens: &[Token], header: Range<usize>) -> Option<usize> {
    let mut at = header.start;
    while at + 2 < header.end {
        let word = &tokens[at];
        let next = &tokens[at + 1];
        if word.kind == Kind::Identifier && next.is("(") {
            if word.is_any(&DECORATIONS) || word.is_any(&["typeof", "__typeof__", "__typeof", "_Atomic"]) {
                at = skip_group(tokens, at + 1);
                continue;
            }
            if !word.is_any(&TYPE_WORDS) && !tokens[at + 2].is("*") {
                return Some(at + 1);
            }
        }
        at += 1;
    }
    None
}

/// Whether the brace after `before` opens statements, and not members or initialisers.
pub fn opens_block(before: &[Token]) -> bool {
    let mut at = 0;
    let mut tagged = false;
    while let Some(token) = before.get(at) {
        if token.is("=") {
            return false;
        }
        let decorated = at > 0 && before[at - 1].is_any(&DECORATIONS);
        if token.is_any(&["struct", "union", "enum"]) {
            tagged = true;
        } else if token.kind != Kind::Identifier && !decorated {
            tagged = false;
        }
        at = if token.nesting() > 0 { skip_group(before, at) } else { at + 1 };
    }
    !tagged
}

fn file_items(tokens: &[Token]) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let next = if token.nesting() > 0 { skip_group(tokens, at) } else { at + 1 };
        if token.is(";") {
            items.push(Item { tokens: start..next, body: None });
            start = next;
        } else if token.is("{") && opens_block(&tokens[start..at]) {
            // An old-style definition declares its parameters between the header and the body.
            let mut old_style = start == at;
            while let Some(item) = items.pop_if(|_| old_style) {
                start = item.tokens.start;
                let after = parameter_list(tokens, item.tokens).map(|open| &tokens[skip_group(tokens, open)]);
                old_style =
                    !after.is_some_and(|next| next.kind == Kind::Identifier && !next.is_any(&DECORATIONS));
            }
            items.push(Item { tokens: start..at, body: Some(at..next) });
            start = next;
        }
        at = next;
    }
    items
}

impl<'a> Unit<'a> {
    /// A superset of the names that the declaration in `range` declares, tags included.
    pub fn declarable(&self, range: Range<usize>) -> Vec<&'a str> {
        let tokens = &self.tokens[range];
        let mut names = Vec::new();
        let mut at = 0;
        let has_enum = tokens.iter().any(|token| token.is("enum"));
        while let Some(token) = tokens.get(at) {
            let previous = at.checked_sub(1).map(|previous| &tokens[previous]);
            // A parenthesis that is not the first thing after the specifiers holds parameters.
            let parameters = token.is("(")
                && previous.is_some_and(|previous| {
                    previous.is(")")
                        || previous.is_any(&DECORATIONS)
                        || previous.kind == Kind::Identifier
                            && !previous.is_any(&TYPE_WORDS)
                            && tokens.get(at + 1).is_some_and(|next| !next.is_any(&["*", "("]))
                            && !tokens.get(at + 2).is_some_and(|next| next.is_any(&[")", "["]))
                });
            if token.is("=") && !has_enum {
                while tokens.get(at).is_some_and(|token| !token.is(",")) {
                    at = if tokens[at].nesting() > 0 { skip_group(tokens, at) } else { at + 1 };
                }
            } else if parameters || token.is("[") || token.is("{") && !has_enum {
                let end = skip_group(tokens, at);
                let tags = tokens[at..end]
                    .windows(2)
                    .filter(|pair| token.is("{") && pair[0].is_any(&["struct", "union"]));
                names.extend(tags.filter_map(|pair| pair[1].name()));
                at = end;
            } else {
                let is_tag = previous.is_some_and(|previous| previous.is_any(&["struct", "union"]));
                let specifier = tokens.get(at + 1).is_some_and(|next| {
                    next.is("*") || next.kind == Kind::Identifier && !next.is_any(&DECORATIONS)
                });
                let is_keyword = token.is_any(&DECORATIONS) || token.is_any(&TYPE_WORDS);
                names.extend(token.name().filter(|_| is_tag || !specifier && !is_keyword));
                at += 1;
            }
        }
        names
    }
}
