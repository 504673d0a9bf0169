//! The constants that a file passes to the function around a region.

use std::ops::Range;

use super::Site;
use super::lex::{Kind, Token};

/// The ranges between the commas of the list that starts at `first`, up to its closing bracket or a semicolon.
fn listed(tokens: &[Token], first: usize) -> Vec<Range<usize>> {
    let mut all = Vec::new();
    let (mut start, mut depth) = (first, 0);
    for (at, token) in tokens.iter().enumerate().skip(first) {
        depth += i32::from(token.is_any(&["(", "[", "{"])) - i32::from(token.is_any(&[")", "]", "}"]));
        let is_end = depth < 0 || token.is(";");
        if is_end || depth == 0 && token.is(",") {
            all.push(start..at);
            start = at + 1;
        }
        if is_end {
            break;
        }
    }
    all
}

/// The value of sums and products of numbers.
fn constant(tokens: &[Token]) -> Option<i64> {
    let is_plain =
        |token: &Token| token.is_any(&["+", "-", "*", "(", ")"]) || token.text.iter().all(u8::is_ascii_digit);
    let text: String = tokens.iter().map(|token| String::from_utf8_lossy(token.text) + " ").collect();
    tokens.iter().all(is_plain).then_some(())?;
    format!("{{ [({text})] }}").parse::<scopc_isl::PwAff>().ok()?.as_constant().ok()?
}

impl Site<'_> {
    /// The value of `argument` in the function with this `body`: a constant, or a variable that gets one and no other.
    fn passed(&self, argument: Range<usize>, body: &Range<usize>) -> Option<i64> {
        let unit = self.outline.unit;
        let [name @ Token { kind: Kind::Identifier, .. }] = &unit.tokens[argument.clone()] else {
            return constant(&unit.tokens[argument]);
        };
        let is_changed = |at: &&usize| {
            let (before, after) = (&unit.tokens[**at - 1], &unit.tokens[**at + 1]);
            let steps = ["++", "--"];
            before.is("&")
                || before.is_any(&steps)
                || after.is_any(&steps)
                || after.is_any(&["=", "+=", "-=", "*=", "/="])
        };
        let [at] = Vec::from_iter(unit.uses(name.name()?, body.clone()).iter().filter(is_changed))[..] else {
            return None;
        };
        unit.tokens[at + 1].is("=").then_some(())?;
        constant(&unit.tokens[listed(&unit.tokens, at + 2).into_iter().next()?])
    }

    /// The greatest value that the file's calls give the parameter at this `position`, if each gives it a constant.
    pub fn called_with(&self, position: usize) -> Option<i64> {
        let unit = self.outline.unit;
        let mut most = None;
        for body in self.outline.items.iter().filter_map(|item| item.body.as_ref()) {
            for at in unit.uses(self.function_name(), body.clone()) {
                unit.tokens[at + 1].is("(").then_some(())?;
                most =
                    most.max(Some(self.passed(listed(&unit.tokens, at + 2).get(position)?.clone(), body)?));
            }
        }
        most
    }
}
