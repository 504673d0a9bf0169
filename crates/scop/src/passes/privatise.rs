//! Gives each iteration its own copy of a temporary.
//!
//! A scalar that stays within a run of statements becomes a variable of the one statement that they
//! are merged into. Any other temporary gets a subscript for each loop that it is private to. That
//! leaves the scheduler free, and its storage is folded again once the order is known.

use scopc_frontend::{Body, ExprKind, Storage, VarId};
use scopc_isl::{Dim, Map, Result};

use super::{Licence, each_temporary};
use crate::program::Program;
use crate::usage::Usage;

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = each_temporary(program, licence.temporaries(program), merge)?;
    notes.extend(each_temporary(program, licence.temporaries(program), expand)?);
    Ok(notes)
}

/// As [`run`], but no statements become one.
pub fn keeping_statements(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    each_temporary(program, licence.temporaries(program), expand)
}

/// Makes `scalar` a variable of one statement, if its users can be that.
pub fn merge(program: &mut Program, scalar: VarId) -> Result<Option<String>> {
    let users = program.users(scalar);
    let run = users[0]..users[users.len() - 1] + 1;
    let first = &program.statements[run.start];
    let mut bodies = Vec::new();
    for next in &program.statements[run.clone()] {
        let is_alike = || next.domain.reset_tuple_id()?.is_equal(&first.domain.reset_tuple_id()?);
        if program.variable(scalar).rank > 0
            || next.is_opaque
            || next.reduction.is_some()
            || next.loops != first.loops
            || !is_alike()?
        {
            return Ok(None);
        }
        bodies.push(program.body_for(next, &first.domain)?);
    }
    if Usage::of(&Body::Block(bodies.clone()), scalar).reads_earlier {
        return Ok(None);
    }
    let local = program.temporary(scalar, program.element_type(scalar), 0)?;
    program.variables[local.0].storage = Storage::Statement;
    let bodies = bodies
        .into_iter()
        .flat_map(|body| if let Body::Block(inner) = body { inner } else { vec![body] })
        .collect();
    let mut body = Body::Block([vec![Body::Declare(local, Vec::new())], bodies].concat());
    body.rewrite(&mut |expr| {
        if expr.as_access().is_some_and(|access| access.variable == scalar) {
            expr.kind = ExprKind::Variable(local);
        }
    });
    let others = Vec::from_iter(
        program.statements.drain(run.start + 1..run.end).flat_map(|placed| placed.may_regroup),
    );
    program.statements[run.start].may_regroup.extend(others);
    program.statements[run.start].statement.body = body;
    Ok(Some(format!("is local to {}", program.statements[run.start].name)))
}

fn expand(program: &mut Program, variable: VarId) -> Result<Option<String>> {
    let Some(range) = program.ranges(variable, false)?.pop() else { return Ok(None) };
    let depth = program.private_depth(&range)?;
    let rank = program.variable(variable).rank;
    // { Element[] -> [outer iterators] }
    let mut writers =
        Map::empty(&program.variable(variable).extent.space()?.to(&scopc_isl::Space::set(depth)?)?)?;
    for (at, write) in program.writes(variable) {
        writers =
            writers.union(&write.relation.reverse()?.apply_range(&program.statements[at].prefix(depth)?)?)?;
    }
    let has_opaque_statements = range.statements().iter().any(|at| program.statements[*at].is_opaque);
    if has_opaque_statements || writers.is_single_valued()? {
        return Ok(None);
    }
    // A loop whose iterations already have their own elements needs no subscript.
    let mut shared = Vec::new();
    for at in 0..depth {
        let own = writers.project_out(Dim::Out, at + 1, depth - at - 1)?.project_out(Dim::Out, 0, at)?;
        shared.extend((rank == 0 || !own.is_single_valued()?).then_some(at));
    }
    let copies = program.temporary(variable, program.element_type(variable), shared.len() + rank)?;
    for at in range.statements() {
        let all = program.statements[at].iterators(depth)?;
        program.redirect(
            at,
            [variable, copies],
            &Vec::from_iter(shared.iter().map(|at| all[*at].clone())),
            |_| true,
        )?;
    }
    let loops = Vec::from_iter(
        shared.iter().map(|at| program.statements[range.statements()[0]].iterators[*at].clone()),
    );
    Ok(Some(format!("has a copy for each `{}`", loops.join("`, `"))))
}
