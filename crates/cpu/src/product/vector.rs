//! The terms of a product in the vector types of gcc and clang.

use std::cell::RefCell;
use std::collections::BTreeSet;

use scopc_codegen::{Node, Printer, Value};
use scopc_frontend::{BinaryOp, Scalar, UnaryOp};
use scopc_sched::product::{Kind, Product, Term, mask_type};

/// The numbers of the temporaries that name types start here.
const TYPES: usize = 10_000;

/// Those of the constants for the bytes of the widest vectors that the code is built for, and for the lanes that it uses.
pub const WIDTH: usize = TYPES - 1;
pub const LANES: usize = TYPES - 2;

/// Defines [`WIDTH`]. gcc takes wider vectors apart through memory, which is slower than plain loops.
pub fn declare_width(printer: &mut Printer) {
    let name = printer.definition(WIDTH, "vector_bytes", "@", &[]);
    for (directive, bytes) in [("#if defined __AVX512F__", 64), ("#elif defined __AVX__", 32), ("#else", 16)]
    {
        printer.line(directive);
        printer.line(format!("enum {{ {name} = {bytes} }};"));
    }
    printer.line("#endif");
}

pub struct Vectors {
    /// The most lanes, and the bytes of the widest element.
    lanes: i64,
    widest: i64,
    used: RefCell<BTreeSet<Scalar>>,
}

/// The type in which arithmetic on `ty` wraps around. Lanes with no instance may overflow.
fn wrapping(ty: Scalar) -> Scalar {
    match ty {
        _ if !ty.is_integer() || ty.is_unsigned() => ty,
        _ => [Scalar::UnsignedChar, Scalar::UnsignedShort, Scalar::UnsignedInt, Scalar::UnsignedLong]
            [ty.size().ilog2() as usize],
    }
}

pub fn binary(op: BinaryOp, a: Value, b: Value) -> Value {
    Value::Binary(op, a.into(), b.into())
}

impl Vectors {
    pub fn new(product: &Product) -> Vectors {
        Vectors { lanes: product.lanes, widest: product.formula.widest(), used: RefCell::default() }
    }

    pub fn ty(&self, element: Scalar) -> Value {
        self.used.borrow_mut().insert(element);
        Value::Temporary(TYPES + element as usize)
    }

    /// Those of the types that have been used. They may lie at any address, and alias their elements.
    pub fn definitions(&self) -> Vec<Node> {
        let each = |ty: &Scalar| Node::Define {
            temporary: TYPES + *ty as usize,
            stem: format!("{}_vector", ty.name().replace(' ', "_")),
            form: format!(
                "typedef {} @ __attribute__((__vector_size__($ * {}), __aligned__(1), __may_alias__, __unused__))",
                ty.name(),
                ty.size()
            ),
            parts: vec![Value::Temporary(LANES)],
        };
        let Vectors { lanes, widest, .. } = self;
        let form = format!("enum {{ @ = $ < {} ? $ / {widest} : {lanes} }}", lanes * widest);
        let lanes = Node::Define {
            temporary: LANES,
            stem: "lanes".into(),
            form,
            parts: vec![Value::Temporary(WIDTH); 2],
        };
        [lanes].into_iter().chain(self.used.borrow().iter().map(each)).collect()
    }

    /// The vector that starts at `element`.
    pub fn at(&self, ty: Scalar, element: Value) -> Value {
        Value::Form("*($ *)&$", vec![self.ty(ty), element])
    }

    fn zero(&self, ty: Scalar) -> Value {
        Value::Form("($){0}", vec![self.ty(ty)])
    }

    /// `value` in each lane. Adding zero would lose the sign of `-0.0`.
    pub fn spread(&self, ty: Scalar, value: Value) -> Value {
        binary(BinaryOp::Sub, value, self.zero(ty))
    }

    /// The same bits as another type.
    fn bits(&self, from: Scalar, to: Scalar, value: Value) -> Value {
        if from == to { value } else { Value::Form("($)$", vec![self.ty(to), value]) }
    }

    /// `leaf` gives the accumulator for `None`, and the operands.
    pub fn value(&self, term: &Term, leaf: &dyn Fn(Option<usize>) -> Value) -> Value {
        let ty = term.ty;
        let of = |operand: &Term, to| self.bits(operand.ty, to, self.value(operand, leaf));
        match &term.kind {
            Kind::Accumulator => leaf(None),
            Kind::Operand(at) => leaf(Some(*at)),
            Kind::Zero => self.zero(ty),
            Kind::Convert(a) => Value::Call("__builtin_convertvector".into(), vec![of(a, a.ty), self.ty(ty)]),
            Kind::Unary(op, a) => self.bits(wrapping(ty), ty, Value::Unary(*op, of(a, wrapping(ty)).into())),
            Kind::Binary(op, a, b) if op.is_comparison() => {
                Value::Form("($)$", vec![self.ty(ty), binary(*op, of(a, a.ty), of(b, a.ty))])
            }
            Kind::Binary(op, a, b) => {
                self.bits(wrapping(ty), ty, binary(*op, of(a, wrapping(ty)), of(b, wrapping(ty))))
            }
            Kind::Select(mask, a, b) => self.select(ty, of(mask, mask.ty), of(a, ty), of(b, ty)),
            Kind::Magnitude(a) => {
                let (whole, most) = (mask_type(ty), mask_type(ty).range().end().to_string());
                self.bits(whole, ty, binary(BinaryOp::BitAnd, of(a, whole), Value::Literal(most)))
            }
        }
    }

    /// C has no `?:` for vectors.
    pub fn select(&self, ty: Scalar, mask: Value, then: Value, otherwise: Value) -> Value {
        let whole = mask_type(ty);
        let masked = |mask, value| binary(BinaryOp::BitAnd, mask, self.bits(ty, whole, value));
        let inverse = Value::Unary(UnaryOp::Complement, mask.clone().into());
        self.bits(whole, ty, binary(BinaryOp::BitOr, masked(mask, then), masked(inverse, otherwise)))
    }
}
