//! How a kernel uses each array, which decides the memories that the array can be in.

use std::collections::{BTreeMap, HashMap};

use scopc_codegen::{Node, Value};
use scopc_frontend::{Access, RefId, VarId};
use scopc_scop::{Result, StmtId, Usage};

use super::body::Home;
use super::mapping::Mapping;
use crate::view::View;

/// Elements count as neighbours if their subscripts are at most this far apart.
const NEAR: f64 = 2.0;

#[derive(Default)]
pub struct Use {
    /// What the kernel does to the device's memory, copies included.
    pub reads: bool,
    pub writes: bool,
    /// Whether a function gets a pointer into it.
    pub is_handed: bool,
    /// Whether it uses the result of an assignment to the array.
    pub passes_stores_on: bool,
    /// Whether one of those reads may follow a write of its element in the same launch.
    pub sees_own_writes: bool,
    /// Whether all of them are copies to shared memory.
    pub is_staged: bool,
    /// Whether some reference goes through a copy in shared memory, and whether one goes through a register.
    pub has_tile: bool,
    pub has_register: bool,
    /// For each other reference that differs between threads, the [`distance`].
    pub distances: Vec<f64>,
}

/// How far apart the threads are that touch neighbouring elements, along the last subscript that threads move.
fn distance(mapping: &Mapping, id: StmtId, access: &Access) -> Result<Option<f64>> {
    if access.index.is_none() {
        return Ok(Some(f64::INFINITY));
    }
    let steps = mapping.steps(id, access)?;
    let block = &mapping.shape.block;
    for dim in (0..access.subscripts.len()).rev() {
        let moves = |at: usize| steps[at].as_ref().map_or(0.0, |step| step[dim].abs());
        if let Some(at) = (0..block.len()).rfind(|at| block[*at] > 1 && moves(*at) != 0.0) {
            return Ok(Some(if moves(at) <= NEAR {
                block[at + 1..].iter().product::<i64>() as f64
            } else {
                f64::INFINITY
            }));
        }
    }
    Ok(None)
}

/// Whether the value that `read` gets may come from a write in the same launch.
fn is_fed(mapping: &Mapping, id: StmtId, read: &Access) -> Result<bool> {
    let scop = mapping.scop;
    let readers = read.relation.intersect_domain(&mapping.launch.of(scop, id)?)?.reverse()?;
    for other in mapping.launch.statements() {
        for (write, _) in scop
            .statement(other)
            .body
            .accesses()
            .into_iter()
            .filter(|one| one.0.variable == read.variable && one.0.kind.writes())
        {
            let meetings =
                write.relation.intersect_domain(&mapping.launch.of(scop, other)?)?.apply_range(&readers)?;
            if !scop
                .dependences
                .flow
                .extract_map(&meetings.space()?)?
                .intersect(&meetings)?
                .intersect_params(&scop.context)?
                .is_empty()?
            {
                return Ok(true);
            }
        }
    }
    Ok(Usage::of(&scop.statement(id).body, read.variable).reads_own)
}

/// Which arrays `nodes` read and write in memory.
pub fn counted(view: &View, nodes: &[Node]) -> BTreeMap<VarId, Use> {
    // Each mention counts as a read, until it turns out to be the target of a plain assignment.
    let mut counts: BTreeMap<VarId, (usize, bool)> = BTreeMap::new();
    let mut handed = Vec::new();
    let mut visit = |value: &Value| match (value, value.target()) {
        (Value::Element(element), _) => counts.entry(element.variable).or_default().0 += 1,
        (_, Some(Value::Element(element))) => {
            let (reads, writes) = counts.entry(element.variable).or_default();
            (*reads, *writes) = (*reads - usize::from(matches!(value, Value::Assign(None, ..))), true);
        }
        (Value::Address(row), _) => handed.extend(row.owner()),
        (_, Some(part)) => part.owner().into_iter().for_each(|id| counts.entry(id).or_default().1 = true),
        _ => {}
    };
    nodes.iter().for_each(|node| node.walk(&mut visit));
    let mut passed_on = Vec::new();
    let mut note = |node: &Node| {
        for value in node.parts().0 {
            let inner = if let Node::Do(_) = node { value.operands() } else { vec![value] };
            inner
                .into_iter()
                .for_each(|one| one.walk(&mut |part| passed_on.extend(part.target().and_then(Value::owner))));
        }
    };
    nodes.iter().for_each(|node| node.each(&mut note));
    let mut uses = BTreeMap::new();
    for (id, (reads, writes)) in counts.into_iter().filter(|one| view.arrays.contains_key(&one.0)) {
        uses.insert(
            id,
            Use {
                reads: reads > 0,
                writes: writes || handed.contains(&id),
                is_handed: handed.contains(&id),
                is_staged: reads > 0,
                passes_stores_on: passed_on.contains(&id),
                ..Use::default()
            },
        );
    }
    uses
}

/// The use of each array that `nodes` have in memory.
pub fn of(
    mapping: &Mapping,
    view: &View,
    homes: &HashMap<(StmtId, RefId), Home>,
    nodes: &[Node],
) -> Result<BTreeMap<VarId, Use>> {
    let mut uses = counted(view, nodes);
    for id in mapping.launch.statements() {
        for (access, _) in mapping.scop.statement(id).body.accesses() {
            let (Some(used), home) = (uses.get_mut(&access.variable), homes.get(&(id, access.id))) else {
                continue;
            };
            used.has_tile |= matches!(home, Some(Home::Shared(_)));
            used.has_register |= !matches!(home, None | Some(Home::Shared(_)));
            if !matches!(home, Some(Home::Shared(_))) {
                used.is_staged &= !access.kind.reads();
                used.distances.extend(distance(mapping, id, access)?);
            }
            used.sees_own_writes |= match home {
                // A later kernel adds the parts to the accumulator.
                Some(Home::Part(_)) => true,
                Some(Home::Register(_)) => false,
                _ if !used.writes => false,
                // A copy is also loaded where a write may not happen.
                Some(_) if access.kind.writes() && !access.certain => true,
                _ => access.kind.reads() && is_fed(mapping, id, access)?,
            };
            used.writes |= matches!(home, Some(Home::Part(_)));
        }
    }
    Ok(uses)
}
