//! Unroll-and-jam, by the factors that the schedule gives.

use scopc_codegen::{Atom, For, Instance, Int, Node};
use scopc_sched::Run;

pub fn run(nodes: Vec<Node>) -> Vec<Node> {
    let each = |node| match node {
        Node::For(outer) => match nest(&outer) {
            Some((loops, instance)) => jammed(&loops, instance, vec![Vec::new()]),
            None => vec![Node::For(For { body: run(outer.body), ..outer })],
        },
        Node::If { condition, then, otherwise } => {
            vec![Node::If { condition, then: run(then), otherwise: run(otherwise) }]
        }
        Node::Block(body) => vec![Node::Block(run(body))],
        other => vec![other],
    };
    nodes.into_iter().flat_map(each).collect()
}

/// The loops from `outer` inwards, if they are a perfect nest around one instance.
fn nest(outer: &For) -> Option<(Vec<&For>, &Instance)> {
    let mut loops = vec![outer];
    loop {
        match &loops[loops.len() - 1].body[..] {
            [Node::For(inner)] => loops.push(inner),
            [Node::Instance(instance)] => return Some((loops, instance)),
            _ => return None,
        }
    }
}

/// `copies` holds, for each copy of the body so far, what is added to the counter at each depth.
fn jammed(loops: &[&For], instance: &Instance, copies: Vec<Vec<(usize, i128)>>) -> Vec<Node> {
    let Some((outer, inside)) = loops.split_first() else {
        let copy = |offsets: &Vec<(usize, i128)>| {
            Node::substituted(&instance.body, &|atom| {
                let (_, offset) = offsets.iter().find(|(depth, _)| *atom == Atom::Counter(*depth))?;
                Some(Int::from(atom.clone()) + *offset)
            })
        };
        // Copies that differ in a loop outside `unaliased_from` may meet.
        let is_covered = |from: &usize| copies[0].iter().all(|(depth, _)| depth >= from);
        let unaliased_from = instance.unaliased_from.filter(is_covered);
        let body = copies.iter().flat_map(copy).collect();
        return vec![Node::Instance(Instance { body, jam: Vec::new(), unaliased_from, ..*instance })];
    };
    let For { depth, step, run, .. } = **outer;
    let with = |first: Int, last: Int, step, body| {
        Node::For(For { depth, stem: outer.stem.clone(), first, last, step, run, body })
    };
    let is_rectangular =
        inside.iter().all(|inner| !inner.first.mentions(depth) && !inner.last.mentions(depth));
    let factor = instance.jam.iter().find(|jam| jam.0 == depth).map(|jam| jam.1);
    let (first, last) = (outer.first.clone(), outer.last.clone());
    let Some(factor) = factor.filter(|_| is_rectangular && !inside.is_empty() && run == Run::InOrder) else {
        return vec![with(first, last, step, jammed(inside, instance, copies))];
    };

    let more =
        copies.iter().flat_map(|copy| (0..factor).map(move |at| [&copy[..], &[(depth, at * step)]].concat()));
    let body = jammed(inside, instance, more.collect());
    let mut nodes = vec![with(first.clone(), last.clone() - (factor - 1) * step, factor * step, body)];
    // In an empty loop the quotient rounds up, so that `rest` is past `last` as well.
    let groups = Int::from(Atom::Quotient(last.clone() - first.clone() + step, factor * step));
    let rest = first + groups * (factor * step);
    if (last.clone() - rest.clone()).as_constant().is_none_or(|left| left >= 0) {
        nodes.push(with(rest, last, step, jammed(inside, instance, copies)));
    }
    nodes
}
