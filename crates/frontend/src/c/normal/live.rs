//! Which variables hold a value that may still be read.

use std::collections::BTreeSet;

use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::{Origin, Storage};

pub type Live = BTreeSet<ObjectId>;

/// What some code does with the values that variables have before it.
#[derive(Clone, Default)]
pub struct Flow {
    /// Those that it may read.
    pub reads: Live,
    /// Those that it replaces on every way out.
    replaces: Live,
    /// Whether it may be left before its end.
    jumps: bool,
}

impl Flow {
    fn then(mut self, next: Flow) -> Flow {
        let reads = Vec::from_iter(next.reads.difference(&self.replaces).copied());
        self.reads.extend(reads);
        if !self.jumps {
            self.replaces.extend(next.replaces);
        }
        Flow { jumps: self.jumps || next.jumps, ..self }
    }

    fn perhaps(self) -> Flow {
        Flow { replaces: Live::new(), ..self }
    }

    /// The variables that are live before the code, if `after` are live wherever it goes on.
    pub fn before(&self, after: &Live) -> Live {
        after.difference(&self.replaces).chain(&self.reads).copied().collect()
    }

    pub fn of_expr(expr: &Expr) -> Flow {
        let all = |parts: Vec<&Expr>| parts.into_iter().map(Flow::of_expr).fold(Flow::default(), Flow::then);
        match expr.kind {
            ExprKind::Assign(None, target, value) if let Some(object) = target.as_variable() => {
                Flow::of_expr(value).then(Flow { replaces: [object].into(), ..Flow::default() })
            }
            ExprKind::Binary(crate::BinaryOp::Comma, ..) => all(expr.operands()),
            _ => {
                let mut flow = Flow { reads: Live::from_iter(expr.object()), ..Flow::default() };
                expr.operands()
                    .into_iter()
                    .for_each(|operand| flow.reads.extend(Flow::of_expr(operand).reads));
                flow
            }
        }
    }

    /// That of any number of iterations, after the loop's first clause.
    pub fn of_iterations<'a>(scopes: &Scopes<'a>, statement: &Stmt<'a>) -> Flow {
        let (tests, body) = match statement.kind {
            StmtKind::For(Loop { condition, step, body, .. }) => ([*condition, *step], body),
            StmtKind::While(test, body) | StmtKind::Do(body, test) => ([Some(test), None], body),
            _ => return Flow::default(),
        };
        let [test, step] = tests.map(|clause| clause.map(Flow::of_expr).unwrap_or_default());
        let reads = test.reads.into_iter().chain(Flow::of(scopes, body).then(step).reads).collect();
        Flow { reads, ..Flow::default() }
    }

    pub fn of<'a>(scopes: &Scopes<'a>, statement: &Stmt<'a>) -> Flow {
        let of = |inner: &Stmt<'a>| Flow::of(scopes, inner);
        let flow = match statement.kind {
            StmtKind::Expr(expr) => Flow::of_expr(expr),
            StmtKind::Declare(object, initial) => {
                let lengths = scopes.lengths_of(object).into_iter().map(Flow::of_expr);
                let begins = Flow { replaces: [object].into(), ..Flow::default() };
                lengths.chain([begins]).chain(initial.map(Flow::of_expr)).fold(Flow::default(), Flow::then)
            }
            StmtKind::Block(all) | StmtKind::Declaration(all, _) => {
                all.iter().map(of).fold(Flow::default(), Flow::then)
            }
            StmtKind::If(test, then, otherwise) => {
                let a = of(then);
                let b = otherwise.map(of).unwrap_or_default();
                let replaces = a.replaces.intersection(&b.replaces).copied().collect();
                Flow::of_expr(test).then(Flow {
                    reads: &a.reads | &b.reads,
                    replaces,
                    jumps: a.jumps || b.jumps,
                })
            }
            StmtKind::For(Loop { init: Some(init), .. }) => {
                of(init).then(Flow::of_iterations(scopes, statement))
            }
            _ if statement.is_loop() => Flow::of_iterations(scopes, statement),
            StmtKind::Return(value) => value.map(Flow::of_expr).unwrap_or_default(),
            StmtKind::Break | StmtKind::Continue => Flow { jumps: true, ..Flow::default() },
            _ => {
                let names =
                    BTreeSet::from_iter(scopes.unit().names(statement.tokens.0..statement.tokens.1 + 1));
                let all = (0..scopes.objects.len()).map(ObjectId);
                let reads = all.filter(|object| names.contains(&scopes.object(*object).name[..])).collect();
                Flow { reads, jumps: true, ..Flow::default() }
            }
        };
        // Under OpenMP it may assign to private copies.
        let pragmas = scopes.unit().pragmas_before(statement.tokens.0..statement.tokens.0 + 1);
        if scopes.is_whole_function() && pragmas.iter().any(|pragma| pragma.starts_with("omp")) {
            flow.perhaps()
        } else {
            flow
        }
    }
}

/// The variables that are live after each of `statements`. `after` are live at their end, and `jumped` where a `break` or
/// `continue` goes on.
pub fn after_each<'a>(
    scopes: &Scopes<'a>,
    statements: &[Stmt<'a>],
    after: &Live,
    jumped: &Live,
) -> Vec<Live> {
    let mut all = vec![after.clone()];
    for statement in statements.iter().skip(1).rev() {
        let flow = Flow::of(scopes, statement);
        let mut after = all[all.len() - 1].clone();
        after.extend(jumped.iter().filter(|_| flow.jumps));
        all.push(flow.before(&after));
    }
    all.reverse();
    all
}

impl<'a> Scopes<'a> {
    fn is_whole_function(&self) -> bool {
        self.site.is_body
    }

    /// The variables of `region` that code after it may read.
    pub(super) fn live_after(&self, region: &'a Stmt<'a>) -> Live {
        let is_live = |object: &ObjectId| {
            let found = self.object(*object);
            match found.storage {
                Storage::Region => self.is_top_level(*object) && self.site.is_mentioned_after(&found.name),
                _ => {
                    found.origin != Origin::Declared
                        || self.is_reachable(*object)
                        || self.site.may_mention_later(&found.name)
                }
            }
        };
        region.mentioned().into_iter().chain(region.declared()).filter(is_live).collect()
    }
}
