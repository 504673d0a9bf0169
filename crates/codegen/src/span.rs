//! The bounds of a loop that visits some values, and perhaps more.

use scopc_isl::{Dim, PwAff, Set, Val};
use scopc_scop::{Error, Result, Scop};

use crate::{Atom, Condition, Int, open_condition, open_value};

/// Beyond the value of any counter.
const FAR: i128 = 1 << 54;

pub struct Span {
    pub first: Int,
    pub last: Int,
    /// A set of one dimension that holds all between them.
    pub known: Set,
}

impl Span {
    /// The bounds of `values`, a set of one dimension, may have counters. Their ranges are not checked.
    pub fn of(scop: &Scop, values: &Set, context: &Set) -> Result<Span> {
        let pieces = values.remove_divs()?.intersect_params(context)?.coalesce()?;
        let hull = pieces.unshifted_hull()?;
        Span::around(scop, if hull.is_bounded()? { &hull } else { &pieces }, None, context)
    }

    /// From the least of `values` to the greatest, which lie between the two that are `beyond`. It is empty where they are.
    pub fn tight(scop: &Scop, values: &Set, beyond: [Int; 2], context: &Set) -> Result<Span> {
        Span::around(
            scop,
            &values.remove_divs()?.intersect_params(context)?.coalesce()?,
            Some(beyond),
            context,
        )
    }

    fn around(scop: &Scop, pieces: &Set, beyond: Option<[Int; 2]>, context: &Set) -> Result<Span> {
        let space = pieces.space()?;
        let mut known = Set::universe(&space)?;
        let extreme = |make: fn(Vec<Int>) -> Atom, mut all: Vec<Int>| {
            all.dedup();
            if all.len() == 1 { all.remove(0) } else { make(all).into() }
        };
        let mut firsts = Vec::new();
        let mut lasts = Vec::new();
        let mut wholes = Vec::new();
        let pieces = pieces.gist_params(context)?.inequalities()?;
        for piece in &pieces {
            let mut lower = Vec::new();
            let mut upper = Vec::new();
            let mut whole = Set::universe(&space)?;
            for function in piece {
                let factor = function.coefficient(Dim::In, 0)?;
                let rest = PwAff::from_aff(function)?.sub(&PwAff::variable(&space, 0)?.scale(&factor)?)?;
                let rest = open_value(&scop.region, &rest.project_domain_on_params()?, context)?;
                let factor = factor.to_i64()?.ok_or_else(unbounded)?;
                let holds = PwAff::from_aff(function)?.nonneg_set()?;
                whole = whole.intersect(&holds)?;
                if factor != 0 && pieces.len() == 1 {
                    known = known.intersect(&holds)?;
                }
                let floor =
                    if factor.abs() > 1 { Atom::Floor(rest, factor.abs().into()).into() } else { rest };
                match factor {
                    0 => {}
                    1.. => lower.push(floor * -1),
                    _ => upper.push(floor),
                }
            }
            if lower.is_empty() || upper.is_empty() {
                return Err(unbounded());
            }
            firsts.push(extreme(Atom::Max, lower));
            lasts.push(extreme(Atom::Min, upper));
            wholes.push(whole);
        }
        if let Some(least) = firsts.iter().map(Int::as_constant).min().flatten().filter(|_| firsts.len() > 1)
        {
            known = known.lower_bound_val(Dim::Set, 0, &Val::int(least)?)?;
        }
        // A piece that is empty can start anywhere, and must not stretch the others.
        if beyond.is_some() || firsts.len() > 1 && firsts.iter().any(|first| first.as_constant().is_none()) {
            let [below, above] = beyond.unwrap_or([(-FAR).into(), FAR.into()]);
            for (at, whole) in wholes.iter().enumerate() {
                let exists = open_condition(&scop.region, &whole.params()?.remove_divs()?, context)?;
                if exists != Condition::Always(true) {
                    let or = |end: &Int, none: &Int| {
                        Int::from(Atom::Select(exists.clone().into(), end.clone(), none.clone()))
                    };
                    (firsts[at], lasts[at]) = (or(&firsts[at], &above), or(&lasts[at], &below));
                }
            }
        }
        if firsts.is_empty() {
            return Ok(Span { first: 0.into(), last: (-1).into(), known });
        }
        Ok(Span { first: extreme(Atom::Min, firsts), last: extreme(Atom::Max, lasts), known })
    }
}

fn unbounded() -> Error {
    Error::Intractable("a loop of a kernel has no bound".into())
}
