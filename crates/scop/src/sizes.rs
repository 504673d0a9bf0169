//! Guesses at the parameters' values, for cost models and for test drivers.

use std::collections::HashMap;

use scopc_frontend::{Region, Role, VarId};
use scopc_isl::{Dim, PwAff, Result, Set, Space, Val};

use crate::accesses;

/// The size expected of a parameter that no declared extent bounds.
const UNBOUNDED_SIZE: i64 = 1024;

/// A bound above this comes from a type's range, and not from an array.
const LARGEST_EXTENT: i64 = 1 << 28;

/// The most parameters that are fitted to the declared extents. Each access would take time in the cube of their number.
const MOST_FITTED: usize = 48;

/// Narrows `set` to `wish`, unless nothing would be left.
fn prefer(set: &mut Set, wish: &Set) -> Result<()> {
    let both = set.intersect(wish)?;
    if !both.is_empty()? {
        *set = both.coalesce()?;
    }
    Ok(())
}

/// The values in `context` at which accesses stay within the declared extents and statements run,
/// as a set with one dimension for each parameter.
fn plausible(region: &Region, context: &Set) -> Result<Set> {
    let mut values = context.clone();
    for statement in region.statements.iter().filter(|statement| statement.role == Role::Computation) {
        prefer(&mut values, &statement.domain.params()?.remove_divs()?.simple_hull()?)?;
    }
    for (access, _) in accesses::all(region).filter(|(access, _)| !access.subscripts.is_empty()) {
        if access.index.is_some() && values.dim(Dim::Param)? <= MOST_FITTED {
            let outside =
                access.relation.range()?.remove_divs()?.subtract(&region.variable(access.variable).extent)?;
            prefer(&mut values, &outside.params()?.complement()?)?;
        }
    }
    values.from_params()?.move_dims(Dim::Set, 0, Dim::Param, 0, values.dim(Dim::Param)?)
}

fn between(values: &Set, at: usize, low: i64, high: i64) -> Result<Set> {
    let above = Set::universe(&values.space()?)?.lower_bound_val(Dim::Set, at, &Val::int(low)?)?;
    above.upper_bound_val(Dim::Set, at, &Val::int(high)?)
}

/// Also says whether some size is a mere guess.
pub fn typical(region: &Region, context: &Set) -> Result<(Set, bool)> {
    let mut values = plausible(region, context)?;
    let mut is_guess = false;
    let count = values.dim(Dim::Set)?;
    for at in 0..count {
        let name = values
            .space()?
            .dim_name(Dim::Set, at)?
            .and_then(|name| region.parameter(&name))
            .map(|variable| &variable.name);
        if let Some((_, value)) = region.expected.iter().find(|one| Some(&one.0) == name) {
            let wish = between(&values, at, *value, *value)?;
            let declared = values.dim_max_val(at)?.to_i64()?;
            is_guess |= declared.is_none_or(|bound| bound > LARGEST_EXTENT);
            prefer(&mut values, &wish)?;
        }
    }
    for at in 0..count {
        let declared = values.dim_max_val(at)?.to_i64()?.filter(|bound| *bound <= LARGEST_EXTENT);
        is_guess |= declared.is_none();
        let range = between(&values, at, 0, declared.unwrap_or(UNBOUNDED_SIZE))?;
        prefer(&mut values, &range)?;
    }
    Ok((values.move_dims(Dim::Param, 0, Dim::Set, 0, count)?.params()?, is_guess))
}

pub fn sample(region: &Region, context: &Set, size: i64) -> Result<Vec<(String, i64)>> {
    let mut values = plausible(region, context)?;
    let mut sample = Vec::new();
    for at in 0..values.dim(Dim::Set)? {
        // Different sizes show up swapped subscripts.
        let range = between(&values, at, 0, size + 3 * at as i64)?;
        let small = values.intersect(&range)?;
        let value = if small.is_empty()? { values.dim_min_val(at)? } else { small.dim_max_val(at)? };
        values = values.fix_val(Dim::Set, at, &value)?;
        sample.extend(values.space()?.dim_name(Dim::Set, at)?.zip(value.to_i64()?));
    }
    Ok(sample)
}

pub fn subscripts_at(
    region: &Region,
    variable: VarId,
    dim: usize,
    parameters: &HashMap<String, i64>,
) -> Result<Option<(i64, i64)>> {
    let unit = Space::unit()?;
    let mut rows = accesses::all_subscript_values(region, variable, dim)?;
    for (name, value) in parameters {
        rows =
            rows.intersect_params(&PwAff::parameter(&unit, name)?.eq_set(&PwAff::constant(&unit, *value)?)?)?;
    }
    let rows = rows.project_out_all_params()?;
    Ok(rows.dim_min_val(0)?.to_i64()?.zip(rows.dim_max_val(0)?.to_i64()?))
}
