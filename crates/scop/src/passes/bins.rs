//! Counts a histogram in a table of its own, of which each thread can have a copy.
//!
//! `h[x[i]] += w[i]` becomes `bins[x[i]] += w[i]`, between a loop that clears `bins` and one that adds it to `h`. That one
//! skips the zeros, since `h` need not have all the elements that the subscript could name.

use scopc_frontend::{Access, AccessKind, BinaryOp, Body, Expr, ExprKind, Layout, Region, Scalar, VarId};
use scopc_isl::{Dim, Map, Result, Set, Space, Val};

use super::reduce::{free_type, wrap};
use super::{Licence, quoted};
use crate::program::{Level, Placed, Program, assignment, cast};
use crate::{Reduction, accesses};

/// The most elements of a table. Each thread has one on its stack, and adds it up under a lock.
const MOST: i64 = 2048;

/// The number of values that each subscript of the updates of `id` can take, counted from 0, if a table that large will do.
pub fn lengths(region: &Region, id: VarId) -> Result<Option<Vec<i64>>> {
    let variable = region.variable(id);
    let updates = Vec::from_iter(accesses::of(region, id).map(|one| one.0).filter(|one| is_scattered(one)));
    if updates.is_empty() || variable.layout != Layout::Declared {
        return Ok(None);
    }
    let is_whole = variable.rank == 1 && !variable.ty.is_pointer() && variable.base_pointer.is_none();
    let mut lengths = Vec::new();
    for dim in 0..variable.rank {
        let mut values = Set::empty(&Space::set(1)?)?;
        for update in &updates {
            let own = accesses::subscript_values(region, update, dim)?;
            values = values.union(&own.map_or_else(|| Set::universe(&Space::set(1)?), Ok)?)?;
        }
        if is_whole {
            values = values.intersect(&variable.extent.reset_tuple_id()?)?;
        }
        let values = values.project_out_all_params()?;
        match (values.dim_min_val(0)?.to_i64()?, values.dim_max_val(0)?.to_i64()?) {
            (Some(0..), Some(last @ 1..MOST)) => lengths.push(last + 1),
            _ => return Ok(None),
        }
    }
    let size = lengths.iter().try_fold(1, |all: i64, length| all.checked_mul(*length));
    Ok(size.is_some_and(|size| size <= MOST).then_some(lengths))
}

fn is_scattered(access: &Access) -> bool {
    access.kind == AccessKind::Update && access.index.is_none()
}

/// The type of what `body` adds to `id`, if it does so in a statement of C that has no other use for the sum.
fn added_type(body: &Body, id: VarId) -> Option<Scalar> {
    let is_target = |place: &Expr| place.as_access().is_some_and(|access| access.variable == id);
    match body {
        Body::Expr(Expr { kind: ExprKind::Unary(op, to), .. }) if op.step().is_some() && is_target(to) => {
            Some(Scalar::Int)
        }
        Body::Expr(Expr {
            kind: ExprKind::Assign(Some(BinaryOp::Add | BinaryOp::Sub), to, term), ..
        }) if is_target(to) => term.unconverted().ty.scalar(),
        _ => body.parts().1.into_iter().find_map(|inner| added_type(inner, id)),
    }
}

/// The histogram of `statement`, if it does nothing but add to one in a way that any order may.
fn histogram(program: &Program, statement: &Placed, reassociate: bool) -> Option<VarId> {
    let [target] = statement.writes()[..] else { return None };
    let id = target.variable;
    let ty = program.variable(id).element.scalar().filter(|ty| *ty != Scalar::Bool)?;
    let is_free = match ty.is_integer() {
        true => added_type(&statement.body, id)?.is_integer(),
        false => added_type(&statement.body, id).is_some() && reassociate,
    };
    let is_plain = !statement.is_opaque && statement.accesses(id).len() == 1 && !program.is_hidden(id);
    (is_free && is_plain && is_scattered(target) && program.tables.contains_key(&id)).then_some(id)
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut at = 0;
    while let Some(statement) = program.statements.get(at).cloned() {
        let histogram = |one: &Placed| histogram(program, one, licence.reassociate);
        if let Some(id) = histogram(&statement).filter(|_| licence.covers(&statement)) {
            // Its own sum runs within the loops that also do something else with the histogram.
            let others = program.users(id).into_iter().map(|at| &program.statements[at]);
            let others = others.filter(|other| histogram(other) != Some(id));
            let depth = others.map(|other| other.shared_loops(&statement)).max().unwrap_or(0);
            if depth < statement.loops.len() {
                notes.push(format!("{} counts into a table for {}", statement.name, quoted(program, id)));
                separate(program, at, id, depth)?;
            }
        }
        at += 1;
    }
    Ok(notes)
}

/// Gives statement `at` a table in each iteration of its outer `depth` loops.
fn separate(program: &mut Program, at: usize, id: VarId, depth: usize) -> Result<()> {
    let statement = program.statements[at].clone();
    let lengths = program.tables[&id].clone();
    let own = program.element_type(id);
    let ty = free_type(own);
    let table = program.temporary(id, ty, lengths.len())?;
    program.variables[table.0].has_free_layout = false;
    let mut elements = program.variable(table).extent.clone();
    for (dim, length) in lengths.iter().enumerate() {
        elements = elements.lower_bound_val(Dim::Set, dim, &Val::int(0)?)?;
        elements = elements.upper_bound_val(Dim::Set, dim, &Val::int(length - 1)?)?;
    }

    let relation = Map::from_domain_and_range(&statement.domain, &elements)?;
    let changed = &mut program.statements[at].statement;
    changed.reduction = Some(Reduction { accumulator: table, operator: "+", is_scalar: true });
    changed.body.rewrite(&mut |expr| {
        if let ExprKind::Access(access) = &mut expr.kind
            && access.variable == id
        {
            (access.variable, access.relation, access.certain) = (table, relation.clone(), false);
        }
        if ty.is_integer() {
            wrap(expr, table, ty);
        }
    });

    let instances = statement.prefix(depth)?.range()?.flat_product(&elements.reset_tuple_id()?)?;
    let is_inside = |other: &Placed| other.shared_loops(&statement) > depth;
    let first = program.statements.iter().position(is_inside).expect("the statement is");
    let end = first + program.statements[first..].iter().take_while(|other| is_inside(other)).count();
    for (position, is_sum) in [(end, true), (first, false)] {
        let mut like = statement.clone();
        like.loops.splice(depth.., lengths.iter().map(|_| Level { id: program.new_loop(), direction: 1 }));
        like.statement.iterators.splice(depth.., lengths.iter().map(|_| "bin".into()));
        let mut each = program.beside(&like, &instances)?;
        let index = each.iterators(like.loops.len())?.split_off(depth);
        let element = |variable, kind, is_certain| {
            let mut element = program.element(variable, kind, &index, &each.domain)?;
            if let ExprKind::Access(access) = &mut element.kind {
                access.certain = is_certain;
            }
            Ok::<_, scopc_isl::Error>(element)
        };
        each.statement.body = if is_sum {
            let place = element(id, AccessKind::Write, false)?;
            let [a, b] = [element(id, AccessKind::Read, false)?, element(table, AccessKind::Read, false)?];
            let sum =
                Expr { kind: ExprKind::Binary(BinaryOp::Add, cast(ty, &a).into(), b.clone().into()), ..b };
            let then = vec![assignment(place, cast(own, &sum))];
            Body::If { condition: element(table, AccessKind::Read, true)?, then, otherwise: Vec::new() }
        } else {
            let place = element(table, AccessKind::Write, true)?;
            let zero = ExprKind::Integer { value: Some(0), spelling: "0".into() };
            assignment(place.clone(), Expr { kind: zero, ..place })
        };
        program.statements.insert(position, each);
    }
    Ok(())
}
