//! Gives flat arrays their dimensions back, so that `a[i * n + j]` is modelled as `a[i][j]`.
//!
//! Any way to split a subscript names the right element. The guard tests that different subscripts
//! name different elements, so the guesses here decide only whether that test can pass.

use std::collections::{BTreeMap, HashMap};

use scopc_isl::{Dim, Map, MultiPwAff, PwAff, Set, Space, Val};

use super::terms::{Sum, Term};
use super::{Extractor, Result};
use crate::{Access, Expr, ExprKind, Layout, Linear, Scalar, Span, Subscript, VarId};

/// A smaller constant factor is taken for a stride, and not for the length of a row.
const SHORTEST_ROW: i64 = 16;

/// Guesses take every parameter to be at least this.
const LARGE: i64 = 8;

const MOST_DIMENSIONS: usize = 8;

/// The distance between neighbours along one dimension: `scale * factors`.
#[derive(Clone, Default)]
struct Stride {
    scale: i64,
    factors: Vec<Linear>,
}

/// `all` without one of each of `some`, if it has them.
fn without(all: &[Linear], some: &[Linear]) -> Option<Vec<Linear>> {
    some.iter().try_fold(all.to_vec(), |mut rest, one| {
        rest.remove(rest.iter().position(|other| other == one)?);
        Some(rest)
    })
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// The strides above 1 that `terms` have, smallest first, if each divides the next.
fn strides(terms: &[&Term]) -> Option<Vec<Stride>> {
    let mut products = Vec::from_iter(terms.iter().map(|term| &term.factors).filter(|all| !all.is_empty()));
    products.sort_by_key(|all| all.len());
    if products.is_empty() {
        let mut scales =
            Vec::from_iter(terms.iter().map(|term| term.scale.abs()).filter(|scale| *scale >= SHORTEST_ROW));
        scales.sort();
        // `2 * i * N` is a step of two rows, and no dimension of its own.
        scales.dedup_by(|next, kept| *next % *kept == 0 && *next / *kept < SHORTEST_ROW);
        let is_chain = scales.windows(2).all(|pair| pair[1] % pair[0] == 0);
        return is_chain
            .then(|| scales.into_iter().map(|scale| Stride { scale, factors: Vec::new() }).collect());
    }
    let (mut found, mut factors) = (Vec::new(), Vec::new());
    for product in products {
        for next in without(product, &factors)? {
            factors.push(next);
            let above = terms.iter().filter(|term| term.factors.len() >= factors.len());
            found.push(Stride {
                scale: above.fold(0, |all, term| gcd(all, term.scale)).max(1),
                factors: factors.clone(),
            });
        }
    }
    Some(found)
}

/// The ratio of each of `strides` to the one before.
fn pitches(strides: &[Stride]) -> Option<Vec<Linear>> {
    let ratio = |pair: &[Stride]| {
        let by = i64::from(i32::try_from(pair[1].scale / pair[0].scale).ok()?);
        let one = pair[1].factors.last().cloned().unwrap_or(Linear { terms: Vec::new(), constant: 1 });
        Some(Linear {
            terms: one.terms.iter().map(|(id, factor)| (*id, factor * by)).collect(),
            constant: one.constant * by,
        })
    };
    strides.windows(2).map(ratio).collect()
}

/// The parameters at which `subscript` stays in a row of length `pitch` throughout `domain`.
fn in_row(subscript: &PwAff, pitch: &PwAff, domain: &Set) -> Result<Set> {
    let inside = subscript.nonneg_set()?.intersect(&subscript.lt_set(pitch)?)?;
    let mut large = domain.params()?.subtract(&domain.subtract(&inside)?.params()?)?;
    for at in 0..large.dim(Dim::Param)? {
        large = large.lower_bound_val(Dim::Param, at, &Val::int(LARGE)?)?;
    }
    Ok(large)
}

impl Extractor<'_> {
    pub(super) fn reshape_flat_arrays(&mut self) -> Result<()> {
        let mut sums: BTreeMap<VarId, Vec<Sum>> = BTreeMap::new();
        for sum in self.flat.take().unwrap_or_default() {
            sums.entry(sum.variable).or_default().push(sum);
        }
        sums.into_iter().try_for_each(|(id, sums)| self.reshape(id, &sums).map(drop))
    }

    fn reshape(&mut self, id: VarId, sums: &[Sum]) -> Result<Option<()>> {
        let moving =
            Vec::from_iter(sums.iter().flat_map(|sum| &sum.terms).filter(|term| term.other.is_some()));
        let Some(above) = strides(&moving).filter(|all| (1..MOST_DIMENSIONS).contains(&all.len())) else {
            return Ok(None);
        };
        let strides = [vec![Stride { scale: 1, factors: Vec::new() }], above].concat();
        let Some(mut pitches) = pitches(&strides) else { return Ok(None) };

        // From the innermost dimension outwards.
        let mut split = HashMap::new();
        for sum in sums {
            split.extend(self.split_sum(sum, &strides, &pitches)?.map(|parts| (sum.reference, parts)));
        }
        let accesses =
            || self.statements.iter().flat_map(|one| one.body.accesses()).filter(|one| one.0.variable == id);
        if accesses().any(|(access, _)| access.kind.writes()) {
            for sum in self.strays(sums, &split, &pitches[0])? {
                split.remove(&sum.reference);
            }
        }
        // An affine subscript is worth more than rows of constant length.
        let is_lost = |(access, _): (&Access, Span)| {
            !access.subscripts.is_empty() && access.index.is_some() && !split.contains_key(&access.id)
        };
        if strides[1].factors.is_empty() && accesses().any(is_lost) {
            return Ok(None);
        }

        pitches.reverse();
        let space = Space::named_set(&self.variables[id.0].tuple, strides.len())?;
        let mut extent = Set::universe(&space)?;
        for (at, pitch) in pitches.iter().enumerate() {
            let subscript = PwAff::variable(&space, at + 1)?;
            extent = extent
                .intersect(&subscript.nonneg_set()?)?
                .intersect(&subscript.lt_set(&pitch.function(&self.variables, &space)?)?)?;
        }
        let variable = &mut self.variables[id.0];
        (variable.rank, variable.extent) = (strides.len(), extent);
        variable.layout = Layout::Flat { pitches, wraps: sums.iter().any(|sum| sum.wraps) };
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

    /// The subscript that `sum` has along each of `strides`.
    fn split_sum(&self, sum: &Sum, strides: &[Stride], pitches: &[Linear]) -> Result<Option<Vec<PwAff>>> {
        let (domain, space) = (&sum.instances.domain, sum.instances.domain.space()?);
        let mut parts = vec![PwAff::constant(&space, 0)?; strides.len()];
        for term in &sum.terms {
            let mut scale = term.scale;
            for (stride, part) in strides.iter().zip(&mut parts).rev() {
                let value = match (without(&term.factors, &stride.factors).as_deref(), &term.other) {
                    (Some([]), None) => PwAff::constant(&space, 1)?,
                    _ if scale % stride.scale != 0 => continue,
                    (Some([]), Some(other)) => other.clone(),
                    (Some([factor]), None) => factor.function(&self.variables, &space)?,
                    _ => continue,
                };
                *part = part.add(&value.scale(&Val::int(scale / stride.scale)?)?)?;
                scale %= stride.scale;
            }
            if scale != 0 {
                return Ok(None);
            }
        }
        // Whole rows move outwards, as the last `n` in `i * n + j + n` does.
        for (at, pitch) in pitches.iter().enumerate() {
            let pitch = pitch.function(&self.variables, &space)?;
            for rows in [0, 1, -1, 2, -2, 3, -3] {
                let rest = parts[at].sub(&pitch.scale(&Val::int(rows)?)?)?;
                if !in_row(&rest, &pitch, domain)?.is_empty()? {
                    (parts[at], parts[at + 1]) = (rest, parts[at + 1].add(&PwAff::constant(&space, rows)?)?);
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
        split: &HashMap<crate::RefId, Vec<PwAff>>,
        pitch: &Linear,
    ) -> Result<Vec<&'s Sum>> {
        let (mut usual, mut doubtful) = (self.context.clone(), Vec::new());
        for sum in sums {
            let Some(parts) = split.get(&sum.reference) else { continue };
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
        parts: Option<(&Vec<PwAff>, &Sum)>,
        elements: &Space,
        span: Span,
    ) -> Result<()> {
        let domain = access.relation.domain()?;
        if let Some((parts, Sum { instances, .. })) = parts {
            let named = |part: &PwAff| {
                part.gist(&instances.domain)?.coalesce()?.set_tuple_id(Dim::In, &instances.statement)
            };
            let parts = parts.iter().rev().map(named).collect::<scopc_isl::Result<Vec<_>>>()?;
            let index = MultiPwAff::from_parts(&domain.space()?, elements, &parts)?;
            access.relation = Map::from_multi_pw_aff(&index)?.intersect_domain(&domain)?;
            (access.index, access.certain) = (Some(index), instances.certain);
            access.subscripts = parts.into_iter().map(Subscript::Affine).collect();
            return Ok(());
        }
        access.relation = Map::from_domain_and_range(&domain, &Set::universe(elements)?)?;
        // A kill has no subscripts.
        let Some(only) = access.subscripts.pop() else { return Ok(()) };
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
