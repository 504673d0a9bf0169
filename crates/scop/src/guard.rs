//! The run-time test that stands in for everything the model assumes and cannot prove.

use scopc_frontend::{Diagnostic, Extent, Region, Span, VarId};
use scopc_isl::{Dim, PwAff, Set, Space, Val};

use crate::{Error, Footprint, accesses};

/// The largest magnitude of a parameter at which new code runs. It leaves 64-bit loop bounds room
/// for skewing and tiling.
pub const PARAMETER_LIMIT: i64 = 1 << 44;

/// A test that a subscript stays within a row whose length only the running program knows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RowTest {
    pub variable: VarId,
    /// Which subscript, never the first.
    pub dim: usize,
    /// Its largest value, as a function of the parameters.
    pub last: PwAff,
}

/// The new code may run if all of these hold. Each part may rely on those before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guard {
    /// The parameters that must lie within [`PARAMETER_LIMIT`], and whose type does not see to it.
    pub wide: Vec<VarId>,
    /// What is known about the parameters after that.
    pub known: Set,
    /// What else they must satisfy.
    pub parameters: Set,
    pub rows: Vec<RowTest>,
    pub footprints: Vec<Footprint>,
    /// The pairs of `footprints` that must not overlap.
    pub disjoint: Vec<(usize, usize)>,
}

/// The guard of `region` without its overlap tests, and the parameter values that pass it.
pub fn guard(region: &Region) -> Result<(Guard, Set), Error> {
    let wide: Vec<_> = (region.variable_ids())
        .filter(|id| region.variable(*id).is_parameter && region.variable(*id).integer().size() == 8)
        .collect();
    let (unit, mut known) = (Space::unit()?, region.context.clone());
    for id in &wide {
        let value = PwAff::parameter(&unit, &region.variable(*id).tuple)?;
        let limit = PwAff::constant(&unit, PARAMETER_LIMIT)?;
        known = known.intersect(&value.le_set(&limit)?)?.intersect(&value.neg()?.le_set(&limit)?)?;
    }

    let mut required = Requirements { context: known.clone() };
    for assumption in &region.assumptions {
        required.add(&assumption.holds, assumption.span, &assumption.otherwise)?;
    }
    let mut rows = Vec::new();
    for id in region.variable_ids() {
        for dim in 1..region.variable(id).rank {
            rows.extend(within_row(region, id, dim, &mut required)?);
        }
    }
    let context = required.context;
    let parameters = context.gist(&known)?.coalesce()?;
    Ok((Guard { wide, known, parameters, rows, footprints: Vec::new(), disjoint: Vec::new() }, context))
}

struct Requirements {
    context: Set,
}

impl Requirements {
    fn add(&mut self, holds: &Set, span: Span, otherwise: &str) -> Result<(), Error> {
        if !self.context.is_subset(holds)? {
            self.context = self.context.intersect(holds)?.coalesce()?;
        }
        if self.context.is_empty()? {
            return Err(Diagnostic::new(span, otherwise).into());
        }
        Ok(())
    }
}

/// Requires subscript `dim` of `id` to stay within its row. Otherwise two elements that the model
/// tells apart could be one.
fn within_row(
    region: &Region,
    id: VarId,
    dim: usize,
    required: &mut Requirements,
) -> Result<Option<RowTest>, Error> {
    let variable = region.variable(id);
    let others_gone = variable.extent.project_out(Dim::Set, dim + 1, variable.rank - dim - 1)?;
    let declared = others_gone.project_out(Dim::Set, 0, dim)?.reset_tuple_id()?;
    let row = match variable.ty.shape().0[dim] {
        Extent::Constant(length) => (Set::universe(&Space::set(1)?)?)
            .lower_bound_val(Dim::Set, 0, &Val::int(0)?)?
            .upper_bound_val(Dim::Set, 0, &Val::int(i128::from(*length) - 1)?)?,
        _ => declared.gist_params(&declared.params()?)?,
    };
    let mut all = Set::empty(&row.space()?)?;
    for (access, span) in accesses::of(region, id) {
        let Some(values) = accesses::subscript_values(access, dim)? else { continue };
        let holds = values.subtract(&row)?.params()?.complement()?;
        required.add(&holds, span, &format!("a subscript leaves its row of `{}`", variable.name))?;
        all = all.union(&values)?;
    }
    if row.is_bounded()? || all.is_empty()? {
        return Ok(None);
    }
    Ok(Some(RowTest { variable: id, dim, last: all.coalesce()?.dim_max(0)?.coalesce()? }))
}
