//! Finds the pairs of variables that may share memory, and the bytes of each that the region touches.

use std::collections::HashSet;

use scopc_frontend::{
    Access, Diagnostic, Extent, Region, Role, Span, Storage, Subscript, TypeKind, VarId, Variable,
};
use scopc_isl::{Dim, PwAff, Set, Space};

use crate::{Error, accesses};

/// What may be assumed about pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aliasing {
    /// Only what C guarantees.
    #[default]
    Tested,
    /// Different variables never share memory.
    AssumedAbsent,
}

/// The first and last value of a variable's first subscript, as functions of the parameters. They
/// are undefined where the region touches no element.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rows {
    pub first: PwAff,
    pub last: PwAff,
}

/// A range of memory that holds all that the region touches through one variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Footprint {
    pub variable: VarId,
    /// Absent for the variable itself, whole: a scalar, an array, or the place where a pointer is kept.
    pub rows: Option<Rows>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Memory {
    id: VarId,
    /// Whether this is what the variable points at.
    pointed: bool,
    written: bool,
}

type Pairs = Vec<(usize, usize)>;

/// The pairs that may overlap, and of which at least one is written.
fn conflicts(region: &Region, context: &Set) -> Result<Vec<(Memory, Memory)>, Error> {
    let mut memory = Vec::new();
    for id in region.variable_ids() {
        let (variable, written) = (region.variable(id), accesses::is_written(region, id));
        let pointed = variable.ty.is_pointer();
        if pointed && is_touched(region, id, context)? {
            memory.push(Memory { id, pointed, written });
        }
        // One that only barriers name needs no test, and may have no size.
        if variable.exposed && (variable.is_parameter || accesses::of(region, id).next().is_some()) {
            memory.push(Memory { id, pointed: false, written: written && !pointed });
        }
    }
    let mut pairs = Vec::new();
    for (at, a) in memory.iter().enumerate() {
        let conflicts = |b: &&Memory| (a.written || b.written) && may_overlap(region, *a, **b);
        pairs.extend(memory[at + 1..].iter().filter(conflicts).map(|b| (*a, *b)));
    }
    Ok(pairs)
}

/// Whether the bytes of `memory` are known from its declaration.
fn is_whole(region: &Region, memory: Memory) -> bool {
    !memory.pointed && !matches!(region.variable(memory.id).ty.kind, TypeKind::Array(_, Extent::Unknown))
}

/// Makes a barrier of each statement with an access that may overlap other data and that no test can
/// bound. Returns a warning for each such variable.
pub fn order_the_untestable(region: &mut Region, context: &Set) -> Result<Vec<Diagnostic>, Error> {
    let (mut warnings, mut warned) = (Vec::new(), HashSet::new());
    for (one, other) in conflicts(region, context)?.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        let is_unbounded = |(access, _): &(&Access, Span)| {
            access.variable == one.id && matches!(access.subscripts.first(), Some(Subscript::Dynamic(_)))
        };
        let Some((_, span)) = accesses::all(region).find(is_unbounded).filter(|_| !is_whole(region, one))
        else {
            continue;
        };
        let (name, target) = (&region.variable(one.id).name, region.variable(other.id));
        let because = |what: &str| {
            Diagnostic::new(
                span,
                format!("`{name}` may overlap {what}, and this subscript has no known range"),
            )
            .with_hint("declare the pointers `restrict`, or pass --assume-no-alias")
        };
        // The new code does not keep these in memory as the original does.
        let is_counter = region.statements.iter().any(|statement| statement.role == Role::Counter(other.id));
        if is_counter || !other.pointed && one.written && (target.is_parameter || target.ty.is_pointer()) {
            return Err(because(&format!("`{}`", target.name)).into());
        }
        let mut warning = because("other data");
        warning.message += ", so the statement keeps its order";
        for statement in &mut region.statements {
            if !statement.is_barrier && statement.body.accesses().iter().any(is_unbounded) {
                statement.is_barrier = true;
                warnings.extend(warned.insert(one.id).then(|| warning.clone()));
            }
        }
    }
    Ok(warnings)
}

/// The tests that the statements need, after [`order_the_untestable`].
pub fn tests(region: &Region, context: &Set) -> Result<(Vec<Footprint>, Pairs), Error> {
    let (mut footprints, mut pairs, mut known) = (Vec::new(), Vec::new(), Vec::new());
    for (a, b) in conflicts(region, context)? {
        let rows = [affine_rows(region, a)?, affine_rows(region, b)?];
        if rows.iter().flatten().try_fold(false, |any, rows| rows.is_empty().map(|empty| any || empty))? {
            continue;
        }
        for (memory, rows) in [a, b].into_iter().zip(rows) {
            if !known.contains(&memory) {
                known.push(memory);
                footprints.push(Footprint {
                    variable: memory.id,
                    rows: rows.map(|rows| bounds(&rows, context)).transpose()?,
                });
            }
        }
        let index = |one| known.iter().position(|other| *other == one).expect("it was just added");
        pairs.push((index(a), index(b)));
    }
    Ok((footprints, pairs))
}

pub fn results(region: &Region, context: &Set) -> Result<Vec<Footprint>, Error> {
    let (mut results, has_barriers) =
        (Vec::new(), region.statements.iter().any(|statement| statement.is_barrier));
    for id in region.variable_ids().filter(|id| region.variable(*id).live_after) {
        let variable = region.variable(id);
        let memory = Memory { id, pointed: variable.ty.is_pointer(), written: true };
        let is_written = accesses::is_written(region, id) && is_touched(region, id, context)?
            || has_barriers
                && variable.exposed
                && is_whole(region, memory)
                && !variable.element.qualifiers.constant;
        // Addresses may differ from run to run.
        let has_members = variable.element.record().is_some_and(|record| record.members.get().is_some());
        if !is_written || variable.element.scalar().is_none() && !has_members {
            continue;
        }
        let mut rows = affine_rows(region, memory)?;
        let dynamic = accesses::of(region, id)
            .find(|(access, _)| matches!(access.subscripts.first(), Some(Subscript::Dynamic(_))));
        if let Some((rows, (_, span))) = rows.as_mut().zip(dynamic) {
            *rows = variable.extent.project_out(Dim::Set, 1, variable.rank - 1)?;
            if !rows.is_bounded()? {
                let message = format!("cannot tell which elements of `{}` to compare", variable.name);
                return Err(Diagnostic::new(span, message).with_hint("declare it with its length").into());
            }
        }
        results.push(Footprint { variable: id, rows: rows.map(|rows| bounds(&rows, context)).transpose()? });
    }
    Ok(results)
}

fn is_touched(region: &Region, id: VarId, context: &Set) -> Result<bool, Error> {
    for (access, _) in accesses::of(region, id) {
        if !access.relation.intersect_params(context)?.is_empty()? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn may_overlap(region: &Region, a: Memory, b: Memory) -> bool {
    let is_callers = |pointer: &Variable| pointer.storage == Storage::Argument && !pointer.reassigned;
    let is_automatic = |variable: &Variable| matches!(variable.storage, Storage::Argument | Storage::Local);
    // Whether C rules out that the pointer of `one` reaches `other`.
    let excludes = |one: Memory, other: Memory| {
        let (pointer, target) = (region.variable(one.id), region.variable(other.id));
        let restricted = pointer.ty.qualifiers.restrict && is_automatic(pointer);
        match other.pointed {
            // `restrict` says nothing about a pointer that was computed from the restricted one.
            true => restricted && (target.ty.qualifiers.restrict || is_callers(target)),
            // The caller had no address of this call's variables.
            false => restricted || is_callers(pointer) && is_automatic(target),
        }
    };
    (a.pointed || b.pointed) && !(a.pointed && excludes(a, b)) && !(b.pointed && excludes(b, a))
}

/// The values of the first subscripts that are affine, or `None` if the memory is known whole.
fn affine_rows(region: &Region, memory: Memory) -> Result<Option<Set>, Error> {
    if is_whole(region, memory) {
        return Ok(None);
    }
    let mut rows = Set::empty(&Space::set(1)?)?;
    for (access, _) in accesses::of(region, memory.id) {
        if let Some(values) = accesses::subscript_values(access, 0)? {
            rows = rows.union(&values)?;
        }
    }
    Ok(Some(rows))
}

fn bounds(rows: &Set, context: &Set) -> Result<Rows, Error> {
    let rows = rows.remove_divs()?.coalesce()?;
    let simplified = |bound: PwAff| bound.coalesce()?.gist_params(context)?.coalesce();
    Ok(Rows { first: simplified(rows.dim_min(0)?)?, last: simplified(rows.dim_max(0)?)? })
}
