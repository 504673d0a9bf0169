//! Questions about a statement's domain that its [`crate::shape::Shape`] does not answer.

use scopc_isl::{Dim, Map, Result, Set, Val};
use scopc_scop::StmtId;

use crate::Row;
use crate::frame::unit;
use crate::nest::{Scheduler, Scope};

/// An extent above this comes from the range of a type.
const LARGEST: i64 = 1 << 28;

/// The most values that dimension `at` of `set` takes at one value of the parameters.
pub fn extent(set: &Set, at: usize) -> Result<Option<i64>> {
    let values =
        set.project_out(Dim::Set, at + 1, set.dim(Dim::Set)? - at - 1)?.project_out(Dim::Set, 0, at)?;
    let values = values.remove_divs()?;
    let distances = Map::from_domain_and_range(&values, &values)?.deltas()?.project_out_all_params()?;
    Ok(distances.dim_max_val(0)?.to_i64()?.filter(|most| *most < LARGEST).map(|most| most + 1))
}

impl Scheduler<'_> {
    /// The loops that the source has around a statement.
    pub fn source_loops(&self, id: StmtId) -> Vec<Row> {
        self.source_rows.iter().filter(|row| row.covers(id)).map(|row| row.only(&[id])).collect()
    }

    /// For each iterator, the most values that it can take in `scope`, whatever the sizes.
    pub fn extents(&self, id: StmtId, scope: &Scope) -> Result<Vec<Option<f64>>> {
        let (domain, dims) = (
            self.scop.statement(id).domain.intersect_params(&self.scop.context)?,
            self.shape(id).spans.len(),
        );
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
