//! Gives the loads of a wide stencil a few pointers to share.
//!
//! gcc keeps one address for each reference of a vector loop, even where they lie at a constant distance. With more than it has
//! registers, it loads those addresses from the stack in each iteration.

use scopc_codegen::{CounterId, Definition, Element, For, Int, Node, TempId, Ty, Value};
use scopc_frontend::{Extent, Layout, Variable};
use scopc_sched::Run;

use crate::pass::Context;
use crate::sweep::step;

/// The addresses that fit the registers of x86-64.
pub const MOST_ADDRESSES: usize = 12;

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

/// Pointers to some elements as they are in the first iteration of a loop.
pub struct Bases {
    pub definitions: Vec<Node>,
    /// Each element with its pointer, and its distance from that.
    places: Vec<(Element, TempId, i128)>,
}

impl Bases {
    /// One pointer for each set of at least `fewest` of `elements` that lie at constant distances.
    pub fn new(
        context: &Context,
        elements: &[&Element],
        counter: CounterId,
        first: &Int,
        fewest: usize,
    ) -> Bases {
        let mut bases = Bases { definitions: Vec::new(), places: Vec::new() };
        let mut left = elements.to_vec();
        while let Some(base) = left.first().copied() {
            let variable = context.scop.region.variable(base.variable);
            let strides = strides(variable);
            let near =
                Vec::from_iter(left.iter().filter_map(|one| Some((*one, distance(base, one, &strides)?))));
            left.retain(|one| *one != base && near.iter().all(|(own, _)| own != one));
            if near.len() < fewest {
                continue;
            }
            let pointer = context.ids.temporary();
            let ty = Ty::Pointer(Ty::Source(variable.element.clone()).into());
            let address = Value::Address(Value::Element(base.clone()).into());
            let definition =
                Definition::temporary(pointer, format!("{}_base", variable.stem()), ty, Some(address));
            bases.definitions.extend(Node::at(&[definition.node()], counter, first));
            bases.definitions.extend((near.len() > 1).then_some(Node::Hidden(pointer)));
            bases.places.extend(near.into_iter().map(|(one, distance)| (one.clone(), pointer, distance)));
        }
        bases
    }

    /// The element that lies so much `further` along the row than `element` does at first, if that has a pointer.
    pub fn element(&self, element: &Element, further: Int) -> Option<Value> {
        let (_, pointer, distance) = self.places.iter().find(|place| place.0 == *element)?;
        Some(Value::Temporary(*pointer).index(further + *distance))
    }
}

fn with_bases(context: &Context, inner: &For) -> Option<Node> {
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
    let variable = |element: &Element| context.scop.region.variable(element.variable);
    loads.retain(|load| {
        !stores.contains(&&Value::Element((*load).clone())) && variable(load).element.scalar().is_some()
    });

    let bases = Bases::new(context, &loads, inner.counter, &inner.first, 2);
    let mut body = inner.body.clone();
    for load in loads {
        let Some(new) = bases.element(load, inner.counter.int() - inner.first.clone()) else { continue };
        body.iter_mut().for_each(|node| node.replace(&Value::Element(load.clone()), &new));
    }
    let before = bases.definitions;
    let body = Node::at(&body, inner.counter, &(inner.counter.int() + inner.first.clone()));
    let from_zero =
        For { first: 0.into(), last: inner.last.clone() - inner.first.clone(), ..inner.around(body) };
    (!before.is_empty()).then(|| {
        Node::Block(Node::guarded(inner.runs(), [before, vec![Node::For(from_zero)]].concat(), Vec::new()))
    })
}
