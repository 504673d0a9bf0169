//! Takes the values that later nests overwrite out of a matrix.

use scopc_frontend::{Access, VarId};
use scopc_isl::Result;

use super::{Licence, quoted};
use crate::program::Program;

/// Gives temporaries to the values of a matrix that only pass from some nests to the next. The scheduler can fold those.
pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for id in program.variable_ids() {
        if is_refilled(program, id)
            && program.users(id).iter().any(|at| licence.covers(&program.statements[*at]))
        {
            let names =
                Vec::from_iter(program.detach_overwritten(id)?.into_iter().map(|id| quoted(program, id)));
            notes.extend((!names.is_empty()).then(|| {
                format!("{} takes what later loops overwrite in {}", names.join(", "), quoted(program, id))
            }));
        }
    }
    Ok(notes)
}

/// Whether `id` is a matrix that several nests fill anew, and others read between those.
pub fn is_refilled(program: &Program, id: VarId) -> bool {
    let writers = Vec::from_iter(program.writes(id).into_iter().map(|(at, _)| at));
    let (Some(first), Some(last)) = (writers.first(), writers.last()) else { return false };
    let is_fresh = |at: &usize| {
        let statement = &program.statements[*at];
        let rereads = |(write, _): (&Access, _)| {
            statement
                .accesses(id)
                .iter()
                .any(|other| other.id != write.id && other.is_same_element(write) != Ok(false))
        };
        statement.definition().is_some_and(|definition| !rereads(definition))
    };
    program.variable(id).rank > 1
        && program.statements[*first].shared_loops(&program.statements[*last]) == 0
        && program.users(id).iter().any(|at| (first..last).contains(&at) && !writers.contains(at))
        && writers.iter().all(is_fresh)
        && program.has_flow(id)
}
