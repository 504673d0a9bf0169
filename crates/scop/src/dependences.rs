//! Dataflow analysis.

use scopc_frontend::{Access, Region};
use scopc_isl::{Result, Schedule, UnionAccessInfo, UnionMap};

use crate::{Statement, accesses};

/// The pairs of instances whose order matters, and the values that enter and leave the region.
///
/// A pair with a certain write of the same element in between is left out: it follows from the
/// others. So the relations are exact where every subscript and condition is affine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dependences {
    /// `{ Writer[] -> Reader[] }`
    pub flow: UnionMap,
    /// `{ Reader[] -> NextWriter[] }`
    pub anti: UnionMap,
    /// `{ Writer[] -> NextWriter[] }`
    pub output: UnionMap,
    /// `{ Reader[] -> Array[] }`: the reads that may see a value from before the region.
    pub live_in: UnionMap,
    /// `{ Writer[] -> Array[] }`: the writes whose value code after the region may see.
    pub live_out: UnionMap,
}

impl Dependences {
    /// `{ Source[] -> Sink[] }`: the pairs of all three kinds.
    pub fn all(&self) -> Result<UnionMap> {
        self.flow.union(&self.anti)?.union(&self.output)?.coalesce()
    }
}

pub fn dependences(region: &Region, statements: &[Statement], schedule: &Schedule) -> Result<Dependences> {
    let reads = accesses::relations(statements, Access::may_read)?;
    let may = accesses::relations(statements, Access::may_write)?;
    let must = accesses::relations(statements, Access::must_write)?;

    let into = |sinks| UnionAccessInfo::from_sink(sinks)?.set_schedule(schedule);
    let flow = into(&reads)?.set_must_source(&must)?.set_may_source(&may)?.compute_flow()?;
    let anti = into(&may)?.set_kill(&must)?.set_may_source(&reads)?.compute_flow()?;
    let output = into(&may)?.set_must_source(&must)?.set_may_source(&may)?.compute_flow()?;

    let visible = accesses::relations(statements, |access| {
        access.may_write().filter(|_| region.variable(access.variable).live_after)
    })?;
    Ok(Dependences {
        flow: flow.may_dependence()?.coalesce()?,
        anti: anti.may_dependence()?.coalesce()?,
        output: output.may_dependence()?.coalesce()?,
        live_in: flow.may_no_source()?.coalesce()?,
        live_out: last_writes(&visible, &must, schedule)?,
    })
}

/// Those of `writes` that no later one of `certain` overwrites. All are `{ Stmt[] -> Array[] }`.
pub fn last_writes(writes: &UnionMap, certain: &UnionMap, schedule: &Schedule) -> Result<UnionMap> {
    let flow = UnionAccessInfo::from_sink(certain)?.set_must_source(&writes.intersect(certain)?)?;
    // { Writer[] -> [Overwriter[] -> Array[]] }
    let overwritten =
        flow.set_may_source(writes)?.set_schedule(schedule)?.compute_flow()?.full_may_dependence()?;
    writes.subtract(&overwritten.range_factor_range()?)?.coalesce()
}
