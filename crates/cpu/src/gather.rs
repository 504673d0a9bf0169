//! Takes the loads through index arrays out of a SIMD loop with much arithmetic.
//!
//! One such load keeps gcc from making vectors of the whole loop. So the loop runs in strips: a plain loop copies a
//! strip's gathered elements to small arrays, and the SIMD loop reads those.

use scopc_codegen::{Atom, Element, For, Int, Node, Value};
use scopc_frontend::{BinaryOp, VarId};
use scopc_sched::{Run, gains_by_gathering};
use scopc_scop::Scop;

/// The iterations of a strip. Its arrays take 1 kB each at most, and stay in the first-level cache.
const STRIP: i128 = 128;

/// The number of the first temporary for a strip.
const STRIPS: usize = 7000;

struct Gathers {
    depth: usize,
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
                    let moves = |one: &Value| !matches!(one, Value::Int(int) if !int.mentions(self.depth));
                    found |= index.subscripts.iter().any(moves);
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
            Value::Conditional(first, ..) | Value::Binary(BinaryOp::And | BinaryOp::Or, first, _) => {
                self.value(first)
            }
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

pub fn run(scop: &Scop, node: &mut Node) {
    match node {
        Node::For(inner) if let Some(strips) = in_strips(scop, inner) => *node = strips,
        _ => node.parts_mut().1.into_iter().for_each(|child| run(scop, child)),
    }
}

fn in_strips(scop: &Scop, inner: &For) -> Option<Node> {
    let statement =
        |node: &Node| if let Node::Instance(one) = node { Some(scop.statement(one.statement)) } else { None };
    let statements = inner.body.iter().map(statement).collect::<Option<Vec<_>>>()?;
    if inner.run != Run::Simd || inner.step != 1 || !gains_by_gathering(&statements) {
        return None;
    }
    let mut gathers = Gathers { depth: inner.depth, written: Vec::new(), found: Vec::new() };
    for node in &inner.body {
        node.walk(&mut |value| gathers.written.extend(value.target().and_then(Value::owner)));
    }
    inner.body.iter().for_each(|node| gathers.node(node));

    let start = Int::from(Atom::Counter(inner.depth + 8));
    let last = Int::least([start.clone() + (STRIP - 1), inner.last.clone()]);
    let mut strip = For { first: start.clone(), last, ..inner.clone() };
    let (mut arrays, mut copies) = (Vec::new(), Vec::new());
    for (at, element) in gathers.found.into_iter().enumerate() {
        let variable = scop.region.variable(element.variable);
        let form = format!("{} @[{STRIP}]", variable.element.scalar()?.name());
        arrays.push(Node::Define {
            temporary: STRIPS + at,
            stem: "gathered".into(),
            form,
            parts: Vec::new(),
        });
        let position = Value::Int(Int::from(Atom::Counter(inner.depth)) - start.clone());
        let copy = Value::Index(Value::Temporary(STRIPS + at).into(), position.into());
        let element = Value::Element(element);
        for node in &mut strip.body {
            node.rewrite(&mut |value| {
                if *value == element {
                    *value = copy.clone();
                }
            });
        }
        copies.push(Node::Do(Value::Assign(None, copy.into(), element.into())));
    }
    if copies.is_empty() {
        return None;
    }
    let gather = For { run: Run::InOrder, body: copies, ..strip.clone() };
    let body = [arrays, vec![Node::For(gather), Node::For(strip)]].concat();
    Some(Node::For(For {
        depth: inner.depth + 8,
        stem: "strip".into(),
        step: STRIP,
        run: Run::InOrder,
        body,
        ..inner.clone()
    }))
}
