//! What any device needs to know: which statements it can run, and which elements must reach it and come back.

mod obstacle;
mod traffic;

pub use obstacle::{Abilities, could_test_subscripts, obstacle};
use scopc_frontend::{Access, VarId};
use scopc_isl::{Dim, Id, PwAff, Result, Set, Space};
pub use traffic::{Traffic, live_in};

use crate::{Reach, Scop, StmtId};

/// The elements behind the pointer `id` that its subscripts from data may name, if the guard has found all their ranges.
pub fn scanned(scop: &Scop, id: VarId) -> Result<Option<Set>> {
    let variable = scop.region.variable(id);
    if scop.reach == Reach::Declared || !variable.ty.is_pointer() {
        return Ok(None);
    }
    let mut all = Set::empty(&variable.extent.space()?)?;
    for (access, _) in crate::accesses::of(&scop.region, id).filter(|one| one.0.index.is_none()) {
        let reach = scop.region.reaches.get(&access.id).filter(|reach| !reach.is_stray);
        let Some(sides) = reach.and_then(|reach| reach.values.iter().cloned().collect::<Option<Vec<_>>>())
        else {
            return Ok(None);
        };
        all = all.union(&product(sides, &variable.extent)?)?;
    }
    Ok(Some(all.coalesce()?))
}

/// The accesses of `statements` to `variable`, each with the elements that it may touch.
pub fn accesses<'a>(
    scop: &'a Scop,
    statements: &[StmtId],
    variable: VarId,
) -> Result<Vec<(StmtId, &'a Access, Set)>> {
    let mut found = Vec::new();
    for id in statements {
        let statement = scop.statement(*id);
        for (access, _) in statement.body.accesses().into_iter().filter(|one| one.0.variable == variable) {
            let elements = match access.index {
                Some(_) => access.relation.intersect_domain(&statement.domain)?.range()?,
                None => {
                    scanned(scop, variable)?.unwrap_or_else(|| scop.region.variable(variable).extent.clone())
                }
            };
            found.push((*id, access, elements));
        }
    }
    Ok(found)
}

/// The values of subscript `dim` in `elements`, as a set of one dimension.
pub fn subscript(elements: &Set, dim: usize) -> Result<Set> {
    let after = elements.dim(Dim::Set)? - dim - 1;
    elements.project_out(Dim::Set, dim + 1, after)?.project_out(Dim::Set, 0, dim)?.reset_tuple_id()
}

/// The values from `first` to `last`, as a set of one dimension.
pub fn interval(first: &PwAff, last: &PwAff) -> Result<Set> {
    let line = Space::set(1)?;
    let value = PwAff::variable(&line, 0)?;
    value
        .ge_set(&first.insert_domain(&line)?)?
        .intersect(&value.le_set(&last.insert_domain(&line)?)?)?
        .coalesce()
}

/// The elements like those of `model` whose subscripts each lie in one of `sides`.
pub fn product(sides: impl IntoIterator<Item = Set>, model: &Set) -> Result<Set> {
    let all =
        sides.into_iter().try_fold(Set::universe(&Space::set(0)?)?, |all, side| all.flat_product(&side))?;
    model.tuple_name()?.map_or(Ok(all.clone()), |name| all.set_tuple_id(&Id::new(&name)?))
}
