//! Gives flat arrays their dimensions back, so that `a[i * n + j]` is modelled as `a[i][j]`.
//!
//! Any way to split a subscript names the right element. The guard tests that different subscripts
//! name different elements, so the guesses here decide only whether that test can pass.

use std::collections::{BTreeMap, HashMap};

use scopc_isl::{Dim, Map, MultiPwAff, PwAff, Set, Space, Val};

use super::affine::attempt;
use super::reach::Partial;
use super::strides::{self, Stride, without};
use super::terms::{Sum, Term};
use super::{Extractor, Result};
use crate::{Access, Expr, ExprKind, Layout, Linear, Scalar, Span, Subscript, VarId};

/// Guesses take every parameter to be at least this.
const LARGE: i64 = 8;

const MOST_DIMENSIONS: usize = 8;

/// The parameters at which `subscript` stays in a row of length `pitch` throughout `domain`.
fn in_row(subscript: &PwAff, pitch: &PwAff, domain: &Set) -> Result<Set> {
    let inside = subscript.nonneg_set()?.intersect(&subscript.lt_set(pitch)?)?;
    let mut large = domain.params()?.subtract(&domain.subtract(&inside)?.params()?)?;
    for at in 0..large.dim(Dim::Param)? {
        large = large.lower_bound_val(Dim::Param, at, &Val::int(LARGE)?)?;
    }
    Ok(large)
}

/// A step of `n + 1` beside steps of `n` goes along a diagonal. The simplest such length is taken for that of a row.
fn without_diagonals(mut sums: Vec<Sum>) -> Vec<Sum> {
    let moving = sums.iter().flat_map(|sum| &sum.terms).filter(|term| term.other.is_some());
    let lengths = moving.filter(|term| term.factors.len() == 1).map(|term| &term.factors[0]);
    let Some(row) = lengths.min_by_key(|length| length.constant.abs()).cloned() else { return sums };
    for sum in &mut sums {
        sum.terms = strides::along(&sum.terms, &row).unwrap_or_else(|| sum.terms.clone());
    }
    sums
}

impl Extractor<'_> {
    pub(super) fn reshape_flat_arrays(&mut self) -> Result<()> {
        let mut sums: BTreeMap<VarId, Vec<Sum>> = BTreeMap::new();
        for sum in self.flat.take().unwrap_or_default() {
            sums.entry(sum.variable).or_default().push(sum);
        }
        sums.retain(|id, _| !self.handed.iter().any(|object| self.ids.get(object) == Some(id)));
        sums.into_iter().try_for_each(|(id, sums)| self.reshape(id, &without_diagonals(sums)).map(drop))
    }

    fn reshape(&mut self, id: VarId, sums: &[Sum]) -> Result<Option<()>> {
        let (moving, fixed): (Vec<_>, Vec<_>) =
            sums.iter().flat_map(|sum| &sum.terms).partition(|term| term.other.is_some());
        let accesses = self
            .statements
            .iter()
            .flat_map(|statement| statement.body.accesses())
            .filter(|one| one.0.variable == id);
        let accesses = Vec::from_iter(accesses.map(|(access, _)| access.clone()));
        let is_written = accesses.iter().any(|access| access.kind.writes());
        let span = self.variables[id.0].span;
        let (above, is_nested) = match strides::nested(&moving) {
            Some(above) => (above, true),
            None if self.form.is_for_device => return Ok(None),
            None => (strides::loose(&moving, if is_written { &fixed } else { &[] }), false),
        };
        if !(1..MOST_DIMENSIONS).contains(&above.len()) || self.variables[id.0].layout == Layout::Table {
            return Ok(None);
        }
        // From the innermost dimension outwards: each stride, or its ratio to the one before.
        let strides = [vec![Stride { scale: 1, factors: Vec::new() }], above].concat();
        let mut lengths = Vec::new();
        for pair in strides.windows(2) {
            let inner = if is_nested { &pair[0] } else { &strides[0] };
            let factors = without(&pair[1].factors, &inner.factors).expect("each stride divides the next");
            lengths.push(attempt!(self.multiplied(pair[1].scale / inner.scale, &factors, span)));
        }
        let pitches = if is_nested { &lengths[..] } else { &[] };
        let mut split = HashMap::new();
        for sum in sums {
            split.extend(self.split_sum(sum, &strides, pitches)?.map(|parts| (sum.reference, parts)));
        }
        if is_written && is_nested {
            for sum in self.strays(sums, &split, &pitches[0])? {
                split.remove(&sum.reference);
            }
        }
        // A device tests a subscript from data against the declared length.
        let is_from_data = |access: &Access| access.index.is_none() && access.kind != crate::AccessKind::Kill;
        if self.form.is_for_device
            && accesses.iter().any(is_from_data)
            && self.variables[id.0].extent.is_bounded()?
        {
            return Ok(None);
        }
        // An affine subscript is worth more than rows of constant length.
        let is_lost = |access: &Access| {
            !access.subscripts.is_empty() && access.index.is_some() && !split.contains_key(&access.id)
        };
        if strides[1].factors.is_empty() && accesses.iter().any(is_lost) {
            return Ok(None);
        }
        lengths.reverse();
        let space = Space::named_set(&self.variables[id.0].tuple, strides.len())?;
        let mut extent = Set::universe(&space)?;
        let wraps = sums.iter().any(|sum| sum.wraps);
        for (at, pitch) in lengths.iter().enumerate().filter(|_| is_nested) {
            let subscript = PwAff::variable(&space, at + 1)?;
            extent = extent
                .intersect(&subscript.nonneg_set()?)?
                .intersect(&subscript.lt_set(&pitch.function(&self.variables, &space)?)?)?;
        }
        let variable = &mut self.variables[id.0];
        (variable.rank, variable.extent) = (strides.len(), extent);
        variable.layout = if is_nested {
            Layout::Flat { pitches: lengths, wraps }
        } else {
            let steps = strides::steps(&strides).map(|at| lengths.len() - at).collect();
            Layout::Strided { strides: lengths, wraps, steps }
        };
        let mut statements = std::mem::take(&mut self.statements);
        let mut result = Ok(());
        for statement in &mut statements {
            statement.body.rewrite(&mut |expr| {
                if let ExprKind::Access(access) = &mut expr.kind
                    && access.variable == id
                    && result.is_ok()
                {
                    let parts = split.get(&access.id).zip(sums.iter().find(|sum| sum.reference == access.id));
                    result = self.reshape_access(access, parts, &space, expr.span);
                }
            });
        }
        self.statements = statements;
        result.map(Some)
    }

    /// The subscript that `sum` has along each of `strides`. There are `pitches` if each of those divides the next.
    fn split_sum(
        &mut self,
        sum: &Sum,
        strides: &[Stride],
        pitches: &[Linear],
    ) -> Result<Option<Vec<Partial>>> {
        let domain = &sum.instances.domain;
        let space = sum.instances.domain.space()?;
        let mut parts = vec![Partial::exact(PwAff::constant(&space, 0)?); strides.len()];
        for Term { scale, factors, other } in &sum.terms {
            let mut scale = *scale;
            for (at, (stride, part)) in strides.iter().zip(&mut parts).enumerate().rev() {
                let value = match (without(factors, &stride.factors).as_deref(), other) {
                    _ if scale == 0 => break,
                    (Some([]), None) if !pitches.is_empty() => Partial::exact(PwAff::constant(&space, 1)?),
                    _ if scale % stride.scale != 0 => continue,
                    (Some([]), Some(other)) => other.clone(),
                    (Some(rest), None) if rest.is_empty() || at == 0 || !pitches.is_empty() => {
                        let factor = attempt!(self.multiplied(1, rest, self.variables[sum.variable.0].span));
                        Partial::exact(factor.function(&self.variables, &space)?)
                    }
                    _ => continue,
                };
                *part = part.plus(&value, scale / stride.scale)?;
                scale %= stride.scale;
            }
            if scale != 0 {
                return Ok(None);
            }
        }
        if parts[..parts.len() - 1].iter().any(|part| matches!(part.other, Some(None))) {
            return Ok(None);
        }
        // Whole rows move outwards, as the last `n` in `i * n + j + n` does.
        for (at, pitch) in pitches.iter().enumerate() {
            let pitch = pitch.function(&self.variables, &space)?;
            for rows in
                [0, 1, -1, 2, -2, 3, -3].into_iter().filter(|_| parts[at].other.is_none()).collect::<Vec<_>>()
            {
                let rest = parts[at].affine.sub(&pitch.scale(&Val::int(rows)?)?)?;
                if !in_row(&rest, &pitch, domain)?.is_empty()? {
                    (parts[at].affine, parts[at + 1].affine) =
                        (rest, parts[at + 1].affine.add(&PwAff::constant(&space, rows)?)?);
                    break;
                }
            }
        }
        Ok(Some(parts))
    }

    /// The subscripts that name no row, and may run through several when the others stay in theirs.
    fn strays<'s>(
        &self,
        sums: &'s [Sum],
        split: &HashMap<crate::RefId, Vec<Partial>>,
        pitch: &Linear,
    ) -> Result<Vec<&'s Sum>> {
        let mut usual = self.context.clone();
        let mut doubtful = Vec::new();
        for sum in sums {
            let Some(parts) =
                split.get(&sum.reference).filter(|parts| parts.iter().all(|part| part.other.is_none()))
            else {
                continue;
            };
            let parts = Vec::from_iter(parts.iter().map(|part| part.affine.clone()));
            let domain = &sum.instances.domain;
            let fits = in_row(&parts[0], &pitch.function(&self.variables, &domain.space()?)?, domain)?;
            let mut is_rowless = parts[0].involves_dims(Dim::In, 0, domain.dim(Dim::Set)?)?;
            for part in &parts[1..] {
                is_rowless &= part.as_constant()? == Some(0);
            }
            match is_rowless {
                true => doubtful.push((sum, fits)),
                false if !fits.is_empty()? => usual = usual.intersect(&fits)?.coalesce()?,
                false => {}
            }
        }
        let mut strays = Vec::new();
        for (sum, fits) in doubtful {
            let mut runs = usual.intersect(&sum.instances.domain.params()?)?;
            for at in 0..runs.dim(Dim::Param)? {
                runs = runs.lower_bound_val(Dim::Param, at, &Val::int(LARGE)?)?;
            }
            strays.extend((!runs.is_subset(&fits)?).then_some(sum));
        }
        Ok(strays)
    }

    /// Gives `access` the subscripts in `parts`, or else says that it may reach any of `elements`.
    fn reshape_access(
        &mut self,
        access: &mut Access,
        parts: Option<(&Vec<Partial>, &Sum)>,
        elements: &Space,
        span: Span,
    ) -> Result<()> {
        let domain = access.relation.domain()?;
        if let Some((parts, Sum { instances, .. })) =
            parts.filter(|(parts, _)| parts.iter().all(|part| part.other.is_none()))
        {
            self.reaches.remove(&access.id);
            let named = |part: &Partial| {
                part.affine.gist(&instances.domain)?.coalesce()?.set_tuple_id(Dim::In, &instances.statement)
            };
            let parts = parts.iter().rev().map(named).collect::<scopc_isl::Result<Vec<_>>>()?;
            let index = MultiPwAff::from_parts(&domain.space()?, elements, &parts)?;
            access.relation = Map::from_multi_pw_aff(&index)?.intersect_domain(&domain)?;
            (access.index, access.certain) = (Some(index), instances.certain);
            access.subscripts = parts.into_iter().map(Subscript::Affine).collect();
            return Ok(());
        }
        let offsets = match access.index {
            Some(_) if !access.subscripts.is_empty() => Some(access.relation.range()?.reset_tuple_id()?),
            _ => self.reaches.get(&access.id).and_then(|reach| reach.values[0].clone()),
        };
        access.relation = Map::from_domain_and_range(&domain, &Set::universe(elements)?)?;
        // A kill has no subscripts.
        let Some(only) = access.subscripts.pop() else { return Ok(()) };
        match parts {
            Some((parts, _)) => {
                let parts = Vec::from_iter(parts.iter().rev().cloned());
                access.relation = self.reach(access.id, access.variable, &parts, &domain, true)?;
            }
            None => self.stray(access.id, elements.dim(Dim::Set)?, offsets)?,
        }
        let dynamic = |kind| Subscript::Dynamic(Expr { kind, ty: Scalar::Long.into(), span });
        let zero = dynamic(ExprKind::Integer { value: Some(0), spelling: "0".into() });
        access.subscripts = vec![zero; elements.dim(Dim::Set)? - 1];
        access.subscripts.push(match only {
            Subscript::Affine(value) => dynamic(ExprKind::Affine(self.reference(), value)),
            only => only,
        });
        (access.index, access.certain) = (None, false);
        Ok(())
    }
}
