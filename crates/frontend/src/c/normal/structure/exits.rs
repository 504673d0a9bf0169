//! Puts off a `return` from the region's own function until the region has ended.

use super::gotos;
use crate::c::Scopes;
use crate::c::normal::Form;
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::{Diagnostic, Scalar, Type, TypeKind};

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let returns = Vec::from_iter(
        region.walk().into_iter().filter(|statement| matches!(statement.kind, StmtKind::Return(_))),
    );
    let Some(at) = returns.first().copied() else { return region };
    let has_value = returns.iter().any(|statement| matches!(statement.kind, StmtKind::Return(Some(_))));
    let prepared =
        demote_arrays(scopes, region, at).and_then(|()| has_value.then(|| result(scopes, at)).transpose());
    let result = match prepared {
        Ok(ty) => ty.filter(|ty| ty.kind != TypeKind::Void).map(|ty| scopes.outer("result", ty, form)),
        Err(reason) => return scopes.arena.alloc(scopes.refused(reason, at)),
    };
    let flag = scopes.may_complete(region).then(|| scopes.outer("returns", Scalar::Int.into(), form));
    let exit = at.with(StmtKind::Return(result.map(|result| scopes.named(result, at.span))));
    form.after.push(flag.map_or(exit, |flag| {
        at.with(StmtKind::If(scopes.named(flag, at.span), scopes.arena.alloc(exit), None))
    }));
    gotos::without_returns(scopes, region, |scopes, value| {
        let one = scopes.one(value.map_or(at.span, |value| value.span));
        let stored = value.map(|value| result.map_or(value, |result| scopes.store(result, value)));
        stored.into_iter().chain(flag.map(|flag| scopes.store(flag, one))).collect()
    })
}

/// The type of a variable for the function's result.
fn result(scopes: &mut Scopes, at: &Stmt) -> Result<Type, Diagnostic> {
    let ty = scopes.result_type().map(|ty| ty.unqualified());
    let can_be_declared = |ty: &Type| match &ty.layers().1.kind {
        TypeKind::Record(record) => scopes.can_name(record) && !ty.has_part(|qualifiers| qualifiers.constant),
        kind => !matches!(kind, TypeKind::Function(..) | TypeKind::Opaque(_)),
    };
    ty.filter(can_be_declared)
        .ok_or_else(|| Diagnostic::unsupported(at.span, "returning a value of this type"))
}

/// The length of an array after the `first` return may never be reached, so it cannot be declared at the start.
fn demote_arrays<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, first: &Stmt) -> Result<(), Diagnostic> {
    let is_at_risk = |id: &ObjectId| {
        let object = scopes.object(*id);
        scopes.is_top_level(*id) && object.token > first.tokens.0 && !object.ty.variable_lengths().is_empty()
    };
    for id in Vec::from_iter(region.declared().filter(is_at_risk)) {
        let name = scopes.object(id).name.clone();
        if scopes.site.is_mentioned_after(&name) {
            let message =
                format!("this `return` may skip the length of `{name}`, which is used after the region");
            return Err(Diagnostic::new(first.span, message).with_hint("put it before `#pragma scop`"));
        }
        scopes.state.blocks[0].remove(&name);
    }
    Ok(())
}
