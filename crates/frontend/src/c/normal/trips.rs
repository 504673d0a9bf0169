//! How often a loop runs.

use super::facts::Facts;
use super::poly::Poly;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, UnaryOp};

/// A comparison, as the distance that is left until it fails.
#[derive(Clone, Copy)]
pub struct Limit<'a> {
    pub test: &'a Expr<'a>,
    /// A `long` that is positive where the test holds. For `!=` it is the difference, of either sign.
    pub distance: &'a Expr<'a>,
    pub is_difference: bool,
    /// The sides of an unsigned comparison, the smaller first. Their distance is right only while neither wraps around.
    pub unsigned: Option<[&'a Expr<'a>; 2]>,
}

/// `for (T counter = first; condition; counter += step) body`, where the body leaves the counter and the loop alone.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub counter: ObjectId,
    pub first: &'a Expr<'a>,
    pub condition: &'a Expr<'a>,
    pub step: &'a Expr<'a>,
    pub body: &'a Stmt<'a>,
}

impl<'a> Scopes<'a> {
    /// The comparisons that all have to hold for `test` to.
    pub(super) fn limits(&mut self, test: &'a Expr<'a>) -> Option<Vec<Limit<'a>>> {
        let (op, a, b) = match test.kind {
            ExprKind::Binary(BinaryOp::And, a, b) => {
                return Some([self.limits(a)?, self.limits(b)?].concat());
            }
            ExprKind::Binary(op, a, b) if op.is_comparison() => (op, a, b),
            _ => (BinaryOp::Ne, test, self.cast(self.integer(0, test.span), test.ty.integer()?)),
        };
        let is_alike =
            a.ty.integer().and(b.ty.integer()).is_some() || a.ty.scalar().or(b.ty.scalar()).is_none();
        let [low, high] = if matches!(op, BinaryOp::Gt | BinaryOp::Ge) { [b, a] } else { [a, b] };
        (is_alike && op != BinaryOp::Eq).then_some(())?;
        let distance = self.difference(high, low);
        Some(vec![Limit {
            test,
            distance: self.moved(distance, matches!(op, BinaryOp::Le | BinaryOp::Ge).into()),
            is_difference: op == BinaryOp::Ne,
            unsigned: a.ty.integer().is_some_and(|ty| ty.is_unsigned()).then_some([low, high]),
        }])
    }

    /// What the last clause of a loop adds to `counter`.
    pub(super) fn step_of(&mut self, clause: &'a Expr<'a>, counter: ObjectId) -> Option<&'a Expr<'a>> {
        (clause.changed() == Some(counter)).then_some(())?;
        let step = match clause.kind {
            ExprKind::Unary(op, _) => self.integer(UnaryOp::step(op)?, clause.span),
            ExprKind::Assign(Some(op @ (BinaryOp::Add | BinaryOp::Sub)), _, by) => {
                self.wide(self.integer(0, clause.span), op, by.ty.integer().and(Some(by))?)
            }
            ExprKind::Assign(None, _, value) if Poly::of(value).slope(counter)?.constant() == Some(1) => {
                self.without(value, counter)
            }
            _ => return None,
        };
        (!step.mentions(counter)).then_some(step)
    }

    /// The parts of a loop that declares its counter, and whose header loads nothing and sees no other change.
    pub(super) fn steps(&mut self, facts: &Facts, statement: &'a Stmt<'a>) -> Option<Steps<'a>> {
        let StmtKind::For(header) = statement.kind else { return None };
        let header = header.counted().filter(|header| header.declares && header.body.jump().is_none())?;
        let counter = header.counter;
        let changed = header.body.changed();
        let step = self.step_of(header.step, counter)?;
        let is_steady = |expr| facts.is_steady(self, expr, &|object| changed.contains(&object));
        let is_wide = header.target.ty.integer().is_some_and(|ty| ty.promoted() == ty);
        (is_wide
            && !changed.contains(&counter)
            && [header.first, header.condition, step].into_iter().all(is_steady))
        .then_some(Steps {
            counter,
            first: header.first,
            condition: header.condition,
            step,
            body: header.body,
        })
    }

    /// The value that a counter stays below, if `limit` says that and no more.
    pub(super) fn end_of(&mut self, limit: Limit<'a>, counter: ObjectId) -> Option<&'a Expr<'a>> {
        let is_plain =
            limit.unsigned.is_none_or(|[low, _]| Poly::of(self.long(low)).slope(counter).is_some());
        let is_upward = Poly::of(limit.distance).slope(counter)?.constant() == Some(-1);
        (is_plain && is_upward && !limit.is_difference).then(|| self.without(limit.distance, counter))
    }

    /// The same for the one condition of a loop.
    pub(super) fn end(&mut self, steps: &Steps<'a>) -> Option<&'a Expr<'a>> {
        let [only] = self.limits(steps.condition)?[..] else { return None };
        self.end_of(only, steps.counter)
    }

    /// The iterations until `limit` fails, if each takes the positive `pace` off its distance.
    pub(super) fn trips(&mut self, limit: Limit<'a>, pace: &'a Expr<'a>, at_least: i64) -> &'a Expr<'a> {
        let spare = self.moved(pace, -1);
        let least = self.long(self.integer(at_least, pace.span));
        let rounded = self.wide(limit.distance, BinaryOp::Add, spare);
        let count = self.wide(rounded, BinaryOp::Div, pace);
        let runs = match limit.unsigned {
            Some(_) => self.op(limit.test, BinaryOp::Ne, self.integer(0, pace.span)),
            None => self.wide(if at_least == 0 { rounded } else { limit.distance }, BinaryOp::Ge, least),
        };
        self.usually(runs, count, least)
    }

    /// The first value of a counter that counts up to `end` that the loop does not run for.
    pub(super) fn past(&mut self, steps: &Steps<'a>, end: &'a Expr<'a>) -> &'a Expr<'a> {
        let distance = self.wide(end, BinaryOp::Sub, steps.first);
        let limit = Limit { test: distance, distance, is_difference: false, unsigned: None };
        let count = self.trips(limit, steps.step, 0);
        let length = self.wide(count, BinaryOp::Mul, steps.step);
        self.wide(steps.first, BinaryOp::Add, length)
    }
}

impl Steps<'_> {
    pub fn is_unit(&self) -> bool {
        evaluate(self.step) == Some(1)
    }
}
