//! Gives a vector loop a second version for the case that a run-time stride is 1.
//!
//! Compilers do that themselves for plain loads, but not for those under a condition, as at the padded edge of an image.

use scopc_codegen::{Atom, Condition, Element, For, Int, Node, Relation, Value};
use scopc_frontend::{Layout, Region};
use scopc_sched::Run;

/// The stride that the counter at `depth` moves `element` by, if that is known only at run time.
fn stride(region: &Region, element: &Element, depth: usize) -> Option<Int> {
    let Layout::Strided { strides, .. } = &region.variable(element.variable).layout else { return None };
    let moves = |subscript: &Value| {
        let still = |atom: &Atom| (*atom == Atom::Counter(depth)).then(|| 0.into());
        matches!(subscript, Value::Int(int) if int.substituted(&still) != *int)
    };
    let (_, stride) = element.subscripts.iter().zip(strides).find(|pair| moves(pair.0))?;
    (matches!(stride.terms[..], [(_, 1)]) && stride.constant == 0).then(|| stride.into())
}

pub fn run(region: &Region, node: &mut Node) {
    let Node::For(For { run: Run::Simd, depth, .. }) = *node else {
        return node.parts_mut().1.into_iter().for_each(|inner| run(region, inner));
    };
    let mut found = None;
    node.walk(&mut |value| {
        let Value::Conditional(_, a, b) = value else { return };
        for side in [a, b] {
            side.walk(&mut |part| {
                if let Value::Element(element) = part {
                    found = found.take().or_else(|| stride(region, element, depth));
                }
            });
        }
    });
    if let Some(stride) = found {
        let condition = Value::Test(Condition::compare(stride, Relation::Equal, 1.into()));
        *node = Node::If { condition, then: vec![node.clone()], otherwise: vec![node.clone()] };
    }
}
