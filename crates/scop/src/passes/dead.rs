//! Removes the writes that nothing reads, and those that store what an element already holds.

use scopc_frontend::{Access, VarId};
use scopc_isl::{Result, Set, UnionMap, UnionSet};

use super::{Licence, Patience, is_work_array, quoted};
use crate::Scop;
use crate::program::Program;
use crate::zones::{Origin, Values};

/// In a region with more statements, following all arrays takes long. The search starts from the temporaries alone.
const FEW: usize = 16;

/// Sets [`crate::program::Placed::was_needed`] from the dependences of `scop`, which `program` has just been made from.
pub fn mark_needed(program: &mut Program, scop: &Scop) -> Result<()> {
    if program.statements.len() > FEW {
        return Ok(());
    }
    let read = scop.dependences.flow.domain()?;
    let overwritten = scop.dependences.output.domain()?;
    for at in 0..program.statements.len() {
        let statement = &program.statements[at];
        if statement.only_write().is_some_and(|write| program.variable(write.variable).live_after) {
            let space = statement.domain.space()?;
            let unread = overwritten.extract_set(&space)?.subtract(&read.extract_set(&space)?)?;
            program.statements[at].was_needed = unread.is_empty()?;
        }
    }
    Ok(())
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut patience = Patience::default();
    for at in (0..program.statements.len()).rev() {
        if licence.covers(&program.statements[at]) && is_redundant(program, at, &mut patience)? {
            notes.push(format!("{} stores what is already there", program.statements.remove(at).name));
        }
    }
    // A removed write can be the only reader of another.
    let is_few = program.statements.len() <= FEW;
    let temporaries = licence.temporaries(program);
    let is_needed = |id: &VarId| program.writes(*id).iter().all(|(at, _)| program.statements[*at].was_needed);
    let mut pending = Vec::from_iter(
        program.variable_ids().filter(|id| temporaries.contains(id) || is_few && !is_needed(id)),
    );
    while let Some(id) = pending.pop() {
        let (removed, inputs) = remove_dead(program, licence, id)?;
        notes.extend(removed);
        pending.retain(|id| !inputs.contains(id));
        pending.extend(inputs);
    }
    Ok(notes)
}

fn is_redundant(program: &Program, at: usize, patience: &mut Patience) -> Result<bool> {
    let statement = &program.statements[at];
    let Some((write, _)) =
        statement.definition().filter(|(write, _)| program.left_out(write.variable).is_none())
    else {
        return Ok(false);
    };
    if let Some(read) = statement.definition().and_then(|one| one.1.as_access())
        && read.is_same_element(write)?
    {
        return Ok(true);
    }
    // The write may be what starts a live range.
    if program.variable(write.variable).rank == 0 || is_work_array(program, write.variable) {
        return Ok(false);
    }
    patience.attempt(|| is_there(program, at, write))
}

/// Whether the element of `write` always holds the value that statement `at` stores.
fn is_there(program: &Program, at: usize, write: &Access) -> Result<bool> {
    let values = Values::new(program);
    let touched = program.statements[at].touched(write)?;
    let mut rest = touched.clone();
    let mut unwritten = touched.range()?;
    for (other, write) in program.writes(write.variable).into_iter().filter(|one| one.0 != at) {
        unwritten = unwritten.subtract(&program.statements[other].touched(write)?.range()?)?;
    }
    // The first store to an element can only bring back what was loaded from it.
    if !unwritten.is_empty()? && !may_be_loaded(program, at, write.variable, &mut Vec::new()) {
        return Ok(false);
    }
    for value in values.written(at, write)? {
        let is_first =
            || value.1.domain()?.apply(&touched)?.intersect(&unwritten)?.is_empty().map(|empty| !empty);
        if value.0 == Origin::Computed(at) || !matches!(value.0, Origin::Loaded(..)) && is_first()? {
            return Ok(false);
        }
        rest = rest.subtract(&values.locations(at, &value, write.variable)?)?;
    }
    rest.is_empty()
}

/// Whether all that statement `at` stores may have come from `variable` by copies alone. `seen` has the statements so far.
fn may_be_loaded(program: &Program, at: usize, variable: VarId, seen: &mut Vec<usize>) -> bool {
    let Some(read) = program.statements[at].definition().and_then(|one| one.1.as_access()) else {
        return false;
    };
    seen.push(at);
    read.variable == variable
        || program
            .writes(read.variable)
            .into_iter()
            .any(|(source, _)| !seen.contains(&source) && may_be_loaded(program, source, variable, seen))
}

/// The number of loops that it takes to run `instances`.
fn loops(instances: &Set) -> Result<usize> {
    Ok(instances.free_dims()?.into_iter().filter(|is_free| *is_free).count())
}

/// Removes the statements that write `id` in vain, and the dead instances of one whose others need
/// fewer loops. Returns a note for each, and the variables that they read.
pub fn remove_dead(program: &mut Program, licence: Licence, id: VarId) -> Result<(Vec<String>, Vec<VarId>)> {
    let mut notes = Vec::new();
    let mut inputs = Vec::new();
    let is_removable = |at: &usize| {
        licence.covers(&program.statements[*at]) && program.statements[*at].only_write().is_some()
    };
    let removable: Vec<_> = program.writes(id).into_iter().map(|one| one.0).filter(is_removable).collect();
    if removable.is_empty() || program.is_counter(id) || !program.has_flow(id) {
        return Ok((notes, inputs));
    }
    let [reads, may, must] = program.relations(id)?;
    let mut seen = UnionSet::empty()?;
    if program.variable(id).live_after {
        // A write that reads its element first hands the earlier value on, so only the others end one.
        if must.is_subset(&reads)? {
            return Ok((notes, inputs));
        }
        let overwrites =
            program.search(id, &must)?.set_must_source(&must)?.set_may_source(&may)?.compute_flow()?;
        seen = may.subtract(&overwrites.full_may_dependence()?.range_factor_range()?)?.domain()?;
    }
    let flow = program.flow(id)?.may_dependence()?;
    for at in removable.into_iter().rev() {
        let statement = &program.statements[at];
        let own = UnionMap::from_map(&scopc_isl::Map::universe(&statement.domain.space()?.map_from_set()?)?)?;
        let needed = |flow: &UnionMap| {
            flow.domain()?.union(&seen)?.extract_set(&statement.domain.space()?)?.coalesce()
        };
        let name = statement.name.clone();
        let variable = quoted(program, id);
        let live = needed(&flow)?;
        let read: Vec<_> = statement.body.accesses().iter().map(|(access, _)| access.variable).collect();
        if needed(&flow.subtract(&own)?)?.is_empty()? {
            program.statements.remove(at);
            notes.push(format!("nothing reads what {name} writes to {variable}"));
        } else if !statement.domain.is_subset(&live)? && loops(&live)? < loops(&statement.domain)? {
            program.statements[at] = program.piece(statement, &live)?;
            notes.push(format!("few instances of {name} write a value of {variable} that is read"));
        } else {
            continue;
        }
        inputs.extend(read);
    }
    inputs.sort();
    inputs.dedup();
    Ok((notes, inputs))
}
