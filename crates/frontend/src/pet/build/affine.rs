//! Recognises the expressions that pet takes for affine. A result is undefined where C's is.

use scopc_isl::{PwAff, Result, Set, Space, Val};

use super::nested::Nested;
use crate::counting::{arithmetic, compare, within};
use crate::pet::{Expr, ExprKind, Op, Options, Width};
use crate::{BinaryOp, UnaryOp};

/// Gives up on the expression unless a part of it is affine.
macro_rules! affine {
    ($part:expr) => {
        match $part? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

pub struct Condition {
    pub holds: Set,
    /// Where it can be evaluated.
    pub valid: Set,
}

impl Condition {
    pub fn fails(&self) -> Result<Set> {
        self.valid.subtract(&self.holds)
    }

    pub fn value(&self) -> Result<PwAff> {
        self.holds.indicator_function()?.intersect_domain(&self.valid)
    }
}

pub struct Affine<'a> {
    pub options: &'a Options,
    pub space: Space,
    /// Present if the expression may depend on data.
    pub nested: Option<Nested>,
}

impl Width {
    pub(super) fn range(self) -> std::ops::RangeInclusive<i128> {
        let least = if self.signed { -(1 << (self.bits - 1)) } else { 0 };
        least..=least + (1 << self.bits) - 1
    }

    /// `value` as an unsigned number of this width.
    pub(super) fn wrap(self, value: &PwAff) -> Result<PwAff> {
        value.mod_val(&Val::int(1i128 << self.bits)?)
    }
}

impl Affine<'_> {
    pub fn value(&mut self, expr: &Expr) -> Result<Option<PwAff>> {
        let Some(width) = expr.width else { return Ok(None) };
        let exact = match (&expr.kind, expr.arguments()) {
            (ExprKind::Int(value), _) => return PwAff::constant(&self.space, *value).map(Some),
            (ExprKind::Access(access), []) if !access.write => {
                return match (access.affine()?, &mut self.nested) {
                    (None, Some(nested)) => nested.value(expr, &self.space).map(Some),
                    (value, _) => Ok(value),
                };
            }
            (ExprKind::Call(name, _), [a, b]) => return self.call(name, a, b),
            (ExprKind::Op(op, _), _) if is_logical(*op) => {
                return affine!(self.condition(expr)).value().map(Some);
            }
            (ExprKind::Op(Op::Unary(UnaryOp::Minus), _), [a]) => affine!(self.value(a)).neg()?,
            (ExprKind::Op(Op::Binary(op), _), [a, b]) if is_arithmetic(*op) => {
                affine!(arithmetic(*op, &affine!(self.value(a)), &affine!(self.value(b))))
            }
            (ExprKind::Op(Op::Conditional, _), [test, a, b]) => {
                let test = affine!(self.condition(test));
                let a = affine!(self.value(a));
                let b = affine!(self.value(b));
                a.intersect_domain(&test.holds)?.union_add(&b.intersect_domain(&test.fails()?)?)?
            }
            _ => return Ok(None),
        };
        Ok(Some(match (width.signed, self.options.avoid_signed_overflow) {
            (false, _) => width.wrap(&exact)?,
            (true, true) => exact.intersect_domain(&within(&exact, width.range())?)?,
            (true, false) => exact,
        }))
    }

    fn call(&mut self, name: &str, a: &Expr, b: &Expr) -> Result<Option<PwAff>> {
        let is_pencil = self.options.pencil && matches!(name, "imin" | "imax" | "umin" | "umax");
        let name = if is_pencil { &name[1..] } else { name };
        if !matches!(name, "min" | "max" | "floord" | "intFloor" | "ceild" | "intCeil" | "intMod") {
            return Ok(None);
        }
        let a = affine!(self.value(a));
        let b = affine!(self.value(b));
        Ok(Some(match (name, b.as_constant()?.filter(|divisor| *divisor > 0).map(Val::int).transpose()?) {
            ("min", _) => a.min(&b)?,
            ("max", _) => a.max(&b)?,
            ("floord" | "intFloor", Some(divisor)) => a.scale_down(&divisor)?.floor()?,
            ("ceild" | "intCeil", Some(divisor)) => a.scale_down(&divisor)?.ceil()?,
            (_, Some(divisor)) => a.mod_val(&divisor)?,
            (_, None) => return Ok(None),
        }))
    }

    pub fn condition(&mut self, expr: &Expr) -> Result<Option<Condition>> {
        let (holds, valid) = match (&expr.kind, expr.arguments()) {
            (ExprKind::Op(Op::Unary(UnaryOp::Not), _), [a]) => {
                let a = affine!(self.condition(a));
                (a.fails()?, a.valid)
            }
            (ExprKind::Op(Op::Binary(BinaryOp::And), _), [a, b]) => {
                let a = affine!(self.condition(a));
                let b = affine!(self.condition(b));
                (a.holds.intersect(&b.holds)?, a.fails()?.union(&a.holds.intersect(&b.valid)?)?)
            }
            (ExprKind::Op(Op::Binary(BinaryOp::Or), _), [a, b]) => {
                let a = affine!(self.condition(a));
                let b = affine!(self.condition(b));
                (a.holds.union(&a.valid.intersect(&b.holds)?)?, a.holds.union(&a.valid.intersect(&b.valid)?)?)
            }
            (ExprKind::Op(Op::Binary(op), _), [a, b]) if op.is_comparison() => {
                return self.comparison(*op, a, b);
            }
            _ => {
                let value = affine!(self.value(expr));
                (value.non_zero_set()?, value.domain()?)
            }
        };
        Ok(Some(Condition { holds: holds.coalesce()?, valid: valid.coalesce()? }))
    }

    fn comparison(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Result<Option<Condition>> {
        let a = affine!(self.value(a));
        let b = affine!(self.value(b));
        let valid = a.domain()?.intersect(&b.domain()?)?.coalesce()?;
        Ok(Some(Condition { holds: compare(op, &a, &b)?.coalesce()?, valid }))
    }
}

fn is_arithmetic(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem)
}

fn is_logical(op: Op) -> bool {
    match op {
        Op::Binary(op) => op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or),
        _ => op == Op::Unary(UnaryOp::Not),
    }
}
