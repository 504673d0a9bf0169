//! Finds the arrays whose contents only one region uses, judged from tokens alone.

use super::Site;
use super::lex::{Kind, Token, skip_group};

const ALLOCATORS: [&str; 3] = ["malloc", "calloc", "aligned_alloc"];

/// Whether the mention at `at` only tests a pointer, measures its target or frees it.
fn leaves_contents_alone(tokens: &[Token], at: usize) -> bool {
    let [before_that, before] = [2, 1].map(|back| &tokens[at.saturating_sub(back)]);
    let after = &tokens[at + 1];
    after.is_any(&["==", "!="]) && before.is_any(&["(", "||", "&&"])
        || before.is("!") && after.is_any(&[")", "||", "&&"])
        || before.is("(") && after.is(")") && before_that.is_any(&["free", "if"])
        || before.is("*")
            && (before_that.is("sizeof") || before_that.is("(") && tokens[at.saturating_sub(3)].is("sizeof"))
}

/// Whether the declarator with its name at `at` gets new memory, and nothing else does.
fn is_allocated(tokens: &[Token], at: usize) -> bool {
    let Some(end) = tokens[at..].iter().position(|token| token.is_any(&["=", ",", ";"])) else {
        return false;
    };
    let mut value = at + end + 1;
    if tokens.get(value).is_some_and(|token| token.is("(")) {
        value = skip_group(tokens, value);
    }
    tokens[at + end].is("=")
        && matches!(tokens.get(value..value + 2), Some([name, open]) if name.is_any(&ALLOCATORS) && open.is("("))
        && tokens.get(skip_group(tokens, value + 1)).is_some_and(|token| token.is_any(&[",", ";"]))
}

/// Where an array is declared, and what that has to look like.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Function,
    /// A `static` array outside of functions.
    File,
    /// A local pointer to memory that its declaration allocates.
    Heap,
}

impl<'a> Site<'a> {
    /// Whether the region mentions `name` only with all its `subscripts`, and other code cannot reach the elements.
    pub fn is_scratch(&self, name: &str, subscripts: usize, home: Home) -> bool {
        let unit = self.unit();
        let tokens = &unit.tokens[..];
        let all = unit.uses(name, if home == Home::File { 0..tokens.len() } else { self.body() });
        let (inside, mut outside): (Vec<usize>, Vec<usize>) =
            all.iter().partition(|at| self.tokens.contains(at));
        let is_element = |at: &usize| {
            let past =
                (0..subscripts).try_fold(at + 1, |at, _| tokens[at].is("[").then(|| skip_group(tokens, at)));
            past.is_some() && !self.neighbours(*at).0.is_some_and(|before| before.is("&"))
        };
        // Other `-D` flags may bring back a mention that the preprocessor has dropped.
        let is_outside = |token: &&Token| !self.place.whole.range().contains(&token.start);
        let words =
            |token: &Token<'a>| if token.kind == Kind::Directive { token.words() } else { vec![*token] };
        let written = if home == Home::File { &unit.written[..] } else { self.written_body() };
        let is_complete =
            written.iter().filter(is_outside).flat_map(words).filter(|word| word.is(name)).count()
                <= outside.len();
        outside.retain(|at| home != Home::Heap || !leaves_contents_alone(tokens, *at));
        let [declaration] = outside[..] else { return false };
        let is_at_home = match home {
            Home::Function => true,
            Home::File => {
                let mut start =
                    tokens[..declaration].iter().rev().take_while(|token| !token.is_any(&[";", "{", "}"]));
                start.any(|token| token.is("static"))
            }
            Home::Heap => !self.repeats && is_allocated(tokens, declaration),
        };
        is_complete && is_at_home && inside.iter().all(is_element)
    }
}
