//! The expressions of the IR.

use scopc_frontend::{BinaryOp, Scalar, Type, UnaryOp, VarId};

use super::{Atom, Condition, CounterId, Int, Shared, Substitution, TempId};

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
    /// A variable that no pass follows: it is local to its statement, or the statement is opaque.
    Variable(VarId),
    Temporary(TempId),
    /// A name that a device's compiler, its header or the enclosing function declares.
    Symbol(String),
    Shared(&'static Shared),
    Member(Box<Value>, String),
    Index(Box<Value>, Box<Value>),
    Address(Box<Value>),
    SizeOf(Box<Value>),
    Int(Int),
    Test(Condition),
    Literal(String),
    Unary(UnaryOp, Box<Value>),
    Binary(BinaryOp, Box<Value>, Box<Value>),
    Assign(Option<BinaryOp>, Box<Value>, Box<Value>),
    Conditional(Box<Value>, Box<Value>, Box<Value>),
    /// Of the function with this name.
    Call(String, Vec<Value>),
    /// Of a pointer to a function, or of a macro.
    Apply(Box<Value>, Vec<Value>),
    Cast(Type, Box<Value>),
    /// A list in braces.
    List(Vec<Value>),
    /// A vector of this element type.
    Vector(Scalar, VectorOp),
}

#[derive(Clone, Debug, PartialEq)]
pub enum VectorOp {
    Zero,
    /// One value for each lane.
    Lanes(Vec<Value>),
    /// The elements in memory from this one on. It can be assigned to.
    At(Box<Value>),
    /// The bits of another vector.
    Bits(Box<Value>),
    /// Each element of another vector, converted.
    Convert(Box<Value>),
    /// A macro that gives a vector of this type.
    Apply(&'static Shared, Vec<Value>),
}

/// The operands of `$value`, borrowed as it is.
macro_rules! operands {
    ($value:expr) => {
        match $value {
            Value::Variable(_)
            | Value::Temporary(_)
            | Value::Symbol(_)
            | Value::Shared(_)
            | Value::Int(_)
            | Value::Test(_)
            | Value::Literal(_)
            | Value::Vector(_, VectorOp::Zero) => Vec::new(),
            Value::Element(Element { subscripts: all, .. })
            | Value::Call(_, all)
            | Value::List(all)
            | Value::Vector(_, VectorOp::Lanes(all) | VectorOp::Apply(_, all)) => all.into_iter().collect(),
            Value::Unary(_, a)
            | Value::Cast(_, a)
            | Value::Member(a, _)
            | Value::Address(a)
            | Value::SizeOf(a)
            | Value::Vector(_, VectorOp::At(a) | VectorOp::Bits(a) | VectorOp::Convert(a)) => vec![a],
            Value::Binary(_, a, b) | Value::Assign(_, a, b) | Value::Index(a, b) => vec![a, b],
            Value::Conditional(a, b, c) => vec![a, b, c],
            Value::Apply(..) => unreachable!("its operands are of two kinds"),
        }
    };
}

impl Value {
    pub fn int(int: impl Into<Int>) -> Value {
        Value::Int(int.into())
    }

    pub fn binary(op: BinaryOp, a: Value, b: Value) -> Value {
        Value::Binary(op, a.into(), b.into())
    }

    pub fn cast(self, ty: impl Into<Type>) -> Value {
        Value::Cast(ty.into(), self.into())
    }

    /// A vector with `value` in each lane. Adding zero would lose the sign of `-0.0`.
    pub fn spread(ty: Scalar, value: Value) -> Value {
        Value::binary(BinaryOp::Sub, value, Value::Vector(ty, VectorOp::Zero))
    }

    pub fn index(self, at: Int) -> Value {
        Value::Index(self.into(), Value::Int(at).into())
    }

    pub fn operands(&self) -> Vec<&Value> {
        match self {
            Value::Apply(callee, arguments) => [&**callee].into_iter().chain(arguments).collect(),
            other => operands!(other),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Value::Apply(callee, arguments) => [&mut **callee].into_iter().chain(arguments).collect(),
            other => operands!(other),
        }
    }

    /// Whether it evaluates its first operand always, and the others only sometimes.
    pub fn branches(&self) -> bool {
        matches!(self, Value::Conditional(..) | Value::Binary(BinaryOp::And | BinaryOp::Or, ..))
    }

    /// Whether this subscript may change with `counter`. One that is not affine may.
    pub fn moves_with(&self, counter: super::CounterId) -> bool {
        !matches!(self, Value::Int(int) if !int.mentions(counter))
    }

    pub fn mentions(&self, counter: super::CounterId) -> bool {
        let mut found = false;
        super::Node::Do(self.clone()).atoms(&mut |atom| found |= *atom == super::Atom::Counter(counter));
        found
    }

    /// Visits the operands, and then this value.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Value)) {
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
        visit(self);
    }

    /// As [`Value::walk`], for changes.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        for operand in self.operands_mut() {
            operand.rewrite(visit);
        }
        visit(self);
    }

    pub(super) fn substitute(&mut self, with: Substitution) {
        self.rewrite(&mut |value| match value {
            Value::Int(int) => *int = int.substituted(with),
            Value::Test(test) => *test = test.substituted(with),
            _ => {}
        });
    }

    pub fn substituted(mut self, with: Substitution) -> Value {
        self.substitute(with);
        self
    }

    /// With `value` in place of `counter`.
    pub fn at(self, counter: CounterId, value: &Int) -> Value {
        self.substituted(&|atom| (*atom == Atom::Counter(counter)).then(|| value.clone()))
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
}
