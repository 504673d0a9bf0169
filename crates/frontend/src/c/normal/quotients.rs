//! Makes two loops of one whose counter is decoded with `/` and `%`.

use super::Form;
use super::facts::Facts;
use super::pass::{Pass, each};
use super::poly::{Poly, folded};
use super::walk::each_statement;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar};

/// With a smaller constant, the inner loop would be too short for vectors.
const SHORTEST_ROW: i128 = 16;

/// The operator and the divisor, if `expr` divides `counter` by an invariant.
fn division<'a>(
    scopes: &Scopes<'a>,
    facts: &Facts,
    expr: &Expr<'a>,
    counter: ObjectId,
) -> Option<(BinaryOp, &'a Expr<'a>)> {
    let ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), mut dividend, divisor) = expr.kind else {
        return None;
    };
    while let ExprKind::Cast(operand, _) | ExprKind::Convert(operand) = dividend.kind
        && dividend
            .ty
            .integer()
            .zip(operand.ty.integer())
            .is_some_and(|(to, from)| to.size() >= from.size() || super::poly::keeps_value(dividend, operand))
    {
        dividend = operand;
    }
    (expr.ty.integer().is_some()
        && dividend.as_variable() == Some(counter)
        && facts.is_invariant(scopes, divisor))
    .then(|| (op, scopes.long(divisor)))
}

/// `all / part`, if the factors of `part` are among those of `all`.
fn cofactor<'a>(scopes: &mut Scopes<'a>, all: &'a Expr<'a>, part: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
    if Poly::of(all) == Poly::of(part) {
        return Some(scopes.one(all.span));
    }
    let all = folded(all);
    match all.kind {
        _ if let Some((all, part @ 1..)) = evaluate(all).zip(evaluate(part)) => (all % part == 0)
            .then_some(scopes.integer((all / part).try_into().ok()?, scopes.site.place.pragma)),
        ExprKind::Cast(operand, _) | ExprKind::Convert(operand) if super::poly::keeps_value(all, operand) => {
            cofactor(scopes, operand, part)
        }
        ExprKind::Binary(BinaryOp::Mul, a, b) if !all.ty.integer()?.is_unsigned() => {
            [[a, b], [b, a]].into_iter().find_map(|[a, b]| {
                let rest = cofactor(scopes, a, part)?;
                Some(scopes.wide(rest, BinaryOp::Mul, b))
            })
        }
        _ => None,
    }
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    if form.is_untiled() {
        return region;
    }
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, whole| split(scopes, facts, form, whole))
}

fn split<'a>(
    scopes: &mut Scopes<'a>,
    facts: &Facts,
    form: &mut Form<'a>,
    whole: &'a Stmt<'a>,
) -> Option<Stmt<'a>> {
    let steps =
        scopes.steps(facts, whole).filter(|steps| steps.is_unit() && evaluate(steps.first) == Some(0))?;
    let counter = steps.counter;
    let end = scopes.end(&steps).filter(|end| facts.is_invariant(scopes, end))?;
    let all =
        Vec::from_iter(steps.body.expressions().filter_map(|expr| division(scopes, facts, expr, counter)));
    let row = all
        .iter()
        .map(|one| one.1)
        .find(|row| all.iter().all(|other| cofactor(scopes, other.1, row).is_some()))?;
    let has = |op| all.iter().any(|one| one.0 == op);
    let rows = cofactor(scopes, end, row);
    let is_decoded = match evaluate(row) {
        Some(length) => {
            length >= SHORTEST_ROW
                && has(BinaryOp::Div)
                && (rows.is_some() || evaluate(end).is_none() && has(BinaryOp::Rem))
        }
        None => has(BinaryOp::Div) || rows.is_some(),
    };
    (is_decoded && !scopes.has_length_in(steps.body, counter)).then_some(())?;
    let zero = scopes.integer(0, row.span);
    let rest = scopes.wide(end, BinaryOp::Rem, row);
    let tests = [(row, BinaryOp::Gt), (end, BinaryOp::Ge)]
        .into_iter()
        .chain(rows.is_none().then_some((rest, BinaryOp::Eq)));
    for (value, op) in tests.chain(all.iter().map(|one| (one.1, BinaryOp::Gt))) {
        let holds = scopes.wide(value, op, zero);
        form.require(scopes, holds, "a decoded counter does not run through whole rows");
    }
    let name = scopes.object(counter).name.clone();
    let [outer, inner] =
        ["row", "column"].map(|part| scopes.local(&format!("{name}_{part}"), Scalar::Long.into()));
    let [quotient, remainder] = [outer, inner].map(|one| scopes.named(one, row.span));
    let joined = |scopes: &mut Scopes<'a>, rows| {
        let start = scopes.wide(rows, BinaryOp::Mul, row);
        scopes.wide(start, BinaryOp::Add, remainder)
    };
    let body = each(scopes, |scopes, expr| {
        let (op, divisor) = division(scopes, facts, expr, counter)?;
        let by = cofactor(scopes, divisor, row)?;
        let rows = scopes.wide(quotient, op, by);
        let value = match op {
            BinaryOp::Div => rows,
            _ if evaluate(by) == Some(1) => remainder,
            _ => joined(scopes, rows),
        };
        Some(scopes.exact(value, expr.ty.integer()?))
    })
    .statement(steps.body);
    let value = joined(scopes, quotient);
    let body = scopes.with_values(body, &scopes.giving(counter, value));
    let rows = rows.unwrap_or_else(|| scopes.wide(end, BinaryOp::Div, row));
    form.has_gained = true;
    let mut nest = *body;
    for (counter, end) in [(inner, row), (outer, rows)] {
        nest = scopes.counting(counter, [zero, end], nest, whole);
        nest = split(scopes, facts, form, scopes.arena.alloc(nest)).unwrap_or(nest);
    }
    Some(nest)
}
