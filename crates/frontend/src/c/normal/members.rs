//! Makes a variable of each member of a struct that the region never uses whole.
//!
//! The variable's name is C text, such as `grid.cells` or `matrix->rows`, unless the region declares the struct.

use std::collections::{HashMap, HashSet};

use super::Form;
use super::facts::Facts;
use super::pass::{Pass, each};
use super::walk::each_statement;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{Extent, Storage, Type, TypeKind};

/// A member that is not a struct itself.
struct Path<'a> {
    root: ObjectId,
    text: String,
    ty: Type,
    /// The text that leads to the struct, unless that is a variable itself.
    base_pointer: Option<String>,
    subscripts: Vec<&'a Expr<'a>>,
}

/// With `facts`, the struct may be an element at invariant subscripts.
fn path<'a>(scopes: &Scopes<'a>, facts: Option<&Facts>, expr: &Expr<'a>) -> Option<Path<'a>> {
    let ExprKind::Member(base, name) = expr.kind else { return None };
    let owner = scopes.ty(base.ty);
    let site = scopes.site;
    let members = owner.record().filter(|record| !record.is_union)?.members.get()?;
    let member =
        members.iter().find(|member| member.name.as_deref() == Some(name) && member.bits.is_none())?;
    let is_macro = |name| site.outline.unit.macros.rewrites(name, false, site.offset);
    let (root, text, base_pointer, subscripts) = match base.kind {
        ExprKind::Element(root, []) => (root, format!("{}.", scopes.object(root).name), None, Vec::new()),
        ExprKind::Element(root, [first])
            if evaluate(first) == Some(0) && scopes.object(root).ty.is_pointer() =>
        {
            let name = &scopes.object(root).name;
            (root, format!("{name}->"), Some(name.clone()), Vec::new())
        }
        ExprKind::Element(root, all)
            if all.iter().all(|expr| facts.is_some_and(|facts| facts.is_invariant(scopes, expr))) =>
        {
            let text = scopes.text_of(base);
            (root, format!("{text}."), Some(text), all.to_vec())
        }
        _ => path(scopes, facts, base)
            .map(|outer| (outer.root, outer.text + ".", outer.base_pointer, outer.subscripts))?,
    };
    // A shorter member array customarily reaches past its struct.
    let is_open = matches!(member.ty.kind, TypeKind::Array(_, Extent::Unknown | Extent::Constant(..2)));
    (!is_open && !scopes.is_watched(expr) && !is_macro(name) && !is_macro(&scopes.object(root).name))
        .then(|| Path { root, text: text + name, ty: member.ty.clone(), base_pointer, subscripts })
}

fn leaf<'a>(scopes: &Scopes<'a>, facts: Option<&Facts>, expr: &Expr<'a>) -> Option<Path<'a>> {
    path(scopes, facts, expr).filter(|path| path.ty.record().is_none())
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let all_facts = Facts::of(scopes, region);
    let facts = form.is_full.then_some(&all_facts);
    // For each variable, the mentions that do not lead to a leaf.
    let mut whole: HashMap<ObjectId, isize> = HashMap::new();
    let mut addressed = HashSet::new();
    for expr in region.expressions() {
        expr.object().into_iter().for_each(|object| *whole.entry(object).or_default() += 1);
        leaf(scopes, facts, expr).into_iter().for_each(|path| *whole.entry(path.root).or_default() -= 1);
        if let ExprKind::Address(place) = expr.kind {
            addressed.extend(leaf(scopes, facts, place).map(|path| path.root));
        }
    }
    let live = if form.is_full { scopes.live_after(region) } else { Default::default() };
    // For each struct that the region declares, the variables that take its place.
    let mut parts = HashMap::<ObjectId, Vec<(String, ObjectId)>>::new();
    let has_only_numbers = |scopes: &Scopes<'a>, root| {
        let mut leaves = region.expressions().filter_map(|expr| leaf(scopes, facts, expr));
        leaves.all(|path| path.root != root || path.ty.scalar().is_some())
    };
    let replace = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let Path { root, text, ty, base_pointer, subscripts } = leaf(scopes, facts, expr)
            .filter(|path| whole.get(&path.root) == Some(&0) && !addressed.contains(&path.root))?;
        let owner = scopes.object(root).clone();
        let name = scopes.named(root, expr.span);
        let may_move = owner.ty.is_pointer() && scopes.is_reachable(root);
        let is_own = owner.storage == Storage::Region && owner.ty.record().is_some() && !live.contains(&root);
        if form.is_full && is_own && has_only_numbers(scopes, root) {
            let own = parts.entry(root).or_default();
            if own.iter().all(|part| part.0 != text) {
                own.push((text.clone(), scopes.local(&text.replace('.', "_"), ty.unqualified())));
            }
            (form.is_changed, form.has_gained) = (true, true);
            return Some(scopes.named(own.iter().find(|part| part.0 == text)?.1, expr.span));
        }
        if owner.storage == Storage::Region || may_move && !facts?.is_invariant(scopes, name) {
            return None;
        }
        form.is_changed = true;
        form.has_gained |= may_move || !subscripts.is_empty();
        subscripts.into_iter().chain([name]).for_each(|expr| form.rely_on(scopes, expr));
        let member = scopes.place(text, ty, root, base_pointer);
        scopes.variable(member, expr.span).ok()
    };
    let region = each(scopes, replace).statement(region);
    let region = each_statement(scopes, region, |scopes, statement| {
        let StmtKind::Declare(root, None) = statement.kind else { return None };
        let each = Vec::from_iter(
            parts.get(&root)?.iter().map(|part| statement.with(StmtKind::Declare(part.1, None))),
        );
        Some(statement.with(StmtKind::Declaration(scopes.arena.alloc_slice_copy(&each), false)))
    });
    scopes.with_values(region, &HashMap::new())
}
