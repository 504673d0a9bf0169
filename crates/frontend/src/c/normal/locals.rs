//! Keeps each value in the smallest scope: stores that nothing reads go, a loop declares the counter that only it uses,
//! and an iteration declares the temporaries that only it uses.

use std::collections::HashSet;

use super::Form;
use super::facts::Facts;
use super::live::{Flow, Live, after_each};
use super::walk::each_statement;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};

/// Each round removes the stores that only those of the last round read.
const ROUNDS: usize = 8;

struct Locals<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    facts: Facts,
    form: &'s mut Form<'a>,
    has_removed: bool,
}

pub fn run<'a>(scopes: &mut Scopes<'a>, mut region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = Facts::of(scopes, region);
    let live = scopes.live_after(region);
    let mut pass = Locals { scopes, facts, form, has_removed: true };
    for _ in 0..ROUNDS {
        if std::mem::take(&mut pass.has_removed) {
            region = pass.statement(region, &live, &Live::new());
        }
    }
    let lengths = region.declared().flat_map(|object| scopes.lengths_of(object)).flat_map(Expr::walk);
    let used: HashSet<_> = lengths.filter_map(Expr::object).chain(region.mentioned()).chain(live).collect();
    each_statement(scopes, region, |scopes, statement| {
        let StmtKind::Block(all) = statement.kind else { return None };
        let is_unused = |statement: &&Stmt| matches!(statement.kind, StmtKind::Declare(object, None) if !used.contains(&object) && scopes.lengths_of(object).is_empty());
        Some(
            *scopes.block(
                &Vec::from_iter(all.iter().filter(|statement| !is_unused(statement)).copied()),
                statement,
            ),
        )
    })
}

impl<'a> Locals<'_, 'a> {
    fn is_dead(&mut self, store: &'a Expr<'a>, after: &Live) -> bool {
        let Some(object) = store.target().and_then(Expr::as_variable) else { return false };
        let is_dead = !after.contains(&object)
            && self.facts.is_own(self.scopes, object)
            && !store.operands().into_iter().any(|operand| self.scopes.has_effects(operand));
        self.has_removed |= is_dead;
        // An assignment to a pointer would have been opaque.
        self.form.has_gained |= is_dead && self.scopes.object(object).ty.is_pointer();
        is_dead
    }

    /// `after` and `jumped` are as in [`after_each`].
    fn statement(&mut self, statement: &Stmt<'a>, after: &Live, jumped: &Live) -> &'a Stmt<'a> {
        let kind = match statement.kind {
            StmtKind::Expr(store) if self.is_dead(store, after) => StmtKind::Block(&[]),
            StmtKind::Declare(object, Some(store)) if self.is_dead(store, after) => {
                StmtKind::Declare(object, None)
            }
            StmtKind::Block(_) | StmtKind::Declaration(..) => {
                let all = statement.flat();
                let live = after_each(self.scopes, &all, after, jumped);
                let all =
                    all.iter().zip(live).flat_map(|(one, after)| self.statement(one, &after, jumped).flat());
                let all = Vec::from_iter(all);
                return self.scopes.block(&all, statement);
            }
            StmtKind::If(test, then, otherwise) => {
                let then = self.statement(then, after, jumped);
                let otherwise = otherwise.map(|other| self.statement(other, after, jumped));
                let is_empty =
                    [then].into_iter().chain(otherwise).all(|statement| statement.flat().is_empty());
                match is_empty && !self.scopes.has_effects(test) {
                    true => StmtKind::Block(&[]),
                    false => StmtKind::If(test, then, otherwise),
                }
            }
            StmtKind::While(test, body) => StmtKind::While(test, self.body(statement, body, after)),
            StmtKind::Do(body, test) => StmtKind::Do(self.body(statement, body, after), test),
            StmtKind::For(header) => {
                let whole = header.around(*self.body(statement, &header.body, after), statement, self.scopes);
                return self.with_counter(self.scopes.arena.alloc(whole), after);
            }
            kind => kind,
        };
        self.scopes.arena.alloc(statement.with(kind))
    }

    /// The `body` of the loop `whole`, with its own temporaries.
    fn body(&mut self, whole: &Stmt<'a>, body: &'a Stmt<'a>, after: &Live) -> &'a Stmt<'a> {
        let mut live = after | &Flow::of_iterations(self.scopes, whole).reads;
        live.extend(whole.parts().0.into_iter().flat_map(Expr::walk).filter_map(Expr::object));
        let body = self.statement(body, &live, &live);
        let declared = HashSet::<ObjectId>::from_iter(body.declared());
        let changed = body.changed();
        let mut own = body.mentioned();
        own.retain(|object| {
            changed.contains(object)
                && !live.contains(object)
                && !declared.contains(object)
                && self.facts.is_own(self.scopes, *object)
        });
        let (body, twins) = self.scopes.with_twins(body, &own);
        let mut all = body.flat();
        for twin in twins {
            let first = all
                .iter()
                .position(|statement| self.scopes.arena.alloc(*statement).mentioned().contains(&twin))
                .unwrap_or(0);
            match all[first].kind {
                StmtKind::Expr(store @ Expr { kind: ExprKind::Assign(None, target, _), .. })
                    if target.as_variable() == Some(twin) =>
                {
                    all[first] = all[first].with(StmtKind::Declare(twin, Some(store)))
                }
                _ => all.insert(first, all[first].with(StmtKind::Declare(twin, None))),
            }
        }
        self.scopes.block(&all, body)
    }

    fn with_counter(&mut self, whole: &'a Stmt<'a>, after: &Live) -> &'a Stmt<'a> {
        let StmtKind::For(header) = whole.kind else { return whole };
        match header.counted() {
            Some(counted)
                if !counted.declares
                    && !after.contains(&counted.counter)
                    && !counted.first.mentions(counted.counter)
                    && self.facts.is_own(self.scopes, counted.counter) =>
            {
                self.scopes.with_own_counter(whole, counted.counter)
            }
            _ => whole,
        }
    }
}

impl<'a> Scopes<'a> {
    /// The loop `whole`, whose first clause assigns to `counter`, with a declaration of a twin in that place.
    pub(super) fn with_own_counter(&mut self, whole: &'a Stmt<'a>, counter: ObjectId) -> &'a Stmt<'a> {
        let (whole, twins) = self.with_twins(whole, &[counter]);
        let StmtKind::For(header @ Loop { init: Some(init), .. }) = whole.kind else { return whole };
        let StmtKind::Expr(store) = init.kind else { return whole };
        let declares = self.arena.alloc_slice_copy(&[init.with(StmtKind::Declare(twins[0], Some(store)))]);
        let init = Some(&*self.arena.alloc(init.with(StmtKind::Declaration(declares, false))));
        self.arena.alloc(Loop { init, ..*header }.around(header.body, whole, self))
    }
}
