//! Sums products of bytes with the instruction that multiplies pairs of 16-bit integers and adds them.
//!
//! gcc widens each product to 32 bits, which takes twice as many instructions. Quantised matrix-vector products are such sums.

use scopc_codegen::{
    Atom, Condition, Definition, Element, For, Int, Node, Pace, Relation, Shared, Ty, Value, VectorOp,
    VectorTypes,
};
use scopc_frontend::{BinaryOp, Scalar};
use scopc_sched::Run;

use crate::maths::INLINE;
use crate::pass::Context;
use crate::product::{MULTIPLY, VECTOR_BYTES};
use crate::sweep::step;

/// The most bytes of a vector. Groups of quantised numbers are often no longer.
const BYTES: i128 = 32;

const WORD: Scalar = Scalar::UnsignedInt;

/// Every other byte of a vector, as a `type` that is widened to 16 bits: the even ones with a `shift` of 8, and the odd ones with 0.
static WIDEN: Shared = Shared {
    stem: "scopc_widen",
    lines: |name| {
        let vector = |element| format!("{element} __attribute__((__vector_size__(sizeof(x))))");
        let wider = "__typeof__(__builtin_choose_expr((type)-1 < 1, (short)0, (unsigned short)0))";
        let [own, bits] = [wider, "unsigned short"].map(vector);
        vec![format!("#define {name}(x, type, shift) (({own})(({bits})(x) << shift) >> 8)")]
    },
};

/// The sum of the 4 or 8 lanes of a vector.
static TOTAL: Shared = Shared {
    stem: "scopc_total",
    lines: |name| {
        let lines = [
            format!("#ifndef {name}"),
            format!("#define {name} {name}"),
            format!("{INLINE} unsigned {name}(const void *scopc_lanes, int scopc_count) {{"),
            "  typedef unsigned scopc_words __attribute__((__vector_size__(16), __aligned__(1), __may_alias__));".into(),
            "  typedef __UINT64_TYPE__ scopc_halves __attribute__((__vector_size__(16)));".into(),
            "  scopc_words scopc_sum = *(const scopc_words *)scopc_lanes;".into(),
            "  if (scopc_count > 4) scopc_sum += ((const scopc_words *)scopc_lanes)[1];".into(),
            "  scopc_sum += (scopc_words)((scopc_halves)scopc_sum >> 32);".into(),
            "  return scopc_sum[0] + scopc_sum[2];".into(),
            "}".into(),
            "#endif".into(),
        ];
        lines.into()
    },
};

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    for node in nodes.iter_mut().filter(|_| context.adds_pairs) {
        node.replace_loops(&|inner| in_pairs(context, inner));
    }
}

/// `value` without the casts to 32 bits around it.
fn uncast(value: &Value) -> &Value {
    match value {
        Value::Cast(ty, inner) if matches!(ty.scalar(), Some(Scalar::Int | WORD)) => uncast(inner),
        _ => value,
    }
}

/// The accumulator and the factors, each with its type, if `node` adds a product of two bytes.
fn term<'a>(
    context: &Context,
    inner: &For,
    node: &'a Node,
) -> Option<(&'a Value, [(&'a Element, Scalar); 2])> {
    let Node::Do(Value::Assign(Some(BinaryOp::Add), sum, term)) = node else { return None };
    let Value::Binary(BinaryOp::Mul, a, b) = uncast(term) else { return None };
    let factor = |value: &'a Value| {
        let Value::Element(element) = uncast(value) else { return None };
        let ty = context.scop.region.variable(element.variable).element.scalar()?;
        let is_byte = ty.size() == 1 && ty != Scalar::Bool && step(element, inner.counter) == Some(true);
        is_byte.then_some((element, ty))
    };
    let stands = match &**sum {
        Value::Element(element) => step(element, inner.counter).is_none(),
        other => matches!(other, Value::Temporary(_)),
    };
    stands.then_some((sum, [factor(a)?, factor(b)?]))
}

fn in_pairs(context: &Context, inner: &For) -> Option<Node> {
    let Context { scop, ids, .. } = context;
    let (For { run: Run::SimdReduction, step: 1, .. }, [Node::Instance(instance)]) = (inner, &inner.body[..])
    else {
        return None;
    };
    let accumulator = scop.region.variable(scop.statement(instance.statement).reduction?.accumulator);
    let terms = instance.body.iter().map(|node| term(context, inner, node)).collect::<Option<Vec<_>>>()?;
    let is_short = inner.first.most_below(&inner.last).is_some_and(|distance| distance + 1 < BYTES);
    if accumulator.element.scalar() != Some(WORD) || is_short {
        return None;
    }

    let (lanes, word) = (ids.temporary(), ids.counter());
    let vector = |op| Value::Vector(WORD, op);
    let [mut before, mut body, mut after] = [const { Vec::new() }; 3];
    for (sum, factors) in terms {
        let own = ids.temporary();
        before
            .push(Definition::temporary(own, "sums", Ty::Vector(WORD), Some(vector(VectorOp::Zero))).node());
        for shift in [8, 0] {
            let halves = factors.map(|(element, ty)| {
                let ty = Value::Symbol(ty.name().into());
                let bytes = vector(VectorOp::At(Value::Element(element.clone()).into()));
                vector(VectorOp::Apply(&WIDEN, vec![bytes, ty, Value::int(shift)]))
            });
            let products = vector(VectorOp::Apply(&MULTIPLY, halves.into()));
            body.push(Node::assign(
                Value::Temporary(own),
                Value::binary(BinaryOp::Add, Value::Temporary(own), products),
            ));
        }
        let total = Value::Apply(
            Value::Shared(&TOTAL).into(),
            vec![Value::Address(Value::Temporary(own).into()), Value::Temporary(lanes)],
        );
        after.push(Node::update(sum.clone(), Some(BinaryOp::Add), total));
    }
    let length = inner.last.clone() - inner.first.clone() + 1;
    let words = Int::from(Atom::Quotient(length.clone(), BYTES)) * (BYTES / 4);
    let body = Node::at(&body, inner.counter, &(inner.first.clone() + word.int() * 4));
    let whole = For { pace: Pace::Lanes(lanes), ..For::new(word, "word", 0.into(), words.clone() - 1, body) };
    let is_narrower = Value::binary(BinaryOp::Lt, Value::Shared(&VECTOR_BYTES), Value::int(BYTES));
    let count =
        Value::Conditional(is_narrower.into(), Value::int(BYTES / 8).into(), Value::int(BYTES / 4).into());
    let types = vec![
        Node::Origin(instance.statement),
        Definition::temporary(lanes, "lanes", Ty::Constant, Some(count)).node(),
        Node::Vectors(VectorTypes { lanes, elements: vec![WORD] }),
    ];
    let is_long = Condition::compare(length, Relation::AtLeast, BYTES.into());
    let mut nodes =
        Node::guarded(is_long, [types, before, vec![Node::For(whole)], after].concat(), Vec::new());
    let rest = For { first: inner.first.clone() + words * 4, ..inner.clone() };
    nodes.extend((rest.runs() != Condition::Always(false)).then_some(Node::For(rest)));
    Some(Node::Block(nodes))
}
