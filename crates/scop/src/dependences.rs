//! Dataflow analysis.

use std::cell::OnceCell;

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
    all: OnceCell<UnionMap>,
    /// What they follow from, for the arrays whose writes are all certain.
    search: Option<LastWrites>,
}

/// The last write before each access.
#[derive(Clone, Debug)]
struct LastWrites {
    /// `{ Stmt[] -> Array[] }`, as are the next two.
    accesses: UnionMap,
    writes: UnionMap,
    /// The accesses with no write before them.
    first: UnionMap,
    /// `{ Writer[] -> [Stmt[] -> Array[]] }`
    last: UnionMap,
}

impl LastWrites {
    /// `earlier` is for the same region before some passes. Those keep the order of the accesses to an element, so it
    /// still holds for an array whose accesses are the same.
    fn new(
        accesses: UnionMap,
        writes: &UnionMap,
        schedule: &Schedule,
        earlier: Option<&LastWrites>,
    ) -> Result<LastWrites> {
        let (mut open, mut first, mut last) = (accesses.clone(), UnionMap::empty()?, UnionMap::empty()?);
        if let Some(earlier) = earlier {
            let difference = |a: &UnionMap, b: &UnionMap| a.subtract(b)?.union(&b.subtract(a)?);
            let changed =
                difference(&accesses, &earlier.accesses)?.union(&difference(writes, &earlier.writes)?)?;
            let changed = changed.range()?.universe()?;
            open = accesses.intersect_range(&changed)?;
            first = earlier.first.subtract_range(&changed)?;
            last = earlier.last.intersect_range(&accesses.subtract_range(&changed)?.universe()?.wrap()?)?;
        }
        let search = UnionAccessInfo::from_sink(&open)?.set_schedule(schedule)?;
        let found = search.set_must_source(writes)?.compute_flow()?;
        let (first, last) =
            (first.union(&found.may_no_source()?)?, last.union(&found.full_may_dependence()?)?);
        Ok(LastWrites { accesses, writes: writes.clone(), first, last })
    }
}

impl Dependences {
    /// From `{ Stmt[] -> Array[] }` for the reads, the writes, and those of them that are certain.
    pub fn new(
        reads: &UnionMap,
        may: &UnionMap,
        must: &UnionMap,
        schedule: &Schedule,
    ) -> Result<Dependences> {
        Dependences::after(None, [reads, may, must], schedule)
    }

    fn after(
        earlier: Option<&LastWrites>,
        [reads, may, must]: [&UnionMap; 3],
        schedule: &Schedule,
    ) -> Result<Dependences> {
        // The search takes time for each read, even of what nothing writes.
        let written = may.range()?.universe()?;
        let changing = reads.intersect_range(&written)?;
        let uncertain = may.subtract(must)?.range()?.universe()?;
        let [vague_reads, vague_may, vague_must] =
            [&changing, may, must].map(|all| all.intersect_range(&uncertain));
        let vague = Dependences::searched(&vague_reads?, &vague_may?, &vague_must?, schedule)?;
        let [exact_reads, exact_writes] = [&changing, must].map(|all| all.subtract_range(&uncertain));
        let (exact_reads, exact_writes) = (exact_reads?, exact_writes?);
        let exact = match Dependences::of_certain_writes(&exact_reads, &exact_writes, schedule, earlier) {
            // isl fails to find the last write in some strided nests. All earlier ones will do.
            Err(scopc_isl::Error::Failed(_)) => {
                Dependences::searched(&exact_reads, &exact_writes, &UnionMap::empty()?, schedule)
            }
            exact => exact,
        }?;
        let Dependences { flow, anti, output, live_in, .. } = exact.union(&vague)?;
        let live_in = live_in.coalesce()?.union(&reads.subtract_range(&written)?)?;
        let all = Dependences::of(flow.coalesce()?, anti.coalesce()?, output.coalesce()?, live_in);
        Ok(Dependences { search: exact.search, ..all })
    }

    fn of(flow: UnionMap, anti: UnionMap, output: UnionMap, live_in: UnionMap) -> Dependences {
        Dependences { flow, anti, output, live_in, all: OnceCell::new(), search: None }
    }

    /// By a search for each kind.
    fn searched(
        reads: &UnionMap,
        may: &UnionMap,
        must: &UnionMap,
        schedule: &Schedule,
    ) -> Result<Dependences> {
        if may.is_empty()? {
            return Dependences::none();
        }
        let into = |sinks| UnionAccessInfo::from_sink(sinks)?.set_schedule(schedule);
        let flow = into(reads)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        let anti = into(may)?.set_kill(must)?.set_may_source(reads)?.compute_flow()?;
        let output = into(may)?.set_must_source(must)?.set_may_source(may)?.compute_flow()?;
        Ok(Dependences::of(
            flow.may_dependence()?,
            anti.may_dependence()?,
            output.may_dependence()?,
            flow.may_no_source()?,
        ))
    }

    /// By one search, for the last write before each access. A read comes before the write that has the same last
    /// write of their element, or that has none if the read has none: any later read would have seen that write.
    fn of_certain_writes(
        reads: &UnionMap,
        writes: &UnionMap,
        schedule: &Schedule,
        earlier: Option<&LastWrites>,
    ) -> Result<Dependences> {
        let search = LastWrites::new(reads.union(writes)?.coalesce()?, writes, schedule, earlier)?;
        let LastWrites { first, last, .. } = &search;
        let into = |sinks: &UnionMap| last.intersect_range(&sinks.wrap()?);
        // { [Stmt[] -> Array[]] -> [Writer[] -> Array[]] }
        let source = |pairs: &UnionMap, sinks: &UnionMap| pairs.reverse()?.range_product(&sinks.range_map()?);
        // An instance that also writes the element is the last write itself.
        let mere_reads = reads.subtract(writes)?;
        let updates = reads.intersect(writes)?;
        let overwrites = into(writes)?;
        let next = source(&overwrites, writes)?.reverse()?;
        let later = source(&into(&mere_reads)?, &mere_reads)?
            .apply_range(&next)?
            .union(&next.intersect_domain(&updates.wrap()?)?)?;
        let earliest = first.intersect(&mere_reads)?.apply_range(&first.intersect(writes)?.reverse()?)?;
        let all = Dependences::of(
            into(reads)?.range_factor_domain()?,
            later.factor_domain()?.union(&earliest)?,
            overwrites.range_factor_domain()?,
            first.intersect(reads)?,
        );
        Ok(Dependences { search: Some(search), ..all })
    }

    pub fn none() -> Result<Dependences> {
        let none = UnionMap::empty()?;
        Ok(Dependences::of(none.clone(), none.clone(), none.clone(), none))
    }

    fn union(&self, other: &Dependences) -> Result<Dependences> {
        Ok(Dependences::of(
            self.flow.union(&other.flow)?,
            self.anti.union(&other.anti)?,
            self.output.union(&other.output)?,
            self.live_in.union(&other.live_in)?,
        ))
    }

    /// `{ Source[] -> Sink[] }`: the pairs of all three kinds.
    pub fn all(&self) -> Result<UnionMap> {
        if let Some(known) = self.all.get() {
            return Ok(known.clone());
        }
        let all = self.flow.union(&self.anti)?.union(&self.output)?.coalesce()?;
        Ok(self.all.get_or_init(|| all).clone())
    }
}

/// `earlier` has those of the same region before some passes, if they are known.
pub fn dependences(
    region: &Region,
    statements: &[Statement],
    schedule: &Schedule,
    parts: &Part,
    earlier: Option<&Dependences>,
) -> Result<Dependences> {
    let earlier = earlier.and_then(|earlier| earlier.search.as_ref());
    let mut all = Dependences::none()?;
    for part in parts.free() {
        let statements = Vec::from_iter(part.iter().map(|id| statements[id.0].clone()));
        let schedule = schedule.intersect_domain(&crate::domain(&statements)?)?;
        let independent = promises::independent(region, &statements)?;
        let mut found = among(
            &statements,
            &schedule,
            if independent.is_empty()? { Scope::All } else { Scope::Uncertain },
            earlier,
        )?;
        if !independent.is_empty()? {
            // No promise outweighs what the analysis knows for certain.
            let exact = among(&statements, &schedule, Scope::Exact, None)?;
            for (all, exact) in [
                (&mut found.flow, exact.flow),
                (&mut found.anti, exact.anti),
                (&mut found.output, exact.output),
            ] {
                *all = all.subtract(&independent)?.union(&exact)?.coalesce()?;
            }
        }
        all = Dependences { search: found.search.take(), ..all.union(&found)? };
    }
    Ok(all)
}

/// What an analysis takes into account.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    All,
    /// All, but no opaque statement stands in for those before it, since some of their pairs will be dropped.
    Uncertain,
    /// The accesses with affine subscripts.
    Exact,
}

fn among(
    statements: &[Statement],
    schedule: &Schedule,
    scope: Scope,
    earlier: Option<&LastWrites>,
) -> Result<Dependences> {
    let relations = |select: fn(&Access) -> Option<&Map>| {
        accesses::relations(statements, |access| {
            select(access).filter(|_| scope != Scope::Exact || access.index.is_some())
        })
    };
    let mut reads = relations(Access::may_read)?;
    let mut may = relations(Access::may_write)?;
    let mut must = relations(Access::must_write)?;
    // Opaque statements write a location without a name, which all other statements read.
    if scope != Scope::Exact && statements.iter().any(|statement| statement.is_opaque) {
        for statement in statements {
            let everything = Map::from_domain(&statement.domain)?;
            match statement.is_opaque {
                true if scope == Scope::Uncertain => may = may.add_map(&everything)?,
                true => (may, must) = (may.add_map(&everything)?, must.add_map(&everything)?),
                false => reads = reads.add_map(&everything)?,
            }
        }
    }
    // Any instance of a reduction may be the first or the last.
    let mut unordered = UnionMap::empty()?;
    let mut any = scopc_isl::UnionSet::empty()?;
    for statement in
        statements.iter().filter(|one| one.reduction.is_some_and(|reduction| reduction.is_scalar))
    {
        unordered = unordered.add_map(&Map::universe(&statement.domain.space()?.map_from_set()?)?)?;
        any = any.add_set(&statement.domain)?;
    }
    let Dependences { flow, anti, output, live_in, search, .. } = Dependences::after(
        earlier,
        [&reads, &may, &must.subtract(&must.intersect_domain(&any)?)?],
        schedule,
    )?;
    let all = Dependences::of(
        flow.subtract(&unordered)?,
        anti.subtract(&unordered)?,
        output.subtract(&unordered)?,
        live_in,
    );
    Ok(Dependences { search, ..all })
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
