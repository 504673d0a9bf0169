//! Turns the call of a helper that only computes into one expression.

use std::collections::HashSet;

use super::helper::Helper;
use crate::c::Scopes;
use crate::c::normal::pass::is_small;
use crate::c::normal::substitute::Values;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Scalar};

/// The most nodes in the expression, which repeats the arguments.
const LARGEST: usize = 300;

/// The most statements followed, over all paths.
const MOST_STEPS: usize = 200;

struct Evaluation<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    helper: &'s Helper<'a>,
    changed: &'s HashSet<ObjectId>,
    result: Scalar,
    steps: usize,
}

/// `call` is of `helper`, and its arguments have no effects. `changed` holds what the region assigns to.
pub fn of<'a>(
    scopes: &mut Scopes<'a>,
    helper: &Helper<'a>,
    call: &'a Expr<'a>,
    changed: &HashSet<ObjectId>,
) -> Option<&'a Expr<'a>> {
    if helper.body.expressions().any(|expr| matches!(expr.kind, ExprKind::Address(_))) {
        return None;
    }
    let mut evaluation = Evaluation { scopes, helper, changed, result: call.ty.scalar()?, steps: MOST_STEPS };
    let mut values = Values::new();
    for (parameter, argument) in helper.parameters.iter().zip(call.operands()) {
        evaluation.bind(*parameter, argument, &mut values)?;
    }
    let value = evaluation.returned(vec![helper.body], values)?;
    let is_closed = !value.walk().into_iter().filter_map(Expr::object).any(|object| helper.owns(object));
    is_closed.then(|| scopes.in_place_of(call, value.kind))
}

impl<'a> Evaluation<'_, 'a> {
    fn bind(&mut self, object: ObjectId, value: &'a Expr<'a>, values: &mut Values<'a>) -> Option<()> {
        let value = self.scopes.stand_in(object, value, values, self.changed)?;
        values.insert(object, value);
        Some(())
    }

    fn value(&mut self, expr: &'a Expr<'a>, values: &Values<'a>) -> Option<&'a Expr<'a>> {
        let value = self.scopes.substituted(expr, values);
        (!self.scopes.has_effects(expr) && is_small(value, LARGEST)).then_some(value)
    }

    /// What is returned when `pending` is run from its end.
    fn returned(&mut self, mut pending: Vec<&'a Stmt<'a>>, mut values: Values<'a>) -> Option<&'a Expr<'a>> {
        loop {
            self.steps = self.steps.checked_sub(1)?;
            match pending.pop()?.kind {
                StmtKind::Block(inner) | StmtKind::Declaration(inner, _) => {
                    pending.extend(inner.iter().rev())
                }
                StmtKind::Declare(_, None) => {}
                StmtKind::Declare(_, Some(expr)) | StmtKind::Expr(expr) => self.assign(expr, &mut values)?,
                StmtKind::Return(value) => {
                    let value = self.value(value?, &values).filter(|value| value.ty.scalar().is_some())?;
                    return Some(self.scopes.cast(value, self.result));
                }
                StmtKind::If(test, then, otherwise) => {
                    let test = self.value(test, &values)?;
                    let then = self.returned([&pending[..], &[then]].concat(), values.clone())?;
                    pending.extend(otherwise);
                    let kind = ExprKind::Conditional(test, then, self.returned(pending, values)?);
                    return Some(self.scopes.node(kind, self.result, test.span))
                        .filter(|all| is_small(all, LARGEST));
                }
                _ => return None,
            }
        }
    }

    fn assign(&mut self, expr: &'a Expr<'a>, values: &mut Values<'a>) -> Option<()> {
        let Some(target) = expr.target() else { return (!self.scopes.has_effects(expr)).then_some(()) };
        let value = match expr.kind {
            ExprKind::Assign(None, _, value) => value,
            ExprKind::Assign(Some(op), _, value) => self.scopes.binary(op, target, value, expr.span),
            ExprKind::Unary(op, _) => {
                let op = if op.step() == Some(1) { BinaryOp::Add } else { BinaryOp::Sub };
                self.scopes.binary(op, target, self.scopes.one(expr.span), expr.span)
            }
            _ => return None,
        };
        let value = self.value(value, values)?;
        self.bind(target.as_variable().filter(|object| self.helper.owns(*object))?, value, values)
    }
}
