//! Unrolls a loop by two if its iterations swap pointers, toggle an index or go by their parity, so that each half names one buffer.

use std::collections::HashSet;

use super::facts::Facts;
use super::pass::{Pass, each};
use super::poly::{Poly, key};
use super::substitute::Values;
use super::trips::Steps;
use super::walk::each_statement;
use super::{Form, forward};
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar, UnaryOp};

/// Whether `next` maps `object` to 0 or 1, and each of those to the other.
fn is_toggle<'a>(next: &'a Expr<'a>, object: ObjectId) -> bool {
    let is_odd_sum = |sum: &'a Expr<'a>| {
        let sum = Poly::of(sum);
        sum.terms().all(|(factor, atoms)| {
            factor == 1 && atoms.len() < 2 && atoms.iter().all(|atom| atom.as_variable() == Some(object))
        }) && sum.terms().count() == 2
    };
    match next.kind {
        ExprKind::Cast(operand, _) | ExprKind::Convert(operand) => is_toggle(operand, object),
        ExprKind::Unary(UnaryOp::Not, operand) => operand.as_variable() == Some(object),
        ExprKind::Binary(BinaryOp::Rem, sum, by) => evaluate(by) == Some(2) && is_odd_sum(sum),
        ExprKind::Binary(BinaryOp::BitAnd, sum, by) => evaluate(by) == Some(1) && is_odd_sum(sum),
        _ => false,
    }
}

/// The value of `expr` in the first iteration, if it is the parity of the counter plus a constant.
fn parity<'a>(expr: &'a Expr<'a>, steps: &Steps<'a>) -> Option<i128> {
    let ExprKind::Binary(op, sum, by) = expr.kind else { return None };
    matches!((op, evaluate(by)?), (BinaryOp::Rem, 2) | (BinaryOp::BitAnd, 1)).then_some(())?;
    let sum = Poly::of(sum);
    let is_shifted = sum.slope(steps.counter)?.constant() == Some(1) && sum.atoms().count() == 1;
    let first = sum.multiple_of(&1.into())? + evaluate(steps.first)?;
    (is_shifted && first >= 0).then_some(first % 2)
}

/// Whether the parity of the counter selects a pointer to a flat array.
fn selects_by_parity<'a>(scopes: &Scopes<'a>, steps: &Steps<'a>) -> bool {
    let selects = |expr: &&'a Expr<'a>| {
        scopes.ty(expr.ty).is_pointer()
            && expr.subscripts().into_iter().flat_map(Expr::walk).any(|part| parity(part, steps).is_some())
    };
    let is_flat = |subscript| Poly::of(subscript).terms().any(|term| term.1.len() > 1);
    steps.body.expressions().any(|expr| selects(&expr))
        && steps.body.expressions().flat_map(Expr::subscripts).any(is_flat)
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, whole| {
        let steps = scopes.steps(facts, whole).filter(|steps| steps.is_unit())?;
        let body = steps.body;
        let end = scopes.end(&steps)?;
        let changed = body.changed();
        let declared = HashSet::<ObjectId>::from_iter(body.declared());
        let mut moving = body.mentioned();
        moving.retain(|object| {
            changed.contains(object) && !declared.contains(object) && facts.is_index(scopes, *object)
        });
        let mut once = forward::last_values(scopes, body, &moving, facts, form);
        let next = Values::from_iter(once.iter().copied());
        let returns = |scopes: &mut Scopes<'a>, (object, value): (ObjectId, &'a Expr<'a>)| {
            let name = scopes.named(object, value.span);
            let twice = scopes.substituted(value, &next);
            let is_mask = matches!(value.kind, ExprKind::Binary(BinaryOp::BitXor, a, b) if a.as_variable() == Some(object) && evaluate(b).is_some());
            let is_closed = value.walk().into_iter().filter_map(Expr::object).all(|object| {
                next.contains_key(&object) || object != steps.counter && !changed.contains(&object)
            });
            is_closed
                && key(value) != key(name)
                && (is_mask || is_toggle(value, object) || Poly::of(twice) == Poly::of(name))
        };
        once.retain(|one| returns(scopes, *one));
        let flipping = Vec::from_iter(once.iter().map(|one| one.0));
        let is_among = |object| flipping.contains(&object) || !next.contains_key(&object);
        let has_loop = body.walk().into_iter().any(Stmt::is_loop);
        if once.is_empty() && !selects_by_parity(scopes, &steps)
            || !has_loop
            || !once.iter().flat_map(|one| one.1.walk()).filter_map(Expr::object).all(is_among)
        {
            return None;
        }
        let has_lengths = declared.iter().any(|object| !scopes.lengths_of(*object).is_empty());
        (!has_lengths).then_some(())?;
        form.has_gained = true;
        form.rely_on(scopes, end);
        let name = scopes.object(steps.counter).name.clone();
        let pair = scopes.local(&name, Scalar::Long.into());
        let [zero, two] = [0, 2].map(|value| scopes.integer(value, end.span));
        let now = scopes.named(pair, end.span);
        let count = scopes.wide(end, BinaryOp::Sub, steps.first);
        let done = scopes.wide(two, BinaryOp::Mul, now);
        // The value after an even number of iterations, which `is_first` says to be none.
        let even = |scopes: &mut Scopes<'a>, (object, value): (ObjectId, &'a Expr<'a>), is_first| {
            let name = scopes.named(object, value.span);
            let twice = scopes.substituted(value, &next);
            if is_toggle(value, object) {
                scopes.in_place_of(name, ExprKind::Conditional(is_first, name, twice))
            } else {
                name
            }
        };
        let mut halves = Vec::new();
        for half in 0..2 {
            let locals = Vec::from_iter(body.declared());
            let trip = scopes.moved(done, half);
            let known = each(scopes, |scopes, expr| {
                let value = scopes.integer((parity(expr, &steps)? as i64 + half) % 2, expr.span);
                Some(scopes.cast(value, expr.ty.integer()?))
            })
            .statement(body);
            let (copy, twins) = scopes.with_twins(known, &[&flipping[..], &locals].concat());
            let counter = scopes.wide(steps.first, BinaryOp::Add, trip);
            let is_first = scopes.wide(now, BinaryOp::Eq, zero);
            let starts = Values::from_iter(once.iter().map(|one| (one.0, even(scopes, *one, is_first))));
            let mut all = Vec::new();
            for ((object, value), twin) in once.iter().zip(twins) {
                let value = if half == 0 { starts[object] } else { scopes.substituted(value, &starts) };
                all.push(scopes.defined(twin, value, body));
            }
            all.push(*scopes.with_values(copy, &scopes.giving(steps.counter, counter)));
            let all = scopes.block(&all, body);
            let runs = scopes.wide(trip, BinaryOp::Lt, count);
            halves.push(if half == 0 { *all } else { body.with(StmtKind::If(runs, all, None)) });
        }
        let rounded = scopes.moved(count, 1);
        let pairs = scopes.wide(rounded, BinaryOp::Div, two);
        let halves = *scopes.block(&halves, body);
        let mut all = vec![scopes.counting(pair, [zero, pairs], halves, whole)];
        let parity = scopes.wide(count, BinaryOp::Rem, two);
        let is_none = scopes.wide(count, BinaryOp::Lt, two);
        let is_odd = scopes.wide(parity, BinaryOp::Gt, zero);
        let starts = Values::from_iter(once.iter().map(|one| (one.0, even(scopes, *one, is_none))));
        let mut stores = Vec::new();
        for (object, value) in once {
            let last = scopes.twin(object);
            let odd = scopes.substituted(value, &starts);
            let name = scopes.named(last, value.span);
            let value = scopes.in_place_of(name, ExprKind::Conditional(is_odd, odd, starts[&object]));
            all.push(scopes.defined(last, value, whole));
            stores.push(whole.with(StmtKind::Expr(scopes.store(object, name))));
        }
        Some(*scopes.block(&[all, stores].concat(), whole))
    })
}
