//! Drops the bookkeeping that the new loops do not need.
//!
//! New loops have their own counters. The user's counter variables must still hold the right value
//! wherever they are read outside their loops, so exactly the assignments that reach such a read, or
//! the end of the region, are kept. Kills are dropped: a variable keeps one location throughout.

use std::collections::HashMap;

use scopc_frontend::{Access, Region, Role, VarId};
use scopc_isl::{Map, NodeKind, Result, ScheduleNode, Set, Space, UnionAccessInfo, UnionMap, UnionSet};

use crate::dependences::last_writes;
use crate::{Statement, accesses};

pub fn live_statements(region: &Region, context: &Set) -> Result<Vec<Statement>> {
    let all: Vec<_> = (region.statements.iter().enumerate())
        .map(|(origin, statement)| Statement {
            origin,
            name: statement.name.clone(),
            iterators: statement.iterators.clone(),
            domain: statement.domain.clone(),
            body: statement.body.clone(),
            is_opaque: statement.is_opaque,
            reduction: None,
        })
        .collect();
    let mut needed = UnionSet::empty()?;
    for id in region.variable_ids() {
        if region.statements.iter().any(|statement| statement.role == Role::Counter(id)) {
            needed = needed.union(&observed_writes(region, &all, id)?)?;
        }
    }
    let mut live = Vec::new();
    for (mut statement, written) in all.into_iter().zip(&region.statements) {
        match written.role {
            Role::Computation => {}
            Role::Counter(_) => {
                statement.domain = needed.extract_set(&statement.domain.space()?)?.coalesce()?
            }
            Role::Kill => continue,
        }
        if !statement.domain.intersect_params(context)?.is_empty()? {
            live.push(statement);
        }
    }
    Ok(live)
}

/// The instances that write a value of `variable` that something may read.
fn observed_writes(region: &Region, statements: &[Statement], variable: VarId) -> Result<UnionSet> {
    let relations = |statements: &[Statement], select: fn(&Access) -> Option<&Map>| {
        accesses::relations(statements, |access| select(access).filter(|_| access.variable == variable))
    };
    let reads = relations(statements, Access::may_read)?;
    let mut observed = UnionSet::empty()?;
    if !reads.is_empty()? {
        let may = relations(statements, Access::may_write)?;
        let must = relations(statements, Access::must_write)?;
        let flow = UnionAccessInfo::from_sink(&reads)?.set_must_source(&must)?.set_may_source(&may)?;
        observed = flow.set_schedule(&region.schedule)?.compute_flow()?.may_dependence()?.domain()?;
    }
    if region.variable(variable).live_after {
        let named: HashMap<_, _> =
            statements.iter().map(|statement| (&statement.name[..], statement)).collect();
        let writes = |instances: &UnionSet| {
            let mut some = Vec::new();
            for set in instances.sets()? {
                some.extend(set.tuple_name()?.and_then(|name| named.get(&name[..]).copied().cloned()));
            }
            Ok((relations(&some, Access::may_write)?, relations(&some, Access::must_write)?))
        };
        observed = observed.union(&final_writes(&region.schedule.root()?.child(0)?, &writes)?.0)?;
    }
    Ok(observed)
}

/// Gives the possible and the certain writes of some statements.
type Writes<'a> = &'a dyn Fn(&UnionSet) -> Result<(UnionMap, UnionMap)>;

/// The instances below `node` whose write of a scalar may be the last, and the parameters at which
/// some instance is certain to write it.
///
/// Going backwards through a sequence spares comparing each of its writes with all the others.
fn final_writes(node: &ScheduleNode, writes: Writes) -> Result<(UnionSet, Set)> {
    if node.kind()? != NodeKind::Sequence {
        let (may, must) = writes(&node.domain()?)?;
        return Ok((last_writes(&may, &must, &node.schedule()?)?.domain()?, must.params()?));
    }
    let mut last = UnionSet::empty()?;
    let mut written = Set::empty(&Space::unit()?)?;
    for at in (0..node.n_children()?).rev() {
        let child = node.child(at)?;
        if !writes(&child.filter()?)?.0.params()?.is_subset(&written)? {
            let (own, certain) = final_writes(&child.child(0)?, writes)?;
            last = last.union(&own.intersect_params(&written.complement()?)?)?;
            written = written.union(&certain)?.coalesce()?;
        }
    }
    Ok((last, written))
}
