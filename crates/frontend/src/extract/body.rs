//! The bodies of statements, with any control that is kept whole inside them.

use scopc_isl::{Id, Set};

use super::affine::Affine;
use super::{Extractor, Result};
use crate::c::syntax::{self, Loop, Stmt, StmtKind};
use crate::{BinaryOp, Body, Storage};

/// The instances of a statement that evaluate some part of it.
#[derive(Clone)]
pub struct Instances {
    pub statement: Id,
    /// In the unnamed space of the current counters.
    pub domain: Set,
    /// Whether all of them do, whatever the data.
    pub certain: bool,
}

impl Instances {
    pub fn new(statement: &str, domain: &Set) -> Result<Instances> {
        Ok(Instances { statement: Id::new(statement)?, domain: domain.clone(), certain: true })
    }
}

/// `bodies` in a block of their own if they declare anything.
fn scoped(bodies: Vec<Body>) -> Vec<Body> {
    if bodies.iter().any(|body| matches!(body, Body::Declare(..))) {
        vec![Body::Block(bodies)]
    } else {
        bodies
    }
}

impl Extractor<'_> {
    fn all_bodies<'s>(
        &mut self,
        statements: impl IntoIterator<Item = &'s Stmt<'s>>,
        instances: &Instances,
    ) -> Result<Vec<Body>> {
        let bodies = statements.into_iter().map(|statement| self.bodies(statement, instances));
        Ok(bodies.collect::<Result<Vec<_>>>()?.concat())
    }

    pub(super) fn bodies(&mut self, statement: &Stmt, instances: &Instances) -> Result<Vec<Body>> {
        let repeated = |this: &mut Self, clauses: [Option<&syntax::Expr>; 2], body: &Stmt, tests_first| {
            let instances = Instances { certain: false, ..instances.clone() };
            let [condition, step] =
                clauses.map(|clause| clause.map(|expr| this.expr(expr, &instances)).transpose());
            Result::Ok(Body::Loop {
                condition: condition?,
                step: step?,
                body: this.bodies(body, &instances)?,
                tests_first,
            })
        };
        Ok(match statement.kind {
            _ if crate::c::normal::witnessed(statement).is_some() => Vec::new(),
            StmtKind::For(_) if self.marks(statement).untiled.is_some() => {
                return Err(crate::Diagnostic::new(
                    statement.span,
                    "the tiles of this loop cannot be checked",
                )
                .into());
            }
            StmtKind::Expr(expr) => vec![Body::Expr(self.expr(expr, instances)?)],
            StmtKind::Declare(object, initial) => {
                let variable = self.declare(object, statement, Storage::Statement)?;
                let ty = self.scopes.object(object).ty.clone();
                let written: Vec<_> = ty
                    .variable_lengths()
                    .into_iter()
                    .filter_map(|(_, at)| self.scopes.lengths[at].0)
                    .collect();
                let lengths =
                    written.into_iter().map(|length| self.expr(length, instances)).collect::<Result<_>>()?;
                let initial =
                    initial.map(|initial| self.expr(initial, instances).map(Body::Expr)).transpose()?;
                [Body::Declare(variable, lengths)].into_iter().chain(initial).collect()
            }
            StmtKind::Declaration(all, _) => self.all_bodies(all, instances)?,
            StmtKind::Block(inner) => scoped(self.all_bodies(inner, instances)?),
            StmtKind::If(test, then, otherwise) => {
                let condition = self.expr(test, instances)?;
                let (taken, skipped) = self.split(test, instances)?;
                vec![Body::If {
                    condition,
                    then: self.bodies(then, &taken)?,
                    otherwise: self.all_bodies(otherwise, &skipped)?,
                }]
            }
            StmtKind::For(Loop { init, condition, step, body }) => {
                let init = self.all_bodies(*init, instances)?;
                scoped([init, vec![repeated(self, [*condition, *step], body, true)?]].concat())
            }
            StmtKind::While(test, body) => vec![repeated(self, [Some(test), None], body, true)?],
            StmtKind::Do(body, test) => vec![repeated(self, [Some(test), None], body, false)?],
            StmtKind::Break => vec![Body::Break],
            StmtKind::Continue => vec![Body::Continue],
            StmtKind::Return(_) | StmtKind::Unsupported(..) => unreachable!("the region has been checked"),
        })
    }

    /// The instances at which `test` may hold, and those at which it may fail.
    pub(super) fn split(
        &mut self,
        test: &syntax::Expr,
        instances: &Instances,
    ) -> Result<(Instances, Instances)> {
        let with = |domain, certain| Instances { domain, certain, ..instances.clone() };
        let all = &instances.domain;
        if let Some(Affine { value, wraps }) = self.condition(test, &all.space()?)?
            && wraps.intersect(all)?.is_empty()?
        {
            return Ok((
                with(all.intersect(&value)?, instances.certain),
                with(all.subtract(&value)?, instances.certain),
            ));
        }
        let (taken, skipped) = match test.kind {
            syntax::ExprKind::Binary(BinaryOp::And, left, right) => {
                let left = self.split(left, instances)?.0;
                (self.split(right, &left)?.0.domain, all.clone())
            }
            syntax::ExprKind::Binary(BinaryOp::Or, left, right) => {
                let left = self.split(left, instances)?.1;
                (all.clone(), self.split(right, &left)?.1.domain)
            }
            _ => (all.clone(), all.clone()),
        };
        Ok((with(taken, false), with(skipped, false)))
    }
}
