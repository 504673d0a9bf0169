//! Names each invariant that is not affine, such as `h * w` or `bias != NULL`, so that it can be a parameter.
//!
//! Its name is C text that is safe to evaluate where the source would not: no product overflows, and no division traps.

use std::collections::HashSet;

use super::Form;
use super::facts::Facts;
use super::pass::Pass;
use super::poly::{Poly, keeps_value};
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Origin, Scalar, Storage, Type, TypeKind, UnaryOp};

/// What an expression is for.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Only its pointers keep it from being modelled.
    Data,
    /// A subscript whose products may give the dimensions of a flat array.
    Offset,
    Index,
}

struct Invariants<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    facts: Facts,
    form: &'s mut Form<'a>,
    purpose: Use,
    /// The arrays whose one subscript has rows somewhere in the region.
    flat: HashSet<ObjectId>,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = Facts::of(scopes, region);
    let mut pass = Invariants { scopes, facts, form, purpose: Use::Data, flat: HashSet::new() };
    let is_flat = |expr: &&'a Expr<'a>| matches!(expr.subscripts()[..], [only] if pass.has_rows(only));
    pass.flat = region.expressions().filter(is_flat).filter_map(Expr::object).collect();
    let region = pass.statement(region);
    let has_gained = pass.form.has_gained;
    let mut at = 0;
    // Naming a quotient adds a test of its own.
    while let Some(&(test, _)) = pass.form.tests.get(at) {
        pass.form.tests[at].0 = pass.test(test);
        at += 1;
    }
    form.has_gained = has_gained;
    region
}

fn factors<'a>(expr: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    let is_exact = expr.ty.integer().is_some_and(|ty| !ty.is_unsigned() || ty.size() == 8);
    match expr.kind {
        ExprKind::Binary(BinaryOp::Mul, a, b) if is_exact => [factors(a), factors(b)].concat(),
        ExprKind::Cast(a, _) | ExprKind::Convert(a)
            if keeps_value(expr, a)
                || is_exact
                    && expr.ty.integer().is_some_and(|ty| ty.size() == 8)
                    && a.ty.integer().is_some() =>
        {
            factors(a)
        }
        _ => vec![expr],
    }
}

impl<'a> Scopes<'a> {
    /// The variable whose name is `text`.
    pub(super) fn value(&mut self, text: String, ty: Type) -> ObjectId {
        let known =
            self.objects.iter().position(|object| object.origin == Origin::Value && object.name == text);
        known.map(ObjectId).unwrap_or_else(|| self.add_object(text, ty, Storage::Local, Origin::Value))
    }

    /// The variable for the product of two or more invariants, as a `long`.
    pub(crate) fn product(&mut self, factors: &[&'a Expr<'a>]) -> ObjectId {
        let mut all = factors.to_vec();
        all.sort_by_key(|expr| self.text_of(expr));
        let is_small =
            all.len() == 2 && all.iter().all(|expr| expr.ty.integer().is_some_and(|ty| ty <= Scalar::Int));
        let text = Vec::from_iter(all.iter().map(|expr| self.operand_text(expr))).join(" * ");
        self.value(
            if is_small { format!("((long){text})") } else { format!("((long)((unsigned long){text}))") },
            Scalar::Long.into(),
        )
    }
}

impl<'a> Invariants<'_, 'a> {
    fn with(&mut self, purpose: Use, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let outer = std::mem::replace(&mut self.purpose, purpose);
        let new = self.expr(expr);
        self.purpose = outer;
        new
    }

    /// `expr`, whose truth is all that counts.
    fn test(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let outer = std::mem::replace(&mut self.purpose, Use::Index);
        let new = self.truth(expr);
        self.purpose = outer;
        new
    }

    fn truth(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let is_wanted = expr.ty.scalar().is_none_or(|ty| !ty.is_integer() && self.purpose != Use::Data);
        if is_wanted && self.facts.is_invariant(self.scopes, expr) {
            let text = format!("({} != 0)", self.scopes.operand_text(expr));
            return self.name(text, Scalar::Int.into(), expr);
        }
        self.expr(expr)
    }

    fn name(&mut self, text: String, ty: Type, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        self.form.rely_on(self.scopes, expr);
        self.form.has_gained = true;
        let is_truth = expr.ty.integer().is_none() && ty.scalar().is_some()
            || matches!(expr.kind, ExprKind::Binary(op, ..) if op.is_comparison());
        let object = self.scopes.value(text, if is_truth { Scalar::Bool.into() } else { ty });
        let name = self.scopes.named(object, expr.span);
        if is_truth { self.scopes.exact(name, Scalar::Int) } else { name }
    }

    fn product(&mut self, expr: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        let (constants, others): (Vec<_>, Vec<_>) =
            factors(expr).into_iter().partition(|expr| evaluate(expr).is_some());
        let ty = expr.ty.integer().filter(|_| others.len() > 1)?;
        let others = Vec::from_iter(others.into_iter().map(|one| self.expr(one)));
        self.form.rely_on(self.scopes, expr);
        self.form.has_gained = true;
        let object = self.scopes.product(&others);
        let all = constants
            .into_iter()
            .fold(self.scopes.named(object, expr.span), |all, one| self.scopes.wide(one, BinaryOp::Mul, all));
        Some(if ty.is_unsigned() { self.scopes.cast(all, ty) } else { self.scopes.exact(all, ty) })
    }

    /// The name of the invariant `expr`, whose operands have theirs, if the model could not do without.
    fn named(&mut self, expr: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        use BinaryOp::*;
        let ty = self.scopes.ty(expr.ty).unqualified();
        let is_index = self.purpose != Use::Data && expr.ty.integer().is_some();
        let whole = format!("({})", self.scopes.text_of(expr));
        let text = match expr.kind {
            _ if evaluate(expr).is_some() => return None,
            ExprKind::Binary(op, a, b)
                if a.ty.scalar().and(b.ty.scalar()).is_none()
                    && (op.is_comparison() || op == Sub && ty.scalar().is_some()) =>
            {
                whole
            }
            ExprKind::Cast(a, _)
                if ty.is_pointer()
                    && a.ty.scalar().is_none()
                    && !a
                        .walk()
                        .iter()
                        .any(|expr| matches!(expr.kind, ExprKind::Integer(..)) && a.object().is_none()) =>
            {
                let TypeKind::Pointer(target, _) = &ty.kind else { return None };
                (target.shape().1.scalar().is_some() && ty.variable_lengths().is_empty()).then_some(whole)?
            }
            _ if !is_index => return None,
            ExprKind::Binary(op, a, _) if op.is_comparison() => a.ty.integer().is_none().then_some(whole)?,
            ExprKind::Binary(op @ (Div | Rem | Shl | Shr), a, b) if evaluate(b).is_none() => {
                let left = self.scopes.operand_text(a);
                let right = self.scopes.operand_text(b);
                if matches!(op, Div | Rem) {
                    format!("({right} > 0 ? {left} {} {right} : 0)", op.symbol())
                } else {
                    let is_small = self.scopes.op(
                        self.scopes.cast(b, Scalar::UnsignedLong),
                        Lt,
                        self.scopes.integer(31, b.span),
                    );
                    self.form.tests.push((is_small, "a shift is too far"));
                    let left = if op == Shl { format!("(unsigned long){left}") } else { left };
                    format!("((unsigned long){right} < 31 ? ({ty})({left} {} {right}) : 0)", op.symbol())
                }
            }
            // Rounded to whole steps, a bound would cost the model a division in each of its sets.
            ExprKind::Binary(Mul, Expr { kind: ExprKind::Binary(Div, _, by), .. }, b)
                if evaluate(b).is_some() && evaluate(by) == evaluate(b) =>
            {
                whole
            }
            ExprKind::Binary(Mul, a, b)
                if expr.ty == Scalar::UnsignedInt.into() && self.purpose == Use::Index =>
            {
                evaluate(a).or(evaluate(b)).is_none().then_some(whole)?
            }
            ExprKind::Binary(BitAnd, _, mask)
                if evaluate(mask).is_some_and(|mask| mask >= 0 && mask & (mask + 1) == 0) =>
            {
                return None;
            }
            ExprKind::Binary(BitAnd | BitOr | BitXor, ..) | ExprKind::Unary(UnaryOp::Complement, _) => whole,
            ExprKind::Call(callee, _) if callee.name.ends_with("abs") => whole,
            _ => return None,
        };
        Some(self.name(text, ty, expr))
    }

    /// Whether `subscript` multiplies something that varies by an invariant.
    fn has_rows(&self, subscript: &'a Expr<'a>) -> bool {
        let is_row = |atoms: Vec<&Expr>| {
            atoms.len() > 1 && !atoms.iter().all(|expr| self.facts.is_invariant(self.scopes, expr))
        };
        let choices = subscript
            .walk()
            .into_iter()
            .filter(|part| matches!(part.kind, ExprKind::Conditional(..)))
            .flat_map(Expr::operands);
        choices.chain([subscript]).any(|part| Poly::of(part).terms().any(|term| is_row(term.1)))
    }
}

impl<'a> Pass<'a> for Invariants<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let arena = self.scopes.arena;
        let kind = match expr.kind {
            ExprKind::Element(_, []) | ExprKind::Integer(..) | ExprKind::Float(_) => return expr,
            ExprKind::Element(object, all) => ExprKind::Element(
                object,
                arena.alloc_slice_copy(&Vec::from_iter(all.iter().map(|expr| {
                    self.with(if self.flat.contains(&object) { Use::Offset } else { Use::Index }, expr)
                }))),
            ),
            ExprKind::Index(base, subscript) => {
                let base = self.with(Use::Data, base);
                let subscript = self.with(Use::Index, subscript);
                let new = self.scopes.in_place_of(expr, ExprKind::Index(base, subscript));
                return self.scopes.replacement(new, &Default::default()).unwrap_or(new);
            }
            ExprKind::Conditional(test, a, b) => {
                let test = if self.purpose == Use::Offset { self.test(test) } else { self.truth(test) };
                ExprKind::Conditional(test, self.expr(a), self.expr(b))
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                ExprKind::Binary(op, self.truth(a), self.truth(b))
            }
            ExprKind::Unary(UnaryOp::Not, a) => ExprKind::Unary(UnaryOp::Not, self.truth(a)),
            _ if !self.facts.is_invariant(self.scopes, expr) => return self.operands(expr),
            ExprKind::Binary(BinaryOp::Mul, ..)
                if self.purpose == Use::Index
                    && let Some(name) = self.product(expr) =>
            {
                return name;
            }
            ExprKind::Binary(op, a, b)
                if op.is_comparison() && a.ty.integer().and(b.ty.integer()).is_none() =>
            {
                return self.named(expr).unwrap_or(expr);
            }
            _ => {
                let is_sum = matches!(
                    expr.kind,
                    ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
                        | ExprKind::Cast(..)
                        | ExprKind::Convert(_)
                );
                let outer = self.purpose;
                self.purpose = if outer == Use::Offset && !is_sum { Use::Index } else { outer };
                let expr = self.operands(expr);
                self.purpose = outer;
                return self.named(expr).unwrap_or(expr);
            }
        };
        self.scopes.in_place_of(expr, kind)
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let kind = match statement.kind {
            StmtKind::If(test, then, otherwise) => StmtKind::If(
                self.test(test),
                self.statement(then),
                otherwise.map(|other| self.statement(other)),
            ),
            StmtKind::For(header) if header.counted().is_some() => {
                self.purpose = Use::Index;
                let init = header.init.map(|init| self.parts(init));
                let [condition, step] =
                    [header.condition, header.step].map(|clause| clause.map(|expr| self.expr(expr)));
                self.purpose = Use::Data;
                StmtKind::For(self.scopes.arena.alloc(Loop {
                    init,
                    condition,
                    step,
                    body: *self.statement(&header.body),
                }))
            }
            _ => return self.parts(statement),
        };
        self.scopes.arena.alloc(Stmt { kind, ..*statement })
    }
}
