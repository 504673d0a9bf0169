//! What all rewrites of the syntax tree share.

use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, Stmt, StmtKind};

pub trait Pass<'a> {
    fn scopes(&mut self) -> &mut Scopes<'a>;

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        self.operands(expr)
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        self.parts(statement)
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let all = Vec::from_iter(statements.iter().map(|statement| *self.statement(statement)));
        self.scopes().arena.alloc_slice_copy(&all)
    }

    /// `expr` with its operands rewritten.
    fn operands(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        use ExprKind::*;
        let old = expr.operands();
        let new = Vec::from_iter(old.iter().map(|operand| self.expr(operand)));
        if old.iter().zip(&new).all(|(a, b)| std::ptr::eq(*a, *b)) {
            return expr;
        }
        let scopes = self.scopes();
        let kind = match expr.kind {
            Integer(..) | Float(_) | Text(_) => expr.kind,
            Element(object, _) => Element(object, scopes.arena.alloc_slice_copy(&new)),
            Call(callee, _) => Call(callee, scopes.arena.alloc_slice_copy(&new)),
            Member(_, name) => Member(new[0], name),
            Index(..) => Index(new[0], new[1]),
            Address(_) => Address(new[0]),
            Unary(op, _) => Unary(op, new[0]),
            Cast(_, name) => Cast(new[0], name),
            Convert(_) => Convert(new[0]),
            Binary(op, ..) => Binary(op, new[0], new[1]),
            Assign(op, ..) => Assign(op, new[0], new[1]),
            Conditional(..) => Conditional(new[0], new[1], new[2]),
        };
        scopes.in_place_of(expr, kind)
    }

    /// `statement` with its expressions and the statements below it rewritten.
    fn parts(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        use StmtKind::*;
        let arena = self.scopes().arena;
        let kind = match statement.kind {
            Expr(expr) => Expr(self.expr(expr)),
            Declare(object, initial) => Declare(object, initial.map(|expr| self.expr(expr))),
            Return(value) => Return(value.map(|expr| self.expr(expr))),
            Declaration(all, defines_type) => Declaration(self.list(all), defines_type),
            Block(all) => Block(self.list(all)),
            If(test, then, otherwise) => {
                If(self.expr(test), self.statement(then), otherwise.map(|other| self.statement(other)))
            }
            For(Loop { init, condition, step, body }) => For(arena.alloc(Loop {
                init: init.map(|init| self.statement(init)),
                condition: condition.map(|expr| self.expr(expr)),
                step: step.map(|expr| self.expr(expr)),
                body: *self.statement(body),
            })),
            While(test, body) => While(self.expr(test), self.statement(body)),
            Do(body, test) => Do(self.statement(body), self.expr(test)),
            Break | Continue | Unsupported(..) => statement.kind,
        };
        arena.alloc(Stmt { kind, ..*statement })
    }
}

/// The pass that gives each expression to a function, from the bottom up.
struct Each<'s, 'a, F>(&'s mut Scopes<'a>, F);

impl<'a, F: FnMut(&mut Scopes<'a>, &'a Expr<'a>) -> Option<&'a Expr<'a>>> Pass<'a> for Each<'_, 'a, F> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.0
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let expr = self.operands(expr);
        self.1(self.0, expr).unwrap_or(expr)
    }
}

/// The pass that replaces each expression for which `replace` gives another. Operands come first.
pub fn each<'a>(
    scopes: &mut Scopes<'a>,
    replace: impl FnMut(&mut Scopes<'a>, &'a Expr<'a>) -> Option<&'a Expr<'a>>,
) -> impl Pass<'a> {
    Each(scopes, replace)
}

/// Whether `expr` has at most `most` nodes. Shared ones count each time, and so could take long to visit.
pub fn is_small(expr: &Expr, most: usize) -> bool {
    let mut pending = expr.operands();
    (1..=most).any(|_| pending.pop().map(|next| pending.extend(next.operands())).is_none())
}
