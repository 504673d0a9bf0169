//! Decides whether code can also run at points that have no instances. A tile at the edge of the domain then needs
//! no test for each point.

use scopc_codegen::{CounterId, Node, Value};
use scopc_frontend::{BinaryOp, Extent, VarId};

use crate::view::View;

/// Whether `nodes` write only `registers`, and read only those, arguments, and `tiles` within their bounds.
/// `last` gives the last value of a counter that counts from 0.
pub fn is_harmless(
    view: &View,
    nodes: &[Node],
    registers: &[VarId],
    tiles: &[VarId],
    last: &dyn Fn(CounterId) -> Option<i128>,
) -> bool {
    let is_within = |(subscript, extent): (&Value, &Extent)| match (subscript, extent) {
        (Value::Int(int), Extent::Constant(length)) => {
            int.bounds(last).is_some_and(|(low, high)| low >= 0 && high < (*length).into())
        }
        _ => false,
    };
    let is_integer = |value: &Value| {
        let mut has_floats = false;
        // One floating operand decides only where nothing converts it on the way.
        let mut pending = vec![value];
        while let Some(next) = pending.pop() {
            match next {
                Value::Element(element) => {
                    has_floats |=
                        view.is_number(element.variable) && !view.element(element.variable).is_integer()
                }
                Value::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, a, b) => {
                    pending.extend([&**a, &**b])
                }
                _ => {}
            }
        }
        !has_floats
    };
    let mut is_safe = nodes.iter().all(is_straight);
    let mut visit = |value: &Value| {
        is_safe &= value
            .target()
            .is_none_or(|to| matches!(to, Value::Element(to) if registers.contains(&to.variable)));
        is_safe &= match value {
            Value::Element(element) if tiles.contains(&element.variable) => element
                .subscripts
                .iter()
                .zip(view.region.variable(element.variable).ty.shape().0)
                .all(is_within),
            Value::Element(element) => {
                registers.contains(&element.variable) || view.is_value(element.variable)
            }
            Value::Binary(BinaryOp::Div | BinaryOp::Rem, a, b)
            | Value::Assign(Some(BinaryOp::Div | BinaryOp::Rem), a, b) => !is_integer(a) || !is_integer(b),
            Value::Index(..) => false,
            _ => true,
        };
    };
    nodes.iter().for_each(|node| node.walk(&mut visit));
    is_safe
}

/// Whether `node` has no loop whose length could depend on the point.
fn is_straight(node: &Node) -> bool {
    let is_endless = match node {
        Node::For(inner) => inner.first.as_constant().is_none() || inner.last.as_constant().is_none(),
        other => matches!(other, Node::While(_)),
    };
    !is_endless && node.parts().1.into_iter().all(is_straight)
}
