//! Guesses the dimensions of a flat array from the products in its subscripts.

use super::terms::Term;
use super::{Extractor, Result};
use crate::c::gcd;
use crate::{BinaryOp, Linear, Span};

/// A smaller constant factor is taken for a stride, and not for the length of a row.
const SHORTEST_ROW: i64 = 16;

/// The distance between neighbours along one dimension: `scale * factors`.
#[derive(Clone, Default)]
pub struct Stride {
    pub scale: i64,
    pub factors: Vec<Linear>,
}

/// `all` without one of each of `some`, if it has them.
pub fn without(all: &[Linear], some: &[Linear]) -> Option<Vec<Linear>> {
    some.iter().try_fold(all.to_vec(), |mut rest, one| {
        rest.remove(rest.iter().position(|other| other == one)?);
        Some(rest)
    })
}

/// The distinct products of parameters in `terms`, shortest first.
fn products<'t>(terms: &[&'t Term]) -> Vec<&'t Vec<Linear>> {
    let mut all = Vec::from_iter(terms.iter().map(|term| &term.factors).filter(|all| !all.is_empty()));
    all.sort_by_key(|all| (all.len(), *all));
    all.dedup();
    all
}

fn with_scale<'t>(factors: &[Linear], terms: impl Iterator<Item = &'t &'t Term>) -> Stride {
    Stride { scale: terms.fold(0, |all, term| gcd(all, term.scale)).max(1), factors: factors.to_vec() }
}

/// The strides above 1 that the `moving` terms have, smallest first, if each divides the next.
pub fn nested(moving: &[&Term]) -> Option<Vec<Stride>> {
    let products = products(moving);
    if products.is_empty() {
        let mut scales =
            Vec::from_iter(moving.iter().map(|term| term.scale.abs()).filter(|scale| *scale >= SHORTEST_ROW));
        scales.sort();
        // `2 * i * N` is a step of two rows, and no dimension of its own.
        scales.dedup_by(|next, kept| *next % *kept == 0 && *next / *kept < SHORTEST_ROW);
        let is_chain = scales.windows(2).all(|pair| pair[1] % pair[0] == 0);
        return is_chain
            .then(|| scales.into_iter().map(|scale| Stride { scale, factors: Vec::new() }).collect());
    }
    let above = |product: &Vec<Linear>| {
        with_scale(product, moving.iter().filter(|term| term.factors.len() >= product.len()))
    };
    products
        .windows(2)
        .all(|pair| without(pair[1], pair[0]).is_some())
        .then(|| products.into_iter().map(above).collect())
}

/// `terms` with `i * (n + 1)` as `i * n + i`, where `row` is `n`.
pub fn along(terms: &[Term], row: &Linear) -> Option<Vec<Term>> {
    let mut all = Vec::new();
    for term in terms {
        match &term.factors[..] {
            [factor] if factor.terms == row.terms && factor != row && term.other.is_some() => {
                let scale = term.scale.checked_mul(factor.constant - row.constant)?;
                all.push(Term { factors: vec![row.clone()], ..term.clone() });
                all.push(Term { scale, factors: Vec::new(), ..term.clone() });
            }
            _ => all.push(term.clone()),
        }
    }
    Some(all)
}

/// A stride for each product in the `moving` terms, and for each in the `fixed` ones that is no multiple of those.
pub fn loose(moving: &[&Term], fixed: &[&Term]) -> Vec<Stride> {
    let each = |terms: &[&Term]| {
        let own =
            |product: &Vec<Linear>| with_scale(product, terms.iter().filter(|term| term.factors == *product));
        Vec::from_iter(products(terms).into_iter().map(own))
    };
    let first = each(moving);
    let mut others = fixed.to_vec();
    others.retain(|term| {
        !first.iter().any(|stride| stride.factors == term.factors && term.scale % stride.scale == 0)
    });
    [each(&others), first].concat()
}

/// The positions in `all` of those that may be the step of a window that slides over rows.
///
/// The length `w` of such a row is a stride, and so is `s * w`. That is no plane if `s` is a stride as well, or if
/// there is a second multiple of `w`. Which of `s` and `w` is the step does not show in the subscript.
pub fn steps(all: &[Stride]) -> impl Iterator<Item = usize> {
    let is_stride = |factors: &[Linear]| all.iter().any(|stride| stride.factors == factors);
    let is_row = move |row: &Stride| {
        let multiples = all.iter().filter_map(|stride| without(&stride.factors, &row.factors));
        let others = Vec::from_iter(multiples.filter(|rest| rest.len() == 1 && *rest != row.factors));
        row.factors.len() == 1 && (others.len() > 1 || others.iter().any(|other| is_stride(other)))
    };
    let has_other_row = move |at| all.iter().enumerate().any(|(other, row)| other != at && is_row(row));
    (0..all.len()).filter(move |at| all[*at].factors.len() == 1 && all[*at].scale == 1 && has_other_row(*at))
}

impl Extractor<'_> {
    /// `scale * factors` as a sum of parameters. A product of several is a parameter of its own.
    pub(super) fn multiplied(
        &mut self,
        scale: i64,
        factors: &[Linear],
        span: Span,
    ) -> Result<Option<Linear>> {
        let Ok(by) = i32::try_from(scale).map(i64::from) else { return Ok(None) };
        let one = match factors {
            [] => Linear { terms: Vec::new(), constant: 1 },
            [only] => only.clone(),
            _ => {
                let mut sums = Vec::new();
                for factor in factors {
                    let mut sum = self.scopes.integer(factor.constant, span);
                    for (id, scale) in &factor.terms {
                        let object =
                            *self.ids.iter().find(|one| one.1 == id).expect("each variable has an object").0;
                        let name = self.scopes.named(object, span);
                        let term = self.scopes.wide(self.scopes.integer(*scale, span), BinaryOp::Mul, name);
                        let is_plain = factor.constant == 0 && factor.terms == [(*id, 1)];
                        sum = if is_plain { name } else { self.scopes.wide(term, BinaryOp::Add, sum) };
                    }
                    sums.push(sum);
                }
                let object = self.scopes.product(&sums);
                self.parameter(object, &scopc_isl::Space::set(0)?, span)?;
                Linear { terms: vec![(self.ids[&object], 1)], constant: 0 }
            }
        };
        Ok(Some(Linear {
            terms: one.terms.iter().map(|(id, factor)| (*id, factor * by)).collect(),
            constant: one.constant * by,
        }))
    }
}
