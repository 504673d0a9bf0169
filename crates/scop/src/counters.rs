//! Drops the bookkeeping that the new loops do not need.
//!
//! New loops have their own counters. The user's counter variables must still hold the right value
//! wherever they are read outside their loops, so exactly the assignments that reach such a read, or
//! the end of the region, are kept. Kills are dropped: a variable keeps one location throughout.

use scopc_frontend::{Access, Region, Role, VarId};
use scopc_isl::{Result, Set, UnionAccessInfo, UnionSet};

use crate::dependences::last_writes;
use crate::{Statement, accesses};

pub fn live_statements(region: &Region, context: &Set) -> Result<Vec<Statement>> {
    let all: Vec<_> = (region.statements.iter())
        .map(|statement| Statement {
            name: statement.name.clone(),
            iterators: statement.iterators.clone(),
            domain: statement.domain.clone(),
            body: statement.body.clone(),
            is_barrier: statement.is_barrier,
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
    let relations = |select: fn(&Access) -> Option<&scopc_isl::Map>| {
        accesses::relations(statements, |access| select(access).filter(|_| access.variable == variable))
    };
    let (reads, live_after) = (relations(Access::may_read)?, region.variable(variable).live_after);
    if !live_after && reads.is_empty()? {
        return UnionSet::empty();
    }
    let (may, must) = (relations(Access::may_write)?, relations(Access::must_write)?);
    let flow = UnionAccessInfo::from_sink(&reads)?.set_must_source(&must)?.set_may_source(&may)?;
    let read = flow.set_schedule(&region.schedule)?.compute_flow()?.may_dependence()?.domain()?;
    if live_after { read.union(&last_writes(&may, &must, &region.schedule)?.domain()?) } else { Ok(read) }
}
