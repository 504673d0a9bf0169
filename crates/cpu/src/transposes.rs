//! Hands two loops that only transpose a block to `runtime/transpose.c`. C compilers move one element at a time.

use std::collections::HashMap;

use scopc_codegen::{
    Atom, Condition, CounterId, Definition, For, Name, Node, Relation, Shared, TempId, Ty, Value, declared,
};
use scopc_frontend::{BinaryOp, Layout, Scalar};

use crate::pass::Context;

/// The shortest side with which a call pays.
const SHORTEST: i128 = 8;

declared!(
    TRANSPOSE,
    "scopc_transpose",
    "void",
    "scopc_transpose_block",
    "(void *, long, const void *, long, long, long, int)"
);

/// The function, if `nodes` call it.
pub fn support(nodes: &[Node]) -> Option<&'static str> {
    let mut is_called = false;
    nodes.iter().for_each(|node| node.walk(&mut |value| is_called |= *value == Value::Shared(&TRANSPOSE)));
    is_called.then_some(include_str!("../runtime/transpose.c"))
}

/// The type of the elements of each local copy.
type Copies = HashMap<TempId, Scalar>;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    let mut copies = Copies::new();
    let mut note = |node: &Node| {
        if let Node::Define(definition) = node
            && let Definition { name: Name::Temporary(id, _), ty: Ty::Restricted(element), .. } =
                &**definition
            && let Ty::Source(element) = &**element
        {
            copies.extend(element.scalar().map(|ty| (*id, ty)));
        }
    };
    nodes.iter().for_each(|node| node.each(&mut note));
    nodes.iter_mut().for_each(|node| node.replace_loops(&|outer| called(context, &copies, outer)));
}

/// The type of `place`, and the array or copy that it is in, if it walks `along` a row, and `down` evenly spaced rows.
fn matrix(
    context: &Context,
    copies: &Copies,
    place: &Value,
    [down, along]: [CounterId; 2],
) -> Option<(Scalar, Value)> {
    match place {
        Value::Element(element) => {
            let variable = context.scop.region.variable(element.variable);
            let slopes = element.subscripts.iter().map(|subscript| match subscript {
                Value::Int(int) => Some([int.slope(down)?, int.slope(along)?]),
                _ => None,
            });
            let slopes = slopes.collect::<Option<Vec<_>>>()?;
            let ([0, 1], outer) = slopes.split_last()? else { return None };
            let is_even = variable.layout != Layout::Table
                && outer.iter().all(|[_, along]| *along == 0)
                && outer.iter().any(|[down, _]| *down != 0);
            Some((variable.element.scalar().filter(|_| is_even)?, Value::Variable(element.variable)))
        }
        Value::Index(whole, at) if let (Value::Temporary(id), Value::Int(at)) = (&**whole, &**at) => {
            let ty = copies.get(id).filter(|_| at.slope(along) == Some(1) && at.slope(down) > Some(1))?;
            Some((*ty, Value::Temporary(*id)))
        }
        _ => None,
    }
}

fn called(context: &Context, copies: &Copies, outer: &For) -> Option<Node> {
    let [Node::For(inner)] = &outer.body[..] else { return None };
    let body = match &inner.body[..] {
        [Node::Instance(instance)] if !instance.is_opaque => &instance.body,
        _ => &inner.body,
    };
    let [Node::Do(Value::Assign(None, to, from))] = &body[..] else { return None };
    let is_plain = |one: &For| {
        one.step == 1
            && !one.run.has_threads()
            && !one.first.mentions(outer.counter)
            && !one.last.mentions(outer.counter)
            && one.first.most_below(&one.last).is_none_or(|distance| distance + 1 >= SHORTEST)
    };
    let (ty, [rows, columns]) =
        [[outer, inner], [inner, outer]].into_iter().find_map(|[rows, columns]| {
            let (ty, source) = matrix(context, copies, from, [rows.counter, columns.counter])?;
            let (other, target) = matrix(context, copies, to, [columns.counter, rows.counter])?;
            (ty == other && source != target).then_some((ty, [rows, columns]))
        })?;
    if !is_plain(outer) || !is_plain(inner) || ![4, 8].contains(&ty.size()) {
        return None;
    }

    let address = |place: &Value, next: Option<&For>| {
        Value::Address(place.clone().into()).substituted(&|atom| {
            let own = [rows, columns].into_iter().find(|one| *atom == Atom::Counter(one.counter))?;
            Some(own.first.clone() + i128::from(next.is_some_and(|next| next.counter == own.counter)))
        })
    };
    let pitch = |place: &Value, down| {
        let [next, first] = [Some(down), None].map(|row| address(place, row).cast(Scalar::UnsignedLong));
        Value::binary(BinaryOp::Sub, next, first).cast(Scalar::Long)
    };
    let length = |one: &For| one.last.clone() - one.first.clone() + 1;
    let arguments = vec![
        address(to, None),
        pitch(to, columns),
        address(from, None),
        pitch(from, rows),
        Value::Int(length(rows)),
        Value::Int(length(columns)),
        Value::int(i128::from(ty.size())),
    ];
    let call = Node::Do(Value::Apply(Value::Shared(&TRANSPOSE).into(), arguments));
    let origin = inner.instances().into_iter().map(|instance| Node::Origin(instance.statement));
    let [a, b] =
        [rows, columns].map(|one| Condition::compare(length(one), Relation::AtLeast, SHORTEST.into()));
    Some(Node::Block(Node::guarded(a.and(b), origin.chain([call]).collect(), vec![Node::For(outer.clone())])))
}
