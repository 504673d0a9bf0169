//! Finds reductions, and gives each an accumulator that nothing else touches.
//!
//! `for (j ...) x += e;` becomes `sum = x; for (j ...) sum += e; x = sum;`. An integer `sum` is
//! unsigned, so that no order of the terms overflows. Its low bits are those of the original's result.

use scopc_frontend::{Access, AccessKind, BinaryOp, Body, Expr, ExprKind, Region, Scalar};
use scopc_isl::Result;

use super::{Licence, quoted};
use crate::Reduction;
use crate::program::{Placed, Program, assignment, cast, subscripts};

/// A statement that combines terms into one element.
struct Found {
    target: Access,
    operator: &'static str,
    /// The type in which the terms can be combined in any order.
    ty: Scalar,
}

fn is_element(expr: &Expr, target: &Access) -> bool {
    expr.unconverted().as_access().is_some_and(|access| access.is_same_element(target) == Ok(true))
}

/// The operator that combines terms into `target`, if `test ? chosen : other` is an extreme of it and a term.
fn extreme(
    test: &Expr,
    chosen: &Expr,
    other: Option<&Expr>,
    target: &Access,
    ty: Scalar,
) -> Option<&'static str> {
    let ExprKind::Binary(op, left, right) = &test.unconverted().kind else { return None };
    let (larger, smaller) = match op {
        BinaryOp::Gt | BinaryOp::Ge => (left, right),
        BinaryOp::Lt | BinaryOp::Le => (right, left),
        _ => return None,
    };
    let term = [larger, smaller].into_iter().find(|side| !is_element(side, target))?.unconverted();
    let fits = term.ty.scalar().is_some_and(|own| {
        let is_within = || {
            ty.range().contains(own.widest_range().start()) && ty.range().contains(own.widest_range().end())
        };
        own == ty || own.is_integer() && ty.is_integer() && is_within()
    });
    let is_choice = |a, b| chosen.is_same(a) && other.map_or(is_element(b, target), |other| other.is_same(b));
    match fits && (is_element(larger, target) || is_element(smaller, target)) {
        true if is_choice(larger, smaller) => Some("max"),
        true => is_choice(smaller, larger).then_some("min"),
        false => None,
    }
}

fn group(op: BinaryOp) -> Option<&'static str> {
    use BinaryOp::*;
    matches!(op, Add | Sub | Mul | BitAnd | BitOr | BitXor).then(|| if op == Sub { "+" } else { op.symbol() })
}

/// The operator, if `expr` is `target` combined with terms by the operators of one group.
fn chain(expr: &Expr, target: &Access) -> Option<&'static str> {
    let ExprKind::Binary(op, left, right) = &expr.unconverted().kind else { return None };
    let leads = |side: &Expr| is_element(side, target) || chain(side, target) == group(*op);
    group(*op).filter(|_| leads(left) || *op != BinaryOp::Sub && leads(right))
}

/// The operator of `body`, the number of accesses to `target` that it takes, and the type that it computes in.
fn update(body: &Body, target: &Access, ty: Scalar) -> Option<(&'static str, usize, Scalar)> {
    match body {
        Body::Expr(expr) => match &expr.kind {
            ExprKind::Unary(op, to) if op.step().is_some() && is_element(to, target) => Some(("+", 1, ty)),
            ExprKind::Assign(Some(op), to, term) if is_element(to, target) => {
                Some((group(*op)?, 1, term.unconverted().ty.scalar()?))
            }
            ExprKind::Assign(None, to, value) if is_element(to, target) => match &value.unconverted().kind {
                ExprKind::Conditional(test, a, b) => Some((extreme(test, a, Some(b), target, ty)?, 3, ty)),
                ExprKind::Call(name, arguments) if arguments.iter().any(|one| is_element(one, target)) => {
                    let operator = ["fmin", "fmax"].into_iter().find(|text| {
                        name.strip_prefix(text).is_some_and(|rest| ["", "f", "l"].contains(&rest))
                    })?;
                    Some((operator, 2, value.unconverted().ty.scalar()?))
                }
                _ => Some((chain(value, target)?, 2, value.unconverted().ty.scalar()?)),
            },
            _ => None,
        },
        Body::Block(inner) => update(
            inner.iter().find(|one| one.accesses().iter().any(|(one, _)| one.id == target.id))?,
            target,
            ty,
        ),
        Body::If { condition, then, otherwise } => {
            let [only] = &then[..] else { return None };
            let mut only = only;
            while let Body::Block(inner) = only
                && let [one] = &inner[..]
            {
                only = one;
            }
            let conditional = match only {
                Body::Expr(Expr { kind: ExprKind::Assign(None, to, value), .. })
                    if is_element(to, target) =>
                {
                    extreme(condition, value, None, target, ty)
                }
                _ => None,
            };
            conditional
                .map(|operator| (operator, 2, ty))
                .or_else(|| update(only, target, ty))
                .filter(|_| otherwise.is_empty())
        }
        _ => None,
    }
}

/// The element that `body` combines floating-point terms into by `+` or `*`, if it writes nothing else.
pub fn accumulation<'a>(region: &Region, body: &'a Body) -> Option<(&'a Access, &'static str)> {
    let all = Vec::from_iter(body.accesses().into_iter().map(|one| one.0));
    let [target] = Vec::from_iter(all.iter().copied().filter(|access| access.kind.writes()))[..] else {
        return None;
    };
    let ty = region.variable(target.variable).element.scalar().filter(|ty| !ty.is_integer())?;
    let (operator, count, _) = update(body, target, ty)?;
    let own = all.iter().filter(|access| access.is_same_element(target) == Ok(true)).count();
    (own == count && matches!(operator, "+" | "*") && !body.has_loop()).then_some((target, operator))
}

fn find(program: &Program, statement: &Placed, reassociate: bool) -> Option<Found> {
    let [target] = statement.writes()[..] else { return None };
    let ty = program.variable(target.variable).element.scalar().filter(|ty| *ty != Scalar::Bool)?;
    let (operator, count, computed) = update(&statement.body, target, ty)?;
    let accesses = statement.accesses(target.variable);
    let own: Vec<_> = accesses.iter().filter(|access| access.is_same_element(target) == Ok(true)).collect();
    // The accumulator is loaded and stored whatever the data.
    let is_safe = target.subscripts.is_empty() || own.iter().any(|access| access.certain);
    let is_exact = ty.is_integer() && computed.is_integer();
    let may_regroup = reassociate || statement.may_regroup.contains(&target.variable);
    let is_plain = !statement.is_opaque && statement.reduction.is_none() && !statement.body.has_loop();
    (own.len() == count
        && is_safe
        && is_plain
        && program.has_flow(target.variable)
        && (is_exact || may_regroup && !ty.is_integer()))
    .then(|| Found {
        target: target.clone(),
        operator,
        ty: if matches!(operator, "min" | "max") { ty } else { free_type(ty) },
    })
}

/// The type in which a sum or product of `ty` overflows in no order.
pub fn free_type(ty: Scalar) -> Scalar {
    match ty.size() {
        _ if !ty.is_integer() => ty,
        ..=4 => Scalar::UnsignedInt,
        _ => Scalar::UnsignedLong,
    }
}

/// The fewest outer loops in one iteration of which statement `at` has one element to itself.
fn depth(program: &Program, at: usize, target: &Access) -> Result<Option<usize>> {
    let statement = &program.statements[at];
    'depths: for depth in 0..statement.loops.len() {
        let element = statement.prefix(depth)?.reverse()?.apply_range(&target.relation)?;
        if !element.is_single_valued()? {
            continue;
        }
        for (other, access) in program.accesses(target.variable) {
            let is_own = other == at && access.is_same_element(target)?;
            let other = &program.statements[other];
            if !is_own
                && other.shared_loops(statement) > depth
                && !other
                    .prefix(depth)?
                    .reverse()?
                    .apply_range(&access.relation)?
                    .intersect(&element)?
                    .is_empty()?
            {
                continue 'depths;
            }
        }
        return Ok(statement.domain.free_dims()?[depth..].contains(&true).then_some(depth));
    }
    Ok(None)
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut at = 0;
    while let Some(statement) = program.statements.get(at) {
        if licence.covers(statement)
            && let Some(found) = find(program, statement, licence.reassociate)
            && let Some(depth) = depth(program, at, &found.target)?
        {
            let variable = quoted(program, found.target.variable);
            notes.push(format!("{} reduces into {variable} with `{}`", statement.name, found.operator));
            separate(program, at, depth, &found)?;
        }
        at += 1;
    }
    Ok(notes)
}

/// Gives statement `at` an accumulator for each iteration of its outer `depth` loops.
fn separate(program: &mut Program, at: usize, depth: usize, found: &Found) -> Result<()> {
    let statement = program.statements[at].clone();
    let target = &found.target;
    let rank = if target.subscripts.is_empty() { 0 } else { depth };
    let accumulator = program.temporary(target.variable, found.ty, rank)?;
    let element = statement.prefix(depth)?.reverse()?.apply_range(&target.relation)?;
    let inside: Vec<_> = (0..program.statements.len())
        .filter(|at| program.statements[*at].shared_loops(&statement) > depth)
        .collect();

    let leading = statement.iterators(rank)?;
    program.redirect(at, [target.variable, accumulator], &leading, |access| {
        access.is_same_element(target) == Ok(true)
    })?;
    let changed = &mut program.statements[at].statement;
    changed.reduction = Some(Reduction { accumulator, operator: found.operator, is_scalar: rank == 0 });
    if found.ty.is_integer() && !matches!(found.operator, "min" | "max") {
        changed.body.rewrite(&mut |expr| wrap(expr, accumulator, found.ty));
    }

    for (position, is_store) in [(inside[inside.len() - 1] + 1, true), (inside[0], false)] {
        let mut copy = program.beside(&statement, &element.domain()?)?;
        let index = subscripts(&copy.prefix(depth)?.apply_range(&element)?.function()?)?;
        let index = index
            .iter()
            .map(|function| function.gist(&copy.domain)?.coalesce())
            .collect::<Result<Vec<_>>>()?;
        let mut ends = [(accumulator, copy.iterators(rank)?), (target.variable, index)];
        ends.rotate_left(is_store.into());
        let [(to, to_index), (from, from_index)] = ends;
        let value = program.element(from, AccessKind::Read, &from_index, &copy.domain)?;
        let place = program.element(to, AccessKind::Write, &to_index, &copy.domain)?;
        copy.statement.body = assignment(place, cast(program.element_type(to), &value));
        program.statements.insert(position, copy);
    }
    Ok(())
}

/// Makes `expr` compute in the unsigned `ty` if it is the accumulator, or an operator on a partial result.
pub fn wrap(expr: &mut Expr, accumulator: scopc_frontend::VarId, ty: Scalar) {
    let is_partial = |expr: &Expr| {
        let mut found = false;
        expr.walk(&mut |part| found |= part.as_access().is_some_and(|access| access.variable == accumulator));
        found
    };
    if is_partial(expr) {
        expr.ty = ty.into();
        if let ExprKind::Binary(_, a, b) | ExprKind::Assign(_, a, b) = &mut expr.kind {
            (**a, **b) = (cast(ty, a), cast(ty, b));
        }
    }
}
