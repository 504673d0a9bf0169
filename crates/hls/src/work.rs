//! The operators that a statement needs, and how long its values take through them.

use std::collections::HashMap;

use scopc_frontend::{Access, BinaryOp, Body, Expr, ExprKind, Lowering, RefId, Scalar, lowering};

use crate::device::{self, Machine, Operator, Resources};

/// A set of a nest's axes, with a bit for each.
pub type Axes = u64;

pub struct Operation {
    pub cost: Resources,
    /// It is the same for the floating-point operations that one core can do.
    pub core: Option<(Operator, u64)>,
    /// Those along which its operands differ. Lanes along the others can share it.
    pub varies: Axes,
}

#[derive(Default)]
pub struct Work {
    pub operations: Vec<Operation>,
    /// The cycles from each access to the end of the statement, and the most of those.
    pub paths: HashMap<RefId, f64>,
    pub latency: f64,
}

/// The value of a number, or of a power of two that is written as a shift.
fn constant(expr: &Expr) -> Option<i128> {
    match &expr.unconverted().kind {
        ExprKind::Integer { value, .. } => *value,
        ExprKind::Binary(BinaryOp::Shl, a, b) => constant(a)?.checked_shl(constant(b)?.try_into().ok()?),
        _ => None,
    }
}

/// The operator at the top of `expr`, and the type that it computes in.
pub fn operator(expr: &Expr) -> Option<(Operator, Scalar)> {
    let binary = |op: BinaryOp, a: &Expr, b: &Expr| {
        let ty = a.ty.scalar()?.common(b.ty.scalar()?);
        let constant = constant(b);
        Some(match op {
            BinaryOp::Add | BinaryOp::Sub => (Operator::Add, ty),
            _ if ty.is_integer() && constant.is_some_and(|value| value.count_ones() == 1) => {
                (Operator::Logic, ty)
            }
            BinaryOp::Div | BinaryOp::Rem if !ty.is_integer() || constant.is_none() => (Operator::Divide, ty),
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => (Operator::Multiply, ty),
            _ => (Operator::Logic, ty),
        })
    };
    match &expr.kind {
        ExprKind::Binary(op, a, b) | ExprKind::Assign(Some(op), a, b) => binary(*op, a, b),
        ExprKind::Unary(op, _) if op.step().is_some() => Some((Operator::Add, expr.ty.scalar()?)),
        ExprKind::Conditional(..) => Some((Operator::Logic, Scalar::Int)),
        ExprKind::Call(name, _) if lowering(name) == Lowering::Root => {
            Some((Operator::Root, expr.ty.scalar()?))
        }
        ExprKind::Call(name, _) => {
            let is_simple = ["abs", "min", "max", "floor", "ceil", "trunc", "copysign"]
                .iter()
                .any(|part| name.contains(part));
            Some((if is_simple { Operator::Logic } else { Operator::Function }, expr.ty.scalar()?))
        }
        ExprKind::Cast(a) | ExprKind::Convert(a) => {
            let from = a.ty.scalar()?;
            let to = expr.ty.scalar()?;
            let is_constant = matches!(a.kind, ExprKind::Integer { .. } | ExprKind::Float(_));
            (from != to && !is_constant && !(from.is_integer() && to.is_integer()))
                .then_some((Operator::Logic, Scalar::Float))
        }
        _ => None,
    }
}

impl Work {
    /// `varies` gives the axes along which the value of an access differs.
    pub fn of(machine: &Machine, body: &Body, varies: &dyn Fn(&Access) -> Axes) -> Work {
        let mut work = Work::default();
        work.body(machine, body, varies);
        work
    }

    fn body(&mut self, machine: &Machine, body: &Body, varies: &dyn Fn(&Access) -> Axes) {
        // The parts of a statement may each wait for the one before.
        let (own, below) = body.parts();
        below.into_iter().rev().for_each(|inner| self.body(machine, inner, varies));
        for expr in own {
            self.expr(machine, expr, self.latency, varies);
        }
    }

    /// `after` is the number of cycles from the value of `expr` to the end.
    fn expr(&mut self, machine: &Machine, expr: &Expr, after: f64, varies: &dyn Fn(&Access) -> Axes) -> Axes {
        let found = operator(expr);
        let after = after + found.map_or(0.0, |(operator, ty)| machine.latency(operator, ty));
        self.latency = self.latency.max(after);
        let mut axes = match &expr.kind {
            ExprKind::Access(access) => {
                self.paths.insert(access.id, after);
                varies(access)
            }
            ExprKind::Affine(..) | ExprKind::Variable(_) => Axes::MAX,
            _ => 0,
        };
        for operand in expr.operands() {
            axes |= self.expr(machine, operand, after, varies);
        }
        self.operations.extend(found.map(|(operator, ty)| Operation {
            cost: device::operator(operator, ty),
            core: (!ty.is_integer() && operator != Operator::Logic).then_some((operator, ty.size())),
            varies: axes,
        }));
        axes
    }
}
