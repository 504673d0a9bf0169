//! Dataflow analysis.

use scopc_frontend::Access;
use scopc_isl::{Map, Result, Schedule, UnionAccessInfo, UnionMap};

use crate::{Part, Scop, Statement, accesses};

/// The pairs of instances whose order matters, and the values that enter the region.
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
}

impl Dependences {
    /// From `{ Stmt[] -> Array[] }` for the reads, the writes, and those of them that are certain.
    pub fn new(
        reads: &UnionMap,
        may: &UnionMap,
        must: &UnionMap,
        schedule: &Schedule,
    ) -> Result<Dependences> {
        let into = |sinks| UnionAccessInfo::from_sink(sinks)?.set_schedule(schedule);
        let flow = into(reads)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        let anti = into(may)?.set_kill(must)?.set_may_source(reads)?.compute_flow()?;
        let output = into(may)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        Ok(Dependences {
            flow: flow.may_dependence()?.coalesce()?,
            anti: anti.may_dependence()?.coalesce()?,
            output: output.may_dependence()?.coalesce()?,
            live_in: flow.may_no_source()?.coalesce()?,
        })
    }

    /// `{ Source[] -> Sink[] }`: the pairs of all three kinds.
    pub fn all(&self) -> Result<UnionMap> {
        self.flow.union(&self.anti)?.union(&self.output)?.coalesce()
    }
}

pub fn dependences(statements: &[Statement], schedule: &Schedule, parts: &Part) -> Result<Dependences> {
    let none = UnionMap::empty()?;
    let mut all = Dependences { flow: none.clone(), anti: none.clone(), output: none.clone(), live_in: none };
    for part in parts.free() {
        let statements = Vec::from_iter(part.iter().map(|id| statements[id.0].clone()));
        let found = among(&statements, &schedule.intersect_domain(&crate::domain(&statements)?)?)?;
        all = Dependences {
            flow: all.flow.union(&found.flow)?,
            anti: all.anti.union(&found.anti)?,
            output: all.output.union(&found.output)?,
            live_in: all.live_in.union(&found.live_in)?,
        };
    }
    Ok(all)
}

fn among(statements: &[Statement], schedule: &Schedule) -> Result<Dependences> {
    let mut reads = accesses::relations(statements, Access::may_read)?;
    let mut may = accesses::relations(statements, Access::may_write)?;
    let mut must = accesses::relations(statements, Access::must_write)?;
    // Barriers write a location without a name, which all other statements read.
    if statements.iter().any(|statement| statement.is_barrier) {
        for statement in statements {
            let everything = Map::from_domain(&statement.domain)?;
            match statement.is_barrier {
                true => (may, must) = (may.add_map(&everything)?, must.add_map(&everything)?),
                false => reads = reads.add_map(&everything)?,
            }
        }
    }
    // Any instance of a reduction may be the first or the last.
    let (mut unordered, mut any) = (UnionMap::empty()?, scopc_isl::UnionSet::empty()?);
    for statement in statements.iter().filter(|one| one.reduction.is_some_and(|one| one.is_scalar)) {
        unordered = unordered.add_map(&Map::universe(&statement.domain.space()?.map_from_set()?)?)?;
        any = any.add_set(&statement.domain)?;
    }
    let Dependences { flow, anti, output, live_in } =
        Dependences::new(&reads, &may, &must.subtract(&must.intersect_domain(&any)?)?, schedule)?;
    Ok(Dependences {
        flow: flow.subtract(&unordered)?,
        anti: anti.subtract(&unordered)?,
        output: output.subtract(&unordered)?,
        live_in,
    })
}

pub fn live_out(scop: &Scop) -> Result<UnionMap> {
    let visible = accesses::relations(&scop.statements, |access| {
        access.may_write().filter(|_| scop.region.variable(access.variable).live_after)
    })?;
    last_writes(&visible, &accesses::relations(&scop.statements, Access::must_write)?, &scop.schedule)
}

/// Those of `writes` that no later one of `certain` overwrites. All are `{ Stmt[] -> Array[] }`.
pub fn last_writes(writes: &UnionMap, certain: &UnionMap, schedule: &Schedule) -> Result<UnionMap> {
    let flow = UnionAccessInfo::from_sink(certain)?.set_must_source(&writes.intersect(certain)?)?;
    let overwritten = match flow.set_may_source(writes)?.set_schedule(schedule)?.compute_flow() {
        // isl fails to find the last source in some strided nests. Comparing all pairs is slower.
        Err(scopc_isl::Error::Failed(_)) => {
            let time = schedule.map()?;
            time.lex_lt(&time)?.apply_range(certain)?
        }
        flow => flow?.full_may_dependence()?.range_factor_range()?,
    };
    writes.subtract(&overwritten)?.coalesce()
}
