//! The blocks and loops that are open where a region starts.

use std::ops::Range;

use super::lex::{Token, skip_group};
use super::outline::opens_block;

#[derive(Clone, Default)]
pub struct Surroundings {
    pub preceding: Vec<Range<usize>>,
    /// The first token in the innermost of the blocks.
    pub block: usize,
    pub unbraced: bool,
    pub in_loop: bool,
}

/// The last walk, up to the start of a statement. The next region of the same block goes on from there.
#[derive(Default)]
pub struct Walk {
    range: Range<usize>,
    found: Surroundings,
}

impl Walk {
    /// Walks a function's body up to the end of `range`, entering the blocks that are open there.
    pub fn to(&mut self, tokens: &[Token], range: Range<usize>) -> Option<Surroundings> {
        let mut depth = 0;
        let stays_in_block = |token: &Token| {
            depth += token.nesting();
            depth >= 0
        };
        let goes_on = self.range.start == range.start
            && tokens
                .get(self.range.end..range.end)
                .is_some_and(|between| between.iter().all(stays_in_block));
        let last = std::mem::take(self);
        let (mut found, mut start) = match goes_on {
            true => (last.found, last.range.end),
            false => (Surroundings { block: range.start, ..Surroundings::default() }, range.start),
        };
        let mut at = start;
        // The `for` headers of the statement being read, and how many came before each open `if`.
        let mut headers = Vec::new();
        let mut branches = Vec::new();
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
                found.enter(&tokens[start..at], &mut headers);
                next = at + 1;
                (start, found.block) = (next, next);
            } else if token.is("for") {
                let end = (at..range.end).find(|&end| tokens[end].is(";"))?;
                headers.push(at + 2..end + 1);
            } else if token.is("if") {
                branches.push(headers.len());
            } else if token.is("else") {
                headers.truncate(branches.pop().unwrap_or(0));
            } else if (token.is(";") || block) && !tokens[next].is("else") {
                // A loop or a branch declares nothing for what follows it.
                found.preceding.extend((!tokens[start].is_any(&CONTROL)).then_some(start..next));
                headers.clear();
                start = next;
            }
            at = next;
        }
        *self = Walk { range: range.start..start, found: found.clone() };
        found.unbraced = tokens[start..range.end].iter().any(|token| token.is_any(&CONTROL));
        found.enter(&tokens[start..range.end], &mut headers);
        Some(found)
    }
}

impl Surroundings {
    /// Takes note of `header`, the start of a statement that holds the region.
    fn enter(&mut self, header: &[Token], loops: &mut Vec<Range<usize>>) {
        self.in_loop |= header.iter().any(|token| token.is_any(&["for", "while", "do"]));
        self.preceding.append(loops);
    }
}

const CONTROL: [&str; 6] = ["if", "else", "for", "while", "do", "switch"];
