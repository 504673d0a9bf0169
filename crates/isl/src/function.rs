//! Quasi-affine functions.

use std::ffi::c_int;

use crate::wrap::{Pass, Take, constructors, lists, methods, object, parsed};
use crate::{Dim, Id, Result, Set, Space, UnionMap, UnionSet, Val};

object!(
    /// A quasi-affine function.
    Aff, "isl_aff"
);
object!(
    /// A tuple of [`Aff`].
    MultiAff, "isl_multi_aff"
);
object!(
    /// A piecewise quasi-affine function.
    PwAff, "isl_pw_aff"
);
object!(
    /// A tuple of [`PwAff`].
    MultiPwAff, "isl_multi_pw_aff"
);
object!(
    /// A [`PwAff`] for each of several spaces.
    UnionPwAff, "isl_union_pw_aff"
);
object!(
    /// A tuple of [`UnionPwAff`].
    MultiUnionPwAff, "isl_multi_union_pw_aff"
);
parsed!(MultiAff, PwAff, MultiPwAff, MultiUnionPwAff);

methods!(Aff {
    fn coefficient = get_coefficient_val(dim: Dim, at: usize) -> Val;
    fn constant = get_constant_val() -> Val;
    fn denominator = get_denominator_val() -> Val;
    fn dim(dim: Dim) -> usize;
    fn division = get_div(at: usize) -> Aff;
    fn involves_locals() -> bool;
});

impl MultiAff {
    /// The function from `domain` to `range` whose results are the dimensions at `positions`.
    /// Positions count through nested tuples, so this also wraps, flattens and renames.
    pub fn picking(
        domain: &Space,
        range: &Space,
        positions: impl IntoIterator<Item = usize>,
    ) -> Result<MultiAff> {
        let space = domain.to(range)?;
        let local = isl_rs::LocalSpace::from_space(space.domain()?.raw())?;
        let mut function = isl_rs::MultiAff::zero(space.raw())?;
        for (at, position) in positions.into_iter().enumerate() {
            let dimension = isl_rs::Aff::var_on_domain(local.copy()?, Dim::Set, position.pass())?;
            function = function.set_at(at.pass(), dimension)?;
        }
        Take::take(function)
    }

    /// The function that keeps as many leading dimensions of `domain` as `range` has.
    pub fn prefix(domain: &Space, range: &Space) -> Result<MultiAff> {
        MultiAff::picking(domain, range, 0..range.dim(Dim::Set)?)
    }
}

methods!(MultiAff {
    fn product(other: &MultiAff) -> MultiAff;
});

impl PwAff {
    /// The function that is `value` everywhere on `space`.
    pub fn constant(space: &Space, value: impl Into<i128>) -> Result<PwAff> {
        let aff = isl_rs::Aff::val_on_domain_space(space.raw(), Val::int(value)?.raw())?;
        Take::take(isl_rs::PwAff::from_aff(aff)?)
    }

    /// The function that is dimension `at` of `space`.
    pub fn variable(space: &Space, at: usize) -> Result<PwAff> {
        let local = isl_rs::LocalSpace::from_space(space.raw())?;
        Take::take(isl_rs::PwAff::var_on_domain(local, Dim::Set, at.pass())?)
    }

    /// The function that is the parameter `name` everywhere on `space`.
    pub fn parameter(space: &Space, name: &str) -> Result<PwAff> {
        let domain = Set::universe(space)?;
        let name = Id::new(name)?;
        Take::take(isl_rs::PwAff::param_on_domain_id(domain.raw(), name.raw())?)
    }

    /// The domain of each piece.
    pub fn cells(&self) -> Result<Vec<Set>> {
        type Visit = extern "C" fn(usize, usize, &mut Vec<isl_rs::Set>) -> c_int;
        #[expect(improper_ctypes, reason = "isl only passes the list on")]
        unsafe extern "C" {
            fn isl_pw_aff_foreach_piece(function: usize, visit: Visit, found: &mut Vec<isl_rs::Set>)
            -> c_int;
        }
        extern "C" fn keep(set: usize, aff: usize, found: &mut Vec<isl_rs::Set>) -> c_int {
            drop(isl_rs::Aff { ptr: aff, should_free_on_drop: true });
            found.push(isl_rs::Set { ptr: set, should_free_on_drop: true });
            0
        }
        let mut found = Vec::new();
        // SAFETY: the function is live, and isl hands each piece and `found` to `keep`.
        unsafe { isl_pw_aff_foreach_piece(self.0.ptr, keep, &mut found) };
        found.into_iter().map(Take::take).collect()
    }

    /// The function's one expression, if it has only one piece.
    pub fn only_piece(&self) -> Result<Option<Aff>> {
        if self.n_piece()? != 1 {
            return Ok(None);
        }
        let everywhere = self.gist(&self.domain()?)?.raw();
        if !everywhere.isa_aff()? {
            return Ok(None);
        }
        Take::take(everywhere.as_aff()?).map(Some)
    }

    /// The function's value, if it is one integer wherever it is defined.
    pub fn as_constant(&self) -> Result<Option<i64>> {
        match self.only_piece()? {
            Some(aff) if aff.0.is_cst()? => aff.constant()?.to_i64(),
            _ => Ok(None),
        }
    }
}

constructors!(PwAff {
    fn from_aff(function: &Aff);
});

methods!(PwAff {
    fn add(other: &PwAff) -> PwAff;
    fn add_dims(dim: Dim, count: usize) -> PwAff;
    fn align_params(model: &Space) -> PwAff;
    fn ceil() -> PwAff;
    fn coalesce() -> PwAff;
    fn cond(then: &PwAff, otherwise: &PwAff) -> PwAff;
    fn dim(dim: Dim) -> usize;
    fn domain() -> Set;
    fn domain_space = get_domain_space() -> Space;
    fn drop_unused_params() -> PwAff;
    fn eq_set(other: &PwAff) -> Set;
    fn floor() -> PwAff;
    fn ge_set(other: &PwAff) -> Set;
    fn gist(context: &Set) -> PwAff;
    fn gist_params(context: &Set) -> PwAff;
    fn insert_domain(space: &Space) -> PwAff;
    fn intersect_domain(domain: &Set) -> PwAff;
    fn involves_dims(dim: Dim, first: usize, count: usize) -> bool;
    fn involves_param_id(name: &Id) -> bool;
    fn is_equal(other: &PwAff) -> bool;
    fn le_set(other: &PwAff) -> Set;
    fn max(other: &PwAff) -> PwAff;
    fn min(other: &PwAff) -> PwAff;
    fn mod_val(modulus: &Val) -> PwAff;
    fn move_dims(to: Dim, to_at: usize, from: Dim, from_at: usize, count: usize) -> PwAff;
    fn n_piece() -> usize;
    fn neg() -> PwAff;
    fn non_zero_set() -> Set;
    fn nonneg_set() -> Set;
    fn pos_set() -> Set;
    fn project_domain_on_params() -> PwAff;
    fn pullback = pullback_multi_aff(function: &MultiAff) -> PwAff;
    fn pullback_piecewise = pullback_multi_pw_aff(function: &MultiPwAff) -> PwAff;
    fn scale = scale_val(factor: &Val) -> PwAff;
    fn scale_down = scale_down_val(divisor: &Val) -> PwAff;
    fn set_dim_id(dim: Dim, at: usize, name: &Id) -> PwAff;
    fn set_tuple_id(dim: Dim, name: &Id) -> PwAff;
    fn sub(other: &PwAff) -> PwAff;
    fn tdiv_q(divisor: &PwAff) -> PwAff;
    fn tdiv_r(divisor: &PwAff) -> PwAff;
    fn union_add(other: &PwAff) -> PwAff;
    fn zero_set() -> Set;
});

/// isl's own take `a < b` for `a <= b - 1`, which is wrong for a fraction such as `(i + 2) / 4`.
impl PwAff {
    pub fn gt_set(&self, other: &PwAff) -> Result<Set> {
        self.sub(other)?.pos_set()
    }

    pub fn lt_set(&self, other: &PwAff) -> Result<Set> {
        other.gt_set(self)
    }

    pub fn ne_set(&self, other: &PwAff) -> Result<Set> {
        self.lt_set(other)?.union(&self.gt_set(other)?)
    }
}

methods!(Set {
    fn indicator_function() -> PwAff;
});

impl MultiPwAff {
    /// The function from `domain` to `range` with one of `parts` for each dimension of `range`.
    pub fn from_parts(domain: &Space, range: &Space, parts: &[PwAff]) -> Result<MultiPwAff> {
        let domain = domain.raw().align_params(range.raw())?;
        let range = range.raw().align_params(domain.copy()?)?;
        let mut function = isl_rs::MultiPwAff::zero(domain.map_from_domain_and_range(range)?)?;
        for (at, part) in parts.iter().enumerate() {
            function = function.set_at(at.pass(), part.raw())?;
        }
        Take::take(function)
    }
}

methods!(MultiPwAff {
    fn align_params(model: &Space) -> MultiPwAff;
    fn at = get_at(at: usize) -> PwAff;
    fn domain() -> Set;
    fn gist(context: &Set) -> MultiPwAff;
    fn is_equal(other: &MultiPwAff) -> bool;
    fn pullback = pullback_multi_aff(function: &MultiAff) -> MultiPwAff;
    fn size() -> usize;
    fn space = get_space() -> Space;
});

constructors!(UnionPwAff {
    fn from_pw_aff(function: &PwAff);
});

methods!(UnionPwAff {
    fn intersect_domain = intersect_domain_union_set(domain: &UnionSet) -> UnionPwAff;
    fn union_add(other: &UnionPwAff) -> UnionPwAff;
});

lists!(UnionPwAff {
    fn parts = get_pw_aff_list() -> PwAff;
});

impl UnionPwAff {
    /// Joins functions on different spaces.
    pub fn from_parts<'a>(parts: impl IntoIterator<Item = &'a PwAff>) -> Result<UnionPwAff> {
        let empty = Take::take(isl_rs::UnionPwAff::empty_space(Space::unit()?.raw())?)?;
        parts
            .into_iter()
            .try_fold(empty, |all: UnionPwAff, part| all.union_add(&UnionPwAff::from_pw_aff(part)?))
    }
}

constructors!(MultiUnionPwAff {
    fn from_union_map(function: &UnionMap);
    fn from_union_pw_aff(function: &UnionPwAff);
});

methods!(MultiUnionPwAff {
    fn at = get_at(at: usize) -> UnionPwAff;
    fn flat_range_product(other: &MultiUnionPwAff) -> MultiUnionPwAff;
    fn set_tuple_id(dim: Dim, name: &Id) -> MultiUnionPwAff;
    fn size() -> usize;
    fn space = get_space() -> Space;
});
