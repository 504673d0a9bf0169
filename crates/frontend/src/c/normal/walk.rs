//! Ways to visit and to copy statements.

use std::collections::{HashMap, HashSet};

use super::pass::{Pass, each};
use super::substitute::Values;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};

struct Statements<'s, 'a, F>(&'s mut Scopes<'a>, F);

impl<'a, F: FnMut(&mut Scopes<'a>, &'a Stmt<'a>) -> Option<Stmt<'a>>> Pass<'a> for Statements<'_, 'a, F> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.0
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        expr
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let statement = match statement.kind {
            StmtKind::For(header) => {
                self.0.arena.alloc(header.around(*self.statement(&header.body), statement, self.0))
            }
            _ => self.parts(statement),
        };
        self.1(self.0, statement).map_or(statement, |new| self.0.arena.alloc(new))
    }
}

/// Replaces each statement for which `replace` gives another, from the inside out. It does not see the first clauses
/// of loops.
pub fn each_statement<'a>(
    scopes: &mut Scopes<'a>,
    region: &'a Stmt<'a>,
    replace: impl FnMut(&mut Scopes<'a>, &'a Stmt<'a>) -> Option<Stmt<'a>>,
) -> &'a Stmt<'a> {
    Statements(scopes, replace).statement(region)
}

impl<'a> Loop<'a> {
    /// This header around `body`, in the place of `at`.
    pub fn around(&self, body: Stmt<'a>, at: &Stmt<'a>, scopes: &Scopes<'a>) -> Stmt<'a> {
        at.with(StmtKind::For(scopes.arena.alloc(Loop { body, ..*self })))
    }
}

impl<'a> Stmt<'a> {
    /// The statements that run one after the other here, none of which is a block.
    pub fn flat(&self) -> Vec<Stmt<'a>> {
        match self.kind {
            StmtKind::Block(all) | StmtKind::Declaration(all, _) => all.iter().flat_map(Stmt::flat).collect(),
            _ => vec![*self],
        }
    }

    /// The variables that it declares, assigns to by name, or takes the address of.
    pub fn changed(&'a self) -> HashSet<ObjectId> {
        self.expressions().filter_map(Expr::changed).chain(self.declared()).collect()
    }

    /// The variables that it names, each once, in the order of the source.
    pub fn mentioned(&'a self) -> Vec<ObjectId> {
        let mut seen = HashSet::new();
        self.expressions().filter_map(Expr::object).filter(|object| seen.insert(*object)).collect()
    }
}

impl<'a> Expr<'a> {
    pub fn mentions(&'a self, object: ObjectId) -> bool {
        self.walk().into_iter().any(|part| part.object() == Some(object))
    }

    /// The subscripts that this expression's own operator takes.
    pub fn subscripts(&self) -> Vec<&'a Expr<'a>> {
        match self.kind {
            ExprKind::Element(_, all) => all.to_vec(),
            ExprKind::Index(_, subscript) => vec![subscript],
            _ => Vec::new(),
        }
    }
}

struct Rename<'s, 'a>(&'s mut Scopes<'a>, &'s HashMap<ObjectId, ObjectId>);

impl<'a> Pass<'a> for Rename<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.0
    }

    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let expr = self.operands(expr);
        match expr.kind {
            ExprKind::Element(old, subscripts) if let Some(new) = self.1.get(&old) => {
                self.0.in_place_of(expr, ExprKind::Element(*new, subscripts))
            }
            _ => expr,
        }
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let statement = self.parts(statement);
        match statement.kind {
            StmtKind::Declare(old, initial) if let Some(new) = self.1.get(&old) => {
                self.0.arena.alloc(statement.with(StmtKind::Declare(*new, initial)))
            }
            _ => statement,
        }
    }
}

impl<'a> Scopes<'a> {
    /// A new variable of the region, with the name and the type of `object`.
    pub(crate) fn twin(&mut self, object: ObjectId) -> ObjectId {
        let name = crate::region::stem(&self.object(object).name);
        let ty = self.object(object).ty.writable();
        self.local(&name, ty)
    }

    /// `statement` with a twin for each of `objects`, and those twins.
    pub(crate) fn with_twins(
        &mut self,
        statement: &'a Stmt<'a>,
        objects: &[ObjectId],
    ) -> (&'a Stmt<'a>, Vec<ObjectId>) {
        let twins = Vec::from_iter(objects.iter().map(|object| self.twin(*object)));
        let names = objects.iter().copied().zip(twins.iter().copied()).collect();
        (self.renamed(statement, &names), twins)
    }

    pub(crate) fn renamed(
        &mut self,
        statement: &'a Stmt<'a>,
        names: &HashMap<ObjectId, ObjectId>,
    ) -> &'a Stmt<'a> {
        Rename(self, names).statement(statement)
    }

    /// `statement` with `values` in the place of variables that it does not change.
    pub(crate) fn with_values(&mut self, statement: &'a Stmt<'a>, values: &Values<'a>) -> &'a Stmt<'a> {
        each(self, |scopes, expr| scopes.replacement(expr, values)).statement(statement)
    }

    /// Whether the length of an array that `statement` declares names `object`. No rewrite reaches there.
    pub(crate) fn has_length_in(&self, statement: &'a Stmt<'a>, object: ObjectId) -> bool {
        statement.declared().flat_map(|array| self.lengths_of(array)).any(|length| length.mentions(object))
    }

    pub(crate) fn lengths_of(&self, object: ObjectId) -> Vec<&'a Expr<'a>> {
        let all = self.object(object).ty.variable_lengths();
        all.into_iter().filter_map(|(_, at)| self.lengths[at].0).collect()
    }
}
