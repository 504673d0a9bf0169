//! Fetches ahead where a long loop walks down a strip of an array.
//!
//! Each row of a narrow strip is a few cache lines, and often on a page of its own, so the processor predicts none of them. It
//! needs much of a row of a wider one, as in the tiles of an image, to see where that goes.

use scopc_codegen::{CounterId, Element, For, Int, Node, Value};
use scopc_frontend::{Access, Body, Storage, Subscript, VarId};
use scopc_isl::Dim;
use scopc_sched::Run;
use scopc_scop::Scop;

use crate::fetch::{LINE, address, fetch};
use crate::pass::Context;
use crate::sweep::step;

/// The bytes of the widest narrow strip, and of the widest that is fetched at all.
const NARROW: i128 = 512;
const WIDEST: i128 = 9 << 10;

/// How many rows ahead it fetches a narrow strip and a wide one. A loop must be able to have some times as many.
const AHEAD: [i128; 2] = [16, 2];
const LONG: i128 = 8;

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

/// One element of each array that `inner` walks along and `outer` walks down, if all are certain. It is that of the last row.
fn leading_rows<'a>(scop: &Scop, outer: &For, inner: &'a For) -> Option<Vec<&'a Element>> {
    let mut rows = Vec::<&Element>::new();
    let mut is_certain = true;
    for node in &inner.body {
        node.each(&mut |node| is_certain &= !matches!(node, Node::If { .. } | Node::While(_)));
        node.walk(&mut |value| match value {
            Value::Element(element) if step(element, inner.counter) == Some(true) => {
                let row = &element.subscripts[..element.subscripts.len() - 1];
                // Neighbouring rows get their turn in other iterations.
                let lead = |pair: (&Value, &Value)| match pair {
                    (Value::Int(a), Value::Int(b)) if a.mentions(outer.counter) && outer.step == 1 => {
                        Some((a.clone() - b.clone()).as_constant()? * a.slope(outer.counter).unwrap_or(0))
                    }
                    (a, b) => (a == b).then_some(0),
                };
                let lead = |other: &Element| match other.variable == element.variable {
                    true => row.iter().zip(&other.subscripts).map(lead).sum::<Option<i128>>(),
                    false => None,
                };
                match rows.iter_mut().find_map(|other| Some((lead(other)?, other))) {
                    Some((1.., other)) => *other = element,
                    None if scop.region.variable(element.variable).storage != Storage::Added
                        && row.iter().any(|subscript| subscript.moves_with(outer.counter)) =>
                    {
                        rows.push(element)
                    }
                    _ => {}
                }
            }
            _ => is_certain &= !value.branches(),
        });
    }
    is_certain.then_some(rows)
}

/// Whether the statements of `inner` read `variable`, and each of their loops moves on through it.
fn is_input(scop: &Scop, inner: &For, variable: VarId) -> bool {
    let bodies = inner.instances().into_iter().map(|one| &scop.statement(one.statement).body);
    let own = Vec::from_iter(
        bodies.flat_map(Body::accesses).map(|one| one.0).filter(|one| one.variable == variable),
    );
    let moves_on = |access: &&Access| {
        let has = |at, one: &Subscript| matches!(one, Subscript::Affine(value) if value.involves_dims(Dim::In, at, 1) == Ok(true));
        let moves = |at| access.subscripts.iter().any(|one| has(at, one));
        (0..access.relation.dim(Dim::In).unwrap_or(0)).all(moves)
    };
    own.iter().any(|access| access.kind.reads()) && own.iter().all(moves_on)
}

/// Each address is that of an element which a later iteration of `outer` uses.
fn fetches(Context { scop, ids, .. }: &Context, outer: &For, around: CounterId) -> Option<Vec<Node>> {
    let [Node::For(inner @ For { run: Run::Simd, step: 1, .. })] = &outer.body[..] else { return None };
    let width = inner.first.most_below(&inner.last)? + 1;
    if outer.run != Run::InOrder || [&inner.first, &inner.last].iter().any(|end| end.mentions(outer.counter))
    {
        return None;
    }
    let [mut narrow, mut wide] = [const { Vec::new() }; 2];
    for element in leading_rows(scop, outer, inner)? {
        let bytes = i128::from(scop.region.variable(element.variable).element.size()?);
        let fetch = [fetch(address(element))];
        let at = |column: Int| Node::at(&fetch, inner.counter, &Int::least([column, inner.last.clone()]));
        // A strip that the loop around comes back to is in the cache.
        if width * bytes <= NARROW && inner.first.mentions(around) {
            let lines =
                (0..width * bytes).step_by(LINE as usize).map(|offset| inner.first.clone() + offset / bytes);
            narrow.extend(lines.chain([inner.last.clone()]).flat_map(at));
        } else if (NARROW + 1..=WIDEST).contains(&(width * bytes))
            && inner.first.as_constant().is_none()
            && is_input(scop, inner, element.variable)
        {
            let (column, step) = (ids.counter(), LINE / bytes);
            let lines = For::new(
                column,
                "ahead",
                inner.first.clone(),
                inner.last.clone() + (step - 1),
                at(column.int()),
            );
            wide.push(Node::For(For { step, ..lines }));
        }
    }
    let each = [narrow, wide].into_iter().zip(AHEAD).flat_map(|(nodes, ahead)| {
        let later = outer.counter.int() + (ahead / outer.step).max(1) * outer.step;
        let exists = inner.runs().and(For { first: later.clone(), ..outer.around(Vec::new()) }.runs());
        let is_long = outer.first.most_below(&outer.last).is_none_or(|rows| rows >= LONG * ahead);
        match is_long && (1..=MOST).contains(&nodes.len()) {
            true => Node::guarded(exists, Node::at(&nodes, outer.counter, &later), Vec::new()),
            false => Vec::new(),
        }
    });
    Some(each.collect())
}
