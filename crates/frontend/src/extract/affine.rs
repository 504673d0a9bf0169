//! Recognises piecewise quasi-affine expressions of the loop counters and parameters.
//!
//! They are modelled over the integers. Signed overflow is undefined, so that is exact for signed
//! arithmetic. For unsigned arithmetic and narrowing conversions, each result says where it is not.

use scopc_isl::{PwAff, Set, Space, Val};

use super::{Extractor, Result};
use crate::c::evaluate;
use crate::c::syntax::{Expr, ExprKind};
use crate::{BinaryOp, Diagnostic, Scalar, UnaryOp};

/// More pieces than this make every later step slow.
const MAX_PIECES: usize = 64;

pub struct Affine<T> {
    pub value: T,
    /// The iterator values at which C wraps around, so that its result differs from `value`.
    pub wraps: Set,
}

/// An affine value, or the reason why the expression is not one.
pub type Attempt<T> = std::result::Result<Affine<T>, Diagnostic>;

macro_rules! attempt {
    ($attempt:expr) => {
        match $attempt? {
            Ok(affine) => affine,
            Err(reason) => return Ok(Err(reason)),
        }
    };
}

/// Where `value` is not a value of `ty`.
pub fn outside(value: &PwAff, ty: Scalar) -> Result<Set> {
    let (space, range) = (value.domain_space()?, ty.range());
    let below = value.lt_set(&PwAff::constant(&space, *range.start())?)?;
    Ok(below.union(&value.gt_set(&PwAff::constant(&space, *range.end())?)?)?)
}

fn compare(op: BinaryOp, a: &PwAff, b: &PwAff) -> scopc_isl::Result<Set> {
    match op {
        BinaryOp::Lt => a.lt_set(b),
        BinaryOp::Gt => a.gt_set(b),
        BinaryOp::Le => a.le_set(b),
        BinaryOp::Ge => a.ge_set(b),
        BinaryOp::Eq => a.eq_set(b),
        _ => a.ne_set(b),
    }
}

/// `a op b` over the integers, if that is affine.
fn arithmetic(op: BinaryOp, a: &PwAff, b: &PwAff) -> scopc_isl::Result<Option<PwAff>> {
    let positive = |value: i64| PwAff::constant(&a.domain_space()?, value.unsigned_abs());
    Ok(Some(match (op, a.as_constant()?, b.as_constant()?) {
        (BinaryOp::Add, ..) => a.add(b)?,
        (BinaryOp::Sub, ..) => a.sub(b)?,
        (BinaryOp::Mul, Some(factor), _) => b.scale(&Val::int(factor)?)?,
        (BinaryOp::Mul, _, Some(factor)) => a.scale(&Val::int(factor)?)?,
        (BinaryOp::Div, _, Some(divisor @ 1..)) => a.tdiv_q(&positive(divisor)?)?,
        (BinaryOp::Div, _, Some(divisor @ ..=-1)) => a.tdiv_q(&positive(divisor)?)?.neg()?,
        (BinaryOp::Rem, _, Some(divisor @ (..=-1 | 1..))) => a.tdiv_r(&positive(divisor)?)?,
        (BinaryOp::Shl, _, Some(bits @ 0..31)) => a.scale(&Val::int(1 << bits)?)?,
        (BinaryOp::Shr, _, Some(bits @ 0..31)) => a.scale_down(&Val::int(1 << bits)?)?.floor()?,
        (BinaryOp::BitAnd, _, Some(mask @ 0..0x4000_0000)) if mask & (mask + 1) == 0 => {
            a.mod_val(&Val::int(mask + 1)?)?
        }
        _ => return Ok(None),
    }))
}

impl Extractor<'_> {
    /// `expr` as a function on `space`, whose dimensions are the current counters.
    pub(super) fn affine(&mut self, expr: &Expr, space: &Space) -> Result<Attempt<PwAff>> {
        let refuse = |reason: &str| Ok(Err(Diagnostic::new(expr.span, reason)));
        let exact = |value| Ok(Ok(Affine { value, wraps: Set::empty(space)? }));
        if !expr.ty.is_integer() {
            return refuse("it is not an integer");
        }
        if let Some(value) = evaluate(expr) {
            return exact(PwAff::constant(space, value)?);
        }
        let (value, wraps, may_wrap) = match expr.kind {
            ExprKind::Element(object, []) => {
                return match self.counters.iter().rposition(|counter| *counter == object) {
                    Some(at) => exact(PwAff::variable(space, at)?),
                    None if self.scopes.assigned.contains(&object) => {
                        refuse(&format!("`{}` changes in the region", self.scopes.object(object).name))
                    }
                    None => exact(self.parameter(object, space, expr.span)?),
                };
            }
            ExprKind::Element(..) => return refuse("it reads an array"),
            ExprKind::Cast(operand) | ExprKind::Convert(operand) if expr.ty == Scalar::Bool => {
                return self.truth(operand, space);
            }
            ExprKind::Cast(operand)
            | ExprKind::Convert(operand)
            | ExprKind::Unary(UnaryOp::Plus, operand) => {
                let Affine { value, wraps } = attempt!(self.affine(operand, space));
                let (from, to) = (operand.ty.widest_range(), expr.ty.range());
                (value, wraps, !to.contains(from.start()) || !to.contains(from.end()))
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => {
                let Affine { value, wraps } = attempt!(self.affine(operand, space));
                (value.neg()?, wraps, expr.ty.is_unsigned())
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                return self.truth(expr, space);
            }
            ExprKind::Binary(op, ..) if op.is_comparison() => return self.truth(expr, space),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (attempt!(self.affine(left, space)), attempt!(self.affine(right, space)));
                let Some(value) = arithmetic(op, &left.value, &right.value)? else {
                    return refuse(&format!("`{}` needs a suitable constant operand", op.symbol()));
                };
                (value, left.wraps.union(&right.wraps)?, expr.ty.is_unsigned() || op == BinaryOp::Shl)
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let condition = attempt!(self.condition(condition, space));
                let (then, otherwise) =
                    (attempt!(self.affine(then, space)), attempt!(self.affine(otherwise, space)));
                let (taken, skipped) = (&condition.value, condition.value.complement()?);
                let value = then
                    .value
                    .intersect_domain(taken)?
                    .union_add(&otherwise.value.intersect_domain(&skipped)?)?;
                let wraps = then.wraps.intersect(taken)?.union(&otherwise.wraps.intersect(&skipped)?)?;
                (value.coalesce()?, wraps.union(&condition.wraps)?, false)
            }
            ExprKind::Call(..) => return refuse("it calls a function"),
            _ => return refuse("this operation has no affine form"),
        };
        if value.n_piece()? > MAX_PIECES {
            return refuse("it has too many cases");
        }
        let wraps = if may_wrap { wraps.union(&outside(&value, expr.ty)?)?.coalesce()? } else { wraps };
        Ok(Ok(Affine { value, wraps }))
    }

    /// 1 where `expr` holds, and 0 elsewhere.
    fn truth(&mut self, expr: &Expr, space: &Space) -> Result<Attempt<PwAff>> {
        let Affine { value, wraps } = attempt!(self.condition(expr, space));
        Ok(Ok(Affine { value: value.indicator_function()?, wraps }))
    }

    /// Where in `space` the value of `expr` is not zero.
    pub(super) fn condition(&mut self, expr: &Expr, space: &Space) -> Result<Attempt<Set>> {
        let (value, wraps) = match expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let Affine { value, wraps } = attempt!(self.condition(operand, space));
                (value.complement()?, wraps)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let (left, right) =
                    (attempt!(self.condition(left, space)), attempt!(self.condition(right, space)));
                let (value, wraps) = match op {
                    BinaryOp::And => {
                        (left.value.intersect(&right.value)?, right.wraps.intersect(&left.value)?)
                    }
                    _ => (left.value.union(&right.value)?, right.wraps.subtract(&left.value)?),
                };
                (value, left.wraps.union(&wraps)?)
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let (left, right) = (attempt!(self.affine(left, space)), attempt!(self.affine(right, space)));
                (compare(op, &left.value, &right.value)?, left.wraps.union(&right.wraps)?)
            }
            _ => {
                let Affine { value, wraps } = attempt!(self.affine(expr, space));
                (value.non_zero_set()?, wraps)
            }
        };
        Ok(Ok(Affine { value: value.coalesce()?, wraps }))
    }

    /// The value of `affine` at the instances in `domain`, on the assumption that it does not wrap.
    pub(super) fn without_wrapping<T>(&mut self, affine: Affine<T>, domain: &Set, expr: &Expr) -> Result<T> {
        self.assume_empty(&affine.wraps.intersect(domain)?, expr.span, "this value wraps around")?;
        Ok(affine.value)
    }
}
