//! Finds the code that the user's own threads and vectors run, as far as this file shows.

use std::collections::BTreeSet;
use std::ops::Range;

use super::lex::{Token, skip_group};
use super::{Outline, Site};

/// The token after the statement that starts at `at`.
fn statement_end(tokens: &[Token], mut at: usize) -> usize {
    while let Some(token) = tokens.get(at) {
        at = if token.nesting() > 0 { skip_group(tokens, at) } else { at + 1 };
        if token.is_any(&[";", "{"]) {
            break;
        }
    }
    at
}

impl Outline<'_> {
    /// The items of those functions.
    pub fn called_by_teams(&self) -> BTreeSet<usize> {
        let unit = self.unit;
        let starts = unit
            .pragmas
            .iter()
            .filter(|one| one.directive(unit).is_some_and(|directive| directive.is("parallel")));
        let mut teams: Vec<Range<usize>> =
            starts.map(|pragma| pragma.before..statement_end(&unit.tokens, pragma.before)).collect();
        let bodies = Vec::from_iter(
            self.items.iter().enumerate().filter_map(|(at, item)| Some((at, item.body.clone()?))),
        );
        let mut found = BTreeSet::new();
        while !teams.is_empty() {
            let is_in_team = |at: usize| {
                let uses =
                    unit.uses(self.function_name(&self.items[at]).unwrap_or_default(), 0..unit.tokens.len());
                let is_call =
                    |token: &&usize| bodies.iter().any(|(other, body)| *other != at && body.contains(token));
                let mut calls = uses.iter().filter(is_call).peekable();
                calls.peek().is_some() && calls.all(|token| teams.iter().any(|team| team.contains(token)))
            };
            let new = Vec::from_iter(bodies.iter().filter(|(at, _)| !found.contains(at) && is_in_team(*at)));
            if new.is_empty() {
                break;
            }
            found.extend(new.iter().map(|one| one.0));
            teams.extend(new.into_iter().map(|one| one.1.clone()));
        }
        found
    }
}

impl Site<'_> {
    /// Whether it is inside a construct in which OpenMP allows no team to start.
    pub fn admits_no_team(&self) -> bool {
        let unit = self.unit();
        let header = self.outline.items[self.function].tokens.start;
        unit.pragmas_before(header..self.tokens.start).iter().any(|pragma| {
            let has = |word| pragma.words.iter().any(|token| token.is(word));
            pragma.starts_with("omp")
                && ["simd", "loop", "concurrent", "target"].into_iter().any(has)
                && statement_end(&unit.tokens, pragma.before) > self.tokens.start
        })
    }
}
