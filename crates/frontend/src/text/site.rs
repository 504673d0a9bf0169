//! Finds the regions: their pragmas, their text, and the scopes around them.

use std::ops::Range;

use super::lex::{Kind, Token, line_end, skip_group, within};
use super::outline::{opens_block, parameter_list};
use super::unit::Pragma;
use super::{Item, Outline, Unit};
use crate::{Definition, Diagnostic, Place, Span};

/// Deeper expressions and blocks would take the parser too much time and stack.
const MAX_NESTING: isize = 256;

/// One region and its surroundings. Ranges index the preprocessed tokens.
pub struct Site<'a> {
    pub outline: &'a Outline<'a>,
    pub place: Place,
    pub tokens: Range<usize>,
    /// The span of each of `tokens`.
    pub spans: Vec<Span>,
    /// The index of the function among the outline's items.
    pub function: usize,
    /// The declaration of each of the function's parameters.
    pub parameters: Vec<Range<usize>>,
    /// What precedes the region in the blocks around it, in order. Some of it declares names.
    pub preceding: Vec<Range<usize>>,
    /// Whether the region is the body of an `if`, `else` or loop that has no braces.
    pub unbraced: bool,
    /// The offset of the opening pragma in the preprocessed text.
    pub offset: usize,
    /// Whether control may pass from the end of the region to code before it.
    repeats: bool,
    /// The user's tokens from the region's end to the function's.
    later: Vec<Token<'a>>,
}

impl<'a> Outline<'a> {
    /// Each region, or the reason why it cannot be rewritten. Fails if the pragmas are malformed.
    pub fn sites(&'a self) -> Result<Vec<Result<Site<'a>, Diagnostic>>, Diagnostic> {
        let unit = self.unit;
        let (mut sites, mut open) = (Vec::new(), None::<&Pragma>);
        for pragma in &unit.pragmas {
            let here = || unit.line_span(pragma.origin.line);
            match (pragma.words.first().and_then(Token::name), open) {
                (Some("scop"), None) => open = Some(pragma),
                (Some("scop"), Some(_)) => {
                    let hint = "close the region above with `#pragma endscop` first";
                    return Err(
                        Diagnostic::new(here(), "`#pragma scop` inside another region").with_hint(hint)
                    );
                }
                (Some("endscop"), None) => {
                    return Err(Diagnostic::new(here(), "`#pragma endscop` without a `#pragma scop`"));
                }
                (Some("endscop"), Some(start)) => {
                    sites.push(self.site(start, pragma, self.enclosing_function(start, pragma)?));
                    open = None;
                }
                _ => {}
            }
        }
        match open {
            Some(start) => {
                Err(Diagnostic::new(unit.line_span(start.origin.line), "this region is never closed")
                    .with_hint("add `#pragma endscop` after its last statement"))
            }
            None => Ok(sites),
        }
    }

    fn enclosing_function(&self, start: &Pragma, end: &Pragma) -> Result<usize, Diagnostic> {
        let error = |message| Diagnostic::new(self.unit.line_span(start.origin.line), message);
        let inside = |item: &Item| {
            item.body.as_ref().is_some_and(|body| body.start < start.before && start.before < body.end)
        };
        let Some(function) = self.items.iter().position(inside) else {
            return Err(error("this region is not inside a function")
                .with_hint("put the pragmas around statements in a function's body"));
        };
        let mut depth = 0;
        let tokens = &self.unit.tokens[start.before..end.before];
        let escapes = tokens.iter().any(|token| {
            depth += token.nesting();
            depth < 0
        });
        if escapes || depth != 0 || tokens.last().is_some_and(|last| !last.is_any(&[";", "}", "%>"])) {
            return Err(error("this region does not end in the block where it starts")
                .with_hint("put both pragmas between whole statements of one block"));
        }
        Ok(function)
    }

    fn site(&'a self, start: &Pragma, end: &Pragma, function: usize) -> Result<Site<'a>, Diagnostic> {
        let unit = self.unit;
        let tokens = start.before..end.before;
        let (opening, closing) = (unit.written_pragma(start, 0)?, unit.written_pragma(end, 0)?);
        let closing =
            if closing.start < opening.end { unit.written_pragma(end, opening.end)? } else { closing };
        let place = unit.place(opening.clone(), closing.clone());
        let spans = unit.align(tokens.clone(), opening.end..closing.start);
        unit.check_contents(start, end, &spans)?;

        let item = &self.items[function];
        let body = item.body.clone().expect("a function has a body");
        let list = parameter_list(&unit.tokens, item.tokens.clone())
            .filter(|_| !unit.tokens[item.tokens.end - 1].is(";"))
            .ok_or_else(|| {
                Diagnostic::new(place.pragma, "a region in a function without a prototype is not supported")
            })?;
        let surroundings = Surroundings::of(&unit.tokens, body.start + 1..tokens.start).ok_or_else(|| {
            Diagnostic::new(
                place.pragma,
                "a region inside an expression or a nested function is not supported",
            )
        })?;
        if unit.tokens[tokens.end].is("else") {
            return Err(Diagnostic::new(place.pragma, "this region ends between an `if` and its `else`"));
        }
        let jumps = unit.names(body.clone()).any(|name| name == "goto" || name.contains("setjmp"));
        let repeats = surroundings.in_loop || jumps;
        let lines = unit.origins[body.start].line..=unit.origins[body.end - 1].line;
        let later = (unit.written.iter().enumerate())
            .filter(|(at, token)| lines.contains(&token.line) && *at >= closing.end)
            .map(|(_, token)| *token)
            .collect();
        Ok(Site {
            outline: self,
            place,
            tokens,
            spans,
            function,
            parameters: split_at_commas(&unit.tokens, list + 1..skip_group(&unit.tokens, list) - 1),
            preceding: surroundings.preceding,
            unbraced: surroundings.unbraced,
            offset: start.offset,
            repeats,
            later,
        })
    }
}

fn split_at_commas(tokens: &[Token], range: Range<usize>) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), range.start, 0);
    for at in range.clone() {
        depth += tokens[at].nesting();
        if depth == 0 && tokens[at].is(",") {
            parts.push(start..at);
            start = at + 1;
        }
    }
    parts.push(start..range.end);
    parts
}

struct Surroundings {
    preceding: Vec<Range<usize>>,
    unbraced: bool,
    in_loop: bool,
}

impl Surroundings {
    /// Walks a function's body up to the end of `range`, entering the blocks that are open there.
    fn of(tokens: &[Token], range: Range<usize>) -> Option<Surroundings> {
        let mut found = Surroundings { preceding: Vec::new(), unbraced: false, in_loop: false };
        let (mut start, mut at) = (range.start, range.start);
        // The `for` headers and `do`s of the statement being read.
        let mut headers = Vec::new();
        while at < range.end {
            let token = &tokens[at];
            let mut next = if token.nesting() > 0 { skip_group(tokens, at) } else { at + 1 };
            let block = token.is("{") && opens_block(&tokens[start..at]);
            if next > range.end {
                let statement = at == start
                    || tokens[start].is_any(&CONTROL)
                    || tokens[at - 1].is(":")
                    || tokens[start + 1].is(":");
                if !block || !statement {
                    return None;
                }
                found.enter(tokens, start..at, &mut headers)?;
                next = at + 1;
                start = next;
            } else if token.is("for") {
                let end = (at..range.end).find(|&end| tokens[end].is(";"))?;
                headers.push(at + 2..end + 1);
            } else if (token.is(";") || block) && !tokens[next].is("else") {
                found.preceding.push(start..next);
                headers.clear();
                start = next;
            }
            at = next;
        }
        found.unbraced = tokens[start..range.end].iter().any(|token| token.is_any(&CONTROL));
        found.enter(tokens, start..range.end, &mut headers)?;
        Some(found)
    }

    /// Takes note of `header`, the start of a statement that holds the region.
    fn enter(&mut self, tokens: &[Token], header: Range<usize>, loops: &mut Vec<Range<usize>>) -> Option<()> {
        let header = &tokens[header];
        // Only a parser could tell whether a loop before an `else` is still open.
        let last_else = header.iter().rfind(|token| token.is("else")).map_or(0, |token| token.start);
        if loops.iter().any(|init| tokens[init.start].start < last_else && !tokens[init.start + 1].is("=")) {
            return None;
        }
        self.in_loop |= header.iter().any(|token| token.is_any(&["for", "while", "do"]));
        self.preceding.append(loops);
        Some(())
    }
}

const CONTROL: [&str; 6] = ["if", "else", "for", "while", "do", "switch"];

impl Unit<'_> {
    /// The user's tokens, from index `from` on, that spell `pragma`.
    fn written_pragma(&self, pragma: &Pragma, from: usize) -> Result<Range<usize>, Diagnostic> {
        let line = pragma.origin.line;
        let refuse =
            |what| Err(Diagnostic::new(self.line_span(line), format!("a region {what} is not supported")));
        if !pragma.origin.in_main {
            return refuse("in an included file");
        }
        let mut directives = self.written.iter().filter(|token| token.kind == Kind::Directive);
        let renumbers = |token: &Token| {
            token.words().first().is_some_and(|word| word.is("line") || word.text[0].is_ascii_digit())
        };
        if directives.any(renumbers) {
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

    fn place(&self, opening: Range<usize>, closing: Range<usize>) -> Place {
        let blanks_before = |at: usize| {
            at - self.source[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
        };
        // The offset after the pragma and its line end, and the line there.
        let after = |pragma: &Range<usize>| {
            let last = &self.written[pragma.end - 1];
            let end = last.end() + line_end(&self.source[last.end()..]);
            let ends = (last.start..end).filter(|&at| line_end(&self.source[at..]) == 1).count();
            (end, last.line + ends)
        };
        let ((body_start, body_line), (end, next_line)) = (after(&opening), after(&closing));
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
            body_line,
            next_line,
            indent: String::from_utf8_lossy(indent).into_owned(),
        }
    }

    /// Refuses what the parser would not see, or could not bear.
    fn check_contents(&self, start: &Pragma, end: &Pragma, spans: &[Span]) -> Result<(), Diagnostic> {
        let loop_words =
            ["for", "simd", "loop", "taskloop", "distribute", "atomic", "unroll", "nounroll", "ivdep"];
        let reaches_in = |pragma: &&Pragma| {
            pragma.before == start.before
                && pragma.offset < start.offset
                && pragma.words.iter().any(|word| word.is_any(&loop_words))
        };
        if let Some(pragma) = self.pragmas.iter().find(reaches_in) {
            let message = "this pragma applies to the region's first statement, which the new code replaces";
            return Err(Diagnostic::new(self.line_span(pragma.origin.line), message).with_hint("remove it"));
        }
        let mut inside =
            self.pragmas.iter().filter(|pragma| start.offset < pragma.offset && pragma.offset < end.offset);
        // pet's pragmas promise things that scopc does not need to rely on.
        let known = |pragma: &Pragma| {
            pragma
                .words
                .first()
                .is_none_or(|word| word.is_any(&["live", "pencil", "parameter", "value_bounds"]))
        };
        if let Some(pragma) = inside.find(|pragma| !known(pragma)) {
            return Err(Diagnostic::unsupported(self.line_span(pragma.origin.line), "this pragma"));
        }
        let mut depth = 0;
        for (at, span) in (start.before..end.before).zip(spans) {
            depth += self.tokens[at].nesting();
            if depth > MAX_NESTING {
                return Err(Diagnostic::unsupported(*span, &format!("nesting deeper than {MAX_NESTING}")));
            }
            if !self.origins[at].in_main {
                return Err(Diagnostic::unsupported(self.span(at), "`#include`"));
            }
        }
        Ok(())
    }
}

impl<'a> Site<'a> {
    fn unit(&self) -> &'a Unit<'a> {
        self.outline.unit
    }

    pub fn span(&self, token: usize) -> Span {
        let inside = token.checked_sub(self.tokens.start).and_then(|at| self.spans.get(at));
        inside.copied().unwrap_or_else(|| self.unit().span(token))
    }

    /// The macros that decide what the region's text means.
    pub fn macros(&self) -> Vec<Definition> {
        let unit = self.unit();
        unit.macros.reached(&unit.written[within(&unit.written, self.place.body.range())], self.offset)
    }

    fn body(&self) -> Range<usize> {
        self.outline.items[self.function].body.clone().expect("a function has a body")
    }

    /// Where the function's body mentions `name` outside the region.
    fn mentions(&self, name: &str) -> impl Iterator<Item = usize> {
        self.body().filter(move |at| !self.tokens.contains(at) && self.unit().tokens[*at].is(name))
    }

    /// The tokens on either side of `at`, looking past parentheses.
    fn neighbours(&self, at: usize) -> (Option<&'a Token<'a>>, Option<&'a Token<'a>>) {
        let tokens = &self.unit().tokens;
        (
            tokens[..at].iter().rfind(|token| !token.is("(")),
            tokens[at + 1..].iter().find(|token| !token.is(")")),
        )
    }

    pub fn may_take_address(&self, name: &str) -> bool {
        self.mentions(name).any(|at| self.neighbours(at).0.is_some_and(|before| before.is("&")))
    }

    /// How often the function's body mentions `name` outside the region.
    pub fn mention_count(&self, name: &str) -> usize {
        self.mentions(name).count()
    }

    pub fn may_assign(&self, name: &str) -> bool {
        self.mentions(name).any(|at| {
            let (before, after) = self.neighbours(at);
            let subscripted = self.unit().tokens[at + 1].is("[");
            !subscripted && before.is_some_and(|before| before.is_any(&["&", "++", "--"]))
                || after.is_some_and(|after| {
                    after.is_any(&["++", "--"])
                        || after.text.ends_with(b"=") && !after.is_any(&["==", "!=", "<=", ">="])
                })
        })
    }

    /// Whether the text after the region mentions `name`, in active lines or not.
    pub fn is_mentioned_after(&self, name: &str) -> bool {
        self.mentions(name).any(|at| at >= self.tokens.end) || self.later.iter().any(|token| token.is(name))
    }

    /// Whether code that runs after the region may mention `name`, under any `-D` flags.
    pub fn may_mention_later(&self, name: &str) -> bool {
        let hides = |token: &Token| {
            let is_users = |word| self.unit().macros.get(word, usize::MAX).is_some_and(|found| !found.system);
            token.kind == Kind::Directive || token.name().is_some_and(is_users)
        };
        self.repeats || self.is_mentioned_after(name) || self.later.iter().any(hides)
    }
}
