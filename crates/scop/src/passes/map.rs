//! Keeps a scalar in the element that its value is going to overwrite.
//!
//! `w = a[i]; w -= ...; a[i] = w / d;` becomes `a[i] = a[i]; a[i] -= ...; a[i] = a[i] / d;`.

use scopc_frontend::{Access, VarId};
use scopc_isl::{Map, Result, UnionMap};

use super::{Licence, each_temporary, quoted};
use crate::program::{Program, Range, subscripts};
use crate::zones::{Ends, zones_of_timepoints};

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let is_scalar = |id: &VarId| program.variable(*id).rank == 0 && program.left_out(*id).is_none();
    let scalars = licence.temporaries(program).into_iter().filter(is_scalar).collect();
    each_temporary(program, scalars, map)
}

fn map(program: &mut Program, scalar: VarId) -> Result<Option<String>> {
    let Some(range) = program.ranges(scalar, false)?.pop() else { return Ok(None) };
    let depth = program.private_depth(&range)?;
    let all = range.statements();
    // A value that stays within one iteration of the innermost loop is better off in a register.
    let is_accumulator = range.writers.iter().any(|at| program.statements[*at].loops.len() > depth);
    if depth == 0 || !is_accumulator || all.iter().any(|at| program.statements[*at].only_write().is_none()) {
        return Ok(None);
    }
    for at in range.readers.iter().rev() {
        let target = program.statements[*at].only_write().expect("all are assignments").clone();
        let array = target.variable;
        if program.variable(array).rank == 0
            || program.left_out(array).is_some()
            || program.element_type(array) != program.element_type(scalar)
        {
            continue;
        }
        // The branches of an `if` may each store the value in some iterations.
        let written = |at: usize, write: &Access| {
            program.statements[at].prefix(depth)?.reverse()?.apply_range(&write.relation)
        };
        let mut home = written(*at, &target)?;
        for other in range.readers.iter().copied() {
            let write = program.statements[other].only_write().expect("all are assignments");
            if write.variable == array
                && written(other, write)?.domain()?.intersect(&home.domain()?)?.is_empty()?
            {
                home = home.union(&written(other, write)?)?.coalesce()?;
            }
        }
        if can_hold(program, &range, depth, array, &home)? {
            for user in all {
                let index = program.statements[user].prefix(depth)?.apply_range(&home)?.function()?;
                let domain = &program.statements[user].domain;
                let index = subscripts(&index)?
                    .iter()
                    .map(|function| function.gist(domain)?.coalesce())
                    .collect::<Result<Vec<_>>>()?;
                program.redirect(user, [scalar, array], &index, |_| true)?;
            }
            return Ok(Some(format!("is kept in {}", quoted(program, array))));
        }
    }
    Ok(None)
}

/// Whether `home`, which is `{ [outer iterators] -> Element[] }`, gives each iteration of the outer `depth` loops an
/// element of `array` that can hold the values of `range`.
fn can_hold(program: &Program, range: &Range, depth: usize, array: VarId, home: &Map) -> Result<bool> {
    if !home.is_single_valued()? {
        return Ok(false);
    }
    let time = program.time_space()?;
    let before = Map::lex_lt(&time)?;
    // { [outer iterators] -> Time[] }
    let times = |statements: &[usize]| {
        statements.iter().try_fold(Map::empty(&home.space()?.domain()?.to(&time)?)?, |all, at| {
            all.union(&program.statements[*at].prefix(depth)?.reverse()?.apply_range(&program.time(*at)?)?)
        })
    };
    let writes = times(&range.writers)?;
    let reads = times(&range.readers)?;
    if !writes.union(&reads)?.domain()?.is_subset(&home.domain()?)? {
        return Ok(false);
    }
    // The element must be unused in the zone after each write of the scalar.
    let written = UnionMap::from_map(&home.reverse()?.apply_range(&writes)?)?;
    for zones in zones_of_timepoints(&written, Ends { start: true, end: false })?.maps()? {
        if !program.used(array, &zones.wrap()?)?.is_empty()? {
            return Ok(false);
        }
    }
    // Nor may anything touch it while the scalar is alive.
    let alive = writes.apply_range(&before)?.intersect(&reads.apply_range(&before.reverse()?)?)?;
    let touches = home.apply_range(&program.events(array, |_| true)?)?;
    touches.intersect(&alive)?.is_empty()
}
