//! What the rest of a function may do with a name, judged from its tokens alone.

use std::collections::HashMap;
use std::ops::Range;

use super::Site;
use super::lex::Token;
use super::unit::among;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mention {
    Address,
    Assignment,
}

/// The mentions of each kind, by function and name. A function's regions share them.
pub(super) type Changes = HashMap<(usize, String, Mention), Vec<usize>>;

impl<'a> Site<'a> {
    /// The tokens of the function's body.
    pub fn body(&self) -> Range<usize> {
        self.outline.items[self.function].body.clone().expect("a function has a body")
    }

    /// The mentions of `name` before the region, and after it.
    fn around(&self, name: &str) -> [&'a [usize]; 2] {
        let body = self.body();
        [body.start..self.tokens.start, self.tokens.end..body.end]
            .map(|tokens| self.unit().uses(name, tokens))
    }

    /// Whether `test` holds for a mention of `name` outside the region. `kind` tells the tests apart.
    fn any_mention(&self, name: &str, kind: Mention, test: impl Fn(usize) -> bool) -> bool {
        let mut known = self.outline.changes.borrow_mut();
        let all = known.entry((self.function, name.to_owned(), kind)).or_insert_with(|| {
            self.unit().uses(name, self.body()).iter().copied().filter(|at| test(*at)).collect()
        });
        among(all, self.tokens.clone()).len() < all.len()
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
        self.any_mention(name, Mention::Address, |at| {
            self.neighbours(at).0.is_some_and(|before| before.is("&"))
        })
    }

    /// How often the function's body mentions `name` outside the region.
    pub fn mention_count(&self, name: &str) -> usize {
        self.around(name).iter().map(|all| all.len()).sum()
    }

    pub fn may_assign(&self, name: &str) -> bool {
        self.any_mention(name, Mention::Assignment, |at| {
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
        !self.around(name)[1].is_empty() || self.unit().is_written(name, self.later.clone())
    }

    /// Whether code that runs after the region may mention `name`, under any `-D` flags.
    pub fn may_mention_later(&self, name: &str) -> bool {
        self.repeats
            || self.is_mentioned_after(name)
            || !among(&self.unit().variable_text, self.later.clone()).is_empty()
    }
}
