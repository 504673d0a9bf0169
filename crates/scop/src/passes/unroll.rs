//! Unrolls the short loops of a stencil whole, so that it has the form that it would have if it were written out.
//!
//! Those are the loops over a window, whose terms become one expression, and a loop over the stages of a time step, such as
//! red and black, each of which gets statements of its own.

use std::collections::BTreeMap;

use scopc_frontend::{Access, AccessKind, Body, Expr, ExprKind, Subscript};
use scopc_isl::{Dim, MultiPwAff, PwAff, Result, Set, Val};

use super::Licence;
use crate::program::{Placed, Program, assignment, cast};

/// The most points of a window, and stages of a step.
const LARGEST_WINDOW: usize = 49;
const MOST_STAGES: usize = 4;

/// The values of the statement's loop at `depth` in their order, if they lie in a constant range of at most `most`.
fn values(statement: &Placed, depth: usize, most: usize) -> Result<Option<Vec<i64>>> {
    let all = statement.domain.project_out_all_params()?;
    let ends = all.dim_min_val(depth)?.to_i64()?.zip(all.dim_max_val(depth)?.to_i64()?);
    let Some((first, last)) =
        ends.filter(|(first, last)| (1..most as i128).contains(&(*last as i128 - *first as i128)))
    else {
        return Ok(None);
    };
    let mut values = Vec::from_iter(first..=last);
    if statement.loops[depth].direction < 0 {
        values.reverse();
    }
    Ok(Some(values))
}

fn at(instances: &Set, depth: usize, value: i64) -> Result<Set> {
    instances.fix_val(Dim::Set, depth, &Val::int(value)?)
}

/// Whether some of `count` iterators from `first` on move the access. One with a subscript from data may.
fn moves(access: &Access, first: usize, count: usize) -> bool {
    let is_fixed = |subscript: &Subscript| matches!(subscript, Subscript::Affine(one) if one.involves_dims(Dim::In, first, count) == Ok(false));
    !access.subscripts.iter().all(is_fixed)
}

/// The points of the window of statement `number`, if its inner loops only add the neighbours of a point to one element.
fn window(program: &Program, number: usize) -> Result<Option<Vec<Vec<i64>>>> {
    let statement = &program.statements[number];
    let (Some(target), Body::Expr(Expr { kind: ExprKind::Assign(..), .. })) =
        (statement.only_write(), &statement.body)
    else {
        return Ok(None);
    };
    let others = program.statements.iter().enumerate().filter(|(other, _)| *other != number);
    let depth = others.map(|(_, other)| other.shared_loops(statement)).max().unwrap_or(0).max(1);
    let mut points = vec![Vec::new()];
    let mut outer = statement.loops.len();
    while outer > depth
        && !moves(target, outer - 1, 1)
        && let Some(values) = values(statement, outer - 1, LARGEST_WINDOW / points.len())?
    {
        points = values
            .iter()
            .flat_map(|value| points.iter().map(|rest| [&[*value], &rest[..]].concat()))
            .collect();
        outer -= 1;
    }
    let count = statement.loops.len() - outer;
    let reads = Vec::from_iter(
        statement.body.accesses().into_iter().map(|one| one.0).filter(|one| one.variable != target.variable),
    );
    // Weights that depend on the point as well make it a product, and so does a loop over channels.
    let is_sum = |access: &&Access| {
        let mixes = |one: &Subscript| {
            matches!(one, Subscript::Affine(one)
                if one.involves_dims(Dim::In, outer, count) == Ok(true) && one.involves_dims(Dim::In, 0, outer) == Ok(true))
        };
        access.subscripts.iter().any(mixes)
    };
    let own = statement.accesses(target.variable);
    if count == 0
        || statement.reduction.is_some()
        || !reads.iter().any(is_sum)
        || reads.iter().any(|one| !is_sum(one) && moves(one, outer, count) && moves(one, 0, outer))
        || outer > depth && !moves(target, outer - 1, 1)
        || own.iter().filter(|one| one.kind.reads()).count() != 1
        || own.iter().any(|one| !one.certain || one.is_same_element(target) != Ok(true))
        || program.variable(target.variable).element.scalar().is_none()
    {
        return Ok(None);
    }
    let mut whole = statement.domain.eliminate(Dim::Set, outer, count)?;
    for (index, (first, last)) in points[0].iter().zip(&points[points.len() - 1]).enumerate() {
        whole = whole.lower_bound_val(Dim::Set, outer + index, &Val::int(*first.min(last))?)?;
        whole = whole.upper_bound_val(Dim::Set, outer + index, &Val::int(*first.max(last))?)?;
    }
    Ok(whole.is_subset(&statement.domain)?.then_some(points))
}

/// One statement for all `points` of the window of `old`. It is absent if a term has another type than the sum.
fn written_out(program: &Program, old: &Placed, points: &[Vec<i64>]) -> Result<Option<Placed>> {
    let outer = old.loops.len() - points[0].len();
    let mut new = program.beside(old, &old.domain.project_out(Dim::Set, outer, points[0].len())?)?;
    let space = new.domain.space()?.drop_all_params()?;
    let mut result: Option<(Expr, Expr)> = None;
    for point in points {
        let fixed = point.iter().map(|value| PwAff::constant(&space, *value)).collect::<Result<Vec<_>>>()?;
        let to_old =
            MultiPwAff::from_parts(&space, &old.domain.space()?, &[new.iterators(outer)?, fixed].concat())?;
        let Body::Expr(Expr { kind: ExprKind::Assign(op, mut target, mut term), .. }) =
            program.narrowed(&old.body, &to_old, &new.domain)?
        else {
            return Ok(None);
        };
        let ExprKind::Access(place) = &mut target.kind else { return Ok(None) };
        place.kind = AccessKind::Write;
        let variable = place.variable;
        let ty = program.element_type(variable);
        let read = Access { id: program.reference(), kind: AccessKind::Read, ..(**place).clone() };
        let so_far = result
            .map_or(Expr { kind: ExprKind::Access(read.into()), ..(*target).clone() }, |result| result.1);
        let value = match op {
            None => {
                let mut body = Body::Expr(*term);
                body.rewrite(&mut |expr| {
                    if expr.as_access().is_some_and(|access| access.variable == variable) {
                        *expr = so_far.clone();
                    }
                });
                let Body::Expr(value) = body else { return Ok(None) };
                cast(ty, &value)
            }
            Some(op) => {
                let is_narrower =
                    |own: scopc_frontend::Scalar| own.is_integer() && (own.size() < 4 || !ty.is_integer());
                if ty.size() < 4
                    || !term.unconverted().ty.scalar().is_some_and(|own| own == ty || is_narrower(own))
                {
                    return Ok(None);
                }
                *term = cast(ty, &term);
                Expr { ty: ty.into(), span: term.span, kind: ExprKind::Binary(op, so_far.into(), term) }
            }
        };
        result = Some((*target, value));
    }
    new.statement.body = result.map_or(new.statement.body, |(target, value)| assignment(target, value));
    Ok(Some(new))
}

/// The statements of a loop over stages that starts with statement `number`, and that loop's values. It is the second of
/// its nest, and each stage sweeps over the same elements.
fn stages(program: &Program, number: usize) -> Result<Option<(usize, Vec<i64>)>> {
    let first = &program.statements[number];
    let is_inside = |other: &&Placed| other.shared_loops(first) > 1;
    let inside = Vec::from_iter(program.statements[number..].iter().take_while(is_inside));
    let is_sweep = |one: &&Placed| {
        let is_swept = |write: &&Access| !moves(write, 0, 2) && write.subscripts.len() + 2 == one.loops.len();
        one.loops.len() > 3 && !one.is_opaque && one.reduction.is_none() && one.writes().iter().all(is_swept)
    };
    if inside.is_empty()
        || program.statements[..number].iter().any(|one| is_inside(&one))
        || !inside.iter().all(is_sweep)
    {
        return Ok(None);
    }
    let all = inside.iter().map(|one| values(one, 1, MOST_STAGES)).collect::<Result<Vec<_>>>()?;
    // A sum over that loop would be a product, or a window.
    let is_stencil = |one: &&Placed| one.writes().iter().any(|write| one.accesses(write.variable).len() > 2);
    let is_alike = all.iter().all(|own| *own == all[0]) && inside.iter().any(is_stencil);
    Ok(all[0].clone().filter(|_| is_alike).map(|values| (inside.len(), values)))
}

/// Whether it has work in statement `number`.
pub fn suits(program: &Program, number: usize) -> Result<bool> {
    Ok(program.statements[number].loops.len() > 2
        && (window(program, number)?.is_some() || stages(program, number)?.is_some()))
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut number = 0;
    while let Some(old) = program.statements.get(number).cloned() {
        if !licence.covers(&old) || old.loops.len() < 3 {
        } else if let Some(points) = window(program, number)?
            && let Some(new) = written_out(program, &old, &points)?
        {
            notes.push(format!(
                "{} takes the {} points of its window in one expression",
                old.name,
                points.len()
            ));
            program.statements[number] = new;
        } else if let Some((count, values)) = stages(program, number)? {
            let inside = program.statements[number..number + count].to_vec();
            let end = program.statements.len();
            for value in values {
                let mut loops = BTreeMap::new();
                for whole in &inside {
                    let mut piece = program.piece(whole, &at(&whole.domain, 1, value)?)?;
                    for level in &mut piece.loops[1..] {
                        level.id = *loops.entry(level.id).or_insert_with(|| program.new_loop());
                    }
                    program.statements.push(piece);
                }
            }
            let pieces = program.statements.split_off(end);
            program.statements.splice(number..number + count, pieces);
            notes.push(format!("each value of `{}` has statements of its own", old.iterators[1]));
        }
        number += 1;
    }
    Ok(notes)
}
