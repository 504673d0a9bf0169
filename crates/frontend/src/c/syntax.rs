//! A region's typed syntax tree. It holds no isl object and lives in an arena.

use crate::{BinaryOp, Scalar, Span, UnaryOp};

/// An index into the objects of the region's `Scopes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub usize);

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Scalar,
    pub span: Span,
}

/// See [`crate::ExprKind`], which this becomes.
#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    Element(ObjectId, &'a [&'a Expr<'a>]),
    Integer(Option<i128>, &'a str),
    Float(&'a str),
    Unary(UnaryOp, &'a Expr<'a>),
    Binary(BinaryOp, &'a Expr<'a>, &'a Expr<'a>),
    Assign(Option<BinaryOp>, &'a Expr<'a>, &'a Expr<'a>),
    Conditional(&'a Expr<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Call(&'a str, &'a [&'a Expr<'a>]),
    Cast(&'a Expr<'a>),
    Convert(&'a Expr<'a>),
}

impl<'a> Expr<'a> {
    /// The variable that this expression is, if it is a scalar.
    pub fn as_scalar(&self) -> Option<ObjectId> {
        match self.kind {
            ExprKind::Element(object, []) => Some(object),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    Expr(&'a Expr<'a>),
    /// A variable comes into being, with the assignment of its initial value.
    Declare(ObjectId, Option<&'a Expr<'a>>),
    Block(&'a [Stmt<'a>]),
    If(&'a Expr<'a>, &'a Stmt<'a>, Option<&'a Stmt<'a>>),
    For(&'a Loop<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    pub counter: ObjectId,
    /// Whether the loop declares its counter.
    pub declares: bool,
    /// The assignment of the counter's first value.
    pub init: &'a Expr<'a>,
    pub condition: &'a Expr<'a>,
    pub step: &'a Expr<'a>,
    pub body: Stmt<'a>,
}
