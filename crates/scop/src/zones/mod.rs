//! Value analysis: which write each element holds at each time, and which value that is.

mod time;
mod values;

use scopc_frontend::VarId;
use scopc_isl::{Map, Result, UnionMap};
pub use time::{Ends, timepoints_of_zones, zones_of_timepoints};
pub(crate) use values::{Origin, Values};

use crate::Scop;
use crate::program::Program;

/// Why the analysis does not follow a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LeftOut {
    #[error("its elements are not numbers")]
    NotNumbers,
    #[error("a call or a pointer may touch it")]
    Hidden,
    #[error("a subscript depends on data")]
    DynamicSubscript,
    #[error("one statement writes it twice, or reads it after writing it")]
    ReusedInStatement,
}

/// The analysis of one region. Each method computes its relation for all variables that are not
/// [left out](Zones::left_out), and for the elements that the region touches.
///
/// A *timepoint* is the place of a statement instance in the source's order. Timepoints are compared
/// lexicographically, and within one the reads come before the writes. A *zone* is the gap between two
/// timepoints, and has the name of the later one. So a value that is written at 0 and last read at 3
/// lives in the zones 1, 2 and 3.
///
/// A *value instance* names a value of the running program. Equal names of one type mean equal bits.
///
/// | Name | Value |
/// |---|---|
/// | `constant_0[]` | One of [`Zones::constants`] |
/// | `integer[k]` | The value `k` of a loop counter |
/// | `[S[i] -> value[]]` | What this instance computes |
/// | `[S[i] -> value_of_x[]]` | What it computes for `x`, if it writes several variables |
/// | `[S[i] -> load_2[]]` | What it loads with its access number 2, where no certain write provides that |
/// | `unknown[]` | What a write that may not happen leaves. It equals nothing. |
///
/// A copy has the name of its source. Where several writes can reach it, each instance gets the name
/// from the one that does, so a merge of values needs no name of its own. A chain of copies is followed
/// back through eight statements, or until one repeats.
#[derive(Clone, Debug)]
pub struct Zones(Program);

impl Zones {
    #[doc(hidden)]
    pub fn new(scop: &Scop) -> Result<Zones> {
        Program::new(scop).map(Zones)
    }

    fn each(&self, relations: impl Fn(VarId) -> Result<Vec<Map>>) -> Result<UnionMap> {
        let mut all = UnionMap::empty()?;
        for id in
            self.0.variable_ids().filter(|id| self.0.left_out(*id).is_none() && !self.0.users(*id).is_empty())
        {
            all = relations(id)?.iter().try_fold(all, |all, relation| all.add_map(relation))?;
        }
        all.coalesce()
    }

    /// The variables that no relation mentions, by their names in relations.
    pub fn left_out(&self) -> Vec<(&str, LeftOut)> {
        self.0
            .variable_ids()
            .filter_map(|id| Some((&self.0.variable(id).tuple[..], self.0.left_out(id)?)))
            .collect()
    }

    /// The C text of `constant_0`, `constant_1` and so on.
    pub fn constants(&self) -> Vec<String> {
        Values::new(&self.0).constants
    }

    /// `{ Stmt[] -> Time[] }`
    pub fn timepoints(&self) -> Result<UnionMap> {
        self.0.times(0..self.0.statements.len())
    }

    /// `{ [Element[] -> Time[]] -> Writer[] }`: the latest write, certain or not.
    ///
    /// A write reaches its own timepoint if `ends.start` is set, and that of the next write if `ends.end`
    /// is. With [`Ends::ZONE`] the times can be read as zones.
    pub fn reaching_definitions(&self, ends: Ends) -> Result<UnionMap> {
        self.each(|id| self.0.reaching(id, &self.0.everywhere(id)?, ends))
    }

    /// `{ [Reader[] -> Element[]] -> Writer[] }`: the latest write before each read.
    pub fn definitions_of_uses(&self) -> Result<UnionMap> {
        self.each(|id| {
            let mut found = Vec::new();
            for (at, read) in self.0.accesses(id).into_iter().filter(|(_, access)| access.kind.reads()) {
                let touched = self.0.statements[at].touched(read)?;
                let place = touched
                    .range_map()?
                    .range_product(&touched.domain_map()?.apply_range(&self.0.time(at)?)?)?;
                for writer in self.0.reaching(id, &place.range()?, Ends::ZONE)? {
                    found.push(place.apply_range(&writer)?);
                }
            }
            Ok(found)
        })
    }

    /// `{ [Element[] -> Zone[]] -> Writer[] }`: the reaching definitions that may still be read, in the
    /// region or after it.
    pub fn lifetimes(&self) -> Result<UnionMap> {
        self.each(|id| self.0.reaching(id, &self.0.used(id, &self.0.everywhere(id)?)?, Ends::ZONE))
    }

    /// `{ Element[] -> Zone[] }`: where nothing will read what an element holds.
    pub fn unused(&self) -> Result<UnionMap> {
        self.each(|id| {
            let all = self.0.everywhere(id)?;
            Ok(vec![all.subtract(&self.0.used(id, &all)?)?.unwrap()?])
        })
    }

    /// `{ [Writer[] -> Element[]] -> Value[] }`
    pub fn written_values(&self) -> Result<UnionMap> {
        let values = Values::new(&self.0);
        self.each(|id| {
            let mut found = Vec::new();
            for (at, write) in self.0.writes(id) {
                let writer = self.0.statements[at].touched(write)?.domain_map()?;
                for (_, value) in values.written(at, write)? {
                    found.push(writer.apply_range(&value)?);
                }
            }
            Ok(found)
        })
    }

    /// `{ [Element[] -> Zone[]] -> Value[] }`: the value of each certain write, up to the next write.
    pub fn known_from_writes(&self) -> Result<UnionMap> {
        let values = Values::new(&self.0);
        self.each(|id| self.contents(id, values.stored(id)?))
    }

    /// `{ [Element[] -> Zone[]] -> Value[] }`: the value of each certain load, from the write before it
    /// to the write after it. An element can have several names at once.
    pub fn known_from_loads(&self) -> Result<UnionMap> {
        let values = Values::new(&self.0);
        self.each(|id| {
            let mut names = Vec::new();
            for (at, read) in
                self.0.accesses(id).into_iter().filter(|(_, one)| one.kind.reads() && one.certain)
            {
                let interval = self.0.interval_of(at, read)?.reverse()?;
                for (_, value) in values.loaded(at, read)? {
                    names.push(interval.apply_range(&value)?);
                }
            }
            self.contents(id, names)
        })
    }

    /// `names` are `{ [Element[] -> Start[]] -> Value[] }`.
    fn contents(&self, id: VarId, names: Vec<Map>) -> Result<Vec<Map>> {
        let intervals = self.0.intervals(id, &self.0.everywhere(id)?)?;
        names.iter().map(|name| intervals.apply_range(name)).collect()
    }
}
