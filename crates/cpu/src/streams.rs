//! Fetches the next rows of a matrix while a plain loop walks along several, as for sums that keep their order.
//!
//! Such a loop takes so many instructions for each cache line that the processor sees too few of its loads ahead. Each
//! iteration asks for the current column of one row of the next group, in turn. That row may not exist, so its address is
//! computed as an integer.

use scopc_codegen::{Definition, Element, For, Node, Value};
use scopc_frontend::{BinaryOp, Scalar, Storage};
use scopc_sched::Run;

use crate::pass::Context;
use crate::registers::{Use, Uses};
use crate::sweep::step;

/// The fewest rows, and the fewest iterations that the loop must be able to have.
const FEWEST: usize = 4;
const LONG: i128 = 128;

/// `__builtin_prefetch`'s number for the second-level cache.
pub const SECOND_LEVEL: i128 = 2;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    // A Zen 4 gains by it. A Zen 3 sees the rows by itself, and loses up to a third.
    for node in nodes.iter_mut().filter(|_| context.vector_bytes > 32) {
        node.replace_loops(&|inner| fetching(context, inner));
    }
}

/// The element so many `rows` below `first`.
fn below(first: &Element, rows: i128) -> Option<Element> {
    let mut element = first.clone();
    let [.., Value::Int(row), _] = &mut element.subscripts[..] else { return None };
    *row = row.clone() + rows;
    Some(element)
}

/// Asks for the cache line at this integer.
pub fn fetch(address: Value) -> Node {
    Node::Do(Value::Call(
        "__builtin_prefetch".into(),
        vec![address.untyped(), Value::int(0), Value::int(SECOND_LEVEL)],
    ))
}

/// As an integer.
pub fn address(element: &Element) -> Value {
    Value::Address(Value::Element(element.clone()).into()).cast(Scalar::UnsignedLong)
}

fn fetching(Context { scop, ids, .. }: &Context, inner: &For) -> Option<Node> {
    use BinaryOp::{Add, BitAnd, Mul, Sub};
    let is_short = inner.first.most_below(&inner.last).is_some_and(|distance| distance < LONG);
    let is_jammed_loop = inner.run == Run::InOrder && inner.step == 1 && inner.instances().len() == 1;
    if is_short || !is_jammed_loop || inner.body.iter().any(Node::has_loop) {
        return None;
    }
    let written = inner.written();
    let mut uses = Uses::of(&mut inner.body.clone()).0;
    uses.retain(|Use { element, certain, .. }| {
        *certain
            && step(element, inner.counter) == Some(true)
            && scop.region.variable(element.variable).storage != Storage::Added
            && !written.contains(&element.variable)
    });
    let is_loaded = |element: Option<Element>| uses.iter().any(|one| Some(&one.element) == element.as_ref());
    let [mut before, mut fetches] = [const { Vec::new() }; 2];
    for top in uses.iter().map(|one| &one.element).filter(|element| !is_loaded(below(element, -1))) {
        let rows = (0..).take_while(|row| is_loaded(below(top, *row))).count();
        if rows < FEWEST || !rows.is_power_of_two() {
            continue;
        }
        let pitch = ids.temporary();
        let bytes = Value::binary(Sub, address(&below(top, 1)?), address(top));
        before.push(Definition::temporary(pitch, "pitch", Scalar::UnsignedLong, Some(bytes)).node());
        let rows = rows as i128;
        let turn = Value::binary(BitAnd, Value::Int(inner.counter.int()), Value::int(rows - 1));
        let row = Value::binary(Add, Value::int(rows), turn).cast(Scalar::UnsignedLong);
        let next = Value::binary(Add, address(top), Value::binary(Mul, row, Value::Temporary(pitch)));
        fetches.push(fetch(next));
    }
    if fetches.is_empty() {
        return None;
    }
    let new = Node::For(inner.around([fetches, inner.body.clone()].concat()));
    let nodes = [Node::at(&before, inner.counter, &inner.first), vec![new]].concat();
    Some(Node::Block(Node::guarded(inner.runs(), nodes, Vec::new())))
}
