//! Finds and redirects jumps.
//!
//! A `goto` is an unsupported statement, with a label, until the normal form removes it.

use bumpalo::Bump;

use super::Scopes;
use super::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{Diagnostic, Scalar, UnaryOp};

impl<'a> Scopes<'a> {
    /// A label that no source has.
    pub(super) fn new_label(&mut self) -> &'a str {
        self.labels += 1;
        self.arena.alloc_str(&self.labels.to_string())
    }

    pub(super) fn goto(&mut self, label: &'a str, at: &Stmt<'a>) -> Stmt<'a> {
        self.gotos.insert(self.refusals.len(), label);
        self.refused(Diagnostic::unsupported(at.span, "`goto`"), at)
    }

    pub(super) fn goto_label(&self, statement: &Stmt) -> Option<&'a str> {
        let StmtKind::Unsupported(at, _) = statement.kind else { return None };
        self.gotos.get(&at).copied()
    }

    /// Whether control may pass from the start of `statement` to what follows it.
    pub fn may_complete(&self, statement: &Stmt) -> bool {
        match statement.kind {
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => false,
            StmtKind::Block(inner) => {
                let last_entry = inner.iter().rposition(has_label).unwrap_or(0);
                inner[last_entry..].iter().all(|statement| self.may_complete(statement))
            }
            StmtKind::If(_, then, Some(otherwise)) => self.may_complete(then) || self.may_complete(otherwise),
            _ => self.goto_label(statement).is_none(),
        }
    }

    /// Whether a `goto` outside the region may lead to a label in it.
    pub fn may_be_entered(&self) -> bool {
        let site = self.site;
        let unit = self.unit();
        let is_inside = |label: usize| {
            let mut uses =
                unit.tokens[label].name().into_iter().flat_map(|name| unit.uses(name, site.tokens.clone()));
            unit.tokens[label].is("*") || uses.any(|at| unit.tokens[at + 1].is(":"))
        };
        unit.uses("goto", site.body()).iter().any(|at| !site.tokens.contains(at) && is_inside(at + 1))
    }

    pub(super) fn negated(&self, test: &'a Expr<'a>) -> &'a Expr<'a> {
        self.node(ExprKind::Unary(UnaryOp::Not, test), Scalar::Int, test.span)
    }

    /// Takes from `skipped` the declarations that `later` statements or the code after the region may need, and
    /// leaves their initial values as assignments.
    pub(super) fn lift_declarations(&self, skipped: &mut Vec<Stmt<'a>>, later: &[Stmt<'a>]) -> Vec<Stmt<'a>> {
        let [own, later] = [&skipped[..], later]
            .map(|all| Vec::from_iter(self.arena.alloc_slice_copy(all).iter().flat_map(Stmt::expressions)));
        let is_needed = |id: ObjectId| {
            let object = self.object(id);
            let is_addressed =
                |expr: &&Expr| matches!(expr.kind, ExprKind::Address(_)) && expr.changed() == Some(id);
            let may_escape =
                object.ty.scalar().is_none() && !object.ty.is_pointer() || own.iter().any(is_addressed);
            object.ty.variable_lengths().is_empty()
                && (may_escape && !later.is_empty()
                    || later.iter().any(|expr| expr.object() == Some(id))
                    || self.is_top_level(id) && self.site.is_mentioned_after(&object.name))
        };
        let mut lifted = Vec::new();
        let mut lift = |statement: &Stmt<'a>| match statement.kind {
            StmtKind::Declare(id, initial) if is_needed(id) => {
                lifted.push(statement.with(StmtKind::Declare(id, None)));
                initial.map(|initial| statement.with(StmtKind::Expr(initial)))
            }
            _ => Some(*statement),
        };
        let separate = skipped.iter().flat_map(|statement| match statement.kind {
            StmtKind::Declaration(all, _) => all,
            _ => std::slice::from_ref(statement),
        });
        *skipped = separate.filter_map(&mut lift).collect();
        lifted
    }
}

fn has_label(statement: &Stmt) -> bool {
    statement.label.is_some() || matches!(statement.kind, StmtKind::Block([first, ..]) if has_label(first))
}

/// `tree` with each statement for which `replace` gives another. Those in loops count only `in_loops`.
pub fn replaced<'a>(
    scopes: &mut Scopes<'a>,
    tree: &'a Stmt<'a>,
    in_loops: bool,
    replace: &mut dyn FnMut(&mut Scopes<'a>, &'a Stmt<'a>) -> Option<Stmt<'a>>,
) -> &'a Stmt<'a> {
    let arena = scopes.arena;
    if let Some(new) = replace(scopes, tree) {
        return arena.alloc(Stmt { label: tree.label, ..new });
    }
    let mut below = |inner| replaced(scopes, inner, in_loops, replace);
    let kind = match tree.kind {
        StmtKind::Block(all) => {
            StmtKind::Block(arena.alloc_slice_copy(&Vec::from_iter(all.iter().map(below).copied())))
        }
        StmtKind::If(test, then, otherwise) => StmtKind::If(test, below(then), otherwise.map(below)),
        StmtKind::For(header) if in_loops => {
            StmtKind::For(arena.alloc(Loop { body: *below(&header.body), ..*header }))
        }
        StmtKind::While(test, body) if in_loops => StmtKind::While(test, below(body)),
        StmtKind::Do(body, test) if in_loops => StmtKind::Do(below(body), test),
        _ => return tree,
    };
    arena.alloc(Stmt { kind, ..*tree })
}

/// `tree` with a `goto` to `label` for each jump of a kind that leaves it.
pub fn redirected<'a>(
    scopes: &mut Scopes<'a>,
    tree: &'a Stmt<'a>,
    is_jump: fn(StmtKind) -> bool,
    label: &'a str,
) -> &'a Stmt<'a> {
    replaced(scopes, tree, false, &mut |scopes, at| is_jump(at.kind).then(|| scopes.goto(label, at)))
}

pub fn has_break(statement: &Stmt) -> bool {
    match statement.kind {
        StmtKind::Break => true,
        StmtKind::For(_) | StmtKind::While(..) | StmtKind::Do(..) => false,
        _ => statement.parts().1.into_iter().any(has_break),
    }
}

/// `body` has no `break`. Where branches cannot stand in for its jumps, it becomes a loop that runs once.
pub fn without_continue<'a>(body: &'a Stmt<'a>, arena: &'a Bump) -> Stmt<'a> {
    let kind = as_branches(std::slice::from_ref(body), arena).unwrap_or_else(|| {
        let never = Expr { kind: ExprKind::Integer(Some(0), "0"), ty: Scalar::Int.into(), span: body.span };
        StmtKind::Do(body, arena.alloc(never))
    });
    Stmt { kind, ..*body }
}

fn always_continues(statement: &Stmt) -> bool {
    match statement.kind {
        StmtKind::Block([.., last]) => always_continues(last),
        kind => matches!(kind, StmtKind::Continue),
    }
}

/// The block that runs `statements`, which end an iteration.
fn as_branches<'a>(statements: &'a [Stmt<'a>], arena: &'a Bump) -> Option<StmtKind<'a>> {
    let Some(at) = statements.iter().position(|statement| statement.jump().is_some()) else {
        return Some(StmtKind::Block(statements));
    };
    let jump = &statements[at];
    let rest = &statements[at + 1..];
    let branch = |taken: Option<&'a Stmt<'a>>| {
        let after = if taken.is_some_and(always_continues) { &[] } else { rest };
        let all = Vec::from_iter(taken.into_iter().chain(after).copied());
        Some(&*arena.alloc(Stmt { kind: as_branches(arena.alloc_slice_copy(&all), arena)?, ..*jump }))
    };
    let kind = match jump.kind {
        StmtKind::Continue => StmtKind::Block(&[]),
        StmtKind::Block(inner) if rest.is_empty() || always_continues(jump) => as_branches(inner, arena)?,
        // Only one branch can get the rest.
        StmtKind::If(test, then, otherwise)
            if rest.is_empty() || always_continues(then) || otherwise.is_some_and(always_continues) =>
        {
            StmtKind::If(test, branch(Some(then))?, Some(branch(otherwise)?))
        }
        _ => return None,
    };
    Some(StmtKind::Block(arena.alloc_slice_copy(&[&statements[..at], &[Stmt { kind, ..*jump }]].concat())))
}
