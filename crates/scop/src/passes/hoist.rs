//! Fills a temporary once where each iteration of some loops would fill its own copy with the same values.
//!
//! A solver that factors one tridiagonal matrix for every line is like that, and so is a table of weights for every row.

use std::collections::BTreeMap;
use std::ops::Range;

use scopc_frontend::{Access, ExprKind, Storage, Subscript, VarId};
use scopc_isl::{Dim, Map, PwAff, Result};

use super::{Licence, quoted};
use crate::program::{Level, Placed, Program, subscripts};

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for id in program.variable_ids() {
        let writers = Vec::from_iter(program.writes(id).into_iter().map(|(at, _)| at));
        let is_plain = |at: &usize| {
            let statement = &program.statements[*at];
            licence.covers(statement) && statement.definition().is_some() && statement.reduction.is_none()
        };
        if program.variable(id).storage != Storage::Added
            || writers.is_empty()
            || !writers.iter().all(is_plain)
            || program.left_out(id).is_some()
        {
            continue;
        }
        let end = own_loops(program, id)?;
        let mut start = end;
        while start > 0 && all(&writers, |at| is_invariant(program, *at, id, start - 1..end))? {
            start -= 1;
        }
        let loops = program.statements[writers[0]].iterators[start..end].join("`, `");
        if start < end && hoist(program, id, &writers, start..end)? {
            notes.push(format!("{} is filled once for all `{loops}`", quoted(program, id)));
        }
    }
    Ok(notes)
}

fn all<T>(items: impl IntoIterator<Item = T>, mut holds: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().try_fold(true, |all, item| Ok(all && holds(item)?))
}

/// The number of loops around all users of `id` whose iterators are its first subscripts, so that each iteration has its own part.
/// Its last subscript does not count, since a C compiler hoists what that does not change.
fn own_loops(program: &Program, id: VarId) -> Result<usize> {
    let accesses = program.accesses(id);
    let first = &program.statements[accesses[0].0];
    let is_own = |depth: usize| {
        all(&accesses, |(at, access)| {
            let user = &program.statements[*at];
            Ok(match &access.subscripts[depth] {
                Subscript::Affine(value) if user.shared_loops(first) > depth => {
                    user.iterators(depth + 1)?[depth].sub(value)?.as_constant()? == Some(0)
                }
                _ => false,
            })
        })
    };
    let mut depth = 0;
    while depth + 1 < program.variable(id).rank && is_own(depth)? {
        depth += 1;
    }
    Ok(depth)
}

/// Whether statement `at` gives an element of `id` the same value in all iterations of these `loops`.
fn is_invariant(program: &Program, at: usize, id: VarId, loops: Range<usize>) -> Result<bool> {
    let statement = &program.statements[at];
    let mut values = Vec::new();
    statement.body.walk(&mut |expr| {
        if let ExprKind::Affine(_, value) = &expr.kind {
            values.push(value.clone());
        }
    });
    for (access, _) in statement.body.accesses() {
        let Some(index) = &access.index else { return Ok(false) };
        let is_inside = |(at, _): &(usize, _)| program.statements[*at].shared_loops(statement) > loops.start;
        let is_other = access.variable != id;
        if is_other
            && (program.is_hidden(access.variable) || program.writes(access.variable).iter().any(is_inside))
        {
            return Ok(false);
        }
        values.extend(subscripts(index)?.into_iter().skip(if is_other { 0 } else { loops.end }));
    }
    all(values, |value| Ok(!value.involves_dims(Dim::In, loops.start, loops.len())?))
}

/// `old` without these `loops`. `levels` has the new loop for each one inside those.
fn without(
    program: &Program,
    old: &Placed,
    loops: &Range<usize>,
    levels: &mut BTreeMap<usize, usize>,
) -> Result<Placed> {
    let mut new = program.beside(old, &old.domain.project_out(Dim::Set, loops.start, loops.len())?)?;
    let inside = old.loops[loops.end..]
        .iter()
        .map(|level| Level { id: *levels.entry(level.id).or_insert_with(|| program.new_loop()), ..*level });
    new.loops = old.loops[..loops.start].iter().copied().chain(inside).collect();
    new.statement.iterators = [&old.iterators[..loops.start], &old.iterators[loops.end..]].concat();
    let mut to_old = Map::from_domain_and_range(&new.domain, &old.domain)?;
    for (own, at) in (0..old.loops.len()).filter(|at| !loops.contains(at)).enumerate() {
        to_old = to_old.equate(Dim::In, own, Dim::Out, at)?;
    }
    let to_old = to_old.lexmin()?.gist_domain(&new.domain)?.function()?;
    new.statement.body = program.narrowed(&old.body, &to_old, &new.domain)?;
    Ok(new)
}

/// Replaces `id` by a temporary that its `writers` fill before `loops`, unless that would write some element twice.
fn hoist(program: &mut Program, id: VarId, writers: &[usize], loops: Range<usize>) -> Result<bool> {
    let mut trial = program.clone();
    let like = program.statements[writers[0]].clone();
    let rank = program.variable(id).rank - loops.len();
    let shared = trial.temporary(id, program.element_type(id), rank)?;
    let fewer = |all: Vec<PwAff>| [&all[..loops.start], &all[loops.end..]].concat();
    for at in program.users(id) {
        trial.move_accesses(at, [id, shared], |_| true, fewer)?;
    }
    let first = program.statements.iter().position(|other| other.shared_loops(&like) > loops.start);
    let mut levels = BTreeMap::new();
    // Each moves up past statements only, so the later ones keep their places.
    for (to, at) in (first.expect("a writer is in its loops")..).zip(writers) {
        let new = without(&trial, &trial.statements[*at], &loops, &mut levels)?;
        trial.statements.remove(*at);
        trial.statements.insert(to, new);
    }
    let written = |(at, write): (usize, &Access)| trial.statements[at].touched(write);
    let writes = trial.writes(shared).into_iter().map(written).collect::<Result<Vec<_>>>()?;
    let is_once = all(writes.iter().enumerate(), |(at, own)| {
        Ok(own.is_injective()?
            && all(&writes[..at], |other| other.range()?.intersect(&own.range()?)?.is_empty())?)
    })?;
    if is_once {
        *program = trial;
    }
    Ok(is_once)
}
