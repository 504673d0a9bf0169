//! Removes the declarations whose values have all been forwarded.

use std::collections::{HashMap, HashSet};

use super::Form;
use super::pass::Pass;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};

pub fn run<'a>(scopes: &mut Scopes<'a>, mut region: &'a Stmt<'a>, _: &mut Form<'a>) -> &'a Stmt<'a> {
    loop {
        let dead = unused(scopes, region);
        if dead.is_empty() {
            return region;
        }
        region = Prune { scopes, dead }.statement(region);
    }
}

/// The region's variables that nothing but their own initialisation mentions.
fn unused<'a>(scopes: &Scopes<'a>, region: &'a Stmt<'a>) -> HashSet<ObjectId> {
    let lengths = |object| scopes.lengths_of(object);
    let mut mentions: HashMap<ObjectId, usize> = HashMap::new();
    let in_types = region.declared().flat_map(lengths).flat_map(Expr::walk);
    for object in region.expressions().chain(in_types).filter_map(Expr::object) {
        *mentions.entry(object).or_default() += 1;
    }
    let dead = region.walk().into_iter().filter_map(|statement| match statement.kind {
        StmtKind::Declare(object, Some(Expr { kind: ExprKind::Assign(_, _, value), .. })) => {
            let is_exported =
                scopes.is_top_level(object) && scopes.site.is_mentioned_after(&scopes.object(object).name);
            let is_inert = !scopes.object(object).ty.qualifiers.volatile
                && !lengths(object).into_iter().chain([*value]).any(|expr| scopes.has_effects(expr));
            (mentions[&object] == 1 && is_inert && !is_exported).then_some(object)
        }
        _ => None,
    });
    dead.collect()
}

struct Prune<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    dead: HashSet<ObjectId>,
}

impl<'a> Pass<'a> for Prune<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        match statement.kind {
            StmtKind::Declare(object, _) if self.dead.contains(&object) => {
                self.scopes.arena.alloc(Stmt { kind: StmtKind::Block(&[]), ..*statement })
            }
            _ => self.parts(statement),
        }
    }
}
