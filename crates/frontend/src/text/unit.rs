//! The preprocessed translation unit beside the user's file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::inclusions::{Inclusion, Inclusions};
use super::lex::{Kind, Token, lex};
use super::macros::Macros;

/// Where a preprocessed token came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The line in the user's file: the token's own, or that of the `#include` that brought it.
    pub line: usize,
    pub in_main: bool,
    pub in_system_header: bool,
}

pub struct Pragma<'a> {
    /// The tokens after `pragma`.
    pub words: Vec<Token<'a>>,
    /// The index of the token that follows it.
    pub before: usize,
    /// Its offset in the preprocessed text.
    pub offset: usize,
    pub origin: Origin,
}

/// The preprocessor's note that the text after its own `line` is from `next_line` of `file`.
struct Marker<'a> {
    line: usize,
    file: &'a [u8],
    next_line: usize,
}

pub struct Unit<'a> {
    pub source: &'a [u8],
    /// The tokens of the user's file, directives and inactive lines included.
    pub written: Vec<Token<'a>>,
    /// The preprocessed tokens.
    pub tokens: Vec<Token<'a>>,
    pub origins: Vec<Origin>,
    pub pragmas: Vec<Pragma<'a>>,
    pub macros: Macros<'a>,
    markers: Vec<Marker<'a>>,
    pub inclusions: Vec<Inclusion>,
    /// For each name, its indices in `tokens` from the user's first token on, and in `written`.
    index: HashMap<&'a str, [Vec<usize>; 2]>,
    /// The indices in `written` of the directives and the uses of the user's macros.
    pub(super) variable_text: Vec<usize>,
    /// Whether the user's file has `#line` directives, after which lines cannot be found again.
    pub is_renumbered: bool,
}

/// Those of the sorted `indices` that lie in `range`.
pub(super) fn among(indices: &[usize], range: Range<usize>) -> &[usize] {
    let from = &indices[indices.partition_point(|at| *at < range.start)..];
    &from[..from.partition_point(|at| *at < range.end)]
}

impl<'a> Unit<'a> {
    pub fn new(source: &'a [u8], preprocessed: &'a [u8]) -> Unit<'a> {
        Unit::of(source, preprocessed, None)
    }

    /// The unit in which `source`, the text of the inclusion with this `number`, counts as the user's file. It has
    /// only the regions of that text.
    pub fn of_inclusion(source: &'a [u8], preprocessed: &'a [u8], number: usize) -> Unit<'a> {
        Unit::of(source, preprocessed, Some(number))
    }

    fn of(source: &'a [u8], preprocessed: &'a [u8], only: Option<usize>) -> Unit<'a> {
        let mut tokens = Vec::new();
        let mut origins = Vec::new();
        let mut pragmas = Vec::new();
        let mut macros = Macros::default();
        let mut markers = Vec::new();
        let mut main_file = None;
        let mut inclusions = Inclusions::default();
        let mut origin = Origin { line: 1, in_main: false, in_system_header: false };
        // The last line marker: its own line, and the line that it gives the next one.
        let mut marker = (0, 1);
        for token in lex(preprocessed) {
            if origin.in_main {
                origin.line = usize::saturating_add(marker.1, token.line.saturating_sub(marker.0 + 1));
            }
            if token.kind != Kind::Directive {
                if token.is_any(&["for", "while"]) {
                    inclusions.current().into_iter().for_each(|inclusion| inclusion.has_loops = true);
                }
                tokens.push(token);
                origins.push(origin);
                continue;
            }
            let words = token.words();
            let Some((first, rest)) = words.split_first() else { continue };
            let number = str::from_utf8(first.text).ok().and_then(|text| text.parse().ok());
            match (number, rest) {
                (Some(line), [file, flags @ ..]) => {
                    marker = (token.line, line);
                    markers.push(Marker { line: token.line, file: file.text, next_line: line });
                    let current = inclusions.follow(line, file, flags);
                    let main = *main_file.get_or_insert(file.text);
                    origin.in_main = match only {
                        // Those of a file that has its own `#line` directives are refused later.
                        Some(0) => inclusions.is_at_top() && !file.text.starts_with(b"\"<"),
                        Some(_) => current == only,
                        None => main == file.text,
                    };
                    origin.in_system_header = !origin.in_main
                        && (file.is("\"<built-in>\"") || flags.iter().any(|flag| flag.is("3")));
                }
                (_, [word, ..])
                    if first.is("pragma")
                        && only.is_some()
                        && !origin.in_main
                        && word.is_any(&["scop", "endscop", "scopc"]) =>
                {
                    inclusions.current().into_iter().for_each(|inclusion| inclusion.has_marks = true)
                }
                _ if first.is("pragma") => pragmas.push(Pragma {
                    words: rest.to_vec(),
                    before: tokens.len(),
                    offset: token.start,
                    origin,
                }),
                _ => macros.record(&token, &words, origin.in_system_header),
            }
        }
        let written = lex(source);
        let renumbers = |token: &Token| {
            token.words().first().is_some_and(|word| word.is("line") || word.text[0].is_ascii_digit())
        };
        let is_renumbered = written.iter().filter(|token| token.kind == Kind::Directive).any(renumbers);
        let mut index: HashMap<_, [Vec<_>; 2]> = HashMap::new();
        // A function may start in the file that includes this one.
        let is_indexed = |origin: &Origin| origin.in_main || only.is_some() && !origin.in_system_header;
        let first = origins.iter().position(is_indexed).unwrap_or(tokens.len());
        for (side, all, first) in [(0, &tokens, first), (1, &written, 0)] {
            for (at, token) in all.iter().enumerate().skip(first) {
                token.name().into_iter().for_each(|name| index.entry(name).or_default()[side].push(at));
            }
        }
        let is_users = |word| macros.get(word, usize::MAX).is_some_and(|found| !found.system);
        let may_vary =
            |at: &usize| written[*at].kind == Kind::Directive || written[*at].name().is_some_and(is_users);
        let variable_text = (0..written.len()).filter(may_vary).collect();
        Unit {
            source,
            written,
            tokens,
            origins,
            pragmas,
            macros,
            markers,
            inclusions: inclusions.all,
            index,
            variable_text,
            is_renumbered,
        }
    }

    /// Where `name` is among `tokens`, which are in a function of the user's.
    pub fn uses(&self, name: &str, tokens: Range<usize>) -> &[usize] {
        self.index.get(name).map_or(&[], |all| among(&all[0], tokens))
    }

    /// Whether the user's text or a macro has this name.
    pub fn has_name(&self, name: &str) -> bool {
        self.index.contains_key(name) || self.macros.get(name, usize::MAX).is_some()
    }

    /// Whether `name` is among these of the `written` tokens.
    pub(super) fn is_written(&self, name: &str, written: Range<usize>) -> bool {
        self.index.get(name).is_some_and(|all| !among(&all[1], written).is_empty())
    }

    /// The quoted name of the file in which a preprocessed token was written, and its line there.
    pub(super) fn file_and_line(&self, token: usize) -> (&'a [u8], usize) {
        let line = self.tokens[token].line;
        let before = &self.markers[..self.markers.partition_point(|marker| marker.line < line)];
        before.last().map_or((&[], line), |marker| {
            (marker.file, marker.next_line.saturating_add(line - marker.line - 1))
        })
    }

    /// The pragmas that are followed by one of `tokens`.
    pub fn pragmas_before(&self, tokens: Range<usize>) -> &[Pragma<'a>] {
        let [start, end] =
            [tokens.start, tokens.end].map(|at| self.pragmas.partition_point(|pragma| pragma.before < at));
        &self.pragmas[start..end]
    }

    pub fn identifiers(&self) -> HashSet<String> {
        let written = self.written.iter().flat_map(|token| match token.kind {
            Kind::Directive => token.words(),
            _ => vec![*token],
        });
        let names = self.tokens.iter().copied().chain(written).filter_map(|token| token.name());
        names.chain(self.macros.names()).collect::<HashSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// The identifiers among `tokens`.
    pub fn names(&self, tokens: Range<usize>) -> impl Iterator<Item = &'a str> {
        self.tokens[tokens].iter().filter_map(Token::name)
    }
}
