//! A region's typed syntax tree. It holds no isl object and lives in an arena.

use crate::{BinaryOp, Scalar, Span, UnaryOp};

/// An index into the objects of the region's `Scopes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub usize);

/// The type of an expression. `Scopes::ty` gives it in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Scalar(Scalar),
    Other(usize),
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty::Scalar(scalar)
    }
}

impl Ty {
    pub fn scalar(self) -> Option<Scalar> {
        if let Ty::Scalar(scalar) = self { Some(scalar) } else { None }
    }

    pub fn integer(self) -> Option<Scalar> {
        self.scalar().filter(|scalar| scalar.is_integer())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Ty,
    pub span: Span,
}

/// See [`crate::ExprKind`], which this becomes. `*p` is `p[0]`, and `p->a` is `p[0].a`.
#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    /// A variable, with some or all of the subscripts that stay within its array.
    Element(ObjectId, &'a [&'a Expr<'a>]),
    Member(&'a Expr<'a>, &'a str),
    /// Any other subscript: of a member, or of a pointer that is not a variable.
    Index(&'a Expr<'a>, &'a Expr<'a>),
    Address(&'a Expr<'a>),
    Integer(Option<i128>, &'a str),
    Float(&'a str),
    /// A string, as it was spelled.
    Text(&'a str),
    Unary(UnaryOp, &'a Expr<'a>),
    Binary(BinaryOp, &'a Expr<'a>, &'a Expr<'a>),
    Assign(Option<BinaryOp>, &'a Expr<'a>, &'a Expr<'a>),
    Conditional(&'a Expr<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Call(&'a Callee<'a>, &'a [&'a Expr<'a>]),
    /// The operand, and the type's name as it was written.
    Cast(&'a Expr<'a>, &'a str),
    Convert(&'a Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Callee<'a> {
    pub name: &'a str,
    /// Absent if the name has no declaration.
    pub object: Option<ObjectId>,
    /// Whether it is a library function whose result depends on its arguments alone.
    pub is_pure: bool,
}

impl Callee<'_> {
    /// Whether the call's first operand gives the function, which has no name then.
    pub fn is_through_pointer(&self) -> bool {
        self.name.is_empty()
    }
}

impl<'a> Expr<'a> {
    /// The variable that this expression is, if it has no subscripts.
    pub fn as_variable(&self) -> Option<ObjectId> {
        match self.kind {
            ExprKind::Element(object, []) => Some(object),
            _ => None,
        }
    }

    /// The memory that this expression's own operator writes.
    pub fn target(&self) -> Option<&'a Expr<'a>> {
        match self.kind {
            ExprKind::Assign(_, target, _) => Some(target),
            ExprKind::Unary(op, target) => op.step().map(|_| target),
            _ => None,
        }
    }

    /// The variable that this expression names, with or without subscripts.
    pub fn object(&self) -> Option<ObjectId> {
        if let ExprKind::Element(object, _) = self.kind { Some(object) } else { None }
    }

    pub fn is_impure_call(&self) -> bool {
        matches!(self.kind, ExprKind::Call(callee, _) if !callee.is_pure)
    }

    /// This expression and those below it that are evaluated whenever it is, in no fixed order.
    pub fn unconditional(&'a self) -> Vec<&'a Expr<'a>> {
        preorder(self, |expr| match expr.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Comma, first, _)
            | ExprKind::Conditional(first, ..) => vec![first],
            _ => expr.operands(),
        })
    }

    /// The variable that this expression changes or gives the address of.
    pub fn changed(&self) -> Option<ObjectId> {
        match self.kind {
            ExprKind::Address(target) => target.as_variable(),
            _ => self.target()?.as_variable(),
        }
    }

    fn each_operand(&self, mut visit: impl FnMut(&'a Expr<'a>)) {
        use ExprKind::*;
        match self.kind {
            Integer(..) | Float(_) | Text(_) => {}
            Element(_, all) | Call(_, all) => all.iter().copied().for_each(visit),
            Member(a, _) | Address(a) | Unary(_, a) | Cast(a, _) | Convert(a) => visit(a),
            Index(a, b) | Binary(_, a, b) | Assign(_, a, b) => [a, b].into_iter().for_each(visit),
            Conditional(a, b, c) => [a, b, c].into_iter().for_each(visit),
        }
    }

    pub fn operands(&self) -> Vec<&'a Expr<'a>> {
        let mut all = Vec::new();
        self.each_operand(|operand| all.push(operand));
        all
    }

    fn walk_into(&'a self, all: &mut Vec<&'a Expr<'a>>) {
        all.push(self);
        self.each_operand(|operand| operand.walk_into(all));
    }

    /// This expression and all below it.
    pub fn walk(&'a self) -> Vec<&'a Expr<'a>> {
        let mut all = Vec::with_capacity(16);
        self.walk_into(&mut all);
        all
    }
}

fn preorder<T: Copy>(root: T, children: impl Fn(T) -> Vec<T>) -> Vec<T> {
    let mut pending = vec![root];
    let mut all = Vec::new();
    while let Some(next) = pending.pop() {
        all.push(next);
        pending.extend(children(next).into_iter().rev());
    }
    all
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
    pub label: Option<&'a str>,
    /// Its first preprocessed token after any label, and its last.
    pub tokens: (usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    Expr(&'a Expr<'a>),
    /// A variable comes into being, with the assignment of its initial value.
    Declare(ObjectId, Option<&'a Expr<'a>>),
    /// The `Declare`s of one declaration, and whether it also defines a type.
    Declaration(&'a [Stmt<'a>], bool),
    Block(&'a [Stmt<'a>]),
    If(&'a Expr<'a>, &'a Stmt<'a>, Option<&'a Stmt<'a>>),
    For(&'a Loop<'a>),
    While(&'a Expr<'a>, &'a Stmt<'a>),
    Do(&'a Stmt<'a>, &'a Expr<'a>),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
    /// An index into `Scopes::refusals`, and the statements inside that could be read.
    Unsupported(usize, &'a [Stmt<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    /// An expression or a declaration.
    pub init: Option<&'a Stmt<'a>>,
    pub condition: Option<&'a Expr<'a>>,
    pub step: Option<&'a Expr<'a>>,
    pub body: Stmt<'a>,
}

/// A `for` loop with all three clauses, the first of which gives one integer variable a value.
#[derive(Clone, Copy)]
pub struct Counted<'a> {
    pub counter: ObjectId,
    /// Whether the loop declares its counter.
    pub declares: bool,
    /// `target = first`
    pub init: &'a Expr<'a>,
    pub target: &'a Expr<'a>,
    pub first: &'a Expr<'a>,
    pub condition: &'a Expr<'a>,
    pub step: &'a Expr<'a>,
    pub body: &'a Stmt<'a>,
}

impl<'a> Loop<'a> {
    pub fn counted(&'a self) -> Option<Counted<'a>> {
        let (init, declares) = match self.init?.kind {
            StmtKind::Expr(init) => (init, false),
            StmtKind::Declaration([Stmt { kind: StmtKind::Declare(_, init), .. }], _) => ((*init)?, true),
            _ => return None,
        };
        let ExprKind::Assign(None, target, first) = init.kind else { return None };
        let counter = target.ty.integer().and(target.as_variable())?;
        let condition = self.condition?;
        let step = self.step?;
        Some(Counted { counter, declares, init, target, first, condition, step, body: &self.body })
    }
}

impl<'a> Stmt<'a> {
    /// The statement's own expressions, and the statements directly below it.
    pub fn parts(&self) -> (Vec<&'a Expr<'a>>, Vec<&'a Stmt<'a>>) {
        use StmtKind::*;
        match self.kind {
            Expr(expr) => (vec![expr], Vec::new()),
            Declare(_, expr) | Return(expr) => (Vec::from_iter(expr), Vec::new()),
            Declaration(all, _) | Block(all) | Unsupported(_, all) => (Vec::new(), Vec::from_iter(all)),
            If(test, then, otherwise) => (vec![test], [then].into_iter().chain(otherwise).collect()),
            For(Loop { init, condition, step, body }) => (
                condition.iter().chain(step).copied().collect(),
                init.iter().copied().chain([body]).collect(),
            ),
            While(test, body) | Do(body, test) => (vec![test], vec![body]),
            Break | Continue => Default::default(),
        }
    }

    /// This statement and all below it, in source order.
    pub fn walk(&'a self) -> Vec<&'a Stmt<'a>> {
        preorder(self, |statement| statement.parts().1)
    }

    /// Every expression at or below this statement.
    pub fn expressions(&'a self) -> impl Iterator<Item = &'a Expr<'a>> {
        let mut all = Vec::new();
        self.walk()
            .into_iter()
            .flat_map(|statement| statement.parts().0)
            .for_each(|expr| expr.walk_into(&mut all));
        all.into_iter()
    }

    /// The variables declared at or below this statement.
    pub fn declared(&'a self) -> impl Iterator<Item = ObjectId> {
        self.walk().into_iter().filter_map(|statement| match statement.kind {
            StmtKind::Declare(object, _) => Some(object),
            _ => None,
        })
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For(_) | StmtKind::While(..) | StmtKind::Do(..))
    }

    /// The first `break` or `continue` that leaves this statement.
    pub fn jump(&'a self) -> Option<&'a Stmt<'a>> {
        match self.kind {
            StmtKind::Break | StmtKind::Continue => Some(self),
            StmtKind::For(_) | StmtKind::While(..) | StmtKind::Do(..) => None,
            _ => self.parts().1.into_iter().find_map(Stmt::jump),
        }
    }
}

/// A function whose body has been read.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub parameters: &'a [ObjectId],
    pub body: &'a [Stmt<'a>],
}
