//! Fetches ahead while a loop walks along several rows of a matrix, as for sums that keep their order, or an update
//! of low rank.
//!
//! Such a loop takes so many instructions for each cache line that the processor sees too few of its loads ahead. Each
//! iteration of a plain one asks for a later column of one row, in turn. That column may not exist, so its address is
//! computed as an integer.

use scopc_codegen::{Definition, Element, For, Node, TempId, Value};
use scopc_frontend::{BinaryOp, Scalar, Storage, VarId};
use scopc_sched::Run;

use crate::pass::Context;
use crate::registers::{Use, Uses};
use crate::sweep::step;

/// The fewest rows, and the fewest iterations that the loop must be able to have.
const FEWEST: usize = 4;
const LONG: i128 = 128;

/// The bytes of a cache line.
pub const LINE: i128 = 64;

/// The bytes by which the fetches are ahead in a row, and those of a row so short that they are in the next few rows instead.
const AHEAD: i128 = 1280;
const SHORT_ROW: i128 = 4096;

/// `__builtin_prefetch`'s numbers for the caches.
pub const FIRST_LEVEL: i128 = 3;
pub const SECOND_LEVEL: i128 = 2;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    let fetching = |inner: &For| match inner.run {
        Run::InOrder => in_turn(context, inner),
        Run::Simd => by_lines(context, inner),
        _ => None,
    };
    nodes.iter_mut().for_each(|node| node.replace_loops(&fetching));
}

/// The element so many `rows` below `first`.
fn below(first: &Element, rows: i128) -> Option<Element> {
    let mut element = first.clone();
    let [.., Value::Int(row), _] = &mut element.subscripts[..] else { return None };
    *row = row.clone() + rows;
    Some(element)
}

/// Asks for the cache line at this address.
pub fn fetch_into(level: i128, address: Value) -> Node {
    Node::Do(Value::Call(
        "__builtin_prefetch".into(),
        vec![address.untyped(), Value::int(0), Value::int(level)],
    ))
}

pub fn fetch(address: Value) -> Node {
    fetch_into(SECOND_LEVEL, address)
}

/// As an integer.
pub fn address(element: &Element) -> Value {
    Value::Address(Value::Element(element.clone()).into()).cast(Scalar::UnsignedLong)
}

/// The rows of one matrix that a loop walks along.
struct Rows {
    variable: VarId,
    count: i128,
    /// What the first of them fetches, and the bytes to the next.
    address: Value,
    pitch: TempId,
}

impl Rows {
    fn fetch_all(&self) -> impl Iterator<Item = Node> {
        (0..self.count).map(|row| self.fetch(Value::int(row)))
    }

    fn fetch(&self, row: Value) -> Node {
        let below =
            Value::binary(BinaryOp::Mul, row.cast(Scalar::UnsignedLong), Value::Temporary(self.pitch));
        fetch_into(FIRST_LEVEL, Value::binary(BinaryOp::Add, self.address.clone(), below))
    }
}

/// Those that `inner` only reads, or else those that it `updates`, after the definitions that go before it.
fn streams(context: &Context, inner: &For, updates: bool) -> Option<(Vec<Node>, Vec<Rows>)> {
    use BinaryOp::{Add, Le, Mul, Sub};
    let Context { scop, ids, .. } = context;
    let is_short = inner.first.most_below(&inner.last).is_some_and(|distance| distance < LONG);
    let is_jammed_loop = inner.step == 1 && inner.instances().len() == 1;
    // A Zen 4 and a Zen 5 gain by it. A Zen 3 sees the rows by itself, and has lost up to a third.
    if context.vector_bytes <= 32 || is_short || !is_jammed_loop || inner.body.iter().any(Node::has_loop) {
        return None;
    }
    let written = inner.written();
    let mut uses = Uses::of(&mut inner.body.clone()).0;
    uses.retain(|Use { element, certain, .. }| {
        *certain
            && step(element, inner.counter) == Some(true)
            && scop.region.variable(element.variable).storage != Storage::Added
            && written.contains(&element.variable) == updates
    });
    let is_loaded = |element: Option<Element>| uses.iter().any(|one| Some(&one.element) == element.as_ref());
    let (mut before, mut all) = (Vec::new(), Vec::new());
    for top in uses.iter().map(|one| &one.element).filter(|element| !is_loaded(below(element, -1))) {
        let rows = (0..).take_while(|row| is_loaded(below(top, *row))).count();
        if rows < FEWEST || !rows.is_power_of_two() {
            continue;
        }
        let ([pitch, ahead], count) = ([(); 2].map(|()| ids.temporary()), rows as i128);
        let is_near = Value::binary(Le, Value::Temporary(pitch), Value::int(SHORT_ROW));
        let next = Value::binary(Mul, Value::int(count), Value::Temporary(pitch));
        let values = [
            (pitch, "pitch", Value::binary(Sub, address(&below(top, 1)?), address(top))),
            (ahead, "ahead", Value::Conditional(is_near.into(), next.into(), Value::int(AHEAD).into())),
        ];
        before.extend(values.map(|(id, stem, value)| {
            Definition::temporary(id, stem, Scalar::UnsignedLong, Some(value)).node()
        }));
        all.push(Rows {
            variable: top.variable,
            count,
            address: Value::binary(Add, address(top), Value::Temporary(ahead)),
            pitch,
        });
    }
    (!all.is_empty()).then(|| (Node::at(&before, inner.counter, &inner.first), all))
}

/// The definitions that go before `inner`, and the fetches for as many of its iterations as take a line of each row.
pub fn for_a_line(context: &Context, inner: &For) -> Option<[Vec<Node>; 2]> {
    let (before, all) = streams(context, inner, false)?;
    Some([before, all.iter().flat_map(Rows::fetch_all).collect()])
}

/// A SIMD loop that updates each element of its rows once. If those are long, it runs a line at a time.
fn by_lines(context @ Context { scop, ids, .. }: &Context, inner: &For) -> Option<Node> {
    let (before, all) = streams(context, inner, true)?;
    let [rows] = &all[..] else { return None };
    let variable = scop.region.variable(rows.variable);
    if scop.statement(inner.instances()[0].statement).iterators.len() > variable.rank {
        return None;
    }
    let length = LINE / i128::from(variable.element.scalar()?.size());
    let [start, lane] = [(); 2].map(|()| ids.counter());
    let rest = For { first: start.int(), ..inner.clone() };
    let body = Node::at(&inner.body, inner.counter, &(inner.counter.int() + lane.int()));
    let line = For { run: Run::Simd, ..For::new(lane, "lane", 0.into(), (length - 1).into(), body) };
    let lines = For {
        run: Run::InOrder,
        step: length,
        last: inner.last.clone() - (length - 1),
        ..inner.around(
            rows.fetch_all()
                .chain([
                    Node::For(line),
                    Node::update(Value::Int(start.int()), Some(BinaryOp::Add), Value::int(length)),
                ])
                .collect(),
        )
    };
    let condition = Value::binary(BinaryOp::Gt, Value::Temporary(rows.pitch), Value::int(SHORT_ROW));
    let loops = vec![
        Node::Bind { counter: start, stem: "start".into(), value: inner.first.clone() },
        Node::If { condition, then: vec![Node::For(lines)], otherwise: Vec::new() },
        Node::For(rest),
    ];
    Some(Node::Block(Node::guarded(inner.runs(), [before, loops].concat(), Vec::new())))
}

fn in_turn(context: &Context, inner: &For) -> Option<Node> {
    let (before, all) = streams(context, inner, false)?;
    let turn = |rows: &Rows| {
        Value::binary(BinaryOp::BitAnd, Value::Int(inner.counter.int()), Value::int(rows.count - 1))
    };
    let fetches = Vec::from_iter(all.iter().map(|rows| rows.fetch(turn(rows))));
    let new = Node::For(inner.around([fetches, inner.body.clone()].concat()));
    Some(Node::Block(Node::guarded(inner.runs(), [before, vec![new]].concat(), Vec::new())))
}
