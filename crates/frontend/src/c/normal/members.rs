//! Makes a variable of each member of a struct that the region never uses whole.
//!
//! The variable's name is C text, such as `grid.cells` or `matrix->rows`.

use std::collections::{HashMap, HashSet};

use super::Form;
use super::pass::{Pass, each};
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt};
use crate::c::{Object, Scopes, evaluate};
use crate::{Extent, Storage, Type, TypeKind};

/// A member that is not a struct itself.
struct Path {
    root: ObjectId,
    text: String,
    ty: Type,
}

fn path(scopes: &Scopes, expr: &Expr) -> Option<Path> {
    let ExprKind::Member(base, name) = expr.kind else { return None };
    let (owner, site) = (scopes.ty(base.ty), scopes.site);
    let members = owner.record().filter(|record| !record.is_union)?.members.get()?;
    let member =
        members.iter().find(|member| member.name.as_deref() == Some(name) && member.bits.is_none())?;
    let is_macro = |name| site.outline.unit.macros.rewrites(name, false, site.offset);
    let (root, text) = match base.kind {
        ExprKind::Element(root, []) => (root, format!("{}.", scopes.object(root).name)),
        ExprKind::Element(root, [first])
            if evaluate(first) == Some(0) && scopes.object(root).ty.is_pointer() =>
        {
            (root, format!("{}->", scopes.object(root).name))
        }
        _ => path(scopes, base).map(|outer| (outer.root, outer.text + "."))?,
    };
    // A shorter member array customarily reaches past its struct.
    let is_open = matches!(member.ty.kind, TypeKind::Array(_, Extent::Unknown | Extent::Constant(..2)));
    (!is_open && !scopes.is_watched(expr) && !is_macro(name) && !is_macro(&scopes.object(root).name))
        .then(|| Path { root, text: text + name, ty: member.ty.clone() })
}

fn leaf(scopes: &Scopes, expr: &Expr) -> Option<Path> {
    path(scopes, expr).filter(|path| path.ty.record().is_none())
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    // For each variable, the mentions that do not lead to a leaf.
    let mut whole: HashMap<ObjectId, isize> = HashMap::new();
    let mut addressed = HashSet::new();
    for expr in region.expressions() {
        expr.object().into_iter().for_each(|object| *whole.entry(object).or_default() += 1);
        leaf(scopes, expr).into_iter().for_each(|path| *whole.entry(path.root).or_default() -= 1);
        if let ExprKind::Address(place) = expr.kind {
            addressed.extend(leaf(scopes, place).map(|path| path.root));
        }
    }
    let mut members = HashMap::new();
    let replace = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let Path { root, text, ty } =
            leaf(scopes, expr).filter(|path| whole[&path.root] == 0 && !addressed.contains(&path.root))?;
        let owner = scopes.object(root).clone();
        if owner.storage == Storage::Region || owner.ty.is_pointer() && scopes.is_reachable(root) {
            return None;
        }
        let member = *members.entry(text.clone()).or_insert_with(|| {
            let storage = if owner.storage == Storage::Global { Storage::Global } else { Storage::Static };
            let holder = owner.ty.is_pointer().then(|| owner.name.clone());
            scopes.objects.push(Object {
                name: text,
                ty,
                storage,
                holder,
                origin: crate::Origin::Place,
                ..owner.clone()
            });
            ObjectId(scopes.objects.len() - 1)
        });
        form.is_changed = true;
        scopes.variable(member, expr.span).ok()
    };
    each(scopes, replace).statement(region)
}
