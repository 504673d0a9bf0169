//! Statement bodies. Control that depends on data is kept whole inside one.

use crate::{Access, Expr, Span, VarId};

/// What one instance of a statement runs.
#[derive(Clone, Debug)]
pub enum Body {
    Expr(Expr),
    Block(Vec<Body>),
    /// A variable of this statement alone, and the value of each of its variable lengths.
    Declare(VarId, Vec<Expr>),
    If {
        condition: Expr,
        then: Vec<Body>,
        otherwise: Vec<Body>,
    },
    /// `for (; condition; step) body`, or `do body while (condition)` unless it `tests_first`.
    Loop {
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Vec<Body>,
        tests_first: bool,
    },
    Break,
    Continue,
}

impl Body {
    /// Its own expressions, and the bodies directly below it.
    pub fn parts(&self) -> (Vec<&Expr>, Vec<&Body>) {
        match self {
            Body::Expr(expr) => (vec![expr], Vec::new()),
            Body::Block(inner) => (Vec::new(), Vec::from_iter(inner)),
            Body::Declare(_, lengths) => (Vec::from_iter(lengths), Vec::new()),
            Body::If { condition, then, otherwise } => {
                (vec![condition], then.iter().chain(otherwise).collect())
            }
            Body::Loop { condition, step, body, .. } => {
                (condition.iter().chain(step).collect(), Vec::from_iter(body))
            }
            Body::Break | Body::Continue => Default::default(),
        }
    }

    pub fn has_loop(&self) -> bool {
        matches!(self, Body::Loop { .. }) || self.parts().1.into_iter().any(Body::has_loop)
    }

    /// Visits every expression, each before its operands.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        let (own, below) = self.parts();
        own.into_iter().for_each(|expr| expr.walk(visit));
        below.into_iter().for_each(|body| body.walk(visit));
    }

    /// Visits every expression, each after its operands.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        let (own, below): (Vec<&mut Expr>, Vec<&mut Body>) = match self {
            Body::Expr(expr) => (vec![expr], Vec::new()),
            Body::Block(inner) => (Vec::new(), Vec::from_iter(inner)),
            Body::Declare(_, lengths) => (Vec::from_iter(lengths), Vec::new()),
            Body::If { condition, then, otherwise } => {
                (vec![condition], then.iter_mut().chain(otherwise).collect())
            }
            Body::Loop { condition, step, body, .. } => {
                (condition.iter_mut().chain(step).collect(), Vec::from_iter(body))
            }
            Body::Break | Body::Continue => Default::default(),
        };
        own.into_iter().for_each(|expr| expr.rewrite(visit));
        below.into_iter().for_each(|body| body.rewrite(visit));
    }

    /// Every access, with its span.
    pub fn accesses(&self) -> Vec<(&Access, Span)> {
        let mut accesses = Vec::new();
        self.walk(&mut |expr| accesses.extend(expr.as_access().map(|access| (access, expr.span))));
        accesses
    }
}
