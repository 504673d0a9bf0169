//! OpenMP's directives that transform loops.

use super::lex::skip_group;
use super::{Directive, Site};
use crate::{Diagnostic, Span, Transformation, TransformationKind as Kind};

/// The factor of an `unroll` that names none.
const USUAL_FACTOR: i64 = 4;

impl Directive<'_> {
    pub fn transforms(&self) -> bool {
        matches!(self.words[..], ["tile" | "unroll" | "interchange" | "reverse" | "fuse"])
    }
}

impl Site<'_> {
    /// A positive number, or a macro for one at this `offset`.
    fn number(&self, words: &[&str], offset: usize) -> Option<i64> {
        let mut words = Vec::from_iter(words.iter().map(|word| word.as_bytes()));
        for _ in 0..8 {
            words.retain(|word| *word != b"(" && *word != b")");
            let [word] = words[..] else { return None };
            let word = str::from_utf8(word).ok()?;
            match self.unit().macros.get(word, offset) {
                Some(found) => words = found.body.iter().map(|token| token.text).collect(),
                None => return word.parse::<u16>().ok().filter(|number| *number > 0).map(i64::from),
            }
        }
        None
    }

    fn kind(&self, directive: &Directive) -> Option<Kind> {
        let (clause, operands) = match &directive.clauses[..] {
            [] => ("", &[][..]),
            [(name, operands)] => (*name, &operands[..]),
            _ => return None,
        };
        let numbers = operands.split(|word| *word == ",").filter(|words| !words.is_empty());
        let numbers: Vec<i64> =
            numbers.map(|words| self.number(words, directive.offset)).collect::<Option<_>>()?;
        let is_permutation = (1..=numbers.len() as i64).all(|number| numbers.contains(&number));
        Some(match (directive.words[0], clause, &numbers[..]) {
            ("tile", "sizes", [_, ..]) => Kind::Tile(numbers),
            ("unroll", "full", []) => Kind::Unroll(None),
            ("unroll", "" | "partial", []) => Kind::Unroll(Some(USUAL_FACTOR)),
            ("unroll", "partial", [factor]) => Kind::Unroll(Some(*factor)),
            ("interchange", "", []) => Kind::Interchange(vec![1, 0]),
            ("interchange", "permutation", [_, ..]) if is_permutation => {
                Kind::Interchange(numbers.iter().map(|number| *number as usize - 1).collect())
            }
            ("reverse", "", []) => Kind::Reverse,
            ("fuse", "", []) => Kind::Fuse(None),
            ("fuse", "looprange", [first, count]) => {
                Kind::Fuse(Some(*first as usize - 1..(first + count) as usize - 1))
            }
            _ => return None,
        })
    }

    /// Those in the site, in their order.
    pub fn transformations(&self) -> Result<Vec<Transformation>, Diagnostic> {
        let tokens = &self.unit().tokens;
        let mut all = Vec::new();
        for token in self.tokens.clone() {
            for directive in self.directives_at(token).iter().filter(|directive| directive.transforms()) {
                let kind = self.kind(directive).ok_or_else(|| {
                    Diagnostic::new(directive.span, "scopc cannot read the clauses of this directive").with_hint(
                        "it takes one of `sizes`, `full`, `partial`, `permutation` and `looprange`, with numbers from 1 to 65535",
                    )
                })?;
                let end = skip_group(tokens, token + usize::from(!matches!(kind, Kind::Fuse(_))));
                let last = end.clamp(token + 1, self.tokens.end) - 1;
                let target = Span { start: self.span(token).start, end: self.span(last).end };
                all.push(Transformation { span: directive.span, kind, target });
            }
        }
        Ok(all)
    }
}
