//! The code for a tile of a factorisation whose rows or columns are independent solves with one triangle.
//!
//! ```text
//! for each strip of them:
//!     copy it, with one solve in each lane
//!     run the loops of one solve on several vectors, whose sums stay in registers
//!     write it back
//! ```

use scopc_codegen::{
    Condition, CounterId, Definition, Direction, Element, For, Int, Node, Pace, Relation, Strip, StripCode,
    StripCopy, Ty, Value,
};
use scopc_frontend::{BinaryOp, Scalar, UnaryOp};
use scopc_sched::Run;

use super::vector::Vectors;
use super::{VECTOR_BYTES, Workspace};
use crate::sweep::has_one_type;

/// The most vectors of a strip, which keep two pipes busy, and its most bytes. The copy then fits the first-level cache.
const VECTORS: i128 = 8;
const BYTES: i128 = 256;

struct Solver<'a> {
    workspace: &'a Workspace<'a>,
    copies: &'a [StripCopy],
    ty: Scalar,
    vectors: Vectors,
    /// The lanes of a vector, and of a strip.
    lanes: i128,
    width: i128,
    /// The first lane of the part of each vector that this pass takes.
    pass: CounterId,
}

impl Solver<'_> {
    fn is_copy(&self, value: &Value) -> bool {
        matches!(value, Value::Index(whole, _) if self.copies.iter().any(|one| **whole == Value::Temporary(one.pointer)))
    }

    /// The vector of `value` that starts at `lane`. One place may be `held` in a register.
    fn lifted(&self, value: &Value, lane: i128, held: Option<(&Value, &Value)>) -> Option<Value> {
        let mut has_lanes = false;
        value.walk(&mut |part| has_lanes |= self.is_copy(part));
        let lifted = |operand| self.lifted(operand, lane, held);
        match value {
            _ if let Some((_, register)) = held.filter(|one| one.0 == value) => Some(register.clone()),
            _ if !has_lanes => {
                let mut is_pure = true;
                value.walk(&mut |part| is_pure &= part.target().is_none());
                is_pure.then(|| self.vectors.spread(self.ty, value.clone().cast(self.ty)))
            }
            Value::Index(whole, at) if let Value::Int(place) = &**at => {
                let first = place.clone() * self.width + self.pass.int() + lane;
                Some(self.vectors.at(self.ty, (**whole).clone().index(first)))
            }
            Value::Unary(UnaryOp::Minus, a) => Some(Value::Unary(UnaryOp::Minus, lifted(a)?.into())),
            Value::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div), a, b) => {
                Some(Value::binary(*op, lifted(a)?, lifted(b)?))
            }
            _ => None,
        }
    }

    /// The place in a copy that `node` assigns, and its new value.
    fn assignment(&self, node: &Node) -> Option<(Value, Value)> {
        let Node::Instance(instance) = node else { return None };
        let (place, value) = if let [only] = &instance.body[..] { only.assignment()? } else { return None };
        let is_uniform = has_one_type(&self.workspace.scop.statement(instance.statement).body, self.ty);
        (is_uniform && self.is_copy(&place)).then_some((place, value))
    }

    fn starts(&self) -> impl Iterator<Item = i128> {
        (0..self.width).step_by(self.lanes as usize)
    }

    /// The loop with its one place in registers, if it has such.
    fn summed(&self, inner: &For) -> Option<Vec<Node>> {
        let [node @ Node::Instance(instance)] = &inner.body[..] else { return None };
        let (place, value) = self.assignment(node)?;
        if place.mentions(inner.counter) || !instance.unaliased_in.contains(&inner.counter) {
            return None;
        }
        let [mut loads, mut steps, mut stores] = [const { Vec::new() }; 3];
        for lane in self.starts() {
            let id = self.workspace.ids.temporary();
            let (sum, home) = (Value::Temporary(id), self.lifted(&place, lane, None)?);
            loads.push(Definition::temporary(id, "sum", self.vectors.ty(self.ty), Some(home.clone())).node());
            steps.push(Node::assign(sum.clone(), self.lifted(&value, lane, Some((&place, &sum)))?));
            stores.push(Node::assign(home, sum));
        }
        let nodes =
            [vec![Node::Origin(instance.statement)], loads, vec![Node::For(inner.around(steps))], stores];
        Some(Node::guarded(inner.runs(), vec![Node::Block(nodes.concat())], Vec::new()))
    }

    fn in_vectors(&self, nodes: &[Node]) -> Option<Vec<Node>> {
        let each = nodes.iter().map(|node| match node {
            Node::For(inner) => self
                .summed(inner)
                .or_else(|| Some(vec![Node::For(inner.around(self.in_vectors(&inner.body)?))])),
            Node::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.in_vectors(then)?, self.in_vectors(otherwise)?);
                Some(vec![Node::If { condition: condition.clone(), then, otherwise }])
            }
            Node::Instance(instance) => {
                let (place, value) = self.assignment(node)?;
                let each = self.starts().map(|lane| {
                    Some(Node::assign(self.lifted(&place, lane, None)?, self.lifted(&value, lane, None)?))
                });
                let origin = Some(Node::Origin(instance.statement));
                Some(vec![Node::Block([origin].into_iter().chain(each).collect::<Option<_>>()?)])
            }
            _ => None,
        });
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    /// Moves the `lanes` of the box with these `ends`.
    fn transfer(
        &self,
        copy: &StripCopy,
        direction: Direction,
        ends: &[(Int, Int)],
        lanes: &(Int, Int),
    ) -> Vec<Node> {
        let counters = self.workspace.ids.counters(ends.len());
        let subscripts = Vec::from_iter(counters.iter().map(|counter| counter.int()));
        let place = copy.place(&subscripts) * self.width + subscripts[copy.dim].clone() - lanes.0.clone();
        let own = Value::Temporary(copy.pointer).index(place);
        let subscripts = subscripts.into_iter().map(Value::Int).collect();
        let home = Value::Element(Element { variable: copy.variable, subscripts });
        let mut node =
            if direction == Direction::In { Node::assign(own, home) } else { Node::assign(home, own) };
        for (dim, counter) in counters.iter().enumerate().rev() {
            let (stem, (first, last)) = if dim == copy.dim { ("lane", lanes) } else { ("place", &ends[dim]) };
            let run = if dim == copy.dim && dim + 1 == ends.len() { Run::Simd } else { Run::InOrder };
            node =
                Node::For(For { run, ..For::new(*counter, stem, first.clone(), last.clone(), vec![node]) });
        }
        Node::copy(direction, vec![Value::Temporary(copy.pointer)], vec![node])
    }
}

pub fn code(
    workspace: &Workspace,
    Strip { product, lanes: (first, last), copies, body }: Strip,
) -> Option<StripCode> {
    let Workspace { scop, ids, .. } = *workspace;
    let ty = product.formula.value.ty;
    let (size, lanes) = (i128::from(ty.size()), i128::from(product.lanes));
    if ty.is_integer() || product.formula.widest() as i128 != size || copies.iter().any(|copy| copy.ty != ty)
    {
        return None;
    }
    let width = (VECTORS * lanes).min(BYTES / size);
    let [start, end, pass] = [(); 3].map(|()| ids.counter());
    let solver = Solver {
        workspace,
        copies: &copies,
        ty,
        vectors: Vectors::new(product, ids, false),
        lanes,
        width,
        pass,
    };
    let passes = For::new(pass, "at", 0.into(), (lanes - 1).into(), solver.in_vectors(&body)?);

    let own = (start.int(), end.int());
    let [mut pointers, mut loads, mut stores] = [const { Vec::new() }; 3];
    let mut bytes = 0;
    for copy in &copies {
        let place = Value::Address(Value::Temporary(workspace.scratch).index(bytes.into()).into()).untyped();
        let stem = format!("{}_strip", scop.region.variable(copy.variable).stem());
        pointers.push(
            Definition::temporary(copy.pointer, stem, Ty::Restricted(Ty::from(ty).into()), Some(place))
                .node(),
        );
        let length = copy.places() * width * size;
        bytes += length;
        // The lanes with no solve would else have any bits, and subnormal numbers are slow.
        let clear = Value::Call(
            "__builtin_memset".into(),
            vec![Value::Temporary(copy.pointer), Value::int(0), Value::int(length)],
        );
        let is_partial = Condition::compare(end.int(), Relation::Less, start.int() + (width - 1));
        loads.extend(Node::guarded(is_partial, vec![Node::Do(clear)], Vec::new()));
        loads.extend(solver.transfer(copy, Direction::In, &copy.loaded, &own));
        stores.extend(copy.stored.iter().flat_map(|ends| solver.transfer(copy, Direction::Out, ends, &own)));
    }
    workspace.reserve(bytes);
    let strip = [
        vec![Node::Bind {
            counter: end,
            stem: "end".into(),
            value: Int::least([start.int() + (width - 1), last.clone()]),
        }],
        loads,
        vec![
            Node::Comment("Each lane has a solve of its own."),
            Node::For(For { pace: Pace::Lanes(solver.vectors.lanes), ..passes }),
        ],
        stores,
    ];
    let pays = match workspace.weighs_sizes {
        true => Condition::compare(last.clone() - first.clone() + 1, Relation::AtLeast, (width / 4).into()),
        false => Condition::Always(true),
    };
    let strips = Node::For(For { step: width, ..For::new(start, "start", first, last, strip.concat()) });
    let types = solver.vectors.definitions(Value::Shared(&VECTOR_BYTES));
    Some(StripCode { nodes: vec![Node::Block([types, pointers, vec![strips]].concat())], pays })
}
