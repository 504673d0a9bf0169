//! Finds the regions: their pragmas, their text, and the scopes around them.

use std::collections::HashSet;
use std::ops::Range;

use super::lex::{Kind, Token, within};
use super::surroundings::Surroundings;
use super::unit::Pragma;
use super::{Item, Outline, Unit};
use crate::{Definition, Diagnostic, Place, Span};

/// The words with which control may return to an earlier statement, beside loops.
const JUMPS: [&str; 6] = ["goto", "setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "__builtin_setjmp"];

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
    /// The first token in the block that holds the region.
    pub block: usize,
    /// Whether the region is the body of an `if`, `else` or loop that has no braces.
    pub unbraced: bool,
    /// The offset of the opening pragma in the preprocessed text.
    pub offset: usize,
    /// That of the closing pragma, or of the last token.
    pub(super) end_offset: usize,
    /// Whether it is all of its function's body.
    pub is_body: bool,
    /// Whether the program is built with OpenMP, so that its directives count.
    pub(super) has_openmp: bool,
    /// The variables whose values later code may read, where the whole function has been analysed.
    pub(super) live: Option<HashSet<String>>,
    /// Whether control may pass from the end of the region to code before it.
    pub repeats: bool,
    /// The user's tokens from the region's end to the function's.
    pub(super) later: Range<usize>,
}

impl<'a> Outline<'a> {
    /// Each region, or the reason why it cannot be rewritten. Fails if the pragmas are malformed.
    /// `is_taken` gets the name of the function and the opening pragma.
    pub fn sites(
        &'a self,
        mut is_taken: impl FnMut(Option<&str>, &Pragma) -> bool,
    ) -> Result<impl Iterator<Item = Result<Site<'a>, Diagnostic>>, Diagnostic> {
        let unit = self.unit;
        let mut sites = Vec::new();
        let mut open = None::<&Pragma>;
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
                    return Err(Diagnostic::new(here(), "`#pragma endscop` without a `#pragma scop`")
                        .with_hint("put `#pragma scop` before the first statement of the region"));
                }
                (Some("endscop"), Some(start)) => {
                    let function = self.enclosing_function(start, pragma)?;
                    let name = self.function_name(&self.items[function]);
                    sites.extend(is_taken(name, start).then_some((start, pragma, function)));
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
            None => Ok(sites.into_iter().map(|(start, end, function)| self.site(start, end, function))),
        }
    }

    fn enclosing_function(&self, start: &Pragma, end: &Pragma) -> Result<usize, Diagnostic> {
        let error = |message| Diagnostic::new(self.unit.line_span(start.origin.line), message);
        let inside = |item: &Item| {
            item.body.as_ref().is_some_and(|body| body.start < start.before && start.before < body.end)
        };
        let function = self.items.partition_point(|item| item.tokens.start < start.before).checked_sub(1);
        let Some(function) = function.filter(|at| inside(&self.items[*at])) else {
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
        if end.before == self.unit.tokens.len() {
            return Err(error("the function around this region does not end"));
        }
        Ok(function)
    }

    fn site(&'a self, start: &Pragma, end: &Pragma, function: usize) -> Result<Site<'a>, Diagnostic> {
        let unit = self.unit;
        let opening = unit.written_pragma(start, 0)?;
        let closing = unit.written_pragma(end, 0)?;
        let closing =
            if closing.start < opening.end { unit.written_pragma(end, opening.end)? } else { closing };
        let place = unit.place(opening.clone(), closing.clone());
        let spans = unit.align(start.before..end.before, opening.end..closing.start);
        unit.check_pragmas(start, end)?;
        if unit.tokens[end.before].is("else") {
            return Err(Diagnostic::new(place.pragma, "this region ends between an `if` and its `else`"));
        }
        let site = self.located(function, start.before..end.before, place, spans, start.offset)?;
        self.with_directives(Site { end_offset: end.offset, ..site })
    }

    /// `site` with the directives before its first statement, and with the team whose whole block it is.
    fn with_directives(&'a self, site: Site<'a>) -> Result<Site<'a>, Diagnostic> {
        let unit = self.unit;
        let Range { start, end } = site.tokens.clone();
        let has = |pragma: &Pragma, word| pragma.directive(unit).is_some_and(|directive| directive.is(word));
        let shares_work =
            unit.pragmas_before(start..end).iter().any(|one| has(one, "for") && !has(one, "parallel"));
        let is_block = shares_work && unit.tokens[start - 1].is("{") && unit.tokens[end].is("}");
        let team = unit.pragmas_before(start - 1..start).iter().find(|one| is_block && has(one, "parallel"));
        let leads = |one: &&Pragma| {
            one.offset < site.offset
                && one.leads_loops(unit)
                && (shares_work || !has(one, "parallel") || has(one, "for"))
        };
        let Some(first) = team.or_else(|| unit.pragmas_before(start..start + 1).iter().find(leads)) else {
            return Ok(site);
        };
        let here = unit.line_span(first.origin.line);
        let refusal = || {
            Diagnostic::new(
                here,
                "this pragma applies to the region's first statement, which the new code replaces",
            )
            .with_hint("write it as a `#pragma` line")
        };
        let written = unit.written_directive(first).ok_or_else(refusal)?;
        let mut tokens = start..end;
        let mut spans = site.spans;
        let mut last = site.place.whole;
        if team.is_some() {
            let brace = |offset: usize, text| {
                unit.written[unit.written.partition_point(|token| token.start < offset)..]
                    .first()
                    .filter(|token| token.is(text))
            };
            let (open, close) = brace(written.end, "{").zip(brace(last.end, "}")).ok_or_else(refusal)?;
            let [open, close] = [open, close].map(|token| Span { start: token.start, end: token.end() });
            (tokens, spans, last) = (start - 1..end + 1, [vec![open], spans, vec![close]].concat(), close);
        }
        let place = Place {
            pragma: site.place.pragma,
            line: site.place.line,
            indent: site.place.indent,
            ..unit.unmarked_place(written.join(last))
        };
        self.located(site.function, tokens, place, spans, first.offset)
    }

    fn is_wanted(&self, function: usize, only: Option<&str>) -> bool {
        only.is_none() || self.function_name(&self.items[function]) == only
    }

    /// All of the body of each function in the user's file.
    pub fn body_sites(&'a self, only: Option<&str>) -> Vec<Result<Site<'a>, Diagnostic>> {
        let is_users = |at: &usize| {
            self.items[*at].body.as_ref().is_some_and(|body| self.unit.origins[body.start].in_main)
        };
        (0..self.items.len())
            .filter(|at| is_users(at) && self.is_wanted(*at, only))
            .map(|at| self.body_site(at))
            .collect()
    }

    fn body_site(&'a self, function: usize) -> Result<Site<'a>, Diagnostic> {
        let unit = self.unit;
        let item = &self.items[function];
        let body = item.body.clone().expect("a function has a body");
        let first = unit.written.partition_point(|token| token.line < unit.origins[body.start].line);
        let on_line =
            (0..body.start).rev().take_while(|at| unit.origins[*at] == unit.origins[body.start]).count();
        let spans = unit.align(body.start - on_line..body.end, first..unit.written.len());
        let place = unit.unmarked_place(spans[on_line].join(spans[spans.len() - 1]));
        let inside = spans
            .get(on_line + 1..spans.len() - 1)
            .ok_or_else(|| Diagnostic::new(place.pragma, "this function does not end"))?
            .to_vec();
        let site = self.located(
            function,
            body.start + 1..body.end - 1,
            place,
            inside,
            unit.tokens[body.start].start,
        )?;
        Ok(Site { is_body: true, ..site })
    }

    fn located(
        &'a self,
        function: usize,
        tokens: Range<usize>,
        place: Place,
        spans: Vec<Span>,
        offset: usize,
    ) -> Result<Site<'a>, Diagnostic> {
        let unit = self.unit;
        let item = &self.items[function];
        unit.check_tokens(tokens.clone(), &spans)?;
        let body = item.body.clone().expect("a function has a body");
        let parameters = self.parameters(item).ok_or_else(|| {
            Diagnostic::new(place.pragma, "a region in a function without a prototype is not supported")
        })?;
        let surroundings =
            self.walk.borrow_mut().to(&unit.tokens, body.start + 1..tokens.start).ok_or_else(|| {
                Diagnostic::new(
                    place.pragma,
                    "a region inside an expression or a nested function is not supported",
                )
            })?;
        let jumps = JUMPS.iter().any(|name| !unit.uses(name, body.clone()).is_empty());
        let repeats = surroundings.in_loop || jumps;
        let later = unit.written.partition_point(|token| token.start < place.whole.end)
            ..unit.written.partition_point(|token| token.line <= unit.origins[body.end - 1].line);
        let end_offset = unit.tokens[tokens.end - 1].start;
        let Surroundings { preceding, block, unbraced, .. } = surroundings;
        Ok(Site {
            outline: self,
            place,
            tokens,
            spans,
            function,
            parameters,
            preceding,
            block,
            unbraced,
            offset,
            end_offset,
            is_body: false,
            has_openmp: true,
            live: None,
            repeats,
            later,
        })
    }
}

impl<'a> Site<'a> {
    pub(super) fn unit(&self) -> &'a Unit<'a> {
        self.outline.unit
    }

    pub fn with_openmp(self, has_openmp: bool) -> Site<'a> {
        Site { has_openmp, ..self }
    }

    pub fn function_name(&self) -> &'a str {
        self.outline.function_name(&self.outline.items[self.function]).unwrap_or_default()
    }

    /// The site of some whole statements in this one, with their directives, if they are a piece of the user's text.
    pub fn part(&self, tokens: Range<usize>) -> Result<Site<'a>, Diagnostic> {
        let unit = self.unit();
        let mut span = self.span(tokens.start).join(self.span(tokens.end - 1));
        let is_outside = |at: usize| {
            let other = self.span(at);
            !self.tokens.contains(&at) || other.end <= span.start || span.end <= other.start
        };
        let is_apart = is_outside(tokens.start - 1) && is_outside(tokens.end);
        let is_marker = |pragma: &Pragma| {
            pragma.before == tokens.start
                && (pragma.words.first().is_some_and(|word| word.is_any(&["scop", "endscop", "scopc"]))
                    || pragma.directive(unit).is_some_and(|directive| directive.is("barrier")))
        };
        let pragmas = unit.pragmas_before(tokens.clone());
        let is_taken = |pragma: &Pragma| {
            if pragma.before == tokens.start { pragma.leads_loops(unit) } else { unit.is_understood(pragma) }
        };
        if let Some(pragma) = pragmas.iter().find(|pragma| !is_marker(pragma) && !is_taken(pragma)) {
            return Err(Diagnostic::new(
                unit.line_span(pragma.origin.line),
                "scopc does not model this pragma",
            ));
        }
        let first = pragmas.iter().find(|pragma| pragma.before == tokens.start && !is_marker(pragma));
        let start = first.map_or(Some(span), |first| unit.written_directive(first));
        span = span.join(start.unwrap_or(span));
        // The conditionals that are open where it starts have to stay so.
        let mut written = within(&unit.written, span.range());
        let mut open = 0;
        let mut is_closed = |token: &Token| {
            let word = (token.kind == Kind::Directive)
                .then(|| token.words().first().and_then(Token::name))
                .flatten();
            open +=
                i32::from(word.is_some_and(|word| word.starts_with("if"))) - i32::from(word == Some("endif"));
            word.is_none_or(|word| {
                word == "pragma"
                    || word == "endif" && open >= 0
                    || open > 0 && (word.starts_with("if") || word.starts_with("el"))
            })
        };
        let is_conditional = |token: &Token| {
            token.kind == Kind::Directive
                && token.words().first().and_then(Token::name).is_some_and(|word| word.starts_with("if"))
        };
        if first.is_some()
            && written.start > 0
            && is_conditional(&unit.written[written.start - 1])
            && unit.written[written.start + 1].kind == Kind::Directive
        {
            written.start -= 1;
            span.start = unit.written[written.start].start;
        }
        let written = &unit.written[written];
        let is_whole = written.last().is_some_and(|last| last.is_any(&[";", "}"]))
            && written.iter().map(Token::nesting).sum::<isize>() == 0;
        if !is_apart || !is_whole || start.is_none() {
            return Err(Diagnostic::new(
                self.span(tokens.start),
                "a macro gives a part of this loop or its pragma, and more",
            ));
        }
        if !written.iter().all(&mut is_closed) || open != 0 {
            return Err(Diagnostic::new(
                self.span(tokens.start),
                "a preprocessor directive reaches into this loop",
            ));
        }
        let spans = tokens.clone().map(|at| self.span(at)).collect();
        let offset = first.map_or(unit.tokens[tokens.start].start, |first| first.offset);
        let mut place = Place { pragma: self.span(tokens.start), ..unit.unmarked_place(span) };
        if first.is_some() {
            let own = unit.unmarked_place(self.span(tokens.start));
            (place.line, place.indent) = (own.line, own.indent);
        }
        Ok(Site {
            has_openmp: self.has_openmp,
            ..self.outline.located(self.function, tokens, place, spans, offset)?
        })
    }

    /// Takes the names of the variables that are live after it, as far as the preprocessor has let them be seen.
    pub fn know_live(&mut self, names: HashSet<String>) {
        let jumps = JUMPS.iter().any(|name| !self.unit().uses(name, self.body()).is_empty());
        self.live = (!jumps).then_some(names);
    }

    /// The user's tokens in the function's body.
    pub(super) fn written_body(&self) -> &'a [Token<'a>] {
        let unit = self.unit();
        let body = self.body();
        let [first, last] = [body.start, body.end - 1].map(|at| unit.origins[at].line);
        &unit.written[unit.written.partition_point(|token| token.line < first)
            ..unit.written.partition_point(|token| token.line <= last)]
    }

    /// The sizes that pragmas in its function have told it to expect.
    pub fn expected(&self) -> Result<Vec<(String, i64)>, Diagnostic> {
        let unit = self.unit();
        let mut all = Vec::new();
        let first = if self.live.is_some() { self.body().start } else { self.tokens.start };
        for pragma in unit
            .pragmas_before(first..self.tokens.start + 1)
            .iter()
            .filter(|pragma| pragma.starts_with("scopc"))
        {
            let own = unit.directives(pragma.before)?.expected;
            let is_used = |name: &str| {
                let variable = name.split(['.', '-', '[']).next().unwrap_or(name);
                !unit.uses(variable, self.body()).is_empty()
            };
            if let Some((name, _)) = own.iter().find(|one| !is_used(&one.0)) {
                let message = format!("the function has no size `{name}` to expect");
                return Err(Diagnostic::new(unit.line_span(pragma.origin.line), message));
            }
            all.splice(..0, own);
        }
        Ok(all)
    }

    pub fn span(&self, token: usize) -> Span {
        let inside = token.checked_sub(self.tokens.start).and_then(|at| self.spans.get(at));
        inside.copied().unwrap_or_else(|| self.unit().span(token))
    }

    /// The macros that decide what the region's text means.
    pub fn macros(&self) -> Vec<Definition> {
        let unit = self.unit();
        let mut text = unit.written[within(&unit.written, self.place.body.range())].to_vec();
        // What is live rests on the rest of the function too.
        text.extend(
            self.written_body().iter().filter(|token| self.live.is_some() && token.kind != Kind::Directive),
        );
        unit.macros.reached(&text, self.offset)
    }
}
