//! Moves a test of a position into the loop that it guards, where the model could not say when that loop runs.
//!
//! ```text
//! if (y * s + v < h)              for (int u = 0; u < k; u++)
//!   for (int u = 0; u < k; u++)     if (y * s + v < h)
//!     ...                             ...
//! ```
//!
//! A test on data stays, since it may be there to save the loop's work.

use super::Form;
use super::facts::Facts;
use super::walk::each_statement;
use crate::BinaryOp;
use crate::c::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, statement| sunk(scopes, facts, statement, form))
}

/// Whether `test` multiplies something that changes by a size.
fn has_stride<'a>(scopes: &Scopes<'a>, facts: &Facts, test: &'a Expr<'a>) -> bool {
    test.walk().into_iter().any(|part| {
        matches!(part.kind, ExprKind::Binary(BinaryOp::Mul, a, b)
            if part.ty.integer().is_some()
                && evaluate(a).or(evaluate(b)).is_none()
                && facts.is_invariant(scopes, a) != facts.is_invariant(scopes, b))
    })
}

fn sunk<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    choice: &'a Stmt<'a>,
    form: &mut Form<'a>,
) -> Option<Stmt<'a>> {
    let StmtKind::If(test, then, otherwise) = choice.kind else { return None };
    let (whole, is_then) = match (&then.flat()[..], &otherwise.map(Stmt::flat).unwrap_or_default()[..]) {
        ([only], []) => (&*scopes.arena.alloc(*only), true),
        ([], [only]) => (&*scopes.arena.alloc(*only), false),
        _ => return None,
    };
    let StmtKind::For(header) = whole.kind else { return None };
    let changed = whole.changed();
    if !has_stride(scopes, facts, test) || !facts.is_steady(scopes, test, &|object| changed.contains(&object))
    {
        return None;
    }
    // The header now runs where it did not, so it must have no effect, and come to an end.
    let steps = scopes.steps(facts, whole).filter(|steps| steps.is_unit())?;
    scopes.end(&steps)?;
    for expr in [test, steps.first, steps.condition, steps.step] {
        form.rely_on(scopes, expr);
    }
    let kind = match is_then {
        true => StmtKind::If(test, steps.body, None),
        false => StmtKind::If(test, then, Some(steps.body)),
    };
    let inside = &*scopes.arena.alloc(choice.with(kind));
    let body = sunk(scopes, facts, inside, form).unwrap_or(*inside);
    form.has_gained = true;
    Some(header.around(body, whole, scopes))
}
