//! Which variables a region leaves alone, and which it alone can reach.

use std::collections::HashSet;

use super::Form;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Origin, Storage, TypeKind};

pub struct Facts {
    /// The variables that the region declares or assigns to by name.
    pub changed: HashSet<ObjectId>,
    /// Those that change in ways that rewrites do not follow, or that they cannot replace everywhere.
    pub addressed: HashSet<ObjectId>,
    pub has_calls: bool,
    in_lengths: HashSet<ObjectId>,
}

impl Facts {
    pub fn of<'a>(scopes: &Scopes<'a>, region: &'a Stmt<'a>) -> Facts {
        let addresses = region.expressions().filter(|expr| matches!(expr.kind, ExprKind::Address(_)));
        let lengths = region.declared().flat_map(|object| scopes.lengths_of(object));
        Facts {
            changed: region.changed(),
            addressed: addresses.filter_map(Expr::changed).collect(),
            has_calls: region.expressions().any(Expr::is_impure_call),
            in_lengths: lengths.flat_map(Expr::walk).filter_map(Expr::object).collect(),
        }
    }

    /// Whether `object` is a number or a pointer that only the region's expressions reach, by its name.
    pub fn is_own(&self, scopes: &Scopes, object: ObjectId) -> bool {
        let found = scopes.object(object);
        (found.ty.scalar().is_some() || found.ty.is_pointer())
            && found.origin == Origin::Declared
            && !(found.ty.qualifiers.volatile || found.ty.qualifiers.atomic)
            && !self.addressed.contains(&object)
            && !self.in_lengths.contains(&object)
            && !scopes.is_reachable(object)
    }

    /// Whether it is also an integer or a pointer.
    pub fn is_index(&self, scopes: &Scopes, object: ObjectId) -> bool {
        self.is_own(scopes, object) && scopes.object(object).ty.scalar().is_none_or(|ty| ty.is_integer())
    }

    /// Whether `expr` loads nothing, and keeps its value while only the variables that `varies` picks change.
    pub fn is_steady(&self, scopes: &Scopes, expr: &Expr, varies: &dyn Fn(ObjectId) -> bool) -> bool {
        let is_array = matches!(scopes.ty(expr.ty).kind, TypeKind::Array(..));
        let is_fixed = |object: ObjectId| {
            let may_be_reached = scopes.is_reachable(object) && !scopes.object(object).ty.qualifiers.constant;
            !varies(object)
                && !self.addressed.contains(&object)
                && !(may_be_reached && (self.has_calls || self.changed.contains(&object)))
        };
        let all = |operands: &[&Expr]| operands.iter().all(|expr| self.is_steady(scopes, expr, varies));
        let address = |object: ObjectId, subscripts: &[&Expr]| {
            let found = scopes.object(object);
            all(subscripts) && if found.ty.is_pointer() { is_fixed(object) } else { !varies(object) }
        };
        match expr.kind {
            _ if scopes.is_watched(expr) || expr.target().is_some() || expr.is_impure_call() => false,
            ExprKind::Element(object, subscripts) if is_array => address(object, subscripts),
            ExprKind::Address(&Expr { kind: ExprKind::Element(object, subscripts @ [_, ..]), .. }) => {
                address(object, subscripts)
            }
            ExprKind::Element(object, []) => scopes.ty(expr.ty).record().is_none() && is_fixed(object),
            ExprKind::Binary(BinaryOp::Comma, ..) => false,
            // It may come to be evaluated where the source does not, so a test has to be able to rule out zero.
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) if expr.ty.integer().is_some() => {
                all(&[a]) && self.is_invariant(scopes, b)
            }
            ExprKind::Integer(..)
            | ExprKind::Float(_)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Conditional(..)
            | ExprKind::Call(..)
            | ExprKind::Cast(..)
            | ExprKind::Convert(_) => all(&expr.operands()),
            _ => false,
        }
    }

    /// Whether `expr` can be evaluated where the region starts, and keeps that value.
    pub fn is_invariant(&self, scopes: &Scopes, expr: &Expr) -> bool {
        self.is_steady(scopes, expr, &|object| self.varies(scopes, object))
    }

    pub fn varies(&self, scopes: &Scopes, object: ObjectId) -> bool {
        self.changed.contains(&object) || scopes.object(object).storage == Storage::Region
    }
}

impl<'a> Form<'a> {
    /// Notes what it takes to evaluate the steady `expr` at another time than the source does.
    pub(super) fn rely_on(&mut self, scopes: &mut Scopes<'a>, expr: &'a Expr<'a>) {
        for part in expr.walk() {
            match part.kind {
                ExprKind::Element(object, _) if scopes.is_reachable(object) => {
                    let ty = &scopes.object(object).ty;
                    self.fixed.extend((ty.is_pointer() || ty.scalar().is_some()).then_some(object));
                }
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                    if part.ty.integer().is_some() && evaluate(divisor).is_none() =>
                {
                    let is_positive = scopes.op(divisor, BinaryOp::Gt, scopes.integer(0, divisor.span));
                    self.tests.push((is_positive, "a divisor is not positive"));
                }
                _ => {}
            }
        }
    }

    /// Makes the original run unless the invariant `holds`.
    pub(super) fn require(&mut self, scopes: &mut Scopes<'a>, holds: &'a Expr<'a>, otherwise: &'static str) {
        self.rely_on(scopes, holds);
        self.tests.push((holds, otherwise));
    }
}
