//! Timepoints and zones: the write before each, and the access after it.

use scopc_frontend::{Access, VarId};
use scopc_isl::{Dim, Map, MultiPwAff, PwAff, Result, Set, UnionMap, Val};

use crate::program::Program;

/// Which of the timepoints at its two ends belong to a stretch of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ends {
    pub start: bool,
    pub end: bool,
}

impl Ends {
    /// The choice with which timepoints and zones have the same names.
    pub const ZONE: Ends = Ends { start: false, end: true };
}

/// Adds `step` to the last dimension of each relation's range.
fn shifted(relations: &UnionMap, step: i64) -> Result<UnionMap> {
    relations.maps()?.iter().try_fold(UnionMap::empty()?, |all, relation| {
        let time = relation.space()?.range()?;
        let mut parts =
            (0..time.dim(Dim::Set)?).map(|at| PwAff::variable(&time, at)).collect::<Result<Vec<_>>>()?;
        if let Some(last) = parts.last_mut() {
            *last = last.add(&PwAff::constant(&time, step)?)?;
        }
        all.add_map(
            &relation
                .apply_range(&Map::from_multi_pw_aff(&MultiPwAff::from_parts(&time, &time, &parts)?)?)?,
        )
    })
}

/// The timepoints within runs of zones, from `{ Any[] -> Zone[] }` to `{ Any[] -> Time[] }`.
pub fn timepoints_of_zones(zones: &UnionMap, ends: Ends) -> Result<UnionMap> {
    match (ends.start, ends.end) {
        (false, true) => Ok(zones.clone()),
        (true, false) => shifted(zones, -1),
        (false, false) => zones.intersect(&shifted(zones, -1)?),
        (true, true) => zones.union(&shifted(zones, -1)?),
    }
}

/// The inverse of [`timepoints_of_zones`], as far as the timepoints still show the runs.
pub fn zones_of_timepoints(timepoints: &UnionMap, ends: Ends) -> Result<UnionMap> {
    match (ends.start, ends.end) {
        (false, true) => Ok(timepoints.clone()),
        (true, false) => shifted(timepoints, 1),
        (false, false) => timepoints.union(&shifted(timepoints, 1)?),
        (true, true) => timepoints.intersect(&shifted(timepoints, 1)?),
    }
}

impl Program {
    /// `{ Stmt[] -> [Element[] -> Time[]] }` for an access of statement `at`.
    pub fn event(&self, at: usize, access: &Access) -> Result<Map> {
        access.relation.range_product(&self.time(at)?)
    }

    /// `{ Element[] -> Time[] }` for the accesses that `select` picks.
    pub fn events(&self, variable: VarId, select: impl Fn(&Access) -> bool) -> Result<Map> {
        let mut all = Map::empty(&self.variable(variable).extent.space()?.to(&self.time_space()?)?)?;
        for (at, access) in self.accesses(variable).into_iter().filter(|(_, access)| select(access)) {
            all = all.union(&access.relation.reverse()?.apply_range(&self.time(at)?)?)?;
        }
        all.coalesce()
    }

    /// `{ [Element[] -> Time[]] }`: the elements that are touched, at all times from the region's start.
    pub(super) fn everywhere(&self, variable: VarId) -> Result<Set> {
        let time = Set::universe(&self.time_space()?)?.lower_bound_val(Dim::Set, 0, &Val::int(0)?)?;
        Map::from_domain_and_range(&self.events(variable, |_| true)?.domain()?.coalesce()?, &time)?.wrap()
    }

    /// `{ [Element[] -> Time[]] -> Time[] }`: for each of `places`, its element's `events` that its time
    /// has the `order` to.
    fn related(places: &Set, events: &Map, order: &Map) -> Result<Map> {
        let places = places.unwrap()?;
        places.domain_map()?.apply_range(events)?.intersect(&places.range_map()?.apply_range(order)?)
    }

    /// `{ [Element[] -> Time[]] -> Writer[] }` for `places`, with a relation for each writer.
    pub(super) fn reaching(&self, variable: VarId, places: &Set, ends: Ends) -> Result<Vec<Map>> {
        let writes = self.events(variable, |access| access.kind.writes())?;
        let time = self.time_space()?;
        let mut latest = Self::related(places, &writes, &Map::lex_lt(&time)?.reverse()?)?.lexmax()?;
        let own = writes.range_map()?.intersect_domain(places)?;
        if !ends.end {
            latest = latest.intersect_domain(&places.subtract(&own.domain()?)?)?;
        }
        if ends.start {
            latest = latest.union(&own)?;
        }
        self.writes(variable)
            .into_iter()
            .map(|(at, _)| latest.apply_range(&self.time(at)?.reverse()?))
            .collect()
    }

    /// `{ [Element[] -> Zone[]] -> [Element[] -> Start[]] }`: the time of the last write before each of
    /// `places`, or one before the region. An element keeps its value while that stays the same.
    pub fn intervals(&self, variable: VarId, places: &Set) -> Result<Map> {
        let time = self.time_space()?;
        let elements = Set::universe(&self.variable(variable).extent.space()?)?;
        let start = (0..time.dim(Dim::Set)?)
            .try_fold(Set::universe(&time)?, |start, at| start.fix_val(Dim::Set, at, &Val::int(-1)?))?;
        let writes = self.events(variable, |access| access.kind.writes())?;
        let writes = writes.union(&Map::from_domain_and_range(&elements, &start)?)?;
        let latest = Self::related(places, &writes, &Map::lex_lt(&time)?.reverse()?)?.lexmax()?;
        places.unwrap()?.domain_map()?.range_product(&latest)
    }

    /// `{ Stmt[] -> [Element[] -> Start[]] }`: the interval in which statement `at` finds the element of `access`.
    pub fn interval_of(&self, at: usize, access: &Access) -> Result<Map> {
        let event = self.event(at, access)?;
        event.apply_range(&self.intervals(access.variable, &event.range()?)?)
    }

    /// Those of `places`, `{ [Element[] -> Zone[]] }`, where a read may come before the next certain write.
    pub fn used(&self, variable: VarId, places: &Set) -> Result<Set> {
        let reads = self.events(variable, |access| access.kind.reads())?;
        let decisive = reads.union(&self.events(variable, |access| access.must_write().is_some())?)?;
        let next = Self::related(places, &decisive, &Map::lex_le(&self.time_space()?)?)?.lexmin()?;
        let read = next.intersect(&places.unwrap()?.domain_map()?.apply_range(&reads)?)?.domain()?;
        if self.variable(variable).live_after {
            read.union(&places.subtract(&next.domain()?)?)
        } else {
            Ok(read)
        }
    }
}
