//! Takes a subscript apart into a sum of products, such as `i * n` and `j`.

use scopc_isl::{Dim, PwAff, Set};

use super::affine::attempt;
use super::body::Instances;
use super::{Extractor, Result};
use crate::c::evaluate;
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
    pub other: Option<PwAff>,
}

/// The subscript of an array that has one.
pub struct Sum {
    pub reference: RefId,
    pub variable: VarId,
    pub terms: Vec<Term>,
    pub instances: Instances,
    /// Whether it is computed in `unsigned`.
    pub wraps: bool,
}

impl Term {
    fn constant(scale: i64) -> Term {
        Term { scale, factors: Vec::new(), other: None }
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
        let terms = self.terms(written, &instances.domain)?;
        let is_affine = matches!(subscript, Subscript::Affine(_));
        if terms.is_none() || is_affine {
            self.assumptions.truncate(assumed);
        }
        let wraps = !is_affine && written.ty == Scalar::UnsignedInt.into();
        let sum = terms.map(|terms| Sum { reference, variable, terms, instances: instances.clone(), wraps });
        self.flat.get_or_insert_default().extend(sum);
        Ok(())
    }

    fn terms(&mut self, expr: &Expr, domain: &Set) -> Result<Option<Vec<Term>>> {
        let minus = [Term::constant(-1)];
        if let Some(value) = evaluate(expr) {
            return Ok(i64::try_from(value).ok().map(|value| vec![Term::constant(value)]));
        }
        if let ExprKind::Binary(BinaryOp::Mul, a, b) = expr.kind {
            return Ok(product(&attempt!(self.terms(a, domain)), &attempt!(self.terms(b, domain))));
        }
        let whole = self.exactly(Self::affine, expr, domain)?;
        if let Some(linear) = whole.as_ref().map(|whole| self.linear(whole)).transpose()?.flatten() {
            return Ok(Some(vec![Term { factors: vec![linear], ..Term::constant(1) }]));
        }
        let parts = match expr.kind {
            _ if !has_product(expr) => None,
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let (a, b) = (attempt!(self.terms(a, domain)), attempt!(self.terms(b, domain)));
                if op == BinaryOp::Add { Some(b) } else { product(&b, &minus) }.map(|b| [a, b].concat())
            }
            ExprKind::Unary(UnaryOp::Minus, a) => product(&attempt!(self.terms(a, domain)), &minus),
            // Nothing is cut off, and the operand has not wrapped around at a smaller size.
            ExprKind::Cast(a, _) | ExprKind::Convert(a)
                if let Some((from, to)) = a.ty.integer().zip(expr.ty.integer())
                    && (from.size() == 8 || from == Scalar::Int)
                    && to.size() >= from.size() =>
            {
                self.terms(a, domain)?
            }
            _ => None,
        };
        Ok(parts.or(whole.map(|whole| vec![Term { other: Some(whole), ..Term::constant(1) }])))
    }

    fn linear(&self, function: &PwAff) -> Result<Option<Linear>> {
        let aff = attempt!(function.only_piece());
        if aff.involves_locals()? || function.involves_dims(Dim::In, 0, function.dim(Dim::In)?)? {
            return Ok(None);
        }
        let mut linear = Linear { terms: Vec::new(), constant: attempt!(aff.constant()?.to_i64()) };
        for at in 0..aff.dim(Dim::Param)? {
            let (name, factor) = (
                function.domain_space()?.dim_name(Dim::Param, at)?,
                attempt!(aff.coefficient(Dim::Param, at)?.to_i64()),
            );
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
