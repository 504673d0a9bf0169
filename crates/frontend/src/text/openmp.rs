//! The pragmas with which users start threads, or promise that iterations are independent.

use super::lex::skip_group;
use super::{Pragma, Site, Unit};
use crate::Span;

/// The words that can follow another in the name of a construct.
const COMBINED: [&str; 9] =
    ["parallel", "for", "simd", "sections", "loop", "master", "teams", "distribute", "taskloop"];

pub struct Directive<'a> {
    /// The name of the construct, such as `parallel for` or `ivdep`.
    pub words: Vec<&'a str>,
    /// Each with the tokens between its parentheses.
    pub clauses: Vec<(&'a str, Vec<&'a str>)>,
    pub span: Span,
    /// In the preprocessed text.
    pub offset: usize,
}

impl<'a> Directive<'a> {
    pub fn is(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// The words of the lists of all clauses with this name.
    pub fn variables(&self, name: &str) -> Vec<&'a str> {
        let lists = self.clauses.iter().filter(|clause| clause.0 == name).map(|clause| &clause.1[..]);
        lists
            .flat_map(|all| &all[all.iter().position(|word| *word == ":").map_or(0, |at| at + 1)..])
            .copied()
            .collect()
    }

    /// The number of loops that it is for.
    pub fn collapsed(&self) -> usize {
        let counts = self.clauses.iter().filter(|clause| ["collapse", "ordered"].contains(&clause.0));
        counts.filter_map(|clause| clause.1.first()?.parse().ok()).max().unwrap_or(1)
    }
}

impl<'a> Pragma<'a> {
    pub fn starts_with(&self, word: &str) -> bool {
        self.words.first().is_some_and(|first| first.is(word))
    }

    /// Whether it only tells a compiler how to unroll or vectorise the next loop.
    pub(super) fn is_advice(&self) -> bool {
        let mut words =
            self.words.iter().skip(usize::from(self.starts_with("GCC") || self.starts_with("clang")));
        words.next().is_some_and(|word| {
            word.is_any(&["unroll", "nounroll", "loop", "vector", "novector", "simd", "loop_count"])
        })
    }

    pub fn directive(&self, unit: &Unit) -> Option<Directive<'a>> {
        let text =
            |at: usize| self.words.get(at).map_or("", |word| str::from_utf8(word.text).unwrap_or_default());
        let mut at = match (text(0), text(1)) {
            ("omp", _) | ("GCC", "ivdep") | ("pencil", "independent") => 1,
            ("ivdep", _) => 0,
            _ => return None,
        };
        let mut words = vec![text(at)];
        let mut clauses = Vec::new();
        at += 1;
        while COMBINED.contains(&text(at)) {
            words.push(text(at));
            at += 1;
        }
        while at < self.words.len() {
            let end = if text(at + 1) == "(" { skip_group(&self.words, at + 1) } else { at + 1 };
            clauses.extend(
                (text(at) != ",").then(|| (text(at), (at + 2..end.saturating_sub(1)).map(text).collect())),
            );
            at = end;
        }
        Some(Directive { words, clauses, span: unit.line_span(self.origin.line), offset: self.offset })
    }

    /// Whether it belongs to the next statement in such a way that a region can take both.
    pub(super) fn leads_loops(&self, unit: &Unit) -> bool {
        let leads = |directive: Directive| {
            ["parallel", "for", "simd", "ivdep", "independent"].into_iter().any(|word| directive.is(word))
                || directive.transforms()
        };
        self.is_advice() || self.directive(unit).is_some_and(leads)
    }
}

impl<'a> Site<'a> {
    /// Those of the site's directives that stand right before this token.
    pub fn directives_at(&self, token: usize) -> Vec<Directive<'a>> {
        let unit = self.unit();
        let own = unit.pragmas_before(token..token + 1).iter().filter(|pragma| {
            (self.offset..self.end_offset).contains(&pragma.offset)
                && (self.has_openmp || !pragma.starts_with("omp"))
        });
        own.filter_map(|pragma| pragma.directive(unit)).collect()
    }
}
