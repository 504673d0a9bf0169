//! What a region may do behind the back of its access relations.

use std::collections::HashSet;

use super::Extractor;
use crate::c::evaluate;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{Extent, Storage, TypeKind};

#[derive(Default)]
pub struct Effects {
    /// The variables that the region declares, assigns to by name, or takes the address of.
    changed: HashSet<ObjectId>,
    /// The variables to which the region makes a pointer.
    pub escaped: HashSet<ObjectId>,
    pub has_opaque_statements: bool,
}

impl Extractor<'_> {
    pub(super) fn survey(&mut self, region: &Stmt) {
        self.effects.changed =
            region.expressions().filter_map(Expr::changed).chain(region.declared()).collect();
        for expr in region.walk().into_iter().flat_map(|statement| statement.parts().0) {
            self.note_escapes(expr, false);
        }
        self.effects.has_opaque_statements = self.is_opaque(region);
    }

    fn is_array(&self, expr: &Expr) -> bool {
        matches!(self.scopes.ty(expr.ty).kind, TypeKind::Array(..))
    }

    /// The variable that the memory at `place` is a part of, unless a pointer leads there.
    fn owner(&self, place: &Expr) -> Option<ObjectId> {
        match place.kind {
            ExprKind::Element(object, subscripts) => {
                (subscripts.is_empty() || !self.scopes.object(object).ty.is_pointer()).then_some(object)
            }
            ExprKind::Index(base, _) if !self.is_array(base) => None,
            ExprKind::Member(base, _) | ExprKind::Index(base, _) => self.owner(base),
            _ => None,
        }
    }

    fn note_escapes(&mut self, expr: &Expr, is_subscripted: bool) {
        match expr.kind {
            ExprKind::Address(place) => self.effects.escaped.extend(self.owner(place)),
            _ if !is_subscripted && self.is_array(expr) => self.effects.escaped.extend(self.owner(expr)),
            _ => {}
        }
        for (at, operand) in expr.operands().into_iter().enumerate() {
            self.note_escapes(operand, at == 0 && matches!(expr.kind, ExprKind::Index(..)));
        }
    }

    /// Whether a pointer may point at the variable itself.
    pub(super) fn is_exposed(&self, object: ObjectId) -> bool {
        let found = self.scopes.object(object);
        let site = self.scopes.site;
        self.effects.escaped.contains(&object)
            || match (found.storage, &found.ty.kind) {
                (Storage::Global | Storage::Static, _) => true,
                (Storage::Region | Storage::Statement | Storage::Added, _) => false,
                // Any mention beside the declaration may make a pointer.
                (storage, TypeKind::Array(..) | TypeKind::Record(_)) => {
                    site.mention_count(&found.name) > usize::from(storage == Storage::Local)
                }
                _ => site.may_take_address(&found.name, found.ty.is_pointer()),
            }
    }

    /// Whether an opaque statement may read or write the variable without naming it.
    pub(super) fn is_shared(&self, object: ObjectId) -> bool {
        self.effects.has_opaque_statements && self.is_exposed(object)
    }

    /// Whether an integer or a pointer has one value throughout the region.
    pub(super) fn is_fixed(&self, object: ObjectId) -> bool {
        let qualifiers = self.scopes.object(object).ty.qualifiers;
        !self.effects.changed.contains(&object)
            && !qualifiers.volatile
            && !qualifiers.atomic
            && (qualifiers.constant || !self.is_shared(object))
    }

    /// Whether `statement` may touch memory that no relation names, be watched, or never end.
    pub(super) fn is_opaque(&self, statement: &Stmt) -> bool {
        let always = |test: &Expr| evaluate(test).is_some_and(|value| value != 0);
        statement.walk().into_iter().any(|part| {
            // C lets a compiler assume that any other loop ends.
            let is_endless = match part.kind {
                StmtKind::For(Loop { condition, .. }) => condition.is_none_or(always),
                StmtKind::While(test, _) | StmtKind::Do(_, test) => always(test),
                _ => false,
            };
            is_endless || part.parts().0.into_iter().any(|expr| self.has_opaque_part(expr, false))
        })
    }

    fn has_opaque_part(&self, expr: &Expr, is_subscripted: bool) -> bool {
        if let Some(rows) = self.handed(expr) {
            let moves = |row: &Expr| {
                row.object().is_some_and(|id| self.scopes.object(id).ty.is_pointer() && !self.is_fixed(id))
            };
            let is_row = |one: &&Expr| rows.iter().any(|row| std::ptr::eq(row.1, *one));
            let numbers = expr.operands().into_iter().filter(|one| !is_row(one));
            let mut numbers = numbers.chain(rows.iter().flat_map(|row| row.1.operands()));
            return rows.iter().any(|row| moves(row.1))
                || numbers.any(|one| self.has_opaque_part(one, false));
        }
        let ty = self.scopes.ty(expr.ty);
        let by_type = match ty.kind {
            TypeKind::Scalar(_) | TypeKind::Void => false,
            TypeKind::Record(_) => ty.has_part(|qualifiers| qualifiers.volatile || qualifiers.atomic),
            // A shorter member array customarily reaches past its struct.
            TypeKind::Array(_, Extent::Constant(2..)) => !is_subscripted,
            _ => true,
        };
        let by_kind = match expr.kind {
            ExprKind::Call(callee, _) => !callee.is_pure,
            ExprKind::Element(object, _) => {
                self.scopes.object(object).ty.is_pointer() && !self.is_fixed(object)
            }
            _ => false,
        };
        let mut operands = expr.operands().into_iter().enumerate();
        by_type
            || by_kind
            || self.scopes.is_watched(expr)
            || operands.any(|(at, operand)| {
                self.has_opaque_part(operand, at == 0 && matches!(expr.kind, ExprKind::Index(..)))
            })
    }
}
