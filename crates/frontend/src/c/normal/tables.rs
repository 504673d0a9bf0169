//! Reads an array of pointers to rows, such as a `double **` or a `double ***`, as an array with that many dimensions.

use std::collections::HashMap;

use super::Form;
use super::pass::{Pass, each};
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt};
use crate::{Storage, TypeKind};

/// The table and the subscripts of `table[a]...[z]`, where each but the last selects a pointer.
fn path<'a>(scopes: &Scopes, expr: &Expr<'a>) -> Option<(ObjectId, Vec<&'a Expr<'a>>)> {
    match expr.kind {
        _ if scopes.is_watched(expr) => None,
        ExprKind::Element(table, [row]) if scopes.object(table).storage != Storage::Region => {
            Some((table, vec![row]))
        }
        ExprKind::Index(base, last) if scopes.ty(base.ty).is_pointer() => {
            path(scopes, base).map(|(table, outer)| (table, [outer, vec![last]].concat()))
        }
        _ => None,
    }
}

/// `deepest` is the most subscripts that the back end can follow.
fn entry<'a>(scopes: &Scopes, expr: &Expr<'a>, deepest: usize) -> Option<(ObjectId, Vec<&'a Expr<'a>>)> {
    let is_plain = matches!(scopes.ty(expr.ty).kind, TypeKind::Scalar(_) | TypeKind::Record(_));
    path(scopes, expr).filter(|(_, subscripts)| is_plain && (2..=deepest).contains(&subscripts.len()))
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let deepest = if form.is_full && !form.is_for_device { usize::MAX } else { 2 };
    // For each variable, the mentions that are not entries.
    let mut others: HashMap<ObjectId, isize> = HashMap::new();
    for expr in region.expressions() {
        expr.object().into_iter().for_each(|object| *others.entry(object).or_default() += 1);
        entry(scopes, expr, deepest)
            .into_iter()
            .for_each(|(table, _)| *others.entry(table).or_default() -= 1);
    }
    let replace = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let (table, subscripts) = entry(scopes, expr, deepest).filter(|(table, _)| others[table] == 0)?;
        form.tables.insert(table, subscripts.len());
        form.has_gained |= subscripts.len() > 2;
        Some(scopes.in_place_of(expr, ExprKind::Element(table, scopes.arena.alloc_slice_copy(&subscripts))))
    };
    each(scopes, replace).statement(region)
}
