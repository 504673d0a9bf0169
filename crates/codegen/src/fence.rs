//! Keeps gcc from reordering the loops whose dependences or costs it misjudges.
//!
//! gcc 12 takes a subscript such as `i + j` to have distance 0 in `j` when two accesses share it. At `-O3`
//! it then unrolls and jams `i` across `a[i][i + j] += a[i + 2][i + j]`, which is wrong. Skewing and
//! inlining both produce such subscripts where the source has none.

use scopc_sched::Run;

use crate::{For, Node, Value};

/// Puts a fence at the start of each of those loops.
pub fn run(nodes: &mut [Node]) {
    let mut fence = |node: &mut Node| match node {
        Node::For(outer) if is_needed(outer) || is_around_columns(outer) => outer.body.insert(0, Node::Fence),
        _ => {}
    };
    nodes.iter_mut().for_each(|node| node.each_mut(&mut fence));
}

/// Whether `outer` may carry a dependence on an array that has a subscript in its counter and a deeper one.
fn is_needed(outer: &For) -> bool {
    if outer.run != Run::InOrder {
        return false;
    }
    let mut deeper = Vec::new();
    for node in &outer.body {
        node.each(&mut |node| {
            deeper.extend(if let Node::For(inner) = node { Some(inner.counter) } else { None })
        });
    }
    let is_skewed = |subscript: &Value| {
        matches!(subscript, Value::Int(int)
            if int.mentions(outer.counter) && deeper.iter().any(|counter| int.mentions(*counter)))
    };
    let written = outer.written();
    let mut found = false;
    let mut visit = |value: &Value| {
        found |= matches!(value, Value::Element(element)
            if written.contains(&element.variable) && element.subscripts.iter().any(is_skewed));
    };
    outer.body.iter().for_each(|node| node.walk(&mut visit));
    found
}

/// Whether `outer` moves along the rows of an array whose columns its vector loop reads. Jammed, those reads would be
/// loads of whole rows and hundreds of shuffles.
fn is_around_columns(outer: &For) -> bool {
    let (Run::InOrder, [node @ Node::For(For { counter, run: Run::Simd, .. })]) =
        (outer.run, &outer.body[..])
    else {
        return false;
    };
    let has = |subscript: &Value, counter| matches!(subscript, Value::Int(int) if int.mentions(counter));
    let mut found = false;
    node.walk(&mut |value| {
        if let Value::Element(element) = value
            && let [rows @ .., column] = &element.subscripts[..]
        {
            found |= has(column, outer.counter) && rows.iter().any(|row| has(row, *counter));
        }
    });
    found
}
