//! Puts branches in the place of the `goto`s to the end of a list of statements.
//!
//! What follows a jump moves into the branch that does not take it. If there are several such branches, it is
//! guarded by the jump's own conditions, or else by a flag.

use super::private::Privacy;
use crate::c::Scopes;
use crate::c::normal::pass::{Pass, is_small};
use crate::c::syntax::{Expr, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Scalar};

/// The most nodes in a condition that is evaluated again.
const LARGEST_CONDITION: usize = 200;

pub struct Leave<'s, 'a> {
    pub scopes: &'s mut Scopes<'a>,
    pub privacy: &'s Privacy,
    pub label: &'a str,
}

/// When a statement jumps.
#[derive(Clone, Copy)]
enum Taken<'a> {
    Never,
    Always,
    If(&'a Expr<'a>),
}

impl<'a> Leave<'_, 'a> {
    fn is_jump(&self, statement: &Stmt) -> bool {
        self.scopes.goto_label(statement) == Some(self.label)
    }

    pub fn has_jump(&self, statement: &Stmt) -> bool {
        self.is_jump(statement) || statement.parts().1.into_iter().any(|inner| self.has_jump(inner))
    }

    /// `list` without the jumps. Each sets `flag` instead.
    pub fn ended(&mut self, list: &[Stmt<'a>], flag: Option<ObjectId>) -> Vec<Stmt<'a>> {
        let Some(position) = list.iter().position(|statement| self.has_jump(statement)) else {
            return list.to_vec();
        };
        let mut all = list[..position].to_vec();
        let at = &*self.scopes.arena.alloc(list[position]);
        let rest = if self.scopes.may_complete(at) { &list[position + 1..] } else { &[] };
        let is_last = rest.iter().all(|statement| matches!(statement.kind, StmtKind::Block([])));
        let goes_on = |this: &Self, branch: Option<&Stmt>| {
            branch.is_none_or(|statement| this.scopes.may_complete(statement))
        };
        match at.kind {
            _ if self.is_jump(at) => all.extend(self.raised(flag, at)),
            StmtKind::Unsupported(..) => all.push(*at),
            StmtKind::Block(inner) => all.push(*self.block(&[inner, rest].concat(), flag, at)),
            StmtKind::If(test, then, otherwise)
                if is_last || !goes_on(self, Some(then)) || !goes_on(self, otherwise) =>
            {
                let [then, otherwise] = [Some(then), otherwise].map(|branch| {
                    let after = if goes_on(self, branch) { rest } else { &[] };
                    self.block(&[branch.copied().as_slice(), after].concat(), flag, at)
                });
                all.push(self.branch(test, then, otherwise, at));
            }
            _ if is_last => all.push(*Breaks { leave: self, flag }.parts(at)),
            _ => {
                let (taken, own) = match self.taken(at, at) {
                    Some(Taken::If(taken)) if is_small(taken, LARGEST_CONDITION) => (taken, flag),
                    _ => {
                        let own = self.flag(flag, at, &mut all);
                        (self.scopes.named(own, at.span), Some(own))
                    }
                };
                all.extend(self.ended(&[*at], own));
                let test = self.scopes.negated(taken);
                let rest = self.block(rest, flag, at);
                all.push(at.with(StmtKind::If(test, rest, None)));
            }
        }
        all
    }

    fn block(&mut self, list: &[Stmt<'a>], flag: Option<ObjectId>, at: &Stmt<'a>) -> &'a Stmt<'a> {
        let all = self.ended(list, flag);
        let whole = Stmt {
            span: list.iter().map(|statement| statement.span).reduce(|a, b| a.join(b)).unwrap_or(at.span),
            ..*at
        };
        self.scopes.block(&all, &whole)
    }

    fn branch(
        &self,
        test: &'a Expr<'a>,
        then: &'a Stmt<'a>,
        otherwise: &'a Stmt<'a>,
        at: &Stmt<'a>,
    ) -> Stmt<'a> {
        let is_empty = otherwise.walk().iter().all(|statement| matches!(statement.kind, StmtKind::Block(_)));
        at.with(StmtKind::If(test, then, (!is_empty).then_some(otherwise)))
    }

    /// `known`, or else a new flag, which is declared at the end of `all`.
    fn flag(&mut self, known: Option<ObjectId>, at: &Stmt<'a>, all: &mut Vec<Stmt<'a>>) -> ObjectId {
        known.unwrap_or_else(|| {
            let flag = self.scopes.local("done", Scalar::Int.into());
            let zero = self.scopes.integer(0, at.span);
            all.push(self.scopes.defined(flag, zero, at));
            flag
        })
    }

    fn raised(&mut self, flag: Option<ObjectId>, at: &Stmt<'a>) -> Option<Stmt<'a>> {
        let one = self.scopes.one(at.span);
        Some(at.with(StmtKind::Expr(self.scopes.store(flag?, one))))
    }

    /// When `statement` jumps, in terms that keep their values to the end of `whole`.
    fn taken(&mut self, statement: &'a Stmt<'a>, whole: &'a Stmt<'a>) -> Option<Taken<'a>> {
        match statement.kind {
            _ if self.is_jump(statement) => Some(Taken::Always),
            _ if !self.has_jump(statement) => Some(Taken::Never),
            StmtKind::Block(inner) => inner.iter().try_fold(Taken::Never, |earlier, one| {
                let next = self.taken(one, whole)?;
                Some(self.either(earlier, next))
            }),
            StmtKind::If(test, then, otherwise) if self.is_lasting(test, whole) => {
                let [then, otherwise] = [Some(then), otherwise]
                    .map(|branch| branch.map_or(Some(Taken::Never), |one| self.taken(one, whole)));
                let opposite = self.scopes.negated(test);
                let then = self.both(test, then?);
                let otherwise = self.both(opposite, otherwise?);
                Some(self.either(then, otherwise))
            }
            _ => None,
        }
    }

    fn is_lasting(&self, test: &'a Expr<'a>, whole: &'a Stmt<'a>) -> bool {
        let mut changed = whole.expressions().filter_map(Expr::changed).chain(whole.declared());
        let inputs = Vec::from_iter(test.walk().into_iter().filter_map(Expr::object));
        !self.scopes.has_effects(test)
            && self.privacy.shared(self.scopes, test, false).is_empty()
            && !changed.any(|object| inputs.contains(&object))
    }

    fn both(&mut self, test: &'a Expr<'a>, inside: Taken<'a>) -> Taken<'a> {
        match inside {
            Taken::Never => Taken::Never,
            Taken::Always => Taken::If(test),
            Taken::If(inner) => Taken::If(self.scopes.op(test, BinaryOp::And, inner)),
        }
    }

    fn either(&mut self, first: Taken<'a>, second: Taken<'a>) -> Taken<'a> {
        match (first, second) {
            (Taken::If(a), Taken::If(b)) => Taken::If(self.scopes.op(a, BinaryOp::Or, b)),
            (Taken::Never, other) | (other, Taken::Never) => other,
            _ => Taken::Always,
        }
    }
}

/// Inside a loop, makes each jump a `break`.
struct Breaks<'l, 's, 'a> {
    leave: &'l mut Leave<'s, 'a>,
    flag: Option<ObjectId>,
}

impl<'a> Pass<'a> for Breaks<'_, '_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.leave.scopes
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let mut all = Vec::new();
        let stop = statement.with(StmtKind::Break);
        if self.leave.is_jump(statement) {
            all.extend(self.leave.raised(self.flag, statement).into_iter().chain([stop]));
        } else if statement.is_loop() && self.leave.has_jump(statement) {
            let flag = self.leave.flag(self.flag, statement, &mut all);
            all.push(*Breaks { leave: self.leave, flag: Some(flag) }.parts(statement));
            let scopes = self.scopes();
            all.push(statement.with(StmtKind::If(
                scopes.named(flag, statement.span),
                scopes.arena.alloc(stop),
                None,
            )));
        } else {
            return self.parts(statement);
        }
        self.scopes().block(&all, statement)
    }
}
