//! Gives running sums vectors, as OpenMP's scans.
//!
//! In `y[i] = y[i - 1] + x[i]`, and in `sum += x[i]; y[i] = sum;`, the sum moves to a temporary. gcc adds up each vector of
//! terms in a few steps. Integers are summed unsigned, so that no order overflows.

use scopc_codegen::{Definition, Element, For, Instance, Node, Pragma, Ty, Value};
use scopc_frontend::BinaryOp;
use scopc_sched::Run;
use scopc_scop::passes::free_type;

use crate::pass::Context;
use crate::registers::{Use, Uses, is_plain};
use crate::sweep::step;

/// The fewest iterations that the loop must be able to have.
const LONG: i128 = 32;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    if context.has_pragmas && !context.running_sums.is_empty() {
        nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| scanned(context, inner)));
    }
}

/// `target = earlier + term`, or the same with `-`.
struct Update {
    target: Element,
    earlier: Value,
    op: BinaryOp,
    term: Value,
}

impl Update {
    fn of(instance: &Instance, inner: &For) -> Option<Update> {
        use BinaryOp::{Add, Sub};
        let [Node::Do(Value::Assign(op, place, value))] = &instance.body[..] else { return None };
        let Value::Element(target) = &**place else { return None };
        let earlier = (**place).clone().at(inner.counter, &(inner.counter.int() - 1));
        let (op, a, b) = match (op, &**value) {
            (Some(op), _) => (*op, place, value),
            (None, Value::Binary(op, a, b)) => (*op, a, b),
            _ => return None,
        };
        let term = match op {
            Add | Sub if **a == earlier => b,
            Add if **b == earlier => a,
            _ => return None,
        };
        Some(Update { target: target.clone(), earlier, op, term: (**term).clone() })
    }
}

fn are_rows_apart(a: &Use, b: &Use) -> bool {
    let (Some(a), Some(b)) = (a.subscripts(), b.subscripts()) else { return false };
    a.into_iter()
        .zip(b)
        .rev()
        .skip(1)
        .any(|(a, b)| (a - b).as_constant().is_some_and(|distance| distance != 0))
}

/// Whether no iteration of `inner` with this `body` touches what another writes.
fn is_parallel(body: &mut [Node], inner: &For) -> bool {
    let uses = Uses::of(body).0;
    uses.iter().filter(|one| one.writes > 0).all(|written| {
        let may_meet =
            |one: &&Use| one.element.variable == written.element.variable && !are_rows_apart(one, written);
        uses.iter().filter(may_meet).count() == 1 && step(&written.element, inner.counter) == Some(true)
    })
}

fn scanned(context: &Context, inner: &For) -> Option<Node> {
    let is_short = inner.first.most_below(&inner.last).is_some_and(|distance| distance < LONG);
    if inner.run != Run::InOrder || inner.step != 1 || is_short || !is_plain(&inner.body) {
        return None;
    }
    let instances = inner.instances();
    let at = instances.iter().position(|instance| context.running_sums.contains(&instance.statement))?;
    let Update { target, earlier, op, term } = Update::of(instances[at], inner)?;
    let variable = context.scop.region.variable(target.variable);
    let (place, ty) = (Value::Element(target), variable.element.scalar()?);
    let total = context.ids.temporary();
    let sum = Value::Temporary(total).cast(ty);

    let is_scalar = earlier == place;
    let is_inclusive = at == 0;
    let mut users = Vec::from_iter((!is_scalar).then(|| Node::assign(place.clone(), sum.clone())));
    for (_, user) in instances.iter().enumerate().filter(|one| one.0 != at) {
        users.push(Node::Block([vec![Node::Origin(user.statement)], user.body.clone()].concat()));
    }
    if is_scalar {
        if Uses::of(&mut users)
            .0
            .iter()
            .any(|one| one.writes > 0 && Some(one.element.variable) == place.owner())
        {
            return None;
        }
        users.iter_mut().for_each(|user| user.replace(&place, &sum));
    }
    let mut parts = [vec![Node::update(Value::Temporary(total), Some(op), term)], users];
    let [terms, used] = parts.each_mut().map(|part| Uses::of(part).0);
    // A term may be the element that its own iteration overwrites. But an exclusive scan takes its terms first.
    let is_written = |id| used.iter().any(|one| one.writes > 0 && one.element.variable == id);
    let has_own_terms =
        terms.iter().all(|one| one.writes == 0 && (is_inclusive || !is_written(one.element.variable)));
    let is_apart =
        !is_scalar || terms.iter().chain(&used).all(|one| Some(one.element.variable) != place.owner());
    let is_at_an_end = is_inclusive || is_scalar && at + 1 == instances.len();
    if !has_own_terms || !is_apart || !is_at_an_end || !is_parallel(&mut parts.concat(), inner) {
        return None;
    }

    parts.rotate_left(usize::from(!is_inclusive));
    let [first, second] = parts.map(Node::Block);
    let body = vec![Node::Origin(instances[at].statement), first, Node::Scan { total, is_inclusive }, second];
    let start = Definition::temporary(total, variable.stem(), Ty::from(free_type(ty)), Some(earlier)).node();
    let mut nodes = Node::at(&[start], inner.counter, &inner.first);
    nodes.push(Node::For(For { pragma: Some(Pragma::Scan(total).into()), ..inner.around(body) }));
    nodes.extend(is_scalar.then(|| Node::assign(place, sum)));
    Some(Node::Block(Node::guarded(inner.runs(), nodes, Vec::new())))
}
