//! Dataflow analysis.

use scopc_frontend::{Access, Region};
use scopc_isl::{Map, Result, Schedule, UnionAccessInfo, UnionMap};

use crate::{Part, Scop, Statement, accesses, promises};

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
        // The search takes time for each read, even of what nothing writes.
        let (written, mut changing, mut fixed) = (may.range()?, UnionMap::empty()?, UnionMap::empty()?);
        for read in reads.maps()? {
            let is_fixed = written.extract_set(&read.space()?.range()?)?.is_empty()?;
            let own = if is_fixed { &mut fixed } else { &mut changing };
            *own = own.add_map(&read)?;
        }
        let reads = &changing;
        let flow = into(reads)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        let anti = into(may)?.set_kill(must)?.set_may_source(reads)?.compute_flow()?;
        let output = into(may)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        Ok(Dependences {
            flow: flow.may_dependence()?.coalesce()?,
            anti: anti.may_dependence()?.coalesce()?,
            output: output.may_dependence()?.coalesce()?,
            live_in: flow.may_no_source()?.coalesce()?.union(&fixed)?,
        })
    }

    /// `{ Source[] -> Sink[] }`: the pairs of all three kinds.
    pub fn all(&self) -> Result<UnionMap> {
        self.flow.union(&self.anti)?.union(&self.output)?.coalesce()
    }
}

pub fn dependences(
    region: &Region,
    statements: &[Statement],
    schedule: &Schedule,
    parts: &Part,
) -> Result<Dependences> {
    let none = UnionMap::empty()?;
    let mut all = Dependences { flow: none.clone(), anti: none.clone(), output: none.clone(), live_in: none };
    for part in parts.free() {
        let statements = Vec::from_iter(part.iter().map(|id| statements[id.0].clone()));
        let (schedule, independent) = (
            schedule.intersect_domain(&crate::domain(&statements)?)?,
            promises::independent(region, &statements)?,
        );
        let mut found = among(
            &statements,
            &schedule,
            if independent.is_empty()? { Scope::All } else { Scope::Uncertain },
        )?;
        if !independent.is_empty()? {
            // No promise outweighs what the analysis knows for certain.
            let exact = among(&statements, &schedule, Scope::Exact)?;
            for (all, exact) in [
                (&mut found.flow, exact.flow),
                (&mut found.anti, exact.anti),
                (&mut found.output, exact.output),
            ] {
                *all = all.subtract(&independent)?.union(&exact)?.coalesce()?;
            }
        }
        all = Dependences {
            flow: all.flow.union(&found.flow)?,
            anti: all.anti.union(&found.anti)?,
            output: all.output.union(&found.output)?,
            live_in: all.live_in.union(&found.live_in)?,
        };
    }
    Ok(all)
}

/// What an analysis takes into account.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    All,
    /// All, but no barrier stands in for those before it, since some of their pairs will be dropped.
    Uncertain,
    /// The accesses with affine subscripts.
    Exact,
}

fn among(statements: &[Statement], schedule: &Schedule, scope: Scope) -> Result<Dependences> {
    let relations = |select: fn(&Access) -> Option<&Map>| {
        accesses::relations(statements, |access| {
            select(access).filter(|_| scope != Scope::Exact || access.index.is_some())
        })
    };
    let (mut reads, mut may, mut must) =
        (relations(Access::may_read)?, relations(Access::may_write)?, relations(Access::must_write)?);
    // Barriers write a location without a name, which all other statements read.
    if scope != Scope::Exact && statements.iter().any(|statement| statement.is_barrier) {
        for statement in statements {
            let everything = Map::from_domain(&statement.domain)?;
            match statement.is_barrier {
                true if scope == Scope::Uncertain => may = may.add_map(&everything)?,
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
