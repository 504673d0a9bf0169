//! Holds promotions against the accesses and the dependences. It shares no code with what finds them.

use scopc_frontend::{Access, VarId};
use scopc_isl::{Dim, Map, PwAff, Set, Val};
use scopc_scop::{Scop, StmtId};

use super::Illegal;
use crate::promote::{Instances, Local, Store};
use crate::{Leaf, Loop, Run, Step, Tree};

fn require(holds: bool, scop: &Scop, variable: VarId, fault: &'static str) -> Result<(), Illegal> {
    if holds {
        Ok(())
    } else {
        Err(Illegal::Promotion { array: scop.region.variable(variable).name.clone(), fault })
    }
}

fn accesses(scop: &Scop, id: StmtId, variable: VarId) -> impl Iterator<Item = &Access> {
    let all = scop.statement(id).body.accesses().into_iter().map(|(access, _)| access);
    all.filter(move |access| access.variable == variable)
}

/// The points of `set` at which `offset` is none of the `length` values from 0 on.
fn outside(set: &Set, offset: &PwAff, length: &PwAff) -> scopc_isl::Result<Set> {
    set.intersect(&offset.nonneg_set()?.intersect(&offset.lt_set(length)?)?.complement()?)
}

/// Fails unless a box holds all that `instances` touch of `variable` through affine subscripts, at the parameters of
/// `context`. Each of its `sides` has a subscript's position, its first value and the number of values.
pub fn check_box(
    scop: &Scop,
    instances: &Instances,
    variable: VarId,
    sides: &[(usize, PwAff, i64)],
    context: &Set,
) -> Result<(), Illegal> {
    for id in instances.statements() {
        let domain = instances.of(scop, id)?.intersect_params(context)?;
        for access in accesses(scop, id, variable).filter(|access| access.index.is_some()) {
            require(holds(sides, &domain.apply(&access.relation)?)?, scop, variable, "lacks an element")?;
        }
    }
    Ok(())
}

fn holds(sides: &[(usize, PwAff, i64)], elements: &Set) -> scopc_isl::Result<bool> {
    let space = elements.space()?.drop_all_params()?;
    for (dim, first, length) in sides {
        let offset = PwAff::variable(&space, *dim)?.sub(&first.insert_domain(&space)?)?;
        if !outside(elements, &offset, &PwAff::constant(&space, *length)?)?.is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Fails unless `instances` can use `local`, if it is filled before they run and written back after them.
pub fn check_local(scop: &Scop, instances: &Instances, local: &Local) -> Result<(), Illegal> {
    let need = |holds, fault| require(holds, scop, local.variable, fault);
    // Each access, with `{ Stmt[] -> Array[] }` for the instances at hand.
    let mut inside = Vec::new();
    let mut others = Vec::new();
    for id in instances.statements() {
        let domain = instances.of(scop, id)?.intersect_params(&scop.context)?;
        for access in accesses(scop, id, local.variable) {
            let own = if local.references.contains(&(id, access.id)) { &mut inside } else { &mut others };
            own.push((access, access.relation.intersect_domain(&domain)?));
        }
    }
    let sides = Vec::from_iter(
        local.sides.iter().enumerate().map(|(dim, (first, length))| (dim, first.clone(), *length)),
    );
    let dependences = scop.dependences.all()?;
    let running = instances.union(scop)?;
    let missing = local.loaded.complement()?;
    for (access, touched) in &inside {
        let elements = touched.range()?;
        need(holds(&sides, &elements)?, "lacks an element")?;
        for (_, other) in others.iter().filter(|(other, _)| other.kind.writes() || access.kind.writes()) {
            need(other.range()?.intersect(&elements)?.is_empty()?, "is bypassed by another reference")?;
        }
        if access.kind.reads() || !access.certain {
            // A dependence shows that the write comes first.
            let mut unserved = touched.clone();
            for (_, written) in inside.iter().filter(|(write, _)| write.must_write().is_some()) {
                let meetings = written.apply_range(&touched.reverse()?)?;
                let served = dependences.extract_map(&meetings.space()?)?.intersect(&meetings)?.range()?;
                unserved = unserved.subtract(&unserved.intersect_domain(&served)?)?;
            }
            need(unserved.range()?.intersect(&missing)?.is_empty()?, "is read before it is filled")?;
        }
        if access.kind.writes() && !elements.is_subset(&local.stored)? {
            let readers = scopc_isl::UnionSet::from_set(&touched.domain()?)?.apply(&scop.dependences.flow)?;
            let is_dead = !scop.region.variable(local.variable).live_after && readers.is_subset(&running)?;
            need(is_dead, "is not written back")?;
        }
    }
    Ok(())
}

/// Fails unless no two elements of a folded temporary need one place in its `store` at a time.
///
/// That is so if each element is used in one iteration of the store's outer loops, those iterations take turns on each
/// copy, and the elements of one iteration have different places.
pub fn check_store(scop: &Scop, tree: &Tree, store: &Store) -> Result<(), Illegal> {
    let need = |holds, fault| require(holds, scop, store.variable, fault);
    let mut users = tree.leaves();
    users.retain(|(leaf, _)| accesses(scop, leaf.statement, store.variable).next().is_some());
    let Some((_, first)) = users.first().filter(|_| !store.windows.is_empty()) else { return Ok(()) };
    let Some(outer) = first.get(..store.loops) else {
        return need(false, "is folded along a loop that it lacks");
    };
    for (leaf, loops) in &users {
        let is_around =
            loops.len() >= outer.len() && outer.iter().zip(loops).all(|(a, b)| std::ptr::eq(*a, *b));
        need(is_around, "is folded along a loop that it lacks")?;
        need(take_turns(leaf, loops, store), "is shared by iterations that run at once")?;
    }

    // { [counters] -> Element[] }
    let mut touched: Option<Map> = None;
    for (leaf, _) in &users {
        let mut counters = Map::from_domain(&scop.statement(leaf.statement).domain)?;
        for inner in outer {
            counters = counters.flat_range_product(&Map::from_pw_aff(&inner.counter_of(leaf.statement)?)?)?;
        }
        for access in accesses(scop, leaf.statement, store.variable) {
            let own = counters.reverse()?.apply_range(&access.relation)?;
            touched = Some(touched.map_or(Ok(own.clone()), |all| all.union(&own))?);
        }
    }
    let touched = touched.expect("it has a user").coalesce()?;
    need(touched.is_injective()?, "keeps an element from one iteration to another")?;

    let pairs = touched.wrap()?.intersect_params(&scop.context)?;
    let space = pairs.space()?.drop_all_params()?;
    let numbered = Vec::from_iter((0..outer.len()).filter(|at| !matches!(outer[*at].step, Step::Wavefront)));
    for (dim, window) in store.windows.iter().enumerate() {
        let Some(window) = window else {
            let after = store.windows.len() - dim - 1;
            let alone = touched.project_out(Dim::Out, dim + 1, after)?.project_out(Dim::Out, 0, dim)?;
            need(alone.is_single_valued()?, "has one place for two elements")?;
            continue;
        };
        let mut offset =
            PwAff::variable(&space, outer.len() + dim)?.sub(&window.first.insert_domain(&space)?)?;
        if let Some((number, step)) = window.moves {
            offset = offset.sub(&PwAff::variable(&space, numbered[number])?.scale(&Val::int(step)?)?)?;
        }
        need(
            outside(&pairs, &offset, &window.length.insert_domain(&space)?)?.is_empty()?,
            "lacks an element",
        )?;
    }
    Ok(())
}

/// Whether the iterations of the store's outer loops, which are the first of `loops`, use each copy one after the other.
fn take_turns(leaf: &Leaf, loops: &[&Loop], store: &Store) -> bool {
    loops[..store.loops].iter().enumerate().all(|(at, inner)| {
        // Jamming applies only where the loop holds no other statement.
        let factor = (loops.len() - at).checked_sub(2).and_then(|from_inside| leaf.jam.get(from_inside));
        let is_jammed = factor.is_some_and(|factor| *factor > 1) && inner.body.statements().len() == 1;
        match inner.run {
            Run::InOrder => !is_jammed,
            Run::Threads | Run::UnevenThreads => store.is_private,
            _ => false,
        }
    })
}
