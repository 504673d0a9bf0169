//! Finds the pairs of variables that may share memory, and the bytes of each that the region touches.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use scopc_frontend::{
    Access, Diagnostic, Extent, Layout, Origin, RefId, Region, Role, Span, Storage, Subscript, TypeKind,
    VarId, Variable,
};
use scopc_isl::{Dim, Set};

use crate::{Bounds, Error, Footprint, Guard, accesses};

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

/// Where a subscript that comes from data can lead, in an array that a pointer points into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Anywhere,
    /// To the elements that the pointer is declared with. C does not promise that, so the back end must test
    /// each such subscript.
    Declared,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Memory {
    id: VarId,
    /// Whether this is what the variable points at.
    pointed: bool,
    written: bool,
}

/// All that the region touches and that a pointer may reach, but for the rows of tables.
fn memories(region: &Region, context: &Set) -> Result<Vec<Memory>, Error> {
    let mut memory = Vec::new();
    for id in region.variable_ids() {
        let variable = region.variable(id);
        let pointed = variable.ty.is_pointer();
        let written = variable.layout != Layout::Table && accesses::is_written(region, id);
        if pointed && is_touched(region, id, context)? {
            memory.push(Memory { id, pointed, written });
        }
        // One that only opaque statements name needs no test, and may have no size.
        if variable.exposed
            && (variable.is_parameter || variable.is_relied_on || accesses::of(region, id).next().is_some())
        {
            memory.push(Memory { id, pointed: false, written: written && !pointed });
        }
    }
    Ok(memory)
}

/// The pairs that may overlap, and of which at least one is written.
fn conflicts(region: &Region, context: &Set) -> Result<Vec<(Memory, Memory)>, Error> {
    let memory = memories(region, context)?;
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

pub const KEEPS_ORDER: &str = ", so the statement keeps its order";

/// Makes each statement opaque that has an access that may overlap other data and that no test can
/// bound. Returns a warning for each such variable.
pub fn order_the_untestable(region: &mut Region, context: &Set) -> Result<Vec<Diagnostic>, Error> {
    let mut warnings = Vec::new();
    let mut warned = HashSet::new();
    let dynamic: Vec<_> = region.variable_ids().map(|id| dynamic_row(region, id)).collect();
    let unbounded = HashSet::<RefId>::from_iter(
        accesses::all(region).filter(|one| is_unbounded(region, one.0)).map(|one| one.0.id),
    );
    for (one, other) in conflicts(region, context)?.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        let is_unbounded =
            |(access, _): &(&Access, Span)| access.variable == one.id && unbounded.contains(&access.id);
        let Some(span) = dynamic[one.id.0].filter(|_| !is_whole(region, one)) else { continue };
        let name = &region.variable(one.id).name;
        let target = region.variable(other.id);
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
        let cause = because("other data");
        let mut warning = cause.clone();
        warning.message += KEEPS_ORDER;
        for statement in &mut region.statements {
            if !statement.is_opaque && statement.body.accesses().iter().any(is_unbounded) {
                (statement.is_opaque, statement.obstacle) = (true, Some(cause.clone()));
                warnings.extend(warned.insert(one.id).then(|| warning.clone()));
            }
        }
    }
    Ok(warnings)
}

/// Adds the overlap tests that the statements need, after [`order_the_untestable`].
pub fn add_tests(region: &Region, context: &Set, reach: Reach, guard: &mut Guard) -> Result<(), Error> {
    let mut known = HashMap::new();
    let mut index = |memory: Memory, all: &mut Vec<Footprint>| -> Result<Range<usize>, Error> {
        if let Entry::Vacant(entry) = known.entry(memory) {
            let found = match dynamic_row(region, memory.id) {
                Some(span) if reach == Reach::Declared && !is_whole(region, memory) => {
                    vec![declared(region, memory, span, context)?]
                }
                _ => footprint(region, memory, context)?,
            };
            entry.insert(all.len()..all.len() + found.len());
            all.extend(found);
        }
        Ok(known[&memory].clone())
    };
    for (a, b) in conflicts(region, context)? {
        let ours = index(a, &mut guard.footprints)?;
        let theirs = index(b, &mut guard.footprints)?;
        guard.disjoint.extend(ours.flat_map(|a| theirs.clone().map(move |b| (a, b))));
    }
    if !guard.tables.is_empty() {
        for memory in memories(region, context)? {
            if let Some(span) = dynamic_row(region, memory.id).filter(|_| !is_whole(region, memory)) {
                return Err(Diagnostic::new(span, "this subscript may reach the rows of a table").into());
            }
            index(memory, &mut guard.footprints)?;
        }
    }
    Ok(())
}

fn is_unbounded(region: &Region, access: &Access) -> bool {
    matches!(access.subscripts.first(), Some(Subscript::Dynamic(_)))
        && region.reaches.get(&access.id).is_none_or(|reach| reach.values[0].is_none())
}

/// The first access to `id` whose first subscript has no known range.
fn dynamic_row(region: &Region, id: VarId) -> Option<Span> {
    accesses::of(region, id).find(|(access, _)| is_unbounded(region, access)).map(|one| one.1)
}

fn footprint(region: &Region, memory: Memory, context: &Set) -> Result<Vec<Footprint>, Error> {
    let found = match is_whole(region, memory) {
        true => vec![Footprint::whole(memory.id)],
        false => Footprint::of_elements(region, memory.id, context)?,
    };
    Ok(found.into_iter().map(|found| Footprint { is_written: memory.written, ..found }).collect())
}

/// The rows that a pointer is declared with, and any others that its affine subscripts name.
fn declared(region: &Region, memory: Memory, span: Span, context: &Set) -> Result<Footprint, Error> {
    let variable = region.variable(memory.id);
    let rows = variable.extent.project_out(Dim::Set, 1, variable.rank - 1)?.reset_tuple_id()?;
    if !rows.is_bounded()? {
        let message = format!("cannot tell which elements of `{}` to compare", variable.name);
        return Err(Diagnostic::new(span, message).with_hint("declare it with its length").into());
    }
    let rows = rows.union(&accesses::all_subscript_values(region, memory.id, 0)?)?;
    Ok(Footprint {
        subscripts: vec![Bounds::of(&rows, context)?],
        is_written: memory.written,
        ..Footprint::whole(memory.id)
    })
}

/// Whether `id` only passes values from some statements to later ones. The new code may do without it.
fn is_between_stages(region: &Region, id: VarId) -> bool {
    let kinds = region.statements.iter().map(|statement| {
        let accesses = statement.body.accesses().into_iter().filter(|(access, _)| access.variable == id);
        Vec::from_iter(accesses.map(|(access, _)| access.kind))
    });
    let users = Vec::from_iter(kinds.filter(|kinds| !kinds.is_empty()));
    region.variable(id).is_scratch
        && region.variable(id).rank > 1
        && users.first().is_some_and(|first| !first.iter().any(|kind| kind.reads()))
        && users.last().is_some_and(|last| !last.iter().any(|kind| kind.writes()))
}

pub fn results(region: &Region, context: &Set) -> Result<Vec<Footprint>, Error> {
    let mut results = Vec::new();
    let has_opaque_statements = region.statements.iter().any(|statement| statement.is_opaque);
    for id in region
        .variable_ids()
        .filter(|id| region.variable(*id).live_after && region.variable(*id).origin != Origin::Outer)
    {
        let variable = region.variable(id);
        let memory = Memory { id, pointed: variable.ty.is_pointer(), written: true };
        let is_written = accesses::is_written(region, id)
            && !is_between_stages(region, id)
            && is_touched(region, id, context)?
            || has_opaque_statements
                && variable.exposed
                && is_whole(region, memory)
                && !variable.element.qualifiers.constant;
        // Addresses may differ from run to run.
        let has_members = variable.element.record().is_some_and(|record| record.members.get().is_some());
        if !is_written
            || variable.layout == Layout::Table
            || variable.element.scalar().is_none() && !has_members
        {
            continue;
        }
        let Some(span) = dynamic_row(region, id).filter(|_| !is_whole(region, memory)) else {
            results.extend(footprint(region, memory, context)?);
            continue;
        };
        results.push(declared(region, memory, span, context)?);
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
    let excludes = |memory: Memory, other: Memory| {
        let pointer = region.variable(memory.id);
        let target = region.variable(other.id);
        let restricted = pointer.ty.qualifiers.restrict && is_automatic(pointer);
        match other.pointed {
            // `restrict` says nothing about a pointer that was computed from the restricted one.
            true => restricted && (target.ty.qualifiers.restrict || is_callers(target)),
            // The caller had no address of this call's variables.
            false => restricted || is_callers(pointer) && is_automatic(target),
        }
    };
    // Members behind different pointers may be those of one struct.
    let are_members = region.variable(a.id).base_pointer != region.variable(b.id).base_pointer;
    // So may an element that is a variable of its own, and the array that it is in.
    let is_part = |memory: Memory, other: Memory| {
        let part = region.variable(memory.id);
        let whole = region.variable(other.id);
        part.origin == Origin::Place
            && part.name.strip_prefix(&whole.name).is_some_and(|rest| rest.starts_with('['))
    };
    (a.pointed || b.pointed || are_members || is_part(a, b) || is_part(b, a))
        && !(a.pointed && excludes(a, b))
        && !(b.pointed && excludes(b, a))
}
