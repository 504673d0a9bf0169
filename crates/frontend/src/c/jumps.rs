//! Rewrites the body of a loop so that no `continue` leaves it.

use bumpalo::Bump;

use crate::Scalar;
use crate::c::syntax::{Expr, ExprKind, Stmt, StmtKind};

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
    let (jump, rest) = (&statements[at], &statements[at + 1..]);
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
