//! Unroll-and-jam, by the factors that the schedule gives.

use scopc_codegen::{Atom, Condition, CounterId, For, Instance, Int, Node, Relation};
use scopc_sched::Run;

use crate::pass::Context;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    *nodes = list(context, std::mem::take(nodes));
}

fn list(context: &Context, nodes: Vec<Node>) -> Vec<Node> {
    let each = |node| match node {
        Node::For(outer) if let Some(nodes) = triangle(context, &outer) => nodes,
        Node::For(outer) => match nest(&outer).filter(|(loops, instance)| !has_triangle(loops, instance)) {
            Some((loops, instance)) => jammed(&loops, instance, vec![Vec::new()]),
            None => vec![Node::For(For { body: list(context, outer.body), ..outer })],
        },
        Node::If { condition, then, otherwise } => {
            vec![Node::If { condition, then: list(context, then), otherwise: list(context, otherwise) }]
        }
        Node::Block(body) => vec![Node::Block(list(context, body))],
        other => vec![other],
    };
    nodes.into_iter().flat_map(each).collect()
}

/// Jams the part of the inner loops that some iterations of `outer` have in common, where one end of those moves with it. The
/// corner that is left runs as it did, with the other statements of `outer`.
fn triangle(context: &Context, outer: &For) -> Option<Vec<Node>> {
    let at = outer.body.iter().position(Node::has_loop)?;
    let Node::For(inner) = &outer.body[at] else { return None };
    let [Node::Instance(instance)] = &inner.body[..] else { return None };
    let counter = outer.counter;
    let factor = instance.jam.iter().find(|jam| jam.0 == counter)?.1;
    // The inner loop starts beyond the outer counter, or ends before it.
    let is_after = match outer.body.len() {
        1 => has_triangle(&[outer, inner], instance).then(|| inner.first.mentions(counter))?,
        _ => *context.triangles.get(&instance.statement)?,
    };
    let is_plain = (is_after || !inner.first.mentions(counter))
        && (outer.run, outer.step, inner.step) == (Run::InOrder, 1, 1)
        && outer.body.iter().all(|node| matches!(node, Node::For(_) | Node::Instance(_) | Node::If { .. }))
        && !outer.body[at + 1..].iter().any(Node::has_loop)
        && [&inner.first, &inner.last].iter().all(|end| end.rises_with(counter));
    if !is_plain {
        return None;
    }
    let moved = |end: &Int, by: i128| end.at(counter, &(counter.int() + by));
    let latest = moved(&inner.first, factor - 1);
    let is_even = match is_after {
        true => Condition::compare(inner.last.clone(), Relation::Equal, moved(&inner.last, factor - 1))
            .and(Condition::compare(inner.last.clone(), Relation::AtLeast, latest.clone() - 1)),
        false => Condition::compare(inner.last.clone(), Relation::AtLeast, inner.first.clone() - 1),
    };

    let row = |offset: i128, first: Int, last: Int| {
        let mut body = Node::at(&outer.body, counter, &(counter.int() + offset));
        if let Some(Node::For(own)) = body.iter_mut().find(|node| node.has_loop()) {
            (own.first, own.last, own.run) = (first, last, Run::InOrder);
        }
        Node::Block(body)
    };
    let corner = (0..factor).map(|offset| match is_after {
        true => row(offset, moved(&inner.first, offset), latest.clone() - 1),
        false => row(offset, inner.last.clone() + 1, moved(&inner.last, offset)),
    });
    let common = For { first: latest.clone(), ..inner.clone() };
    let copies = (0..factor).map(|offset| vec![(counter, offset)]).collect();
    let mut parts = [jammed(&[&common], instance, copies), corner.collect()];
    parts.rotate_left(usize::from(is_after));
    let own = context.ids.counter();
    let rows = Node::at(&outer.body, counter, &own.int());
    let plain = For::new(own, outer.stem.clone(), counter.int(), counter.int() + (factor - 1), rows);
    let group = Node::guarded(is_even, parts.concat(), vec![Node::For(plain)]);
    Some(outer.in_groups(factor, group, || outer.body.clone()))
}

/// Whether one end of the innermost of these `loops` grows with the loop around it and never levels off, and only that loop is to be
/// jammed.
fn has_triangle(loops: &[&For], instance: &Instance) -> bool {
    let [.., outer, inner] = loops else { return false };
    let ends = [&inner.first, &inner.last].into_iter().filter(|end| end.mentions(outer.counter));
    matches!(instance.jam[..], [(only, _)] if only == outer.counter)
        && matches!(Vec::from_iter(ends)[..], [end] if end.rises_with(outer.counter))
        && evenness(outer, &[inner]).is_none()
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

/// `copies` holds, for each copy of the body so far, what is added to each counter.
fn jammed(loops: &[&For], instance: &Instance, copies: Vec<Vec<(CounterId, i128)>>) -> Vec<Node> {
    let Some((outer, inside)) = loops.split_first() else {
        let copy = |offsets: &Vec<(CounterId, i128)>| {
            Node::substituted(&instance.body, &|atom| {
                let (_, offset) = offsets.iter().find(|(counter, _)| *atom == Atom::Counter(*counter))?;
                Some(Int::from(atom.clone()) + *offset)
            })
        };
        // Copies that differ in another loop may meet.
        let are_apart = copies[0].iter().all(|(counter, _)| instance.unaliased_in.contains(counter));
        let unaliased_in = if are_apart { instance.unaliased_in.clone() } else { Vec::new() };
        let body = copies.iter().flat_map(copy).collect();
        return vec![Node::Instance(Instance { body, jam: Vec::new(), unaliased_in, ..*instance })];
    };
    let For { counter, step, run, .. } = **outer;
    let factor = instance.jam.iter().find(|jam| jam.0 == counter).map(|jam| jam.1);
    let factor = factor.filter(|_| !inside.is_empty() && run == Run::InOrder);
    let Some((factor, is_even)) = factor.and_then(|factor| Some((factor, evenness(outer, inside)?))) else {
        return vec![Node::For(outer.around(jammed(inside, instance, copies)))];
    };

    let more = copies
        .iter()
        .flat_map(|copy| (0..factor).map(move |at| [&copy[..], &[(counter, at * step)]].concat()));
    let body = jammed(inside, instance, more.collect());
    let single = || jammed(inside, instance, copies);
    if is_even == Condition::Always(true) {
        return outer.in_groups(factor, body, single);
    }
    Node::guarded(
        is_even,
        outer.in_groups(factor, body, single.clone()),
        vec![Node::For(outer.around(single()))],
    )
}

/// When the loops `inside` have the same ends in all iterations of `outer`, as in the tiles away from a diagonal.
fn evenness(outer: &For, inside: &[&For]) -> Option<Condition> {
    let mut all = Condition::Always(true);
    for end in inside.iter().flat_map(|inner| [&inner.first, &inner.last]) {
        if end.mentions(outer.counter) {
            // It is monotonic, so equal at both ends of the loop is equal all along it.
            if !end.levels_off(outer.counter) || inside.iter().any(|inner| end.mentions(inner.counter)) {
                return None;
            }
            let at = |value: &Int| end.at(outer.counter, value);
            all = all.and(Condition::compare(at(&outer.first), Relation::Equal, at(&outer.last)));
        }
    }
    Some(all)
}
