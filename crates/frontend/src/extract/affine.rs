//! Recognises piecewise quasi-affine expressions of the loop counters and parameters.
//!
//! They are modelled over the integers. Signed overflow is undefined, so that is exact for signed
//! arithmetic. For unsigned arithmetic and narrowing conversions, each result says where it is not.

use scopc_isl::{PwAff, Set, Space, Val};

use super::{Extractor, Result};
use crate::c::evaluate;
use crate::c::syntax::{Expr, ExprKind};
use crate::counting::{arithmetic, compare};
use crate::{BinaryOp, Scalar, UnaryOp};

/// More pieces than this make every later step slow.
const MAX_PIECES: usize = 64;

/// A remainder by a parameter is modelled for all divisors from this one on, or for none.
const LARGE_MODULUS: i64 = 64;

pub struct Affine<T> {
    pub value: T,
    /// The iterator values at which C wraps around, so that its result differs from `value`.
    pub wraps: Set,
}

/// Absent if the expression is not affine.
pub type Attempt<T> = Option<Affine<T>>;

macro_rules! attempt {
    ($attempt:expr) => {
        match $attempt? {
            Some(affine) => affine,
            None => return Ok(None),
        }
    };
}
pub(super) use attempt;

/// Where `value` is not a value of `ty`.
pub fn outside(value: &PwAff, ty: Scalar) -> Result<Set> {
    let space = value.domain_space()?;
    let range = ty.range();
    let below = value.lt_set(&PwAff::constant(&space, *range.start())?)?;
    Ok(below.union(&value.gt_set(&PwAff::constant(&space, *range.end())?)?)?)
}

impl Extractor<'_> {
    /// `expr` as a function on `space`, whose dimensions are the current counters.
    pub(super) fn affine(&mut self, expr: &Expr, space: &Space) -> Result<Attempt<PwAff>> {
        let exact = |value| Ok(Some(Affine { value, wraps: Set::empty(space)? }));
        let Some(ty) = expr.ty.integer() else { return Ok(None) };
        if let Some(value) = evaluate(expr) {
            return exact(PwAff::constant(space, value)?);
        }
        let (value, wraps, may_wrap) = match expr.kind {
            ExprKind::Element(object, []) => {
                return match self.counters.iter().rposition(|counter| *counter == object) {
                    Some(at) => exact(PwAff::variable(space, at)?),
                    None if self.is_fixed(object) => exact(self.parameter(object, space, expr.span)?),
                    None => Ok(None),
                };
            }
            ExprKind::Cast(operand, _) | ExprKind::Convert(operand) if ty == Scalar::Bool => {
                return self.truth(operand, space);
            }
            ExprKind::Cast(operand, _)
            | ExprKind::Convert(operand)
            | ExprKind::Unary(UnaryOp::Plus, operand) => {
                let Affine { value, wraps } = attempt!(self.affine(operand, space));
                let from = operand.ty.integer().unwrap_or(ty).widest_range();
                let to = ty.range();
                let is_exact = matches!(expr.kind, ExprKind::Cast(_, crate::c::normal::EXACT));
                (value, wraps, !is_exact && (!to.contains(from.start()) || !to.contains(from.end())))
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => {
                let Affine { value, wraps } = attempt!(self.affine(operand, space));
                (value.neg()?, wraps, ty.is_unsigned())
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                return self.truth(expr, space);
            }
            ExprKind::Binary(op, ..) if op.is_comparison() => return self.truth(expr, space),
            ExprKind::Binary(op, left, right) => {
                let left = attempt!(self.affine(left, space));
                let right = attempt!(self.affine(right, space));
                let wraps = left.wraps.union(&right.wraps)?;
                match arithmetic(op, &left.value, &right.value)? {
                    Some(value) => (value, wraps, ty.is_unsigned() || op == BinaryOp::Shl),
                    None if op == BinaryOp::Rem => {
                        let value = attempt!(self.near_remainder(&left.value, &right.value));
                        (value.value, value.wraps.union(&wraps)?, false)
                    }
                    None => return Ok(None),
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let condition = attempt!(self.condition(condition, space));
                let then = attempt!(self.affine(then, space));
                let otherwise = attempt!(self.affine(otherwise, space));
                let taken = &condition.value;
                let skipped = condition.value.complement()?;
                let value = then
                    .value
                    .intersect_domain(taken)?
                    .union_add(&otherwise.value.intersect_domain(&skipped)?)?;
                let wraps = then.wraps.intersect(taken)?.union(&otherwise.wraps.intersect(&skipped)?)?;
                (value.coalesce()?, wraps.union(&condition.wraps)?, false)
            }
            _ => return Ok(None),
        };
        if value.n_piece()? > MAX_PIECES {
            return Ok(None);
        }
        let wraps = if may_wrap { wraps.union(&outside(&value, ty)?)?.coalesce()? } else { wraps };
        Ok(Some(Affine { value, wraps }))
    }

    /// `a % b`, if `a` is within a few multiples of `b` whenever `b` is large, as in `(i + 1) % n`.
    fn near_remainder(&self, a: &PwAff, b: &PwAff) -> Result<Attempt<PwAff>> {
        let Some(instances) = &self.instances else { return Ok(None) };
        let instances = instances.intersect_params(&self.context)?;
        let space = a.domain_space()?;
        let large = instances.intersect(&b.ge_set(&PwAff::constant(&space, LARGE_MODULUS)?)?)?;
        let mut value = a.intersect_domain(&Set::empty(&space)?)?;
        for multiple in 0..3 {
            let rest = a.sub(&b.scale(&Val::int(multiple)?)?)?;
            // C's remainder has the sign of `a`.
            let low = if multiple == 0 { rest.gt_set(&b.neg()?)? } else { rest.nonneg_set()? };
            let piece = low.intersect(&rest.lt_set(b)?)?;
            if !piece.intersect(&large)?.is_empty()? {
                value = value.union_add(&rest.intersect_domain(&piece)?)?;
            }
        }
        let wraps = value.domain()?.complement()?;
        if large.is_empty()? || !wraps.intersect(&large)?.is_empty()? {
            return Ok(None);
        }
        // Any value will do where the guard fails.
        Ok(Some(Affine { value: value.union_add(&a.intersect_domain(&wraps)?)?, wraps }))
    }

    /// 1 where `expr` holds, and 0 elsewhere.
    fn truth(&mut self, expr: &Expr, space: &Space) -> Result<Attempt<PwAff>> {
        let Affine { value, wraps } = attempt!(self.condition(expr, space));
        Ok(Some(Affine { value: value.indicator_function()?, wraps }))
    }

    /// Where in `space` the value of `expr` is not zero.
    pub(super) fn condition(&mut self, expr: &Expr, space: &Space) -> Result<Attempt<Set>> {
        let (value, wraps) = match expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let Affine { value, wraps } = attempt!(self.condition(operand, space));
                (value.complement()?, wraps)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let left = attempt!(self.condition(left, space));
                let right = attempt!(self.condition(right, space));
                let (value, wraps) = match op {
                    BinaryOp::And => {
                        (left.value.intersect(&right.value)?, right.wraps.intersect(&left.value)?)
                    }
                    _ => (left.value.union(&right.value)?, right.wraps.subtract(&left.value)?),
                };
                (value, left.wraps.union(&wraps)?)
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let left = attempt!(self.affine(left, space));
                let right = attempt!(self.affine(right, space));
                (compare(op, &left.value, &right.value)?, left.wraps.union(&right.wraps)?)
            }
            _ => {
                let Affine { value, wraps } = attempt!(self.affine(expr, space));
                (value.non_zero_set()?, wraps)
            }
        };
        Ok(Some(Affine { value: value.coalesce()?, wraps }))
    }

    /// The value of `affine` at the instances in `domain`, on the assumption that it does not wrap.
    /// There is none if it wraps whatever the parameters.
    pub(super) fn without_wrapping<T>(
        &mut self,
        affine: Affine<T>,
        domain: &Set,
        expr: &Expr,
    ) -> Result<Option<T>> {
        let wraps = affine.wraps.intersect(domain)?;
        Ok(self.assume_empty(&wraps, domain, expr.span, "this value wraps around")?.then_some(affine.value))
    }

    /// What `recognise` makes of `expr`, [without wrapping](Self::without_wrapping).
    pub(super) fn exactly<T>(
        &mut self,
        recognise: fn(&mut Self, &Expr, &Space) -> Result<Attempt<T>>,
        expr: &Expr,
        domain: &Set,
    ) -> Result<Option<T>> {
        self.instances = Some(domain.clone());
        let found = recognise(self, expr, &domain.space()?);
        self.instances = None;
        self.without_wrapping(attempt!(found), domain, expr)
    }
}
