//! Replaces a named index or pointer, such as `row` after `row = a + i * n`, by its value.

use std::collections::{HashMap, HashSet};

use super::Form;
use super::facts::Facts;
use super::pass::{Pass, is_small};
use super::substitute::Values;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, TypeKind};

/// The most nodes in a value that is repeated.
const LARGEST_VALUE: usize = 200;

/// The same for a choice among pointers, as is left by loops that may not run.
const LARGEST_CHOICE: usize = 2000;

#[derive(Clone, Default)]
struct Known<'a> {
    values: Values<'a>,
    /// The variables that each of `values` reads.
    inputs: HashMap<ObjectId, Vec<ObjectId>>,
}

impl Known<'_> {
    fn forget(&mut self, changed: &HashSet<ObjectId>) {
        self.values
            .retain(|key, _| !self.inputs[key].iter().chain([key]).any(|object| changed.contains(object)));
    }
}

struct Forward<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    form: &'s mut Form<'a>,
    facts: &'s Facts,
    known: Known<'a>,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    Forward { scopes, form, facts, known: Known::default() }.statement(region)
}

/// The values that `statement` leaves in `objects`, in terms of those that variables have before it, where known.
pub fn last_values<'a>(
    scopes: &mut Scopes<'a>,
    statement: &'a Stmt<'a>,
    objects: &[ObjectId],
    facts: &Facts,
    form: &mut Form<'a>,
) -> Vec<(ObjectId, &'a Expr<'a>)> {
    let (statement, twins) = scopes.with_twins(statement, objects);
    let mut known = Known::default();
    for (object, twin) in objects.iter().zip(&twins) {
        known.values.insert(*twin, scopes.named(*object, statement.span));
        known.inputs.insert(*twin, vec![*object]);
    }
    let mut pass = Forward { scopes, form, facts, known };
    pass.statement(statement);
    objects
        .iter()
        .zip(twins)
        .filter_map(|(object, twin)| Some((*object, *pass.known.values.get(&twin)?)))
        .collect()
}

impl<'a> Pass<'a> for Forward<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let new = self.scopes.substituted(expr, &self.known.values);
        self.form.is_changed |= !std::ptr::eq(new, expr);
        new
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let kind = match statement.kind {
            StmtKind::Expr(store) if let Some(new) = self.store(store, false) => StmtKind::Expr(new),
            StmtKind::Declare(object, Some(store)) if let Some(new) = self.store(store, true) => {
                StmtKind::Declare(object, Some(new))
            }
            StmtKind::Declaration(..) => return self.parts(statement),
            StmtKind::Block(_) => {
                let new = self.parts(statement);
                self.known.forget(&statement.declared().collect());
                return new;
            }
            StmtKind::If(test, then, otherwise) if !self.scopes.has_effects(test) => {
                self.branch(statement, test, then, otherwise)
            }
            StmtKind::For(Loop { init, condition, step, body }) => {
                let init = init.map(|init| self.statement(init));
                self.known.forget(&statement.changed());
                let [condition, step] = [condition, step].map(|clause| clause.map(|expr| self.expr(expr)));
                StmtKind::For(self.scopes.arena.alloc(Loop {
                    init,
                    condition,
                    step,
                    body: *self.apart(body).0,
                }))
            }
            _ => {
                self.known.forget(&statement.changed());
                match statement.kind {
                    StmtKind::If(test, then, otherwise) => StmtKind::If(
                        self.expr(test),
                        self.apart(then).0,
                        otherwise.map(|other| self.apart(other).0),
                    ),
                    StmtKind::While(test, body) => StmtKind::While(self.expr(test), self.apart(body).0),
                    StmtKind::Do(body, test) => StmtKind::Do(self.apart(body).0, self.expr(test)),
                    _ => return self.parts(statement),
                }
            }
        };
        self.scopes.arena.alloc(Stmt { kind, ..*statement })
    }
}

impl<'a> Forward<'_, 'a> {
    /// Rewrites a statement that may not run, and returns what is known if it does.
    fn apart(&mut self, statement: &'a Stmt<'a>) -> (&'a Stmt<'a>, Known<'a>) {
        let before = self.known.clone();
        let new = self.statement(statement);
        (new, std::mem::replace(&mut self.known, before))
    }

    fn branch(
        &mut self,
        whole: &'a Stmt<'a>,
        test: &'a Expr<'a>,
        then: &'a Stmt<'a>,
        otherwise: Option<&'a Stmt<'a>>,
    ) -> StmtKind<'a> {
        let test = self.expr(test);
        let (then, taken) = self.apart(then);
        let changed = whole.changed();
        let (otherwise, skipped) = otherwise.map(|other| self.apart(other)).unzip();
        let skipped = skipped.unwrap_or_else(|| self.known.clone());
        self.known.forget(&changed);
        let is_decided =
            self.form.is_full && self.facts.is_steady(self.scopes, test, &|object| changed.contains(&object));
        for key in whole.mentioned().into_iter().filter(|key| is_decided && changed.contains(key)) {
            if let Some((a, b)) = taken.values.get(&key).zip(skipped.values.get(&key)) {
                let name = self.scopes.named(key, test.span);
                let value = self.scopes.in_place_of(name, ExprKind::Conditional(test, a, b));
                self.form.has_gained |= self.learn(key, value, false).is_some();
            }
        }
        StmtKind::If(test, then, otherwise)
    }

    /// Rewrites `store` and learns from it, if all that it does is to change a variable.
    fn store(&mut self, store: &'a Expr<'a>, declares: bool) -> Option<&'a Expr<'a>> {
        let target = store.target()?;
        let key = target
            .as_variable()
            .filter(|_| !store.operands().into_iter().any(|expr| self.scopes.has_effects(expr)))?;
        let value = match store.kind {
            ExprKind::Assign(None, _, value) => value,
            _ if !self.known.values.contains_key(&key) => return None,
            ExprKind::Assign(op, _, by) => self.scopes.op(target, op?, by),
            ExprKind::Unary(op, _) => self.scopes.op(
                target,
                if op.step()? > 0 { BinaryOp::Add } else { BinaryOp::Sub },
                self.scopes.one(store.span),
            ),
            _ => return None,
        };
        let value = self.expr(value);
        let stale = [key].into();
        self.known.forget(&stale);
        match (self.learn(key, value, declares), store.kind) {
            (Some(()), _) | (_, ExprKind::Assign(None, ..)) => {
                Some(self.scopes.assign(None, target, value, store.span))
            }
            // An update keeps its shape, by which reductions are known.
            _ => None,
        }
    }

    fn learn(&mut self, key: ObjectId, value: &'a Expr<'a>, declares: bool) -> Option<()> {
        let ty = &self.scopes.object(key).ty;
        let is_index = ty.scalar().is_some_and(|ty| ty.is_integer()) || ty.is_pointer();
        // Other arithmetic is worth keeping in its variable, but a mere copy is not.
        let is_copy = declares && ty.scalar().is_some() && is_small(value, 3);
        let is_choice = ty.is_pointer() && matches!(value.kind, ExprKind::Conditional(..));
        let mut inputs = Vec::new();
        let mut tables = Vec::new();
        let mut fixed = Vec::new();
        if !is_index && !is_copy
            || !is_small(value, if is_choice { LARGEST_CHOICE } else { LARGEST_VALUE })
            || self.scopes.is_reachable(key)
            || self.facts.addressed.contains(&key)
        {
            return None;
        }
        self.reads(value, &mut inputs, &mut tables)?;
        for input in inputs.iter().copied() {
            let ty = &self.scopes.object(input).ty;
            if input == key || self.facts.addressed.contains(&input) {
                return None;
            }
            if self.scopes.is_reachable(input) && !ty.qualifiers.constant {
                let can_be_fixed = ty.is_pointer() || ty.scalar()?.is_integer();
                fixed.push(
                    (can_be_fixed && !self.facts.has_calls && !self.facts.changed.contains(&input))
                        .then_some(input)?,
                );
            }
        }
        let value = self.scopes.stand_in(key, value, &self.known.values, &self.facts.changed)?;
        self.form.fixed.extend(fixed);
        self.form.unchanged_tables.extend(tables);
        self.known.values.insert(key, value);
        self.known.inputs.insert(key, inputs);
        Some(())
    }

    /// Adds the variables that decide the value of `expr`, and the arrays of pointers. Fails if more does.
    fn reads(&self, expr: &Expr, inputs: &mut Vec<ObjectId>, tables: &mut Vec<ObjectId>) -> Option<()> {
        let ty = self.scopes.ty(expr.ty);
        match expr.kind {
            _ if self.scopes.is_watched(expr) || expr.target().is_some() => return None,
            ExprKind::Text(_) | ExprKind::Call(..) | ExprKind::Binary(BinaryOp::Comma, ..) => return None,
            ExprKind::Address(place) => return self.address_reads(place, inputs, tables),
            _ if matches!(ty.kind, TypeKind::Array(..)) => return self.address_reads(expr, inputs, tables),
            ExprKind::Element(object, []) if ty.is_pointer() || ty.scalar().is_some() => inputs.push(object),
            ExprKind::Element(object, [_]) if ty.is_pointer() && !self.facts.has_calls => {
                tables.push(object);
                return self.address_reads(expr, inputs, tables);
            }
            ExprKind::Index(base, _)
                if ty.is_pointer() && base.object().is_some() && !self.facts.has_calls =>
            {
                tables.extend(base.object())
            }
            ExprKind::Element(..) | ExprKind::Member(..) | ExprKind::Index(..) => return None,
            _ => {}
        }
        expr.operands().into_iter().try_for_each(|operand| self.reads(operand, inputs, tables))
    }

    fn address_reads(
        &self,
        place: &Expr,
        inputs: &mut Vec<ObjectId>,
        tables: &mut Vec<ObjectId>,
    ) -> Option<()> {
        match place.kind {
            _ if self.scopes.is_watched(place) => return None,
            ExprKind::Member(base, _) => return self.address_reads(base, inputs, tables),
            ExprKind::Element(object, [_, ..]) if self.scopes.object(object).ty.is_pointer() => {
                inputs.push(object)
            }
            ExprKind::Element(..) | ExprKind::Index(..) => {}
            _ => return None,
        }
        place.operands().into_iter().try_for_each(|operand| self.reads(operand, inputs, tables))
    }
}
