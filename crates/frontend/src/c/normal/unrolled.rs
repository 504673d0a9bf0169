//! Rolls up a loop that was unrolled by hand, and joins it with the loop for the rest.

use std::collections::HashMap;

use super::Form;
use super::facts::Facts;
use super::pass::Pass;
use super::places::witnessed;
use super::poly::{Poly, head};
use super::settle::Settle;
use super::trips::Steps;
use super::walk::each_statement;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar};

/// The most copies of a body that are looked for.
const MOST_COPIES: i128 = 64;

/// The statements of `body` but for those that only say that it reads a place.
fn effective<'a>(body: &Stmt<'a>) -> Vec<Stmt<'a>> {
    body.flat().into_iter().filter(|statement| witnessed(statement).is_none()).collect()
}

/// Compares two pieces of code that declare their own variables.
struct Likeness<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
}

impl<'a> Likeness<'_, 'a> {
    fn exprs(&self, a: &'a Expr<'a>, b: &'a Expr<'a>) -> bool {
        if a.ty.scalar() != b.ty.scalar() {
            return false;
        }
        if a.ty.integer().is_some() && Poly::of(a) == Poly::of(b) {
            return true;
        }
        let ours = a.operands();
        let theirs = b.operands();
        // Each mention of a pointer's type has its own number.
        let is_cast = |expr: &Expr| matches!(expr.kind, ExprKind::Cast(..) | ExprKind::Convert(_));
        (head(a) == head(b) || is_cast(a) && is_cast(b) && self.scopes.ty(a.ty) == self.scopes.ty(b.ty))
            && ours.len() == theirs.len()
            && ours.into_iter().zip(theirs).all(|(a, b)| self.exprs(a, b))
    }

    fn statements(&mut self, a: &'a Stmt<'a>, b: &'a Stmt<'a>) -> bool {
        let ours = Vec::from_iter(a.declared());
        let theirs = Vec::from_iter(b.declared());
        let is_alike =
            |(a, b): (&ObjectId, &ObjectId)| self.scopes.object(*a).ty == self.scopes.object(*b).ty;
        if ours.len() != theirs.len() || !ours.iter().zip(&theirs).all(is_alike) {
            return false;
        }
        let b = self.scopes.renamed(b, &HashMap::from_iter(theirs.into_iter().zip(ours)));
        self.trees(a, b)
    }

    fn trees(&self, a: &Stmt<'a>, b: &Stmt<'a>) -> bool {
        let ours = effective(a);
        let theirs = effective(b);
        ours.len() == theirs.len()
            && ours.iter().zip(&theirs).all(|(a, b)| {
                let (a_own, a_below) = a.parts();
                let (b_own, b_below) = b.parts();
                std::mem::discriminant(&a.kind) == std::mem::discriminant(&b.kind)
                    && (a_own.len(), a_below.len()) == (b_own.len(), b_below.len())
                    && !matches!(a.kind, StmtKind::For(header) if header.counted().is_none())
                    && a_own.into_iter().zip(b_own).all(|(a, b)| self.exprs(a, b))
                    && a_below.into_iter().zip(b_below).all(|(a, b)| self.trees(a, b))
            })
    }
}

/// The first of the equal parts of the loop's body, which are for one value of its counter after the other.
fn one_copy<'a>(scopes: &mut Scopes<'a>, steps: &Steps<'a>) -> Option<&'a Stmt<'a>> {
    let copies = evaluate(steps.step).filter(|step| (2..=MOST_COPIES).contains(step))? as usize;
    let all = effective(steps.body);
    (!all.is_empty() && all.len().is_multiple_of(copies)).then_some(())?;
    let parts = Vec::from_iter(all.chunks(all.len() / copies).map(|part| scopes.block(part, steps.body)));
    let now = scopes.named(steps.counter, steps.step.span);
    for (at, part) in parts.iter().enumerate().skip(1) {
        let later = scopes.moved(now, at as i64);
        let expected = scopes.with_values(parts[0], &scopes.giving(steps.counter, later));
        let is_apart = parts[..at]
            .iter()
            .flat_map(|earlier| earlier.declared())
            .all(|own| !part.mentioned().contains(&own));
        (is_apart && Likeness { scopes }.statements(expected, part)).then_some(())?;
    }
    Some(parts[0])
}

/// The first value and the end of the loop `other`, if it runs `body` with its own counter for `counter`.
fn range_of<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    other: Option<&Stmt<'a>>,
    counter: ObjectId,
    body: &'a Stmt<'a>,
) -> Option<[&'a Expr<'a>; 2]> {
    let steps = scopes.steps(facts, scopes.arena.alloc(*other?)).filter(|steps| steps.is_unit())?;
    let now = scopes.named(counter, body.span);
    let theirs = scopes.with_values(steps.body, &scopes.giving(steps.counter, now));
    let end = scopes.end(&steps)?;
    Likeness { scopes }.statements(body, theirs).then_some([steps.first, end])
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, block| {
        let StmtKind::Block(_) = block.kind else { return None };
        let mut all = block.flat();
        let mut at = 0;
        while at < all.len() {
            roll(scopes, facts, form, &mut all, &mut at);
            at += 1;
        }
        Some(*scopes.block(&all, block))
    })
}

/// Rolls up `all[at]`, which then moves if it takes in the loop before it.
fn roll<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    form: &mut Form<'a>,
    all: &mut Vec<Stmt<'a>>,
    at: &mut usize,
) -> Option<()> {
    let whole = &*scopes.arena.alloc(all[*at]);
    let steps = scopes.steps(facts, whole).filter(|_| !form.is_untiled())?;
    let body = one_copy(scopes, &steps)?;
    let bound = scopes.end(&steps)?;
    let mut first = steps.first;
    let mut end = scopes.past(&steps, bound);
    let is_same = |a, b| Poly::of(a) == Poly::of(b);
    // The end of a loop that stops while less than a step is left.
    let reach = scopes.moved(bound, evaluate(steps.step)? as i64 - 1);
    let is_rest = |scopes: &mut Scopes<'a>, form: &mut Form<'a>, start: &'a Expr<'a>| {
        let mut settle = Settle { scopes, facts, form, insists: true };
        let [a, b] = [start, end].map(|expr| settle.expr(expr));
        is_same(scopes.long(a), scopes.long(b))
    };
    // The rest has a counter from 0 if it had no first clause.
    let next = all.get(*at + 1).copied();
    let from_zero = {
        let now = scopes.named(steps.counter, body.span);
        let moved = scopes.wide(end, BinaryOp::Add, now);
        let shifted = scopes.with_values(body, &scopes.giving(steps.counter, moved));
        let shifted = Settle { scopes, facts, form, insists: true }.statement(shifted);
        range_of(scopes, facts, next.as_ref(), steps.counter, shifted)
            .filter(|range| evaluate(range[0]) == Some(0))
    };
    let rest = match from_zero {
        Some([_, length]) => Some([end, scopes.wide(end, BinaryOp::Add, length)]),
        None => range_of(scopes, facts, next.as_ref(), steps.counter, body),
    };
    if let Some([start, last]) = rest
        && is_rest(scopes, form, start)
    {
        let last = Settle { scopes, facts, form, insists: true }.expr(last);
        if is_same(scopes.long(last), reach) {
            end = reach;
            all.remove(*at + 1);
        }
    }
    if let Some([start, last]) =
        range_of(scopes, facts, at.checked_sub(1).map(|before| &all[before]), steps.counter, body)
        && is_same(scopes.long(last), scopes.long(first))
        && let is_ordered = scopes.wide(start, BinaryOp::Le, first)
        && facts.is_invariant(scopes, is_ordered)
    {
        form.require(scopes, is_ordered, "a loop does not run");
        (first, *at) = (start, *at - 1);
        all.remove(*at);
    }
    form.has_gained = true;
    form.rely_on(scopes, bound);
    form.forget_independence(whole);
    let counter = scopes.local(&scopes.object(steps.counter).name.clone(), Scalar::Long.into());
    let now = scopes.named(counter, body.span);
    let body = scopes.with_values(body, &scopes.giving(steps.counter, now));
    all[*at] = scopes.counting(counter, [first, end], *body, whole);
    Some(())
}
