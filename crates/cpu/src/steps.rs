//! Gives a step of 1 to each loop whose step is no power of two.
//!
//! gcc 12 can miscount the iterations of such a loop if it runs once, and then never leaves it.

use scopc_codegen::{Atom, Int, Node};

pub fn run(node: &mut Node) {
    if let Node::For(inner) = node
        && inner.step.count_ones() > 1
    {
        let (counter, first, step) = (Atom::Counter(inner.depth), inner.first.clone(), inner.step);
        let value = first.clone() + Int::from(counter.clone()) * step;
        inner.body = Node::substituted(&inner.body, &|atom| (*atom == counter).then(|| value.clone()));
        (inner.first, inner.last, inner.step) = (0.into(), (inner.last.clone() - first).over(step), 1);
    }
    node.parts_mut().1.into_iter().for_each(run);
}
