//! Gives the loads of a wide stencil a few pointers to share.
//!
//! gcc keeps one address for each reference of a vector loop, even where they lie at a constant distance. With more than it has
//! registers, it loads those addresses from the stack in each iteration.

use scopc_codegen::{Definition, Element, For, Int, Node, Ty, Value};
use scopc_frontend::{Extent, Layout, Variable};
use scopc_sched::Run;

use crate::align::step;
use crate::pass::Context;

/// The addresses that fit the registers of x86-64.
const MOST_ADDRESSES: usize = 12;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| node.replace_loops(&|inner| with_bases(context, inner)));
}

/// The elements between two values of each subscript, where that is a constant.
fn strides(variable: &Variable) -> Vec<Option<i128>> {
    let lengths = match &variable.layout {
        Layout::Declared if variable.is_from_outside() => {
            let constant = |length: &Extent| {
                if let Extent::Constant(length) = length { Some(*length as i128) } else { None }
            };
            variable.ty.shape().0.into_iter().skip(1).map(constant).collect()
        }
        Layout::Flat { pitches, wraps: false } => {
            pitches.iter().map(|pitch| Int::from(pitch).as_constant()).collect()
        }
        _ => Vec::new(),
    };
    let mut strides = vec![Some(1)];
    for length in lengths.into_iter().rev() {
        strides.push(strides[strides.len() - 1].zip(length).map(|(inner, length)| inner * length));
    }
    strides
}

/// The elements from `base` to `other`, if that is a constant. `strides` starts with that of the last subscript.
fn distance(base: &Element, other: &Element, strides: &[Option<i128>]) -> Option<i128> {
    let pairs = base.subscripts.iter().zip(&other.subscripts).rev().enumerate();
    let each = pairs.map(|(at, pair)| match pair {
        (Value::Int(from), Value::Int(to)) if from == to => Some(0),
        (Value::Int(from), Value::Int(to)) => {
            Some((to.clone() - from.clone()).as_constant()? * (*strides.get(at)?)?)
        }
        _ => None,
    });
    each.sum::<Option<i128>>().filter(|_| base.variable == other.variable)
}

fn with_bases(Context { scop, ids, .. }: &Context, inner: &For) -> Option<Node> {
    if inner.run != Run::Simd || inner.step != 1 || inner.instances().is_empty() {
        return None;
    }
    let mut loads = Vec::<&Element>::new();
    let mut stores = Vec::new();
    let mut is_certain = true;
    for node in &inner.body {
        node.each(&mut |node| {
            is_certain &= !matches!(node, Node::If { .. } | Node::For(_) | Node::While(_) | Node::Bind { .. })
        });
        node.walk(&mut |value| match value {
            _ if value.branches() => is_certain = false,
            Value::Element(element)
                if step(element, inner.counter) == Some(true) && !loads.contains(&element) =>
            {
                loads.push(element)
            }
            _ => stores.extend(value.target()),
        });
    }
    if !is_certain || loads.len() <= MOST_ADDRESSES {
        return None;
    }
    let variable = |element: &Element| scop.region.variable(element.variable);
    loads.retain(|load| {
        !stores.contains(&&Value::Element((*load).clone())) && variable(load).element.scalar().is_some()
    });

    let mut body = inner.body.clone();
    let mut before = Vec::new();
    while let Some(base) = loads.first().copied() {
        let strides = strides(variable(base));
        let near =
            Vec::from_iter(loads.iter().filter_map(|load| Some((*load, distance(base, load, &strides)?))));
        loads.retain(|load| near.iter().all(|(own, _)| own != load));
        if near.len() < 2 {
            continue;
        }
        let pointer = ids.temporary();
        let ty = Ty::Pointer(Ty::Source(variable(base).element.clone()).into());
        let address = Value::Address(Value::Element(base.clone()).into());
        let definition =
            Definition::temporary(pointer, format!("{}_base", variable(base).stem()), ty, Some(address));
        before.extend(Node::at(&[definition.node(), Node::Hidden(pointer)], inner.counter, &inner.first));
        for (load, distance) in near {
            let new = Value::Temporary(pointer).index(inner.counter.int() - inner.first.clone() + distance);
            body.iter_mut().for_each(|node| node.replace(&Value::Element(load.clone()), &new));
        }
    }
    let body = Node::at(&body, inner.counter, &(inner.counter.int() + inner.first.clone()));
    let from_zero =
        For { first: 0.into(), last: inner.last.clone() - inner.first.clone(), ..inner.around(body) };
    (!before.is_empty()).then(|| {
        Node::Block(Node::guarded(inner.runs(), [before, vec![Node::For(from_zero)]].concat(), Vec::new()))
    })
}
