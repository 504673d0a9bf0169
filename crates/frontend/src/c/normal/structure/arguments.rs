//! Fits one copy of a helper to the arguments of its call.

use super::helper::Helper;
use crate::c::Scopes;
use crate::c::normal::pass::{Pass, each};
use crate::c::syntax::{Expr, ExprKind, ObjectId};
use crate::{Extent, Scalar, Type, TypeKind};

/// What a pointer, or an array that stands for one, leads to.
pub fn pointee(ty: Type) -> Option<Type> {
    match ty.kind {
        TypeKind::Pointer(target, _) | TypeKind::Array(target, _) => Some(*target),
        _ => None,
    }
}

/// `pointer` before all casts from other pointers.
pub fn uncast<'a>(scopes: &Scopes, pointer: &'a Expr<'a>) -> &'a Expr<'a> {
    match pointer.kind {
        ExprKind::Cast(inner, _)
            if [pointer, inner].iter().all(|expr| pointee(scopes.ty(expr.ty)).is_some()) =>
        {
            uncast(scopes, inner)
        }
        _ => pointer,
    }
}

/// `value` before its casts, if it could be assigned to a `ty` then, and leads to the same type.
pub fn as_pointer<'a>(scopes: &Scopes, value: &'a Expr<'a>, ty: Type) -> Option<&'a Expr<'a>> {
    let inner = uncast(scopes, value);
    let to = ty.is_pointer().then(|| pointee(ty))??;
    let from = pointee(scopes.ty(inner.ty))?;
    let is_constant = |ty: &Type| ty.has_part(|qualifiers| qualifiers.constant);
    let is_watched = |ty: &Type| ty.has_part(|qualifiers| qualifiers.volatile || qualifiers.atomic);
    let is_same = to.unqualified() == from.unqualified() && !is_watched(&to) && !is_watched(&from);
    (is_same && (is_constant(&to) || !is_constant(&from))).then_some(inner)
}

impl<'a> Scopes<'a> {
    /// `helper` with a value for each of its parameters. A `void *` takes the type of its argument, and a pointer
    /// to a function gives way to the function.
    pub(super) fn fitted(&mut self, mut helper: Helper<'a>, arguments: &[&'a Expr<'a>]) -> Helper<'a> {
        let changed = Vec::from_iter(helper.body.expressions().filter_map(Expr::changed));
        let mut replaced: Vec<(ObjectId, &'a Expr<'a>)> = Vec::new();
        for (parameter, mut argument) in helper.parameters.iter().copied().zip(arguments.iter().copied()) {
            let ty = self.object(parameter).ty.clone();
            let inner = uncast(self, argument);
            let fixed_target = pointee(ty.clone()).filter(|_| !changed.contains(&parameter));
            match (fixed_target.map(|target| (target.kind, target.qualifiers)), pointee(self.ty(inner.ty))) {
                (Some((TypeKind::Function(..), _)), _) if let Some(function) = self.designated(argument) => {
                    replaced.push((parameter, self.named(function, argument.span)));
                    continue;
                }
                (Some((TypeKind::Void, qualifiers)), Some(target))
                    if !qualifiers.volatile && (target.scalar().is_some() || target.record().is_some()) =>
                {
                    self.objects[parameter.0].ty = TypeKind::Pointer(target.into(), Extent::Unknown).into();
                    let kind = ExprKind::Cast(
                        self.named(parameter, argument.span),
                        self.arena.alloc_str(&ty.declare("")),
                    );
                    let ty = self.intern(&ty.unqualified());
                    replaced.push((parameter, self.node(kind, ty, argument.span)));
                    argument = inner;
                }
                // Without a prototype, a `float` is passed as a `double`.
                _ if helper.is_old_style
                    && ty.scalar() == Some(Scalar::Float)
                    && argument.ty != Scalar::Float.into() =>
                {
                    argument = self.cast(argument, Scalar::Double)
                }
                _ => argument = as_pointer(self, argument, ty).unwrap_or(argument),
            }
            helper.values.push((parameter, argument));
        }
        let fit = |scopes: &mut Self, expr: &'a Expr<'a>| match expr.kind {
            ExprKind::Element(object, []) => Some(replaced.iter().find(|one| one.0 == object)?.1),
            ExprKind::Cast(..) => {
                as_pointer(scopes, expr, scopes.ty(expr.ty)).filter(|expr| scopes.ty(expr.ty).is_pointer())
            }
            ExprKind::Assign(None, target, value) => {
                let value = as_pointer(scopes, value, scopes.ty(target.ty))?;
                Some(scopes.in_place_of(expr, ExprKind::Assign(None, target, value)))
            }
            ExprKind::Call(callee, [pointer, arguments @ ..]) if callee.is_through_pointer() => {
                let function = scopes.designated(pointer)?;
                let name = scopes.arena.alloc_str(&scopes.object(function).name);
                scopes.call_by_name(name, Some(function), arguments.to_vec(), expr.span).ok()
            }
            _ => None,
        };
        Helper { body: each(self, fit).statement(helper.body), ..helper }
    }
}
