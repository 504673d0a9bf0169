//! Questions about a statement's domain that its [`crate::shape::Shape`] does not answer.

use scopc_isl::{Dim, Map, Result, Set, Val};
use scopc_scop::{Scop, StmtId};

use crate::Row;
use crate::nest::{Scheduler, Scope};
use crate::parallelotope::unit;

/// An extent above this comes from the range of a type.
const LARGEST: i64 = 1 << 28;

/// The fewest expected values of an open iterator. With fewer, the user has said that it is short.
pub const LONG: f64 = 64.0;

/// The most values that dimension `at` of `set` takes at one value of the parameters.
pub fn extent(set: &Set, at: usize) -> Result<Option<i64>> {
    let values =
        set.project_out(Dim::Set, at + 1, set.dim(Dim::Set)? - at - 1)?.project_out(Dim::Set, 0, at)?;
    let values = values.remove_divs()?;
    let distances = Map::from_domain_and_range(&values, &values)?.deltas()?.project_out_all_params()?;
    Ok(distances.dim_max_val(0)?.to_i64()?.filter(|most| *most < LARGEST).map(|most| most + 1))
}

/// Whether dimension `at` of `set` takes one range of values, whatever the others are.
pub fn is_apart(set: &Set, at: usize) -> Result<bool> {
    let values = set.eliminate(Dim::Set, 0, at)?.eliminate(Dim::Set, at + 1, set.dim(Dim::Set)? - at - 1)?;
    values.remove_divs()?.simple_hull()?.intersect(&set.eliminate(Dim::Set, at, 1)?)?.is_subset(set)
}

/// The iterators of a statement that no declaration bounds, so that they may well take far more values than expected.
pub fn open_iterators(scop: &Scop, id: StmtId) -> Result<Vec<usize>> {
    let statement = scop.statement(id);
    let mut open = Vec::new();
    if !scop.has_open_sizes {
        return Ok(open);
    }
    let mut within = statement.domain.remove_divs()?.simple_hull()?;
    for (access, _) in statement.body.accesses() {
        let elements = &scop.region.variable(access.variable).extent;
        let is_declared = elements.dim(Dim::Set)? > 0
            && !elements.involves_dims(Dim::Param, 0, elements.dim(Dim::Param)?)?;
        if let Some(index) = access.index.as_ref().filter(|_| is_declared) {
            within = within.intersect(&elements.preimage_piecewise(index)?.remove_divs()?.simple_hull()?)?;
        }
    }
    for at in 0..within.dim(Dim::Set)? {
        open.extend(extent(&within, at)?.is_none().then_some(at));
    }
    Ok(open)
}

impl Scheduler<'_> {
    /// Whether one of those is not limited by `scope`, and is expected to be long.
    pub fn is_open(&self, id: StmtId, scope: &Scope) -> bool {
        let shape = self.shape(id);
        let parallelotope = self.parallelotope(id, scope);
        let is_long =
            |at: &usize| parallelotope.span(&unit(shape.spans.len(), *at)) >= shape.spans[*at].max(LONG);
        shape.open.iter().any(is_long)
    }

    /// The loops that the source has around a statement.
    pub fn source_loops(&self, id: StmtId) -> Vec<Row> {
        self.source_rows.iter().filter(|row| row.covers(id)).map(|row| row.only(&[id])).collect()
    }

    /// For each iterator, the most values that it can take in `scope`, whatever the sizes.
    pub fn extents(&self, id: StmtId, scope: &Scope) -> Result<Vec<Option<f64>>> {
        let domain = self.scop.statement(id).domain.intersect_params(&self.scop.context)?;
        let dims = self.shape(id).spans.len();
        let each = (0..dims).map(|at| {
            let is_along = |row: &Row| row.slope(id).iter().map(|factor| factor.abs()).eq(unit(dims, at));
            let limits = scope.limits.iter().filter(|(row, _)| is_along(row)).map(|(_, size)| *size);
            Ok(limits.chain(extent(&domain, at)?).min().map(|most| most as f64))
        });
        each.collect()
    }

    /// The instances at the largest of the typical sizes.
    fn largest(&self, id: StmtId) -> Result<Set> {
        self.scop
            .statement(id)
            .domain
            .intersect_params(&self.scop.typical)?
            .project_out_all_params()?
            .remove_divs()
    }

    /// About how many times as many instances the last value of an iterator has as the first.
    pub fn taper(&self, id: StmtId, at: usize) -> Result<f64> {
        let all = self.largest(id)?;
        let ends = all.dim_min_val(at)?.to_i64()?.zip(all.dim_max_val(at)?.to_i64()?);
        let Some((first, last)) = ends.filter(|_| !self.shape(id).is_box) else { return Ok(1.0) };
        let volume = |value: i64| -> Result<f64> {
            let slice = all.fix_val(Dim::Set, at, &Val::int(value)?)?;
            (0..all.dim(Dim::Set)?)
                .try_fold(1.0, |volume, dim| Ok(volume * extent(&slice, dim)?.unwrap_or(1) as f64))
        };
        Ok(volume(last)? / volume(first)?)
    }

    /// `row`, shifted to start at 0 if its least value is a constant, so that its first tile is full.
    pub fn aligned(&self, id: StmtId, row: Row) -> Result<Row> {
        let values =
            self.largest(id)?.apply(&Map::from_pw_aff(row.function(id))?)?.project_out_all_params()?;
        Row::default().joined(
            &row,
            -values.dim_min_val(0)?.to_i64()?.filter(|first| first.abs() < LARGEST).unwrap_or(0),
        )
    }
}
