//! Folds a ring in the middle, so that a stencil whose edges wrap around can be tiled in time.
//!
//! The second half of the loop counts from the far end. Both edges then have the same place, and each dependence is short.
//! The idea is that of Bondhugula et al., "Tiling and optimizing time-iterated computations on periodic domains" (2014).

use std::collections::BTreeMap;

use scopc_frontend::Subscript;
use scopc_isl::{Dim, Map, MultiPwAff, PwAff, Result, Space};

use super::Licence;
use crate::program::{Placed, Program};

/// The depth of the ring's loop, which is inside that over time.
const RING: usize = 1;

/// A neighbour that is further away lies across the edge.
const NEAR: i64 = 16;

/// Whether some subscript of the statement follows the ring's loop, but for a jump across the edge.
pub fn wraps(program: &Program, statement: &Placed) -> Result<bool> {
    if statement.loops.len() < RING + 2 {
        return Ok(false);
    }
    let own = &statement.iterators(RING + 1)?[RING];
    for (access, _) in statement.body.accesses() {
        for subscript in &access.subscripts {
            let Subscript::Affine(function) = subscript else { continue };
            if function.involves_dims(Dim::In, RING, 1)?
                && !function.involves_dims(Dim::In, RING + 1, statement.loops.len() - RING - 1)?
                && function.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())?
                && !program.writes(access.variable).is_empty()
            {
                let distances = statement
                    .domain
                    .apply(&Map::from_pw_aff(&function.sub(own)?)?)?
                    .project_out_all_params()?;
                let ends = [distances.dim_min_val(0)?.to_i64()?, distances.dim_max_val(0)?.to_i64()?];
                if ends.iter().any(|end| end.is_none_or(|end| end.abs() > NEAR)) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// The sum of the first and the last value of the ring's loop, if it is one expression of the parameters.
fn both_ends(statement: &Placed) -> Result<Option<PwAff>> {
    let values = statement.domain.apply(&Map::from_pw_aff(&statement.iterators(RING + 1)?[RING])?)?;
    let sum = values.dim_min(0)?.add(&values.dim_max(0)?)?.coalesce()?;
    match sum.only_piece()? {
        Some(piece) if !piece.involves_locals()? => PwAff::from_aff(&piece).map(Some),
        _ => Ok(None),
    }
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for nest in licence.nests {
        let is_inside = |one: &Placed| one.loops.first().is_some_and(|level| level.id == *nest);
        let inside = Vec::from_iter(program.statements.iter().filter(|one| is_inside(one)).cloned());
        let is_plain = |one: &Placed| !one.is_opaque && one.reduction.is_none() && one.loops.len() > RING + 1;
        let mut ends = None;
        for statement in inside.iter().filter(|_| inside.iter().all(is_plain)) {
            if ends.is_none() && wraps(program, statement)? {
                ends = both_ends(statement)?;
            }
        }
        let Some(ends) = ends else { continue };
        let start = program.statements.iter().position(is_inside).expect("a statement wraps");
        let count = program.statements.len();
        for sweep in inside.chunk_by(|a, b| a.shared_loops(b) > RING) {
            halves(program, sweep, &ends)?;
        }
        let new = program.statements.split_off(count);
        program.statements.splice(start..start + inside.len(), new);
        notes.push(format!(
            "the second half of the loop over `{}` counts from its end",
            inside[0].iterators[RING]
        ));
    }
    Ok(notes)
}

/// Appends the statements of one `sweep` over the ring, for one half and then for the other.
fn halves(program: &mut Program, sweep: &[Placed], ends: &PwAff) -> Result<()> {
    let mirrored =
        |space: &Space| ends.insert_domain(&space.drop_all_params()?)?.sub(&PwAff::variable(space, RING)?);
    let mut sides = [false, true];
    if sweep[0].loops[RING].direction < 0 {
        sides.reverse();
    }
    let mut loops = BTreeMap::new();
    for (is_far, old) in sides.into_iter().flat_map(|is_far| sweep.iter().map(move |old| (is_far, old))) {
        let space = old.domain.space()?;
        let near = PwAff::variable(&space, RING)?.le_set(&mirrored(&space)?)?;
        if !is_far {
            program.statements.push(program.piece(old, &old.domain.intersect(&near)?)?);
            continue;
        }
        let mut new = program.beside(old, &old.domain)?;
        let space = new.domain.space()?.drop_all_params()?;
        let mut iterators = new.iterators(new.loops.len())?;
        iterators[RING] = mirrored(&space)?;
        let to_old = MultiPwAff::from_parts(&space, &old.domain.space()?, &iterators)?;
        let domain = old.domain.subtract(&near)?.preimage_piecewise(&to_old)?.coalesce()?;
        let body = program.narrowed(&old.body, &to_old, &domain)?;
        for level in &mut new.loops[RING..] {
            level.id = *loops.entry(level.id).or_insert_with(|| program.new_loop());
        }
        new.loops[RING].direction *= -1;
        (new.statement.domain, new.statement.body) = (domain, body);
        program.statements.push(new);
    }
    Ok(())
}
