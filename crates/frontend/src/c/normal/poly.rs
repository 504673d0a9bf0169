//! Integer expressions as polynomials, to compare them, and trees of `long` arithmetic, to build them.
//!
//! A rewrite builds its result from the source's trees and never from a polynomial, so that a row length such as
//! `n + 2` stays one factor.

use std::collections::BTreeMap;

use super::substitute::Values;
use crate::c::syntax::{Expr, ExprKind, ObjectId};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar, UnaryOp};

/// Marks a cast of a value that is known to fit its new type.
pub const EXACT: &str = "exact";

/// A product with more terms than this is left whole.
const MOST_TERMS: usize = 64;

/// The operator at the top of `expr`.
pub fn head(expr: &Expr) -> String {
    match expr.kind {
        ExprKind::Element(object, _) => format!("#{}", object.0),
        ExprKind::Integer(Some(value), _) => value.to_string(),
        ExprKind::Integer(_, text)
        | ExprKind::Float(text)
        | ExprKind::Text(text)
        | ExprKind::Member(_, text) => text.into(),
        ExprKind::Call(callee, _) => callee.name.into(),
        ExprKind::Unary(op, _) => format!("{op:?}"),
        ExprKind::Binary(op, ..) => format!("{op:?}"),
        ExprKind::Assign(op, ..) => format!("={op:?}"),
        ExprKind::Cast(..) | ExprKind::Convert(_) => format!("{:?}", expr.ty),
        kind => format!("{:?}", std::mem::discriminant(&kind)),
    }
}

/// Equal for two trees that differ only in how their integer operands are summed and multiplied.
pub fn key<'a>(expr: &'a Expr<'a>) -> String {
    let operands = expr.operands().into_iter().map(|operand| match operand.ty.integer() {
        Some(ty) if ty.is_unsigned() => format!("{ty:?}{}", Poly::of(operand).key()),
        Some(_) => Poly::of(operand).key(),
        None => key(operand),
    });
    format!("{}({})", head(expr), Vec::from_iter(operands).join(","))
}

/// A sum of products of atoms, which are the parts that are no sum or product. Unsigned values wrap around.
#[derive(Clone, Default)]
pub struct Poly<'a> {
    /// The factor of each sorted list of keys.
    terms: BTreeMap<Vec<String>, i128>,
    atoms: BTreeMap<String, &'a Expr<'a>>,
}

impl PartialEq for Poly<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.terms == other.terms
    }
}

/// Whether the cast `expr` keeps the value of `operand`.
pub fn keeps_value(expr: &Expr, operand: &Expr) -> bool {
    let Some((to, from)) = expr.ty.integer().zip(operand.ty.integer()) else { return false };
    matches!(expr.kind, ExprKind::Cast(_, EXACT))
        || to.range().contains(from.widest_range().start()) && to.range().contains(from.widest_range().end())
}

impl<'a> Poly<'a> {
    pub fn of(expr: &'a Expr<'a>) -> Poly<'a> {
        let wraps = expr.ty.integer().filter(|ty| ty.is_unsigned() || ty.size() == 8);
        Poly::within(expr, wraps.map_or(u64::MAX, Scalar::size))
    }

    /// Only the low `bytes` of the value count.
    fn within(expr: &'a Expr<'a>, bytes: u64) -> Poly<'a> {
        let of = |operand| Poly::within(operand, bytes);
        let is_ring = expr.ty.integer().is_some_and(|ty| !ty.is_unsigned() || ty.size() >= bytes);
        let parts = match expr.kind {
            _ if let Some(value) = evaluate(expr) => Some(Poly::from(value)),
            _ if !is_ring && !matches!(expr.kind, ExprKind::Cast(_, EXACT)) => None,
            ExprKind::Binary(_, a, _) if a.ty.integer().is_none() => None,
            ExprKind::Binary(BinaryOp::Add, a, b) => Some(of(a).plus(&of(b), 1)),
            ExprKind::Binary(BinaryOp::Sub, a, b) => Some(of(a).plus(&of(b), -1)),
            ExprKind::Binary(BinaryOp::Mul, a, b) => of(a).times(&of(b)),
            ExprKind::Binary(
                BinaryOp::BitXor,
                &Expr { kind: ExprKind::Binary(BinaryOp::BitXor, a, b), .. },
                c,
            ) if evaluate(b).is_some() && evaluate(b) == evaluate(c) => Some(of(a)),
            ExprKind::Unary(UnaryOp::Minus, a) => Some(Poly::default().plus(&of(a), -1)),
            ExprKind::Cast(a, _) | ExprKind::Convert(a) | ExprKind::Unary(UnaryOp::Plus, a) => {
                let keeps_bytes = a.ty.integer().and(expr.ty.integer()).is_some_and(|ty| ty.size() >= bytes);
                (keeps_bytes || keeps_value(expr, a)).then(|| of(a))
            }
            _ => None,
        };
        parts.unwrap_or_else(|| {
            let key = key(expr);
            Poly { terms: [(vec![key.clone()], 1)].into(), atoms: [(key, expr)].into() }
        })
    }

    pub fn key(&self) -> String {
        self.terms.iter().map(|(product, factor)| format!("{factor:+}*{}", product.join("*"))).collect()
    }

    /// `self + factor * other`
    pub fn plus(mut self, other: &Poly<'a>, factor: i128) -> Poly<'a> {
        for (product, own) in &other.terms {
            let sum = self.terms.entry(product.clone()).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(*own));
        }
        self.terms.retain(|_, factor| *factor != 0);
        self.atoms.extend(other.atoms.clone());
        self
    }

    pub fn times(&self, other: &Poly<'a>) -> Option<Poly<'a>> {
        (self.terms.len() * other.terms.len() <= MOST_TERMS).then_some(())?;
        let mut all = Poly { atoms: other.atoms.clone(), ..Poly::default() };
        for (product, factor) in &other.terms {
            let terms = self.terms.iter().map(|(own, scale)| {
                let mut both = [&own[..], product].concat();
                both.sort();
                (both, *scale)
            });
            all = all.plus(&Poly { terms: terms.collect(), atoms: self.atoms.clone() }, *factor);
        }
        Some(all)
    }

    pub fn constant(&self) -> Option<i128> {
        self.terms.keys().all(Vec::is_empty).then(|| self.terms.values().sum())
    }

    /// How often the one term of `unit` is among the terms.
    pub fn multiple_of(&self, unit: &Poly) -> Option<i128> {
        let (product, factor) = unit.terms.first_key_value()?;
        let own = self.terms.get(product).copied().unwrap_or(0);
        (own % factor == 0).then_some(own / factor)
    }

    /// The factor and the atoms of each term.
    pub fn terms(&self) -> impl Iterator<Item = (i128, Vec<&'a Expr<'a>>)> {
        self.terms
            .iter()
            .map(|(product, factor)| (*factor, product.iter().map(|text| self.atoms[text]).collect()))
    }

    pub fn atoms(&self) -> impl Iterator<Item = &'a Expr<'a>> {
        self.terms().flat_map(|term| term.1)
    }

    pub fn mentions(&self, object: ObjectId) -> bool {
        self.atoms().any(|atom| atom.mentions(object))
    }

    /// What the variable is multiplied by, unless it stands twice in a term. Atoms that hold it do not count.
    pub fn factor_of(&self, object: ObjectId) -> Option<Poly<'a>> {
        let mut factor = Poly { atoms: self.atoms.clone(), ..Poly::default() };
        for (product, scale) in &self.terms {
            let (own, rest): (Vec<_>, Vec<_>) =
                product.iter().cloned().partition(|text| self.atoms[text].as_variable() == Some(object));
            (own.len() < 2).then_some(())?;
            factor.terms.extend((own.len() == 1).then_some((rest, *scale)));
        }
        Some(factor)
    }

    /// The same, if no atom holds it either.
    pub fn slope(&self, object: ObjectId) -> Option<Poly<'a>> {
        let is_hidden = self.atoms().any(|atom| atom.as_variable().is_none() && atom.mentions(object));
        self.factor_of(object).filter(|_| !is_hidden)
    }
}

impl From<i128> for Poly<'_> {
    fn from(value: i128) -> Self {
        Poly {
            terms: BTreeMap::from_iter((value != 0).then_some((Vec::new(), value))),
            atoms: BTreeMap::new(),
        }
    }
}

impl<'a> Scopes<'a> {
    /// `expr` as a `long`.
    pub(crate) fn long(&self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        match expr.kind {
            ExprKind::Cast(operand, _) | ExprKind::Convert(operand) if keeps_value(expr, operand) => {
                self.long(operand)
            }
            _ if let Some(value) = evaluate(expr).and_then(|value| i64::try_from(value).ok()) => {
                let text = self.arena.alloc_str(&format!("{value}L"));
                self.node(ExprKind::Integer(Some(value.into()), text), Scalar::Long, expr.span)
            }
            _ => self.cast(expr, Scalar::Long),
        }
    }

    /// `expr`, whose value fits `ty`, as one.
    pub(crate) fn exact(&self, expr: &'a Expr<'a>, ty: Scalar) -> &'a Expr<'a> {
        match expr.kind {
            _ if expr.ty == ty.into() => expr,
            ExprKind::Cast(operand, _) if keeps_value(expr, operand) => self.exact(operand, ty),
            _ => self.node(ExprKind::Cast(expr, EXACT), ty, expr.span),
        }
    }

    /// `a op b` in `long`, without the operations that change nothing. Neither has effects.
    pub(crate) fn wide(&mut self, a: &'a Expr<'a>, op: BinaryOp, b: &'a Expr<'a>) -> &'a Expr<'a> {
        let a = self.long(a);
        let b = self.long(b);
        let all = self.op(a, op, b);
        if op.is_comparison() { all } else { self.long(folded(all)) }
    }

    /// `a + by` in `long`.
    pub(crate) fn moved(&mut self, a: &'a Expr<'a>, by: i64) -> &'a Expr<'a> {
        self.wide(a, if by < 0 { BinaryOp::Sub } else { BinaryOp::Add }, self.integer(by.abs(), a.span))
    }

    /// `expr` with `value` for the integer variable `object`. The value fits its type.
    pub(crate) fn at(&mut self, expr: &'a Expr<'a>, object: ObjectId, value: &'a Expr<'a>) -> &'a Expr<'a> {
        let values = self.giving(object, value);
        self.substituted(expr, &values)
    }

    pub(crate) fn giving(&self, object: ObjectId, value: &'a Expr<'a>) -> Values<'a> {
        let ty = self.object(object).ty.scalar();
        [(object, ty.map_or(value, |ty| self.exact(value, ty)))].into()
    }

    /// `expr` where the integer variable `object` is 0.
    pub(crate) fn without(&mut self, expr: &'a Expr<'a>, object: ObjectId) -> &'a Expr<'a> {
        self.at(expr, object, self.integer(0, expr.span))
    }
}

/// `expr`, or the operand that it equals.
pub fn folded<'a>(expr: &'a Expr<'a>) -> &'a Expr<'a> {
    let ExprKind::Binary(op, a, b) = expr.kind else { return expr };
    let same = match (op, evaluate(a), evaluate(b)) {
        (BinaryOp::Add | BinaryOp::Sub, _, Some(0)) | (BinaryOp::Mul | BinaryOp::Div, _, Some(1)) => a,
        (BinaryOp::Add, Some(0), _) | (BinaryOp::Mul, Some(1), _) => b,
        (BinaryOp::Mul, Some(0), _) if is_inert(b) => a,
        (BinaryOp::Mul, _, Some(0)) if is_inert(a) => b,
        _ => expr,
    };
    // C makes an implicit conversion only where its operator stands.
    if same.ty == expr.ty && !matches!(same.kind, ExprKind::Convert(_)) { same } else { expr }
}

/// Whether `expr` only computes with variables.
fn is_inert(expr: &Expr) -> bool {
    expr.target().is_none()
        && !expr.is_impure_call()
        && expr.subscripts().is_empty()
        && expr.operands().into_iter().all(is_inert)
}
