//! Takes the word of `__attribute__((const))` and `((pure))` for calls that are not inlined.

use super::private::Privacy;
use crate::c::Scopes;
use crate::c::normal::Form;
use crate::c::normal::pass::{Pass, each};
use crate::c::syntax::{Callee, Expr, ExprKind, Stmt};
use crate::{Storage, TypeKind};

/// `call` as a pure one, if it maps numbers to a number and its function has the `attribute`.
///
/// One without arguments may tell the threads apart, as `pthread_self` does.
pub fn trusted<'a>(scopes: &mut Scopes<'a>, call: &'a Expr<'a>, attribute: &str) -> Option<&'a Expr<'a>> {
    let ExprKind::Call(callee @ Callee { is_pure: false, .. }, arguments @ [_, ..]) = call.kind else {
        return None;
    };
    let has_numbers = arguments.iter().chain([&call]).all(|expr| expr.ty.scalar().is_some());
    let seen = scopes.visible(callee.name).filter(|seen| scopes.object(*seen).storage == Storage::Global)?;
    let is_function = matches!(scopes.object(seen).ty.kind, TypeKind::Function(..));
    (has_numbers && is_function && scopes.site.outline.has_attribute(callee.name, attribute)).then(|| {
        let callee = scopes.arena.alloc(Callee { is_pure: true, object: Some(seen), ..*callee });
        scopes.in_place_of(call, ExprKind::Call(callee, arguments))
    })
}

/// A `pure` function may read any memory. So it depends on its arguments alone only if the region writes none
/// that it could read.
pub fn trust_pure<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    if !region.expressions().any(Expr::is_impure_call) {
        return region;
    }
    let mut names = Vec::new();
    let trust = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let ExprKind::Call(callee, _) = expr.kind else { return None };
        trusted(scopes, expr, "pure").inspect(|_| names.push(callee.name))
    };
    let new = each(scopes, trust).statement(region);
    let privacy = Privacy::of(region);
    let makes_pointers = region.expressions().any(|expr| scopes.ty(expr.ty).is_pointer());
    let is_hidden = |target: &Expr| {
        let ExprKind::Element(id, subscripts) = target.kind else { return false };
        let object = scopes.object(id);
        match object.storage {
            _ if subscripts.is_empty() => privacy.is_private(scopes, id),
            _ if makes_pointers => false,
            Storage::Region => !object.ty.is_pointer(),
            // No other pointer has been computed from it.
            Storage::Argument => {
                object.ty.qualifiers.restrict && scopes.site.mention_count(&object.name) == 0
            }
            _ => false,
        }
    };
    if new.expressions().any(Expr::is_impure_call)
        || !new.expressions().filter_map(Expr::target).all(is_hidden)
    {
        for name in names {
            scopes.keep_call(name, "it is `pure`, but may read what the region writes");
        }
        return region;
    }
    form.is_changed = true;
    new
}
