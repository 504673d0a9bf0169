//! Sets and relations.

use crate::wrap::{Take, constructors, lists, methods, object, parsed};
use crate::{
    Aff, Dim, Error, Id, MultiAff, MultiPwAff, MultiUnionPwAff, PwAff, Result, Space, UnionPwAff, Val,
};

object!(
    /// A set of integer tuples in one space.
    Set, "isl_set"
);
object!(
    /// A relation between the tuples of two spaces.
    Map, "isl_map"
);
object!(
    /// Sets in any number of spaces.
    UnionSet, "isl_union_set"
);
object!(
    /// Relations between any number of spaces.
    UnionMap, "isl_union_map"
);
parsed!(Set, Map, UnionSet, UnionMap);

/// What all four types have.
macro_rules! algebra {
    ($($name:ident),*) => {$(
        methods!($name {
            fn align_params(model: &Space) -> $name;
            fn gist(context: &$name) -> $name;
            fn gist_params(context: &Set) -> $name;
            fn intersect(other: &$name) -> $name;
            fn intersect_params(params: &Set) -> $name;
            fn is_empty() -> bool;
            fn is_equal(other: &$name) -> bool;
            fn is_subset(other: &$name) -> bool;
            fn lexmax() -> $name;
            fn lexmin() -> $name;
            fn params() -> Set;
            fn space = get_space() -> Space;
            fn subtract(other: &$name) -> $name;
            fn union(other: &$name) -> $name;
        });
    )*};
}
algebra!(Set, Map, UnionSet, UnionMap);

/// isl fails to coalesce some relations with strides. Coalescing only simplifies, so those stay as
/// they are, and a union is coalesced one space at a time.
macro_rules! coalescing {
    ($($name:ident in $union:ident: $parts:ident, $add:ident;)*) => {$(
        impl $name {
            pub fn coalesce(&self) -> Result<$name> {
                match self.raw().coalesce().map_err(Error::from) {
                    Err(Error::Failed(_)) => Ok(self.clone()),
                    result => Take::take(result?),
                }
            }
        }

        impl $union {
            pub fn coalesce(&self) -> Result<$union> {
                self.$parts()?.iter().try_fold($union::empty()?, |all, part| all.$add(&part.coalesce()?))
            }
        }
    )*};
}
coalescing! {
    Set in UnionSet: sets, add_set;
    Map in UnionMap: maps, add_map;
}

constructors!(Set {
    fn empty(space: &Space);
    fn universe(space: &Space);
});

methods!(Set {
    fn drop_constraints_involving_dims(dim: Dim, first: usize, count: usize) -> Set;
    fn drop_unused_params() -> Set;
    fn add_dims(dim: Dim, count: usize) -> Set;
    fn apply(map: &Map) -> Set;
    fn complement() -> Set;
    fn compute_divs() -> Set;
    fn dim(dim: Dim) -> usize;
    fn count = count_val() -> Val;
    fn plain_is_equal(other: &Set) -> bool;
    fn dim_max(at: usize) -> PwAff;
    fn dim_max_val(at: usize) -> Val;
    fn dim_min(at: usize) -> PwAff;
    fn dim_min_val(at: usize) -> Val;
    fn eliminate(dim: Dim, first: usize, count: usize) -> Set;
    fn fix_val(dim: Dim, at: usize, value: &Val) -> Set;
    fn flat_product(other: &Set) -> Set;
    fn from_params() -> Set;
    fn involves_dims(dim: Dim, first: usize, count: usize) -> bool;
    fn is_bounded() -> bool;
    fn lower_bound_val(dim: Dim, at: usize, value: &Val) -> Set;
    fn move_dims(to: Dim, to_at: usize, from: Dim, from_at: usize, count: usize) -> Set;
    fn n_basic_set() -> usize;
    fn plain_is_universe() -> bool;
    fn preimage = preimage_multi_aff(function: &MultiAff) -> Set;
    fn preimage_piecewise = preimage_multi_pw_aff(function: &MultiPwAff) -> Set;
    fn project_out(dim: Dim, first: usize, count: usize) -> Set;
    fn project_out_all_params() -> Set;
    fn project_out_param = project_out_param_id(name: &Id) -> Set;
    fn remove_divs() -> Set;
    fn reset_tuple_id() -> Set;
    fn set_dim_id(dim: Dim, at: usize, name: &Id) -> Set;
    fn set_tuple_id(name: &Id) -> Set;
    fn unwrap() -> Map;
    fn upper_bound_val(dim: Dim, at: usize, value: &Val) -> Set;
});

impl Set {
    pub fn tuple_name(&self) -> Result<Option<String>> {
        self.space()?.tuple_name(Dim::Set)
    }

    /// A convex superset made of this set's own constraints.
    pub fn simple_hull(&self) -> Result<Set> {
        Take::take(isl_rs::Set::from_basic_set(self.raw().simple_hull()?)?)
    }

    /// As [`Set::simple_hull`], but with no constraint moved to make it hold. One that is moved can end up as far
    /// away as the limit of a parameter's type.
    pub fn unshifted_hull(&self) -> Result<Set> {
        Take::take(isl_rs::Set::from_basic_set(self.raw().unshifted_simple_hull()?)?)
    }

    /// A box of constant lengths that holds the set: for each dimension, the first value as a function of the
    /// parameters, and the length.
    pub fn fixed_box(&self) -> Result<Option<Vec<(PwAff, i64)>>> {
        let found = self.raw().get_simple_fixed_box_hull()?;
        if !found.is_valid()? {
            return Ok(None);
        }
        let firsts = found.get_offset()?;
        let lengths = found.get_size()?;
        let mut sides = Vec::new();
        for at in 0..lengths.size()? {
            let Some(length) = Val::take(lengths.get_at(at)?)?.to_i64()? else { return Ok(None) };
            sides.push((PwAff::from_aff(&Aff::take(firsts.get_at(at)?)?)?, length));
        }
        Ok(Some(sides))
    }

    /// For each convex piece, without its divisions, functions that are all non-negative exactly there.
    pub fn inequalities(&self) -> Result<Vec<Vec<Aff>>> {
        let pieces = self.raw().remove_divs()?.get_basic_set_list()?;
        let mut all = Vec::new();
        for piece in 0..pieces.size()? {
            let constraints = pieces.get_at(piece)?.get_constraint_list()?;
            let mut functions = Vec::new();
            for at in 0..constraints.size()? {
                let constraint = constraints.get_at(at)?;
                functions.push(Aff::take(constraint.get_aff()?)?);
                if constraint.is_equality()? {
                    functions.push(Aff::take(constraint.get_aff()?.neg()?)?);
                }
            }
            all.push(functions);
        }
        Ok(all)
    }

    /// For each dimension, whether it can vary while the parameters and those before it stand still.
    pub fn free_dims(&self) -> Result<Vec<bool>> {
        let dims = self.dim(Dim::Set)?;
        let is_free = |at| {
            let prefix = Map::from_range(&self.project_out(Dim::Set, at + 1, dims - at - 1)?)?;
            Ok(!prefix.move_dims(Dim::In, 0, Dim::Out, 0, at)?.is_single_valued()?)
        };
        (0..dims).map(is_free).collect()
    }

    /// The coordinates of the first point of a bounded set without parameters.
    pub fn first_point(&self) -> Result<Option<Vec<i64>>> {
        if self.is_empty()? {
            return Ok(None);
        }
        let first = self.lexmin()?;
        (0..first.dim(Dim::Set)?).map(|at| first.dim_min_val(at)?.to_i64()).collect()
    }

    /// The coordinates of all points of a small set without parameters.
    pub fn points(&self) -> Result<Vec<Vec<i64>>> {
        let mut parts = vec![(Vec::new(), self.clone())];
        for at in 0..self.dim(Dim::Set)? {
            for (start, part) in std::mem::take(&mut parts) {
                let Some((low, high)) = part.dim_min_val(at)?.to_i64()?.zip(part.dim_max_val(at)?.to_i64()?)
                else {
                    continue;
                };
                for value in low..=high {
                    let slice = part.fix_val(Dim::Set, at, &Val::int(value)?)?;
                    parts.extend((!slice.is_empty()?).then(|| ([&start[..], &[value]].concat(), slice)));
                }
            }
        }
        Ok(parts.into_iter().map(|part| part.0).collect())
    }

    pub fn is_universe(&self) -> Result<bool> {
        self.complement()?.is_empty()
    }

    pub(crate) fn has_many_params(&self) -> Result<bool> {
        Ok(self.dim(Dim::Param)? >= 24)
    }

    /// As much of it as is worth having as the context of `other`. Where there are many parameters, that is the
    /// constraints on those of `other` alone, since each operation takes time in the cube of their number.
    pub fn context_of(&self, other: &Set) -> Result<Set> {
        if self.has_many_params()? { self.on_params(&other.used_params()?) } else { Ok(self.clone()) }
    }

    pub(crate) fn on_params(&self, names: &std::collections::BTreeSet<String>) -> Result<Set> {
        let space = self.space()?;
        let mut rest = self.clone();
        for at in 0..self.dim(Dim::Param)? {
            if space.dim_name(Dim::Param, at)?.is_none_or(|name| !names.contains(&name)) {
                rest = rest.drop_constraints_involving_dims(Dim::Param, at, 1)?;
            }
        }
        rest.drop_unused_params()
    }

    /// The names of the parameters that its constraints have.
    pub fn used_params(&self) -> Result<std::collections::BTreeSet<String>> {
        let space = self.space()?;
        let mut names = std::collections::BTreeSet::new();
        for at in 0..self.dim(Dim::Param)? {
            if self.involves_dims(Dim::Param, at, 1)? {
                names.extend(space.dim_name(Dim::Param, at)?);
            }
        }
        Ok(names)
    }
}

constructors!(Map {
    fn empty(space: &Space);
    fn from_domain(domain: &Set);
    fn from_domain_and_range(domain: &Set, range: &Set);
    fn from_multi_aff(function: &MultiAff);
    fn from_multi_pw_aff(function: &MultiPwAff);
    fn from_pw_aff(function: &PwAff);
    fn from_range(range: &Set);
    fn identity(space: &Space);
    fn lex_le(space: &Space);
    fn lex_lt(space: &Space);
    fn universe(space: &Space);
});

methods!(Map {
    fn add_dims(dim: Dim, count: usize) -> Map;
    fn apply_domain(other: &Map) -> Map;
    fn apply_range(other: &Map) -> Map;
    fn deltas() -> Set;
    fn dim(dim: Dim) -> usize;
    fn domain() -> Set;
    fn domain_map() -> Map;
    fn domain_product(other: &Map) -> Map;
    fn equate(dim: Dim, at: usize, other: Dim, other_at: usize) -> Map;
    fn fix_val(dim: Dim, at: usize, value: &Val) -> Map;
    fn flat_range_product(other: &Map) -> Map;
    fn oppose(dim: Dim, at: usize, other: Dim, other_at: usize) -> Map;
    fn gist_domain(context: &Set) -> Map;
    fn intersect_domain(domain: &Set) -> Map;
    fn intersect_range(range: &Set) -> Map;
    fn is_injective() -> bool;
    fn is_single_valued() -> bool;
    fn move_dims(to: Dim, to_at: usize, from: Dim, from_at: usize, count: usize) -> Map;
    fn order_ge(dim: Dim, at: usize, other: Dim, other_at: usize) -> Map;
    fn order_gt(dim: Dim, at: usize, other: Dim, other_at: usize) -> Map;
    fn order_le(dim: Dim, at: usize, other: Dim, other_at: usize) -> Map;
    fn order_lt(dim: Dim, at: usize, other: Dim, other_at: usize) -> Map;
    fn project_out(dim: Dim, first: usize, count: usize) -> Map;
    fn range() -> Set;
    fn range_factor_domain() -> Map;
    fn range_map() -> Map;
    fn range_product(other: &Map) -> Map;
    fn reset_tuple_id(dim: Dim) -> Map;
    fn reverse() -> Map;
    fn set_tuple_id(dim: Dim, name: &Id) -> Map;
    fn uncurry() -> Map;
    fn wrap() -> Set;
});

impl Map {
    /// The function that this relation is, which must be single-valued.
    pub fn function(&self) -> Result<MultiPwAff> {
        let function = isl_rs::PwMultiAff::from_map(self.raw())?;
        Take::take(isl_rs::MultiPwAff::from_pw_multi_aff(function)?)
    }
}

constructors!(UnionSet {
    fn from_set(set: &Set);
});

methods!(UnionSet {
    fn add_set(set: &Set) -> UnionSet;
    fn apply(map: &UnionMap) -> UnionSet;
    fn extract_set(space: &Space) -> Set;
    fn universe() -> UnionSet;
});

lists!(UnionSet {
    fn sets = get_set_list() -> Set;
});

impl UnionSet {
    pub fn empty() -> Result<UnionSet> {
        Take::take(isl_rs::UnionSet::empty_space(Space::unit()?.raw())?)
    }
}

constructors!(UnionMap {
    fn from_map(map: &Map);
    fn from_multi_union_pw_aff(function: &MultiUnionPwAff);
    fn from_union_pw_aff(function: &UnionPwAff);
});

methods!(UnionMap {
    fn add_map(map: &Map) -> UnionMap;
    fn apply_domain(other: &UnionMap) -> UnionMap;
    fn apply_range(other: &UnionMap) -> UnionMap;
    fn domain() -> UnionSet;
    fn extract_map(space: &Space) -> Map;
    fn gist_domain(context: &UnionSet) -> UnionMap;
    fn intersect_domain = intersect_domain_union_set(domain: &UnionSet) -> UnionMap;
    fn intersect_range = intersect_range_union_set(range: &UnionSet) -> UnionMap;
    fn lex_lt = lex_lt_union_map(other: &UnionMap) -> UnionMap;
    fn preimage_domain = preimage_domain_multi_aff(function: &MultiAff) -> UnionMap;
    fn range() -> UnionSet;
    fn range_factor_domain() -> UnionMap;
    fn range_factor_range() -> UnionMap;
    fn range_map() -> UnionMap;
    fn range_product(other: &UnionMap) -> UnionMap;
    fn subtract_domain(domain: &UnionSet) -> UnionMap;
    fn subtract_range(range: &UnionSet) -> UnionMap;
    fn universe() -> UnionMap;
    fn wrap() -> UnionSet;
    fn factor_domain() -> UnionMap;
    fn reverse() -> UnionMap;
    fn uncurry() -> UnionMap;
});

lists!(UnionMap {
    fn maps = get_map_list() -> Map;
});

impl UnionMap {
    pub fn empty() -> Result<UnionMap> {
        Take::take(isl_rs::UnionMap::empty_space(Space::unit()?.raw())?)
    }
}
