//! Turns the call of a helper that only computes into one expression.

use std::collections::HashSet;

use super::arguments::as_pointer;
use super::helper::Helper;
use crate::BinaryOp;
use crate::c::Scopes;
use crate::c::normal::pass::is_small;
use crate::c::normal::substitute::Values;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind, Ty};

/// The most nodes in the expression, which repeats the arguments.
const LARGEST: usize = 300;

/// The most statements followed, over all paths.
const MOST_STEPS: usize = 200;

/// A helper with a `switch` may exceed both by this factor, since its cases become statements again.
const MOST_CASES: usize = 16;

struct Evaluation<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    helper: &'s Helper<'a>,
    changed: &'s HashSet<ObjectId>,
    result: Ty,
    largest: usize,
    steps: usize,
}

/// `call` is of `helper`, and its arguments have no effects. `changed` holds what the region assigns to.
pub fn of<'a>(
    scopes: &mut Scopes<'a>,
    helper: &Helper<'a>,
    call: &'a Expr<'a>,
    changed: &HashSet<ObjectId>,
) -> Option<&'a Expr<'a>> {
    let is_pointer = scopes.ty(call.ty).is_pointer();
    let is_unsafe = |expr: &Expr| match expr.kind {
        ExprKind::Address(place) => !is_pointer || helper.has_part(scopes, place),
        _ => false,
    };
    if !is_pointer && call.ty.scalar().is_none() || helper.body.expressions().any(is_unsafe) {
        return None;
    }
    let scale = if helper.has_switch { MOST_CASES } else { 1 };
    let largest = scale * LARGEST;
    let steps = scale * MOST_STEPS;
    let mut evaluation = Evaluation { scopes, helper, changed, result: call.ty, largest, steps };
    let mut values = Values::new();
    for (parameter, argument) in &helper.values {
        evaluation.bind(*parameter, argument, &mut values)?;
    }
    let value = evaluation.returned(vec![helper.body], values)?;
    let is_closed = !value.walk().into_iter().filter_map(Expr::object).any(|object| helper.owns(object));
    is_closed.then(|| scopes.node(value.kind, value.ty, call.span))
}

impl<'a> Evaluation<'_, 'a> {
    fn bind(&mut self, object: ObjectId, value: &'a Expr<'a>, values: &mut Values<'a>) -> Option<()> {
        let value = self.scopes.stand_in(object, value, values, self.changed)?;
        values.insert(object, value);
        Some(())
    }

    fn value(&mut self, expr: &'a Expr<'a>, values: &Values<'a>) -> Option<&'a Expr<'a>> {
        let value = self.scopes.substituted(expr, values);
        (!self.scopes.has_effects(expr) && is_small(value, self.largest)).then_some(value)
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
                    let value = self.value(value?, &values)?;
                    return match self.result.scalar() {
                        Some(ty) => value.ty.scalar().map(|_| self.scopes.cast(value, ty)),
                        None => as_pointer(self.scopes, value, self.scopes.ty(self.result)),
                    };
                }
                StmtKind::If(test, then, otherwise) => {
                    let test = self.value(test, &values)?;
                    let then = self.returned([&pending[..], &[then]].concat(), values.clone())?;
                    pending.extend(otherwise);
                    let kind = ExprKind::Conditional(test, then, self.returned(pending, values)?);
                    return Some(self.scopes.node(kind, self.result, test.span))
                        .filter(|all| is_small(all, self.largest));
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
