//! Expression trees, and what can be done to all the accesses in one.

use std::ops::Range;

use scopc_isl::{MultiAff, Result, Set, Space};

use super::access::Dependent;
use super::{Access, ValueBounds};
use crate::{BinaryOp, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// `=`, or the compound assignment with this operator.
    Assign(Option<BinaryOp>),
    AddressOf,
    Conditional,
    /// A promise that the operand is not zero.
    Assume,
    /// The operand's elements have no value here.
    Kill,
}

/// As in pet's YAML, which does not tell `++x` from `x++`.
impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Op::Unary(op) => f.write_str(op.symbol()),
            Op::Binary(op) => f.write_str(op.symbol()),
            Op::Assign(op) => write!(f, "{}=", op.map_or("", BinaryOp::symbol)),
            Op::AddressOf => f.write_str("&"),
            Op::Conditional => f.write_str("?:"),
            Op::Assume => f.write_str("assume"),
            Op::Kill => f.write_str("kill"),
        }
    }
}

/// The range of an integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Width {
    pub bits: u32,
    pub signed: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ExprKind {
    Access(Box<Access>),
    Op(Op, Vec<Expr>),
    /// A function's name and its arguments.
    Call(String, Vec<Expr>),
    /// A type's name and the operand.
    Cast(String, Box<Expr>),
    Int(i128),
    /// A floating constant and its spelling.
    Double(f64, String),
}

/// An expression. Beside `kind`, the fields are absent if it stands for no text or was read from YAML.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Expr {
    pub kind: ExprKind,
    pub c_type: Option<String>,
    /// Present if the type is an integer type.
    pub width: Option<Width>,
    /// Its bytes in the file.
    pub span: Option<Range<usize>>,
}

impl From<ExprKind> for Expr {
    fn from(kind: ExprKind) -> Expr {
        Expr { kind, c_type: None, width: None, span: None }
    }
}

impl From<Access> for Expr {
    fn from(access: Access) -> Expr {
        ExprKind::Access(access.into()).into()
    }
}

impl Expr {
    pub fn as_access(&self) -> Option<&Access> {
        match &self.kind {
            ExprKind::Access(access) => Some(access),
            _ => None,
        }
    }

    /// The operands, or the arguments of a call or an access.
    pub fn arguments(&self) -> &[Expr] {
        match &self.kind {
            ExprKind::Access(access) => &access.arguments,
            ExprKind::Op(_, all) | ExprKind::Call(_, all) => all,
            ExprKind::Cast(_, only) => std::slice::from_ref(only),
            ExprKind::Int(_) | ExprKind::Double(..) => &[],
        }
    }

    pub fn arguments_mut(&mut self) -> &mut [Expr] {
        match &mut self.kind {
            ExprKind::Access(access) => &mut access.arguments,
            ExprKind::Op(_, all) | ExprKind::Call(_, all) => all,
            ExprKind::Cast(_, only) => std::slice::from_mut(only),
            ExprKind::Int(_) | ExprKind::Double(..) => &mut [],
        }
    }

    /// This expression and all below it, each after its arguments.
    pub fn walk(&self) -> Vec<&Expr> {
        self.arguments().iter().flat_map(Expr::walk).chain([self]).collect()
    }

    /// Every access, each after those in its arguments.
    pub fn accesses(&self) -> Vec<&Access> {
        self.walk().into_iter().filter_map(Expr::as_access).collect()
    }

    /// The name and arguments of every call, each after those in its arguments.
    pub fn calls(&self) -> Vec<(&str, &[Expr])> {
        let calls = self.walk().into_iter().filter_map(|expr| match &expr.kind {
            ExprKind::Call(name, arguments) => Some((&name[..], &arguments[..])),
            _ => None,
        });
        calls.collect()
    }

    /// Lets `change` replace this expression and all below it, each after its arguments.
    pub fn map(&mut self, change: &mut impl FnMut(&mut Expr) -> Result<()>) -> Result<()> {
        for argument in self.arguments_mut() {
            argument.map(change)?;
        }
        change(self)
    }

    pub fn map_accesses(&mut self, mut change: impl FnMut(&mut Access) -> Result<()>) -> Result<()> {
        self.map(&mut |expr| match &mut expr.kind {
            ExprKind::Access(access) => change(access),
            _ => Ok(()),
        })
    }

    /// Lets `change` replace the name and arguments of every call.
    pub fn map_calls(
        &mut self,
        mut change: impl FnMut(&mut String, &mut Vec<Expr>) -> Result<()>,
    ) -> Result<()> {
        self.map(&mut |expr| match &mut expr.kind {
            ExprKind::Call(name, arguments) => change(name, arguments),
            _ => Ok(()),
        })
    }

    /// Limits the access relations to `instances`, which is `{ Stmt[] }`. The indices stay as they are.
    pub fn restrict(&mut self, instances: &Set) -> Result<()> {
        let flat = instances.reset_tuple_id()?;
        self.restrict_on(&Dependent { arguments: Vec::new(), value: flat })
    }

    pub(super) fn restrict_on(&mut self, condition: &Dependent<Set>) -> Result<()> {
        self.map_accesses(|access| access.restrict(condition))
    }

    /// Limits the access relations to where `test`, which is 0 or 1, is `satisfied`. Each access gets
    /// `test` as an argument, unless that is an affine expression.
    pub fn filter(&mut self, test: &Access, satisfied: bool) -> Result<()> {
        self.restrict_on(&test.outcome(satisfied)?)
    }

    /// Simplifies the indices and relations, given that only `instances` run.
    pub fn gist(&mut self, instances: &Set, bounds: &ValueBounds) -> Result<()> {
        self.map_accesses(|access| access.gist(instances, bounds))
    }

    /// Expresses the accesses in other instances. `function` is `{ New[] -> Stmt[] }`.
    pub fn pull_back(&mut self, function: &MultiAff) -> Result<()> {
        self.map_accesses(|access| access.pull_back(function))
    }

    /// Gives the accesses the parameters of `model`, before any others.
    pub fn align_params(&mut self, model: &Space) -> Result<()> {
        self.map_accesses(|access| access.align_params(model))
    }
}
