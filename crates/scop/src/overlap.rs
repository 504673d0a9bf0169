//! Finds the pairs of variables that may share memory, and the bytes of each that the region touches.

use scopc_frontend::{Diagnostic, Extent, Region, Storage, VarId, Variable};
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

pub fn tests(region: &Region, context: &Set, aliasing: Aliasing) -> Result<(Vec<Footprint>, Pairs), Error> {
    if aliasing == Aliasing::AssumedAbsent {
        return Ok(Default::default());
    }
    let mut memory = Vec::new();
    for id in region.variable_ids() {
        let (variable, written) = (region.variable(id), accesses::is_written(region, id));
        let pointed = variable.ty.is_pointer();
        if pointed && is_touched(region, id, context)? {
            memory.push(Memory { id, pointed, written });
        }
        if variable.exposed {
            memory.push(Memory { id, pointed: false, written: written && !pointed });
        }
    }
    let mut pairs = Vec::new();
    for (at, a) in memory.iter().enumerate() {
        let conflicts = |b: &&Memory| (a.written || b.written) && may_overlap(region, *a, **b);
        pairs.extend(memory[at + 1..].iter().filter(conflicts).map(|b| (*a, *b)));
    }
    memory.retain(|one| pairs.iter().any(|(a, b)| a == one || b == one));
    let index = |one: Memory| memory.iter().position(|other| *other == one).expect("paired memory is kept");
    let footprints = memory.iter().map(|one| footprint(region, *one, context)).collect::<Result<_, _>>()?;
    Ok((footprints, pairs.into_iter().map(|(a, b)| (index(a), index(b))).collect()))
}

pub fn results(region: &Region, context: &Set) -> Result<Vec<Footprint>, Error> {
    let mut results = Vec::new();
    for id in region
        .variable_ids()
        .filter(|id| region.variable(*id).live_after && accesses::is_written(region, *id))
    {
        let variable = region.variable(id);
        if !is_touched(region, id, context)? {
            continue;
        }
        results.push(
            match footprint(region, Memory { id, pointed: variable.ty.is_pointer(), written: true }, context)
            {
                Err(Error::Refused(reason)) => {
                    let declared = variable.extent.project_out(Dim::Set, 1, variable.rank - 1)?;
                    if !declared.is_bounded()? {
                        let message = format!("cannot tell which elements of `{}` to compare", variable.name);
                        return Err(Diagnostic::new(reason.span, message)
                            .with_hint("declare it with its length")
                            .into());
                    }
                    Footprint { variable: id, rows: Some(bounds(&declared, context)?) }
                }
                other => other?,
            },
        );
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

fn footprint(region: &Region, memory: Memory, context: &Set) -> Result<Footprint, Error> {
    let (id, variable) = (memory.id, region.variable(memory.id));
    let has_size = variable.ty.is_pointer() || variable.ty.shape().0.first() != Some(&&Extent::Unknown);
    if !memory.pointed && has_size {
        return Ok(Footprint { variable: id, rows: None });
    }
    let mut rows = Set::empty(&Space::set(1)?)?;
    for (access, span) in accesses::of(region, id) {
        let Some(values) = accesses::subscript_values(access, 0)? else {
            let message =
                format!("`{}` may overlap other data, and this subscript has no known range", variable.name);
            let hint = "declare the pointers `restrict`, or pass --assume-no-alias";
            return Err(Diagnostic::new(span, message).with_hint(hint).into());
        };
        rows = rows.union(&values)?;
    }
    Ok(Footprint { variable: id, rows: Some(bounds(&rows, context)?) })
}

fn bounds(rows: &Set, context: &Set) -> Result<Rows, Error> {
    let rows = rows.remove_divs()?.coalesce()?;
    let simplified = |bound: PwAff| bound.coalesce()?.gist_params(context)?.coalesce();
    Ok(Rows { first: simplified(rows.dim_min(0)?)?, last: simplified(rows.dim_max(0)?)? })
}
