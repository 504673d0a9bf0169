//! Puts values in the place of variables, and folds pointer arithmetic into subscripts.

use std::collections::{HashMap, HashSet};

use super::pass::{Pass, each};
use crate::c::syntax::{Expr, ExprKind, ObjectId};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Extent, Scalar, Span, Storage, Type, TypeKind};

pub type Values<'a> = HashMap<ObjectId, &'a Expr<'a>>;

impl<'a> Scopes<'a> {
    pub(super) fn substituted(&mut self, expr: &'a Expr<'a>, values: &Values<'a>) -> &'a Expr<'a> {
        each(self, |scopes, expr| scopes.replacement(expr, values)).expr(expr)
    }

    /// The same for the top of `expr`, if anything changes there.
    pub(super) fn replacement(&mut self, expr: &'a Expr<'a>, values: &Values<'a>) -> Option<&'a Expr<'a>> {
        match expr.kind {
            ExprKind::Element(object, subscripts) => (subscripts.iter())
                .try_fold(*values.get(&object)?, |base, subscript| {
                    self.subscripted(base, subscript, expr.span)
                }),
            ExprKind::Index(base, subscript) => self.subscripted(base, subscript, expr.span),
            _ => None,
        }
    }

    /// `pointer[subscript]`
    fn subscripted(
        &mut self,
        pointer: &'a Expr<'a>,
        subscript: &'a Expr<'a>,
        span: Span,
    ) -> Option<&'a Expr<'a>> {
        // Offsets of a pointer add up without wrapping, whatever their types.
        let moved = |scopes: &mut Self, op, by| {
            scopes.binary(op, scopes.cast(subscript, Scalar::Long), scopes.cast(by, Scalar::Long), span)
        };
        let (base, subscript) = match pointer.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), base, by) if by.ty.integer().is_some() => {
                (base, moved(self, op, by))
            }
            ExprKind::Binary(BinaryOp::Add, by, base) => (base, moved(self, BinaryOp::Add, by)),
            ExprKind::Address(place) if evaluate(subscript) == Some(0) => return Some(place),
            ExprKind::Address(&Expr { kind: ExprKind::Index(base, by), .. }) => {
                (base, moved(self, BinaryOp::Add, by))
            }
            ExprKind::Address(place) if let ExprKind::Element(object, [outer @ .., last]) = place.kind => {
                let all = [outer, &[moved(self, BinaryOp::Add, last)]].concat();
                return Some(
                    self.in_place_of(place, ExprKind::Element(object, self.arena.alloc_slice_copy(&all))),
                );
            }
            _ => return self.index(pointer, subscript, span).ok(),
        };
        self.subscripted(base, subscript, span)
    }

    /// What can stand for `object` once it has been assigned `value`. The region assigns to `changed`.
    pub(super) fn stand_in(
        &mut self,
        object: ObjectId,
        value: &'a Expr<'a>,
        values: &Values<'a>,
        changed: &HashSet<ObjectId>,
    ) -> Option<&'a Expr<'a>> {
        let ty = self.object(object).ty.clone();
        let given = self.ty(value.ty);
        let (mut ours, mut theirs): (&Type, &Type) = match (&ty.kind, &given.kind) {
            _ if ty.qualifiers.volatile || ty.qualifiers.atomic => return None,
            (TypeKind::Scalar(ty), TypeKind::Scalar(_)) => return Some(self.cast(value, *ty)),
            (TypeKind::Pointer(a, _), TypeKind::Pointer(b, _) | TypeKind::Array(b, _)) => (a, b),
            (TypeKind::Record(_), TypeKind::Record(_)) => (&ty, &given),
            _ => return None,
        };
        // Both pointers must take steps of one size.
        loop {
            let watched = |ty: &Type| ty.qualifiers.volatile || ty.qualifiers.atomic;
            (ours, theirs) = match (&ours.kind, &theirs.kind) {
                _ if watched(ours) || watched(theirs) => return None,
                (TypeKind::Pointer(a, _), TypeKind::Pointer(b, _)) => (a, b),
                (TypeKind::Array(a, new), TypeKind::Array(b, old)) => {
                    (new == old || self.is_same_length(new, old, values, changed)?).then_some((a, b))?
                }
                (a, b) => return (a == b).then_some(value),
            }
        }
    }

    /// Whether the length `new`, which is evaluated now, is what `old` was at its declaration.
    fn is_same_length(
        &mut self,
        new: &Extent,
        old: &Extent,
        values: &Values<'a>,
        changed: &HashSet<ObjectId>,
    ) -> Option<bool> {
        let Extent::Variable(_, at) = new else { return None };
        let new = self.substituted(self.lengths[*at].0?, values);
        let old = match old {
            Extent::Constant(length) => return Some(evaluate(new)? == (*length).into()),
            Extent::Variable(_, at) => self.lengths[*at].0?,
            Extent::Unknown => return None,
        };
        let is_same = |(a, b): (&Expr, &Expr)| match (a.kind, b.kind) {
            _ if a.ty != b.ty => false,
            (ExprKind::Element(a, []), ExprKind::Element(b, [])) if a == b => {
                let object = self.object(a);
                object.ty.qualifiers.constant
                    || object.storage == Storage::Argument
                        && !changed.contains(&a)
                        && !self.site.may_assign(&object.name)
            }
            (ExprKind::Integer(Some(a), _), ExprKind::Integer(Some(b), _)) => a == b,
            (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => a == b,
            (ExprKind::Convert(_), ExprKind::Convert(_)) => true,
            _ => false,
        };
        Some(new.walk().into_iter().zip(old.walk()).all(is_same))
    }
}
