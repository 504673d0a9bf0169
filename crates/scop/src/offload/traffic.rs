//! The elements of a variable that go up to a device, and those that come back.

use scopc_frontend::{Access, Layout, Storage, VarId};
use scopc_isl::{Result, Set, UnionSet};

use super::accesses;
use crate::{Scop, StmtId};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Traffic {
    /// Each is absent if it is empty at all sizes.
    pub up: Option<Set>,
    pub down: Option<Set>,
    /// Whether data decides if some of `down` are written. Only those that have changed may then be stored.
    pub may_keep: bool,
    /// Whether some of `up` need not exist, because data decides if they are touched.
    pub is_doubtful: bool,
}

fn union<'a>(like: &Set, sets: impl IntoIterator<Item = &'a Set>) -> Result<Set> {
    sets.into_iter().try_fold(Set::empty(&like.space()?)?, |all, set| all.union(set))?.coalesce()
}

/// The elements of `id` whose values from before `statements` they may read.
pub fn live_in(scop: &Scop, statements: &[StmtId], id: VarId) -> Result<Set> {
    let writes = |other: &StmtId| {
        scop.statement(*other)
            .body
            .accesses()
            .iter()
            .any(|(access, _)| access.variable == id && access.kind.writes())
    };
    let mut sources = UnionSet::empty()?;
    for other in scop.statement_ids().filter(|other| !statements.contains(other) && writes(other)) {
        sources = sources.add_set(&scop.statement(other).domain)?;
    }
    let sinks = sources.apply(&scop.dependences.flow)?;
    let extent = &scop.region.variable(id).extent;
    let mut found = Vec::new();
    for (statement, access, elements) in
        accesses(scop, statements, id)?.into_iter().filter(|one| one.1.kind.reads())
    {
        let space = access.relation.space()?;
        found.push(match access.index {
            Some(_) => (access.relation.intersect_domain(&sinks.extract_set(&space.domain()?)?)?)
                .union(&scop.dependences.live_in.extract_map(&space)?.intersect(&access.relation)?)?
                .intersect_domain(&scop.statement(statement).domain)?
                .range()?,
            None => elements,
        });
    }
    union(extent, &found)
}

impl Traffic {
    /// That of `id` for a device that runs `statements`, which `later` follow.
    pub fn new(scop: &Scop, statements: &[StmtId], later: &[StmtId], id: VarId) -> Result<Traffic> {
        let variable = scop.region.variable(id);
        let all = accesses(scop, statements, id)?;
        let those = |pick: fn(&Access) -> bool| {
            union(&variable.extent, all.iter().filter(|one| pick(one.1)).map(|one| &one.2))
        };
        let is_empty = |set: &Set| set.intersect_params(&scop.context)?.is_empty();
        let is_needed = variable.live_after
            || !accesses(scop, later, id)?.is_empty()
            || variable.storage != Storage::Added
                && later.iter().any(|other| scop.statement(*other).is_opaque);
        let mut up = live_in(scop, statements, id)?;
        let mut down = those(|access| access.kind.writes())?;
        if !is_needed {
            down = Set::empty(&down.space()?)?;
        }
        let may_keep =
            !is_empty(&down.subtract(&those(|access| {
                access.kind.writes() && access.certain && access.index.is_some()
            })?)?)?;
        if may_keep {
            up = up.union(&down)?.coalesce()?;
        }
        let mut doubtful = up.subtract(&those(|access| access.certain && access.index.is_some())?)?;
        if variable.layout == Layout::Declared && !variable.ty.is_pointer() && variable.extent.is_bounded()? {
            doubtful = doubtful.subtract(&variable.extent)?;
        }
        Ok(Traffic {
            may_keep,
            is_doubtful: may_keep || !is_empty(&doubtful)?,
            up: (!is_empty(&up)?).then_some(up),
            down: (!is_empty(&down)?).then_some(down),
        })
    }
}
