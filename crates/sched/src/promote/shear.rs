//! Finds the tiles whose vectors run along diagonals. They need a copy in which each diagonal is a row.

use scopc_isl::Set;
use scopc_scop::{Scop, StmtId};

use super::{Instances, Local, locals};
use crate::parallelotope::is_zero;
use crate::{Illegal, Loop, Run, Tree, steps};

/// The most elements of one copy.
const LARGEST: i64 = 1 << 17;

/// The copy of a box of a matrix. Its element `[y][x]` is at `[x + slope * y][y]`.
pub struct Sheared {
    pub local: Local,
    pub slope: i64,
}

/// The slope of the diagonal, if these `steps` of a matrix's subscripts go one row down along one.
pub(crate) fn diagonal(steps: &[f64]) -> Option<i64> {
    let [down, across] = steps else { return None };
    (*down == 1.0 && !is_zero(*across) && across.fract() == 0.0).then_some(-*across as i64)
}

/// The copies for the `instances` of a tile, if its `body` has one statement, whose vectors then only have neighbours.
pub fn sheared(scop: &Scop, body: &Tree, instances: &dyn Fn(StmtId) -> Set) -> Result<Vec<Sheared>, Illegal> {
    let [(leaf, loops)] = &body.leaves()[..] else { return Ok(Vec::new()) };
    let id = leaf.statement;
    if loops.last().is_none_or(|inner| inner.run != Run::Simd) {
        return Ok(Vec::new());
    }
    let mut slopes = Vec::new();
    for (access, _) in scop.statement(id).body.accesses() {
        let last = steps(id, access, &Loop::point_rows(loops))?.pop().flatten();
        slopes.extend(last.and_then(|steps| diagonal(&steps)).map(|slope| (access.id, slope)));
    }
    let slope = |reference| slopes.iter().find(|one| one.0 == reference).map(|one| one.1);
    let is_whole = |(access, _): &(&scopc_frontend::Access, _)| {
        let all = scop.statement(id).body.accesses();
        all.iter().all(|other| {
            other.0.variable != access.variable || other.0.certain && slope(other.0.id) == slope(access.id)
        })
    };
    if slopes.is_empty()
        || !scop.statement(id).body.accesses().iter().filter(|one| slope(one.0.id).is_some()).all(is_whole)
    {
        return Ok(Vec::new());
    }
    let found =
        locals(scop, &Instances::some(id, instances(id)), LARGEST, &|_, access| slope(access.id).is_some())?;
    if found.iter().map(|local| local.references.len()).sum::<usize>() < slopes.len()
        || found.iter().any(|one| found.iter().filter(|other| other.variable == one.variable).count() > 1)
    {
        return Ok(Vec::new());
    }
    Ok(found
        .into_iter()
        .filter_map(|local| Some(Sheared { slope: slope(local.references[0].1)?, local }))
        .collect())
}
