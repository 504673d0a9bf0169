//! The loop tree that back ends transform and print.

use scopc_frontend::{BinaryOp, Scalar, UnaryOp, VarId};
use scopc_sched::Run;
use scopc_scop::StmtId;

use crate::int::Substitution;
use crate::{Condition, Int};

#[derive(Clone, Debug)]
pub enum Node {
    For(For),
    If {
        condition: Value,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Instance(Instance),
    /// Declares a temporary for an element of `variable`, up to the end of the enclosing list.
    Let {
        temporary: usize,
        variable: VarId,
        value: Option<Value>,
    },
    Do(Value),
    Block(Vec<Node>),
}

#[derive(Clone, Debug)]
pub struct For {
    /// Identifies the counter. It grows inwards, with gaps where a loop has only one iteration.
    pub depth: usize,
    /// What to name the counter after.
    pub stem: String,
    pub first: Int,
    /// The loop runs while the counter is at most this.
    pub last: Int,
    pub step: i128,
    pub run: Run,
    pub body: Vec<Node>,
}

/// One instance of a statement, and what is known about the loops around it. The facts hold for a
/// nest of loops that has no other statement in it.
#[derive(Clone, Debug)]
pub struct Instance {
    pub statement: StmtId,
    pub body: Vec<Node>,
    /// The depths of loops that may be unrolled and jammed, with their factors.
    pub jam: Vec<(usize, i128)>,
    /// Present if the statement has one write, which it makes last. Within the loops from this depth
    /// inwards, no other instance reaches the written element through different subscripts.
    pub unaliased_from: Option<usize>,
}

/// A scalar, or an element of an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    pub variable: VarId,
    pub subscripts: Vec<Value>,
}

/// A C expression. Implicit conversions are left to the C compiler, which sees the source's types.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Element(Element),
    Temporary(usize),
    Int(Int),
    Test(Condition),
    Literal(String),
    Unary(UnaryOp, Box<Value>),
    Binary(BinaryOp, Box<Value>, Box<Value>),
    Assign(Option<BinaryOp>, Box<Value>, Box<Value>),
    Conditional(Box<Value>, Box<Value>, Box<Value>),
    Call(String, Vec<Value>),
    Cast(Scalar, Box<Value>),
}

impl Value {
    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Value::Temporary(_) | Value::Int(_) | Value::Test(_) | Value::Literal(_) => Vec::new(),
            Value::Element(Element { subscripts: all, .. }) | Value::Call(_, all) => all.iter_mut().collect(),
            Value::Unary(_, a) | Value::Cast(_, a) => vec![a],
            Value::Binary(_, a, b) | Value::Assign(_, a, b) => vec![a, b],
            Value::Conditional(a, b, c) => vec![a, b, c],
        }
    }

    /// Visits the operands, and then this value.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        for operand in self.operands_mut() {
            operand.rewrite(visit);
        }
        visit(self);
    }
}

impl Node {
    /// `body`, where `condition` holds.
    pub fn guarded(condition: Condition, body: Vec<Node>, otherwise: Vec<Node>) -> Vec<Node> {
        match condition {
            Condition::Always(true) => body,
            Condition::Always(false) => otherwise,
            _ => vec![Node::If { condition: Value::Test(condition), then: body, otherwise }],
        }
    }

    /// The node's own expression, and the nodes directly below it.
    pub fn parts_mut(&mut self) -> (Option<&mut Value>, Vec<&mut Node>) {
        match self {
            Node::For(For { body, .. }) | Node::Instance(Instance { body, .. }) | Node::Block(body) => {
                (None, body.iter_mut().collect())
            }
            Node::If { condition, then, otherwise } => {
                (Some(condition), then.iter_mut().chain(otherwise).collect())
            }
            Node::Let { value, .. } => (value.as_mut(), Vec::new()),
            Node::Do(value) => (Some(value), Vec::new()),
        }
    }

    /// Visits every value at or below this node, each after its operands.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        let (value, children) = self.parts_mut();
        value.into_iter().for_each(|value| value.rewrite(visit));
        children.into_iter().for_each(|child| child.rewrite(visit));
    }

    fn substitute(&mut self, with: Substitution) {
        if let Node::For(For { first, last, .. }) = self {
            (*first, *last) = (first.substituted(with), last.substituted(with));
        }
        let (value, children) = self.parts_mut();
        if let Some(value) = value {
            value.rewrite(&mut |value| match value {
                Value::Int(int) => *int = int.substituted(with),
                Value::Test(test) => *test = test.substituted(with),
                _ => {}
            });
        }
        children.into_iter().for_each(|child| child.substitute(with));
    }

    pub fn substituted(nodes: &[Node], with: Substitution) -> Vec<Node> {
        let mut nodes = nodes.to_vec();
        nodes.iter_mut().for_each(|node| node.substitute(with));
        nodes
    }
}
