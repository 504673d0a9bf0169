//! Rewrites the SIMD loop of a sweep so that it has only whole vectors, and stores most of them aligned.
//!
//! The first and the last vector are computed before the others and stored after them. Where they overlap those, they
//! store the same values, since no iteration of a SIMD loop reads what another writes.

use scopc_codegen::{Atom, Condition, Definition, For, Int, Node, Relation, Ty, Value};
use scopc_frontend::{BinaryOp, Scalar};
use scopc_sched::Run;

use crate::bases::MOST_ADDRESSES;
use crate::fetch::address;
use crate::pass::Context;
use crate::slide;
use crate::sweep::Sweep;

/// In a loop with fewer vectors, the next one would wait for the stores that overlap.
const LONG: i128 = 8;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes
        .iter_mut()
        .filter(|_| context.aligns)
        .for_each(|node| node.replace_loops(&|inner| aligned(context, inner)));
}

fn aligned(context: &Context, inner: &For) -> Option<Node> {
    let sweep @ Sweep { ty, lanes, .. } = Sweep::of(context, inner)?;
    let [low, high, start, lane] = [(); 4].map(|()| context.ids.counter());
    let shortest = lanes * if context.weighs_sizes { LONG } else { 1 };
    let is_long = match (inner.last.clone() - inner.first.clone()).as_constant() {
        _ if inner.first.most_below(&inner.last).is_some_and(|distance| distance < shortest) => return None,
        Some(_) => Condition::Always(true),
        None => Condition::compare(high.int(), Relation::AtLeast, low.int() + shortest),
    };
    let ends = vec![
        Node::Bind { counter: low, stem: "low".into(), value: inner.first.clone() },
        Node::Bind { counter: high, stem: "high".into(), value: inner.last.clone() },
    ];
    // The ends would cost more in addresses than aligned stores save.
    if sweep.rows(inner.counter) > MOST_ADDRESSES {
        let slid = slide::vectors(context, inner, &sweep, low, &high.int())?;
        let rest = For { first: low.int(), last: high.int(), ..inner.clone() };
        return Some(Node::Block([ends, vec![slid, Node::For(rest)]].concat()));
    }
    let vector = |from: &Int, nodes: &[Node]| {
        let body = Node::at(nodes, inner.counter, &(from.clone() + lane.int()));
        Node::For(For { run: Run::Simd, ..For::new(lane, "lane", 0.into(), (lanes - 1).into(), body) })
    };
    let mut before = Vec::new();
    let mut after = Vec::new();
    for (stem, from) in [("head", low.int()), ("tail", high.int() - (lanes - 1))] {
        let mut body = Vec::from_iter(sweep.locals.iter().map(|id| Node::Declare(*id, Vec::new())));
        let mut saved = Vec::<(&Value, Value)>::new();
        for (place, new) in &sweep.assignments {
            let mut new = Node::assign(place.clone(), new.clone());
            saved.iter().for_each(|(place, copy)| new.replace(place, copy));
            if let (Value::Element(_), Node::Do(Value::Assign(_, target, _))) = (place, &mut new) {
                let end = context.ids.temporary();
                **target = Value::Temporary(end).index(lane.int());
                before.push(Definition::temporary(end, stem, Ty::from(ty).array([lanes]), None).node());
                saved.push((place, (**target).clone()));
            }
            body.push(new);
        }
        before.push(vector(&from, &body));
        after.extend(
            saved.into_iter().map(|(place, copy)| vector(&from, &[Node::assign(place.clone(), copy)])),
        );
    }
    // The middle starts at the first aligned element after the first of the loop.
    let position = Value::binary(BinaryOp::Div, address(&sweep.stores[0]), Value::int(i128::from(ty.size())));
    let excess = Value::binary(BinaryOp::Rem, position, Value::int(lanes)).cast(Scalar::Long);
    before.push(Node::Bind { counter: start, stem: "aligned".into(), value: low.int() + lanes });
    before.extend(Node::at(
        &[Node::update(Value::Int(start.int()), Some(BinaryOp::Sub), excess)],
        inner.counter,
        &low.int(),
    ));
    before.extend(slide::vectors(context, inner, &sweep, start, &high.int()));

    let count = Int::from(Atom::Quotient(high.int() - start.int(), lanes)) * lanes;
    let middle = For { first: start.int(), last: start.int() + count - 1, ..inner.clone() };
    let long = [before, vec![Node::For(middle)], after].concat();
    Some(Node::Block([ends, Node::guarded(is_long, long, vec![Node::For(inner.clone())])].concat()))
}
