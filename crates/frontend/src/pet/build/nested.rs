//! Data that an affine expression depends on.
//!
//! While the expression is being built, each piece of data is an isl parameter. Then it becomes a
//! dimension after the counters.

use scopc_isl::{Dim, Id, MultiAff, MultiPwAff, PwAff, Result, Set, Space};

use crate::pet::access::{Dependent, merge, with_values};
use crate::pet::{Access, Expr};

#[derive(Clone, Default)]
pub struct Nested {
    pub arguments: Vec<Expr>,
}

/// No C identifier has this form.
fn parameter(at: usize) -> String {
    format!("#{at}")
}

impl Nested {
    /// The value of `expr`, on `space`.
    pub fn value(&mut self, expr: &Expr, space: &Space) -> Result<PwAff> {
        PwAff::parameter(space, &parameter(merge(&mut self.arguments, expr)?))
    }

    /// With the arguments in the order that they have in `space`.
    pub fn sorted(self, space: &Space) -> Result<Nested> {
        let names = (0..space.dim(Dim::Param)?)
            .map(|at| space.dim_name(Dim::Param, at))
            .collect::<Result<Vec<_>>>()?;
        let mut all = Vec::from_iter(self.arguments.into_iter().enumerate());
        all.sort_by_key(|(at, _)| names.iter().position(|name| *name == Some(parameter(*at))));
        Ok(Nested { arguments: all.into_iter().map(|one| one.1).collect() })
    }

    fn parameters(&self) -> Result<Space> {
        (0..self.arguments.len()).try_fold(Space::unit()?, |all, at| all.add_param(&Id::new(&parameter(at))?))
    }

    pub fn set(&self, set: &Set) -> Result<Dependent<Set>> {
        let depth = set.dim(Dim::Set)?;
        let count = self.arguments.len();
        if count == 0 {
            return Ok(set.clone().into());
        }
        let value =
            set.align_params(&self.parameters()?)?.move_dims(Dim::Set, depth, Dim::Param, 0, count)?;
        Ok(Dependent { arguments: self.arguments.clone(), value })
    }

    /// Where `set` holds for some data.
    pub fn possible(&self, set: &Set) -> Result<Set> {
        self.set(set)?.possible()
    }

    /// A read of the element of `range` at `subscripts`, which are functions on `counters`.
    pub fn access(self, counters: &Space, range: &Space, mut subscripts: Vec<PwAff>) -> Result<Access> {
        let depth = counters.dim(Dim::Set)?;
        let count = self.arguments.len();
        let domain = with_values(counters, count)?;
        if count > 0 {
            let parameters = self.parameters()?;
            let flatten = MultiAff::prefix(&domain, &Space::set(depth + count)?)?;
            for subscript in &mut subscripts {
                let flat =
                    subscript.align_params(&parameters)?.move_dims(Dim::In, depth, Dim::Param, 0, count)?;
                *subscript = flat.pullback(&flatten)?;
            }
        }
        Ok(Access {
            arguments: self.arguments,
            ..Access::reading(MultiPwAff::from_parts(&domain, range, &subscripts)?)?
        })
    }
}
