//! Finds the order in which `memmove` has to copy.

use super::arguments::uncast;
use super::memory::{Call, Memory};
use crate::c::Object;
use crate::c::quotient::is_same;
use crate::c::syntax::{Expr, ExprKind, ObjectId};
use crate::{BinaryOp, Scalar, Storage};

impl<'a> Memory<'_, 'a> {
    /// The variable that `pointer` leads into, and its subscripts there.
    fn position(&mut self, pointer: &'a Expr<'a>) -> Option<(ObjectId, Vec<&'a Expr<'a>>)> {
        match pointer.kind {
            ExprKind::Address(Expr { kind: ExprKind::Element(object, subscripts @ [_, ..]), .. }) => {
                Some((*object, subscripts.to_vec()))
            }
            ExprKind::Element(object, subscripts)
                if subscripts.is_empty() || !self.scopes.ty(pointer.ty).is_pointer() =>
            {
                Some((object, [subscripts, &[self.scopes.integer(0, pointer.span)]].concat()))
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), base, by) if by.ty.integer().is_some() => {
                let (object, mut subscripts) = self.position(base)?;
                let [last, by] = [subscripts.pop()?, by].map(|one| self.scopes.cast(one, Scalar::Long));
                subscripts.push(self.scopes.op(last, op, by));
                Some((object, subscripts))
            }
            _ => None,
        }
    }

    /// When a move of `count` elements can go upwards, or `None` inside if it always can.
    pub fn direction(&mut self, call: Call<'a>, count: &'a Expr<'a>) -> Option<Option<&'a Expr<'a>>> {
        let [to, from] = [call.to, call.from].map(|pointer| self.resolved(uncast(self.scopes, pointer)));
        let base = |pointer: &'a Expr<'a>| match pointer.kind {
            ExprKind::Binary(BinaryOp::Add, base, by) if by.ty.integer().is_some() => (base, Some(by)),
            ExprKind::Address(Expr { kind: ExprKind::Index(base, by), .. }) => (*base, Some(*by)),
            _ => (pointer, None),
        };
        let pairs = match (self.position(to), self.position(from)) {
            (Some((a, own)), Some((b, other))) if a == b && own.len() == other.len() => {
                Vec::from_iter(own.into_iter().zip(other))
            }
            (Some((a, _)), Some((b, _))) if a != b && self.are_apart(a, b) => return Some(None),
            _ if is_same(base(to).0, base(from).0) => {
                let zero = self.scopes.integer(0, to.span);
                vec![(base(to).1.unwrap_or(zero), base(from).1.unwrap_or(zero))]
            }
            (Some((a, own)), Some((b, other))) if own.len() == 1 && other.len() == 1 => {
                let [a, b] = [a, b].map(|object| self.scopes.named(object, to.span));
                let a = self.invariant(a)?;
                let b = self.invariant(b)?;
                let apart = self.scopes.op(a, BinaryOp::Sub, b);
                let own = self.scopes.cast(own[0], Scalar::Long);
                let own = self.scopes.op(apart, BinaryOp::Add, own);
                let ahead = self.scopes.op(own, BinaryOp::Sub, self.scopes.cast(other[0], Scalar::Long));
                let is_behind = self.scopes.op(ahead, BinaryOp::Le, self.scopes.integer(0, to.span));
                let is_clear = self.scopes.op(ahead, BinaryOp::Ge, count);
                let is_safe = self.scopes.op(is_behind, BinaryOp::Or, is_clear);
                let Some(test) = self.invariant(is_safe) else { return Some(Some(is_safe)) };
                self.form.tests.push((test, "`memmove` copies to a later place in the same memory"));
                return Some(None);
            }
            _ => return None,
        };
        let mut is_earlier = None;
        for (a, b) in pairs.into_iter().rev() {
            let [a, b] = [a, b].map(|one| self.scopes.cast(one, Scalar::Long));
            is_earlier = Some(match is_earlier {
                None => self.scopes.op(a, BinaryOp::Le, b),
                Some(inner) => {
                    let less = self.scopes.op(a, BinaryOp::Lt, b);
                    let equal = self.scopes.op(a, BinaryOp::Eq, b);
                    let tie = self.scopes.op(equal, BinaryOp::And, inner);
                    self.scopes.op(less, BinaryOp::Or, tie)
                }
            });
        }
        Some(is_earlier)
    }

    /// Whether C rules out that these arrays or pointers lead to the same memory.
    fn are_apart(&self, a: ObjectId, b: ObjectId) -> bool {
        let site = self.scopes.site;
        let objects = [a, b].map(|id| (id, self.scopes.object(id)));
        let is_callers = |(id, object): &(ObjectId, &Object)| {
            object.storage == Storage::Argument
                && !self.changed.contains(id)
                && !site.may_assign(&object.name)
        };
        let is_automatic = |storage| matches!(storage, Storage::Local | Storage::Region);
        let pointers = Vec::from_iter(objects.iter().filter(|one| one.1.ty.is_pointer()));
        pointers.iter().all(|one| is_callers(one))
            && (pointers.is_empty()
                || pointers.iter().any(|one| one.1.ty.qualifiers.restrict)
                || objects.iter().any(|one| is_automatic(one.1.storage)))
    }
}
