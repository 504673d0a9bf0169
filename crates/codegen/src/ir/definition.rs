//! Declarations in the new code, and their types.

use scopc_frontend::{Scalar, Type, VarId};

use super::{Int, Node, TempId, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// One that the source could have.
    Source(Type),
    /// Of the [`VectorTypes`] in scope.
    Vector(Scalar),
    Pointer(Box<Ty>),
    /// A pointer to memory that nothing else reaches.
    Restricted(Box<Ty>),
    Array(Box<Ty>, Int),
    /// That of the value, which stays as it is.
    Inferred,
    /// An integer constant, which lengths in types can use.
    Constant,
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty::Source(scalar.into())
    }
}

impl Ty {
    /// An array of this type, with the outermost of `lengths` first.
    pub fn array(
        self,
        lengths: impl IntoIterator<Item = impl Into<Int>, IntoIter: DoubleEndedIterator>,
    ) -> Ty {
        lengths.into_iter().rfold(self, |element, length| Ty::Array(element.into(), length.into()))
    }
}

#[derive(Clone, Debug)]
pub enum Name {
    /// With what to name it after.
    Temporary(TempId, String),
    /// A variable that a pass has added.
    Variable(VarId),
}

/// It holds up to the end of the enclosing list.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Name,
    pub ty: Ty,
    pub value: Option<Value>,
    /// Whether it is a table of constants, which is not filled anew each time.
    pub is_static: bool,
    /// Whether it starts a cache line.
    pub is_aligned: bool,
    pub may_be_unused: bool,
}

impl Definition {
    pub fn new(name: Name, ty: impl Into<Ty>, value: Option<Value>) -> Definition {
        Definition { name, ty: ty.into(), value, is_static: false, is_aligned: false, may_be_unused: false }
    }

    pub fn temporary(
        id: TempId,
        stem: impl Into<String>,
        ty: impl Into<Ty>,
        value: Option<Value>,
    ) -> Definition {
        Definition::new(Name::Temporary(id, stem.into()), ty, value)
    }

    pub fn node(self) -> Node {
        Node::Define(self.into())
    }
}

/// Declares a vector type for each of some scalar types, up to the end of the enclosing list. They may lie at any address,
/// and alias their elements.
#[derive(Clone, Debug)]
pub struct VectorTypes {
    /// A [`Ty::Constant`].
    pub lanes: TempId,
    pub elements: Vec<Scalar>,
}
