//! Lets the region change copies of the function's pointers and indices, so that their first values are invariants.
//! The last values are stored once the new code has run.

use super::Form;
use super::facts::Facts;
use super::live::Flow;
use crate::Storage;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Stmt, StmtKind};

pub fn take<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = Facts::of(scopes, region);
    let live = scopes.live_after(region);
    let read = Flow::of(scopes, region).reads;
    let mut moving = region.mentioned();
    // An integer that loads decide, such as a sum, has no use for a copy.
    let is_computed = |object| {
        let mut stores = region.expressions().filter(|expr| expr.changed() == Some(object));
        stores.all(|store| store.walk().iter().all(|part| part.subscripts().is_empty()))
    };
    moving.retain(|object| {
        facts.changed.contains(object)
            && facts.is_index(scopes, *object)
            && scopes.object(*object).storage != Storage::Region
            && (scopes.object(*object).ty.is_pointer() || read.contains(object) && is_computed(*object))
    });
    form.has_copies = !moving.is_empty();
    let (body, twins) = scopes.with_twins(region, &moving);
    let mut first = Vec::new();
    let mut last = Vec::new();
    for (object, twin) in moving.into_iter().zip(twins) {
        let [original, copy] = [object, twin].map(|one| scopes.named(one, region.span));
        first.push(scopes.defined(twin, original, region));
        if live.contains(&object) {
            // Through a variable that rewrites leave alone, so that `object` stays an invariant.
            let result =
                scopes.outer(&scopes.object(twin).name.clone(), scopes.object(twin).ty.clone(), form);
            last.push(region.with(StmtKind::Expr(scopes.store(result, copy))));
            form.results.push((object, result));
        }
    }
    scopes.block(&[first, body.flat(), last].concat(), region)
}

/// Moves the last values that need no loop out of the model.
pub fn give_back<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = Facts::of(scopes, region);
    let results = std::mem::take(&mut form.results);
    let is_closed = |statement: &Stmt<'a>| match statement.kind {
        StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) => {
            let is_known = |part: &Expr| part.object().is_none_or(|object| !facts.varies(scopes, object));
            results.iter().any(|one| Some(one.1) == target.as_variable())
                && value.walk().into_iter().all(is_known)
        }
        _ => false,
    };
    let (mut after, body): (Vec<_>, Vec<_>) = region.flat().into_iter().partition(is_closed);
    for (object, result) in results {
        let value = scopes.named(result, region.span);
        after.push(region.with(StmtKind::Expr(scopes.store(object, value))));
    }
    form.after.splice(0..0, after);
    scopes.block(&body, region)
}
