//! Takes the loads through index arrays out of a SIMD loop with much arithmetic.
//!
//! One such load keeps gcc from making vectors of the whole loop. So the loop runs in strips: a plain loop copies a
//! strip's gathered elements to small arrays, and the SIMD loop reads those.

use scopc_codegen::{CounterId, Definition, Direction, Element, For, Int, Node, Ty, Value};
use scopc_frontend::VarId;
use scopc_sched::{Run, gains_by_gathering};

use crate::pass::Context;

/// The iterations of a strip. Its arrays take 1 kB each at most, and stay in the first-level cache.
const STRIP: i128 = 128;

struct Gathers {
    counter: CounterId,
    written: Vec<VarId>,
    found: Vec<Element>,
}

impl Gathers {
    /// Whether `value` can be computed before the rest of its strip.
    fn is_early(&self, value: &Value) -> bool {
        let is_own = match value {
            Value::Element(one) => !self.written.contains(&one.variable),
            Value::Int(_) | Value::Literal(_) | Value::Cast(..) | Value::Binary(..) => true,
            _ => false,
        };
        is_own && value.operands().into_iter().all(|operand| self.is_early(operand))
    }

    fn has_moving_index(&self, element: &Element) -> bool {
        let mut found = false;
        for subscript in &element.subscripts {
            subscript.walk(&mut |part| {
                if let Value::Element(index) = part {
                    found |= index.subscripts.iter().any(|subscript| subscript.moves_with(self.counter));
                }
            });
        }
        found
    }

    /// Only what each iteration is certain to load is taken.
    fn value(&mut self, value: &Value) {
        match value {
            Value::Element(element) if self.has_moving_index(element) && self.is_early(value) => {
                self.found.extend((!self.found.contains(element)).then(|| element.clone()))
            }
            _ if value.branches() => self.value(value.operands()[0]),
            Value::Address(_) | Value::Member(..) | Value::Index(..) => {}
            _ => value.operands().into_iter().for_each(|operand| self.value(operand)),
        }
    }

    fn node(&mut self, node: &Node) {
        let (values, children) = node.parts();
        values.into_iter().for_each(|value| self.value(value));
        if !matches!(node, Node::If { .. }) {
            children.into_iter().for_each(|child| self.node(child));
        }
    }
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| in_strips(context, inner)));
}

fn in_strips(Context { scop, ids, .. }: &Context, inner: &For) -> Option<Node> {
    let statement = |node: &Node| {
        if let Node::Instance(instance) = node { Some(scop.statement(instance.statement)) } else { None }
    };
    let statements = inner.body.iter().map(statement).collect::<Option<Vec<_>>>()?;
    if inner.run != Run::Simd || inner.step != 1 || !gains_by_gathering(&statements) {
        return None;
    }
    let mut gathers = Gathers { counter: inner.counter, written: inner.written(), found: Vec::new() };
    inner.body.iter().for_each(|node| gathers.node(node));

    let start = ids.counter();
    let last = Int::least([start.int() + (STRIP - 1), inner.last.clone()]);
    let mut strip = For { first: start.int(), last, ..inner.clone() };
    let mut body = Vec::new();
    let mut arrays = Vec::new();
    let mut copies = Vec::new();
    for element in gathers.found {
        let array = ids.temporary();
        let ty = Ty::from(scop.region.variable(element.variable).element.scalar()?).array([STRIP]);
        body.push(Definition::temporary(array, "gathered", ty, None).node());
        arrays.push(Value::Temporary(array));
        let copy = Value::Temporary(array).index(inner.counter.int() - start.int());
        let element = Value::Element(element);
        strip.body.iter_mut().for_each(|node| node.replace(&element, &copy));
        copies.push(Node::assign(copy, element));
    }
    if copies.is_empty() {
        return None;
    }
    body.extend(Node::copy(
        Direction::In,
        arrays,
        vec![Node::For(For { run: Run::InOrder, ..strip.around(copies) })],
    ));
    body.push(Node::For(strip));
    Some(Node::For(For {
        step: STRIP,
        ..For::new(start, "strip", inner.first.clone(), inner.last.clone(), body)
    }))
}
