//! Tells nvcc how far to unroll each loop of a kernel.

use scopc_codegen::{For, Node, Pragma};

use super::mapping::Mapping;

/// The most copies of a statement that unrolling a chunk makes.
const MOST_COPIES: i64 = 512;

/// The most iterations of a chunk or of a copy that are unrolled.
const MOST_ITERATIONS: i64 = 16;

pub fn run(mapping: &Mapping, has_reductions: bool, nodes: &mut [Node]) {
    let mut mark = |node: &mut Node| {
        if let Node::For(inner) = node {
            inner.pragma = pragma(mapping, has_reductions, inner).map(Box::new);
        }
    };
    nodes.iter_mut().for_each(|node| node.each_mut(&mut mark));
}

fn pragma(Mapping { at, shape, .. }: &Mapping, has_reductions: bool, inner: &For) -> Option<Pragma> {
    let is_within = inner.counter == at.within;
    let count = match inner.counter {
        // That turns a thread's arrays into registers.
        counter if at.output.contains(&counter) => {
            return shape.is_unrolled().then_some(Pragma::Unroll(None));
        }
        _ if is_within && inner.last.as_constant().is_some() => {
            (MOST_COPIES / shape.points()).clamp(1, MOST_ITERATIONS)
        }
        _ if is_within && shape.points() > 1 => 1,
        counter if counter == at.round => MOST_ITERATIONS,
        // These loops seldom have a second iteration.
        counter if (at.origin.contains(&counter) || counter == at.chunk) && !has_reductions => 1,
        _ => return None,
    };
    Some(Pragma::Unroll(Some(count)))
}
