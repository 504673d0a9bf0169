//! Integer constant expressions.

use super::syntax::{Expr, ExprKind};
use crate::{BinaryOp, Scalar, UnaryOp};

/// The value of `expr`, if it is an integer constant with the same value on every target.
pub fn evaluate(expr: &Expr) -> Option<i128> {
    let ty = expr.ty.integer()?;
    let exact = match expr.kind {
        ExprKind::Integer(value, _) => value?,
        ExprKind::Cast(operand, _) | ExprKind::Convert(operand) if ty == Scalar::Bool => {
            (evaluate(operand)? != 0).into()
        }
        ExprKind::Cast(operand, _) | ExprKind::Convert(operand) | ExprKind::Unary(UnaryOp::Plus, operand) => {
            evaluate(operand)?
        }
        ExprKind::Unary(UnaryOp::Minus, operand) => -evaluate(operand)?,
        ExprKind::Unary(UnaryOp::Complement, operand) => !evaluate(operand)?,
        ExprKind::Unary(UnaryOp::Not, operand) => (evaluate(operand)? == 0).into(),
        ExprKind::Conditional(condition, then, otherwise) => {
            evaluate(if evaluate(condition)? != 0 { then } else { otherwise })?
        }
        ExprKind::Binary(op, left, right) => binary(op, evaluate(left)?, evaluate(right)?, ty)?,
        _ => return None,
    };
    let range = ty.range();
    let wrapped = if ty.is_unsigned() { exact & range.end() } else { exact };
    range.contains(&wrapped).then_some(wrapped)
}

fn binary(op: BinaryOp, a: i128, b: i128, ty: Scalar) -> Option<i128> {
    let shift = || u32::try_from(b).ok().filter(|&bits| u64::from(bits) < 8 * ty.size());
    Some(match op {
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b)?,
        BinaryOp::Rem => a.checked_rem(b)?,
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Shl => a << shift()?,
        BinaryOp::Shr => a >> shift()?,
        BinaryOp::Lt => (a < b).into(),
        BinaryOp::Gt => (a > b).into(),
        BinaryOp::Le => (a <= b).into(),
        BinaryOp::Ge => (a >= b).into(),
        BinaryOp::Eq => (a == b).into(),
        BinaryOp::Ne => (a != b).into(),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::BitOr => a | b,
        BinaryOp::And => (a != 0 && b != 0).into(),
        BinaryOp::Or => (a != 0 || b != 0).into(),
        BinaryOp::Comma => return None,
    })
}
