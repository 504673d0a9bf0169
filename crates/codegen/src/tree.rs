//! The loop tree that back ends transform and print.

use scopc_frontend::{BinaryOp, Type, UnaryOp, VarId};
use scopc_sched::Run;
use scopc_scop::StmtId;

use crate::int::Substitution;
use crate::{Atom, Condition, Int};

#[derive(Clone, Debug)]
pub enum Node {
    For(For),
    If {
        condition: Value,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Instance(Instance),
    /// Says which statement the rest of the enclosing list comes from, where that has no [`Instance`].
    Origin(StmtId),
    /// Declares a temporary for an element of `variable`, up to the end of the enclosing list.
    Let {
        temporary: usize,
        variable: VarId,
        value: Option<Value>,
    },
    /// Gives the counter at `depth` one value, up to the end of the enclosing list.
    Bind {
        depth: usize,
        stem: &'static str,
        value: Int,
    },
    /// Declares a temporary or a type, up to the end of the enclosing list. In `form`, `@` stands for its name and
    /// each `$` for one of `parts`.
    Define {
        temporary: usize,
        stem: String,
        form: String,
        parts: Vec<Value>,
    },
    Do(Value),
    Block(Vec<Node>),
    /// Declares a variable of one statement, with the value of each of its variable lengths.
    Declare(VarId, Vec<Value>),
    While(While),
    /// `break` or `continue`, in a `While`.
    Jump(&'static str),
}

/// A loop inside a statement: `for (; condition; step)`, or `do ... while` unless it `tests_first`.
#[derive(Clone, Debug)]
pub struct While {
    pub condition: Option<Value>,
    pub step: Option<Value>,
    pub body: Vec<Node>,
    pub tests_first: bool,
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
    /// Whether it may touch any memory, and must run on the thread that reached the region.
    pub is_barrier: bool,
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
    /// A variable that no pass follows: it is local to its statement, or that is a barrier.
    Variable(VarId),
    Member(Box<Value>, String),
    Index(Box<Value>, Box<Value>),
    Address(Box<Value>),
    Temporary(usize),
    Int(Int),
    Test(Condition),
    Literal(String),
    Unary(UnaryOp, Box<Value>),
    Binary(BinaryOp, Box<Value>, Box<Value>),
    Assign(Option<BinaryOp>, Box<Value>, Box<Value>),
    Conditional(Box<Value>, Box<Value>, Box<Value>),
    Call(String, Vec<Value>),
    Cast(Type, Box<Value>),
    /// A list in braces, for C++.
    List(Vec<Value>),
    /// Text that binds as a cast does, with a `$` for each operand.
    Form(&'static str, Vec<Value>),
}

impl Value {
    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Value::Variable(_) | Value::Temporary(_) | Value::Int(_) | Value::Test(_) | Value::Literal(_) => {
                Vec::new()
            }
            Value::Element(Element { subscripts: all, .. })
            | Value::Call(_, all)
            | Value::List(all)
            | Value::Form(_, all) => all.iter_mut().collect(),
            Value::Unary(_, a) | Value::Cast(_, a) | Value::Member(a, _) | Value::Address(a) => vec![a],
            Value::Binary(_, a, b) | Value::Assign(_, a, b) | Value::Index(a, b) => vec![a, b],
            Value::Conditional(a, b, c) => vec![a, b, c],
        }
    }

    pub fn operands(&self) -> Vec<&Value> {
        match self {
            Value::Variable(_) | Value::Temporary(_) | Value::Int(_) | Value::Test(_) | Value::Literal(_) => {
                Vec::new()
            }
            Value::Element(Element { subscripts: all, .. })
            | Value::Call(_, all)
            | Value::List(all)
            | Value::Form(_, all) => all.iter().collect(),
            Value::Unary(_, a) | Value::Cast(_, a) | Value::Member(a, _) | Value::Address(a) => vec![a],
            Value::Binary(_, a, b) | Value::Assign(_, a, b) | Value::Index(a, b) => vec![a, b],
            Value::Conditional(a, b, c) => vec![a, b, c],
        }
    }

    /// Visits the operands, and then this value.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
        visit(self);
    }

    /// The place that this operation writes.
    pub fn target(&self) -> Option<&Value> {
        match self {
            Value::Assign(_, target, _) => Some(target),
            Value::Unary(op, target) if op.step().is_some() => Some(target),
            _ => None,
        }
    }

    /// The variable that this place is a part of, if the passes follow it.
    pub fn owner(&self) -> Option<VarId> {
        match self {
            Value::Element(element) => Some(element.variable),
            Value::Member(whole, _) | Value::Index(whole, _) => whole.owner(),
            _ => None,
        }
    }

    /// As [`Value::walk`], for changes.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        for operand in self.operands_mut() {
            operand.rewrite(visit);
        }
        visit(self);
    }
}

impl For {
    pub fn has_barrier(&self) -> bool {
        fn any(nodes: &[Node]) -> bool {
            nodes.iter().any(|node| match node {
                Node::Instance(instance) => instance.is_barrier,
                Node::For(For { body, .. }) | Node::Block(body) => any(body),
                Node::If { then, otherwise, .. } => any(then) || any(otherwise),
                _ => false,
            })
        }
        any(&self.body)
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

    /// The node's own expressions, and the nodes directly below it.
    pub fn parts(&self) -> (Vec<&Value>, Vec<&Node>) {
        match self {
            Node::For(For { body, .. }) | Node::Instance(Instance { body, .. }) | Node::Block(body) => {
                (Vec::new(), body.iter().collect())
            }
            Node::If { condition, then, otherwise } => {
                (vec![condition], then.iter().chain(otherwise).collect())
            }
            Node::Let { value, .. } => (Vec::from_iter(value), Vec::new()),
            Node::Do(value) => (vec![value], Vec::new()),
            Node::Declare(_, all) | Node::Define { parts: all, .. } => (Vec::from_iter(all), Vec::new()),
            Node::While(While { condition, step, body, .. }) => {
                (condition.iter().chain(step).collect(), Vec::from_iter(body))
            }
            Node::Jump(_) | Node::Origin(_) | Node::Bind { .. } => Default::default(),
        }
    }

    pub fn parts_mut(&mut self) -> (Vec<&mut Value>, Vec<&mut Node>) {
        match self {
            Node::For(For { body, .. }) | Node::Instance(Instance { body, .. }) | Node::Block(body) => {
                (Vec::new(), body.iter_mut().collect())
            }
            Node::If { condition, then, otherwise } => {
                (vec![condition], then.iter_mut().chain(otherwise).collect())
            }
            Node::Let { value, .. } => (Vec::from_iter(value), Vec::new()),
            Node::Do(value) => (vec![value], Vec::new()),
            Node::Declare(_, all) | Node::Define { parts: all, .. } => (Vec::from_iter(all), Vec::new()),
            Node::While(While { condition, step, body, .. }) => {
                (condition.iter_mut().chain(step).collect(), Vec::from_iter(body))
            }
            Node::Jump(_) | Node::Origin(_) | Node::Bind { .. } => Default::default(),
        }
    }

    /// Visits every value at or below this node, each after its operands.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        let (values, children) = self.parts();
        values.into_iter().for_each(|value| value.walk(visit));
        children.into_iter().for_each(|child| child.walk(visit));
    }

    /// Visits the counters and parameters at or below this node.
    pub fn atoms(&self, visit: &dyn Fn(&Atom)) {
        Node::substituted(std::slice::from_ref(self), &|atom| {
            visit(atom);
            None
        });
    }

    /// As [`Node::walk`], for changes.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        let (values, children) = self.parts_mut();
        values.into_iter().for_each(|value| value.rewrite(visit));
        children.into_iter().for_each(|child| child.rewrite(visit));
    }

    fn substitute(&mut self, with: Substitution) {
        if let Node::For(For { first, last, .. }) = self {
            (*first, *last) = (first.substituted(with), last.substituted(with));
        }
        if let Node::Bind { value, .. } = self {
            *value = value.substituted(with);
        }
        let (values, children) = self.parts_mut();
        for value in values {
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
