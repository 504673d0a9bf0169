//! Unrolls a loop by the factor that the user has chosen.

use crate::{For, Int, Node};

pub(super) fn unrolled(mut inner: For, factor: i128) -> Vec<Node> {
    let mut body = std::mem::take(&mut inner.body);
    // What holds for one instance in each iteration need not hold for several.
    let mut forget = |node: &mut Node| {
        if let Node::Instance(instance) = node {
            instance.unaliased_in.clear();
        }
    };
    body.iter_mut().for_each(|node| node.each_mut(&mut forget));
    let declares =
        !body.iter().all(|node| matches!(node, Node::Instance(_) | Node::For(_) | Node::If { .. }));
    let copies = |first: Int, count: i128| {
        let each = (0..count).map(|at| Node::at(&body, inner.counter, &(first.clone() + at * inner.step)));
        Vec::from_iter(each.flat_map(|copy| if declares { vec![Node::Block(copy)] } else { copy }))
    };
    let count =
        (inner.last.clone() - inner.first.clone()).as_constant().map(|span| span.div_euclid(inner.step) + 1);
    match count {
        Some(count) if count <= factor => copies(inner.first.clone(), count),
        _ => inner.in_groups(factor, copies(inner.counter.int(), factor), || body.clone()),
    }
}
