//! The run-time test that stands in for everything the model assumes and cannot prove.

use scopc_frontend::{Diagnostic, Extent, Layout, Linear, Region, Span, VarId};
use scopc_isl::{Dim, Map, PwAff, Set, Space, Val};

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

/// An array of pointers to rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    pub variable: VarId,
    /// `{ Array[row, column] }`: what the region touches.
    pub elements: Set,
    pub is_written: bool,
}

/// The new code may run if all of these hold. Each part may rely on those before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guard {
    /// The parameters that must lie within [`PARAMETER_LIMIT`], and whose type does not see to it.
    pub wide: Vec<VarId>,
    /// What is known about the parameters after that, and after the tests of [`Region::holders`].
    pub known: Set,
    /// What else they must satisfy.
    pub parameters: Set,
    pub rows: Vec<RowTest>,
    /// The flat arrays. No offset within their footprints may overflow or wrap around.
    pub offsets: Vec<Footprint>,
    pub footprints: Vec<Footprint>,
    /// The pairs of `footprints` that must not overlap.
    pub disjoint: Vec<(usize, usize)>,
    /// The tables of rows. None of their rows may overlap another, or one of `footprints`, if either
    /// is written.
    pub tables: Vec<Table>,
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

    for (_, readable) in &region.holders {
        known = known.intersect(readable)?;
    }

    let mut required = Requirements { context: known.clone() };
    for assumption in &region.assumptions {
        required.add(&assumption.holds, assumption.span, &assumption.otherwise)?;
    }
    let (mut rows, mut flat, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    for id in region.variable_ids() {
        match &region.variable(id).layout {
            Layout::Declared => {
                for dim in 1..region.variable(id).rank {
                    rows.extend(within_row(region, id, dim, &mut required)?);
                }
            }
            Layout::Flat { pitches, .. } => {
                distinct_offsets(region, id, pitches, &mut required)?;
                flat.push(id);
            }
            Layout::Table => tables.extend(table(region, id, &mut required)?),
        }
    }
    let context = required.context;
    let parameters = context.gist(&known)?.coalesce()?;
    let offsets = flat.into_iter().filter_map(|id| Footprint::of_elements(region, id, &context).transpose());
    let offsets = offsets.collect::<Result<_, _>>()?;
    Ok((
        Guard {
            wide,
            known,
            parameters,
            rows,
            offsets,
            footprints: Vec::new(),
            disjoint: Vec::new(),
            tables,
        },
        context,
    ))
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

/// Requires the rows of the flat array `id` to follow each other, and to be apart if it is written.
fn distinct_offsets(
    region: &Region,
    id: VarId,
    pitches: &[Linear],
    required: &mut Requirements,
) -> Result<(), Error> {
    let (variable, line) = (region.variable(id), Space::set(1)?);
    for (at, pitch) in pitches.iter().enumerate() {
        let (values, pitch) =
            (accesses::all_subscript_values(region, id, at + 1)?, pitch.function(&region.variables, &line)?);
        let too_far = match accesses::is_written(region, id) {
            true => Map::from_domain_and_range(&values, &values)?
                .deltas()?
                .intersect(&PwAff::variable(&line, 0)?.ge_set(&pitch)?)?,
            false => values.subtract(&pitch.nonneg_set()?)?,
        };
        let holds = too_far.params()?.coalesce()?.complement()?;
        required.add(&holds, variable.span, &format!("the rows of `{}` overlap", variable.name))?;
    }
    Ok(())
}

/// Requires that the original reads every pointer of the table `id` that the guard will.
fn table(region: &Region, id: VarId, required: &mut Requirements) -> Result<Option<Table>, Error> {
    let variable = region.variable(id);
    let refusal = || {
        Diagnostic::new(variable.span, format!("the rows of `{}` are not known in advance", variable.name))
    };
    let mut elements = Set::empty(&variable.extent.space()?)?;
    let mut certain = elements.clone();
    for (access, _) in accesses::of(region, id) {
        elements =
            elements.union(&access.index.as_ref().map(|_| access.relation.range()).ok_or_else(refusal)??)?;
        if access.certain {
            certain = certain.union(&access.relation.range()?)?;
        }
    }
    let (all, certain) = (elements.project_out(Dim::Set, 1, 1)?, certain.project_out(Dim::Set, 1, 1)?);
    let not_above = Map::universe(&certain.space()?.map_from_set()?)?.order_ge(Dim::In, 0, Dim::Out, 0)?;
    let between = certain.apply(&not_above)?.intersect(&certain.apply(&not_above.reverse()?)?)?;
    if certain.is_empty()? && !all.is_empty()? {
        return Err(refusal().into());
    }
    required.add(&all.subtract(&between)?.params()?.complement()?, variable.span, &refusal().message)?;
    let table =
        Table { variable: id, elements: elements.coalesce()?, is_written: accesses::is_written(region, id) };
    Ok((!all.is_empty()?).then_some(table))
}
