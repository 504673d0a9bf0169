//! What the choices in a statement mean for its vectors.

use scopc_frontend::{BinaryOp, Body, Expr, ExprKind, lowering};
use scopc_scop::Scop;

use crate::shape::is_fixed;

/// Whether the arithmetic of `body` has vector instructions. Of a chain of choices that are fixed, that of one arm is enough.
/// If the user `reassociates`, the C library's functions on vectors count.
pub fn has_vectors(scop: &Scop, body: &Body, reassociates: bool) -> bool {
    let arm_has_vectors = |arm: &[Body]| matches!(arm, [only] if has_vectors(scop, only, reassociates));
    match body {
        Body::Block(inner) if let [only] = &inner[..] => return has_vectors(scop, only, reassociates),
        Body::If { condition, then, otherwise }
            if is_fixed(scop, condition) && [then, otherwise].into_iter().any(|arm| arm_has_vectors(arm)) =>
        {
            return true;
        }
        _ => {}
    }
    let mut has_all = true;
    body.walk(&mut |expr| {
        if let ExprKind::Call(name, _) = &expr.kind {
            has_all &= lowering(name).has_vectors(reassociates) || is_fixed(scop, expr);
        }
        has_all &= expr.ty.size().is_some_and(|size| size <= 8);
    });
    has_all
}

fn computes(expr: &Expr) -> bool {
    use BinaryOp::*;
    matches!(expr.kind, ExprKind::Binary(Add | Sub | Mul | Div, ..))
        && expr.ty.scalar().is_some_and(|ty| !ty.is_integer())
}

/// Whether `body` has floating-point arithmetic on a side of a choice, of which a C compiler makes no vectors. Only one that
/// loads nothing new there counts, since a back end can then compute both sides.
pub fn has_selects(scop: &Scop, body: &Body) -> bool {
    let mut found = false;
    let mut pending = vec![body];
    while let Some(next) = pending.pop() {
        if let Body::If { condition, then, otherwise } = next
            && !then.is_empty()
            && !otherwise.is_empty()
            && !is_fixed(scop, condition)
        {
            then.iter().chain(otherwise).for_each(|side| side.walk(&mut |part| found |= computes(part)));
        }
        pending.extend(next.parts().1);
    }
    body.walk(&mut |expr| match &expr.kind {
        ExprKind::Conditional(test, a, b) if !is_fixed(scop, test) => {
            [a, b].into_iter().for_each(|side| side.walk(&mut |part| found |= computes(part)))
        }
        _ => {}
    });
    let accesses = Vec::from_iter(body.accesses().into_iter().map(|(access, _)| access));
    let mut loads = accesses.iter().filter(|access| access.kind.reads() && !access.subscripts.is_empty());
    // One that is repeated is mostly in the test as well.
    found
        && loads.all(|load| {
            let alike = accesses.iter().filter(|other| other.is_same_element(load) == Ok(true));
            load.certain || alike.count() > 1
        })
}
