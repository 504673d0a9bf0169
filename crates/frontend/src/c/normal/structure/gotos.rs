//! Removes each `goto` that jumps forward within a block or out of it, and `continue`.

use std::collections::HashMap;

use super::leave::Leave;
use super::private::Privacy;
use crate::Diagnostic;
use crate::c::normal::pass::Pass;
use crate::c::syntax::{Expr, Loop, Stmt, StmtKind};
use crate::c::{Scopes, jumps};

struct Gotos<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    privacy: Privacy,
}

/// Any other `goto` stays unsupported, and gets its reason.
pub fn run<'a>(scopes: &mut Scopes<'a>, tree: &'a Stmt<'a>) -> &'a Stmt<'a> {
    let labels: HashMap<_, _> = tree
        .walk()
        .into_iter()
        .filter_map(|statement| Some((statement.label?, statement.tokens.0)))
        .collect();
    let tree = Gotos { scopes, privacy: Privacy::of(tree) }.statement(tree);
    for statement in tree.walk() {
        if let (StmtKind::Unsupported(at, _), Some(label)) = (statement.kind, scopes.goto_label(statement)) {
            scopes.refusals[at] = match labels.get(label) {
                None => Diagnostic::new(statement.span, "this `goto` leaves the region")
                    .with_hint("put `#pragma endscop` after its label's statement"),
                Some(token) if *token <= statement.tokens.0 => {
                    Diagnostic::unsupported(statement.span, "a `goto` that jumps back")
                }
                Some(_) => Diagnostic::unsupported(statement.span, "a `goto` into another block or `case`"),
            };
        }
    }
    tree
}

/// `tree` with what `stored` makes of each `return`'s value, and then a jump to the end of `tree`.
pub fn without_returns<'a>(
    scopes: &mut Scopes<'a>,
    tree: &'a Stmt<'a>,
    mut stored: impl FnMut(&mut Scopes<'a>, Option<&'a Expr<'a>>) -> Vec<&'a Expr<'a>>,
) -> &'a Stmt<'a> {
    let label = scopes.new_label();
    let tree = jumps::replaced(scopes, tree, true, &mut |scopes, at| {
        let StmtKind::Return(value) = at.kind else { return None };
        let stores = stored(scopes, value).into_iter().map(|expr| at.with(StmtKind::Expr(expr)));
        let all = Vec::from_iter(stores.chain([scopes.goto(label, at)]));
        Some(*scopes.block(&all, at))
    });
    Gotos { scopes, privacy: Privacy::of(tree) }.ended(tree, label)
}

impl<'a> Gotos<'_, 'a> {
    /// `tree` without its jumps to `label`, which stands for its end.
    fn ended(&mut self, tree: &'a Stmt<'a>, label: &'a str) -> &'a Stmt<'a> {
        let mut all = if let StmtKind::Block(inner) = tree.kind { inner.to_vec() } else { vec![*tree] };
        all = self.before_label(&all, label, &[]);
        self.scopes.block(&all, tree)
    }

    fn before_label(&mut self, list: &[Stmt<'a>], label: &'a str, later: &[Stmt<'a>]) -> Vec<Stmt<'a>> {
        let mut leave = Leave { scopes: self.scopes, privacy: &self.privacy, label };
        let Some(first) = list.iter().position(|statement| leave.has_jump(statement)) else {
            return list.to_vec();
        };
        let mut skipped = list[first..].to_vec();
        let lifted = leave.scopes.lift_declarations(&mut skipped, later);
        [&list[..first], &lifted, &leave.ended(&skipped, None)].concat()
    }

    /// The body of a loop. One that has a `break` stays whole, and can keep its jumps.
    fn body(&mut self, body: &'a Stmt<'a>) -> &'a Stmt<'a> {
        if body.jump().is_none() || jumps::has_break(body) {
            return body;
        }
        let label = self.scopes.new_label();
        let body = jumps::redirected(self.scopes, body, |kind| matches!(kind, StmtKind::Continue), label);
        self.ended(body, label)
    }
}

impl<'a> Pass<'a> for Gotos<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        expr
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let statement = self.parts(statement);
        let arena = self.scopes.arena;
        let kind = match statement.kind {
            StmtKind::For(header) => {
                StmtKind::For(arena.alloc(Loop { body: *self.body(&header.body), ..*header }))
            }
            StmtKind::While(test, body) => StmtKind::While(test, self.body(body)),
            StmtKind::Do(body, test) => StmtKind::Do(self.body(body), test),
            _ => return statement,
        };
        arena.alloc(Stmt { kind, ..*statement })
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let mut all = Vec::new();
        for (at, statement) in statements.iter().enumerate() {
            // Each further label of one statement is on a block around it.
            let mut next = Some(statement);
            while let Some(Stmt { label: Some(label), kind, .. }) = next {
                all = self.before_label(&all, label, &statements[at..]);
                next = if let StmtKind::Block(inner) = kind { inner.first() } else { None };
            }
            all.push(Stmt { label: None, ..*self.statement(statement) });
        }
        self.scopes.arena.alloc_slice_copy(&all)
    }
}
