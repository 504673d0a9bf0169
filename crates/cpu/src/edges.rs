//! Cuts a SIMD loop in three, so that the middle part has no tests for the edges of an array.
//!
//! ```text
//! out[x] = x + u < 0 || x + u >= w ? 0 : in[x + u];
//! ```
//!
//! A load under a test needs masks, which are slow where they exist at all, and a clamped subscript needs a gather. Tests that are
//! linear in the counter all come out the same way on one interval. That is the middle part.

use scopc_codegen::{Atom, Condition, CounterId, For, Int, Node, Relation, Value};
use scopc_frontend::{BinaryOp, Scalar, Storage, UnaryOp};
use scopc_sched::Run;
use scopc_scop::Scop;

use crate::pass::Context;

/// The fewest iterations that are worth cutting: two vectors of floats.
const SHORTEST: i128 = 16;

/// The largest factor in a test. With it, no sum of parameters and counters comes near the range of a `long`.
const LARGEST_FACTOR: i128 = 64;

/// The iterations of one loop in which its loads take place.
struct Inside<'a> {
    scop: &'a Scop,
    counter: CounterId,
    /// There, each of these is at least 0.
    margins: Vec<Int>,
}

impl Inside<'_> {
    /// `value` as a sum, if it is one of signed integers. What that takes for granted goes to `margins`.
    fn linear(&self, value: &Value, margins: &mut Vec<Int>) -> Option<Int> {
        let is_signed = |ty: Scalar| ty.is_integer() && !ty.is_unsigned() && ty.size() >= 4;
        let mut linear = |operand| self.linear(operand, margins);
        match value {
            Value::Literal(text) if text == "0" || !text.starts_with('0') => {
                Some(i128::from(text.parse::<i32>().ok()?).into())
            }
            Value::Element(element) => {
                let variable = self.scop.region.variable(element.variable);
                let ty = variable.ty.scalar().filter(|ty| is_signed(*ty))?;
                let is_fixed = ty.size() == 4
                    && variable.base_pointer.is_none()
                    && variable.storage != Storage::Added
                    && !self.scop.is_written(element.variable);
                (variable.is_parameter || is_fixed).then(|| Atom::Parameter(element.variable).into())
            }
            Value::Cast(ty, operand) => {
                let ty = ty.scalar().filter(|ty| is_signed(*ty))?;
                // The model's own values fit their types.
                if let Value::Int(int) = &**operand {
                    return Some(int.clone());
                }
                let sum = linear(operand)?;
                if ty.size() == 4 {
                    margins.extend([
                        sum.clone() - *ty.range().start(),
                        Int::from(*ty.range().end()) - sum.clone(),
                    ]);
                }
                Some(sum)
            }
            Value::Unary(UnaryOp::Minus, a) => Some(linear(a)? * -1),
            Value::Binary(BinaryOp::Add, a, b) => Some(linear(a)? + linear(b)?),
            Value::Binary(BinaryOp::Sub, a, b) => Some(linear(a)? - linear(b)?),
            Value::Binary(BinaryOp::Mul, a, b) => {
                let (a, b) = (linear(a)?, linear(b)?);
                let (sum, factor) =
                    a.as_constant().map(|a| (b.clone(), a)).or(b.as_constant().map(|b| (a, b)))?;
                Some(sum * factor).filter(|product| product.largest_factor() <= LARGEST_FACTOR)
            }
            _ => None,
        }
    }

    /// The margins under which a comparison comes out as `wanted`.
    fn comparison(&self, op: BinaryOp, a: &Value, b: &Value, wanted: bool) -> Option<Vec<Int>> {
        let mut margins = Vec::new();
        let excess = self.linear(a, &mut margins)? - self.linear(b, &mut margins)?;
        let relation = match op {
            BinaryOp::Ge => Relation::AtLeast,
            BinaryOp::Gt => Relation::Greater,
            BinaryOp::Le => Relation::AtMost,
            BinaryOp::Lt => Relation::Less,
            _ => return None,
        };
        margins.push(self.compared(relation, excess, wanted)?);
        margins.iter().all(|margin| self.is_linear(margin)).then_some(margins)
    }

    /// The margin under which the `relation` of `excess` to 0 comes out as `wanted`.
    fn compared(&self, relation: Relation, excess: Int, wanted: bool) -> Option<Int> {
        let margin = match relation {
            Relation::AtLeast => excess,
            Relation::Greater => excess - 1,
            Relation::AtMost => excess * -1,
            Relation::Less => excess * -1 - 1,
            Relation::Equal => return None,
        };
        Some(if wanted { margin } else { margin * -1 - 1 }).filter(|margin| self.is_linear(margin))
    }

    fn is_linear(&self, margin: &Int) -> bool {
        !self.split(margin).1.mentions(self.counter)
    }

    /// The factor of the counter in `margin`, and the rest.
    fn split(&self, margin: &Int) -> (i128, Int) {
        let factor = margin.factor(&Atom::Counter(self.counter));
        (factor, margin.clone() - self.counter.int() * factor)
    }

    /// Takes out of `test` the comparisons that it needs in order to come out as `wanted`. Says whether that was all of it.
    fn assume(&mut self, test: &mut Value, wanted: bool) -> bool {
        let is_whole = match test {
            Value::Unary(UnaryOp::Not, a) => self.assume(a, !wanted),
            Value::Binary(op @ (BinaryOp::Ne | BinaryOp::Eq), a, zero)
                if **zero == Value::Literal("0".into()) =>
            {
                self.assume(a, wanted == (*op == BinaryOp::Ne))
            }
            Value::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if wanted == (*op == BinaryOp::And) => {
                self.assume(a, wanted) & self.assume(b, wanted)
            }
            Value::Binary(op, a, b) => {
                self.comparison(*op, a, b, wanted).map(|margins| self.margins.extend(margins)).is_some()
            }
            _ => false,
        };
        if is_whole {
            *test = Value::Literal(u8::from(wanted).to_string());
        }
        is_whole
    }

    /// The margins under which `test` comes out as `wanted`, if it does so on one interval.
    fn margins_of(&self, test: &Condition, wanted: bool) -> Option<Vec<Int>> {
        match (test, wanted) {
            (Condition::And(a, b), true) | (Condition::Or(a, b), false) => {
                Some([self.margins_of(a, wanted)?, self.margins_of(b, wanted)?].concat())
            }
            (Condition::Compare(a, relation, b), _) => {
                self.compared(*relation, a.clone() - b.clone(), wanted).map(|margin| vec![margin])
            }
            _ => None,
        }
    }

    /// Takes from each choice in `subscript` the one case that goes forward with the counter, as where it is not clamped or mirrored.
    fn unclamped(&mut self, subscript: &Int) -> Int {
        subscript.with_terms(&mut |atom| {
            let cases = match atom {
                Atom::Min(all) | Atom::Max(all) => all.clone(),
                Atom::Select(_, a, b) => vec![a.clone(), b.clone()],
                _ => return None,
            };
            let goes_forward = |at: &usize| {
                cases[*at].mentions(self.counter)
                    && cases[*at].slope(self.counter).is_none_or(|slope| slope > 0)
            };
            let [at] = Vec::from_iter((0..cases.len()).filter(goes_forward))[..] else { return None };
            let own = self.unclamped(&cases[at]);
            let others =
                cases.iter().filter(|other| **other != cases[at]).map(|other| own.clone() - other.clone());
            let margins = match atom {
                Atom::Select(test, ..) => self.margins_of(test, at == 0)?,
                _ => {
                    let relation = if let Atom::Min(_) = atom { Relation::AtMost } else { Relation::AtLeast };
                    others.map(|excess| self.compared(relation, excess, true)).collect::<Option<_>>()?
                }
            };
            self.margins.extend(margins);
            Some(own)
        })
    }

    /// Whether `value` is an element that moves with the counter.
    fn moves(&self, value: &Value) -> bool {
        matches!(value, Value::Element(element) if element.subscripts.iter().any(|at| at.moves_with(self.counter)))
    }

    /// Decides each test in `node` that has such an element on one of its sides only.
    fn decide(&mut self, node: &mut Node) {
        if let Node::If { condition, then, otherwise } = node {
            let [then, otherwise] = [then, otherwise].map(|side| {
                let mut found = false;
                side.iter().for_each(|node| node.walk(&mut |value| found |= self.moves(value)));
                found
            });
            if then != otherwise {
                self.assume(condition, then);
            }
        }
        for value in node.parts_mut().0 {
            value.rewrite(&mut |value| {
                if let Value::Element(element) = value
                    && let Some(Value::Int(column)) = element.subscripts.last_mut()
                {
                    *column = self.unclamped(column);
                }
                let Value::Conditional(test, a, b) = value else { return };
                let [a, b] = [a, b].map(|side| {
                    let mut found = false;
                    side.walk(&mut |value| found |= self.moves(value));
                    found
                });
                if a != b {
                    self.assume(test, a);
                }
            });
        }
    }
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| in_parts(context, inner)));
}

fn in_parts(Context { scop, ids, .. }: &Context, inner: &For) -> Option<Node> {
    let is_short =
        (inner.last.clone() - inner.first.clone()).as_constant().is_some_and(|span| span + 1 < SHORTEST);
    if inner.run != Run::Simd || inner.step != 1 || is_short || inner.body.iter().any(Node::has_loop) {
        return None;
    }
    let mut inside = Inside { scop, counter: inner.counter, margins: Vec::new() };
    let mut body = inner.body.clone();
    body.iter_mut().for_each(|node| node.each_mut(&mut |node| inside.decide(node)));
    if !inside.margins.iter().any(|margin| margin.mentions(inner.counter)) {
        return None;
    }

    let (mut firsts, mut lasts, mut fixed) =
        (vec![inner.first.clone()], vec![inner.last.clone()], Vec::new());
    for margin in &inside.margins {
        match inside.split(margin) {
            (0, rest) => fixed.push(rest),
            (factor @ 1.., rest) => firsts.push(rest.over(factor) * -1),
            (factor, rest) => lasts.push(rest.over(-factor)),
        }
    }
    let past = inner.last.clone() + 1;
    let mut first = Int::least([Int::greatest(firsts), past.clone()]);
    if !fixed.is_empty() {
        let holds = Condition::compare(Int::least(fixed), Relation::AtLeast, 0.into());
        first = Atom::Select(holds.into(), first, past).into();
    }
    let (start, end) = (ids.counter(), ids.counter());
    Some(Node::Block(vec![
        Node::Comment("The middle loop needs no test for an edge."),
        Node::Bind { counter: start, stem: "start".into(), value: first },
        Node::Bind {
            counter: end,
            stem: "end".into(),
            value: Int::greatest([Int::least(lasts), start.int() - 1]),
        },
        Node::For(For { last: start.int() - 1, ..inner.clone() }),
        Node::For(For { first: start.int(), last: end.int(), ..inner.around(body) }),
        Node::For(For { first: end.int() + 1, ..inner.clone() }),
    ]))
}
