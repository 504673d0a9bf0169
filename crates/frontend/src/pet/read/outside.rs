//! What the text around a region says about its variables.

use std::collections::HashSet;
use std::ops::Range;

use super::{Read, Reader};
use crate::c::Object;
use crate::pet::term::{Node, Pragmas, VarId};
use crate::text::{Kind, Token, skip_group};
use crate::{Diagnostic, Storage};

/// The integers in `words`, which may be signed and quoted.
fn integers(words: &[Token]) -> Option<Vec<i128>> {
    let text: String = words
        .iter()
        .map(|word| String::from_utf8_lossy(word.text) + if word.is("-") { "" } else { " " })
        .collect();
    text.replace('"', "").split_whitespace().map(|number| number.parse().ok()).collect()
}

impl Reader<'_> {
    /// The variables that `root` uses, that are declared among the tokens `block`, and that nothing
    /// can reach from token `end` on. They are in the order of their declarations.
    pub(super) fn dead_variables(&self, root: &Node, block: Range<usize>, end: usize) -> Vec<VarId> {
        let used: HashSet<_> =
            root.references().map(|reference| reference.variable).chain(root.written()).collect();
        let is_dead = |object: &Object| {
            matches!(object.storage, Storage::Local | Storage::Static | Storage::Region)
                && block.contains(&object.token)
                && !self.may_outlive(object, end)
        };
        let objects = self.ids.iter().map(|(object, id)| (self.scopes.object(*object), *id));
        let mut dead: Vec<_> = objects.filter(|(object, id)| used.contains(id) && is_dead(object)).collect();
        dead.sort_by_key(|(object, _)| object.token);
        dead.into_iter().map(|(_, id)| id).collect()
    }

    /// Whether `object` is mentioned from token `end` on, or may have its address taken.
    fn may_outlive(&self, object: &Object, end: usize) -> bool {
        let site = self.scopes.site;
        let rank = object.ty.layers().0.len();
        let tokens = &site.outline.unit.tokens;
        let is_mention = |at: &usize| tokens[*at].is(&object.name) && !tokens[at - 1].is_any(&[".", "->"]);
        (object.token + 1..site.body().end).filter(is_mention).any(|at| {
            let mut before = tokens[..at].iter().rev().skip_while(|token| token.is("("));
            let is_operand = |token: &Token| {
                token.kind == Kind::Identifier && !token.is("return")
                    || token.is("]")
                    || token.text[0].is_ascii_digit()
            };
            let is_address =
                before.next().is_some_and(|token| token.is("&")) && !before.next().is_some_and(is_operand);
            let subscripts =
                (0..rank).try_fold(at + 1, |next, _| tokens[next].is("[").then(|| skip_group(tokens, next)));
            at >= end || is_address || subscripts.is_none()
        })
    }

    /// What the pragmas up to the end of `region` say.
    pub(super) fn pragmas(&mut self, region: Range<usize>) -> Read<Pragmas> {
        let unit = self.scopes.site.outline.unit;
        let mut found = Pragmas::default();
        for pragma in unit.pragmas.iter().take_while(|pragma| pragma.before <= region.end) {
            let [keyword, rest @ ..] = &pragma.words[..] else { continue };
            let name = rest.first().and_then(Token::name).unwrap_or_default().to_owned();
            let malformed = |form| {
                Diagnostic::new(
                    unit.line_span(pragma.origin.line),
                    format!("this pragma is not of the form `{form}`"),
                )
            };
            match (keyword.name(), integers(rest.get(1..).unwrap_or_default()).as_deref()) {
                (Some("parameter"), Some([least, greatest @ ..])) if greatest.len() < 2 => {
                    let initial =
                        self.scopes.visible(&name).map(|object| self.scopes.object(object).token).and_then(
                            |at| match &unit.tokens[at + 1..] {
                                [equals, value, end, ..] if equals.is("=") && end.is_any(&[",", ";"]) => {
                                    integers(&[*value])?.pop()
                                }
                                _ => None,
                            },
                        );
                    found.parameters.push((name, *least, greatest.first().copied(), initial));
                }
                (Some("parameter"), _) => return Err(malformed("parameter NAME LEAST [GREATEST]")),
                (Some("value_bounds"), Some([least, greatest])) => {
                    _ = found.value_bounds.insert(name, (*least, *greatest))
                }
                (Some("value_bounds"), _) => return Err(malformed("value_bounds NAME LEAST GREATEST")),
                (Some("live"), _) if pragma.before >= self.scopes.site.body().start => {
                    found.live_out.extend(rest.iter().skip(2).filter_map(Token::name).map(str::to_owned));
                }
                _ => {}
            }
        }
        Ok(found)
    }
}
