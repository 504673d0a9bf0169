//! Lets a sweep load each vector of a row once, and take the neighbours from registers.
//!
//! A 64-byte vector that is not aligned always lies in two cache lines, so `u[j - 1]` and `u[j + 1]` cost twice as much as
//! `u[j]`. AVX-512 takes such a vector from two aligned ones in one instruction. Narrower vectors gain too little.

use std::collections::BTreeMap;

use scopc_codegen::{
    Atom, Condition, CounterId, Definition, Element, For, Int, Node, Relation, Shared, Ty, Value, VectorOp,
    VectorTypes,
};
use scopc_frontend::{BinaryOp, Scalar, UnaryOp, VarId};

use crate::bases::Bases;
use crate::pass::Context;
use crate::product::VECTOR_BYTES;
use crate::sweep::{Sweep, has_one_type, step};

const BYTES: i128 = 64;

/// The most vectors of one row that are in registers at a time, and of all.
const WIDEST: i128 = 4;
const MOST: usize = 20;

/// The vector that starts so many 4-byte words into `x`, and goes on in `y`.
static SLIDE: Shared = Shared {
    stem: "scopc_slide",
    lines: |name| {
        let [x, y] = ["x", "y"].map(|vector| format!("({name}_words)({vector})"));
        let places = Vec::from_iter((0..16).map(|at| format!("k + {at}"))).join(", ");
        vec![
            format!("#ifndef {name}"),
            format!("typedef int {name}_words __attribute__((__vector_size__({BYTES}), __unused__));"),
            "#if defined __AVX512F__ && !defined __clang__".into(),
            format!("#define {name}(x, y, k) __builtin_ia32_alignd512_mask({y}, {x}, k, {x}, 0xffff)"),
            "#elif defined __AVX512F__".into(),
            format!("#define {name}(x, y, k) __builtin_shufflevector({x}, {y}, {places})"),
            "#else".into(),
            format!("#define {name}(x, y, k) ((void)(y), x)"),
            "#endif".into(),
            "#endif".into(),
        ]
    },
};

/// The elements of one row by their distance from the column of the sweep's target, or failing that from one of them.
type Row<'a> = BTreeMap<i128, &'a Element>;

fn rows<'a>(loads: &[&'a Element], target: &Element) -> Vec<Row<'a>> {
    let offset = |from: &Element, to: &Element| match (from.subscripts.last()?, to.subscripts.last()?) {
        (Value::Int(from), Value::Int(to)) => (to.clone() - from.clone()).as_constant(),
        _ => None,
    };
    let outer =
        |element: &'a Element| (element.variable, &element.subscripts[..element.subscripts.len() - 1]);
    let mut left = loads.to_vec();
    let mut found = Vec::new();
    while let Some(first) = left.first().copied() {
        let origin = if offset(target, first).is_some() { target } else { first };
        let own = left.iter().filter(|load| outer(load) == outer(first));
        let row = Row::from_iter(own.filter_map(|load| Some((offset(origin, load)?, *load))));
        left.retain(|load| *load != first && !row.values().any(|own| own == load));
        found.push(row);
    }
    found
}

/// The loop over vectors, while it is built.
struct Builder<'a> {
    context: &'a Context<'a>,
    locals: &'a [VarId],
    ty: Scalar,
    lanes: i128,
    counter: CounterId,
    bases: Bases,
    /// The vectors in registers, by the element that they start with, or by their local variable.
    slid: Vec<(Value, Value)>,
    before: Vec<Node>,
    loads: Vec<Node>,
    moves: Vec<Node>,
}

impl<'a> Builder<'a> {
    fn vector(&self, op: VectorOp) -> Value {
        Value::Vector(self.ty, op)
    }

    fn load(&self, element: &Element, offset: Int) -> Option<Value> {
        Some(self.vector(VectorOp::At(self.bases.element(element, offset)?.into())))
    }

    fn define(&self, stem: String, value: Value) -> (Node, Value) {
        let id = self.context.ids.temporary();
        (Definition::temporary(id, stem, Ty::Vector(self.ty), Some(value)).node(), Value::Temporary(id))
    }

    fn slide(&self, first: &Value, second: &Value, by: i128) -> Value {
        let words = Value::int(by * BYTES / self.lanes / 4);
        self.vector(VectorOp::Apply(&SLIDE, vec![first.clone(), second.clone(), words]))
    }

    /// Keeps the aligned vectors around `row` in registers, if they are few. Returns how far the last reaches beyond it.
    fn keep(&mut self, row: &Row<'a>) -> Option<i128> {
        let ((&least, leftmost), (&most, _)) = row.first_key_value().zip(row.last_key_value())?;
        let lanes = self.lanes;
        let (first, last) = (least.div_euclid(lanes), (most + lanes - 1).div_euclid(lanes));
        if row.len() < 2 || last - first >= WIDEST || self.moves.len() >= MOST {
            return None;
        }
        let stem = self.context.scop.region.variable(leftmost.variable).stem();
        let mut vectors = Vec::new();
        for at in first..=last {
            let offset = at * lanes - least;
            let value = match offset {
                _ if at == last => self.load(leftmost, self.counter.int() + offset)?,
                0.. => self.load(leftmost, offset.into())?,
                // The elements before the leftmost may not exist.
                _ => self.load(leftmost, 0.into()).map(|own| self.slide(&own, &own, lanes + offset))?,
            };
            let (definition, vector) = self.define(format!("{stem}_{}", at - first), value);
            if at == last { &mut self.loads } else { &mut self.before }.push(definition);
            self.moves.extend(vectors.last().cloned().map(|before| Node::assign(before, vector.clone())));
            vectors.push(vector);
        }
        for (offset, element) in row {
            let at = (offset.div_euclid(lanes) - first) as usize;
            let value = match offset.rem_euclid(lanes) {
                0 => vectors[at].clone(),
                by => self.slide(&vectors[at], &vectors[at + 1], by),
            };
            self.slid.push((Value::Element((*element).clone()), value));
        }
        Some(last * lanes - most)
    }

    /// `value` for all lanes, if vectors have its operators.
    fn lifted(&mut self, value: &Value) -> Option<Value> {
        let mut moves = value.mentions(self.counter);
        value.walk(&mut |part| moves |= matches!(part, Value::Variable(id) if self.locals.contains(id)));
        match value {
            _ if let Some((_, vector)) = self.slid.iter().rfind(|one| one.0 == *value) => {
                Some(vector.clone())
            }
            _ if !moves => {
                let spread = Value::spread(self.ty, value.clone().cast(self.ty));
                let (definition, vector) = self.define("fixed".into(), spread);
                self.before.push(definition);
                Some(vector)
            }
            Value::Element(element) => self.load(element, self.counter.int()),
            Value::Unary(op @ (UnaryOp::Minus | UnaryOp::Plus), a) => {
                Some(Value::Unary(*op, self.lifted(a)?.into()))
            }
            Value::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) => {
                Some(Value::binary(*op, self.lifted(a)?, self.lifted(b)?))
            }
            _ => None,
        }
    }
}

/// Runs the vectors of `inner` from `start` on, as far as their loads stay within the elements that it reads up to `last`,
/// and moves `start` past them.
pub fn vectors(context: &Context, inner: &For, sweep: &Sweep, start: CounterId, last: &Int) -> Option<Node> {
    let Sweep { ty, lanes, .. } = *sweep;
    let Context { scop, ids, .. } = context;
    let mut loads = Vec::from_iter(&sweep.stores);
    for (_, new) in &sweep.assignments {
        new.walk(&mut |value| match value {
            Value::Element(element)
                if step(element, inner.counter).is_some() && !loads.contains(&element) =>
            {
                loads.push(element)
            }
            _ => {}
        });
    }
    let mut variables = loads.iter().map(|load| &load.variable).chain(&sweep.locals);
    let is_uniform = variables.all(|id| scop.region.variable(*id).element.scalar() == Some(ty))
        && inner.instances().iter().all(|one| has_one_type(&scop.statement(one.statement).body, ty));
    if !is_uniform || i128::from(context.vector_bytes) != BYTES || ![8, 16].contains(&lanes) {
        return None;
    }
    let bases = Bases::new(context, &loads, inner.counter, &start.int(), 1);
    let mut builder = Builder {
        context,
        locals: &sweep.locals,
        ty,
        lanes,
        counter: inner.counter,
        before: bases.definitions.clone(),
        bases,
        slid: Vec::new(),
        loads: Vec::new(),
        moves: Vec::new(),
    };
    let reach = rows(&loads[sweep.stores.len()..], &sweep.stores[0])
        .iter()
        .filter_map(|row| builder.keep(row))
        .max()?;
    let mut steps = Vec::new();
    for (place, new) in &sweep.assignments {
        let new = builder.lifted(new)?;
        steps.push(match place {
            Value::Element(element) => Node::assign(builder.load(element, inner.counter.int())?, new),
            _ => {
                let (definition, vector) = builder.define("local".into(), new);
                builder.slid.push((place.clone(), vector));
                definition
            }
        });
    }

    let (constant, length) = (ids.temporary(), ids.counter());
    let body = [builder.loads, steps, builder.moves].concat();
    let each = For { step: lanes, ..For::new(inner.counter, &inner.stem, 0.into(), length.int() - 1, body) };
    let whole = Int::from(Atom::Quotient(last.clone() - start.int() + 1 - reach, lanes)) * lanes;
    let nodes = [
        vec![
            Node::Comment("Neighbours along the row come from registers."),
            Definition::temporary(constant, "lanes", Ty::Constant, Some(Value::int(lanes))).node(),
            Node::Vectors(VectorTypes { lanes: constant, elements: vec![ty] }),
            Node::Bind { counter: length, stem: "length".into(), value: whole },
        ],
        builder.before,
        vec![
            Node::For(each),
            Node::update(Value::Int(start.int()), Some(BinaryOp::Add), Value::Int(length.int())),
        ],
    ];
    let is_built_for = Value::binary(BinaryOp::Eq, Value::Shared(&VECTOR_BYTES), Value::int(BYTES));
    let runs = Condition::compare(last.clone(), Relation::AtLeast, start.int() + lanes - 1 + reach);
    let condition = Value::binary(BinaryOp::And, is_built_for, Value::Test(runs));
    Some(Node::If { condition, then: nodes.concat(), otherwise: Vec::new() })
}
