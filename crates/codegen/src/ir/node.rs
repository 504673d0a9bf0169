//! The statements of the IR.

use scopc_frontend::{BinaryOp, VarId};
use scopc_sched::Run;
use scopc_scop::StmtId;

use super::{Atom, Condition, CounterId, Definition, Int, Pragma, Substitution, TempId, Value, VectorTypes};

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
    /// Gives a counter its first value, up to the end of the enclosing list.
    Bind {
        counter: CounterId,
        stem: String,
        value: Int,
    },
    Define(Box<Definition>),
    /// Declares a variable of one statement or one kernel, with the value of each of its variable lengths.
    Declare(VarId, Vec<Value>),
    Vectors(VectorTypes),
    Copy(Copy),
    Do(Value),
    Block(Vec<Node>),
    While(While),
    Jump(Jump),
    /// Each thread of a GPU's block waits here for the others.
    Barrier,
    /// One that belongs to no loop.
    Pragma(Box<Pragma>),
    /// The C compiler moves no loop across it. It costs no instruction.
    Fence,
    /// Tells the C compiler to take this array for filled, where it cannot see that and would warn.
    Filled(TempId),
    /// Makes the C compiler forget how this pointer was computed.
    Hidden(TempId),
    /// Parts the update of a running sum from its uses, which follow it if it `is_inclusive`.
    Scan {
        total: TempId,
        is_inclusive: bool,
    },
    /// One line on what the next nodes are for.
    Comment(&'static str),
}

/// In a [`While`].
#[derive(Clone, Copy, Debug)]
pub enum Jump {
    Break,
    Continue,
}

impl Jump {
    pub fn keyword(self) -> &'static str {
        match self {
            Jump::Break => "break",
            Jump::Continue => "continue",
        }
    }
}

/// A loop inside a statement: `for (; condition; step)`, or `do ... while` unless it `tests_first`.
#[derive(Clone, Debug)]
pub struct While {
    pub condition: Option<Value>,
    pub step: Option<Value>,
    pub body: Vec<Node>,
    pub tests_first: bool,
    /// What follows `#pragma` on the first line of its body.
    pub pragma: Option<String>,
}

#[derive(Clone, Debug)]
pub struct For {
    /// The pieces into which one loop of a schedule has been cut share it.
    pub counter: CounterId,
    /// What to name the counter after.
    pub stem: String,
    pub first: Int,
    /// The loop runs while the counter is at most this.
    pub last: Int,
    pub step: i128,
    pub pace: Pace,
    pub run: Run,
    pub pragma: Option<Box<Pragma>>,
    pub body: Vec<Node>,
}

/// Which of its steps a loop takes.
#[derive(Clone, Debug)]
pub enum Pace {
    Each,
    /// One for each vector with this many lanes.
    Lanes(TempId),
    /// The steps are dealt out in turn, as to the blocks of a GPU. Both are names: of the number of this share, and of shares.
    Dealt {
        share: String,
        shares: String,
    },
}

/// One instance of a statement, and what is known about the loops around it. The facts hold for a
/// nest of loops that has no other statement in it.
#[derive(Clone, Debug)]
pub struct Instance {
    pub statement: StmtId,
    /// Whether it may touch any memory, and must run on the thread that reached the region.
    pub is_opaque: bool,
    pub body: Vec<Node>,
    /// The loops that may be unrolled and jammed, with their factors.
    pub jam: Vec<(CounterId, i128)>,
    /// The loops within which no other instance reaches the written element through different subscripts. There are none
    /// unless the statement has one write, which it makes last.
    pub unaliased_in: Vec<CounterId>,
}

/// Moves elements between arrays and their promoted copies.
#[derive(Clone, Debug)]
pub struct Copy {
    pub direction: Direction,
    /// Each is a temporary or a variable.
    pub locals: Vec<Value>,
    pub body: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// To the local copies.
    In,
    Out,
}

impl For {
    /// One that takes each value in order.
    pub fn new(counter: CounterId, stem: impl Into<String>, first: Int, last: Int, body: Vec<Node>) -> For {
        let stem = stem.into();
        For { counter, stem, first, last, step: 1, pace: Pace::Each, run: Run::InOrder, pragma: None, body }
    }

    /// This loop around another body.
    pub fn around(&self, body: Vec<Node>) -> For {
        For {
            stem: self.stem.clone(),
            first: self.first.clone(),
            last: self.last.clone(),
            pace: self.pace.clone(),
            pragma: self.pragma.clone(),
            body,
            ..*self
        }
    }

    /// A loop that takes `factor` steps at a time, around `group`, and one around `single` for the steps that are left.
    pub fn in_groups(&self, factor: i128, group: Vec<Node>, single: impl FnOnce() -> Vec<Node>) -> Vec<Node> {
        let (first, last, step) = (self.first.clone(), self.last.clone(), self.step);
        let groups =
            For { last: last.clone() - (factor - 1) * step, step: factor * step, ..self.around(group) };
        // In an empty loop the quotient rounds up, so that `rest` is past `last` as well.
        let count = Int::from(Atom::Quotient(last.clone() - first.clone() + step, factor * step));
        let rest = first + count * (factor * step);
        let has_rest = (last - rest.clone()).as_constant().is_none_or(|left| left >= 0);
        let rest = has_rest.then(|| For { first: rest, ..self.around(single()) });
        [groups].into_iter().chain(rest).map(Node::For).collect()
    }

    /// Whether it has an iteration.
    pub fn runs(&self) -> Condition {
        Condition::compare(self.first.clone(), super::Relation::AtMost, self.last.clone())
    }

    /// Those in its body, at any depth.
    pub fn instances(&self) -> Vec<&Instance> {
        let mut found = Vec::new();
        for node in &self.body {
            node.each(&mut |node| {
                found.extend(if let Node::Instance(instance) = node { Some(instance) } else { None })
            });
        }
        found
    }

    /// The variables that its body writes, as far as the passes follow them.
    pub fn written(&self) -> Vec<VarId> {
        let mut found = Vec::new();
        for node in &self.body {
            node.walk(&mut |value| found.extend(value.target().and_then(Value::owner)));
        }
        found
    }
}

/// The own expressions of `$node` and the nodes directly below it, borrowed as it is.
macro_rules! parts {
    ($node:expr, $definition:ident => $value:expr) => {
        match $node {
            Node::For(For { body, .. })
            | Node::Instance(Instance { body, .. })
            | Node::Copy(Copy { body, .. })
            | Node::Block(body) => (Vec::new(), Vec::from_iter(body)),
            Node::If { condition, then, otherwise } => {
                (vec![condition], then.into_iter().chain(otherwise).collect())
            }
            Node::Define($definition) => (Vec::from_iter($value), Vec::new()),
            Node::Do(value) => (vec![value], Vec::new()),
            Node::Declare(_, lengths) => (Vec::from_iter(lengths), Vec::new()),
            Node::While(While { condition, step, body, .. }) => {
                (condition.into_iter().chain(step).collect(), Vec::from_iter(body))
            }
            Node::Jump(_)
            | Node::Origin(_)
            | Node::Bind { .. }
            | Node::Vectors(_)
            | Node::Barrier
            | Node::Pragma(_)
            | Node::Fence
            | Node::Filled(_)
            | Node::Hidden(_)
            | Node::Scan { .. }
            | Node::Comment(_) => Default::default(),
        }
    };
}

impl Node {
    pub fn assign(place: Value, value: Value) -> Node {
        Node::update(place, None, value)
    }

    pub fn update(place: Value, op: Option<BinaryOp>, value: Value) -> Node {
        Node::Do(Value::Assign(op, place.into(), value.into()))
    }

    /// The place and its new value, if it is an assignment.
    pub fn assignment(&self) -> Option<(Value, Value)> {
        let Node::Do(Value::Assign(op, place, value)) = self else { return None };
        let (place, value) = ((**place).clone(), (**value).clone());
        Some((place.clone(), op.map_or(value.clone(), |op| Value::binary(op, place, value))))
    }

    /// `body`, where `condition` holds.
    pub fn guarded(condition: Condition, body: Vec<Node>, otherwise: Vec<Node>) -> Vec<Node> {
        match condition {
            Condition::Always(true) => body,
            Condition::Always(false) => otherwise,
            _ => vec![Node::If { condition: Value::Test(condition), then: body, otherwise }],
        }
    }

    /// A [`Node::Copy`], unless `body` is empty.
    pub fn copy(direction: Direction, locals: Vec<Value>, body: Vec<Node>) -> Vec<Node> {
        if body.is_empty() { body } else { vec![Node::Copy(Copy { direction, locals, body })] }
    }

    /// The node's own expressions, and the nodes directly below it.
    pub fn parts(&self) -> (Vec<&Value>, Vec<&Node>) {
        parts!(self, definition => &definition.value)
    }

    pub fn parts_mut(&mut self) -> (Vec<&mut Value>, Vec<&mut Node>) {
        parts!(self, definition => &mut definition.value)
    }

    /// Visits this node, and then those below it.
    pub fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a Node)) {
        visit(self);
        self.parts().1.into_iter().for_each(|child| child.each(visit));
    }

    /// As [`Node::each`], for changes. It goes on into what `visit` leaves.
    pub fn each_mut(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        visit(self);
        self.parts_mut().1.into_iter().for_each(|child| child.each_mut(visit));
    }

    /// Puts what `change` gives in place of each loop at or below this node. It does not look into a replacement.
    pub fn replace_loops(&mut self, change: &dyn Fn(&For) -> Option<Node>) {
        match self {
            Node::For(inner) if let Some(new) = change(inner) => *self = new,
            _ => self.parts_mut().1.into_iter().for_each(|child| child.replace_loops(change)),
        }
    }

    pub fn has_loop(&self) -> bool {
        matches!(self, Node::For(_) | Node::While(_)) || self.parts().1.into_iter().any(Node::has_loop)
    }

    /// Visits every value at or below this node, each after its operands.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        let (values, children) = self.parts();
        values.into_iter().for_each(|value| value.walk(visit));
        children.into_iter().for_each(|child| child.walk(visit));
    }

    /// As [`Node::walk`], for changes.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        let (values, children) = self.parts_mut();
        values.into_iter().for_each(|value| value.rewrite(visit));
        children.into_iter().for_each(|child| child.rewrite(visit));
    }

    /// Puts `new` in place of each value at or below this node that equals `old`.
    pub fn replace(&mut self, old: &Value, new: &Value) {
        self.rewrite(&mut |value| {
            if value == old {
                *value = new.clone();
            }
        });
    }

    /// Visits the counters and parameters that this node uses itself.
    pub(crate) fn own_atoms(&self, visit: &mut dyn FnMut(&Atom)) {
        match self {
            Node::For(For { first, last, .. }) => [first, last].into_iter().for_each(|end| end.atoms(visit)),
            Node::Bind { value, .. } => value.atoms(visit),
            _ => {}
        }
        for value in self.parts().0 {
            value.walk(&mut |value| match value {
                Value::Int(int) => int.atoms(visit),
                Value::Test(test) => test.atoms(visit),
                _ => {}
            });
        }
    }

    /// The same at or below this node.
    pub fn atoms(&self, visit: &mut dyn FnMut(&Atom)) {
        self.each(&mut |node| node.own_atoms(visit));
    }

    pub fn substituted(nodes: &[Node], with: Substitution) -> Vec<Node> {
        let mut nodes = nodes.to_vec();
        let mut substitute = |node: &mut Node| {
            match node {
                Node::For(For { first, last, .. }) => {
                    *first = first.substituted(with);
                    *last = last.substituted(with);
                }
                Node::Bind { value, .. } => *value = value.substituted(with),
                _ => {}
            }
            node.parts_mut().0.into_iter().for_each(|value| value.substitute(with));
        };
        nodes.iter_mut().for_each(|node| node.each_mut(&mut substitute));
        nodes
    }

    /// `nodes` with `value` in place of `counter`.
    pub fn at(nodes: &[Node], counter: CounterId, value: &Int) -> Vec<Node> {
        Node::substituted(nodes, &|atom| (*atom == Atom::Counter(counter)).then(|| value.clone()))
    }
}
