//! Shifts and turns counters, so that bounds are affine and subscripts are plain counters.
//!
//! `for (k = i * n; k < (i + 1) * n; k++)` counts from 0, and `for (t = 0; t < n - k; t++) a[k + t]` counts from `k`.

use super::Form;
use super::facts::Facts;
use super::poly::Poly;
use super::trips::Steps;
use super::walk::each_statement;
use crate::c::syntax::{Expr, ExprKind, Loop, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar, UnaryOp};

/// The loop of `steps` on a new counter from `first` up to `end`, of which the old one is the function `old`.
fn recounted<'a>(
    scopes: &mut Scopes<'a>,
    steps: &Steps<'a>,
    [first, end]: [&'a Expr<'a>; 2],
    old: impl FnOnce(&mut Scopes<'a>, &'a Expr<'a>) -> &'a Expr<'a>,
    whole: &Stmt<'a>,
) -> &'a Stmt<'a> {
    let counter = scopes.local(&scopes.object(steps.counter).name.clone(), Scalar::Long.into());
    let now = scopes.named(counter, steps.condition.span);
    let value = old(scopes, now);
    let body = scopes.with_values(steps.body, &scopes.giving(steps.counter, value));
    let new = scopes.counting(counter, [first, end], *body, whole);
    scopes.arena.alloc(new)
}

/// The subscripts in the loop that its counter moves.
fn subscripts<'a>(steps: &Steps<'a>) -> Vec<Poly<'a>> {
    let all = steps.body.expressions().flat_map(Expr::subscripts).map(Poly::of);
    all.filter(|subscript| subscript.mentions(steps.counter)).collect()
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    if form.is_untiled() {
        return region;
    }
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, original| {
        let mut whole = original;
        // A turned loop reads better, but has the same model.
        for (rewrite, is_gain) in [from_zero, from_outer, turned].into_iter().zip([true, true, false]) {
            let Some(steps) = scopes.steps(facts, whole).filter(|steps| steps.is_unit()) else { break };
            let Some(end) = scopes.end(&steps).filter(|_| !scopes.has_length_in(steps.body, steps.counter))
            else {
                break;
            };
            if let Some(new) = rewrite(scopes, facts, &steps, end, whole) {
                form.rely_on(scopes, steps.first);
                form.rely_on(scopes, end);
                form.has_gained |= is_gain;
                whole = new;
            }
        }
        Some(*whole)
    })
}

/// Whether `expr` multiplies something that varies by more than a constant.
fn is_curved<'a>(scopes: &Scopes<'a>, facts: &Facts, expr: &'a Expr<'a>) -> bool {
    Poly::of(expr)
        .terms()
        .any(|(_, atoms)| atoms.len() > 1 && !atoms.iter().all(|atom| facts.is_invariant(scopes, atom)))
}

fn from_zero<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    steps: &Steps<'a>,
    end: &'a Expr<'a>,
    whole: &Stmt<'a>,
) -> Option<&'a Stmt<'a>> {
    let zero = scopes.integer(0, end.span);
    let length = scopes.wide(end, BinaryOp::Sub, steps.first);
    (is_curved(scopes, facts, steps.first) && !is_curved(scopes, facts, length)).then(|| {
        recounted(
            scopes,
            steps,
            [zero, length],
            |scopes, now| scopes.wide(steps.first, BinaryOp::Add, now),
            whole,
        )
    })
}

fn from_outer<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    steps: &Steps<'a>,
    end: &'a Expr<'a>,
    whole: &Stmt<'a>,
) -> Option<&'a Stmt<'a>> {
    let all = subscripts(steps);
    let bound = Poly::of(end);
    let start = bound.terms().find_map(|(factor, atoms)| {
        let outer = atoms
            .first()?
            .as_variable()
            .filter(|object| factor == -1 && atoms.len() == 1 && facts.varies(scopes, *object))?;
        // Each subscript has the counter's terms once more for the outer one, beside any for its rows.
        let is_joint = |subscript: &Poly<'a>| {
            subscript.slope(steps.counter).zip(subscript.slope(outer)).is_some_and(|(own, other)| {
                other.clone().plus(&own, -1).terms().count() + own.terms().count() == other.terms().count()
            })
        };
        (!all.is_empty() && all.iter().all(is_joint)).then_some(atoms[0])
    });
    let start = start.filter(|_| evaluate(steps.first).is_some())?;
    // As in `a[k + 1 + t]`.
    let offset = |subscript: &Poly<'a>| {
        let slope = subscript.slope(steps.counter).filter(|slope| slope.terms().count() == 1)?;
        subscript.multiple_of(&slope)
    };
    let offset = offset(&all[0]).filter(|first| all.iter().all(|other| offset(other) == Some(*first)));
    let start = scopes.moved(start, offset.and_then(|by| i32::try_from(by).ok()).unwrap_or(0).into());
    let bounds = [steps.first, end].map(|bound| scopes.wide(bound, BinaryOp::Add, start));
    Some(recounted(scopes, steps, bounds, |scopes, now| scopes.wide(now, BinaryOp::Sub, start), whole))
}

/// A loop that counts up while all its subscripts go down counts down.
fn turned<'a>(
    scopes: &mut Scopes<'a>,
    _: &Facts,
    steps: &Steps<'a>,
    end: &'a Expr<'a>,
    whole: &Stmt<'a>,
) -> Option<&'a Stmt<'a>> {
    let all = subscripts(steps);
    let falls = |subscript: &Poly| {
        subscript.slope(steps.counter).is_some_and(|slope| slope.terms().all(|term| term.0 < 0))
    };
    (!all.is_empty() && all.iter().all(falls) && evaluate(steps.first) == Some(0)).then_some(())?;
    let zero = scopes.integer(0, end.span);
    let last = scopes.moved(end, -1);
    let new =
        recounted(scopes, steps, [last, end], |scopes, now| scopes.wide(last, BinaryOp::Sub, now), whole);
    let StmtKind::For(header) = new.kind else { return None };
    let now = header.counted()?.target;
    let step = Some(scopes.in_place_of(now, ExprKind::Unary(UnaryOp::PostDecrement, now)));
    let condition = Some(scopes.op(now, BinaryOp::Ge, zero));
    Some(scopes.arena.alloc(Loop { condition, step, ..*header }.around(header.body, whole, scopes)))
}
