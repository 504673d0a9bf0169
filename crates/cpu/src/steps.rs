//! Gives a step of 1 to each loop whose step is no power of two.
//!
//! gcc 12 can miscount the iterations of such a loop if it runs once, and then never leaves it.

use scopc_codegen::Node;

use crate::pass::Context;

pub fn run(_: &Context, nodes: &mut Vec<Node>) {
    let mut normalise = |node: &mut Node| {
        if let Node::For(inner) = node
            && inner.step.count_ones() > 1
        {
            let first = std::mem::take(&mut inner.first);
            inner.body =
                Node::at(&inner.body, inner.counter, &(first.clone() + inner.counter.int() * inner.step));
            inner.last = (inner.last.clone() - first).over(inner.step);
            inner.step = 1;
        }
    };
    nodes.iter_mut().for_each(|node| node.each_mut(&mut normalise));
}
