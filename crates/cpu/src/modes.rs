//! Gives a SIMD loop a version for each way that a choice goes which stays the same all through it.
//!
//! A `switch` on the kind of an activation function is one. gcc takes only the first few tests of such a chain out of a
//! loop, and a call in one arm keeps it from making vectors of the others.

use scopc_codegen::{For, Instance, Node, Value};
use scopc_frontend::lowering;
use scopc_sched::Run;

use crate::invariant::Invariants;
use crate::pass::Context;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| versions(context, inner)));
}

fn versions(context: &Context, inner: &For) -> Option<Node> {
    if inner.run != Run::Simd || inner.instances().is_empty() {
        return None;
    }
    if let [Node::Instance(instance)] = &inner.body[..]
        && let Some(choice) = chosen(context, inner, instance, &instance.body)
    {
        // The tests may load, so they run only if the loop does.
        return Some(Node::Block(Node::guarded(inner.runs(), vec![choice], Vec::new())));
    }
    has_call(context, &inner.body, &Invariants::of(inner))
        .then(|| Node::For(For { run: Run::InOrder, ..inner.clone() }))
}

/// `body` as a choice between loops like `inner`, if it is all one choice that stays the same.
fn chosen(context: &Context, inner: &For, instance: &Instance, body: &[Node]) -> Option<Node> {
    let invariants = Invariants::of(inner);
    let arm = |body: &[Node]| {
        let own = || {
            let instance = Instance { body: body.to_vec(), ..instance.clone() };
            let run = if has_call(context, body, &invariants) { Run::InOrder } else { inner.run };
            Node::For(For { run, ..inner.around(vec![Node::Instance(instance)]) })
        };
        Vec::from_iter((!body.is_empty()).then(|| chosen(context, inner, instance, body).unwrap_or_else(own)))
    };
    match body {
        [Node::Block(inside)] => chosen(context, inner, instance, inside),
        [Node::If { condition, then, otherwise }] if invariants.has(condition, true) => {
            Some(Node::If { condition: condition.clone(), then: arm(then), otherwise: arm(otherwise) })
        }
        _ => None,
    }
}

/// Whether `body` has a call that neither leaves the loop nor has vectors.
fn has_call(context: &Context, body: &[Node], invariants: &Invariants) -> bool {
    let mut found = false;
    let mut visit = |value: &Value| {
        found |= matches!(value, Value::Call(name, _)
            if !lowering(name).has_vectors(context.reassociates) && !invariants.has(value, false));
    };
    body.iter().for_each(|node| node.walk(&mut visit));
    found
}
