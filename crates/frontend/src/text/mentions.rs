//! What the rest of a function may do with a name, judged from its tokens alone.

use std::collections::HashMap;
use std::ops::Range;

use super::Site;
use super::lex::Token;
use super::unit::among;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mention {
    Address,
    AddressOfPointer,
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
    pub(super) fn neighbours(&self, at: usize) -> (Option<&'a Token<'a>>, Option<&'a Token<'a>>) {
        let tokens = &self.unit().tokens;
        (
            tokens[..at].iter().rfind(|token| !token.is("(")),
            tokens[at + 1..].iter().find(|token| !token.is(")")),
        )
    }

    /// `&p[i]` and `&p->x` are not the address of `p`, if that `is_pointer`.
    pub fn may_take_address(&self, name: &str, is_pointer: bool) -> bool {
        self.any_mention(name, if is_pointer { Mention::AddressOfPointer } else { Mention::Address }, |at| {
            self.neighbours(at).0.is_some_and(|before| before.is("&"))
                && !(is_pointer && self.unit().tokens[at + 1].is_any(&["[", "->"]))
        })
    }

    /// How often the function's body mentions `name` outside the region.
    pub fn mention_count(&self, name: &str) -> usize {
        self.around(name).iter().map(|all| all.len()).sum()
    }

    fn assigns(&self, at: usize) -> bool {
        let (before, after) = self.neighbours(at);
        let subscripted = self.unit().tokens[at + 1].is("[");
        !subscripted && before.is_some_and(|before| before.is_any(&["&", "++", "--"]))
            || after.is_some_and(|after| {
                after.is_any(&["++", "--"])
                    || after.text.ends_with(b"=") && !after.is_any(&["==", "!=", "<=", ">="])
            })
    }

    pub fn may_assign(&self, name: &str) -> bool {
        self.any_mention(name, Mention::Assignment, |at| self.assigns(at))
    }

    /// Whether only one mention outside the region may assign to `name`.
    pub fn is_set_once(&self, name: &str) -> bool {
        self.around(name).into_iter().flatten().filter(|at| self.assigns(**at)).count() == 1
    }

    /// Whether the user has written `name` on a line of the function that the preprocessor has dropped it from.
    fn is_hidden(&self, name: &str) -> bool {
        let unit = self.unit();
        let lines = Vec::from_iter(unit.uses(name, self.body()).iter().map(|at| unit.origins[*at].line));
        let is_outside = |token: &&Token| !self.place.whole.range().contains(&token.start);
        self.written_body()
            .iter()
            .filter(is_outside)
            .any(|token| token.is(name) && !lines.contains(&token.line))
    }

    /// Whether the text after the region mentions `name`, in active lines or not.
    pub fn is_mentioned_after(&self, name: &str) -> bool {
        !self.around(name)[1].is_empty() || self.unit().is_written(name, self.later.clone())
    }

    /// Whether code that runs after the region may mention `name`, under any `-D` flags.
    pub fn may_mention_later(&self, name: &str) -> bool {
        if let Some(live) = &self.live {
            return live.contains(name) || self.is_hidden(name);
        }
        self.repeats
            || self.is_mentioned_after(name)
            || !among(&self.unit().variable_text, self.later.clone()).is_empty()
    }
}
