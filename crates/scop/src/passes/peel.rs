//! Splits a statement's instances where a few of them behave differently from the rest.
//!
//! Those are the ends of a loop at which a subscript wraps around, and the pivot of a loop: the one iteration that writes
//! what the others read. The two sides of a diagonal are split too.

use scopc_frontend::{Access, ExprKind, Subscript};
use scopc_isl::{Dim, Map, MultiAff, MultiPwAff, PwAff, Result, Set, Space};

use super::Licence;
use crate::program::{Placed, Program};

/// The most iterations that are taken off each end of a loop.
const WIDEST: i64 = 4;

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut at = 0;
    while let Some(statement) = program.statements.get(at).cloned() {
        let mut pieces = vec![statement.clone()];
        if licence.covers(&statement) && !statement.is_opaque && statement.reduction.is_none() {
            if let Some(found) = ends(program, &statement)? {
                notes.push(format!(
                    "{} has statements of its own for the ends of its innermost loop",
                    statement.name
                ));
                pieces = found;
            } else if let Some(found) = pivots(program, at)? {
                notes.push(format!(
                    "{} is split around the iterations that write what the others read",
                    statement.name
                ));
                pieces = found;
            } else if let Some(found) = sides(program, at)? {
                notes.push(format!("{} is split where the loop before it changes its bound", statement.name));
                pieces = found;
            }
        }
        let count = pieces.len();
        program.statements.splice(at..=at, pieces);
        at += count;
    }
    Ok(notes)
}

/// The instances of `whole` in each of `parts`, as statements with names of their own.
fn pieces(program: &mut Program, whole: &Placed, parts: &[Set]) -> Result<Vec<Placed>> {
    let count = program.statements.len();
    for part in parts {
        program.statements.push(program.piece(whole, &whole.domain.intersect(part)?)?);
    }
    Ok(program.statements.split_off(count))
}

/// `function` as one expression without divisions, if it is that on `instances`.
fn plain(function: &PwAff, instances: &Set) -> Result<Option<PwAff>> {
    let there = Map::from_pw_aff(function)?.intersect_domain(instances)?.coalesce()?.function()?.at(0)?;
    match there.coalesce()?.only_piece()? {
        Some(piece) if !piece.involves_locals()? => PwAff::from_aff(&piece).map(Some),
        _ => Ok(None),
    }
}

fn ends(program: &mut Program, statement: &Placed) -> Result<Option<Vec<Placed>>> {
    let (Some(inner), mut wrapped) = (statement.loops.len().checked_sub(1), Vec::new()) else {
        return Ok(None);
    };
    for (access, _) in statement.body.accesses() {
        if let Some(Subscript::Affine(last)) = access.subscripts.last()
            && last.involves_dims(Dim::In, inner, 1)?
            && last.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())?
        {
            wrapped.push(last);
        }
    }
    let domain = &statement.domain;
    let space = statement.domain.space()?;
    let shifted = |by: i64| {
        let mut iterators = statement.iterators(inner + 1)?;
        iterators[inner] = iterators[inner].add(&PwAff::constant(&space, by)?)?;
        domain.preimage_piecewise(&MultiPwAff::from_parts(&space, &space, &iterators)?)
    };
    'widths: for width in (1..=WIDEST).filter(|_| !wrapped.is_empty()) {
        let not_first = shifted(-width)?;
        let not_last = shifted(width)?;
        let middle = domain.intersect(&not_first)?.intersect(&not_last)?;
        for function in &wrapped {
            if plain(function, &middle)?.is_none() {
                continue 'widths;
            }
        }
        let parts = [domain.subtract(&not_first)?, middle, not_first.subtract(&not_last)?];
        let mut all = pieces(program, statement, &parts)?;
        all.iter_mut().try_for_each(simplify)?;
        return Ok(Some(all));
    }
    Ok(None)
}

/// Makes each subscript plain that can be.
fn simplify(piece: &mut Placed) -> Result<()> {
    let domain = piece.domain.clone();
    let mut result = Ok(());
    let each = |access: &mut Access| {
        let (Some(index), mut all) = (&mut access.index, Vec::new()) else { return Ok(()) };
        for at in 0..index.size()? {
            all.push(plain(&index.at(at)?, &domain)?.map_or_else(|| index.at(at), Ok)?);
        }
        *index = MultiPwAff::from_parts(&domain.space()?, &index.space()?.range()?, &all)?;
        access.subscripts = all.into_iter().map(Subscript::Affine).collect();
        Ok(())
    };
    piece.statement.body.rewrite(&mut |expr| {
        if let ExprKind::Access(access) = &mut expr.kind {
            result = result.clone().and_then(|()| each(access));
        }
    });
    result
}

/// The pieces of statement `at`, if it finishes the element that a loop before it updates up to one of two bounds, as in
/// `k < min(i, j)`. Each piece then has an affine place in that loop.
fn sides(program: &mut Program, at: usize) -> Result<Option<Vec<Placed>>> {
    let statement = &program.statements[at].clone();
    let (depth, Some(inner)) = (statement.loops.len(), program.statements[..at].last()) else {
        return Ok(None);
    };
    let is_finished = inner.writes().iter().any(|access| statement.usage(access.variable).writes > 0);
    if depth < 2 || inner.loops.len() != depth + 1 || inner.shared_loops(statement) < depth || !is_finished {
        return Ok(None);
    }
    let values = inner
        .prefix(depth)?
        .reverse()?
        .apply_range(&Map::from_pw_aff(&inner.iterators(depth + 1)?[depth])?)?;
    let last = if inner.loops[depth].direction > 0 { values.lexmax()? } else { values.lexmin()? };
    let last = last.function()?.at(0)?.coalesce()?;
    let mut bounds = Vec::new();
    for cell in last.cells()? {
        let Some(bound) = last.intersect_domain(&cell)?.only_piece()? else { return Ok(None) };
        let outer = MultiAff::prefix(&statement.domain.space()?, &Space::set(depth)?)?;
        bounds.push(PwAff::from_aff(&bound)?.pullback(&outer)?);
    }
    let [a, b] = &bounds[..] else { return Ok(None) };
    if !(a.involves_dims(Dim::In, 0, depth)? && b.involves_dims(Dim::In, 0, depth)?) {
        return Ok(None);
    }
    pieces(program, statement, &[a.lt_set(b)?, a.ge_set(b)?]).map(Some)
}

/// The value of the iterator at `depth` at which the statement writes what its other iterations read, as a function of
/// the outer iterators, if there is just one and iterations come before and after it.
fn pivot(statement: &Placed, depth: usize) -> Result<Option<PwAff>> {
    let [write] = statement.writes()[..] else { return Ok(None) };
    let mut reads = statement.accesses(write.variable);
    reads.retain(|read| read.is_same_element(write) != Ok(true));
    if reads.is_empty() {
        return Ok(None);
    }
    let outer = statement.prefix(depth)?;
    let space = statement.domain.space()?;
    let same = outer.apply_range(&outer.reverse()?)?;
    let own = PwAff::variable(&space, depth)?;
    let mut writers = Set::empty(&space)?;
    for read in reads {
        // { Writer[] -> Reader[] }
        let meetings = write.relation.apply_range(&read.relation.reverse()?)?.intersect(&same)?;
        let apart = meetings.subtract(&meetings.equate(Dim::In, depth, Dim::Out, depth)?)?;
        writers = writers.union(&apart.domain()?)?;
    }
    let values = outer.intersect_domain(&writers)?.reverse()?.apply_range(&Map::from_pw_aff(&own)?)?;
    let value = values.wrap()?.simple_hull()?.unwrap()?;
    if values.is_empty()? || !value.is_single_valued()? {
        return Ok(None);
    }
    let Some(value) = value.function()?.at(0)?.only_piece()? else { return Ok(None) };
    let value = PwAff::from_aff(&value)?.pullback(&MultiAff::prefix(&space, &Space::set(depth)?)?)?;
    let has = |side: Set| side.intersect(&statement.domain)?.is_empty().map(|is_empty| !is_empty);
    Ok((has(own.lt_set(&value)?)? && has(own.gt_set(&value)?)?).then_some(value))
}

/// The pieces of statement `at`. Each loop with a pivot holds it alone, and becomes three loops.
fn pivots(program: &mut Program, at: usize) -> Result<Option<Vec<Placed>>> {
    let statement = &program.statements[at].clone();
    let others = program.statements.iter().enumerate().filter(|(other, _)| *other != at);
    let shared = others.map(|(_, other)| other.shared_loops(statement)).max().unwrap_or(0);
    if statement.body.accesses().iter().any(|(access, _)| access.index.is_none()) {
        return Ok(None);
    }
    // The instances of each piece, and its loops.
    let mut parts = vec![(statement.domain.clone(), statement.loops.clone())];
    for depth in shared.max(1)..statement.loops.len() {
        let Some(value) = pivot(statement, depth)? else { continue };
        let own = PwAff::variable(&statement.domain.space()?, depth)?;
        let mut sides = [own.lt_set(&value)?, own.eq_set(&value)?, own.gt_set(&value)?];
        if statement.loops[depth].direction < 0 {
            sides.reverse();
        }
        for (instances, loops) in std::mem::take(&mut parts) {
            for side in &sides {
                let mut loops = loops.clone();
                loops[depth..].iter_mut().for_each(|level| level.id = program.new_loop());
                parts.push((instances.intersect(side)?, loops));
            }
        }
    }
    if parts.len() == 1 {
        return Ok(None);
    }
    let mut all = pieces(program, statement, &Vec::from_iter(parts.iter().map(|part| part.0.clone())))?;
    all.iter_mut().zip(parts).for_each(|(piece, part)| piece.loops = part.1);
    Ok(Some(all))
}
