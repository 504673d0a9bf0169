//! Replaces a named index or pointer, such as `row` after `row = a + i * n`, by its value.

use std::collections::{HashMap, HashSet};

use super::Form;
use super::pass::{Pass, is_small};
use super::substitute::Values;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, TypeKind};

/// The most nodes in a value that is repeated.
const LARGEST_VALUE: usize = 100;

struct Forward<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    form: &'s mut Form<'a>,
    values: Values<'a>,
    /// The variables that each of `values` reads.
    inputs: HashMap<ObjectId, Vec<ObjectId>>,
    /// The variables that the region changes, and those whose address it takes.
    changed: HashSet<ObjectId>,
    addressed: HashSet<ObjectId>,
    has_calls: bool,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let addresses = region.expressions().filter(|expr| matches!(expr.kind, ExprKind::Address(_)));
    let mut pass = Forward {
        scopes,
        form,
        values: Values::new(),
        inputs: HashMap::new(),
        changed: region.expressions().filter_map(Expr::changed).collect(),
        addressed: addresses.filter_map(Expr::changed).collect(),
        has_calls: region.expressions().any(Expr::is_impure_call),
    };
    let mut region = pass.statement(region);
    loop {
        let dead = unused(scopes, region);
        if dead.is_empty() {
            return region;
        }
        region = Prune { scopes, dead }.statement(region);
    }
}

impl<'a> Pass<'a> for Forward<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let new = self.scopes.substituted(expr, &self.values);
        self.form.is_changed |= !std::ptr::eq(new, expr);
        new
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        if !self.values.is_empty() {
            let changed: HashSet<_> = statement.expressions().filter_map(Expr::changed).collect();
            self.values
                .retain(|key, _| !self.inputs[key].iter().chain([key]).any(|one| changed.contains(one)));
        }
        // What is assigned in a block, a branch or a loop is not known after it.
        let outside = self.values.clone();
        let new = self.parts(statement);
        self.values = outside;
        new
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let mut all = Vec::new();
        for statement in statements {
            let is_declaration = matches!(statement.kind, StmtKind::Declaration(..));
            let new = if is_declaration { self.parts(statement) } else { self.statement(statement) };
            match new.kind {
                StmtKind::Declare(_, Some(expr)) => self.learn(expr, true),
                StmtKind::Expr(expr) => self.learn(expr, false),
                _ => None,
            };
            all.push(*new);
        }
        self.scopes.arena.alloc_slice_copy(&all)
    }
}

impl<'a> Forward<'_, 'a> {
    fn learn(&mut self, assignment: &'a Expr<'a>, declares: bool) -> Option<()> {
        let ExprKind::Assign(None, target, value) = assignment.kind else { return None };
        let key = target.as_variable().filter(|key| !self.addressed.contains(key))?;
        let is_index = target.ty.integer().is_some() || self.scopes.object(key).ty.is_pointer();
        // Other arithmetic is worth keeping in its variable, but a mere copy is not.
        let is_copy = declares && target.ty.scalar().is_some() && is_small(value, 3);
        let (mut inputs, mut tables) = (Vec::new(), Vec::new());
        if !is_index && !is_copy || !is_small(value, LARGEST_VALUE) || self.scopes.is_reachable(key) {
            return None;
        }
        self.reads(value, &mut inputs, &mut tables)?;
        let mut fixed = Vec::new();
        for input in inputs.iter().copied() {
            let ty = &self.scopes.object(input).ty;
            if input == key || self.addressed.contains(&input) {
                return None;
            }
            if self.scopes.is_reachable(input) && !ty.qualifiers.constant {
                let can_be_fixed = ty.is_pointer() || ty.scalar()?.is_integer();
                fixed.push(
                    (can_be_fixed && !self.has_calls && !self.changed.contains(&input)).then_some(input)?,
                );
            }
        }
        let value = self.scopes.stand_in(key, value, &self.values, &self.changed)?;
        self.form.fixed.extend(fixed);
        self.form.unchanged_tables.extend(tables);
        self.values.insert(key, value);
        self.inputs.insert(key, inputs);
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
            ExprKind::Element(object, [_]) if ty.is_pointer() && !self.has_calls => {
                tables.push(object);
                return self.address_reads(expr, inputs, tables);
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

/// The region's variables that nothing but their own initialisation mentions.
fn unused<'a>(scopes: &Scopes<'a>, region: &'a Stmt<'a>) -> HashSet<ObjectId> {
    let lengths = |object| {
        let all = scopes.object(object).ty.variable_lengths();
        Vec::from_iter(all.into_iter().filter_map(|(_, at)| scopes.lengths[at].0))
    };
    let mut mentions: HashMap<ObjectId, usize> = HashMap::new();
    let in_types = region.declared().flat_map(lengths).flat_map(Expr::walk);
    for object in region.expressions().chain(in_types).filter_map(Expr::object) {
        *mentions.entry(object).or_default() += 1;
    }
    let dead = region.walk().into_iter().filter_map(|statement| match statement.kind {
        StmtKind::Declare(object, Some(Expr { kind: ExprKind::Assign(_, _, value), .. })) => {
            let is_exported =
                scopes.is_top_level(object) && scopes.site.is_mentioned_after(&scopes.object(object).name);
            let is_inert = !scopes.object(object).ty.qualifiers.volatile
                && !lengths(object).into_iter().chain([*value]).any(|expr| scopes.has_effects(expr));
            (mentions[&object] == 1 && is_inert && !is_exported).then_some(object)
        }
        _ => None,
    });
    dead.collect()
}

struct Prune<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    dead: HashSet<ObjectId>,
}

impl<'a> Pass<'a> for Prune<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        match statement.kind {
            StmtKind::Declare(object, _) if self.dead.contains(&object) => {
                self.scopes.arena.alloc(Stmt { kind: StmtKind::Block(&[]), ..*statement })
            }
            _ => self.parts(statement),
        }
    }
}
