//! Divides a number of bytes by the size of a type, by cancelling factors.

use super::syntax::{Expr, ExprKind};
use super::{Scopes, evaluate};
use crate::{BinaryOp, Scalar};

/// What is still to be cancelled.
#[derive(Clone)]
struct Divisor<'a> {
    constant: i64,
    others: Vec<&'a Expr<'a>>,
}

impl Divisor<'_> {
    fn is_one(&self) -> bool {
        self.constant == 1 && self.others.is_empty()
    }
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// `expr` before the conversions that keep any size as it is.
fn bare<'a>(expr: &'a Expr<'a>) -> &'a Expr<'a> {
    match expr.kind {
        ExprKind::Cast(inner, _) | ExprKind::Convert(inner)
            if inner.ty.integer().is_some() && expr.ty.integer().is_some_and(|ty| ty.size() == 8) =>
        {
            bare(inner)
        }
        _ => expr,
    }
}

/// Whether two expressions without effects are the same computation.
pub fn is_same<'a>(a: &'a Expr<'a>, b: &'a Expr<'a>) -> bool {
    use ExprKind::*;
    let a = bare(a);
    let b = bare(b);
    let is_same_top = match (a.kind, b.kind) {
        _ if let Some(value) = evaluate(a) => return evaluate(b) == Some(value),
        (Element(a, own), Element(b, other)) => a == b && own.len() == other.len(),
        (Integer(_, a), Integer(_, b)) | (Member(_, a), Member(_, b)) => a == b,
        (Binary(a, ..), Binary(b, ..)) => a == b,
        (Index(..), Index(..)) | (Convert(_), Convert(_)) => true,
        _ => false,
    };
    is_same_top
        && a.ty.scalar() == b.ty.scalar()
        && a.operands().into_iter().zip(b.operands()).all(|(a, b)| is_same(a, b))
}

/// The factors of a size.
pub fn factors<'a>(expr: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    match bare(expr).kind {
        ExprKind::Binary(BinaryOp::Mul, a, b) if bare(expr).ty != Scalar::UnsignedInt.into() => {
            [factors(a), factors(b)].concat()
        }
        _ => vec![bare(expr)],
    }
}

impl<'a> Scopes<'a> {
    /// `bytes / size` with a signed type, if `bytes` is written as a multiple of `size`.
    pub(super) fn quotient(&mut self, bytes: &'a Expr<'a>, size: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        let (constants, others): (Vec<_>, _) =
            factors(size).into_iter().partition(|expr| evaluate(expr).is_some());
        let times = |all: i64, one| all.checked_mul(evaluate(one)?.try_into().ok()?).filter(|all| *all > 0);
        let mut divisor = Divisor { constant: constants.into_iter().try_fold(1, times)?, others };
        let rest = self.cancelled(bytes, &mut divisor);
        divisor.is_one().then_some(rest)
    }

    fn cancelled(&mut self, written: &'a Expr<'a>, divisor: &mut Divisor<'a>) -> &'a Expr<'a> {
        let expr = bare(written);
        let span = written.span;
        if let Some(value) = evaluate(written).and_then(|value| i64::try_from(value).ok()) {
            let common = gcd(value, divisor.constant);
            divisor.constant /= common;
            return self.integer(value / common, span);
        }
        if let Some(at) = divisor.others.iter().position(|other| is_same(other, expr)) {
            divisor.others.remove(at);
            return self.one(span);
        }
        let ty = expr.ty.integer().unwrap_or(Scalar::Long).promoted();
        let signed = if ty == Scalar::Int { ty } else { Scalar::Long };
        let (op, a, b) = match expr.kind {
            _ if ty == Scalar::UnsignedInt => return self.cast(expr, signed),
            ExprKind::Binary(BinaryOp::Mul, a, b) => {
                let b = self.cancelled(b, divisor);
                let a = self.cancelled(a, divisor);
                if let Some((_, other)) =
                    [(a, b), (b, a)].into_iter().find(|(one, _)| evaluate(one) == Some(1))
                {
                    return other;
                }
                (BinaryOp::Mul, a, b)
            }
            ExprKind::Binary(BinaryOp::Shl, a, by) if let Some(bits @ 0..31) = evaluate(by) => {
                let a = self.cast(a, ty);
                let factor = self.integer(1 << bits, span);
                let product = self.op(a, BinaryOp::Mul, factor);
                return self.cancelled(product, divisor);
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if a.ty.integer().is_some() => {
                let [mut left, mut right] = [divisor.clone(), divisor.clone()];
                let a = self.cancelled(a, &mut left);
                let b = self.cancelled(b, &mut right);
                if !left.is_one() || !right.is_one() {
                    return self.cast(expr, signed);
                }
                *divisor = left;
                (op, a, b)
            }
            _ => return self.cast(expr, signed),
        };
        self.binary(op, self.cast(a, signed), b, span)
    }
}
