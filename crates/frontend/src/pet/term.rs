//! A region as pet sees it before evaluation: inlined, renamed, and without implicit conversions.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::{Op, Width};
use crate::Type;

/// An index into a list of [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub usize);

pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// The expression behind each [`crate::Extent::Variable`] of the type.
    pub lengths: HashMap<usize, Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    Update,
    /// A callee gets the address, and may read and write.
    Passed,
}

/// `variable[subscripts].member[subscripts]...`
#[derive(Clone)]
pub struct Reference {
    pub variable: VarId,
    /// Each member's name and subscripts. The first entry is the variable's, and has no name.
    pub path: Vec<(String, Vec<Term>)>,
    /// The subscripts that a slice lacks.
    pub missing: usize,
    pub mode: Mode,
}

impl Reference {
    pub fn whole(variable: VarId, ty: &Type, mode: Mode) -> Reference {
        Reference { variable, path: vec![Default::default()], missing: ty.layers().0.len(), mode }
    }

    pub fn subscripts(&self) -> impl Iterator<Item = &Term> {
        self.path.iter().flat_map(|(_, subscripts)| subscripts)
    }

    pub fn last_subscripts(&mut self) -> &mut Vec<Term> {
        &mut self.path.last_mut().expect("a path starts at its variable").1
    }

    pub fn as_scalar(&self) -> Option<VarId> {
        matches!(&self.path[..], [(_, none)] if none.is_empty() && self.missing == 0).then_some(self.variable)
    }
}

/// A function whose body stands for its effects.
pub struct Summary {
    pub parameters: Vec<VarId>,
    pub body: Node,
}

#[derive(Clone)]
pub enum TermKind {
    Access(Reference),
    Op(Op, Vec<Term>),
    Call(String, Vec<Term>, Option<Rc<Summary>>),
    Cast(String, Box<Term>),
    Int(i128),
    Double(String),
}

/// See [`super::Expr`], which this becomes.
#[derive(Clone)]
pub struct Term {
    pub kind: TermKind,
    pub ty: Type,
    pub span: Option<Range<usize>>,
}

impl Term {
    pub fn new(kind: TermKind, ty: &Type) -> Term {
        Term { kind, ty: ty.clone(), span: None }
    }

    pub fn variable(variable: VarId, ty: &Type, mode: Mode) -> Term {
        Term::new(TermKind::Access(Reference::whole(variable, ty, mode)), ty)
    }

    /// `op` on two operands, with the type of the first.
    pub fn binary(op: Op, a: Term, b: Term) -> Term {
        Term { ty: a.ty.clone(), kind: TermKind::Op(op, vec![a, b]), span: None }
    }

    pub fn width(&self) -> Option<Width> {
        let scalar = self.ty.scalar().filter(|scalar| scalar.is_integer())?;
        let bits = if scalar == crate::Scalar::Bool { 1 } else { 8 * scalar.size() as u32 };
        Some(Width { bits, signed: !scalar.is_unsigned() })
    }

    pub fn as_reference(&self) -> Option<&Reference> {
        if let TermKind::Access(reference) = &self.kind { Some(reference) } else { None }
    }

    /// The reference whose address this is, and whether `&` takes it.
    pub fn as_pointer(&self) -> Option<(&Reference, bool)> {
        match &self.kind {
            TermKind::Op(Op::AddressOf, operand) => Some((operand[0].as_reference()?, true)),
            _ => Some((self.as_reference().filter(|slice| slice.missing > 0)?, false)),
        }
    }

    /// This term, in which a reference or the reference behind a `&` is used in another way.
    pub fn used(mut self, mode: Mode) -> Term {
        match &mut self.kind {
            TermKind::Access(reference) => reference.mode = mode,
            TermKind::Op(Op::AddressOf, operand) => *operand = vec![operand.remove(0).used(mode)],
            _ => {}
        }
        self
    }

    /// Every reference at or below this term.
    pub fn references(&self) -> Vec<&Reference> {
        match &self.kind {
            TermKind::Access(own) => own.subscripts().flat_map(Term::references).chain([own]).collect(),
            TermKind::Op(_, all) | TermKind::Call(_, all, _) => {
                all.iter().flat_map(Term::references).collect()
            }
            TermKind::Cast(_, operand) => operand.references(),
            TermKind::Int(_) | TermKind::Double(_) => Vec::new(),
        }
    }
}

/// See [`super::Tree`].
pub enum NodeKind {
    Expr(Term),
    Declare(VarId, Option<Term>),
    Block(Vec<Node>, bool),
    If(Term, Box<Node>, Option<Box<Node>>),
    For(Box<For>),
    While(Option<Term>, Box<Node>),
    Break,
    Continue,
}

pub struct For {
    pub variable: VarId,
    pub declared: bool,
    /// Marked by `#pragma pencil independent`.
    pub independent: bool,
    pub first: Term,
    pub condition: Term,
    pub increment: Term,
    pub body: Node,
}

pub struct Node {
    pub kind: NodeKind,
    pub line: Option<usize>,
    pub label: Option<String>,
}

impl From<NodeKind> for Node {
    fn from(kind: NodeKind) -> Node {
        Node { kind, line: None, label: None }
    }
}

impl Node {
    fn parts(&self) -> (Vec<&Term>, Vec<&Node>) {
        match &self.kind {
            NodeKind::Expr(term) => (vec![term], Vec::new()),
            NodeKind::Declare(_, value) => (Vec::from_iter(value), Vec::new()),
            NodeKind::Block(children, _) => (Vec::new(), Vec::from_iter(children)),
            NodeKind::If(test, then, otherwise) => {
                (vec![test], [&**then].into_iter().chain(otherwise.as_deref()).collect())
            }
            NodeKind::For(inner) => {
                (vec![&inner.first, &inner.condition, &inner.increment], vec![&inner.body])
            }
            NodeKind::While(test, body) => (Vec::from_iter(test), vec![body]),
            NodeKind::Break | NodeKind::Continue => Default::default(),
        }
    }

    /// This node and all below it, in source order.
    fn walk(&self) -> Vec<&Node> {
        [self].into_iter().chain(self.parts().1.into_iter().flat_map(Node::walk)).collect()
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.walk().into_iter().flat_map(|node| node.parts().0).flat_map(Term::references)
    }

    /// The variables declared at or below this node, and the lines that declare them.
    pub fn declared(&self) -> impl Iterator<Item = (VarId, Option<usize>)> {
        self.walk().into_iter().filter_map(|node| match &node.kind {
            NodeKind::Declare(variable, _) => Some((*variable, node.line)),
            NodeKind::For(inner) if inner.declared => Some((inner.variable, node.line)),
            _ => None,
        })
    }

    /// The variables that this node may change or declares.
    pub fn written(&self) -> HashSet<VarId> {
        let counters = self.walk().into_iter().filter_map(|node| match &node.kind {
            NodeKind::For(inner) => Some(inner.variable),
            _ => None,
        });
        let targets = self
            .references()
            .filter(|reference| reference.mode != Mode::Read)
            .map(|reference| reference.variable);
        targets.chain(counters).chain(self.declared().map(|(variable, _)| variable)).collect()
    }

    /// Whether a `break` or `continue` leaves this node.
    pub fn jumps(&self) -> bool {
        match &self.kind {
            NodeKind::Break | NodeKind::Continue => true,
            NodeKind::For(_) | NodeKind::While(..) => false,
            _ => self.parts().1.into_iter().any(Node::jumps),
        }
    }
}

/// What pet's pragmas say, by the names of variables.
#[derive(Default)]
pub struct Pragmas {
    /// The least and the greatest value of a parameter, and its initial value.
    pub parameters: Vec<(String, i128, Option<i128>, Option<i128>)>,
    pub value_bounds: HashMap<String, (i128, i128)>,
    pub live_out: HashSet<String>,
}

pub struct Program {
    pub variables: Vec<Variable>,
    pub root: Node,
    /// The variables from outside whose values end with the region.
    pub dead: Vec<VarId>,
    pub pragmas: Pragmas,
}
