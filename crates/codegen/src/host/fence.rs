//! Keeps gcc from reordering the loops whose dependences or costs it misjudges.
//!
//! gcc 12 takes a subscript such as `i + j` to have distance 0 in `j` when two accesses share it. At `-O3`
//! it then unrolls and jams `i` across `a[i][i + j] += a[i + 2][i + j]`, which is wrong. Skewing and
//! inlining both produce such subscripts where the source has none.

use scopc_frontend::VarId;
use scopc_sched::Run;

use crate::{Dialect, For, Node, Printer, Value};

/// An empty `asm` costs no instruction, and gcc moves no loop across one.
pub const FENCE: &str = "__asm__ volatile(\"\")";

/// C with those fences.
pub struct Fenced;

impl Dialect for Fenced {
    fn enter(&self, printer: &mut Printer, inner: &For, _: bool) {
        if is_needed(inner) || is_around_columns(inner) {
            printer.line(format!("{FENCE};"));
        }
    }
}

/// Whether `outer` may carry a dependence on an array that has a subscript in its counter and a deeper one.
fn is_needed(outer: &For) -> bool {
    if outer.run != Run::InOrder {
        return false;
    }
    let mut deeper = Vec::new();
    outer.body.iter().for_each(|node| add_depths(node, &mut deeper));
    let is_skewed = |subscript: &Value| {
        matches!(subscript, Value::Int(int)
            if int.mentions(outer.depth) && deeper.iter().any(|depth| int.mentions(*depth)))
    };
    let (mut skewed, mut written) = (Vec::<VarId>::new(), Vec::new());
    let mut visit = |value: &Value| {
        if let Value::Element(element) = value
            && element.subscripts.iter().any(is_skewed)
        {
            skewed.push(element.variable);
        }
        written.extend(value.target().and_then(Value::owner));
    };
    outer.body.iter().for_each(|node| node.walk(&mut visit));
    skewed.iter().any(|id| written.contains(id))
}

/// Whether `outer` moves along the rows of an array whose columns its vector loop reads. Jammed, those reads would be
/// loads of whole rows and hundreds of shuffles.
fn is_around_columns(outer: &For) -> bool {
    let (Run::InOrder, [node @ Node::For(For { depth, run: Run::Simd, .. })]) = (outer.run, &outer.body[..])
    else {
        return false;
    };
    let has = |subscript: &Value, depth| matches!(subscript, Value::Int(int) if int.mentions(depth));
    let mut found = false;
    node.walk(&mut |value| {
        if let Value::Element(element) = value
            && let [rows @ .., column] = &element.subscripts[..]
        {
            found |= has(column, outer.depth) && rows.iter().any(|row| has(row, *depth));
        }
    });
    found
}

fn add_depths(node: &Node, depths: &mut Vec<usize>) {
    if let Node::For(inner) = node
        && !depths.contains(&inner.depth)
    {
        depths.push(inner.depth);
    }
    node.parts().1.into_iter().for_each(|child| add_depths(child, depths));
}
