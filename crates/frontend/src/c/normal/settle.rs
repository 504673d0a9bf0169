//! Tidies the arithmetic that other rewrites leave: what cancels goes, and what is usually so becomes a test.

use super::Form;
use super::facts::Facts;
use super::pass::Pass;
use super::poly::{Poly, folded, keeps_value, key};
use crate::c::syntax::{Expr, ExprKind, Loop, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar, UnaryOp};

/// Marks a condition that fails only where a loop does not run.
const USUALLY: &str = "usually";

impl<'a> Scopes<'a> {
    /// `test ? then : otherwise`, where `test` may be left to the run-time test once it is an invariant.
    pub(super) fn usually(
        &self,
        test: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: &'a Expr<'a>,
    ) -> &'a Expr<'a> {
        let marked = self.node(ExprKind::Cast(test, USUALLY), Scalar::Int, test.span);
        self.node(ExprKind::Conditional(marked, then, otherwise), then.ty, then.span)
    }

    /// The pointer that `pointer` starts from, and its distance from there.
    fn origin(&mut self, pointer: &'a Expr<'a>) -> (&'a Expr<'a>, &'a Expr<'a>) {
        let (base, op, by) = match pointer.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), base, by) if by.ty.integer().is_some() => {
                (base, op, by)
            }
            ExprKind::Binary(BinaryOp::Add, by, base) => (base, BinaryOp::Add, by),
            ExprKind::Address(&Expr { kind: ExprKind::Element(object, [outer @ .., last]), .. }) => {
                return (self.in_place_of(pointer, ExprKind::Element(object, outer)), last);
            }
            ExprKind::Address(&Expr { kind: ExprKind::Index(base, by), .. }) => (base, BinaryOp::Add, by),
            _ => return (pointer, self.integer(0, pointer.span)),
        };
        let (base, offset) = self.origin(base);
        (base, self.wide(offset, op, by))
    }

    /// `a - b` as a `long`, for two integers or two pointers.
    pub(super) fn difference(&mut self, a: &'a Expr<'a>, b: &'a Expr<'a>) -> &'a Expr<'a> {
        if a.ty.scalar().is_some() {
            return self.wide(a, BinaryOp::Sub, b);
        }
        let (a, ahead) = self.origin(a);
        let (b, behind) = self.origin(b);
        let offsets = self.wide(ahead, BinaryOp::Sub, behind);
        if key(a) == key(b) {
            return offsets;
        }
        let bases = self.op(a, BinaryOp::Sub, b);
        self.wide(bases, BinaryOp::Add, offsets)
    }
}

pub struct Settle<'s, 'a> {
    pub scopes: &'s mut Scopes<'a>,
    pub facts: &'s Facts,
    pub form: &'s mut Form<'a>,
    /// Whether a choice is worth a test here. Elsewhere it does no harm.
    pub insists: bool,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    Settle { scopes, facts, form, insists: false }.statement(region)
}

fn is_arithmetic(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, a, _)
        | ExprKind::Unary(UnaryOp::Minus, a) => expr.ty.integer().and(a.ty.integer()).is_some(),
        ExprKind::Cast(a, _) | ExprKind::Convert(a) => keeps_value(expr, a),
        _ => false,
    }
}

/// The pass that drops the operations which change nothing.
struct Fold<'s, 'a>(&'s mut Scopes<'a>);

impl<'a> Pass<'a> for Fold<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.0
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        if is_arithmetic(expr) { folded(self.operands(expr)) } else { expr }
    }
}

impl<'a> Settle<'_, 'a> {
    fn insisting<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.insists, true);
        let result = work(self);
        self.insists = outer;
        result
    }

    /// `expr` with its atoms settled.
    fn atoms(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        struct Atoms<'p, 's, 'a>(&'p mut Settle<'s, 'a>);
        impl<'a> Pass<'a> for Atoms<'_, '_, 'a> {
            fn scopes(&mut self) -> &mut Scopes<'a> {
                self.0.scopes
            }

            fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
                if is_arithmetic(expr) { self.operands(expr) } else { self.0.expr(expr) }
            }
        }
        Atoms(self).expr(expr)
    }

    fn sum(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let mut expr = self.atoms(expr);
        if !self.facts.is_steady(self.scopes, expr, &|_| false) {
            return Fold(self.scopes).expr(expr);
        }
        let poly = Poly::of(expr);
        let variables =
            expr.walk().into_iter().filter(|part| part.ty.integer().is_some()).filter_map(Expr::as_variable);
        // In the other types, what is left could wrap around on its way.
        let is_signed = expr
            .walk()
            .iter()
            .all(|part| part.ty.integer().is_none_or(|ty| !ty.is_unsigned() || ty.size() == 8));
        let mut gone = Vec::from_iter(variables.filter(|object| is_signed && !poly.mentions(*object)));
        gone.retain(|object| self.facts.varies(self.scopes, *object));
        for object in gone {
            expr = self.scopes.without(expr, object);
        }
        Fold(self.scopes).expr(expr)
    }
}

impl<'a> Pass<'a> for Settle<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        match expr.kind {
            _ if is_arithmetic(expr) => self.sum(expr),
            ExprKind::Element(_, [_, ..]) | ExprKind::Index(..) if !self.insists => {
                self.insisting(|this| this.expr(expr))
            }
            ExprKind::Binary(BinaryOp::Sub, a, b)
                if b.ty.scalar().is_none()
                    && expr.ty.integer().is_some()
                    && !self.scopes.has_effects(expr) =>
            {
                let a = self.expr(a);
                let b = self.expr(b);
                self.scopes.difference(a, b)
            }
            ExprKind::Conditional(&Expr { kind: ExprKind::Cast(test, USUALLY), .. }, then, otherwise) => {
                let test = self.expr(test);
                match evaluate(test) {
                    Some(holds) => self.expr(if holds != 0 { then } else { otherwise }),
                    None if self.insists && self.facts.is_invariant(self.scopes, test) => {
                        self.form.require(self.scopes, test, "a loop does not run");
                        self.expr(then)
                    }
                    None => self.operands(expr),
                }
            }
            ExprKind::Conditional(test, then, otherwise)
                if let Some(holds) = evaluate(test)
                    && let Some(ty) = expr.ty.scalar() =>
            {
                let taken = self.expr(if holds != 0 { then } else { otherwise });
                self.scopes.cast(taken, ty)
            }
            _ => self.operands(expr),
        }
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let header = match statement.kind {
            StmtKind::For(header) => header,
            StmtKind::If(test, then, otherwise) if let Some(holds) = evaluate(test) => {
                let taken = Vec::from_iter(
                    if holds != 0 { Some(then) } else { otherwise }
                        .map(|statement| *self.statement(statement)),
                );
                return self.scopes.block(&taken, statement);
            }
            _ => return self.parts(statement),
        };
        let (init, condition) = self.insisting(|this| {
            (header.init.map(|init| this.parts(init)), header.condition.map(|test| this.expr(test)))
        });
        let new =
            Loop { init, condition, ..*header }.around(*self.statement(&header.body), statement, self.scopes);
        self.scopes.arena.alloc(new)
    }
}
