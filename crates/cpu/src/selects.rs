//! Computes both sides of each choice in a SIMD loop, and picks one by its bits.
//!
//! Floating-point arithmetic may raise an exception flag, so gcc computes none of it where the source does not. It makes no
//! vectors of `x > 0 ? x : 0.1f * x`, and moves a product that stands before the test back under it. A region does not
//! promise to keep those flags.

use scopc_codegen::{For, Node, Shared, Value};
use scopc_frontend::{BinaryOp, Lowering, Region, Scalar, Storage, UnaryOp, lowering};
use scopc_sched::Run;

use crate::pass::Context;

static FLOAT: Shared = Shared { stem: "scopc_select_float", lines: |name| select(name, "float", "int") };
static DOUBLE: Shared = Shared { stem: "scopc_select_double", lines: |name| select(name, "double", "long") };

/// The most operations, counted in additions, that a loop may do in vain. Vectors make up for that many.
const MOST_WASTED: usize = 24;
const DIVISION: usize = 8;

fn select(name: &str, floating: &str, integer: &str) -> Vec<String> {
    let bits =
        |side| format!("(union {{ {floating} scopc_value; {integer} scopc_bits; }}){{{side}}}.scopc_bits");
    vec![
        format!("#define {name}(test, a, b) \\"),
        format!("  (__extension__ (union {{ {integer} scopc_bits; {floating} scopc_value; }}){{ \\"),
        format!("    ({} & (({integer})!(test) - 1)) | \\", bits("a")),
        format!("    ({} & -({integer})!(test))}}.scopc_value)", bits("b")),
    ]
}

struct Selects<'a> {
    region: &'a Region,
    /// The places that each iteration is certain to touch.
    touched: Vec<Value>,
    wasted: usize,
}

/// Adds the places that `value` is certain to touch.
fn add_touched(value: &Value, touched: &mut Vec<Value>) {
    touched.extend(matches!(value, Value::Element(_) | Value::Variable(_)).then(|| value.clone()));
    let certain = if value.branches() { 1 } else { usize::MAX };
    if !matches!(value, Value::Address(_)) {
        value.operands().into_iter().take(certain).for_each(|operand| add_touched(operand, touched));
    }
}

fn is_test(value: &Value) -> bool {
    matches!(value, Value::Binary(op, ..) if op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or))
}

impl Selects<'_> {
    /// The type of `value` and its cost, if computing it has no effect and cannot fail.
    fn harmless(&self, value: &Value) -> Option<(Scalar, usize)> {
        let is_real = |ty: &Scalar| matches!(ty, Scalar::Float | Scalar::Double);
        match value {
            Value::Element(element) => {
                let variable = self.region.variable(element.variable);
                let is_at_hand = element.subscripts.is_empty()
                    && variable.storage == Storage::Argument
                    && variable.base_pointer.is_none();
                Some((variable.element.scalar()?, 0)).filter(|_| is_at_hand || self.touched.contains(value))
            }
            Value::Variable(id) => {
                Some((self.region.variable(*id).ty.scalar()?, 0)).filter(|_| self.touched.contains(value))
            }
            Value::Literal(text) if text.parse::<i32>().is_ok() => Some((Scalar::Int, 0)),
            Value::Literal(text) if text.contains(['.', 'e', 'E']) => match text.strip_suffix(['f', 'F']) {
                Some(digits) => digits.parse::<f64>().ok().map(|_| (Scalar::Float, 0)),
                None => text.parse::<f64>().ok().map(|_| (Scalar::Double, 0)),
            },
            Value::Cast(ty, a) => Some((ty.scalar().filter(is_real)?, self.harmless(a)?.1)),
            Value::Unary(UnaryOp::Minus, a) => {
                self.harmless(a).filter(|(ty, _)| is_real(ty) || matches!(**a, Value::Literal(_)))
            }
            Value::Binary(op, a, b) => {
                let (a, b) = (self.harmless(a)?, self.harmless(b)?);
                let common = Some(a.0.common(b.0)).filter(is_real);
                let (ty, own) = match op {
                    BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => (common?, 1),
                    BinaryOp::Div => (common?, DIVISION),
                    BinaryOp::BitAnd | BinaryOp::BitOr => (a.0.common(b.0), 0),
                    _ if is_test(value) => (Scalar::Int, 1),
                    _ => return None,
                };
                Some((ty, a.1 + b.1 + own))
            }
            Value::Conditional(test, a, b) => {
                let (test, a, b) = (self.harmless(test)?, self.harmless(a)?, self.harmless(b)?);
                Some((a.0.common(b.0), test.1 + a.1 + b.1))
            }
            _ => None,
        }
    }

    /// Takes the choices out of `value`. Fails if one has to stay that keeps the loop from having vectors.
    fn value(&mut self, value: &mut Value) -> Option<()> {
        match value {
            Value::Conditional(_, a, b) => {
                let wasted = self.harmless(a)?.1 + self.harmless(b)?.1;
                if wasted > 0 {
                    let select = match self.harmless(value)?.0 {
                        Scalar::Float => &FLOAT,
                        Scalar::Double => &DOUBLE,
                        _ => return None,
                    };
                    // `wasted` covers the choices inside its sides.
                    let mut operands = Vec::from_iter(value.operands().into_iter().cloned());
                    let before = self.wasted;
                    operands.iter_mut().try_for_each(|operand| self.value(operand))?;
                    self.wasted = before + wasted;
                    *value = Value::Apply(Value::Shared(select).into(), operands);
                    return Some(());
                }
            }
            Value::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                self.harmless(b).filter(|_| is_test(a) && is_test(b))?;
                *op = if *op == BinaryOp::And { BinaryOp::BitAnd } else { BinaryOp::BitOr };
            }
            Value::Element(element) => {
                return element.subscripts.iter().all(|at| matches!(at, Value::Int(_))).then_some(());
            }
            Value::Call(name, _) if lowering(name) != Lowering::Sign => return None,
            _ => {}
        }
        value.operands_mut().into_iter().try_for_each(|operand| self.value(operand))
    }

    /// The place and the value of `nodes`, if they are one `=`, or a choice between such to the same place.
    fn assignment(&self, nodes: &[Node]) -> Option<(Value, Value)> {
        match nodes {
            [Node::Block(inside)] => self.assignment(inside),
            [Node::Do(Value::Assign(None, place, value))] => {
                let ty = match &**place {
                    Value::Element(element) => self.region.variable(element.variable).element.scalar()?,
                    Value::Variable(id) => self.region.variable(*id).ty.scalar()?,
                    _ => return None,
                };
                Some(((**place).clone(), (**value).clone().cast(ty)))
            }
            [Node::If { condition, then, otherwise }] => {
                let ((place, a), (other, b)) = (self.assignment(then)?, self.assignment(otherwise)?);
                (place == other)
                    .then(|| (place, Value::Conditional(condition.clone().into(), a.into(), b.into())))
            }
            _ => None,
        }
    }

    fn node(&mut self, node: &mut Node) -> Option<()> {
        if let Node::If { .. } = node {
            let (place, value) = self.assignment(std::slice::from_ref(node))?;
            *node = Node::assign(place, value);
        }
        let (values, children) = node.parts_mut();
        for value in values {
            add_touched(value, &mut self.touched);
            self.value(value)?;
        }
        children.into_iter().try_for_each(|child| self.node(child))
    }
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes
        .iter_mut()
        .for_each(|node| node.replace_loops(&|inner| without_branches(&context.scop.region, inner)));
}

fn without_branches(region: &Region, inner: &For) -> Option<Node> {
    if inner.run != Run::Simd || inner.body.iter().any(Node::has_loop) {
        return None;
    }
    let mut selects = Selects { region, touched: Vec::new(), wasted: 0 };
    let mut body = inner.body.clone();
    body.iter_mut().try_for_each(|node| selects.node(node))?;
    let copies = inner.instances().len().max(1);
    (1..=MOST_WASTED * copies).contains(&selects.wasted).then(|| Node::For(inner.around(body)))
}
