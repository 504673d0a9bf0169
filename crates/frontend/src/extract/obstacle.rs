//! Says what keeps a statement whole or in its place.

use super::Extractor;
use crate::c::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::{BinaryOp, Diagnostic, TypeKind};

impl<'a> Extractor<'a> {
    fn quoted(&self, expr: &Expr) -> String {
        expr.object().map_or("this".into(), |object| format!("`{}`", self.scopes.object(object).name))
    }

    /// Why `expr`, which is a loop's `part`, is not affine.
    pub(super) fn not_affine(&self, expr: &Expr, part: &str) -> Diagnostic {
        let is_moving = |expr: &Expr| {
            expr.walk().into_iter().filter_map(Expr::object).any(|object| self.counters.contains(&object))
        };
        let cause = |expr: &Expr| match expr.kind {
            _ if expr.target().is_some() => Some("has a side effect".into()),
            ExprKind::Call(callee, _) => Some(format!("calls `{}`", callee.name)),
            ExprKind::Element(object, []) if self.counters.contains(&object) => None,
            ExprKind::Element(object, []) if self.is_shared(object) && !self.is_fixed(object) => {
                Some(format!("reads {}, which a call or a pointer may change", self.quoted(expr)))
            }
            ExprKind::Element(object, []) if !self.is_fixed(object) => {
                Some(format!("reads {}, which the region changes", self.quoted(expr)))
            }
            ExprKind::Element(_, [_, ..]) => Some(format!("is read from {}", self.quoted(expr))),
            ExprKind::Index(..) | ExprKind::Member(..) => Some("is read from memory".into()),
            _ => None,
        };
        let curve = |expr: &Expr| match expr.kind {
            _ if expr.ty.integer().is_none() => Some("is not computed in integers".into()),
            ExprKind::Binary(
                op @ (BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr),
                a,
                b,
            ) if crate::c::evaluate(b).is_none()
                && (op != BinaryOp::Mul || crate::c::evaluate(a).is_none()) =>
            {
                let what = if is_moving(expr) { "a counter and a variable" } else { "two variables" };
                Some(format!("applies `{}` to {what}", op.symbol()))
            }
            _ => None,
        };
        let all = expr.walk();
        let found = all
            .iter()
            .find_map(|expr| Some((expr.span, cause(expr)?)))
            .or_else(|| all.iter().find_map(|expr| Some((expr.span, curve(expr)?))));
        let (span, why): (_, String) =
            found.unwrap_or((expr.span, "may wrap around, or is not affine".into()));
        Diagnostic::new(span, format!("the loop's {part} {why}"))
    }

    /// Why a loop that lacks a counter's three clauses has got none.
    pub(super) fn not_counted(&self, statement: &Stmt) -> Option<Diagnostic> {
        let (test, body) = match statement.kind {
            StmtKind::For(header) => (header.condition, &header.body),
            StmtKind::While(test, body) | StmtKind::Do(body, test) => (Some(test), body),
            StmtKind::If(test, ..) if statement.walk().into_iter().any(Stmt::is_loop) => {
                return Some(Diagnostic::new(test.span, "this branch around a loop is not affine"));
            }
            _ => return None,
        };
        let loads = |test: &&Expr| {
            test.walk()
                .iter()
                .any(|expr| !expr.subscripts().is_empty() || matches!(expr.kind, ExprKind::Call(..)))
        };
        Some(match (crate::c::jumps::has_break(body), test) {
            (true, _) => Diagnostic::new(
                body.jump().map_or(body.span, |jump| jump.span),
                "the loop's body may leave it early",
            ),
            (_, Some(test)) if loads(&test) => {
                let load = test
                    .walk()
                    .into_iter()
                    .find(|expr| !expr.subscripts().is_empty() || matches!(expr.kind, ExprKind::Call(..)));
                self.not_affine(load.unwrap_or(test), "bound")
            }
            (_, Some(test)) => {
                Diagnostic::new(test.span, "the loop's step does not bring it to its bound by a fixed amount")
            }
            (_, None) => Diagnostic::new(statement.span, "the loop has no bound"),
        })
    }

    /// Why `statement` is opaque.
    pub(super) fn why_opaque(&self, statement: &Stmt) -> Diagnostic {
        let is_opaque = |expr: &&Expr| self.is_opaque(&statement.with(StmtKind::Expr(expr)));
        let all = Vec::from_iter(statement.expressions().filter(is_opaque));
        if let Some((call, ExprKind::Call(callee, _))) =
            all.iter().find(|expr| expr.is_impure_call()).map(|one| (one, one.kind))
        {
            if callee.is_through_pointer() {
                return Diagnostic::new(call.span, "this call through a pointer may touch any memory");
            }
            let why = self
                .scopes
                .why_not_inlined(callee.name)
                .map(|why| format!(", since {why}"))
                .unwrap_or_default();
            return Diagnostic::new(
                call.span,
                format!("the call of `{}` may touch any memory{why}", callee.name),
            );
        }
        let cause = |expr: &Expr| match self.scopes.ty(expr.ty).kind {
            _ if self.scopes.is_watched(expr) => {
                Some(format!("{} is `volatile` or atomic", self.quoted(expr)))
            }
            _ if expr.target().is_some_and(|target| self.scopes.ty(target.ty).is_pointer()) => {
                Some(match expr.changed() {
                    Some(_) => format!(
                        "the pointer {} changes in a way that scopc cannot follow",
                        self.quoted(expr.target()?)
                    ),
                    None => "this stores a pointer in memory".into(),
                })
            }
            _ => None,
        };
        let value = |expr: &Expr| match (expr.kind, self.scopes.ty(expr.ty).kind) {
            (ExprKind::Element(object, _), _)
                if self.scopes.object(object).ty.is_pointer() && !self.is_fixed(object) =>
            {
                Some(format!("the pointer {} may change in the region", self.quoted(expr)))
            }
            (ExprKind::Element(_, [_, ..]) | ExprKind::Member(..), TypeKind::Pointer(..)) => {
                Some("this pointer is loaded from memory, and may lead anywhere".to_owned())
            }
            (_, TypeKind::Pointer(..)) => Some("a pointer is used as a value here".to_owned()),
            _ => None,
        };
        let found = all
            .iter()
            .find_map(|expr| Some((expr.span, cause(expr)?)))
            .or_else(|| all.iter().find_map(|expr| Some((expr.span, value(expr)?))));
        match (found, all.last()) {
            (Some((span, why)), _) => Diagnostic::new(span, why),
            (None, Some(expr)) => Diagnostic::new(expr.span, "scopc cannot follow this access"),
            (None, None) => Diagnostic::new(statement.span, "this loop may never end"),
        }
    }
}
