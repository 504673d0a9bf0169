//! Keeps what a recurrence has just stored or loaded in registers for the next iterations.
//!
//! In `d[i][j] = f(d[i][j - 1])` each iteration would wait for a load of what the last one stored. The C compiler cannot
//! avoid that where it does not know the length of a row, or that the arrays are apart.

use std::collections::{BTreeMap, BTreeSet};

use scopc_codegen::{Atom, Definition, Element, For, Instance, Int, Node, Ty, Value};
use scopc_frontend::VarId;
use scopc_sched::Run;

use crate::pass::Context;
use crate::registers::{Uses, is_plain};

/// The most elements of one row that are kept, and of all.
const WIDEST: i128 = 4;
const MOST: usize = 16;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| carried(context, inner)));
}

/// The elements of one row by their place, which is higher for those that the loop reaches first.
type Window = BTreeMap<i128, Element>;

/// The windows of `variable`, if all its elements lie at constant distances and move along their rows. Different ones are
/// then different places.
fn windows(uses: &Uses, variable: VarId, inner: &For) -> Option<Vec<Window>> {
    let mut rows = BTreeMap::<Vec<i128>, Window>::new();
    let mut origin = None;
    for usage in uses.0.iter().filter(|usage| usage.element.variable == variable) {
        let own = usage.subscripts().filter(|_| usage.certain && !usage.is_masked)?;
        let (last, outer) = own.split_last()?;
        let sign = last.factor(&Atom::Counter(inner.counter));
        let rest = last.clone() - inner.counter.int() * sign;
        if sign.abs() != 1 || outer.iter().chain([&rest]).any(|int| int.mentions(inner.counter)) {
            return None;
        }
        let origin: &Vec<Int> = origin.get_or_insert(own.clone());
        let mut row: Vec<i128> = own
            .iter()
            .zip(origin)
            .map(|(a, b)| (a.clone() - b.clone()).as_constant())
            .collect::<Option<_>>()?;
        let place = row.pop()? * sign;
        rows.entry(row).or_default().insert(place, usage.element.clone());
    }
    Some(rows.into_values().collect())
}

fn carried(Context { scop, ids, .. }: &Context, inner: &For) -> Option<Node> {
    if inner.run != Run::InOrder
        || inner.step != 1
        || !is_plain(&inner.body)
        || inner.body.iter().any(Node::has_loop)
    {
        return None;
    }
    let mut body = inner.body.clone();
    let uses = Uses::of(&mut body);
    let is_written =
        |element: &Element| uses.0.iter().any(|usage| usage.element == *element && usage.writes > 0);
    let is_close = |window: &Window| {
        let ends = window.keys().next().zip(window.keys().last());
        ends.is_some_and(|(first, last)| {
            (1..WIDEST).contains(&(last - first)) && last - first + 1 == window.len() as i128
        })
    };
    let mut kept = Vec::new();
    for id in BTreeSet::from_iter(inner.written()) {
        if scop.region.variable(id).element.scalar().is_some() {
            let close = Vec::from_iter(windows(&uses, id, inner).into_iter().flatten().filter(is_close));
            if close.iter().any(|window| window.values().any(is_written)) {
                kept.extend(close);
            }
        }
    }
    if !(1..=MOST).contains(&kept.iter().map(Window::len).sum()) {
        return None;
    }

    let [mut before, mut first, mut stores, mut moves] = [const { Vec::new() }; 4];
    for (number, window) in kept.iter().enumerate() {
        let temporaries = ids.temporaries(window.len());
        for (at, element) in window.values().enumerate() {
            let variable = scop.region.variable(element.variable);
            let (place, own) = (Value::Element(element.clone()), Value::Temporary(temporaries[at]));
            let stem = format!("{}_{number}_{at}", variable.stem());
            let load = Definition::temporary(
                temporaries[at],
                stem,
                Ty::Source(variable.element.unqualified()),
                Some(place.clone()),
            );
            match temporaries.get(at + 1) {
                Some(next) => {
                    before.push(load.node());
                    moves.push(Node::assign(own.clone(), Value::Temporary(*next)));
                }
                None => first.push(load.node()),
            }
            body.iter_mut().for_each(|node| node.replace(&place, &own));
            stores.extend(is_written(element).then(|| Node::assign(place, own)));
        }
    }
    // As one instance, it still gets registers for its invariants.
    let body = [first, body, stores, moves].concat();
    let whole = Instance { body, jam: Vec::new(), unaliased_in: Vec::new(), ..*inner.instances()[0] };
    let new = Node::For(inner.around(vec![Node::Instance(whole)]));
    let nodes = [Node::at(&before, inner.counter, &inner.first), vec![new]].concat();
    Some(Node::Block(Node::guarded(inner.runs(), nodes, Vec::new())))
}
