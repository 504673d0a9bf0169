//! Gives an innermost loop a second version for the case that its run-time strides are 1.
//!
//! gcc does that for the source, but neither for new loops nor for loads under a condition, as at the edge of an image.

use std::collections::BTreeSet;

use scopc_codegen::{Atom, Condition, Element, For, Int, Node, Relation, Value};
use scopc_frontend::{Layout, Region};
use scopc_sched::Run;

/// The stride that the counter at `depth` moves `element` by, if that is known only at run time.
fn stride(region: &Region, element: &Element, depth: usize) -> Option<Int> {
    let strides = match (&region.variable(element.variable).layout, &element.subscripts[..]) {
        (Layout::Strided { strides, .. }, _) => strides,
        // Its rows may well have one element.
        (Layout::Flat { pitches, .. }, [_, Value::Int(column)]) if *column == 0.into() => pitches,
        _ => return None,
    };
    let moves = |subscript: &Value| {
        let still = |atom: &Atom| (*atom == Atom::Counter(depth)).then(|| 0.into());
        matches!(subscript, Value::Int(int) if int.substituted(&still) != *int)
    };
    let (_, stride) = element.subscripts.iter().zip(strides).find(|pair| moves(pair.0))?;
    (matches!(stride.terms[..], [(_, 1)]) && stride.constant == 0).then(|| stride.into())
}

fn has_loop(node: &Node) -> bool {
    matches!(node, Node::For(_) | Node::While(_)) || node.parts().1.into_iter().any(has_loop)
}

pub fn run(region: &Region, node: &mut Node) {
    let (&Node::For(For { depth, run: Run::Simd | Run::SimdReduction | Run::InOrder, .. }), false) =
        (&*node, node.parts().1.into_iter().any(has_loop))
    else {
        return node.parts_mut().1.into_iter().for_each(|inner| run(region, inner));
    };
    let mut strides = BTreeSet::new();
    node.walk(&mut |value| {
        if let Value::Element(element) = value {
            strides.extend(stride(region, element, depth));
        }
    });
    let tests = strides.into_iter().map(|stride| Condition::compare(stride, Relation::Equal, 1.into()));
    if let Some(condition) = tests.reduce(Condition::and).map(Value::Test) {
        *node = Node::If { condition, then: vec![node.clone()], otherwise: vec![node.clone()] };
    }
}
