//! Makes a product of most of a table over intervals, in which `t[i][j]` combines `t[i][k]` and `t[k][j]` for all `k` between.
//!
//! The terms whose `k` is far from both ends read only entries of other tiles. They get a statement and an accumulator of their
//! own, which a tile can finish first.

use scopc_frontend::{AccessKind, BinaryOp, Expr, ExprKind, Scalar, Storage, VarId};
use scopc_isl::{Dim, Id, Map, MultiPwAff, PwAff, Result, Set, Space, Val};

use super::Licence;
use crate::Reduction;
use crate::program::{Level, Placed, Program, assignment, subscripts};

/// The terms at each end that stay. The scheduler gives the table tiles of this size.
const NEAR: i64 = 32;

/// In a smaller table, those terms and the copies cost more than the product saves.
const LEAST_SIDE: i64 = 24 * NEAR;

/// Whether statement `at` combines the terms of such a table, and its size is not known to be small.
pub fn may_pay(program: &Program, at: usize) -> Result<bool> {
    if entry(program, at)?.is_none() {
        return Ok(false);
    }
    let domain = &program.statements[at].domain;
    let all = domain.project_out_all_params()?;
    let ends = all.dim_min_val(0)?.to_i64()?.zip(all.dim_max_val(0)?.to_i64()?);
    Ok(!all.is_subset(domain)? || ends.is_none_or(|(first, last)| last - first >= LEAST_SIDE))
}

/// The row and the column of the entry that statement `at` computes, and the `k` between them, if it combines the terms of such a
/// table.
fn entry(program: &Program, at: usize) -> Result<Option<[PwAff; 3]>> {
    let statement = &program.statements[at];
    let nest = || program.statements.iter().filter(|other| other.shared_loops(statement) > 0);
    if statement.loops.len() != 3
        || nest().any(|other| other.is_opaque || other.shared_loops(statement) < 2)
        || nest().filter(|other| other.shared_loops(statement) > 2).count() > 1
    {
        return Ok(None);
    }
    let mut ends = Vec::<PwAff>::new();
    let mut between = None;
    for (access, _) in statement.body.accesses() {
        let is_filled =
            nest().any(|other| other.writes().iter().any(|write| write.variable == access.variable));
        let index = access.index.as_ref().filter(|_| is_filled).map_or(Ok(Vec::new()), subscripts)?;
        let [first, second] = &index[..] else { continue };
        let (end, moving) = match (first.involves_dims(Dim::In, 2, 1)?, second.involves_dims(Dim::In, 2, 1)?)
        {
            (false, true) => (first, second),
            (true, false) => (second, first),
            _ => continue,
        };
        between.get_or_insert_with(|| moving.clone());
        if ends.iter().all(|known| known.sub(end).and_then(|apart| apart.as_constant()) == Ok(None)) {
            ends.push(end.clone());
        }
    }
    ends.extend(between);
    Ok(ends.try_into().ok())
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for at in (0..program.statements.len()).rev() {
        // Neither a plain `char` nor `fmin` has a constant that it passes over everywhere.
        let suits = |Reduction { accumulator, operator, .. }| {
            program.variable(accumulator).rank == 2
                && program.element_type(accumulator) != Scalar::Char
                && !operator.starts_with('f')
        };
        if licence.covers(&program.statements[at])
            && program.statements[at].reduction.is_some_and(suits)
            && let Some(entry) = entry(program, at)?
            && !middle(&program.statements[at])?.is_empty()?
            && follow_the_table(program, at, entry)?
        {
            let name = program.statements[at].name.clone();
            notes.push(format!("{name} leaves the middle of its range to {}", split(program, at)?));
        }
    }
    Ok(notes)
}

/// The instances of `statement` that have [`NEAR`] more so many `steps` further along its innermost loop.
fn inner(statement: &Placed, steps: i64) -> Result<Set> {
    let space = statement.domain.space()?;
    let mut moved = statement.iterators(3)?;
    moved[2] = moved[2].add(&PwAff::constant(&space, -steps * NEAR)?)?;
    let shift = Map::from_multi_pw_aff(&MultiPwAff::from_parts(&space, &space, &moved)?)?;
    statement.domain.apply(&shift)?.intersect(&statement.domain)?.coalesce()
}

fn middle(statement: &Placed) -> Result<Set> {
    inner(statement, -1)?.intersect(&inner(statement, 1)?)?.coalesce()
}

/// `{ [outer iterators] -> [outer iterators] }`: the iterations of the two outer loops of `nest` that touch the same element, where
/// the first writes it.
fn conflicts(program: &Program, nest: &[usize]) -> Result<Map> {
    let mut all = Map::empty(&Space::set(2)?.map_from_set()?)?;
    for id in program.variable_ids() {
        let mut touched = [None::<Map>, None];
        for (at, access) in program.accesses(id).into_iter().filter(|(at, _)| nest.contains(at)) {
            let own = program.statements[at].prefix(2)?.reverse()?.apply_range(&access.relation)?;
            for known in &mut touched[..1 + usize::from(access.kind.writes())] {
                *known = Some(known.as_ref().map_or(Ok(own.clone()), |known| known.union(&own)?.coalesce())?);
            }
        }
        if let [Some(used), Some(written)] = touched {
            all = all.union(&written.apply_range(&used.reverse()?)?)?;
        }
    }
    all.union(&all.reverse()?)?.coalesce()
}

/// `{ [a, b] -> [c, d] }`: the pairs that loops in these `directions` run in this order.
fn order(directions: [i64; 2]) -> Result<Map> {
    let space = Space::set(2)?;
    let counter = |at: usize| PwAff::variable(&space, at)?.scale(&Val::int(directions[at])?);
    let time = Map::from_multi_pw_aff(&MultiPwAff::from_parts(&space, &space, &[counter(0)?, counter(1)?])?)?;
    time.apply_range(&Map::lex_lt(&space)?)?.apply_range(&time.reverse()?)
}

/// Whether `map` pairs all points of its two spaces one to one.
fn is_renumbering(map: &Map) -> Result<bool> {
    Ok(map.is_injective()? && map.domain()?.is_universe()? && map.range()?.is_universe()?)
}

/// Lets the loops around statement `at` count the three parts of its `entry`, as those over a length and a start do not. Returns
/// whether they do now.
fn follow_the_table(program: &mut Program, at: usize, entry: [PwAff; 3]) -> Result<bool> {
    let statement = program.statements[at].clone();
    let mut moves = 0;
    for part in &entry {
        for dim in 0..3 {
            moves += usize::from(part.involves_dims(Dim::In, dim, 1)?);
        }
    }
    if moves == 3 {
        return Ok(true);
    }
    let index = MultiPwAff::from_parts(&statement.domain.space()?, &Space::set(3)?, &entry)?;
    let whole = Map::from_multi_pw_aff(&index)?.reset_tuple_id(Dim::In)?;
    let to_new = whole.project_out(Dim::In, 2, 1)?.project_out(Dim::Out, 2, 1)?;
    if !is_renumbering(&whole)? || !is_renumbering(&to_new)? {
        return Ok(false);
    }
    let is_inside = |at: &usize| program.statements[*at].shared_loops(&statement) > 0;
    let nest = Vec::from_iter((0..program.statements.len()).filter(is_inside));
    let ordered =
        conflicts(program, &nest)?.intersect(&order([0, 1].map(|at| statement.loops[at].direction))?)?;
    let ordered = ordered.apply_domain(&to_new)?.apply_range(&to_new)?;
    let mut found = None;
    for directions in [[1, -1], [-1, 1]] {
        found = ordered.is_subset(&order(directions)?)?.then_some(directions).or(found);
    }
    let Some(directions) = found else { return Ok(false) };

    let own = private_entries(program, &nest)?;
    for at in nest.iter().copied() {
        let old = program.statements[at].clone();
        let inside = old.loops.len() - 2;
        let change = match old.name == statement.name {
            true => whole.clone(),
            false => (2..old.loops.len())
                .try_fold(to_new.add_dims(Dim::In, inside)?.add_dims(Dim::Out, inside)?, |change, dim| {
                    change.equate(Dim::In, dim, Dim::Out, dim)
                })?,
        };
        let name = Id::new(&old.name)?;
        let change = change.set_tuple_id(Dim::In, &name)?.set_tuple_id(Dim::Out, &name)?;
        let mut new = program.beside(&old, &old.domain.apply(&change)?)?;
        let to_old = change.reverse()?.set_tuple_id(Dim::In, &Id::new(&new.name)?)?.function()?;
        new.statement.body = program.narrowed(&old.body, &to_old, &new.domain)?;
        new.statement.iterators.splice(..2, ["row", "column"].map(String::from));
        new.loops.iter_mut().zip(directions).for_each(|(level, direction)| level.direction = direction);
        program.statements[at] = new;
        for id in own.iter().copied() {
            program.redirect(at, [id, id], &program.statements[at].iterators(2)?, |_| true)?;
        }
        program.statements[at].statement.reduction = old.reduction;
    }
    Ok(true)
}

/// The temporaries of `nest` that have one element for each iteration of its outer two loops.
fn private_entries(program: &Program, nest: &[usize]) -> Result<Vec<VarId>> {
    let mut found = Vec::new();
    for id in program.variable_ids() {
        let variable = program.variable(id);
        let mut is_own = variable.storage == Storage::Added && variable.rank == 2;
        for (at, access) in program.accesses(id) {
            let statement = &program.statements[at];
            let element = || statement.touched(access)?.reset_tuple_id(Dim::Out);
            is_own = is_own && nest.contains(&at) && element()?.is_subset(&statement.prefix(2)?)?;
        }
        found.extend(is_own.then_some(id));
    }
    Ok(found)
}

/// The value of `ty` that `operator` passes over.
fn neutral(operator: &str, like: &Expr, ty: Scalar) -> Expr {
    let integer = |value: i128, spelling| ExprKind::Integer { value: Some(value), spelling };
    let (least, most) = ty.range().into_inner();
    let kind = match (operator, ty.is_integer()) {
        ("min", false) => ExprKind::Float("__builtin_inf()".into()),
        ("max", false) => ExprKind::Float("(-__builtin_inf())".into()),
        ("min" | "&", _) => integer(most, format!("{most}UL")),
        ("max", _) if least < 0 => integer(least, format!("({}L - 1)", least + 1)),
        ("*", _) => integer(1, "1".into()),
        _ => integer(0, "0".into()),
    };
    Expr { kind, ..like.clone() }
}

/// `total` combined with `part` by `operator`.
fn combined(operator: &str, [total, again]: [Expr; 2], [part, twice]: [Expr; 2]) -> Expr {
    use BinaryOp::*;
    let like = total.clone();
    let kind = match [Add, Mul, BitAnd, BitOr, BitXor].into_iter().find(|op| op.symbol() == operator) {
        Some(op) => ExprKind::Binary(op, total.into(), part.into()),
        None => {
            let test = ExprKind::Binary(if operator == "min" { Lt } else { Gt }, part.into(), total.into());
            let test = Expr { kind: test, ty: Scalar::Int.into(), span: like.span };
            ExprKind::Conditional(test.into(), twice.into(), again.into())
        }
    };
    Expr { kind, ..like }
}

/// Splits statement `at` in three, and returns the name of the middle.
fn split(program: &mut Program, at: usize) -> Result<String> {
    let whole = program.statements[at].clone();
    let Reduction { accumulator, operator, .. } = whole.reduction.expect("`run` has seen it");
    let ty = program.element_type(accumulator);
    let partial = program.temporary(accumulator, ty, 2)?;
    let (middle, later) = (middle(&whole)?, inner(&whole, -1)?);
    let entries = middle.project_out(Dim::Set, 2, 1)?;

    let mut next = at + 1;
    let mut insert = |program: &mut Program, mut statement: Placed| {
        statement.loops[2..].iter_mut().for_each(|level| *level = Level { id: program.new_loop(), ..*level });
        program.statements.insert(next, statement);
        next += 1;
    };
    let element = |program: &Program, id, kind, user: &Placed| {
        program.element(id, kind, &user.iterators(2)?, &user.domain)
    };

    let mut start = program.beside(&whole, &entries)?;
    let place = element(program, partial, AccessKind::Write, &start)?;
    start.statement.body = assignment(place.clone(), neutral(operator, &place, ty));
    insert(program, start);

    let far = program.piece(&whole, &middle)?;
    let (name, iterators) = (far.name.clone(), far.iterators(2)?);
    insert(program, far);
    program.redirect(at + 2, [accumulator, partial], &iterators, |_| true)?;

    let mut end = program.beside(&whole, &entries)?;
    let reads = |id| -> Result<_> {
        Ok([element(program, id, AccessKind::Read, &end)?, element(program, id, AccessKind::Read, &end)?])
    };
    let value = combined(operator, reads(accumulator)?, reads(partial)?);
    end.statement.body = assignment(element(program, accumulator, AccessKind::Write, &end)?, value);
    insert(program, end);

    for near in [whole.domain.subtract(&later)?, later.subtract(&middle)?] {
        let piece = program.piece(&whole, &near)?;
        insert(program, piece);
    }
    program.statements.remove(at);
    Ok(name)
}
