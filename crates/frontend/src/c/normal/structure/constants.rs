//! Declares each table of constants once, before the region.

use std::collections::{HashMap, HashSet};

use crate::c::initial::{Initial, members};
use crate::c::normal::Form;
use crate::c::normal::pass::{Pass, each};
use crate::c::stores::Defined;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{Origin, Type, TypeKind};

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
        let all = Vec::from_iter(kept.into_iter().map(|statement| *self.statement(statement)));
        self.0.arena.alloc_slice_copy(&all)
    }
}

/// Whether `tree` only reads numbers through `object`, and through the pointers that it declares as copies.
fn is_only_read<'a>(scopes: &Scopes, tree: &'a Stmt<'a>, object: ObjectId, is_copy: bool) -> bool {
    let copies = Vec::from_iter(tree.walk().into_iter().filter_map(|statement| match statement.kind {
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
        && copies.into_iter().all(|copy| !scopes.is_top_level(copy) && is_only_read(scopes, tree, copy, true))
}

/// `tree` without the declarations of the tables that it only reads.
pub fn lift<'a>(scopes: &mut Scopes<'a>, tree: &'a Stmt<'a>) -> &'a Stmt<'a> {
    let declared: HashSet<_> = tree.declared().collect();
    let mut tables =
        Vec::from_iter(scopes.constants.iter().filter(|defined| declared.contains(&defined.object)).cloned());
    tables.retain(|table| {
        let object = scopes.object(table.object);
        let is_kept = scopes.is_top_level(table.object) && scopes.site.is_mentioned_after(&object.name);
        let qualifiers = object.ty.shape().1.qualifiers;
        let rest = Without(scopes, vec![table.clone()]).statement(tree);
        !is_kept && (qualifiers.constant || is_only_read(scopes, rest, table.object, false))
    });
    if tables.is_empty() { tree } else { Without(scopes, tables).statement(tree) }
}

/// The number that `element` is, if its subscripts are constants.
fn entry<'a>(scopes: &Scopes<'a>, table: &Defined<'a>, element: &Expr) -> Option<&'a Expr<'a>> {
    let mut initial = Some(&table.initial);
    let ty = element.ty.scalar()?;
    for subscript in element.operands() {
        let at = u64::try_from(evaluate(subscript)?).ok()?;
        initial = initial
            .and_then(|initial| if let Initial::Parts(parts) = initial { parts.get(&at) } else { None });
    }
    Some(scopes.cast(
        if let Some(Initial::Whole(value)) = initial { value } else { scopes.integer(0, element.span) },
        ty,
    ))
}

/// `expr` with the value of each of `tables` that is a single number.
fn closed<'a>(scopes: &mut Scopes<'a>, tables: &[Defined<'a>], expr: &'a Expr<'a>) -> &'a Expr<'a> {
    let replace = |scopes: &mut Scopes<'a>, part: &'a Expr<'a>| {
        let value =
            entry(scopes, tables.iter().find(|defined| Some(defined.object) == part.as_variable())?, part)?;
        Some(closed(scopes, tables, value))
    };
    each(scopes, replace).expr(expr)
}

/// The initialiser for a `ty`, with all its braces and members. It is zero without an `initial` value.
fn text<'a>(
    scopes: &mut Scopes<'a>,
    tables: &[Defined<'a>],
    ty: &Type,
    initial: Option<&Initial<'a>>,
) -> String {
    let none = Default::default();
    let mut all = Vec::new();
    let parts = match initial {
        Some(Initial::Whole(value)) => {
            let value = closed(scopes, tables, value);
            return scopes.text_of(ty.scalar().map_or(value, |ty| scopes.cast(value, ty)));
        }
        Some(Initial::Parts(parts)) => parts,
        None => &none,
    };
    let last = parts.keys().next_back().copied().unwrap_or(0);
    match &ty.kind {
        TypeKind::Array(element, _) => {
            all.extend((0..=last).map(|at| text(scopes, tables, element, parts.get(&at))))
        }
        TypeKind::Record(record) => {
            for (at, member) in (0..).zip(members(record)).filter(|(at, _)| !record.is_union || *at == last) {
                let name = member.name.as_ref().filter(|_| record.is_union && at > 0);
                let designator = name.map(|name| format!(".{name} = ")).unwrap_or_default();
                all.push(designator + &text(scopes, tables, &member.ty, parts.get(&at)));
            }
        }
        _ => return "0".into(),
    }
    format!("{{{}}}", all.join(", "))
}

/// `region` with the constants that it uses declared around it.
pub fn declare<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let region = lift(scopes, region);
    let declared: HashSet<_> = region.declared().collect();
    let tables = Vec::from_iter(
        scopes.constants.iter().filter(|defined| !declared.contains(&defined.object)).cloned(),
    );
    if tables.is_empty() {
        return region;
    }
    let addresses = region.expressions().filter(|expr| matches!(expr.kind, ExprKind::Address(_)));
    let addressed: HashSet<_> = addresses.filter_map(|expr| expr.operands()[0].object()).collect();
    // Each copy of a helper has its own, at the same token.
    let mut outers = HashMap::new();
    let replace = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let ExprKind::Element(object, subscripts) = expr.kind else { return None };
        let table = tables.iter().find(|defined| defined.object == object)?;
        let found = scopes.object(object).clone();
        if let Some(value) = entry(scopes, table, expr).filter(|_| !addressed.contains(&object)) {
            return Some(closed(scopes, &tables, value));
        }
        let outer = *outers
            .entry(Some(found.token).filter(|_| found.origin != Origin::Outer)?)
            .or_insert_with(|| {
                let outer = scopes.outer(&found.name, found.ty.clone(), form);
                let value = text(scopes, &tables, &found.ty, Some(&table.initial));
                scopes.initialisers.insert(outer, value);
                scopes.constants.push(Defined { object: outer, ..table.clone() });
                outer
            });
        Some(scopes.in_place_of(expr, ExprKind::Element(outer, subscripts)))
    };
    each(scopes, replace).statement(region)
}

impl Scopes<'_> {
    /// The declaration of `object`, if it is a constant that is declared around the region.
    pub fn constant_declaration(&self, object: ObjectId) -> Option<String> {
        let found = self.object(object);
        let value = self.initialisers.get(&object)?;
        let class = if found.ty.shape().1.qualifiers.constant { "static " } else { "" };
        Some(format!("{class}{} __attribute__((__unused__)) = {value};", found.ty.declare(&found.name)))
    }
}
