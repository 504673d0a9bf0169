//! Declares each table of constants once, where the region starts.

use std::collections::{HashMap, HashSet};

use crate::c::normal::pass::{Pass, each};
use crate::c::stores::Defined;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};

/// Takes these variables' statements out of a tree.
struct Without<'s, 'a>(&'s mut Scopes<'a>, Vec<Defined<'a>>);

fn defines<'a>(statement: &'a Stmt<'a>, table: &Defined) -> bool {
    statement.tokens == table.statements[0].tokens
        && match statement.kind {
            StmtKind::Declare(object, _) => object == table.object,
            StmtKind::Block(_) => statement.expressions().any(|expr| expr.object() == Some(table.object)),
            _ => false,
        }
}

impl<'a> Pass<'a> for Without<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.0
    }

    fn list(&mut self, statements: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let kept =
            Vec::from_iter(statements.iter().filter(|one| !self.1.iter().any(|table| defines(one, table))));
        let all = Vec::from_iter(kept.into_iter().map(|one| *self.statement(one)));
        self.0.arena.alloc_slice_copy(&all)
    }
}

/// Whether `tree` only reads numbers through `object`, and through the pointers that it declares as copies.
fn is_only_read<'a>(scopes: &Scopes, tree: &'a Stmt<'a>, object: ObjectId, is_copy: bool) -> bool {
    let copies = Vec::from_iter(tree.walk().into_iter().filter_map(|one| match one.kind {
        StmtKind::Declare(copy, Some(initial)) if initial.operands()[1].object() == Some(object) => {
            (copy != object && scopes.object(copy).ty.is_pointer()).then_some(copy)
        }
        _ => None,
    }));
    let is_use = |expr: &&Expr| expr.object() == Some(object);
    let places = tree.expressions().filter_map(|expr| match expr.kind {
        ExprKind::Address(place) => Some(place),
        _ => expr.target(),
    });
    let others = tree.expressions().filter(is_use).filter(|expr| expr.ty.scalar().is_none());
    places.filter(is_use).count() == usize::from(is_copy)
        && others.count() == copies.len() + usize::from(is_copy)
        && copies.into_iter().all(|copy| is_only_read(scopes, tree, copy, true))
}

/// `tree` without the declarations of the tables that it only reads.
pub fn lift<'a>(scopes: &mut Scopes<'a>, tree: &'a Stmt<'a>) -> &'a Stmt<'a> {
    let declared: HashSet<_> = tree.declared().collect();
    let mut tables =
        Vec::from_iter(scopes.constants.iter().filter(|one| declared.contains(&one.object)).cloned());
    tables.retain(|table| {
        let object = scopes.object(table.object);
        let is_kept = scopes.is_top_level(table.object) && scopes.site.is_mentioned_after(&object.name);
        let (qualifiers, rest) =
            (object.ty.shape().1.qualifiers, Without(scopes, vec![table.clone()]).statement(tree));
        !is_kept
            && !qualifiers.volatile
            && (qualifiers.constant || is_only_read(scopes, rest, table.object, false))
    });
    if tables.is_empty() { tree } else { Without(scopes, tables).statement(tree) }
}

/// The number that `element` is, if its subscripts are constants.
fn entry<'a>(scopes: &Scopes<'a>, table: &Defined<'a>, element: &Expr) -> Option<&'a Expr<'a>> {
    let position = |expr: &Expr| expr.operands().into_iter().map(evaluate).collect::<Option<Vec<_>>>();
    let (wanted, ty) = (position(element)?, element.ty.scalar()?);
    let stores = scopes.block(&table.statements, &table.statements[0]).expressions();
    stores.into_iter().find_map(|store| match store.kind {
        ExprKind::Assign(None, target, value)
            if target.object() == element.object() && position(target)? == wanted =>
        {
            Some(scopes.cast(value, ty))
        }
        _ => None,
    })
}

/// `region` with the constants that it uses declared at its start.
pub fn declare<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>) -> &'a Stmt<'a> {
    let region = lift(scopes, region);
    let declared: HashSet<_> = region.declared().collect();
    let tables =
        Vec::from_iter(scopes.constants.iter().filter(|one| !declared.contains(&one.object)).cloned());
    if tables.is_empty() {
        return region;
    }
    // Each reading of a helper has its own copy.
    let mut first = HashMap::new();
    let same: HashMap<_, _> = tables
        .iter()
        .map(|one| (one.object, *first.entry(scopes.object(one.object).token).or_insert(one)))
        .collect();
    let addresses = region.expressions().filter(|expr| matches!(expr.kind, ExprKind::Address(_)));
    let addressed: HashSet<_> = addresses.filter_map(|expr| expr.operands()[0].object()).collect();
    let replace = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let ExprKind::Element(object, subscripts) = expr.kind else { return None };
        let table = same.get(&object)?;
        let element = scopes.in_place_of(expr, ExprKind::Element(table.object, subscripts));
        Some(entry(scopes, table, element).filter(|_| !addressed.contains(&object)).unwrap_or(element))
    };
    let region = each(scopes, replace).statement(region);
    let StmtKind::Block(inner) = region.kind else { return region };
    let (mut all, mut used) =
        (inner.to_vec(), HashSet::<ObjectId>::from_iter(region.expressions().filter_map(Expr::object)));
    for table in tables.iter().rev() {
        if used.contains(&table.object) {
            used.extend(scopes.block(&table.statements, region).expressions().filter_map(Expr::object));
            all.splice(..0, table.statements.iter().copied());
        }
    }
    scopes.block(&all, region)
}
