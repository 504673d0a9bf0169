//! Takes what a statement adds to its accumulators apart from the rest of its work.
//!
//! `sum += f(a[i]);` becomes `term[i] = f(a[i]); sum += term[i];`. The terms can then have threads and vectors, and are
//! still added in order.

use std::collections::BTreeSet;

use scopc_frontend::{
    AccessKind, BinaryOp, Body, Expr, ExprKind, Lowering, Scalar, UnaryOp, VarId, lowering,
};
use scopc_isl::{Dim, Result};

use super::{Licence, quoted};
use crate::program::{Placed, Program, assignment};

/// The fewest operations that pay for storing a term. A call or a division counts for as many.
const LEAST_WORK: usize = 4;

/// The variables of which `statement` updates one element all through its innermost loop.
fn accumulators(program: &Program, statement: &Placed) -> BTreeSet<VarId> {
    let Some(inner) = statement.loops.len().checked_sub(1) else { return BTreeSet::new() };
    let stands_still = |id: &VarId| {
        statement.accesses(*id).iter().all(|one| {
            let moves = |index| {
                crate::program::subscripts(index)?.iter().try_fold(false, |any, function| {
                    Ok::<_, scopc_isl::Error>(any || function.involves_dims(Dim::In, inner, 1)?)
                })
            };
            one.index.as_ref().is_some_and(|index| moves(index) == Ok(false))
        })
    };
    let written = statement.writes().into_iter().map(|access| access.variable);
    let all = BTreeSet::from_iter(written.filter(|id| stands_still(id) && program.has_flow(*id)));
    let is_carried = all.iter().any(|id| statement.usage(*id).reads_earlier);
    if is_carried && !statement.is_opaque && statement.reduction.is_none() { all } else { BTreeSet::new() }
}

fn work(body: &Body) -> usize {
    let mut all = if body.has_loop() { LEAST_WORK } else { 0 };
    body.walk(&mut |expr| {
        all += match &expr.kind {
            ExprKind::Call(name, _) if lowering(name) == Lowering::Sign => 1,
            ExprKind::Call(..) | ExprKind::Binary(BinaryOp::Div, ..) => LEAST_WORK,
            ExprKind::Binary(..) | ExprKind::Conditional(..) | ExprKind::Assign(Some(_), ..) => 1,
            _ => 0,
        }
    });
    all
}

/// Whether `statement` has accumulators, and enough other work once it has absorbed the scalars that it reads.
pub fn is_promising(program: &Program, statement: &Placed) -> bool {
    let own = accumulators(program, statement);
    let feeds = |other: &Placed| {
        let is_read = |id: VarId| {
            program.variable(id).rank == 0 && !own.contains(&id) && !statement.accesses(id).is_empty()
        };
        other.loops == statement.loops && other.writes().iter().any(|access| is_read(access.variable))
    };
    !own.is_empty() && (work(&statement.body) > LEAST_WORK || program.statements.iter().any(feeds))
}

pub fn run(program: &mut Program, licence: Licence) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for at in (0..program.statements.len()).rev() {
        let statement = program.statements[at].clone();
        let accumulators = accumulators(program, &statement);
        if !licence.covers(&statement) || accumulators.is_empty() {
            continue;
        }
        let known = program.variables.len();
        let mut splitter =
            Splitter { program, statement: &statement, accumulators: &accumulators, fails: false };
        let [first, second] = splitter
            .all(std::slice::from_ref(&statement.body), true)?
            .map(|mut all| if all.len() == 1 { all.remove(0) } else { Body::Block(all) });
        if splitter.fails || work(&first) < LEAST_WORK {
            program.variables.truncate(known);
            continue;
        }
        program.statements[at].statement.body = second;
        let sum = program.piece(&program.statements[at], &statement.domain)?;
        program.statements[at].statement.body = first;
        let names = Vec::from_iter(accumulators.iter().map(|id| quoted(program, *id)));
        notes.push(format!("{} leaves {} to {}", statement.name, names.join(", "), sum.name));
        program.statements.insert(at + 1, sum);
    }
    Ok(notes)
}

struct Splitter<'a> {
    program: &'a mut Program,
    statement: &'a Placed,
    accumulators: &'a BTreeSet<VarId>,
    fails: bool,
}

/// The terms of one update, each with the read that stands for it, and the code that stores them.
#[derive(Default)]
struct Terms(Vec<(Expr, Expr)>, Vec<Body>);

impl Splitter<'_> {
    fn is_serial(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |part| {
            found |= part.as_access().is_some_and(|access| self.accumulators.contains(&access.variable))
        });
        found
    }

    /// Whether `expr` is a constant or a load that has the same value after the statement.
    fn can_wait(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Integer { .. } | ExprKind::Float(_) | ExprKind::Affine(..) => true,
            ExprKind::Access(access) => {
                access.index.is_some() && self.statement.usage(access.variable).writes == 0
            }
            _ => false,
        }
    }

    /// Appends a store of `value` to a new temporary, and returns its read.
    fn save(&mut self, value: Expr, ty: Scalar, is_certain: bool, stores: &mut Vec<Body>) -> Result<Expr> {
        let like = *self.accumulators.first().expect("there is one");
        let rank = self.statement.loops.len();
        let variable = self.program.temporary(like, ty, rank)?;
        let index = self.statement.iterators(rank)?;
        let [place, read] = [AccessKind::Write, AccessKind::Read].map(|kind| {
            let mut element = self.program.element(variable, kind, &index, &self.statement.domain)?;
            if let ExprKind::Access(access) = &mut element.kind {
                access.certain = is_certain;
            }
            Ok::<_, scopc_isl::Error>(element)
        });
        stores.push(assignment(place?, value));
        read
    }

    /// What each of `bodies` does before the accumulators are updated, and those updates.
    fn all(&mut self, bodies: &[Body], is_certain: bool) -> Result<[Vec<Body>; 2]> {
        let [mut first, mut second] = [Vec::new(), Vec::new()];
        for body in bodies {
            match body {
                _ if !body.accesses().iter().any(|one| self.accumulators.contains(&one.0.variable)) => {
                    first.push(body.clone())
                }
                Body::Block(inner) => {
                    let [before, after] = self.all(inner, is_certain)?;
                    first.push(Body::Block(before));
                    second.extend(after);
                }
                Body::If { condition, then, otherwise } if !self.is_serial(condition) => {
                    let not = |operand: Expr| Expr {
                        ty: Scalar::Int.into(),
                        span: operand.span,
                        kind: ExprKind::Unary(UnaryOp::Not, operand.into()),
                    };
                    let flag = self.save(not(not(condition.clone())), Scalar::Int, is_certain, &mut first)?;
                    let branches = self.all(then, false)?.into_iter().zip(self.all(otherwise, false)?);
                    for (part, (then, otherwise)) in [&mut first, &mut second].into_iter().zip(branches) {
                        let mut condition = flag.clone();
                        if let ExprKind::Access(access) = &mut condition.kind {
                            access.id = self.program.reference();
                        }
                        part.push(Body::If { condition, then, otherwise });
                    }
                }
                _ => {
                    let mut update = body.clone();
                    let mut terms = Terms::default();
                    self.update(&mut update, [is_certain, true], &mut terms)?;
                    first.extend(terms.1);
                    second.push(update);
                }
            }
        }
        Ok([first, second])
    }

    /// `is_certain` says whether each instance reaches the update, and whether each run of that reaches `body`.
    fn update(&mut self, body: &mut Body, is_certain: [bool; 2], terms: &mut Terms) -> Result<()> {
        match body {
            Body::Expr(expr) => self.expr(expr, is_certain, terms),
            Body::Block(inner) => inner.iter_mut().try_for_each(|one| self.update(one, is_certain, terms)),
            Body::If { condition, then, otherwise } => {
                self.expr(condition, is_certain, terms)?;
                then.iter_mut()
                    .chain(otherwise)
                    .try_for_each(|one| self.update(one, [is_certain[0], false], terms))
            }
            _ => {
                self.fails = true;
                Ok(())
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr, is_certain: [bool; 2], terms: &mut Terms) -> Result<()> {
        if !self.is_serial(expr) && !matches!(expr.kind, ExprKind::Convert(_)) {
            return self.term(expr, is_certain, terms);
        }
        let is_accumulator = |place: &Expr| {
            place.as_access().is_some_and(|access| self.accumulators.contains(&access.variable))
        };
        let lazy = [is_certain[0], false];
        let operands: Vec<(&mut Expr, _)> = match &mut expr.kind {
            ExprKind::Access(access) if access.index.is_some() => Vec::new(),
            ExprKind::Assign(_, place, value) if is_accumulator(place) => vec![(value, is_certain)],
            ExprKind::Unary(op, a) if op.step().is_none() || is_accumulator(a) => vec![(a, is_certain)],
            ExprKind::Cast(a) | ExprKind::Convert(a) => vec![(a, is_certain)],
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) => vec![(a, is_certain), (b, lazy)],
            ExprKind::Binary(_, a, b) => vec![(a, is_certain), (b, is_certain)],
            ExprKind::Conditional(test, a, b) => vec![(test, is_certain), (a, lazy), (b, lazy)],
            ExprKind::Call(_, arguments) => arguments.iter_mut().map(|one| (one, is_certain)).collect(),
            _ => {
                self.fails = true;
                Vec::new()
            }
        };
        operands.into_iter().try_for_each(|(operand, is_certain)| self.expr(operand, is_certain, terms))
    }

    /// Replaces `expr`, which has no accumulator, by the read of a term.
    fn term(&mut self, expr: &mut Expr, is_certain: [bool; 2], terms: &mut Terms) -> Result<()> {
        expr.walk(&mut |part| {
            self.fails |= matches!(part.kind, ExprKind::Assign(..))
                || matches!(part.kind, ExprKind::Unary(op, _) if op.step().is_some())
        });
        if self.can_wait(expr) {
            return Ok(());
        }
        let known = terms.0.iter().find(|(term, _)| term.is_same(expr));
        // A bit-field is promoted by its width, and not by its type.
        let ty = expr.ty.scalar().filter(|_| !matches!(expr.kind, ExprKind::Member(..)));
        match (known, ty) {
            (Some((_, read)), _) => *expr = read.clone(),
            (None, Some(ty)) if is_certain[1] => {
                let read = self.save(expr.clone(), ty, is_certain[0], &mut terms.1)?;
                terms.0.push((std::mem::replace(expr, read.clone()), read));
            }
            _ => self.fails = true,
        }
        Ok(())
    }
}
