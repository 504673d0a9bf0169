//! What the rest of a function may do with a name, judged from its tokens alone.

use std::ops::Range;

use super::Site;
use super::lex::{Kind, Token};

impl<'a> Site<'a> {
    /// The tokens of the function's body.
    pub fn body(&self) -> Range<usize> {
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
