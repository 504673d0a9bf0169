//! Finds the parts of arrays that some instances can use through a local copy.
//!
//! The copy may be a register, a tile in shared memory or a buffer. It is right if it is filled before
//! the instances run and written back after them, and nothing else touches its elements meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use scopc_frontend::{Access, RefId, VarId};
use scopc_isl::{Map, PwAff, Result, Set, UnionSet};
use scopc_scop::{Part, Scop, StmtId};

use crate::{Illegal, Row, check_local};

/// The instances of some statements that run in one iteration of some loops. Parameters stand for the
/// loops' counters.
#[derive(Clone, Debug)]
pub struct Instances(BTreeMap<StmtId, Set>);

impl Instances {
    pub fn all(scop: &Scop, statements: &[StmtId]) -> Result<Instances> {
        let everywhere = |id: &StmtId| Ok((*id, Set::universe(&scop.statement(*id).domain.space()?)?));
        Ok(Instances(statements.iter().map(everywhere).collect::<Result<_>>()?))
    }

    pub fn some(statement: StmtId, instances: Set) -> Instances {
        Instances(BTreeMap::from([(statement, instances)]))
    }

    pub fn each(instances: BTreeMap<StmtId, Set>) -> Instances {
        Instances(instances)
    }

    pub fn statements(&self) -> impl Iterator<Item = StmtId> {
        self.0.keys().copied()
    }

    pub fn only(&self, statements: &[StmtId]) -> Instances {
        Instances(statements.iter().map(|id| (*id, self.0[id].clone())).collect())
    }

    /// Those at which `row` has one of `count` values from the parameter `first` on.
    pub fn within(&self, row: &Row, first: &str, count: i64) -> Result<Instances> {
        let narrowed = self.0.iter().map(|(id, set)| {
            let space = row.function(*id).domain_space()?;
            let offset = row.function(*id).sub(&PwAff::parameter(&space, first)?)?;
            let inside = offset.nonneg_set()?.intersect(&offset.lt_set(&PwAff::constant(&space, count)?)?)?;
            Ok((*id, set.intersect(&inside)?))
        });
        Ok(Instances(narrowed.collect::<Result<_>>()?))
    }

    /// Those in the tile of `size` values of `row` whose number is the parameter `number`.
    pub fn in_tile(&self, row: &Row, number: &str, size: i64) -> Result<Instances> {
        let first = PwAff::parameter(&scopc_isl::Space::unit()?, number)?;
        self.within(&row.moved(&first.scale(&scopc_isl::Val::int(1 - size)?)?)?, number, size)
    }

    /// Those at these values of the parameters.
    pub fn at(&self, parameters: &Set) -> Result<Instances> {
        let each = self.0.iter().map(|(id, set)| Ok((*id, set.intersect_params(parameters)?)));
        Ok(Instances(each.collect::<Result<_>>()?))
    }

    /// The parameters at which the statement's domain cuts some off.
    pub fn clipped(&self, scop: &Scop, statement: StmtId) -> Result<Set> {
        self.0[&statement].subtract(&scop.statement(statement).domain)?.params()?.remove_divs()
    }

    /// With those beyond the edges of the statement's domain.
    pub fn unclipped(&self, statement: StmtId) -> &Set {
        &self.0[&statement]
    }

    pub fn of(&self, scop: &Scop, statement: StmtId) -> Result<Set> {
        scop.statement(statement).domain.intersect(&self.0[&statement])
    }

    pub fn union(&self, scop: &Scop) -> Result<UnionSet> {
        self.statements().try_fold(UnionSet::empty()?, |all, id| all.add_set(&self.of(scop, id)?))
    }

    /// The values that `row` takes, as a set of one dimension.
    pub fn values(&self, scop: &Scop, row: &Row) -> Result<Set> {
        let mut all = Set::empty(&scopc_isl::Space::set(1)?)?;
        for id in self.statements() {
            all = all.union(&self.of(scop, id)?.apply(&Map::from_pw_aff(row.function(id))?)?)?;
        }
        all.coalesce()
    }
}

/// A box of elements, and the references that can use a copy of it.
#[derive(Clone, Debug)]
pub struct Local {
    pub variable: VarId,
    pub references: Vec<(StmtId, RefId)>,
    /// For each subscript, its first value as a function of the parameters, and the number of values.
    pub sides: Vec<(PwAff, i64)>,
    /// The elements that the references may touch.
    pub touched: Set,
    /// Those of them that the copy must start with, and that it must give back.
    pub loaded: Set,
    pub stored: Set,
    pub is_written: bool,
}

impl Local {
    pub fn volume(&self) -> i64 {
        volume(&self.sides)
    }
}

fn volume(sides: &[(PwAff, i64)]) -> i64 {
    sides.iter().fold(1, |all, (_, length)| all.saturating_mul(*length))
}

#[derive(Clone)]
struct Reference<'a> {
    statement: StmtId,
    access: &'a Access,
    /// `{ Stmt[] -> Array[] }` for the instances at hand.
    relation: Map,
}

type Group<'a> = Vec<Reference<'a>>;

fn elements<'a>(like: &Group, relations: impl IntoIterator<Item = &'a Map>) -> Result<Set> {
    let none = Set::empty(&like[0].relation.space()?.range()?)?;
    relations.into_iter().try_fold(none, |all, map| all.union(&map.range()?))?.coalesce()
}

fn writes(group: &Group) -> bool {
    group.iter().any(|reference| reference.access.kind.writes())
}

/// The copies that `instances` can use for the references that `is_wanted` picks, with no more than
/// `largest` elements each. References that may meet share a copy if one writes, so it must pick both or neither.
/// All have passed [`check_local`].
pub fn locals(
    scop: &Scop,
    instances: &Instances,
    largest: i64,
    is_wanted: &dyn Fn(StmtId, &Access) -> bool,
) -> std::result::Result<Vec<Local>, Illegal> {
    let mut by_variable: BTreeMap<VarId, Group> = BTreeMap::new();
    for statement in instances.statements() {
        let domain = instances.of(scop, statement)?.intersect_params(&scop.context.simple_hull()?)?;
        for (access, _) in scop.statement(statement).body.accesses() {
            if is_wanted(statement, access) {
                let relation = access.relation.intersect_domain(&domain)?;
                by_variable.entry(access.variable).or_default().push(Reference {
                    statement,
                    access,
                    relation,
                });
            }
        }
    }
    let mut found = Vec::new();
    for references in by_variable.into_values() {
        let mut boxed: Vec<(Group, Vec<(PwAff, i64)>)> = Vec::new();
        'groups: for group in groups(references)? {
            let Some(sides) = sides_of(&group, instances)?.filter(|sides| volume(sides) <= largest) else {
                continue;
            };
            // Neighbouring elements share a copy if that saves room, and if both or neither are written.
            for (other, known) in boxed.iter_mut().filter(|(other, _)| writes(other) == writes(&group)) {
                let both = [&other[..], &group].concat();
                let most = if writes(&group) {
                    volume(known)
                } else {
                    largest.min(volume(known) + volume(&sides) - 1)
                };
                if let Some(wider) = sides_of(&both, instances)?.filter(|wider| volume(wider) <= most) {
                    (*other, *known) = (both, wider);
                    continue 'groups;
                }
            }
            boxed.push((group, sides));
        }
        for (group, sides) in boxed {
            let local = local(scop, instances, &group, sides)?;
            check_local(scop, instances, &local)?;
            found.push(local);
        }
    }
    Ok(found)
}

/// Partitions the references to one variable, so that no write meets a reference of another group.
fn groups(references: Group) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    for next in references {
        let own = next.relation.range()?;
        let mut joined = Vec::new();
        for group in std::mem::take(&mut groups) {
            let mut meets = false;
            for other in group.iter().filter(|other| other.access.kind.writes() || next.access.kind.writes())
            {
                meets = meets || !other.relation.range()?.intersect(&own)?.is_empty()?;
            }
            if meets { joined.extend(group) } else { groups.push(group) }
        }
        joined.push(next);
        groups.push(joined);
    }
    Ok(groups)
}

fn sides_of(group: &Group, instances: &Instances) -> Result<Option<Vec<(PwAff, i64)>>> {
    let touched = elements(group, group.iter().map(|reference| &reference.relation))?;
    let mut unclipped = Vec::new();
    for reference in group {
        let Some(index) = &reference.access.index else { return Ok(None) };
        unclipped.push(Map::from_multi_pw_aff(index)?.intersect_domain(&instances.0[&reference.statement])?);
    }
    if touched.is_empty()? {
        return Ok(None);
    }
    // Without the domains' edges the box has the plainest position.
    for candidate in [elements(group, &unclipped)?, touched.clone()] {
        if let Some(sides) = candidate.fixed_box()?
            && covers(&sides, &touched)?
        {
            return Ok(Some(sides));
        }
    }
    Ok(None)
}

/// isl's box can miss elements of a set with several pieces.
fn covers(sides: &[(PwAff, i64)], elements: &Set) -> Result<bool> {
    let space = elements.space()?;
    let mut inside = Set::universe(&space)?;
    for (at, (first, length)) in sides.iter().enumerate() {
        let offset = PwAff::variable(&space, at)?.sub(&first.insert_domain(&space.drop_all_params()?)?)?;
        inside = inside
            .intersect(&offset.nonneg_set()?)?
            .intersect(&offset.lt_set(&PwAff::constant(&space, *length)?)?)?;
    }
    elements.is_subset(&inside)
}

fn local(scop: &Scop, instances: &Instances, group: &Group, sides: Vec<(PwAff, i64)>) -> Result<Local> {
    let variable = group[0].access.variable;
    let flow = &scop.dependences.flow;
    let written = || group.iter().filter(|reference| reference.access.kind.writes());
    let mut needed = Vec::new();
    for one in group.iter().filter(|one| one.access.kind.reads() || !one.access.certain) {
        let mut relation = one.relation.clone();
        for write in written().filter(|write| write.access.certain) {
            let meetings = write.relation.apply_range(&one.relation.reverse()?)?;
            let served = flow.extract_map(&meetings.space()?)?.intersect(&meetings)?.range()?;
            relation = relation.subtract(&relation.intersect_domain(&served)?)?;
        }
        needed.push(relation);
    }
    let writers = Vec::from_iter(BTreeSet::from_iter(written().map(|reference| reference.statement)));
    // The dependences do not show what opaque statements and other parts read.
    let is_seen_later = !writers.is_empty()
        && (scop.region.variable(variable).live_after
            || !matches!(scop.parts, Part::Free(_))
            || scop.statements.iter().any(|statement| statement.is_opaque)
            || writers
                .iter()
                .any(|id| scop.statement(*id).reduction.is_some_and(|reduction| reduction.is_scalar))
            || !instances.only(&writers).union(scop)?.apply(flow)?.is_subset(&instances.union(scop)?)?);
    Ok(Local {
        variable,
        references: group.iter().map(|reference| (reference.statement, reference.access.id)).collect(),
        sides,
        touched: elements(group, group.iter().map(|reference| &reference.relation))?,
        loaded: elements(group, &needed)?,
        stored: elements(group, written().filter(|_| is_seen_later).map(|reference| &reference.relation))?,
        is_written: !writers.is_empty(),
    })
}
