//! Unroll-and-jam, by the factors that the schedule gives.

use scopc_codegen::{Atom, Condition, CounterId, For, Instance, Int, Node, Relation};
use scopc_sched::Run;

use crate::pass::Context;

pub fn run(_: &Context, nodes: &mut Vec<Node>) {
    *nodes = list(std::mem::take(nodes));
}

fn list(nodes: Vec<Node>) -> Vec<Node> {
    let each = |node| match node {
        Node::For(outer) => match nest(&outer) {
            Some((loops, instance)) => jammed(&loops, instance, vec![Vec::new()]),
            None => vec![Node::For(For { body: list(outer.body), ..outer })],
        },
        Node::If { condition, then, otherwise } => {
            vec![Node::If { condition, then: list(then), otherwise: list(otherwise) }]
        }
        Node::Block(body) => vec![Node::Block(list(body))],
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
            let at = |value: &Int| {
                end.substituted(&|atom| (*atom == Atom::Counter(outer.counter)).then(|| value.clone()))
            };
            all = all.and(Condition::compare(at(&outer.first), Relation::Equal, at(&outer.last)));
        }
    }
    Some(all)
}
