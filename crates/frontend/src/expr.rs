//! Expressions. They keep every type, conversion and spelling of the source.

use scopc_isl::{Map, MultiPwAff, PwAff};

use crate::{Span, Type, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Minus,
    Complement,
    Not,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Minus => "-",
            UnaryOp::Complement => "~",
            UnaryOp::Not => "!",
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => "++",
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => "--",
        }
    }

    /// What the operator adds to its operand, if it changes it.
    pub fn step(self) -> Option<i64> {
        match self {
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => Some(1),
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => Some(-1),
            _ => None,
        }
    }

    pub fn is_postfix(self) -> bool {
        matches!(self, UnaryOp::PostIncrement | UnaryOp::PostDecrement)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Gt,
    Le,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Comma,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::Shl => "<<",
            BinaryOp::Shr => ">>",
            BinaryOp::Lt => "<",
            BinaryOp::Gt => ">",
            BinaryOp::Le => "<=",
            BinaryOp::Ge => ">=",
            BinaryOp::Eq => "==",
            BinaryOp::Ne => "!=",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitXor => "^",
            BinaryOp::BitOr => "|",
            BinaryOp::And => "&&",
            BinaryOp::Or => "||",
            BinaryOp::Comma => ",",
        }
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Lt | Gt | Le | Ge | Eq | Ne)
    }
}

/// Numbers the references of a region, in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RefId(pub usize);

impl std::fmt::Display for RefId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "__pet_ref_{}", self.0)
    }
}

#[derive(Clone, Debug)]
pub enum Subscript {
    /// `{ Stmt[] -> [value] }`
    Affine(PwAff),
    /// Known only at run time.
    Dynamic(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    /// A read and then a write, as by `+=`.
    Update,
    /// The variable's value ends here, or has not begun.
    Kill,
}

impl AccessKind {
    pub fn reads(self) -> bool {
        matches!(self, AccessKind::Read | AccessKind::Update)
    }

    pub fn writes(self) -> bool {
        matches!(self, AccessKind::Write | AccessKind::Update)
    }
}

/// A reference to a scalar or to an element of an array.
#[derive(Clone, Debug)]
pub struct Access {
    pub id: RefId,
    pub variable: VarId,
    pub kind: AccessKind,
    pub subscripts: Vec<Subscript>,
    /// `{ Stmt[] -> Array[] }` on all iterator values, if every subscript is affine.
    pub index: Option<MultiPwAff>,
    /// `{ Stmt[] -> Array[] }`: what each instance may touch. With a dynamic subscript that is any
    /// element, even outside the row that the other subscripts name.
    pub relation: Map,
    /// Whether each instance touches all that `relation` gives it.
    pub certain: bool,
}

impl Access {
    /// Whether both accesses, which are in one statement, name the same element in every instance.
    pub fn is_same_element(&self, other: &Access) -> scopc_isl::Result<bool> {
        if self.variable != other.variable {
            return Ok(false);
        }
        for pair in self.subscripts.iter().zip(&other.subscripts) {
            match pair {
                (Subscript::Affine(a), Subscript::Affine(b)) if a.sub(b)?.as_constant()? == Some(0) => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    pub fn may_read(&self) -> Option<&Map> {
        self.kind.reads().then_some(&self.relation)
    }

    pub fn may_write(&self) -> Option<&Map> {
        self.kind.writes().then_some(&self.relation)
    }

    pub fn must_write(&self) -> Option<&Map> {
        self.may_write().filter(|_| self.certain)
    }

    pub fn killed(&self) -> Option<&Map> {
        (self.kind == AccessKind::Kill).then_some(&self.relation)
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Access(Box<Access>),
    /// A variable whose use has no relation. It is local to its statement, or the statement is opaque.
    Variable(VarId),
    /// A write of a member counts as an update of the whole struct or union.
    Member(Box<Expr>, String),
    /// A subscript that is not part of an access.
    Index(Box<Expr>, Box<Expr>),
    Address(Box<Expr>),
    /// The value of a loop counter, `{ Stmt[] -> [value] }`. It touches no memory.
    Affine(RefId, PwAff),
    /// An integer or character constant, an enumerator or a `sizeof`. The spelling is C text of the
    /// same type and value. The value is absent where it depends on the target.
    Integer {
        value: Option<i128>,
        spelling: String,
    },
    /// A floating constant, as it was spelled.
    Float(String),
    /// A string, as it was spelled.
    Text(String),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `=`, or the compound assignment with this operator.
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Outside an opaque statement, the function's result depends on its arguments alone. If the name is empty, the first
    /// operand points to the function.
    Call(String, Vec<Expr>),
    /// A cast to the expression's type.
    Cast(Box<Expr>),
    /// A conversion to the expression's type that C makes without a cast.
    Convert(Box<Expr>),
    Kill(Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

impl Expr {
    fn each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Access(access) => access.subscripts.iter().for_each(|subscript| match subscript {
                Subscript::Dynamic(expr) => visit(expr),
                Subscript::Affine(_) => {}
            }),
            ExprKind::Variable(_) | ExprKind::Affine(..) => {}
            ExprKind::Integer { .. } | ExprKind::Float(_) | ExprKind::Text(_) => {}
            ExprKind::Member(a, _) | ExprKind::Address(a) => visit(a),
            ExprKind::Unary(_, a) | ExprKind::Cast(a) | ExprKind::Convert(a) | ExprKind::Kill(a) => visit(a),
            ExprKind::Binary(_, a, b) | ExprKind::Assign(_, a, b) | ExprKind::Index(a, b) => {
                [a, b].into_iter().for_each(|operand| visit(operand))
            }
            ExprKind::Conditional(a, b, c) => [a, b, c].into_iter().for_each(|operand| visit(operand)),
            ExprKind::Call(_, arguments) => arguments.iter().for_each(visit),
        }
    }

    /// The direct subexpressions, dynamic subscripts included, from left to right.
    pub fn operands(&self) -> Vec<&Expr> {
        let mut all = Vec::new();
        self.each_operand(|operand| all.push(operand));
        all
    }

    /// Visits this expression and then all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.each_operand(|operand| operand.walk(visit));
    }

    /// Visits all below this expression, and then itself.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        let operands: Vec<&mut Expr> = match &mut self.kind {
            ExprKind::Access(access) => (access.subscripts.iter_mut())
                .filter_map(
                    |subscript| if let Subscript::Dynamic(expr) = subscript { Some(expr) } else { None },
                )
                .collect(),
            ExprKind::Variable(_) | ExprKind::Affine(..) => Vec::new(),
            ExprKind::Integer { .. } | ExprKind::Float(_) | ExprKind::Text(_) => Vec::new(),
            ExprKind::Member(a, _) | ExprKind::Address(a) => vec![a],
            ExprKind::Unary(_, a) | ExprKind::Cast(a) | ExprKind::Convert(a) | ExprKind::Kill(a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Assign(_, a, b) | ExprKind::Index(a, b) => vec![a, b],
            ExprKind::Conditional(a, b, c) => vec![a, b, c],
            ExprKind::Call(_, arguments) => arguments.iter_mut().collect(),
        };
        operands.into_iter().for_each(|operand| operand.rewrite(visit));
        visit(self);
    }

    /// This expression before C's implicit conversions.
    pub fn unconverted(&self) -> &Expr {
        if let ExprKind::Convert(operand) = &self.kind { operand.unconverted() } else { self }
    }

    /// Whether two expressions of one statement, which have no effects, are the same computation before the
    /// conversions of their results.
    pub fn is_same(&self, other: &Expr) -> bool {
        use ExprKind::*;
        let a = self.unconverted();
        let b = other.unconverted();
        let is_equal = |a: &PwAff, b| a.is_equal(b) == Ok(true);
        let is_same_top = match (&a.kind, &b.kind) {
            (Access(a), Access(b)) => {
                a.variable == b.variable
                    && a.subscripts.iter().zip(&b.subscripts).all(|pair| match pair {
                        (Subscript::Affine(a), Subscript::Affine(b)) => is_equal(a, b),
                        (a, b) => matches!((a, b), (Subscript::Dynamic(_), Subscript::Dynamic(_))),
                    })
            }
            (Affine(_, a), Affine(_, b)) => is_equal(a, b),
            (Integer { spelling: a, .. }, Integer { spelling: b, .. }) | (Float(a), Float(b)) => a == b,
            (Call(a, _), Call(b, _)) | (Member(_, a), Member(_, b)) => a == b,
            (Variable(a), Variable(b)) => a == b,
            (Unary(a, _), Unary(b, _)) => a == b,
            (Binary(a, ..), Binary(b, ..)) => a == b,
            (Cast(_), Cast(_)) | (Conditional(..), Conditional(..)) => true,
            _ => false,
        };
        is_same_top
            && a.ty.scalar() == b.ty.scalar()
            && a.operands().into_iter().zip(b.operands()).all(|(a, b)| a.is_same(b))
    }

    pub fn as_access(&self) -> Option<&Access> {
        match &self.kind {
            ExprKind::Access(access) => Some(access),
            _ => None,
        }
    }
}
