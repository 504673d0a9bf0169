//! Makes each pointer that walks a pointer that stands, and an integer that walks: `p++` becomes `at++`, and `*p`
//! becomes `p[at]`.

use std::collections::BTreeMap;

use super::Form;
use super::facts::Facts;
use super::substitute::Values;
use super::walk::each_statement;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Scalar, Storage};

/// The pointer that `store` moves from where it is, and by how much.
fn step<'a>(scopes: &mut Scopes<'a>, store: &'a Expr<'a>) -> Option<(ObjectId, &'a Expr<'a>)> {
    let target = store.target()?;
    let pointer = target.as_variable().filter(|object| scopes.object(*object).ty.is_pointer())?;
    let by = match store.kind {
        ExprKind::Unary(op, _) => scopes.integer(op.step()?, store.span),
        ExprKind::Assign(Some(op), _, by) => scopes.wide(scopes.integer(0, store.span), op, by),
        ExprKind::Assign(None, _, value) if value.ty.scalar().is_none() => scopes.difference(value, target),
        _ => return None,
    };
    (!by.mentions(pointer)).then_some((pointer, by))
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = Facts::of(scopes, region);
    let live = scopes.live_after(region);
    let stores = region.walk().into_iter().filter_map(|statement| match statement.kind {
        StmtKind::Expr(store) | StmtKind::Declare(_, Some(store)) => Some(store),
        _ => None,
    });
    let stores = Vec::from_iter(stores);
    let firsts = region.walk().into_iter().filter_map(|statement| match statement.kind {
        StmtKind::For(Loop { init, .. }) => *init,
        _ => None,
    });
    let in_headers = Vec::from_iter(firsts.flat_map(Stmt::changed));
    let mut offsets = BTreeMap::new();
    for (pointer, _) in Vec::from_iter(stores.iter().filter_map(|store| step(scopes, store))) {
        let changes = |expr: &&Expr| expr.changed() == Some(pointer);
        if !offsets.contains_key(&pointer)
            && scopes.object(pointer).storage == Storage::Region
            && facts.is_own(scopes, pointer)
            && !live.contains(&pointer)
            && !in_headers.contains(&pointer)
            && region.expressions().filter(changes).count() == stores.iter().copied().filter(changes).count()
        {
            let name = format!("{}_at", scopes.object(pointer).name);
            offsets.insert(pointer, scopes.local(&name, Scalar::Long.into()));
        }
    }
    if offsets.is_empty() {
        return region;
    }
    form.has_gained = true;
    let mut values = Values::new();
    for (pointer, offset) in &offsets {
        let base = scopes.named(*pointer, region.span);
        let offset = scopes.named(*offset, region.span);
        values.insert(*pointer, scopes.op(base, BinaryOp::Add, offset));
    }
    each_statement(scopes, region, |scopes, statement| {
        let zero = scopes.integer(0, statement.span);
        let arena = scopes.arena;
        let mut new = |expr| scopes.substituted(expr, &values);
        let (store, declared) = match statement.kind {
            StmtKind::Expr(store) => (Some(store), None),
            StmtKind::Declare(object, store) => (store, Some(object)),
            StmtKind::If(test, then, otherwise) => {
                return Some(statement.with(StmtKind::If(new(test), then, otherwise)));
            }
            StmtKind::While(test, body) => return Some(statement.with(StmtKind::While(new(test), body))),
            StmtKind::Do(body, test) => return Some(statement.with(StmtKind::Do(body, new(test)))),
            StmtKind::For(header) => {
                let condition = header.condition.map(&mut new);
                let step = header.step.map(&mut new);
                let init = header.init.map(|init| scopes.with_values(init, &values));
                return Some(statement.with(StmtKind::For(arena.alloc(Loop {
                    init,
                    condition,
                    step,
                    ..*header
                }))));
            }
            _ => return None,
        };
        let Some(offset) =
            declared.or(store.and_then(Expr::changed)).and_then(|pointer| offsets.get(&pointer))
        else {
            return Some(*scopes.with_values(statement, &values));
        };
        if let Some((_, by)) = store.and_then(|store| step(scopes, store)).filter(|_| declared.is_none()) {
            let target = scopes.named(*offset, by.span);
            let by = scopes.substituted(by, &values);
            return Some(statement.with(StmtKind::Expr(scopes.assign(
                Some(BinaryOp::Add),
                target,
                by,
                by.span,
            ))));
        }
        let store = store.map(|store| match store.kind {
            ExprKind::Assign(op, target, value) => {
                let value = scopes.substituted(value, &values);
                // A step that depends on the pointer itself starts from where it has come to.
                let value = op.map_or(value, |op| {
                    scopes.op(values[&target.object().expect("it is a variable")], op, value)
                });
                scopes.assign(None, target, value, store.span)
            }
            _ => store,
        });
        let both = match declared {
            Some(pointer) => {
                [statement.with(StmtKind::Declare(pointer, store)), scopes.defined(*offset, zero, statement)]
            }
            None => [store?, scopes.store(*offset, zero)].map(|store| statement.with(StmtKind::Expr(store))),
        };
        Some(statement.with(StmtKind::Declaration(arena.alloc_slice_copy(&both), false)))
    })
}
