//! What is known about an access whose subscripts are not all affine.

use scopc_isl::{Dim, Map, PwAff, Set, Space};

use super::affine::attempt;
use super::{Extractor, Result};
use crate::c::syntax::Expr;
use crate::{Extent, Reach, RefId, VarId};

/// The value of a subscript: an affine part, and perhaps one that is known only at run time.
#[derive(Clone)]
pub struct Partial {
    /// On the unnamed space of the statement's counters, as the bounds are.
    pub affine: PwAff,
    /// The least and the greatest value of the other part, if they are known.
    pub other: Option<Option<[PwAff; 2]>>,
}

impl Partial {
    pub fn exact(affine: PwAff) -> Partial {
        Partial { affine, other: None }
    }

    /// `self + factor * term`
    pub fn plus(&self, term: &Partial, factor: i64) -> Result<Partial> {
        let by = scopc_isl::Val::int(factor)?;
        let affine = &self.affine;
        let scaled = |[low, high]: &[PwAff; 2]| {
            let [low, high] = if factor < 0 { [high, low] } else { [low, high] };
            Result::Ok([low.scale(&by)?, high.scale(&by)?])
        };
        let other = match (&self.other, &term.other) {
            (own, None) => own.clone(),
            (Some(None), _) | (_, Some(None)) => Some(None),
            (None, Some(Some(bounds))) => Some(Some(scaled(bounds)?)),
            (Some(Some([low, high])), Some(Some(bounds))) => {
                let more = scaled(bounds)?;
                Some(Some([low.add(&more[0])?, high.add(&more[1])?]))
            }
        };
        Ok(Partial { affine: affine.add(&term.affine.scale(&by)?)?.coalesce()?, other })
    }

    /// The values that it takes in `domain`, as a set of one dimension.
    fn values(&self, domain: &Set) -> Result<Option<Set>> {
        let Some(other) = &self.other else {
            return Ok(Some(domain.apply(&Map::from_pw_aff(&self.affine)?)?));
        };
        let Some([low, high]) = other else { return Ok(None) };
        let up = Map::universe(&Space::set(1)?.map_from_set()?)?.order_le(Dim::In, 0, Dim::Out, 0)?;
        let from = Map::from_pw_aff(&self.affine.add(low)?)?.apply_range(&up)?;
        let to = Map::from_pw_aff(&self.affine.add(high)?)?.apply_range(&up.reverse()?)?;
        Ok(Some(domain.apply(&from.intersect(&to)?)?.coalesce()?))
    }
}

impl Extractor<'_> {
    /// The bounds that the normal form has found for `expr`, a part of a subscript of `variable`, if they can be of use.
    pub(super) fn range(
        &mut self,
        expr: &Expr,
        variable: VarId,
        space: &Space,
    ) -> Result<Option<[PwAff; 2]>> {
        let found = &self.variables[variable.0];
        let is_written = self.is_written(variable);
        let may_overlap = found
            .ty
            .shape()
            .0
            .first()
            .is_some_and(|length| found.ty.is_pointer() || **length == Extent::Unknown);
        let bounds =
            self.form.ranges.get(&std::ptr::from_ref(expr).addr()).filter(|_| may_overlap || is_written);
        let Some([low, high]) = bounds.copied() else { return Ok(None) };
        let everywhere = Set::universe(space)?;
        let mut both = Vec::new();
        for bound in [low, high] {
            both.push(attempt!(self.exactly(Self::affine, bound, &everywhere)));
        }
        Ok(both.try_into().ok())
    }

    fn is_written(&self, variable: VarId) -> bool {
        self.written.iter().any(|object| self.ids.get(object) == Some(&variable))
    }

    /// The elements that each of `instances` may touch through `subscripts`. A subscript counts only if the guard can test
    /// that those after it stay in their rows.
    pub(super) fn reach(
        &mut self,
        id: RefId,
        variable: VarId,
        subscripts: &[Partial],
        instances: &Set,
        is_flat: bool,
    ) -> Result<Map> {
        let domain = instances.reset_tuple_id()?;
        let found = self.variables[variable.0].clone();
        let mut values = Vec::new();
        for (dim, subscript) in subscripts.iter().enumerate() {
            let mut own = subscript.values(&domain)?;
            if let (false, 1.., Some(_), Some(all)) = (is_flat, dim, &subscript.other, &own) {
                let row = found.extent.project_out(Dim::Set, dim + 1, found.rank - dim - 1)?.project_out(
                    Dim::Set,
                    0,
                    dim,
                )?;
                let mut row = row.reset_tuple_id()?.lower_bound_val(Dim::Set, 0, &scopc_isl::Val::int(0)?)?;
                if let Some(Extent::Constant(length)) = found.ty.shape().0.get(dim) {
                    row = row.upper_bound_val(Dim::Set, 0, &scopc_isl::Val::int(i128::from(*length) - 1)?)?;
                }
                let may_fit = !all.params()?.is_subset(&all.subtract(&row)?.params()?)?;
                let is_of_use =
                    self.is_written(variable) && subscripts[..dim].iter().any(|outer| outer.other.is_none());
                own = own.filter(|_| may_fit && is_of_use);
            }
            values.push(own);
        }
        let mut relation = Map::from_domain(&domain)?;
        for (dim, subscript) in subscripts.iter().enumerate() {
            let is_known = subscript.other.is_none() && values[dim + 1..].iter().all(Option::is_some);
            relation = relation.flat_range_product(&match is_known {
                true => Map::from_pw_aff(&subscript.affine)?,
                false => Map::from_domain_and_range(&domain, &Set::universe(&Space::set(1)?)?)?,
            })?;
        }
        self.reaches.insert(id, Reach { values, is_stray: false });
        let name = |set: &Set| scopc_isl::Id::new(&set.tuple_name()?.unwrap_or_default());
        Ok(relation
            .set_tuple_id(Dim::In, &name(instances)?)?
            .set_tuple_id(Dim::Out, &name(&found.extent)?)?)
    }

    /// Notes that an access to a flat array of this `rank` may name any element, at an `offset`.
    pub(super) fn stray(&mut self, id: RefId, rank: usize, offset: Option<Set>) -> Result<()> {
        let zero = Set::universe(&Space::set(1)?)?.fix_val(Dim::Set, 0, &scopc_isl::Val::int(0)?)?;
        let first = offset.as_ref().map(|offset| zero.intersect_params(&offset.params()?)).transpose()?;
        let values = std::iter::repeat_n(first, rank - 1).chain([offset]).collect();
        self.reaches.insert(id, Reach { values, is_stray: true });
        Ok(())
    }
}
