//! Collects the access relations of statements.

use scopc_frontend::{Access, AccessKind, Region, Span, VarId};
use scopc_isl::{Map, Result, Set, Space, UnionMap};

use crate::Statement;

/// `{ Stmt[] -> Array[] }`: the relations that `select` picks from the accesses of `statements`.
pub fn relations(statements: &[Statement], select: impl Fn(&Access) -> Option<&Map>) -> Result<UnionMap> {
    let mut all = UnionMap::empty()?;
    for statement in statements {
        for relation in statement.body.accesses().into_iter().filter_map(|(access, _)| select(access)) {
            all = all.add_map(&relation.intersect_domain(&statement.domain)?)?;
        }
    }
    all.coalesce()
}

/// Every read and write in the region as it is written.
pub fn all(region: &Region) -> impl Iterator<Item = (&Access, Span)> {
    let accesses = region.statements.iter().flat_map(|statement| statement.body.accesses());
    accesses.filter(|(access, _)| access.kind != AccessKind::Kill)
}

pub fn of(region: &Region, variable: VarId) -> impl Iterator<Item = (&Access, Span)> {
    all(region).filter(move |(access, _)| access.variable == variable)
}

pub fn is_written(region: &Region, variable: VarId) -> bool {
    of(region, variable).any(|(access, _)| access.kind.writes())
}

/// The values that subscript `dim` of `access` takes, as a set of one dimension, if they are known.
pub fn subscript_values(region: &Region, access: &Access, dim: usize) -> Result<Option<Set>> {
    match (&access.subscripts[dim], region.reaches.get(&access.id)) {
        (scopc_frontend::Subscript::Affine(value), _) => {
            Ok(Some(access.relation.domain()?.apply(&Map::from_pw_aff(value)?)?))
        }
        (_, reach) => Ok(reach.and_then(|reach| reach.values[dim].clone())),
    }
}

/// Whether `access` may run through the rows of a flat array.
pub fn is_stray(region: &Region, access: &Access) -> bool {
    region.reaches.get(&access.id).is_some_and(|reach| reach.is_stray)
}

/// The values that subscript `dim` of `variable` takes in all accesses where they are known, but for strays.
pub fn all_subscript_values(region: &Region, variable: VarId, dim: usize) -> Result<Set> {
    values_in(region, of(region, variable).map(|one| one.0).filter(|access| !is_stray(region, access)), dim)
}

pub fn values_in<'a>(
    region: &Region,
    accesses: impl IntoIterator<Item = &'a Access>,
    dim: usize,
) -> Result<Set> {
    let mut all = Set::empty(&Space::set(1)?)?;
    for access in accesses {
        if let Some(values) = subscript_values(region, access, dim)?
            && !values.is_subset(&all)?
        {
            all = all.union(&values)?.coalesce()?;
        }
    }
    Ok(all)
}
