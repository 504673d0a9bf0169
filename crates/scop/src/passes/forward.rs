//! Replaces the reads of a scalar by what it is known to hold: a constant, an element with the same
//! value, or the expression that it got. Its writes are then dead.

use scopc_frontend::{Access, AccessKind, BinaryOp, Body, Expr, ExprKind, VarId};
use scopc_isl::{Map, Result, Set};

use super::{Licence, Pass, Patience, dead, quoted};
use crate::program::{Placed, Program, Range, cast, subscripts};
use crate::zones::{Origin, Values};

/// The most statements that one reader is split into, each with its own source.
const MOST_PIECES: usize = 4;

/// An expression for the scalar, and the instances of a reader in which it holds.
type Source = (Expr, Set);

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut patience = Patience::default();
    for id in licence.temporaries(program) {
        if program.variable(id).rank > 0 || program.left_out(id).is_some() {
            continue;
        }
        let mut plans = Vec::new();
        for range in program.ranges(id, true)? {
            if range.writers.iter().any(|at| licence.covers(&program.statements[*at])) {
                plans.extend(patience.attempt(|| plan(program, id, &range))?.into_iter().flatten());
            }
        }
        plans.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        for (at, sources) in &plans {
            notes.push(format!("{} no longer reads {}", program.statements[*at].name, quoted(program, id)));
            replace(program, *at, id, sources)?;
        }
        // Their writes would keep other scalars in use.
        if !plans.is_empty() && !licence.disabled.contains(&Pass::DeadWrites) {
            notes.extend(dead::remove_dead(program, licence, id)?.0);
        }
    }
    Ok(notes)
}

/// The sources of each statement that reads a live range.
type Plan = Vec<(usize, Vec<Source>)>;

/// The sources for each reader of `range`, if all have some.
fn plan(program: &Program, id: VarId, range: &Range) -> Result<Option<Plan>> {
    let reads =
        |at: &usize| program.statements[*at].accesses(id).into_iter().filter(|access| access.kind.reads());
    let is_plain = |at: &usize| {
        !program.statements[*at].is_opaque && reads(at).all(|access| access.kind == AccessKind::Read)
    };
    if range.is_live_in || !range.readers.iter().all(is_plain) {
        return Ok(None);
    }
    let values = Values::new(program);
    let mut plans = Vec::new();
    let is_only_use = range.readers.iter().flat_map(reads).count() == 1;
    for at in &range.readers {
        let reader = &program.statements[*at];
        let mut read = reads(at).next().expect("a reader reads").clone();
        for other in reads(at) {
            read.relation = read.relation.union(&other.relation)?;
        }
        let named = values.loaded(*at, &read)?;
        let mut sources = Vec::new();
        if named.len() > MOST_PIECES || !reader.domain.is_subset(&read.relation.domain()?)? {
            return Ok(None);
        }
        for value in &named {
            let expr = match value.0 {
                Origin::Constant(source) => program.statements[source].definition().map(|one| one.1.clone()),
                origin => match (reloaded(program, &values, *at, id, value)?, origin) {
                    (None, Origin::Computed(source)) if is_only_use && range.writers.contains(&source) => {
                        recomputed(program, *at, source, &value.1.range_factor_domain()?)?
                    }
                    (found, _) => found,
                },
            };
            let Some(expr) = expr else { return Ok(None) };
            sources.push((cast(program.element_type(id), &expr), value.1.domain()?));
        }
        plans.push((*at, merged(program, sources)?));
    }
    Ok(Some(plans))
}

/// One source for all, if they are the same element. The first step of a stencil reads the input there, and the others their own results.
fn merged(program: &Program, sources: Vec<Source>) -> Result<Vec<Source>> {
    let [(first, instances), others @ ..] = &sources[..] else { return Ok(sources) };
    let Some((own, index)) = first.as_access().and_then(|own| Some((own, own.index.as_ref()?))) else {
        return Ok(sources);
    };
    let mut all = instances.clone();
    for (expr, instances) in others {
        if expr.as_access().map(|other| own.is_same_element(other)).transpose()? != Some(true) {
            return Ok(sources);
        }
        all = all.union(instances)?.coalesce()?;
    }
    let index = (0..index.size()?).map(|at| index.at(at)).collect::<Result<Vec<_>>>()?;
    Ok(if others.is_empty() {
        sources
    } else {
        vec![(program.element(own.variable, AccessKind::Read, &index, &all)?, all)]
    })
}

/// Whether a read of `variable` anywhere in `reader` sees what was there when the instance started.
fn is_readable(program: &Program, reader: &Placed, variable: VarId) -> bool {
    match program.writes(variable).is_empty() {
        true => !program.is_hidden(variable),
        false => {
            program.left_out(variable).is_none()
                && (reader.only_write().is_some() || reader.usage(variable).writes == 0)
        }
    }
}

/// An element that holds `value` for statement `at`, and that is no temporary as `scalar` is.
fn reloaded(
    program: &Program,
    values: &Values,
    at: usize,
    scalar: VarId,
    value: &(Origin, Map),
) -> Result<Option<Expr>> {
    let instances = value.1.domain()?;
    for id in program.variable_ids().filter(|id| *id != scalar) {
        let is_steady = program.variable(id).rank > 0
            || program.writes(id).iter().all(|one| program.statements[one.0].loops.is_empty());
        // Only a copy, or the load or the statement that the value comes from, leaves it in another variable.
        let is_linked = match value.0 {
            Origin::Loaded(loader, position) => {
                program.statements[loader].body.accesses()[position].0.variable == id
            }
            Origin::Computed(source) => program.statements[source].usage(id).writes > 0,
            _ => true,
        };
        let is_copy = |(at, _): &(usize, &Access)| {
            program.statements[*at].definition().is_some_and(|one| one.1.as_access().is_some())
        };
        if !is_steady
            || !is_linked && !program.writes(id).iter().any(is_copy)
            || program.left_out(id).is_some()
            || program.element_type(id) != program.element_type(scalar)
            || !is_readable(program, &program.statements[at], id)
        {
            continue;
        }
        let locations = values.locations(at, value, id)?;
        if instances.is_subset(&locations.domain()?)? {
            let index = subscripts(&locations.lexmin()?.function()?)?;
            let index = index
                .iter()
                .map(|function| function.coalesce()?.gist(&instances))
                .collect::<Result<Vec<_>>>()?;
            if index.iter().all(|function| function.n_piece() == Ok(1)) {
                return program.element(id, AccessKind::Read, &index, &instances).map(Some);
            }
        }
    }
    Ok(None)
}

/// Whether `expr` is a factor or two that statement `at` uses all through the one loop that it has beyond `source`.
/// Compilers move it out of that loop again, and a product takes it for an operand.
fn is_hoistable(program: &Program, at: usize, source: usize, expr: &Expr) -> bool {
    let reader = &program.statements[at];
    let depth = program.statements[source].loops.len();
    let mut operations = 0;
    let mut is_cheap = true;
    expr.walk(&mut |part| match &part.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) | ExprKind::Unary(..) => {
            operations += 1
        }
        ExprKind::Access(access) => {
            is_cheap &= access.index.is_some() && reader.usage(access.variable).writes == 0
        }
        ExprKind::Cast(_) | ExprKind::Convert(_) | ExprKind::Integer { .. } | ExprKind::Float(_) => {}
        _ => is_cheap = false,
    });
    is_cheap
        && operations <= 2
        && depth >= 2
        && reader.loops.len() == depth + 1
        && reader.shared_loops(&program.statements[source]) == depth
}

/// The expression that `source` assigns, if statement `at` can evaluate it instead, and at no greater cost.
/// `to_source` is `{ Reader[] -> Source[] }`.
fn recomputed(program: &Program, at: usize, source: usize, to_source: &Map) -> Result<Option<Expr>> {
    let Some((_, expr)) = program.statements[source].definition() else { return Ok(None) };
    if !is_hoistable(program, at, source, expr) && !to_source.is_injective()? {
        return Ok(None);
    }
    let old = Body::Expr(expr.clone());
    let function = to_source.function()?;
    let new = program.transplanted(&old, &function)?;
    for ((then, _), (now, _)) in old.accesses().into_iter().zip(new.accesses()) {
        let is_unchanged = |then: &Access| {
            program
                .interval_of(at, now)?
                .is_equal(&to_source.apply_range(&program.interval_of(source, then)?)?)
        };
        if !is_readable(program, &program.statements[at], now.variable)
            || !program.writes(now.variable).is_empty() && !is_unchanged(then)?
        {
            return Ok(None);
        }
    }
    Ok(new.parts().0.pop().cloned())
}

/// Replaces statement `at` by one for each of `sources`.
fn replace(program: &mut Program, at: usize, scalar: VarId, sources: &[Source]) -> Result<()> {
    let whole = program.statements[at].clone();
    for (source, instances) in sources {
        let mut reader = whole.clone();
        reader.statement.body.rewrite(&mut |expr| {
            let Some(read) =
                expr.as_access().filter(|access| access.variable == scalar && access.kind.reads())
            else {
                return;
            };
            let certain = read.certain;
            let ty = expr.ty.clone();
            let is_everywhere = read.relation.domain().and_then(|reached| whole.domain.is_subset(&reached));
            *expr = Expr { ty, ..source.clone() };
            expr.rewrite(&mut |part| {
                if let ExprKind::Access(access) = &mut part.kind {
                    access.certain &= certain && is_everywhere == Ok(true);
                }
            });
        });
        let piece = if sources.len() == 1 { reader } else { program.piece(&reader, instances)? };
        program.statements.insert(at + 1, piece);
    }
    program.statements.remove(at);
    Ok(())
}
