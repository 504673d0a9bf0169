//! Reads an array of pointers to rows, such as a `double **`, as an array of two dimensions.

use std::collections::HashMap;

use super::Form;
use super::pass::{Pass, each};
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt};
use crate::{Storage, TypeKind};

/// The table, row and column of `table[row][column]`.
fn entry<'a>(scopes: &Scopes, expr: &Expr<'a>) -> Option<(ObjectId, [&'a Expr<'a>; 2])> {
    let ExprKind::Index(Expr { kind: ExprKind::Element(table, [row]), .. }, column) = expr.kind else {
        return None;
    };
    let is_plain = matches!(scopes.ty(expr.ty).kind, TypeKind::Scalar(_) | TypeKind::Record(_));
    (is_plain && !scopes.is_watched(expr) && scopes.object(*table).storage != Storage::Region)
        .then_some((*table, [row, column]))
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    // For each variable, the mentions that are not entries.
    let mut others: HashMap<ObjectId, isize> = HashMap::new();
    for expr in region.expressions() {
        expr.object().into_iter().for_each(|object| *others.entry(object).or_default() += 1);
        entry(scopes, expr).into_iter().for_each(|(table, _)| *others.entry(table).or_default() -= 1);
    }
    let replace = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let (table, subscripts) = entry(scopes, expr).filter(|(table, _)| others[table] == 0)?;
        form.tables.insert(table);
        Some(scopes.in_place_of(expr, ExprKind::Element(table, scopes.arena.alloc_slice_copy(&subscripts))))
    };
    each(scopes, replace).statement(region)
}
