//! The run-time test that stands in for everything the model assumes and cannot prove.

use std::collections::BTreeSet;

use scopc_frontend::{Diagnostic, Extent, Layout, Linear, Region, Scan, Span, VarId};
use scopc_isl::{Dim, Id, Map, PwAff, Set, Space, Val};

use crate::{Bounds, Error, Footprint, accesses};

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
    pub is_scanned: bool,
}

/// An array of pointers to rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    pub variable: VarId,
    /// `{ Array[row, ..., column] }`: what the region touches.
    pub elements: Set,
    pub is_written: bool,
}

/// The new code may run if all of these hold. Each part may rely on those before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guard {
    /// The parameters that must lie within [`PARAMETER_LIMIT`], and whose type does not see to it.
    pub wide: Vec<VarId>,
    /// What is known about the parameters after that, and after the tests of [`Region::base_pointers`].
    pub known: Set,
    /// What else they must satisfy.
    pub parameters: Set,
    /// The positions of the region's scans that have to run, and what the parameters must satisfy after those.
    pub scans: Vec<usize>,
    pub scanned: Set,
    pub rows: Vec<RowTest>,
    /// The subscripts of each written array with [`Layout::Strided`]. No two may come to the same offset.
    pub distinct: Vec<Footprint>,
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
    let unit = Space::unit()?;
    let mut known = region.context.clone();
    for id in &wide {
        let value = PwAff::parameter(&unit, &region.variable(*id).tuple)?;
        let limit = PwAff::constant(&unit, PARAMETER_LIMIT)?;
        known = known.intersect(&value.le_set(&limit)?)?.intersect(&value.neg()?.le_set(&limit)?)?;
    }

    for (_, readable) in &region.base_pointers {
        known = known.intersect(readable)?;
    }

    let mut required = Requirements { context: known.clone(), region, is_narrowed: false };
    for assumption in &region.assumptions {
        required.add(&assumption.holds, assumption.span, &assumption.otherwise)?;
    }
    let mut rows = Vec::new();
    let mut flat = Vec::new();
    let mut tables = Vec::new();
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
            Layout::Strided { strides, .. } => {
                for stride in strides {
                    let holds = stride.function(&region.variables, &unit)?.nonneg_set()?;
                    required.add(&holds, region.variable(id).span, "a stride is negative")?;
                }
                flat.push(id);
            }
            Layout::Table => tables.extend(table(region, id, &mut required)?),
        }
    }
    let context = required.context;
    let mut early = context.clone();
    for end in region.normal.scans.iter().flat_map(|scan| scan.ends) {
        early = early.project_out_param(&Id::new(&region.variable(end).tuple)?)?;
    }
    let parameters = early.gist(&known)?.coalesce()?;
    let scanned = context.gist(&early.intersect(&known)?)?.coalesce()?;
    let mut offsets = Vec::new();
    let mut distinct = Vec::new();
    for id in flat {
        offsets.extend(Footprint::of_elements(region, id, &context)?);
        if matches!(region.variable(id).layout, Layout::Strided { .. }) && accesses::is_written(region, id) {
            let all =
                (0..region.variable(id).rank).map(|dim| accesses::all_subscript_values(region, id, dim));
            let all = all.collect::<Result<Vec<_>, _>>()?;
            if accesses::of(region, id).any(|(access, _)| {
                region
                    .reaches
                    .get(&access.id)
                    .is_some_and(|reach| !reach.is_stray && reach.values[0].is_none())
            }) {
                return Err(
                    Diagnostic::new(region.variable(id).span, "a subscript has no known range").into()
                );
            }
            let subscripts =
                all.iter().map(|values| Bounds::of(values, &context)).collect::<Result<_, _>>()?;
            let is_scanned = offsets.iter().any(|footprint| footprint.variable == id && footprint.is_scanned);
            distinct.extend((!all[0].is_empty()?).then_some(Footprint {
                subscripts,
                is_scanned,
                ..Footprint::whole(id)
            }));
        }
    }
    Ok((
        Guard {
            wide,
            known,
            parameters,
            scans: Vec::new(),
            scanned,
            distinct,
            rows,
            offsets,
            footprints: Vec::new(),
            disjoint: Vec::new(),
            tables,
        },
        context,
    ))
}

/// The positions of the scans whose results `set` depends on.
pub(crate) fn scans_in(region: &Region, set: &Set) -> scopc_isl::Result<Vec<usize>> {
    let mut found = Vec::new();
    for at in 0..set.dim(Dim::Param)? {
        let name = set.space()?.dim_name(Dim::Param, at)?;
        let gives =
            |scan: &Scan| scan.ends.iter().any(|end| Some(&region.variable(*end).tuple) == name.as_ref());
        if let Some(scan) = region.normal.scans.iter().position(gives) {
            found.extend(set.involves_dims(Dim::Param, at, 1)?.then_some(scan));
        }
    }
    Ok(found)
}

/// Gives `guard`, which has all its tests, the scans that they need.
pub fn choose_scans(region: &Region, context: &Set, guard: &mut Guard) -> Result<(), Error> {
    // Whoever compares results needs the footprint of all that is written.
    let mut footprints = Vec::new();
    for id in region
        .variable_ids()
        .filter(|id| !region.normal.scans.is_empty() && accesses::is_written(region, *id))
    {
        if region.variable(id).ty.is_pointer() && region.variable(id).layout != Layout::Table {
            footprints.extend(Footprint::of_elements(region, id, context)?);
        }
    }
    let all = footprints
        .iter()
        .chain(&guard.footprints)
        .chain(&guard.distinct)
        .filter(|footprint| footprint.is_scanned);
    let bounds =
        all.flat_map(|footprint| &footprint.subscripts).flat_map(|bounds| [&bounds.first, &bounds.last]);
    let mut needed = BTreeSet::from_iter(scans_in(region, &guard.scanned)?);
    for bound in bounds.chain(guard.rows.iter().map(|row| &row.last)) {
        needed.extend(scans_in(region, &Map::from_pw_aff(&bound.insert_domain(&Space::set(0)?)?)?.range()?)?);
    }
    // A device gets the elements between the results.
    needed.extend((0..region.normal.scans.len()).filter(|_| region.is_for_device));
    for (at, scan) in region.normal.scans.iter().enumerate().rev() {
        needed.extend(scan.needs.iter().filter(|_| needed.contains(&at)).collect::<Vec<_>>());
    }
    // No test bounds what only such an array's footprint would.
    guard.offsets.retain(|footprint| {
        !footprint.is_scanned
            || footprints
                .iter()
                .chain(&guard.footprints)
                .any(|other| other.is_scanned && other.variable == footprint.variable)
    });
    guard.scans = needed.into_iter().collect();
    Ok(())
}

/// The most cases in a context. Each loop that may not run can double them, and every later step pays for each.
const MOST_CASES: usize = 4;

struct Requirements<'a> {
    context: Set,
    region: &'a Region,
    is_narrowed: bool,
}

impl Requirements<'_> {
    fn add(&mut self, holds: &Set, span: Span, otherwise: &str) -> Result<(), Error> {
        if !self.context.is_subset(holds)? {
            self.context = self.context.intersect(holds)?.coalesce()?;
        }
        if self.context.is_empty()? {
            return Err(Diagnostic::new(span, otherwise).into());
        }
        if self.context.n_basic_set()? > MOST_CASES {
            self.narrow()?;
        }
        Ok(())
    }

    /// `values` in fewer cases if it has many, which it equals in the context.
    fn simplified(&mut self, values: &Set) -> scopc_isl::Result<Set> {
        if values.n_basic_set()? < MOST_CASES {
            return Ok(values.clone());
        }
        self.narrow()?;
        values.gist_params(&self.context.simple_hull()?)?.coalesce()
    }

    /// Leaves it to the original where a nest does not run, or a scan finds nothing.
    fn narrow(&mut self) -> scopc_isl::Result<()> {
        if std::mem::replace(&mut self.is_narrowed, true) {
            return Ok(());
        }
        let region = self.region;
        let unit = Space::unit()?;
        let mut wishes = Vec::new();
        for source in &region.loops {
            let mut runs = Set::empty(&unit)?;
            for statement in &region.statements[source.statements.clone()] {
                runs = runs.union(&statement.domain.params()?)?.coalesce()?;
            }
            // A branch on a mode gives an equality, or several cases.
            let is_open = match &runs.inequalities()?[..] {
                [only] => {
                    only.iter()
                        .try_fold(runs.clone(), |inside, bound| {
                            inside.intersect(&PwAff::from_aff(bound)?.non_zero_set()?)
                        })?
                        .is_empty()
                        == Ok(false)
                }
                _ => false,
            };
            wishes.extend(is_open.then_some(runs));
        }
        for scan in &region.normal.scans {
            let [least, greatest] = scan.ends.map(|end| PwAff::parameter(&unit, &region.variable(end).tuple));
            wishes.push(least?.le_set(&greatest?)?);
        }
        for wish in wishes {
            let both = self.context.intersect(&wish)?.coalesce()?;
            if !both.is_empty()? {
                self.context = both;
            }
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
        let Some(values) = accesses::subscript_values(region, access, dim)? else { continue };
        let holds = values.subtract(&row)?.params()?.complement()?;
        required.add(&holds, span, &format!("a subscript leaves its row of `{}`", variable.name))?;
        all = all.union(&values)?;
    }
    if row.is_bounded()? || all.is_empty()? {
        return Ok(None);
    }
    let is_scanned = !scans_in(region, &all)?.is_empty();
    Ok(Some(RowTest { variable: id, dim, last: all.coalesce()?.dim_max(0)?.coalesce()?, is_scanned }))
}

/// Requires the rows of the flat array `id` to follow each other, and to be apart if it is written.
fn distinct_offsets(
    region: &Region,
    id: VarId,
    pitches: &[Linear],
    required: &mut Requirements,
) -> Result<(), Error> {
    let variable = region.variable(id);
    let line = Space::set(1)?;
    for (at, pitch) in pitches.iter().enumerate() {
        let values = accesses::all_subscript_values(region, id, at + 1)?;
        let pitch = pitch.function(&region.variables, &line)?;
        let values = required.simplified(&values)?;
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
    let table =
        Table { variable: id, elements: elements.coalesce()?, is_written: accesses::is_written(region, id) };
    for rank in (2..=variable.rank).rev() {
        (elements, certain) =
            (elements.project_out(Dim::Set, rank - 1, 1)?, certain.project_out(Dim::Set, rank - 1, 1)?);
        // A pointer between two that are read lies in the same array.
        let same_row = Map::universe(&certain.space()?.map_from_set()?)?;
        let same_row =
            (0..rank - 2).try_fold(same_row, |pairs, at| pairs.equate(Dim::In, at, Dim::Out, at))?;
        let not_above = same_row.order_ge(Dim::In, rank - 2, Dim::Out, rank - 2)?;
        let between = certain.apply(&not_above)?.intersect(&certain.apply(&not_above.reverse()?)?)?;
        if certain.is_empty()? && !elements.is_empty()? {
            return Err(refusal().into());
        }
        required.add(
            &elements.subtract(&between)?.params()?.complement()?,
            variable.span,
            &refusal().message,
        )?;
    }
    Ok((!elements.is_empty()?).then_some(table))
}
