//! Gives an innermost loop a version for the case that its run-time strides are 1, and one for a window's step of 2.
//!
//! gcc makes the first for the source, but neither for new loops nor for loads under a condition, as at the edge of an image.

use std::collections::BTreeMap;

use scopc_codegen::{Atom, Condition, CounterId, Element, For, Node, Relation, Value};
use scopc_frontend::{Layout, Region, VarId};
use scopc_sched::Run;

use crate::pass::Context;

/// The parameter that `counter` moves `element` by, if there is one, and whether it may be the step of a window.
fn stride(region: &Region, element: &Element, counter: CounterId) -> Option<(VarId, bool)> {
    let (strides, steps) = match (&region.variable(element.variable).layout, &element.subscripts[..]) {
        (Layout::Strided { strides, steps, .. }, _) => (strides, &steps[..]),
        // Its rows may well have one element.
        (Layout::Flat { pitches, .. }, [_, Value::Int(column)]) if *column == 0.into() => (pitches, &[][..]),
        _ => return None,
    };
    let moves = |subscript: &Value| matches!(subscript, Value::Int(int) if int.mentions(counter));
    let at = element.subscripts.iter().take(strides.len()).position(moves)?;
    match (&strides[at].terms[..], strides[at].constant) {
        ([(id, 1)], 0) => Some((*id, steps.contains(&at))),
        _ => None,
    }
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| versions(&context.scop.region, inner)));
}

fn versions(region: &Region, inner: &For) -> Option<Node> {
    if !matches!(inner.run, Run::Simd | Run::SimdReduction | Run::InOrder)
        || inner.body.iter().any(Node::has_loop)
    {
        return None;
    }
    let mut strides = BTreeMap::new();
    for node in &inner.body {
        node.walk(&mut |value| {
            if let Value::Element(element) = value {
                strides.extend(stride(region, element, inner.counter));
            }
        });
    }
    let sizes: &[i128] = match strides.values().all(|is_step| *is_step) {
        _ if strides.is_empty() => return None,
        true if inner.run == Run::Simd => &[2, 1],
        _ => &[1],
    };
    let version = |otherwise, size: &i128| {
        let is_size =
            |id: &VarId| Condition::compare(Atom::Parameter(*id).into(), Relation::Equal, (*size).into());
        let test = strides.keys().map(is_size).fold(Condition::Always(true), Condition::and);
        // The subscripts keep their text. The compiler simplifies them under the test.
        let mut then = Node::For(inner.clone());
        for id in strides.keys() {
            let constant = Value::int(*size).cast(region.variable(*id).integer());
            then.replace(&Value::Element(Element { variable: *id, subscripts: Vec::new() }), &constant);
        }
        Node::If { condition: Value::Test(test), then: vec![then], otherwise: vec![otherwise] }
    };
    Some(sizes.iter().fold(Node::For(inner.clone()), version))
}
