//! Gives each change of an index or a pointer a statement of its own: `*p++ = x` becomes `*p = x; p++`.
//!
//! The clauses of a loop that hold such changes move before it and to the end of its body.

use super::Form;
use super::facts::Facts;
use super::pass::{Pass, each};
use super::walk::each_statement;
use crate::BinaryOp;
use crate::c::syntax::{Expr, ExprKind, Loop, Stmt, StmtKind};
use crate::c::{Scopes, evaluate, jumps};

/// An expression without its changes, which run before and after it.
struct Split<'a> {
    before: Vec<Stmt<'a>>,
    rest: &'a Expr<'a>,
    after: Vec<Stmt<'a>>,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, _: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, statement| {
        let all = match statement.kind {
            StmtKind::Expr(expr) => statements(scopes, facts, expr, statement),
            StmtKind::Block(_) => {
                let declare = |statement: Stmt<'a>| match statement.kind {
                    StmtKind::Declare(object, Some(store)) => {
                        let Split { before, rest, after } = split(scopes, facts, store, &statement, false);
                        [before, vec![statement.with(StmtKind::Declare(object, Some(rest)))], after].concat()
                    }
                    _ => vec![statement],
                };
                statement.flat().into_iter().flat_map(declare).collect()
            }
            _ if statement.is_loop() => repeated(scopes, facts, statement)?,
            _ => return None,
        };
        Some(*scopes.block(&all, statement))
    })
}

/// The whole of `expr` is a change like any other if it `is_used`.
fn split<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    expr: &'a Expr<'a>,
    at: &Stmt<'a>,
    is_used: bool,
) -> Split<'a> {
    let mut before = Vec::new();
    let mut after = Vec::new();
    let mut moved = Vec::new();
    for part in expr.unconditional().into_iter().skip(usize::from(!is_used)) {
        let Some(object) = part.target().and_then(Expr::as_variable) else { continue };
        let mentions = |whole: &'a Expr<'a>| {
            whole.walk().into_iter().filter(|expr| expr.object() == Some(object)).count()
        };
        let is_simple = !part.operands().into_iter().any(|operand| scopes.has_effects(operand));
        if is_simple && facts.is_index(scopes, object) && mentions(expr) == mentions(part) {
            let is_late = matches!(part.kind, ExprKind::Unary(op, _) if op.is_postfix());
            if is_late { &mut after } else { &mut before }.push(at.with(StmtKind::Expr(part)));
            moved.push(part);
        }
    }
    let rest = each(scopes, |scopes, part| match part.kind {
        _ if moved.iter().any(|expr| std::ptr::eq(*expr, part)) => part.target(),
        ExprKind::Index(base, subscript) if base.as_variable().is_some() => {
            scopes.index(base, subscript, part.span).ok()
        }
        _ => None,
    })
    .expr(expr);
    Split { before, rest, after }
}

fn statements<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    expr: &'a Expr<'a>,
    at: &Stmt<'a>,
) -> Vec<Stmt<'a>> {
    if let ExprKind::Binary(BinaryOp::Comma, first, second) = expr.kind {
        return [first, second].into_iter().flat_map(|part| statements(scopes, facts, part, at)).collect();
    }
    let Split { before, rest, after } = split(scopes, facts, expr, at, false);
    [before, vec![at.with(StmtKind::Expr(rest))], after].concat()
}

fn repeated<'a>(scopes: &mut Scopes<'a>, facts: &Facts, whole: &'a Stmt<'a>) -> Option<Vec<Stmt<'a>>> {
    let (init, test, step, body) = match whole.kind {
        StmtKind::For(Loop { init, condition, step, body }) => (*init, (*condition)?, *step, body),
        StmtKind::While(test, body) | StmtKind::Do(body, test) => (None, test, None, body),
        _ => return None,
    };
    if jumps::has_break(body) || evaluate(test).is_some() {
        return None;
    }
    let Split { before, rest, after } = split(scopes, facts, test, whole, true);
    let mut starts = Vec::new();
    for statement in init.map(Stmt::flat).unwrap_or_default() {
        starts.extend(if let StmtKind::Expr(expr) = statement.kind {
            statements(scopes, facts, expr, &statement)
        } else {
            vec![statement]
        });
    }
    let steps = step.map(|step| statements(scopes, facts, step, whole)).unwrap_or_default();
    let body = jumps::without_continue(body, scopes.arena).flat();
    if let StmtKind::Do(..) = whole.kind {
        // The test comes after the changes now, so it has to undo the late ones.
        let mut rest = rest;
        for change in &after {
            let StmtKind::Expr(&Expr { kind: ExprKind::Unary(op, target), .. }) = change.kind else {
                return None;
            };
            target.ty.integer().is_none_or(|ty| ty.promoted() == ty).then_some(())?;
            let earlier = scopes.op(target, BinaryOp::Sub, scopes.integer(op.step()?, target.span));
            rest = scopes.substituted(rest, &[(target.as_variable()?, earlier)].into());
        }
        return Some(vec![
            whole.with(StmtKind::Do(scopes.block(&[body, before, after].concat(), whole), rest)),
        ]);
    }
    // A loop with a counter keeps that in its header.
    let changes = |statement: &Stmt<'a>| statement.parts().0.first().and_then(|expr| expr.changed());
    let is_counter = |start: &Stmt<'a>| {
        changes(start).is_some_and(|counter| {
            let others = |all: &[Stmt<'a>]| {
                all.iter()
                    .filter(|statement| scopes.arena.alloc(**statement).mentioned().contains(&counter))
                    .count()
            };
            scopes.object(counter).ty.scalar().is_some()
                && test.mentions(counter)
                && others(&starts) == 1
                && others(&steps) == 1
                && steps.iter().any(|one| changes(one) == Some(counter))
        })
    };
    let counter = starts.iter().position(is_counter).filter(|_| before.is_empty() && after.is_empty());
    let is_movable = |all: &[Stmt<'a>], at: usize| {
        let own = &*scopes.arena.alloc(all[at]);
        let later = scopes.block(&all[at + 1..], whole);
        later.flat().is_empty()
            || own.expressions().all(|expr| expr.subscripts().is_empty() && !expr.is_impure_call())
                && later.expressions().all(|expr| expr.subscripts().is_empty() && !expr.is_impure_call())
                && own.mentioned().iter().all(|object| !later.changed().contains(object))
    };
    if let Some(start) = counter.filter(|at| is_movable(&starts, *at))
        && let Some(step) = steps
            .iter()
            .position(|one| changes(one) == changes(&starts[start]))
            .filter(|at| is_movable(&steps, *at))
    {
        let mut steps = steps;
        let init = starts.remove(start);
        let step = steps.remove(step).parts().0.pop();
        let init = match init.kind {
            StmtKind::Declare(..) => {
                init.with(StmtKind::Declaration(scopes.arena.alloc_slice_copy(&[init]), false))
            }
            _ => init,
        };
        let body = *scopes.block(&[body, steps].concat(), whole);
        starts.push(
            Loop { init: Some(scopes.arena.alloc(init)), condition: Some(test), step, body }
                .around(body, whole, scopes),
        );
        return Some(starts);
    }
    let body = scopes.block(&[after.clone(), body, steps, before.clone()].concat(), whole);
    Some([starts, before, vec![whole.with(StmtKind::While(rest, body))], after].concat())
}
