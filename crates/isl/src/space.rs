//! Names, numbers and spaces.

use std::ffi::{CString, c_char, c_void};

use crate::wrap::{Take, c_text, methods, object, parsed};
use crate::{Dim, Result, context};

object!(
    /// A name. Two with the same text are the same.
    Id, "isl_id"
);
object!(
    /// A rational number of any size, an infinity or NaN.
    Val, "isl_val"
);
object!(
    /// The parameters and tuples of a set or relation.
    Space, "isl_space"
);
parsed!(Val);

unsafe extern "C" {
    fn isl_id_alloc(ctx: usize, name: *const c_char, user: *mut c_void) -> usize;
}

impl Id {
    pub fn new(name: &str) -> Result<Id> {
        let name = CString::new(c_text(name)?).expect("checked for NUL");
        // SAFETY: the context is live, and isl copies the name.
        let ptr = context::with(|ctx| unsafe { isl_id_alloc(ctx.ptr, name.as_ptr(), std::ptr::null_mut()) });
        Take::take(isl_rs::Id { ptr, should_free_on_drop: true })
    }
}

methods!(Id {
    fn name = get_name() -> String;
});

impl Val {
    pub fn int(value: impl Into<i128>) -> Result<Val> {
        let value = value.into();
        match i64::try_from(value) {
            Ok(small) => Take::take(context::with(|ctx| isl_rs::Val::int_from_si(ctx, small))?),
            Err(_) => value.to_string().parse(),
        }
    }

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Result<Option<i64>> {
        let fits = self.0.is_int()? && self.0.cmp_si(i64::MAX)? <= 0 && self.0.cmp_si(-i64::MAX)? >= 0;
        Ok(if fits { Some(self.0.get_num_si()?) } else { None })
    }
}

impl Space {
    /// The space with no tuple and no parameters.
    pub fn unit() -> Result<Space> {
        Take::take(context::with(isl_rs::Space::unit)?)
    }

    /// The space of sets with `dims` dimensions and no name.
    pub fn set(dims: usize) -> Result<Space> {
        Space::unit()?.add_unnamed_tuple(dims)
    }

    pub fn named_set(name: &str, dims: usize) -> Result<Space> {
        Space::unit()?.add_named_tuple(&Id::new(name)?, dims)
    }

    /// The space of relations from this space to `range`, without parameters.
    pub fn to(&self, range: &Space) -> Result<Space> {
        Take::take(self.drop_all_params()?.raw().map_from_domain_and_range(range.drop_all_params()?.raw())?)
    }

    pub fn tuple_name(&self, dim: Dim) -> Result<Option<String>> {
        if self.0.is_params()? || !self.0.has_tuple_name(dim)? {
            return Ok(None);
        }
        Ok(Some(self.0.get_tuple_name(dim)?.to_owned()))
    }

    pub fn dim_name(&self, dim: Dim, at: usize) -> Result<Option<String>> {
        if !self.has_dim_id(dim, at)? {
            return Ok(None);
        }
        Ok(Some(self.dim_id(dim, at)?.name()?))
    }
}

methods!(Space {
    fn add_named_tuple = add_named_tuple_id_ui(name: &Id, dims: usize) -> Space;
    fn add_param = add_param_id(name: &Id) -> Space;
    fn add_unnamed_tuple = add_unnamed_tuple_ui(dims: usize) -> Space;
    fn align_params(model: &Space) -> Space;
    fn dim(dim: Dim) -> usize;
    fn dim_id = get_dim_id(dim: Dim, at: usize) -> Id;
    fn domain() -> Space;
    fn drop_all_params() -> Space;
    fn has_dim_id(dim: Dim, at: usize) -> bool;
    fn has_equal_tuples(other: &Space) -> bool;
    fn is_wrapping() -> bool;
    fn map_from_set() -> Space;
    fn params() -> Space;
    fn range() -> Space;
    fn set_dim_id(dim: Dim, at: usize, name: &Id) -> Space;
    fn set_tuple_id(dim: Dim, name: &Id) -> Space;
    fn unwrap() -> Space;
    fn wrap() -> Space;
});
