//! The memory that a region touches through one variable.

use std::collections::{BTreeMap, BTreeSet};

use scopc_frontend::{Access, Region, VarId};
use scopc_isl::{PwAff, Result, Set};

use crate::accesses;

/// The most sets of sizes among the accesses of one footprint. Its ends have a case for each order of theirs.
const MOST_KINDS: usize = 4;

/// The first and last value of a subscript, as functions of the parameters. They are undefined where
/// the region touches no element.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bounds {
    pub first: PwAff,
    pub last: PwAff,
}

impl Bounds {
    /// Those of `values`, a set of one dimension, for the parameters in `context`.
    pub fn of(values: &Set, context: &Set) -> Result<Bounds> {
        let values = values.remove_divs()?.coalesce()?;
        let simplified = |bound: PwAff| bound.coalesce()?.gist_params(context)?.coalesce();
        Ok(Bounds { first: simplified(values.dim_min(0)?)?, last: simplified(values.dim_max(0)?)? })
    }
}

/// A range of memory that holds all that the region touches through one variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Footprint {
    pub variable: VarId,
    /// The bounds of the first subscript, or of all if the array is flat. There are none for the
    /// variable itself, whole: a scalar, an array, or the place where a pointer is kept.
    pub subscripts: Vec<Bounds>,
    pub is_written: bool,
    /// Whether its bounds are known only after the scans.
    pub is_scanned: bool,
}

impl Footprint {
    pub(crate) fn whole(variable: VarId) -> Footprint {
        Footprint { variable, subscripts: Vec::new(), is_written: true, is_scanned: false }
    }

    /// The footprints of the accesses whose subscripts have bounds. Strays have their own, and so have the accesses that
    /// a scan bounds, so that the others can be tested before it.
    pub(crate) fn of_elements(region: &Region, variable: VarId, context: &Set) -> Result<Vec<Footprint>> {
        let (found, mut groups) = (region.variable(variable), BTreeMap::<_, Vec<_>>::new());
        let dims = if found.layout.is_flat() { found.rank } else { 1 };
        let sizes = |access: &Access| access.relation.range()?.used_params();
        let kinds =
            accesses::of(region, variable).map(|one| sizes(one.0)).collect::<Result<BTreeSet<_>>>()?;
        for (access, _) in accesses::of(region, variable) {
            let mut is_scanned = false;
            for values in
                region.reaches.get(&access.id).iter().flat_map(|reach| &reach.values[..dims]).flatten()
            {
                is_scanned |= !crate::guard::scans_in(region, values)?.is_empty();
            }
            let kind = (kinds.len() > MOST_KINDS).then(|| sizes(access)).transpose()?;
            groups.entry((is_scanned, accesses::is_stray(region, access), kind)).or_default().push(access);
        }
        let mut all = Vec::new();
        'groups: for ((is_scanned, ..), group) in groups {
            let mut subscripts = Vec::new();
            for dim in 0..dims {
                let values = accesses::values_in(region, group.iter().copied(), dim)?;
                let context = &context.context_of(&values)?;
                if values.intersect_params(context)?.is_empty()? {
                    continue 'groups;
                }
                subscripts.push(Bounds::of(&values, context)?);
            }
            all.push(Footprint { variable, subscripts, is_written: true, is_scanned });
        }
        Ok(all)
    }
}
