//! Finds the elements that go up to the device and come back, and the calls that move them.
//!
//! A box moves in one call. Any other shape is copied element by element, through a mirror on the host, so that
//! nothing outside it is written. Where data decides whether an element is touched, its memory need not even exist.
//! It goes up only if it can be read, and comes back only if it has changed.

use scopc_codegen::{Int, Node, Value, condition, each_element, value};
use scopc_frontend::{Layout, Storage, VarId};
use scopc_isl::{Dim, Result, Set, UnionSet, Val};
use scopc_scop::{Bounds, Scop, StmtId};

use crate::view::{View, accesses, interval, product, subscript};

#[derive(Default)]
pub struct Transfer {
    pub up: Vec<Node>,
    pub down: Vec<Node>,
}

fn union<'a>(like: &Set, sets: impl IntoIterator<Item = &'a Set>) -> Result<Set> {
    sets.into_iter().try_fold(Set::empty(&like.space()?)?, |all, set| all.union(set))?.coalesce()
}

/// The elements of `id` whose values from before `statements` they may read.
fn live_in(scop: &Scop, statements: &[StmtId], id: VarId) -> Result<Set> {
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
    let (sinks, extent) = (sources.apply(&scop.dependences.flow)?, &scop.region.variable(id).extent);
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

/// The smallest box around `elements` that can be named without divisions, and whether its faces touch them.
fn around(scop: &Scop, elements: &Set) -> Result<(Vec<Bounds>, Set, bool)> {
    let (mut bounds, mut sides, mut is_tight) = (Vec::new(), Vec::new(), true);
    for dim in 0..elements.dim(Dim::Set)? {
        let values = subscript(elements, dim)?;
        is_tight = is_tight && values.remove_divs()?.intersect_params(&scop.context)?.is_subset(&values)?;
        bounds.push(Bounds::of(&values, &scop.context)?);
        sides.push(interval(&bounds[dim].first, &bounds[dim].last)?);
    }
    Ok((bounds, product(sides, elements)?.intersect_params(&scop.context)?, is_tight))
}

struct Mover<'a> {
    scop: &'a Scop,
    view: &'a View,
    id: VarId,
}

impl Mover<'_> {
    fn call(&self, method: &str, lists: &[Vec<Int>]) -> Value {
        let list = |all: &Vec<Int>| Value::List(all.iter().cloned().map(Value::Int).collect());
        Value::Call(format!("{}.{method}", self.view.name(self.id)), lists.iter().map(list).collect())
    }

    /// A scalar is an array of one element.
    fn widened(elements: &Set) -> Result<Set> {
        match elements.dim(Dim::Set)? {
            0 => elements.add_dims(Dim::Set, 1)?.fix_val(Dim::Set, 0, &Val::int(0)?),
            _ => Ok(elements.clone()),
        }
    }

    /// The call of `method` on the box around `elements`, if they fill it or `may_exceed` lets it be larger.
    fn as_box(&self, method: &str, elements: &Set, may_exceed: bool) -> Result<Option<Vec<Node>>> {
        let (elements, Scop { region, context, .. }) = (&Mover::widened(elements)?, self.scop);
        let (bounds, whole, is_tight) = around(self.scop, elements)?;
        if !(may_exceed && is_tight || whole.is_subset(elements)?) {
            return Ok(None);
        }
        let firsts = bounds.iter().map(|one| value(region, &one.first, context)).collect::<Result<_>>()?;
        let lasts = bounds.iter().map(|one| value(region, &one.last, context)).collect::<Result<_>>()?;
        let exists = condition(region, &elements.params()?.coalesce()?, context)?;
        Ok(Some(Node::guarded(exists, vec![Node::Do(self.call(method, &[firsts, lasts]))], Vec::new())))
    }

    fn each(&self, method: &str, elements: &Set) -> Result<Vec<Node>> {
        each_element(&self.scop.region, &Mover::widened(elements)?, &self.scop.context, &|at| {
            self.call(method, &[at])
        })
    }

    fn alone(&self, method: &str) -> Vec<Node> {
        vec![Node::Do(self.call(method, &[]))]
    }
}

impl Transfer {
    /// That of `id` for a stretch that runs `statements`, which `later` follow.
    pub fn new(
        scop: &Scop,
        view: &View,
        statements: &[StmtId],
        later: &[StmtId],
        id: VarId,
    ) -> Result<Transfer> {
        let (variable, mover) = (scop.region.variable(id), Mover { scop, view, id });
        let all = accesses(scop, statements, id)?;
        let those = |pick: fn(&scopc_frontend::Access) -> bool| {
            union(&variable.extent, all.iter().filter(|one| pick(one.1)).map(|one| &one.2))
        };
        let is_empty = |set: &Set| set.intersect_params(&scop.context)?.is_empty();
        let is_needed = variable.live_after
            || !accesses(scop, later, id)?.is_empty()
            || variable.storage != Storage::Added
                && later.iter().any(|other| scop.statement(*other).is_barrier);
        let (mut up, mut down) = (live_in(scop, statements, id)?, those(|one| one.kind.writes())?);
        if !is_needed {
            down = Set::empty(&down.space()?)?;
        }

        let mut transfer = Transfer::default();
        if variable.storage == Storage::Added && variable.rank > 0 {
            // The host has the same layout, and may hold other elements that an earlier step wrote.
            let earlier = Vec::from_iter(
                scop.statement_ids().filter(|id| !statements.contains(id) && !later.contains(id)),
            );
            if !accesses(scop, &earlier, id)?.is_empty() {
                transfer.up = mover.alone("upload");
            }
            if !is_empty(&down)? {
                transfer.down = mover.alone("download");
            }
            return Ok(transfer);
        }

        let may_keep = !is_empty(
            &down.subtract(&those(|one| one.kind.writes() && one.certain && one.index.is_some())?)?,
        )?;
        if may_keep {
            up = up.union(&down)?.coalesce()?;
        }
        if view.arrays[&id].is_tested {
            // A tested subscript can reach all that the device has room for.
            let whole =
                product(view.arrays[&id].axes.iter().map(|axis| axis.values.clone()), &variable.extent)?;
            down = if is_empty(&down)? { down } else { whole.clone() };
            up = whole;
        }
        let is_dense = variable.layout == Layout::Declared;
        if !is_empty(&up)? {
            let mut doubtful = up.subtract(&those(|one| one.certain && one.index.is_some())?)?;
            if is_dense && !variable.ty.is_pointer() && variable.extent.is_bounded()? {
                doubtful = doubtful.subtract(&variable.extent)?;
            }
            let is_careful = may_keep || !is_empty(&doubtful)?;
            let direct = match is_careful || variable.layout == Layout::Table {
                true => None,
                false => mover.as_box("upload", &up, is_dense)?,
            };
            transfer.up = match direct {
                Some(nodes) => nodes,
                None => [
                    mover.each(if is_careful { "gather_if_readable" } else { "gather" }, &up)?,
                    mover.alone("send"),
                ]
                .concat(),
            };
        }
        if !is_empty(&down)? {
            let direct = match may_keep || variable.layout == Layout::Table {
                true => None,
                false => mover.as_box("download", &down, false)?,
            };
            transfer.down = match direct {
                Some(nodes) => nodes,
                None => [
                    mover.alone("receive"),
                    mover.each(if may_keep { "scatter_if_changed" } else { "scatter" }, &down)?,
                ]
                .concat(),
            };
        }
        Ok(transfer)
    }

    pub fn crosses(&self) -> bool {
        !self.up.is_empty() || !self.down.is_empty()
    }
}
