//! The memory that a region touches through one variable.

use scopc_frontend::{Layout, Region, VarId};
use scopc_isl::{PwAff, Result, Set};

use crate::accesses;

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
}

impl Footprint {
    pub(crate) fn whole(variable: VarId) -> Footprint {
        Footprint { variable, subscripts: Vec::new(), is_written: true }
    }

    /// The footprint of the accesses with affine subscripts, if there are any.
    pub(crate) fn of_elements(region: &Region, variable: VarId, context: &Set) -> Result<Option<Footprint>> {
        let is_flat = matches!(region.variable(variable).layout, Layout::Flat { .. });
        let mut subscripts = Vec::new();
        for dim in 0..if is_flat { region.variable(variable).rank } else { 1 } {
            let values = accesses::all_subscript_values(region, variable, dim)?;
            if values.intersect_params(context)?.is_empty()? {
                return Ok(None);
            }
            subscripts.push(Bounds::of(&values, context)?);
        }
        Ok(Some(Footprint { variable, subscripts, is_written: true }))
    }
}
