//! Fetches ahead while a loop walks along several rows of a matrix, as for sums that keep their order, or an update
//! of low rank.
//!
//! Such a loop takes so many instructions for each cache line that the processor sees too few of its loads ahead. So it asks for a
//! later column of its rows, and near their end for the start of the rows that come next.

use scopc_codegen::{Condition, Definition, Element, For, Int, Node, Relation, TempId, Value};
use scopc_frontend::{BinaryOp, Scalar, Storage, VarId};
use scopc_sched::Run;

use crate::across;
use crate::course::Course;
use crate::fetch::{FIRST_LEVEL, LINE, address, fetch_into};
use crate::pass::Context;
use crate::registers::{Use, Uses};
use crate::sweep::step;

/// The fewest rows, and the fewest columns that a thread must be able to walk along them.
const FEWEST: usize = 4;
const LONG: i128 = 128;

/// The bytes by which the fetches are ahead in a row.
const AHEAD: i128 = 2048;

/// The bytes of rows so short that the processor follows an update of them by itself.
const SHORT_ROW: i128 = 4096;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    nodes.iter_mut().for_each(|node| visit(context, node, &mut Vec::new()));
}

/// The loops `around` the node have no bodies.
fn visit(context: &Context, node: &mut Node, around: &mut Vec<For>) {
    let outside = around.len();
    if let Node::For(inner) = node {
        let new = match inner.run {
            Run::InOrder => in_order(context, inner, around),
            Run::Simd => by_lines(context, inner, around),
            _ => None,
        };
        if let Some(new) = new {
            return *node = new;
        }
        around.push(inner.around(Vec::new()));
    }
    node.parts_mut().1.into_iter().for_each(|child| visit(context, child, around));
    around.truncate(outside);
}

/// The element so many `rows` below `first`.
fn below(first: &Element, rows: i128) -> Option<Element> {
    let mut element = first.clone();
    let [.., Value::Int(row), _] = &mut element.subscripts[..] else { return None };
    *row = row.clone() + rows;
    Some(element)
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
fn streams(context: &Context, inner: &For, around: &[For], updates: bool) -> Option<(Vec<Node>, Vec<Rows>)> {
    use BinaryOp::{Add, Mul, Sub};
    let Context { scop, ids, .. } = context;
    // A Zen 4 and a Zen 5 gain by it. A Zen 3 sees the rows by itself, and has lost up to a third.
    if context.vector_bytes <= 32
        || inner.step != 1
        || inner.body.iter().any(Node::has_loop)
        || inner.instances().len() != 1
    {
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
        let count = rows as i128;
        let Course { first, last, rows } =
            Course::of(context, inner, around, [top, &below(top, count - 1)?], count)?;
        let Some(Value::Int(column)) = top.subscripts.last() else { continue };
        if first.most_below(&last).is_some_and(|distance| distance < LONG) {
            continue;
        }
        let size = i128::from(scop.region.variable(top.variable).element.scalar()?.size());
        let length = last.clone() - first + 1;
        let columns = Int::least([length.clone(), (AHEAD / size).into()]);
        let ([pitch, ahead, beyond], turn) = ([(); 3].map(|()| ids.temporary()), ids.counter());
        let bytes = |columns: Int| Value::Int(columns * size).cast(Scalar::UnsignedLong);
        let next = Value::binary(Mul, rows.cast(Scalar::UnsignedLong), Value::Temporary(pitch));
        let values = [
            (pitch, "pitch", Value::binary(Sub, address(&below(top, 1)?), address(top))),
            (ahead, "ahead", bytes(columns.clone())),
            (
                beyond,
                "beyond",
                Value::binary(Sub, Value::binary(Add, Value::Temporary(ahead), next), bytes(length)),
            ),
        ];
        before.extend(values.map(|(id, stem, value)| {
            Definition::temporary(id, stem, Scalar::UnsignedLong, Some(value)).node()
        }));
        before.push(Node::Bind { counter: turn, stem: "near_end".into(), value: last - columns + 1 });
        let is_near_end = Value::Test(Condition::compare(column.clone(), Relation::AtLeast, turn.int()));
        let [ahead, beyond] = [ahead, beyond].map(|id| Value::Temporary(id).into());
        let address = Value::binary(Add, address(top), Value::Conditional(is_near_end.into(), beyond, ahead));
        all.push(Rows { variable: top.variable, count, address, pitch });
    }
    (!all.is_empty()).then(|| (Node::at(&before, inner.counter, &inner.first), all))
}

/// A SIMD loop that updates each element of its rows once. If those are long, it runs a line at a time.
fn by_lines(context @ Context { scop, ids, .. }: &Context, inner: &For, around: &[For]) -> Option<Node> {
    let (before, all) = streams(context, inner, around, true)?;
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

/// If its rows get no lanes, each iteration fetches for one of them, in turn.
fn in_order(context: &Context, inner: &For, around: &[For]) -> Option<Node> {
    let (before, all) = streams(context, inner, around, false).unwrap_or_default();
    let lines = all.iter().flat_map(Rows::fetch_all).collect();
    let in_lanes = across::in_lanes(context, inner, &before, lines);
    if in_lanes.is_some() || all.is_empty() {
        return in_lanes;
    }
    let turn = |rows: &Rows| {
        Value::binary(BinaryOp::BitAnd, Value::Int(inner.counter.int()), Value::int(rows.count - 1))
    };
    let fetches = Vec::from_iter(all.iter().map(|rows| rows.fetch(turn(rows))));
    let new = Node::For(inner.around([fetches, inner.body.clone()].concat()));
    Some(Node::Block(Node::guarded(inner.runs(), [before, vec![new]].concat(), Vec::new())))
}
