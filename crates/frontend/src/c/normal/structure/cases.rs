//! Gives each case of a helper's `switch` its own copy of the statement that uses the result.
//!
//! Where the switch is on an invariant, each case then becomes a loop without a branch.

use crate::c::normal::pass::{Pass, each, is_small};
use crate::c::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, UnaryOp};

/// The most nodes that are repeated for each case.
const LARGEST_USE: usize = 100;

/// Whether `test` compares integers that do not come from varying elements.
fn is_selection(test: &Expr) -> bool {
    let is_steady = |part: &&Expr| match part.kind {
        ExprKind::Element(_, subscripts) => subscripts.iter().all(|expr| evaluate(expr).is_some()),
        ExprKind::Index(_, subscript) => evaluate(subscript).is_some(),
        _ => true,
    };
    match test.kind {
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) => is_selection(a) && is_selection(b),
        ExprKind::Unary(UnaryOp::Not, inner) => is_selection(inner),
        ExprKind::Binary(op, value, constant) => {
            op.is_comparison() && evaluate(constant).is_some() && value.walk().iter().all(is_steady)
        }
        _ => false,
    }
}

/// The statements for `assignment`, if it always evaluates one of `values` and has no other effect.
pub fn split<'a>(
    scopes: &mut Scopes<'a>,
    assignment: &'a Expr<'a>,
    values: &[&'a Expr<'a>],
    at: &Stmt<'a>,
) -> Option<Stmt<'a>> {
    let is_listed = |part: &&Expr| values.iter().any(|value| std::ptr::eq(*value, *part));
    let mut inside = assignment.unconditional().into_iter().filter(is_listed).flat_map(Expr::unconditional);
    let value =
        inside.find(|part| matches!(part.kind, ExprKind::Conditional(test, ..) if is_selection(test)))?;
    let is_plain = assignment.target().is_some()
        && assignment.operands().into_iter().all(|operand| !scopes.has_effects(operand))
        && is_small(assignment, value.walk().len() + LARGEST_USE);
    is_plain.then(|| branches(scopes, assignment, value, value, at))
}

/// `assignment` with `choice` in the place of `value`.
fn branches<'a>(
    scopes: &mut Scopes<'a>,
    assignment: &'a Expr<'a>,
    value: &'a Expr<'a>,
    choice: &'a Expr<'a>,
    at: &Stmt<'a>,
) -> Stmt<'a> {
    at.with(match choice.kind {
        ExprKind::Conditional(test, then, otherwise) if is_selection(test) => {
            let [then, otherwise] =
                [then, otherwise].map(|expr| branches(scopes, assignment, value, expr, at));
            StmtKind::If(test, scopes.arena.alloc(then), Some(scopes.arena.alloc(otherwise)))
        }
        _ => StmtKind::Expr(
            each(scopes, |_, part| std::ptr::eq(part, value).then_some(choice)).expr(assignment),
        ),
    })
}
