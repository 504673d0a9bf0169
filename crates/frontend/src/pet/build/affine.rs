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

    /// With the parameters of `first` before the others.
    fn new(holds: &Set, valid: &Set, first: &Space) -> Result<Condition> {
        let holds = holds.coalesce()?.align_params(first)?;
        Ok(Condition { valid: valid.coalesce()?.align_params(&holds.space()?)?, holds })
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
            (ExprKind::Op(Op::Unary(UnaryOp::Minus), _), [a]) if width.signed => {
                return affine!(self.value(a)).neg().map(Some);
            }
            (ExprKind::Op(Op::Unary(UnaryOp::Minus), _), [a]) => affine!(self.value(a)).neg()?,
            (ExprKind::Op(Op::Binary(op), _), [a, b]) if is_arithmetic(*op) => {
                let (a, b) = (affine!(self.value(a)), affine!(self.value(b)));
                affine!(arithmetic(*op, &a.align_params(&b.domain_space()?)?, &b))
            }
            (ExprKind::Op(Op::Conditional, _), [test, a, b]) => {
                let test = affine!(self.condition(test));
                let a = affine!(self.value(a));
                let b = affine!(self.value(b));
                let either =
                    a.intersect_domain(&test.holds)?.union_add(&b.intersect_domain(&test.fails()?)?)?;
                either.align_params(&b.domain_space()?)?.align_params(&test.holds.space()?)?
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
        let a = a.align_params(&b.domain_space()?)?;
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
        let found = match (&expr.kind, expr.arguments()) {
            (ExprKind::Op(Op::Unary(UnaryOp::Not), _), [a]) => {
                let a = affine!(self.condition(a));
                Condition::new(&a.fails()?, &a.valid, &a.holds.space()?)
            }
            (ExprKind::Op(Op::Binary(BinaryOp::And), _), [a, b]) => {
                let a = affine!(self.condition(a));
                let b = affine!(self.condition(b));
                let valid = a.fails()?.union(&a.holds.intersect(&b.valid)?)?;
                Condition::new(&a.holds.intersect(&b.holds)?, &valid, &a.holds.space()?)
            }
            (ExprKind::Op(Op::Binary(BinaryOp::Or), _), [a, b]) => {
                let a = affine!(self.condition(a));
                let b = affine!(self.condition(b));
                let either = |second| a.holds.union(&a.valid.intersect(second)?);
                Condition::new(&either(&b.holds)?, &either(&b.valid)?, &a.holds.space()?)
            }
            (ExprKind::Op(Op::Binary(op), _), [a, b]) if op.is_comparison() => {
                let a = affine!(self.value(a));
                let b = affine!(self.value(b));
                let greater = if matches!(op, BinaryOp::Gt | BinaryOp::Ge) { &a } else { &b };
                Condition::new(
                    &compare(*op, &a, &b)?,
                    &a.domain()?.intersect(&b.domain()?)?,
                    &greater.domain_space()?,
                )
            }
            _ => {
                let value = affine!(self.value(expr));
                Condition::new(&value.non_zero_set()?, &value.domain()?, &value.domain_space()?)
            }
        };
        found.map(Some)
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
