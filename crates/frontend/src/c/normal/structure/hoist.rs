//! Runs the helpers that an expression calls as statements before it.

use std::collections::HashMap;

use super::gotos;
use super::helper::Helper;
use super::private::Privacy;
use crate::c::Scopes;
use crate::c::normal::pass::Pass;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, TypeKind};

/// The helper of each call, by the call's address.
pub type Ready<'a> = HashMap<*const Expr<'a>, Helper<'a>>;

pub struct Hoist<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    ready: &'s Ready<'a>,
    privacy: &'s Privacy,
    at: &'s Stmt<'a>,
    /// What has to run first.
    pub before: Vec<Stmt<'a>>,
}

fn has_call<'a>(expr: &'a Expr<'a>) -> bool {
    expr.walk().into_iter().any(Expr::is_impure_call)
}

fn always_assigns(statement: &Stmt, object: ObjectId) -> bool {
    match statement.kind {
        StmtKind::Expr(expr) => expr.changed() == Some(object),
        StmtKind::Block(inner) => inner.iter().any(|one| always_assigns(one, object)),
        StmtKind::If(_, then, Some(otherwise)) => {
            always_assigns(then, object) && always_assigns(otherwise, object)
        }
        _ => false,
    }
}

/// Whether `expr` evaluates its first operand before the others, if it evaluates them at all.
fn is_sequenced(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Comma, ..)
    )
}

impl<'s, 'a> Hoist<'s, 'a> {
    /// Absent unless `expr` has calls, and all of them can be made first.
    pub fn new(
        scopes: &'s mut Scopes<'a>,
        ready: &'s Ready<'a>,
        privacy: &'s Privacy,
        expr: &'a Expr<'a>,
        at: &'s Stmt<'a>,
    ) -> Option<Self> {
        let hoist = Hoist { scopes, ready, privacy, at, before: Vec::new() };
        let all = has_call(expr).then(|| expr.walk())?;
        let is_known = |part: &&'a Expr<'a>| {
            (!part.is_impure_call() || ready.contains_key(&std::ptr::from_ref(*part)))
                && !hoist.scopes.is_watched(part)
        };
        (all.iter().all(is_known) && all.iter().all(|part| hoist.has_one_order(part))).then_some(hoist)
    }

    /// Whether `expr` may write more than private variables.
    fn writes(&self, expr: &'a Expr<'a>) -> bool {
        let is_private =
            |target: &Expr| target.as_variable().is_some_and(|id| self.privacy.is_private(self.scopes, id));
        expr.walk().into_iter().any(|part| {
            part.target().is_some_and(|target| !is_private(target))
                || self
                    .ready
                    .get(&std::ptr::from_ref(part))
                    .is_some_and(|helper| !helper.only_reads(self.scopes))
        })
    }

    /// C leaves the order of operands open, and compilers differ. So the order must not matter for one with a call.
    fn has_one_order(&self, expr: &'a Expr<'a>) -> bool {
        let operands = expr.operands();
        let is_apart = |(at, other): (usize, &'a Expr<'a>)| {
            let is_address = at == 0 && expr.target().is_some();
            !has_call(other) && self.privacy.shared(self.scopes, other, is_address).is_empty()
        };
        let has_shared_base = expr.object().is_some_and(|id| {
            self.scopes.object(id).ty.is_pointer() && !self.privacy.is_private(self.scopes, id)
        });
        let fits = |(at, one): (usize, &'a Expr<'a>)| {
            let mut others = operands.iter().copied().enumerate().filter(|other| other.0 != at);
            let writes = self.writes(one);
            !(writes && has_shared_base)
                && others.all(|other| is_apart(other) || !writes && !self.writes(other.1))
        };
        is_sequenced(expr) || operands.iter().copied().enumerate().filter(|one| has_call(one.1)).all(fits)
    }

    /// Runs `expr` for its effects.
    pub fn effects(&mut self, expr: &'a Expr<'a>) -> Option<()> {
        match expr.kind {
            _ if !has_call(expr) => self.before.push(self.at.with(StmtKind::Expr(expr))),
            ExprKind::Cast(inner, _) | ExprKind::Convert(inner) => self.effects(inner)?,
            _ if expr.is_impure_call() => self.call(expr, None)?,
            _ if is_sequenced(expr) => self.sequence(expr, None)?,
            _ => {
                let rest = self.value(expr)?;
                self.before.push(self.at.with(StmtKind::Expr(rest)));
            }
        }
        Some(())
    }

    /// What is left of `expr` once its calls have been made.
    pub fn value(&mut self, expr: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        if !has_call(expr) {
            return Some(expr);
        }
        let is_branch = is_sequenced(expr) && expr.operands()[1..].iter().any(|expr| has_call(expr));
        if !expr.is_impure_call() && !is_branch {
            let new =
                expr.operands().into_iter().map(|operand| self.value(operand)).collect::<Option<Vec<_>>>()?;
            return Some(Operands(self.scopes, new.into_iter()).operands(expr));
        }
        let ty = self.scopes.ty(expr.ty).unqualified();
        matches!(ty.kind, TypeKind::Scalar(_) | TypeKind::Record(_)).then_some(())?;
        let result = self.scopes.local("result", ty);
        let declaration = self.before.len();
        self.before.push(self.at.with(StmtKind::Declare(result, None)));
        if expr.is_impure_call() {
            self.call(expr, Some(result))
        } else {
            self.sequence(expr, Some(result))
        }?;
        // Otherwise the model has to assume that it may keep its value from the last iteration.
        if expr.ty.scalar().is_some()
            && !self.before[declaration..].iter().any(|one| always_assigns(one, result))
        {
            self.before[declaration] =
                self.scopes.defined(result, self.scopes.integer(0, expr.span), self.at);
        }
        Some(self.scopes.named(result, expr.span))
    }

    fn evaluate(&mut self, expr: &'a Expr<'a>, result: Option<ObjectId>) -> Option<()> {
        let Some(result) = result else { return self.effects(expr) };
        let value = self.value(expr)?;
        self.before.push(self.at.with(StmtKind::Expr(self.scopes.store(result, value))));
        Some(())
    }

    fn sequence(&mut self, expr: &'a Expr<'a>, result: Option<ObjectId>) -> Option<()> {
        let (test, arms) = match expr.kind {
            ExprKind::Conditional(test, then, otherwise) => (test, [then, otherwise]),
            ExprKind::Binary(BinaryOp::Comma, first, second) => {
                self.effects(first)?;
                return self.evaluate(second, result);
            }
            ExprKind::Binary(op, test, second) => {
                let [zero, one] = [0, 1].map(|value| self.scopes.integer(value, expr.span));
                let second = self.scopes.op(second, BinaryOp::Ne, zero);
                (test, if op == BinaryOp::And { [second, zero] } else { [one, second] })
            }
            _ => return None,
        };
        let test = self.value(test)?;
        let [then, otherwise] = arms.map(|arm| {
            let outer = std::mem::take(&mut self.before);
            let is_idle = result.is_none() && !self.scopes.has_effects(arm);
            let done = if is_idle { Some(()) } else { self.evaluate(arm, result) };
            let inner = std::mem::replace(&mut self.before, outer);
            done.map(|()| self.scopes.block(&inner, self.at))
        });
        self.before.push(self.at.with(StmtKind::If(test, then?, Some(otherwise?))));
        Some(())
    }

    fn call(&mut self, call: &'a Expr<'a>, result: Option<ObjectId>) -> Option<()> {
        let helper = self.ready.get(&std::ptr::from_ref(call))?;
        let mut all = Vec::new();
        for (parameter, argument) in &helper.values {
            let value = self.value(argument)?;
            let target = self.scopes.variable(*parameter, argument.span).ok()?;
            let initial = self.scopes.assign(None, target, value, argument.span);
            all.push(self.at.with(StmtKind::Declare(*parameter, Some(initial))));
        }
        all.push(*gotos::without_returns(self.scopes, helper.body, |scopes, value| {
            Vec::from_iter(value.map(|value| result.map_or(value, |result| scopes.store(result, value))))
        }));
        self.before.push(*self.scopes.block(&all, self.at));
        Some(())
    }
}

/// Gives an expression these operands.
struct Operands<'s, 'a>(&'s mut Scopes<'a>, std::vec::IntoIter<&'a Expr<'a>>);

impl<'a> Pass<'a> for Operands<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.0
    }

    fn expr(&mut self, old: &'a Expr<'a>) -> &'a Expr<'a> {
        self.1.next().unwrap_or(old)
    }
}
