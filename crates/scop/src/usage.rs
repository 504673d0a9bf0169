//! The order in which one instance of a statement reads and writes one variable.

use scopc_frontend::{Access, BinaryOp, Body, Expr, ExprKind, VarId};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Whether a read may see a value from before the instance.
    pub reads_earlier: bool,
    /// Whether a read may see a value that the instance wrote.
    pub reads_own: bool,
    /// The most writes that can happen, counting a loop's twice.
    pub writes: usize,
    /// Whether the variable is a scalar that every instance writes.
    pub defines: bool,
}

impl Usage {
    pub fn of(body: &Body, variable: VarId) -> Usage {
        let mut usage = Usage::default();
        usage.bodies(std::slice::from_ref(body), variable);
        usage
    }

    /// Follows code that may not run.
    fn perhaps(&mut self, follow: impl FnOnce(&mut Usage)) -> bool {
        let before = self.defines;
        follow(self);
        std::mem::replace(&mut self.defines, before)
    }

    fn bodies(&mut self, bodies: &[Body], variable: VarId) {
        for body in bodies {
            match body {
                Body::Expr(expr) => self.expr(expr, variable),
                Body::Block(inner) => self.bodies(inner, variable),
                Body::Declare(_, lengths) => lengths.iter().for_each(|length| self.expr(length, variable)),
                Body::If { condition, then, otherwise } => {
                    self.expr(condition, variable);
                    self.defines = self.perhaps(|this| this.bodies(then, variable))
                        & self.perhaps(|this| this.bodies(otherwise, variable));
                }
                Body::Loop { condition, step, body: inner, .. } => {
                    let writes = self.writes;
                    self.perhaps(|this| this.bodies(inner, variable));
                    for clause in condition.iter().chain(step) {
                        self.perhaps(|this| this.expr(clause, variable));
                    }
                    // A later iteration comes after all of this one's writes.
                    if self.writes > writes {
                        self.writes += 1;
                        self.reads_own |= body
                            .accesses()
                            .iter()
                            .any(|(one, _)| one.variable == variable && one.kind.reads());
                    }
                }
                Body::Break | Body::Continue => {}
            }
        }
    }

    fn expr(&mut self, expr: &Expr, variable: VarId) {
        let (operands, certain) = match &expr.kind {
            ExprKind::Assign(_, target, value) => (vec![&**value, target], 2),
            ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                (expr.operands(), 1)
            }
            _ => (expr.operands(), usize::MAX),
        };
        for (at, operand) in operands.into_iter().enumerate() {
            if at < certain {
                self.expr(operand, variable);
            } else {
                self.perhaps(|this| this.expr(operand, variable));
            }
        }
        if let Some(access) = expr.as_access().filter(|access| access.variable == variable) {
            self.access(access);
        }
    }

    fn access(&mut self, access: &Access) {
        if access.kind.reads() {
            self.reads_earlier |= !self.defines;
            self.reads_own |= self.writes > 0;
        }
        if access.kind.writes() {
            self.writes += 1;
            self.defines |= access.subscripts.is_empty();
        }
    }
}
