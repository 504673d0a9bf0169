//! The terms of a product in the vector types of gcc and clang.

use std::cell::RefCell;
use std::collections::BTreeSet;

use scopc_codegen::{Definition, Ids, Node, Shared, TempId, Ty, Value, VectorOp, VectorTypes};
use scopc_frontend::{BinaryOp, Scalar, UnaryOp};
use scopc_sched::product::{Kind, Product, Term, mask_type};

use super::instruction::{HELD, MULTIPLY, extreme};

/// The bytes of the widest vectors that the code is built for. gcc takes wider ones apart through memory, which is slower
/// than plain loops.
pub static VECTOR_BYTES: Shared = Shared {
    stem: "scopc_vector_bytes",
    lines: |name| {
        let cases = [("#if defined __AVX512F__", 64), ("#elif defined __AVX__", 32), ("#else", 16)];
        let lines =
            cases.into_iter().flat_map(|(test, bytes)| [test.into(), format!("#define {name} {bytes}")]);
        lines.chain(["#endif".into()]).collect()
    },
};

/// The bytes of the narrowest vectors that have instructions of their own.
pub const NARROWEST: i128 = 16;

pub struct Vectors {
    /// The constant for the lanes that the build has.
    pub lanes: TempId,
    /// The most lanes, and the bytes of the widest element.
    most: i128,
    widest: i128,
    used: RefCell<BTreeSet<Scalar>>,
    /// Whether each lane of an operand holds two.
    has_pairs: bool,
    /// Whether the vectors may be wider than those that the file is built for.
    is_wide: bool,
}

/// The type in which arithmetic on `ty` wraps around. Lanes with no instance may overflow.
fn wrapping(ty: Scalar) -> Scalar {
    match ty {
        _ if !ty.is_integer() || ty.is_unsigned() => ty,
        _ => [Scalar::UnsignedChar, Scalar::UnsignedShort, Scalar::UnsignedInt, Scalar::UnsignedLong]
            [ty.size().ilog2() as usize],
    }
}

impl Vectors {
    pub fn new(product: &Product, ids: &Ids, has_pairs: bool) -> Vectors {
        let widest = product.formula.widest().into();
        Vectors {
            lanes: ids.temporary(),
            most: product.lanes.into(),
            widest,
            used: RefCell::default(),
            has_pairs,
            is_wide: product.is_wide,
        }
    }

    pub fn ty(&self, element: Scalar) -> Ty {
        self.used.borrow_mut().insert(element);
        Ty::Vector(element)
    }

    pub fn op(&self, element: Scalar, op: VectorOp) -> Value {
        self.used.borrow_mut().insert(element);
        Value::Vector(element, op)
    }

    /// Those of the types that have been used, for a build whose vectors have so many `bytes`.
    pub fn definitions(&self, bytes: Value) -> Vec<Node> {
        let is_narrower = Value::binary(BinaryOp::Lt, bytes.clone(), Value::int(self.most * self.widest));
        let fewer = Value::binary(BinaryOp::Div, bytes, Value::int(self.widest));
        let lanes = Value::Conditional(is_narrower.into(), fewer.into(), Value::int(self.most).into());
        vec![
            Definition::temporary(self.lanes, "lanes", Ty::Constant, Some(lanes)).node(),
            Node::Vectors(VectorTypes {
                lanes: self.lanes,
                elements: self.used.borrow().iter().copied().collect(),
            }),
        ]
    }

    /// The vector that starts at `element`.
    pub fn at(&self, ty: Scalar, element: Value) -> Value {
        self.op(ty, VectorOp::At(element.into()))
    }

    fn zero(&self, ty: Scalar) -> Value {
        self.op(ty, VectorOp::Zero)
    }

    /// As [`Value::spread`].
    pub fn spread(&self, ty: Scalar, value: Value) -> Value {
        self.used.borrow_mut().insert(ty);
        Value::spread(ty, value)
    }

    /// Whether a vector of `ty` fills a register, whatever the code is built for.
    fn is_whole(&self, ty: Scalar) -> bool {
        i128::from(ty.size()) == self.widest && self.most * self.widest >= NARROWEST
    }

    /// `vector`, which is then not loaded again.
    pub fn held(&self, ty: Scalar, vector: Value) -> Value {
        if self.is_whole(ty) { self.op(ty, VectorOp::Apply(&HELD, vec![vector])) } else { vector }
    }

    /// The same bits as another type.
    fn bits(&self, from: Scalar, to: Scalar, value: Value) -> Value {
        if from == to { value } else { self.op(to, VectorOp::Bits(value.into())) }
    }

    /// `leaf` gives the accumulator for `None`, and the operands.
    pub fn value(&self, term: &Term, leaf: &dyn Fn(Option<usize>) -> Value) -> Value {
        let ty = term.ty;
        let of = |operand: &Term, to| self.bits(operand.ty, to, self.value(operand, leaf));
        match &term.kind {
            Kind::Accumulator => leaf(None),
            Kind::Operand(at) => leaf(Some(*at)),
            Kind::Zero => self.zero(ty),
            Kind::Convert(a) => self.op(ty, VectorOp::Convert(of(a, a.ty).into())),
            Kind::Unary(op, a) => self.bits(wrapping(ty), ty, Value::Unary(*op, of(a, wrapping(ty)).into())),
            Kind::Binary(op, a, b) if op.is_comparison() => {
                self.op(ty, VectorOp::Bits(Value::binary(*op, of(a, a.ty), of(b, a.ty)).into()))
            }
            Kind::Binary(BinaryOp::Mul, a, b) if self.has_pairs => {
                let factors = Vec::from([a, b].map(|factor| of(factor, wrapping(ty))));
                self.bits(wrapping(ty), ty, self.op(wrapping(ty), VectorOp::Apply(&MULTIPLY, factors)))
            }
            Kind::Binary(op, a, b) => {
                self.bits(wrapping(ty), ty, Value::binary(*op, of(a, wrapping(ty)), of(b, wrapping(ty))))
            }
            Kind::Extreme(op, a, b) => match extreme(ty, *op == BinaryOp::Lt) {
                Some(function) if !self.is_wide && self.is_whole(ty) => {
                    self.op(ty, VectorOp::Apply(function, vec![of(a, ty), of(b, ty)]))
                }
                _ => {
                    let test = Value::binary(*op, of(a, ty), of(b, ty));
                    self.select(ty, self.op(mask_type(ty), VectorOp::Bits(test.into())), of(a, ty), of(b, ty))
                }
            },
            Kind::Select(mask, a, b) => self.select(ty, of(mask, mask.ty), of(a, ty), of(b, ty)),
            Kind::Magnitude(a) => {
                let whole = mask_type(ty);
                let most = mask_type(ty).range().end().to_string();
                self.bits(whole, ty, Value::binary(BinaryOp::BitAnd, of(a, whole), Value::Literal(most)))
            }
        }
    }

    /// C has no `?:` for vectors.
    pub fn select(&self, ty: Scalar, mask: Value, then: Value, otherwise: Value) -> Value {
        let whole = mask_type(ty);
        let masked = |mask, value| Value::binary(BinaryOp::BitAnd, mask, self.bits(ty, whole, value));
        let inverse = Value::Unary(UnaryOp::Complement, mask.clone().into());
        self.bits(whole, ty, Value::binary(BinaryOp::BitOr, masked(mask, then), masked(inverse, otherwise)))
    }
}
