//! Rewrites the SIMD loop of a sweep so that it has only whole vectors, and stores most of them aligned.
//!
//! The first and the last vector are computed before the others and stored after them. Where they overlap those, they
//! store the same values, since no iteration of a SIMD loop reads what another writes.

use scopc_codegen::{
    Atom, Condition, CounterId, Definition, Element, For, Instance, Int, Node, Relation, Ty, Value,
};
use scopc_frontend::{BinaryOp, Scalar};
use scopc_sched::Run;

use crate::pass::Context;
use crate::slide;

/// In a loop with fewer vectors, the next one would wait for the stores that overlap.
const LONG: i128 = 8;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes
        .iter_mut()
        .filter(|_| context.aligns)
        .for_each(|node| node.replace_loops(&|inner| aligned(context, inner)));
}

/// Whether `counter` moves `element` along its row by single steps, if it moves it.
pub fn step(element: &Element, counter: CounterId) -> Option<bool> {
    let moves = |subscript: &Value| subscript.moves_with(counter);
    match element.subscripts.split_last().filter(|_| element.subscripts.iter().any(moves))? {
        (Value::Int(last), outer) if !outer.iter().any(moves) => {
            Some(!(last.clone() - counter.int()).mentions(counter))
        }
        _ => Some(false),
    }
}

/// A SIMD loop of one assignment, which walks along rows that it has seen before.
pub struct Sweep<'a> {
    op: Option<BinaryOp>,
    pub place: &'a Value,
    value: &'a Value,
    pub ty: Scalar,
    /// The elements of `ty` in a vector.
    pub lanes: i128,
}

impl Sweep<'_> {
    /// What it stores.
    pub fn new_value(&self) -> Value {
        self.op.map_or(self.value.clone(), |op| Value::binary(op, self.place.clone(), self.value.clone()))
    }
}

pub fn sweep<'a>(Context { scop, vector_bytes, .. }: &Context, inner: &'a For) -> Option<Sweep<'a>> {
    let (For { counter, step: 1, run: Run::Simd, .. }, [Node::Instance(instance)]) = (inner, &inner.body[..])
    else {
        return None;
    };
    let Instance { statement, body, is_opaque: false, .. } = instance else { return None };
    let [Node::Do(Value::Assign(op, place, value))] = &body[..] else { return None };
    let Value::Element(element) = &**place else { return None };
    let ty = scop.region.variable(element.variable).element.scalar().filter(|ty| *ty != Scalar::Bool)?;
    let lanes = i128::from(vector_bytes / ty.size() as i64);
    let mut is_plain = step(element, *counter) == Some(true);
    value.walk(&mut |part| match part {
        Value::Element(read) => is_plain &= step(read, *counter) != Some(false),
        _ => is_plain &= part.target().is_none(),
    });
    // It pays where the data comes from a cache, which takes more loops than the array has, apart from planes that take turns.
    let takes_turns = |subscript: &&Value| matches!(subscript, Value::Int(int) if int.has_division());
    let planes = element.subscripts.iter().take_while(takes_turns).count();
    (is_plain && scop.statement(*statement).iterators.len() + planes > element.subscripts.len())
        .then_some(Sweep { op: *op, place, value, ty, lanes })
}

/// Whether a sweep in `node` divides.
pub fn divides(context: &Context, node: &Node) -> bool {
    if let Node::For(inner) = node
        && let Some(Sweep { op, value, .. }) = sweep(context, inner)
    {
        let mut found = op == Some(BinaryOp::Div);
        value.walk(&mut |part| found |= matches!(part, Value::Binary(BinaryOp::Div, ..)));
        return found;
    }
    node.parts().1.into_iter().any(|child| divides(context, child))
}

fn aligned(context: &Context, inner: &For) -> Option<Node> {
    let sweep @ Sweep { place, ty, lanes, .. } = sweep(context, inner)?;
    let [low, high, start, lane] = [(); 4].map(|()| context.ids.counter());
    let shortest = lanes * if context.weighs_sizes { LONG } else { 1 };
    let is_long = match (inner.last.clone() - inner.first.clone()).as_constant() {
        _ if inner.first.most_below(&inner.last).is_some_and(|distance| distance < shortest) => return None,
        Some(_) => Condition::Always(true),
        None => Condition::compare(high.int(), Relation::AtLeast, low.int() + shortest),
    };
    let vector = |from: &Int, node: Node| {
        let body = Node::at(&[node], inner.counter, &(from.clone() + lane.int()));
        Node::For(For { run: Run::Simd, ..For::new(lane, "lane", 0.into(), (lanes - 1).into(), body) })
    };
    let new = sweep.new_value();
    let mut before = Vec::new();
    let mut after = Vec::new();
    for (stem, from) in [("head", low.int()), ("tail", high.int() - (lanes - 1))] {
        let end = context.ids.temporary();
        let saved = Value::Temporary(end).index(lane.int());
        before.push(Definition::temporary(end, stem, Ty::from(ty).array([lanes]), None).node());
        before.push(vector(&from, Node::assign(saved.clone(), new.clone())));
        after.push(vector(&from, Node::assign(place.clone(), saved)));
    }
    // The middle starts at the first aligned element after the first of the loop.
    let address = Value::Address(place.clone().into()).cast(Scalar::UnsignedLong);
    let position = Value::binary(BinaryOp::Div, address, Value::int(i128::from(ty.size())));
    let excess = Value::binary(BinaryOp::Rem, position, Value::int(lanes)).cast(Scalar::Long);
    before.push(Node::Bind { counter: start, stem: "aligned".into(), value: low.int() + lanes });
    before.extend(Node::at(
        &[Node::update(Value::Int(start.int()), Some(BinaryOp::Sub), excess)],
        inner.counter,
        &low.int(),
    ));
    before.extend(slide::vectors(context, inner, &sweep, start, &high.int()));

    let count = Int::from(Atom::Quotient(high.int() - start.int(), lanes)) * lanes;
    let middle = For { first: start.int(), last: start.int() + count - 1, ..inner.clone() };
    let ends = vec![
        Node::Bind { counter: low, stem: "low".into(), value: inner.first.clone() },
        Node::Bind { counter: high, stem: "high".into(), value: inner.last.clone() },
    ];
    let long = [before, vec![Node::For(middle)], after].concat();
    Some(Node::Block([ends, Node::guarded(is_long, long, vec![Node::For(inner.clone())])].concat()))
}
