//! Gives vectors to sums along rows that have to keep their order, as in a matrix-vector product. Each lane takes one row.
//!
//! The loop has been jammed, and its sums are in temporaries. An iteration now loads 16 bytes of each row, and transposes those
//! in registers.

use scopc_codegen::{CounterId, Definition, For, Int, Node, Shared, Ty, Value, VectorOp, VectorTypes};
use scopc_frontend::{BinaryOp, Scalar, Type, UnaryOp};
use scopc_sched::product::mask_type;

use crate::fetch::LINE;
use crate::pass::Context;
use crate::product::VECTOR_BYTES;
use crate::sweep::{has_one_type, step};

/// The bytes within which shuffles are cheap everywhere, and those of the widest vectors that are used.
const PART: i128 = 16;
const WIDEST: i128 = 32;

/// The fewest iterations that the loop must be able to have.
const LONG: i128 = 16;

/// The 16 bytes from the element `x` on, and then those from `y`. Without AVX, the code that has it does not run.
static JOIN: Shared = Shared {
    stem: "scopc_join",
    lines: |name| {
        let [x, y] = ["x", "y"].map(|element| format!("*(const {name}_16 *)&({element})"));
        let lines = [
            "#ifndef __AVX__".into(),
            format!("#define {name}(x, y) ({name}_32){{0}}"),
            "#elif defined __clang__".into(),
            format!("#define {name}(x, y) __builtin_shufflevector({x}, {y}, 0, 1, 2, 3, 4, 5, 6, 7)"),
            "#else".into(),
            format!(
                "#define {name}(x, y) __builtin_ia32_vinsertf128_si256(__builtin_ia32_si256_si({x}), {y}, 1)"
            ),
            "#endif".into(),
        ];
        let types = [PART, WIDEST].map(|bytes| {
            let attributes = format!("__vector_size__({bytes}), __aligned__(1), __may_alias__, __unused__");
            format!("typedef int {name}_{bytes} __attribute__(({attributes}));")
        });
        [&[format!("#ifndef {name}")], &types[..], &lines, &["#endif".into()]].concat()
    },
};

/// The elements of two vectors that have the numbers which follow. gcc takes those as a vector of the integer `type`.
static PICK: Shared = Shared {
    stem: "scopc_pick",
    lines: |name| {
        let head = format!("#define {name}(type, x, y, ...)");
        let numbers = "(type __attribute__((__vector_size__(sizeof(x))))){__VA_ARGS__}";
        vec![
            "#ifdef __clang__".into(),
            format!("{head} __builtin_shufflevector(x, y, __VA_ARGS__)"),
            "#else".into(),
            format!("{head} __builtin_shuffle(x, y, ({numbers}))"),
            "#endif".into(),
        ]
    },
};

/// Adds the assignments of `node` as places and values. It must have nothing else, and assign only temporaries and its own locals.
fn assignments(node: &Node, locals: &mut Vec<Value>, all: &mut Vec<(Value, Value)>) -> Option<()> {
    match node {
        Node::Block(inner) => inner.iter().try_for_each(|node| assignments(node, locals, all)),
        Node::Declare(id, lengths) => lengths.is_empty().then(|| locals.push(Value::Variable(*id))),
        _ => {
            let (place, value) = node.assignment()?;
            let mut is_pure = true;
            value.walk(&mut |part| {
                is_pure &= part.target().is_none() && !matches!(part, Value::Call(..) | Value::Apply(..))
            });
            let is_own = matches!(place, Value::Temporary(_)) || locals.contains(&place);
            (is_pure && is_own).then(|| all.push((place, value)))
        }
    }
}

/// The loop over vectors, while it is built. A list of values has one for each lane.
struct Builder<'a> {
    context: &'a Context<'a>,
    ty: Scalar,
    bytes: i128,
    counter: CounterId,
    /// All that the loop assigns.
    places: Vec<Value>,
    /// The vector that holds some of those, or some values that do not change.
    vectors: Vec<(Vec<Value>, Value)>,
    /// The vectors of some elements, in each of the columns that an iteration takes.
    columns: Vec<(Vec<Value>, Vec<Value>)>,
    before: Vec<Node>,
    body: Vec<Node>,
}

impl Builder<'_> {
    fn define(&self, stem: &str, value: Value) -> (Node, Value) {
        let id = self.context.ids.temporary();
        (Definition::temporary(id, stem, Ty::Vector(self.ty), Some(value)).node(), Value::Temporary(id))
    }

    fn compute(&mut self, stem: &str, value: Value) -> Value {
        let (definition, vector) = self.define(stem, value);
        self.body.push(definition);
        vector
    }

    /// The elements of the lower or the upper half of each part of two vectors, in turn.
    fn zip(&mut self, pair: [&Value; 2], is_upper: bool) -> Value {
        let size = i128::from(self.ty.size());
        let (lanes, part) = (self.bytes / size, PART / size);
        let places = (0..lanes)
            .map(|at| at / part * part + i128::from(is_upper) * part / 2 + at % part / 2 + at % 2 * lanes);
        let integer = Value::Literal(Type::from(mask_type(self.ty)).to_string());
        let arguments = [integer].into_iter().chain(pair.map(Value::clone)).chain(places.map(Value::int));
        self.compute("zipped", Value::Vector(self.ty, VectorOp::Apply(&PICK, arguments.collect())))
    }

    fn transposed(&mut self, elements: &[Value]) -> Vec<Value> {
        let count = (PART / i128::from(self.ty.size())) as usize;
        let mut vectors = Vec::from_iter((0..count).map(|at| {
            let load = match elements.get(at + count) {
                Some(below) => VectorOp::Apply(&JOIN, vec![elements[at].clone(), below.clone()]),
                None => VectorOp::At(elements[at].clone().into()),
            };
            self.compute("rows", Value::Vector(self.ty, load))
        }));
        for _ in 0..count.ilog2() {
            let pair = |at: usize| [&vectors[at / 2], &vectors[at / 2 + count / 2]];
            vectors = (0..count).map(|at| self.zip(pair(at), at % 2 == 1)).collect();
        }
        vectors
    }

    fn is_assigned(&self, value: &Value) -> bool {
        let mut is_assigned = false;
        value.walk(&mut |part| is_assigned |= self.places.contains(part));
        is_assigned
    }

    /// Whether `value` loads an element that the loop moves. The statement computes with those in its one type.
    fn loads(&self, value: &Value) -> bool {
        let mut loads = false;
        value.walk(&mut |part| {
            loads |= matches!(part, Value::Element(one) if step(one, self.counter).is_some())
        });
        loads
    }

    /// The vector of `values`, so many iterations further on.
    fn lifted(&mut self, values: &[Value], further: usize) -> Option<Value> {
        let (ty, counter, first) = (self.ty, self.counter, &values[0]);
        if let Some((_, vector)) = self.vectors.iter().rfind(|one| one.0 == values) {
            return Some(vector.clone());
        }
        let is_assigned = values.iter().any(|value| self.is_assigned(value));
        if !is_assigned && values.iter().all(|value| value == first) {
            return Some(Value::spread(
                ty,
                first.clone().at(counter, &(counter.int() + further as i128)).cast(ty),
            ));
        }
        if !is_assigned && !values.iter().any(|value| value.mentions(counter)) {
            let list = Value::Vector(
                ty,
                VectorOp::Lanes(values.iter().map(|value| value.clone().cast(ty)).collect()),
            );
            let (definition, vector) = self.define("fixed", list);
            self.before.push(definition);
            self.vectors.push((values.to_vec(), vector.clone()));
            return Some(vector);
        }
        if !is_assigned && !self.loads(first) {
            return None;
        }
        let mut operand = |at: usize| {
            let all = values.iter().map(|value| Some((*value.operands().get(at)?).clone()));
            self.lifted(&all.collect::<Option<Vec<_>>>()?, further)
        };
        match first {
            Value::Unary(UnaryOp::Minus, _) => Some(Value::Unary(UnaryOp::Minus, operand(0)?.into())),
            Value::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div), ..) => {
                Some(Value::binary(*op, operand(0)?, operand(1)?))
            }
            Value::Element(one)
                if self.context.scop.region.variable(one.variable).element.scalar() == Some(ty) =>
            {
                let walks =
                    |value: &Value| matches!(value, Value::Element(one) if step(one, counter) == Some(true));
                if values[1..].contains(first) || !values.iter().all(walks) {
                    return None;
                }
                if self.columns.iter().all(|one| one.0 != values) {
                    let columns = self.transposed(values);
                    self.columns.push((values.to_vec(), columns));
                }
                self.columns.iter().find(|one| one.0 == values).map(|one| one.1[further].clone())
            }
            _ => None,
        }
    }
}

/// The `fetches` are for as many iterations as take a line of each row. They use the definitions of `distances`.
pub fn in_lanes(context: &Context, inner: &For, distances: &[Node], fetches: Vec<Node>) -> Option<Node> {
    let Context { scop, ids, .. } = context;
    let [Node::Instance(instance), Node::Fence] = &inner.body[..] else { return None };
    let is_short = inner.first.most_below(&inner.last).is_some_and(|distance| distance + 1 < LONG);
    if inner.step != 1 || is_short {
        return None;
    }
    let [mut locals, mut sums] = [const { Vec::new() }; 2];
    let mut all = Vec::new();
    instance.body.iter().try_for_each(|node| assignments(node, &mut locals, &mut all))?;
    sums.extend(all.iter().map(|one| &one.0).filter(|place| !locals.contains(place)).cloned());

    let statement = scop.statement(instance.statement);
    let writes = Vec::from_iter(statement.body.accesses().into_iter().filter(|one| one.0.kind.writes()));
    let [(target, _)] = writes[..] else { return None };
    let ty = scop.region.variable(target.variable).element.scalar()?;
    let size = i128::from(ty.size());
    let bytes = WIDEST.min(context.vector_bytes.into()).min(sums.len() as i128 * size);
    let lanes = (bytes / size) as usize;
    let is_own = |local: &Value| matches!(local, Value::Variable(id) if scop.region.variable(*id).element.scalar() == Some(ty));
    // Each copy of the statement has a sum to itself.
    let is_plain = matches!(ty, Scalar::Float | Scalar::Double)
        && lanes >= 4
        && lanes.is_power_of_two()
        && sums.len() % lanes == 0
        && (1..sums.len()).all(|at| !sums[..at].contains(&sums[at]))
        && locals.iter().all(is_own)
        && has_one_type(&statement.body, ty);
    if !is_plain {
        return None;
    }

    let mut builder = Builder {
        context,
        ty,
        bytes,
        counter: inner.counter,
        places: [&sums[..], &locals].concat(),
        vectors: Vec::new(),
        columns: Vec::new(),
        before: Vec::new(),
        body: Vec::new(),
    };
    let mut after = Vec::new();
    let count = PART / size;
    let length = all.len() / sums.len();
    for (copies, sums) in all.chunks(lanes * length).zip(sums.chunks(lanes)) {
        let (definition, total) = builder.define("sums", Value::Vector(ty, VectorOp::Lanes(sums.to_vec())));
        builder.before.push(definition);
        after.extend(
            (0..)
                .zip(sums)
                .map(|(lane, sum)| Node::assign(sum.clone(), total.clone().index(Int::from(lane)))),
        );
        for (further, at) in (0..count as usize).flat_map(|further| (0..length).map(move |at| (further, at)))
        {
            let (places, values): (Vec<_>, Vec<_>) = copies[at..].iter().step_by(length).cloned().unzip();
            builder.vectors.push((sums.to_vec(), total.clone()));
            let value = builder.lifted(&values, further)?;
            if places == sums {
                builder.body.push(Node::assign(total.clone(), value));
            } else {
                let vector = builder.compute("local", value);
                builder.vectors.push((places, vector));
            }
        }
    }
    if builder.columns.is_empty() {
        return None;
    }

    let constant = ids.temporary();
    let head = vec![
        Node::Origin(instance.statement),
        Node::Comment("Each lane adds up one row."),
        Definition::temporary(constant, "lanes", Ty::Constant, Some(Value::int(lanes as i128))).node(),
        Node::Vectors(VectorTypes { lanes: constant, elements: vec![ty] }),
    ];
    let group = if fetches.is_empty() { count } else { LINE / size };
    let parts = (0..group)
        .step_by(count as usize)
        .map(|further| Node::Block(Node::at(&builder.body, inner.counter, &(inner.counter.int() + further))));
    let mut loops = inner.in_groups(group, fetches.into_iter().chain(parts).collect(), || inner.body.clone());
    loops.splice(1..1, after);
    Some(Node::If {
        condition: Value::binary(BinaryOp::Ge, Value::Shared(&VECTOR_BYTES), Value::int(bytes)),
        then: Node::guarded(
            inner.runs(),
            [head, distances.to_vec(), builder.before, loops].concat(),
            Vec::new(),
        ),
        otherwise: vec![Node::For(inner.clone())],
    })
}
