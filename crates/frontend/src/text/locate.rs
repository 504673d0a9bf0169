//! Finds where a preprocessed token stands in the user's file.
//!
//! The preprocessor reports lines but not columns. The tokens that it gives for a line are matched
//! against those written there, with each use of a macro as a wildcard.

use std::ops::Range;

use super::Unit;
use super::lex::{Kind, Token, skip_group};
use crate::Span;

fn span_of(token: &Token) -> Span {
    Span { start: token.start, end: token.end() }
}

impl Unit<'_> {
    /// The first token written on or after `line`.
    pub fn line_span(&self, line: usize) -> Span {
        let at = self.written.partition_point(|token| token.line < line);
        self.written.get(at).or(self.written.last()).map(span_of).unwrap_or_default()
    }

    /// The span of one preprocessed token.
    pub fn span(&self, token: usize) -> Span {
        self.line_span(self.origins[token].line)
    }

    /// The span of each of `tokens`, which came from the user's tokens `written`.
    pub fn align(&self, tokens: Range<usize>, written: Range<usize>) -> Vec<Span> {
        // Lines that gave no token may be inactive.
        let lines: std::collections::HashSet<_> =
            self.origins[tokens.clone()].iter().map(|origin| origin.line).collect();
        let written = &self.written[written];
        let expanded = &self.tokens[tokens.clone()];
        let origins = &self.origins[tokens];
        let is_macro = |at: usize, offset: usize| {
            let called = written.get(at + 1).is_some_and(|next| next.is("("));
            written[at]
                .name()
                .is_some_and(|name| self.macros.rewrites(name, called, offset) || name.starts_with("__"))
        };
        let mut spans = Vec::new();
        let mut at = 0;
        while let Some(token) = expanded.get(spans.len()) {
            let line = origins[spans.len()].line;
            if spans.is_empty() || origins[spans.len() - 1].line != line {
                // Skip inactive text and recover from a mismatch, but stay on a continued line.
                let skipped = |next: &Token| {
                    next.kind == Kind::Directive || !lines.contains(&next.line) || next.text != token.text
                };
                if written.get(at).is_some_and(|next| next.line < line && skipped(next)) {
                    at = written.partition_point(|token| token.line < line);
                }
            }
            while written.get(at).is_some_and(|next| next.kind == Kind::Directive) {
                at += 1;
            }
            if at < written.len() && is_macro(at, token.start) {
                let name = written[at].name().unwrap_or_default();
                let takes_arguments =
                    self.macros.get(name, token.start).is_some_and(|found| found.parameters.is_some());
                let after = if takes_arguments { skip_group(written, at + 1) } else { at + 1 };
                let span = span_of(&written[at]).join(span_of(&written[after - 1]));
                let plain = (after..written.len()).take(4).take_while(|&next| {
                    written[next].kind != Kind::Directive && !is_macro(next, token.start)
                });
                let follows = &written[after..after + plain.count()];
                let last_line = written[after - 1].line;
                let room =
                    origins[spans.len()..].iter().take_while(|origin| origin.line <= last_line).count();
                let length = expansion_length(&expanded[spans.len()..], room, follows);
                spans.extend(std::iter::repeat_n(span, length));
                at = after;
            } else if written.get(at).is_some_and(|next| next.text == token.text) {
                spans.push(span_of(&written[at]));
                at += 1;
            } else {
                spans.push(self.line_span(line));
            }
        }
        spans
    }
}

/// How many of the first `room` of `tokens` a macro gave, if `follows` was written after its use.
fn expansion_length(tokens: &[Token], room: usize, follows: &[Token]) -> usize {
    let mut depth = 0;
    for length in 0..room {
        let matches =
            follows.iter().zip(&tokens[length..]).all(|(written, token)| written.text == token.text);
        if depth == 0 && matches && (length > 0 || follows.len() > 1) {
            return length;
        }
        depth += tokens[length].nesting();
    }
    room
}
