//! Takes a subscript apart into a sum of products, such as `i * n` and `j`.

use scopc_isl::{Dim, PwAff, Set};

use super::affine::attempt;
use super::body::Instances;
use super::reach::Partial;
use super::{Extractor, Result};
use crate::c::evaluate;
use crate::c::normal::keeps_value;
use crate::c::syntax::{Expr, ExprKind};
use crate::{BinaryOp, Linear, RefId, Scalar, Subscript, UnaryOp, VarId};

/// Multiplying sums out can give very many terms.
const MOST_TERMS: usize = 32;

/// `scale * factors * other`
#[derive(Clone)]
pub struct Term {
    pub scale: i64,
    /// Sorted.
    pub factors: Vec<Linear>,
    /// The one factor that is not a sum of parameters.
    pub other: Option<Partial>,
}

/// The subscript of an array that has one.
pub struct Sum {
    pub reference: RefId,
    pub variable: VarId,
    pub terms: Vec<Term>,
    pub instances: Instances,
    /// Whether it is computed in `unsigned`, or cut to an `int`.
    pub wraps: bool,
}

impl Term {
    fn constant(scale: i64) -> Term {
        Term { scale, factors: Vec::new(), other: None }
    }

    fn is_dynamic(&self) -> bool {
        self.other.as_ref().is_some_and(|other| other.other.is_some())
    }

    fn times(&self, by: &Term) -> Option<Term> {
        let mut factors = [&self.factors[..], &by.factors].concat();
        factors.sort();
        let other = match (&self.other, &by.other) {
            (Some(_), Some(_)) => return None,
            (a, b) => a.as_ref().or(b.as_ref()).cloned(),
        };
        Some(Term {
            scale: self.scale.checked_mul(by.scale).filter(|scale| *scale != i64::MIN)?,
            factors,
            other,
        })
    }
}

fn product(a: &[Term], b: &[Term]) -> Option<Vec<Term>> {
    let pairs =
        (a.len() * b.len() <= MOST_TERMS).then_some(a)?.iter().flat_map(|a| b.iter().map(|b| a.times(b)));
    pairs.collect()
}

fn has_product(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Binary(BinaryOp::Mul, ..)) || expr.operands().into_iter().any(has_product)
}

/// Whether a wider or unsigned product is converted to an `int` in the sum `expr`.
fn is_cut(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Cast(a, _) | ExprKind::Convert(a) if a.ty.integer().is_some() => {
            expr.ty == Scalar::Int.into() && !keeps_value(expr, a) && has_product(a) || is_cut(a)
        }
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => is_cut(a) || is_cut(b),
        _ => false,
    }
}

/// The array, and whether only the low 32 bits of its subscript count.
type Use = (VarId, bool);

impl Extractor<'_> {
    /// Keeps the terms of `written`, which has been modelled as `subscript`, if it has any.
    pub(super) fn note_sum(
        &mut self,
        reference: RefId,
        variable: VarId,
        written: &Expr,
        subscript: &Subscript,
        instances: &Instances,
    ) -> Result<()> {
        if self.flat.is_none() {
            return Ok(());
        }
        let assumed = self.assumptions.len();
        let is_affine = matches!(subscript, Subscript::Affine(_));
        let is_cut = !is_affine && written.ty == Scalar::Int.into() && is_cut(written);
        let mut terms = self.terms(written, (variable, is_cut), &instances.domain)?;
        if is_cut && terms.iter().flatten().any(Term::is_dynamic) {
            self.assumptions.truncate(assumed);
            terms = self.terms(written, (variable, false), &instances.domain)?;
        }
        if terms.is_none() || is_affine {
            self.assumptions.truncate(assumed);
        }
        let wraps = is_cut || !is_affine && written.ty == Scalar::UnsignedInt.into();
        let sum = terms.map(|terms| Sum { reference, variable, terms, instances: instances.clone(), wraps });
        self.flat.get_or_insert_default().extend(sum);
        Ok(())
    }

    /// A part that is no sum of such products is one factor, which is known only at run time.
    fn terms(&mut self, expr: &Expr, array: Use, domain: &Set) -> Result<Option<Vec<Term>>> {
        let assumed = self.assumptions.len();
        if let Some(terms) = self.parts(expr, array, domain)? {
            return Ok(Some(terms));
        }
        self.assumptions.truncate(assumed);
        let space = domain.space()?;
        let other =
            Partial { affine: PwAff::constant(&space, 0)?, other: Some(self.range(expr, array.0, &space)?) };
        Ok((!self.form.is_for_device).then(|| vec![Term { other: Some(other), ..Term::constant(1) }]))
    }

    /// `terms` where `holds`, and 0 elsewhere.
    fn only_where(terms: Vec<Term>, holds: &Set) -> Result<Option<Vec<Term>>> {
        let space = holds.space()?;
        let mut all = Vec::new();
        let zero = PwAff::constant(&space, 0)?.intersect_domain(&holds.complement()?)?;
        for term in terms {
            let value = match term.other {
                Some(Partial { other: Some(_), .. }) => return Ok(None),
                Some(other) => other.affine,
                None => PwAff::constant(&space, 1)?,
            };
            all.push(Term {
                other: Some(Partial::exact(value.intersect_domain(holds)?.union_add(&zero)?)),
                ..term
            });
        }
        Ok(Some(all))
    }

    fn parts(&mut self, expr: &Expr, array: Use, domain: &Set) -> Result<Option<Vec<Term>>> {
        let minus = [Term::constant(-1)];
        if let Some(value) = evaluate(expr) {
            return Ok(i64::try_from(value).ok().map(|value| vec![Term::constant(value)]));
        }
        let terms = |this: &mut Self, operand| this.terms(operand, array, domain);
        if let ExprKind::Binary(BinaryOp::Mul, a, b) = expr.kind {
            return Ok(product(&attempt!(terms(self, a)), &attempt!(terms(self, b))));
        }
        let whole = self.exactly(Self::affine, expr, domain)?;
        if let Some(linear) = whole.as_ref().map(|whole| self.linear(whole)).transpose()?.flatten() {
            let term = if linear.terms.is_empty() {
                Term::constant(linear.constant)
            } else {
                Term { factors: vec![linear], ..Term::constant(1) }
            };
            return Ok(Some(vec![term]));
        }
        let parts = match expr.kind {
            _ if !has_product(expr) && whole.is_some() => None,
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if a.ty.integer().is_some() => {
                let a = attempt!(terms(self, a));
                let b = attempt!(terms(self, b));
                if op == BinaryOp::Add { Some(b) } else { product(&b, &minus) }.map(|b| [a, b].concat())
            }
            ExprKind::Unary(UnaryOp::Minus, a) => product(&attempt!(terms(self, a)), &minus),
            // Nothing is cut off, and the operand has not wrapped around at a smaller size.
            ExprKind::Cast(a, _) | ExprKind::Convert(a)
                if let Some((from, to)) = a.ty.integer().zip(expr.ty.integer())
                    && ((from.size() == 8 || from == Scalar::Int)
                        && (to.size() >= from.size() || keeps_value(expr, a))
                        || array.1 && from.size().min(to.size()) >= 4) =>
            {
                terms(self, a)?
            }
            ExprKind::Conditional(test, a, b)
                if let Some(holds) = self.exactly(Self::condition, test, domain)? =>
            {
                let mut all = Vec::new();
                for (side, holds) in [(a, holds.clone()), (b, holds.complement()?)] {
                    let own = attempt!(self.terms(side, array, &domain.intersect(&holds)?));
                    all.extend(attempt!(Self::only_where(own, &holds)));
                }
                Some(all)
            }
            _ => None,
        };
        // Bounds on a part say nothing about a sum that wraps around.
        let parts =
            parts.filter(|all| expr.ty != Scalar::UnsignedInt.into() || !all.iter().any(Term::is_dynamic));
        Ok(parts
            .or(whole.map(|whole| vec![Term { other: Some(Partial::exact(whole)), ..Term::constant(1) }])))
    }

    fn linear(&self, function: &PwAff) -> Result<Option<Linear>> {
        let aff = attempt!(function.only_piece());
        if aff.involves_locals()? || function.involves_dims(Dim::In, 0, function.dim(Dim::In)?)? {
            return Ok(None);
        }
        let mut linear = Linear { terms: Vec::new(), constant: attempt!(aff.constant()?.to_i64()) };
        for at in 0..aff.dim(Dim::Param)? {
            let name = function.domain_space()?.dim_name(Dim::Param, at)?;
            let factor = attempt!(aff.coefficient(Dim::Param, at)?.to_i64());
            let id = self.variables.iter().position(|variable| Some(&variable.tuple) == name.as_ref());
            linear.terms.extend(id.filter(|_| factor != 0).map(|id| (VarId(id), factor)));
        }
        linear.terms.sort();
        let is_modest = linear
            .terms
            .iter()
            .map(|term| term.1)
            .chain([linear.constant])
            .all(|part| i32::try_from(part).is_ok());
        Ok(is_modest.then_some(linear))
    }
}
