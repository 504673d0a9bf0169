//! Gives an innermost loop a second version for the case that its run-time strides are 1.
//!
//! gcc does that for the source, but neither for new loops nor for loads under a condition, as at the edge of an image.

use std::collections::BTreeSet;

use scopc_codegen::{Condition, CounterId, Element, For, Int, Node, Relation, Value};
use scopc_frontend::{Layout, Region};
use scopc_sched::Run;

use crate::pass::Context;

/// The stride that `counter` moves `element` by, if that is known only at run time.
fn stride(region: &Region, element: &Element, counter: CounterId) -> Option<Int> {
    let strides = match (&region.variable(element.variable).layout, &element.subscripts[..]) {
        (Layout::Strided { strides, .. }, _) => strides,
        // Its rows may well have one element.
        (Layout::Flat { pitches, .. }, [_, Value::Int(column)]) if *column == 0.into() => pitches,
        _ => return None,
    };
    let moves = |subscript: &Value| matches!(subscript, Value::Int(int) if int.mentions(counter));
    let (_, stride) = element.subscripts.iter().zip(strides).find(|pair| moves(pair.0))?;
    (matches!(stride.terms[..], [(_, 1)]) && stride.constant == 0).then(|| stride.into())
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| versions(&context.scop.region, inner)));
}

/// Both versions have the same text. The compiler simplifies the first under its test.
fn versions(region: &Region, inner: &For) -> Option<Node> {
    if !matches!(inner.run, Run::Simd | Run::SimdReduction | Run::InOrder)
        || inner.body.iter().any(Node::has_loop)
    {
        return None;
    }
    let mut strides = BTreeSet::new();
    for node in &inner.body {
        node.walk(&mut |value| {
            if let Value::Element(element) = value {
                strides.extend(stride(region, element, inner.counter));
            }
        });
    }
    let tests = strides.into_iter().map(|stride| Condition::compare(stride, Relation::Equal, 1.into()));
    let condition = Value::Test(tests.reduce(Condition::and)?);
    let whole = || vec![Node::For(inner.clone())];
    Some(Node::If { condition, then: whole(), otherwise: whole() })
}
