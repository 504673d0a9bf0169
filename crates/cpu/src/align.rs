//! Rewrites the SIMD loop of a sweep so that it has only whole vectors, and stores most of them aligned.
//!
//! The first and the last vector are computed before the others and stored after them. Where they overlap those, they
//! store the same values, since no iteration of a SIMD loop reads what another writes.

use scopc_codegen::{Atom, Condition, Element, For, Instance, Int, Node, Relation, Value};
use scopc_frontend::{BinaryOp, Scalar};
use scopc_sched::Run;
use scopc_scop::Scop;

/// In a loop with fewer vectors, the next one would wait for the stores that overlap.
pub const LONG: i128 = 16;

/// The numbers of the temporaries for the two ends, which are above those of the loop's own.
const ENDS: [usize; 2] = [usize::MAX - 2, usize::MAX - 1];

/// A loop with fewer than `least` vectors stays as it is.
pub fn run(scop: &Scop, vector_bytes: i64, least: i128, node: &mut Node) {
    match node {
        Node::For(inner) if let Some(aligned) = aligned(scop, vector_bytes, least, inner) => *node = aligned,
        _ => node.parts_mut().1.into_iter().for_each(|child| run(scop, vector_bytes, least, child)),
    }
}

/// Whether the counter at `depth` moves `element` along its row by single steps, if it moves it.
fn step(element: &Element, depth: usize) -> Option<bool> {
    let moves = |one: &Value| !matches!(one, Value::Int(int) if !int.mentions(depth));
    match element.subscripts.split_last().filter(|_| element.subscripts.iter().any(moves))? {
        (Value::Int(last), outer) if !outer.iter().any(moves) => {
            Some(!(last.clone() - Atom::Counter(depth)).mentions(depth))
        }
        _ => Some(false),
    }
}

/// A SIMD loop of one assignment, which walks along rows that it has seen before.
pub struct Sweep<'a> {
    op: Option<BinaryOp>,
    place: &'a Value,
    value: &'a Value,
    ty: Scalar,
    /// The elements of `ty` in a vector.
    pub lanes: i128,
}

pub fn sweep<'a>(scop: &Scop, vector_bytes: i64, inner: &'a For) -> Option<Sweep<'a>> {
    let (For { depth, step: 1, run: Run::Simd, .. }, [Node::Instance(instance)]) = (inner, &inner.body[..])
    else {
        return None;
    };
    let Instance { statement, body, is_barrier: false, .. } = instance else { return None };
    let [Node::Do(Value::Assign(op, place, value))] = &body[..] else { return None };
    let Value::Element(element) = &**place else { return None };
    let ty = scop.region.variable(element.variable).element.scalar().filter(|ty| *ty != Scalar::Bool)?;
    let (lanes, mut is_plain) =
        (i128::from(vector_bytes / ty.size() as i64), step(element, *depth) == Some(true));
    value.walk(&mut |part| match part {
        Value::Element(read) => is_plain &= step(read, *depth) != Some(false),
        _ => is_plain &= part.target().is_none(),
    });
    // It pays where the data comes from a cache, which takes more loops than the array has.
    (is_plain && scop.statement(*statement).iterators.len() > element.subscripts.len()).then_some(Sweep {
        op: *op,
        place,
        value,
        ty,
        lanes,
    })
}

/// Whether a sweep in `node` divides.
pub fn divides(scop: &Scop, vector_bytes: i64, node: &Node) -> bool {
    if let Node::For(inner) = node
        && let Some(Sweep { op, value, .. }) = sweep(scop, vector_bytes, inner)
    {
        let mut found = op == Some(BinaryOp::Div);
        value.walk(&mut |part| found |= matches!(part, Value::Binary(BinaryOp::Div, ..)));
        return found;
    }
    node.parts().1.into_iter().any(|child| divides(scop, vector_bytes, child))
}

fn aligned(scop: &Scop, vector_bytes: i64, least: i128, inner: &For) -> Option<Node> {
    let (For { depth, first, last, .. }, Sweep { op, place, value, ty, lanes }) =
        (inner, sweep(scop, vector_bytes, inner)?);
    let [low, high, start, lane] = [1, 2, 3, 4].map(|more| Int::from(Atom::Counter(depth + more)));
    let at = |nodes: &[Node], from: Int| {
        Node::substituted(nodes, &|atom| (*atom == Atom::Counter(*depth)).then(|| from.clone()))
    };
    let vector = |from: Int, node: Node| {
        let body = at(&[node], from + lane.clone());
        Node::For(For {
            depth: depth + 4,
            stem: "lane".into(),
            first: 0.into(),
            last: (lanes - 1).into(),
            step: 1,
            run: Run::Simd,
            body,
        })
    };
    let assign = |place: Value, value: Value| Node::Do(Value::Assign(None, place.into(), value.into()));
    let new = op.map_or(value.clone(), |op| Value::Binary(op, place.clone().into(), value.clone().into()));
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (temporary, (stem, from)) in
        ENDS.into_iter().zip([("head", low.clone()), ("tail", high.clone() - (lanes - 1))])
    {
        let saved = Value::Index(Value::Temporary(temporary).into(), Value::Int(lane.clone()).into());
        before.push(Node::Define {
            temporary,
            stem: stem.into(),
            form: format!("{} @[{lanes}]", ty.name()),
            parts: Vec::new(),
        });
        before.push(vector(from.clone(), assign(saved.clone(), new.clone())));
        after.push(vector(from, assign(place.clone(), saved)));
    }
    let address = Value::Form("(unsigned long)&$", vec![place.clone()]);
    let binary = |op, a: Value, b: i128| Value::Binary(op, a.into(), Value::Int(b.into()).into());
    let excess = Value::Cast(
        Scalar::Long.into(),
        binary(BinaryOp::Rem, binary(BinaryOp::Div, address, ty.size().into()), lanes).into(),
    );
    before.push(Node::Bind { depth: depth + 3, stem: "aligned", value: low.clone() + lanes });
    before.extend(at(
        &[Node::Do(Value::Assign(Some(BinaryOp::Sub), Value::Int(start.clone()).into(), excess.into()))],
        low.clone(),
    ));

    let count = Int::from(Atom::Quotient(high.clone() - start.clone(), lanes)) * lanes;
    let middle = For { first: start.clone(), last: start + count - 1, ..inner.clone() };
    let ends = [(1, "low", first), (2, "high", last)].map(|(more, stem, end)| Node::Bind {
        depth: depth + more,
        stem,
        value: end.clone(),
    });
    let has_vector = match (last.clone() - first.clone()).as_constant() {
        Some(distance) if distance < least * lanes => return None,
        Some(_) => Condition::Always(true),
        None => Condition::compare(high, Relation::AtLeast, low + least * lanes),
    };
    let choice = Node::guarded(
        has_vector,
        [before, vec![Node::For(middle)], after].concat(),
        vec![Node::For(inner.clone())],
    );
    Some(Node::Block([ends.into(), choice].concat()))
}
