//! Picks the pairs of a relation by how a function compares at their two ends.
//!
//! isl's own methods go through piecewise functions and lexicographic orders. For one plain function, one constraint
//! does the same in a third of the time.

use std::cmp::Ordering;

use crate::wrap::Take;
use crate::{Dim, Map, MultiUnionPwAff, Result, UnionMap};

impl UnionMap {
    /// The pairs at whose two ends `function` is the same.
    pub fn eq_at(&self, function: &MultiUnionPwAff) -> Result<UnionMap> {
        self.ordered_at(function, Ordering::Equal)
    }

    /// The pairs at whose first end `function` is greater.
    pub fn lex_gt_at(&self, function: &MultiUnionPwAff) -> Result<UnionMap> {
        self.ordered_at(function, Ordering::Greater)
    }

    /// The pairs at whose first end `function` is less.
    pub fn lex_lt_at(&self, function: &MultiUnionPwAff) -> Result<UnionMap> {
        self.ordered_at(function, Ordering::Less)
    }

    fn ordered_at(&self, function: &MultiUnionPwAff, order: Ordering) -> Result<UnionMap> {
        let maps = self.maps()?;
        let mut picked = Take::take(isl_rs::UnionMap::empty_space(self.space()?.raw())?)?;
        if maps.is_empty() {
            return Ok(picked);
        }
        let Some(parts) = plain_parts(function)? else { return self.generally_ordered_at(function, order) };
        for pairs in maps {
            let space = pairs.space()?;
            let part = |dim| -> Result<_> {
                let name = space.tuple_name(dim)?;
                Ok(parts.iter().find(|part| Some(&part.0) == name.as_ref()).map(|part| &part.1))
            };
            if let (Some(first), Some(second)) = (part(Dim::In)?, part(Dim::Out)?) {
                let own = ordered(&pairs, first, second, order)?;
                if !own.0.plain_is_empty()? {
                    picked = picked.add_map(&own)?;
                }
            }
        }
        Ok(picked)
    }

    fn generally_ordered_at(&self, function: &MultiUnionPwAff, order: Ordering) -> Result<UnionMap> {
        Take::take(match order {
            Ordering::Less => self.raw().lex_lt_at_multi_union_pw_aff(function.raw()),
            Ordering::Equal => self.raw().eq_at_multi_union_pw_aff(function.raw()),
            Ordering::Greater => self.raw().lex_gt_at_multi_union_pw_aff(function.raw()),
        }?)
    }
}

/// The expression for each named tuple, if `function` has one value, which is one expression on all of that tuple.
fn plain_parts(function: &MultiUnionPwAff) -> Result<Option<Vec<(String, crate::Aff)>>> {
    if function.size()? != 1 {
        return Ok(None);
    }
    let mut parts = Vec::new();
    for part in function.at(0)?.parts()? {
        match part.domain_space()?.tuple_name(Dim::Set)? {
            Some(name) if part.0.isa_aff()? => parts.push((name, Take::take(part.raw().as_aff()?)?)),
            _ => return Ok(None),
        }
    }
    Ok(Some(parts))
}

/// The `pairs` where `first` at their start has this `order` to `second` at their end.
fn ordered(pairs: &Map, first: &crate::Aff, second: &crate::Aff, order: Ordering) -> Result<Map> {
    let space =
        pairs.space()?.raw().align_params(first.0.get_space()?)?.align_params(second.0.get_space()?)?;
    let first = first.raw().align_params(space.copy()?)?;
    let first = first.pullback_multi_aff(isl_rs::MultiAff::domain_map(space.copy()?)?)?;
    let second = second.raw().align_params(space.copy()?)?;
    let second = second.pullback_multi_aff(isl_rs::MultiAff::range_map(space)?)?;
    let constraint = match order {
        Ordering::Less => first.lt_set(second),
        Ordering::Equal => first.eq_set(second),
        Ordering::Greater => first.gt_set(second),
    };
    Take::take(pairs.raw().intersect(constraint?.unwrap()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_isl() {
        let pairs: UnionMap =
            "[n] -> { A[i, j] -> A[i + 1, k] : 0 <= j, k < n; A[i, j] -> B[j]; B[i] -> C[]; \
                               B[i] -> B[2i] }"
                .parse()
                .unwrap();
        for function in [
            "[{ A[i, j] -> [(i + j)]; B[i] -> [(i + 1)] }]",
            "[m] -> [{ A[i, j] -> [(floor(j / 4))]; B[i] -> [(m - i)]; C[] -> [(0)] }]",
            "[{ A[i, j] -> [(j)] : i > 0 }]",
        ] {
            let function = function.parse().unwrap();
            for order in [Ordering::Less, Ordering::Equal, Ordering::Greater] {
                let expected = pairs.generally_ordered_at(&function, order).unwrap();
                assert!(pairs.ordered_at(&function, order).unwrap().is_equal(&expected).unwrap());
            }
        }
    }
}
