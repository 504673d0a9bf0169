//! Fetches ahead where a long loop walks down a narrow strip of an array.
//!
//! Each row of the strip is a few cache lines, and often on a page of its own, so the processor predicts none of them.

use scopc_codegen::{CounterId, Element, For, Int, Node, Value};
use scopc_frontend::Storage;
use scopc_sched::Run;

use crate::pass::Context;
use crate::streams::{address, fetch};
use crate::sweep::step;

/// The bytes of a cache line, and of the widest strip.
const LINE: i128 = 64;
const WIDEST: i128 = 512;

/// How many rows ahead it fetches, and the fewest that a loop must be able to have.
const AHEAD: i128 = 16;
const LONG: i128 = 8 * AHEAD;

/// The most fetches in one iteration.
const MOST: usize = 48;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| visit(context, node, None));
}

/// `around` is the counter of the nearest loop around `node`.
fn visit(context: &Context, node: &mut Node, mut around: Option<CounterId>) {
    if let Node::For(outer) = node {
        let fetches = around.and_then(|around| fetches(context, outer, around)).unwrap_or_default();
        outer.body.splice(..0, fetches);
        around = Some(outer.counter);
    }
    node.parts_mut().1.into_iter().for_each(|child| visit(context, child, around));
}

/// Each address is that of an element which a later iteration of `outer` uses.
fn fetches(Context { scop, .. }: &Context, outer: &For, around: CounterId) -> Option<Vec<Node>> {
    let [Node::For(inner @ For { run: Run::Simd, step: 1, .. })] = &outer.body[..] else { return None };
    let width = inner.first.most_below(&inner.last)? + 1;
    // A strip that the loop around comes back to is in the cache.
    let is_strip = inner.first.mentions(around)
        && ![&inner.first, &inner.last].iter().any(|end| end.mentions(outer.counter));
    if outer.run != Run::InOrder
        || !is_strip
        || outer.first.most_below(&outer.last).is_some_and(|rows| rows < LONG)
    {
        return None;
    }
    let mut rows = Vec::<&Element>::new();
    let mut is_certain = true;
    for node in &inner.body {
        node.each(&mut |node| is_certain &= !matches!(node, Node::If { .. } | Node::While(_)));
        node.walk(&mut |value| match value {
            Value::Element(element) if step(element, inner.counter) == Some(true) => {
                let row = &element.subscripts[..element.subscripts.len() - 1];
                // Neighbouring rows get their turn in other iterations.
                let is_near = |pair: (&Value, &Value)| match pair {
                    (Value::Int(a), Value::Int(b)) if a.mentions(outer.counter) && outer.step == 1 => {
                        (a.clone() - b.clone()).as_constant().is_some()
                    }
                    (a, b) => a == b,
                };
                let is_known = |other: &&Element| {
                    other.variable == element.variable && row.iter().zip(&other.subscripts).all(is_near)
                };
                if scop.region.variable(element.variable).storage != Storage::Added
                    && row.iter().any(|subscript| subscript.moves_with(outer.counter))
                    && !rows.iter().any(is_known)
                {
                    rows.push(element);
                }
            }
            _ => is_certain &= !value.branches(),
        });
    }
    let mut nodes = Vec::new();
    for element in rows {
        let bytes = i128::from(scop.region.variable(element.variable).element.size()?);
        let fetch = [fetch(address(element))];
        let lines = (0..width * bytes)
            .step_by(LINE as usize)
            .map(|offset| Int::least([inner.first.clone() + offset / bytes, inner.last.clone()]));
        for column in lines.chain([inner.last.clone()]).filter(|_| width * bytes <= WIDEST) {
            nodes.extend(Node::at(&fetch, inner.counter, &column));
        }
    }
    let later = outer.counter.int() + (AHEAD / outer.step).max(1) * outer.step;
    let exists = inner.runs().and(For { first: later.clone(), ..outer.around(Vec::new()) }.runs());
    (is_certain && (1..=MOST).contains(&nodes.len()))
        .then(|| Node::guarded(exists, Node::at(&nodes, outer.counter, &later), Vec::new()))
}
