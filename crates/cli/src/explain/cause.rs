//! Finds what ties the iterations of a loop to each other.

use scopc_frontend::{Access, Diagnostic};
use scopc_isl::{Dim, Result, UnionMap};
use scopc_sched::among;
use scopc_scop::{Scop, StmtId, Witness};

pub enum Cause {
    /// Two accesses, and whether they are certain to meet.
    Dependence(Witness, bool),
    Opaque(Diagnostic),
    /// Only temporaries that each iteration sets anew.
    Temporaries,
}

/// What the loop at `depth` around `statements` carries. A certain dependence comes before a possible one, and one that
/// passes a value before any other.
pub fn carried(scop: &Scop, all: &UnionMap, statements: &[StmtId], depth: usize) -> Result<Option<Cause>> {
    let of = |dependences: &UnionMap| {
        among(scop, dependences, statements)?.maps()?.into_iter().try_fold(UnionMap::empty()?, |all, map| {
            let tied = (0..depth).try_fold(map, |map, at| map.equate(Dim::In, at, Dim::Out, at))?;
            all.add_map(&tied.subtract(&tied.equate(Dim::In, depth, Dim::Out, depth)?)?)
        })
    };
    let flow = of(&scop.dependences.flow)?;
    let all = of(all)?;
    if all.intersect_params(&scop.context)?.is_empty()? {
        return Ok(None);
    }
    if let Some(opaque) = statements.iter().find(|id| scop.statement(**id).is_opaque) {
        return Ok(scop.source(*opaque).obstacle.clone().map(Cause::Opaque));
    }
    let is_shared = |access: &Access| scop.region.own_depth(access.variable) <= depth;
    for is_exact in [true, false] {
        let is_kind = |a: &Access, b: &Access| {
            is_shared(a) && a.index.as_ref().and(b.index.as_ref()).is_some() == is_exact
        };
        let passes_value = |a: &Access, b: &Access| is_kind(a, b) && a.kind.writes() && b.kind.reads();
        let overwrites = |a: &Access, b: &Access| is_kind(a, b) && !a.subscripts.is_empty();
        let found = match Witness::through(scop, &flow, &passes_value)? {
            None => Witness::through(scop, &all, &overwrites)?,
            found => found,
        };
        if let Some(witness) = found {
            let is_certain = witness.meeting.as_ref().is_some_and(|meeting| meeting.is_certain);
            return Ok(Some(Cause::Dependence(witness, is_certain)));
        }
    }
    Ok(Some(Cause::Temporaries))
}
