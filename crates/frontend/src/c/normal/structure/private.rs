//! Tells the variables that only their names reach from all other memory.

use std::collections::HashSet;

use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt};
use crate::{Type, TypeKind};

#[derive(Default)]
pub struct Privacy {
    addressed: HashSet<ObjectId>,
}

impl Privacy {
    pub fn of<'a>(tree: &'a Stmt<'a>) -> Privacy {
        let mut privacy = Privacy::default();
        privacy.survey(tree);
        privacy
    }

    pub fn survey<'a>(&mut self, tree: &'a Stmt<'a>) {
        let addresses = tree.expressions().filter(|expr| matches!(expr.kind, ExprKind::Address(_)));
        self.addressed.extend(addresses.filter_map(Expr::changed));
    }

    /// Whether `object` is a number or a pointer that no pointer and no other function can change.
    pub fn is_private(&self, scopes: &Scopes, object: ObjectId) -> bool {
        let ty = &scopes.object(object).ty;
        (ty.scalar().is_some() || ty.is_pointer())
            && !ty.qualifiers.volatile
            && !ty.qualifiers.atomic
            && (ty.qualifiers.constant || !scopes.is_reachable(object) && !self.addressed.contains(&object))
    }

    /// The types of all that `expr` reads or writes beside private variables. With `is_address`, the memory
    /// that `expr` itself names is not touched.
    pub fn shared(&self, scopes: &Scopes, expr: &Expr, is_address: bool) -> Vec<Type> {
        let ty = scopes.ty(expr.ty);
        let is_touched = !is_address && !matches!(ty.kind, TypeKind::Array(..));
        let mut found = Vec::new();
        match expr.kind {
            ExprKind::Element(object, []) if self.is_private(scopes, object) => {}
            ExprKind::Element(..) | ExprKind::Member(..) | ExprKind::Index(..) => {
                found.extend(is_touched.then_some(ty))
            }
            _ => {}
        }
        if let ExprKind::Element(object, [_, ..]) = expr.kind
            && scopes.object(object).ty.is_pointer()
            && !self.is_private(scopes, object)
        {
            found.push(scopes.object(object).ty.clone());
        }
        let takes_address = matches!(expr.kind, ExprKind::Address(_) | ExprKind::Member(..));
        found.extend(
            expr.operands().into_iter().flat_map(|operand| self.shared(scopes, operand, takes_address)),
        );
        found
    }
}
