//! A region as it stands in the user's file: its pragmas, and the text between them.

use std::ops::Range;

use super::lex::{Kind, Token, line_end};
use super::{Pragma, Unit};
use crate::limits::{MAX_NESTING, MAX_OPERATORS};
use crate::{Diagnostic, Place, Span};

impl Unit<'_> {
    /// The user's tokens, from index `from` on, that spell `pragma`.
    pub(super) fn written_pragma(&self, pragma: &Pragma, from: usize) -> Result<Range<usize>, Diagnostic> {
        let line = pragma.origin.line;
        let refuse =
            |what| Err(Diagnostic::new(self.line_span(line), format!("a region {what} is not supported")));
        if !pragma.origin.in_main {
            let hint = "build with `scopc cc`, which rewrites headers too, or give scopc the header itself";
            return refuse("in an included file").map_err(|reason: Diagnostic| reason.with_hint(hint));
        }
        if self.is_renumbered {
            return refuse("in a file with `#line` directives");
        }
        let word = pragma.words[0].text;
        // A directive that is continued is reported at its first or its last line.
        let first = self.written.partition_point(|token| token.line < line).saturating_sub(1).max(from);
        let on_line = (first..self.written.len()).take_while(|&at| self.written[at].line <= line);
        let found = on_line.filter_map(|at| match &self.written[at..] {
            [token, ..] if token.kind == Kind::Directive => {
                let words = token.words();
                let spelled = matches!(&words[..], [keyword, name, ..] if keyword.is("pragma") && name.text == word && name.line >= line);
                spelled.then_some(at..at + 1)
            }
            [keyword, _, string, _, ..] if keyword.is("_Pragma") && keyword.line == line => {
                let inside = string.text.get(1..string.text.len() - 1)?;
                (inside.trim_ascii() == word).then_some(at..at + 4)
            }
            _ => None,
        });
        found.min_by_key(|range| range.start).map_or_else(|| refuse("whose pragma comes from a macro"), Ok)
    }

    fn blanks_before(&self, at: usize) -> usize {
        at - self.source[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// The place of the statements at `span`, which have no pragmas around them.
    pub fn unmarked_place(&self, span: Span) -> Place {
        let start = self.blanks_before(span.start);
        // As in pet, a semicolon takes its line end along and a brace does not.
        let ending =
            if self.source[..span.end].ends_with(b";") { line_end(&self.source[span.end..]) } else { 0 };
        let line = |offset| {
            let earlier = self.written[..self.written.partition_point(|token| token.start <= offset)].last();
            let (from, line) = earlier.map_or((0, 1), |token| (token.start, token.line));
            line + (from..offset).filter(|&at| line_end(&self.source[at..]) == 1).count()
        };
        let whole = Span { start, end: span.end + ending };
        Place {
            pragma: Span { start: span.start, end: span.start },
            whole,
            body: whole,
            line: line(whole.start),
            body_line: line(whole.start),
            next_line: line(whole.end),
            indent: String::from_utf8_lossy(&self.source[start..span.start]).into_owned(),
        }
    }

    pub(super) fn place(&self, opening: Range<usize>, closing: Range<usize>) -> Place {
        let blanks_before = |at| self.blanks_before(at);
        // The offset after the pragma and its line end, and the line there.
        let after = |pragma: &Range<usize>| {
            let last = &self.written[pragma.end - 1];
            let end = last.end() + line_end(&self.source[last.end()..]);
            let ends = (last.start..end).filter(|&at| line_end(&self.source[at..]) == 1).count();
            (end, last.line + ends)
        };
        let (body_start, body_line) = after(&opening);
        let (end, next_line) = after(&closing);
        let start = self.written[opening.start].start;
        let first =
            self.written[opening.end..closing.start].iter().find(|token| token.kind != Kind::Directive);
        let indent = first.map_or(&[][..], |first| &self.source[blanks_before(first.start)..first.start]);
        Place {
            pragma: Span { start, end: self.written[opening.end - 1].end() },
            whole: Span { start: blanks_before(start), end },
            body: Span {
                start: body_start,
                end: blanks_before(self.written[closing.start].start).max(body_start),
            },
            line: self.written[opening.start].line,
            body_line,
            next_line,
            indent: String::from_utf8_lossy(indent).into_owned(),
        }
    }

    /// pet's own pragmas promise things that scopc does not need to rely on, and those of Vitis only steer.
    pub(super) fn is_understood(&self, pragma: &Pragma) -> bool {
        let harmless = ["scopc", "live", "pencil", "parameter", "value_bounds", "HLS", "hls"];
        pragma.words.first().is_none_or(|word| word.is_any(&harmless))
            || pragma.is_advice()
            || pragma.directive(self).is_some()
    }

    /// The span of the directive that `pragma` was written as, if that is no `_Pragma`.
    pub(super) fn written_directive(&self, pragma: &Pragma) -> Option<Span> {
        let end = self.written.partition_point(|token| token.line <= pragma.origin.line);
        let token = self.written[..end]
            .last()
            .filter(|token| token.kind == Kind::Directive && pragma.origin.in_main)?;
        let span = Span { start: token.start, end: token.end() };
        token.words().first().is_some_and(|word| word.is("pragma")).then_some(span)
    }

    /// Refuses pragmas that give the region a meaning, since the parser would not see them.
    pub(super) fn check_pragmas(&self, start: &Pragma, end: &Pragma) -> Result<(), Diagnostic> {
        let near = self.pragmas_before(start.before..end.before + 1);
        let reaches_in = |pragma: &&Pragma| {
            pragma.before == start.before
                && pragma.offset < start.offset
                && !pragma.leads_loops(self)
                && pragma
                    .words
                    .iter()
                    .any(|word| word.is_any(&["for", "simd", "loop", "taskloop", "distribute", "atomic"]))
        };
        if let Some(pragma) = near.iter().find(reaches_in) {
            let message = "this pragma applies to the region's first statement, which the new code replaces";
            return Err(Diagnostic::new(self.line_span(pragma.origin.line), message).with_hint("remove it"));
        }
        let mut inside =
            near.iter().filter(|pragma| start.offset < pragma.offset && pragma.offset < end.offset);
        if let Some(pragma) = inside.find(|pragma| !self.is_understood(pragma)) {
            return Err(Diagnostic::unsupported(self.line_span(pragma.origin.line), "this pragma"));
        }
        Ok(())
    }

    /// The first of `tokens` that nests deeper than the parser can bear.
    ///
    /// Each operator of an expression counts, and each link of a chain of `else if`s, since the tree
    /// gets a level for it.
    pub fn too_deep(&self, tokens: Range<usize>) -> Option<usize> {
        // The levels that are open in each bracket.
        let mut chains = vec![0];
        let mut levels = 0;
        tokens.into_iter().find(|at| {
            let token = &self.tokens[*at];
            let next = self.tokens.get(at + 1);
            match token.nesting() {
                1.. => chains.push(0),
                -1 if chains.len() > 1 => levels -= chains.pop().unwrap_or(0),
                _ => {}
            }
            let depth = chains.len() - 1;
            if token.is_any(&[";", ",", "}"]) && !next.is_some_and(|next| next.is("else")) {
                levels -= std::mem::take(&mut chains[depth]);
            } else if token.kind != Kind::Identifier
                && token.nesting() <= 0
                && !token.text[0].is_ascii_digit()
                || token.is_any(&["sizeof", "do", "else"])
            {
                let is_operand = |token: &Token| {
                    token.kind == Kind::Identifier && !token.is("sizeof") || token.is_any(&["]", ";"])
                };
                // Where parsing fails, each prefix `--` is also tried as two signs, which doubles the time.
                let is_ambiguous = token.is_any(&["++", "--"])
                    && !next.is_some_and(is_operand)
                    && !self.tokens[..*at].last().is_some_and(is_operand);
                let weight = if is_ambiguous { MAX_OPERATORS / 12 } else { 1 };
                (chains[depth], levels) = (chains[depth] + weight, levels + weight);
            }
            depth > MAX_NESTING || levels > MAX_OPERATORS
        })
    }

    /// Refuses what the parser could not bear, and what is not in the user's file.
    pub(super) fn check_tokens(&self, tokens: Range<usize>, spans: &[Span]) -> Result<(), Diagnostic> {
        if let Some(at) = self.too_deep(tokens.clone()) {
            let message = format!(
                "a region can nest {MAX_NESTING} brackets, and {MAX_OPERATORS} operators in one statement"
            );
            return Err(Diagnostic::new(spans[at - tokens.start], message).with_hint("split this statement"));
        }
        match tokens.into_iter().find(|at| !self.origins[*at].in_main) {
            Some(at) => Err(Diagnostic::unsupported(self.span(at), "`#include`")),
            None => Ok(()),
        }
    }
}
