//! Gives vectors that run across the rows of an array a transposed copy to work on, some columns at a time.
//!
//! That is how several recurrences along rows run at once. [`crate::transposes`] makes the copying cheap.

use std::collections::BTreeSet;

use scopc_codegen::{CounterId, Definition, Direction, Element, For, Instance, Int, Node, TempId, Ty, Value};
use scopc_frontend::{BinaryOp, Layout, Scalar, Storage, VarId};
use scopc_sched::{CROSSWISE_ROWS, Run};

use crate::fetch::{LINE, address, fetch};
use crate::product::Workspace;
use crate::registers::{Uses, is_plain};
use crate::sweep::step;

/// The bytes of all copies of a block, unless that would leave it under [`FEWEST`] columns.
const ROOM: i128 = 16 << 10;
const FEWEST: i128 = 16;

/// The most rows and columns that neighbours may add to a copy.
const HALO: i128 = 16;

/// How many bytes ahead a row is fetched.
const AHEAD: i128 = 512;

/// Distances in rows and in columns, as the least and the greatest of each.
type Reach = [[i128; 2]; 2];

/// The elements of one array that a nest touches.
struct Crossed {
    ty: Scalar,
    /// One of them, and how far its column moves in an iteration of the outer loop.
    origin: Element,
    sign: i128,
    /// Each, with its distance from that.
    elements: Vec<(Element, [i128; 2])>,
    reach: Reach,
    /// The place of the one that is written, and whether the others only read what earlier iterations have written there.
    written: Option<[i128; 2]>,
    is_recurrence: bool,
}

fn crossed(workspace: &Workspace, uses: &Uses, id: VarId, [outer, inner]: [CounterId; 2]) -> Option<Crossed> {
    let variable = workspace.scop.region.variable(id);
    let ty = variable
        .element
        .scalar()
        .filter(|ty| [4, 8].contains(&ty.size()) && variable.layout != Layout::Table)?;
    let own = Vec::from_iter(uses.0.iter().filter(|usage| usage.element.variable == id));
    let origin = own[0].subscripts()?;
    let slopes = origin.iter().map(|int| Some([int.slope(outer)?, int.slope(inner)?]));
    let [planes @ .., [0, 1], [sign @ (1 | -1), 0]] = &slopes.collect::<Option<Vec<_>>>()?[..] else {
        return None;
    };
    let mut elements = Vec::new();
    for usage in &own {
        let all = usage.subscripts().filter(|_| usage.certain && !usage.is_masked)?;
        let distances = all.into_iter().zip(&origin).map(|(to, from)| (to - from.clone()).as_constant());
        let [same @ .., y, x] = &distances.collect::<Option<Vec<_>>>()?[..] else { return None };
        if same.iter().chain(planes.iter().flatten()).any(|step| *step != 0) {
            return None;
        }
        elements.push((usage.element.clone(), [*y, *x]));
    }
    let places = || elements.iter().map(|one| one.1);
    let reach =
        [0, 1].map(|dim| places().fold([0, 0], |[low, high], at| [at[dim].min(low), at[dim].max(high)]));
    // The copy is a box, whose corners must exist.
    let has_corners = reach[0].iter().all(|y| reach[1].iter().all(|x| places().any(|at| at == [*y, *x])));
    let writes = Vec::from_iter(own.iter().zip(places()).filter(|one| one.0.writes > 0));
    let is_recurrence = writes.first().is_some_and(|(usage, [y, x])| {
        usage.reads == 0 && places().all(|[row, column]| row == *y && (column - x) * sign <= 0)
    });
    (has_corners && writes.len() <= 1 && reach.iter().all(|[low, high]| high - low <= HALO)).then(|| {
        Crossed {
            ty,
            origin: own[0].element.clone(),
            sign: *sign,
            written: writes.first().map(|one| one.1),
            elements,
            reach,
            is_recurrence,
        }
    })
}

/// A [`Crossed`] in one block of columns.
struct Copy<'a> {
    of: &'a Crossed,
    pointer: TempId,
    pitch: i128,
    /// The first and last row and column of its origin.
    ends: [[Int; 2]; 2],
}

impl Copy<'_> {
    fn at(&self, subscripts: &[Value]) -> Value {
        let [.., Value::Int(y), Value::Int(x)] = subscripts else { unreachable!("`crossed` has seen both") };
        let [top, left] = [0, 1].map(|dim| self.ends[dim][0].clone() + self.of.reach[dim][0]);
        Value::Temporary(self.pointer).index((x.clone() - left) * self.pitch + y.clone() - top)
    }

    /// Its ends, moved out by `reach`.
    fn widened(&self, reach: Reach) -> [[Int; 2]; 2] {
        [0, 1].map(|dim| [0, 1].map(|end| self.ends[dim][end].clone() + reach[dim][end]))
    }

    fn transfer(&self, workspace: &Workspace, direction: Direction, ends: [[Int; 2]; 2]) -> Vec<Node> {
        let counters = [(); 2].map(|()| workspace.ids.counter());
        let mut element = self.of.origin.clone();
        element.subscripts.truncate(element.subscripts.len() - 2);
        element.subscripts.extend(counters.map(|counter| Value::Int(counter.int())));
        let (own, home) = (self.at(&element.subscripts), Value::Element(element));
        let one = if direction == Direction::In { Node::assign(own, home) } else { Node::assign(home, own) };
        let loops = counters.into_iter().zip(["row", "column"]).zip(ends).rfold(
            one,
            |body, ((counter, stem), [first, last])| {
                Node::For(For::new(counter, stem, first, last, vec![body]))
            },
        );
        Node::copy(direction, vec![Value::Temporary(self.pointer)], vec![loops])
    }

    fn load(&self, workspace: &Workspace) -> Vec<Node> {
        let mut ends = self.widened(self.of.reach);
        let [left, right] = &mut ends[1];
        match self.of.reach[1][1] - self.of.reach[1][0] {
            _ if !self.of.is_recurrence => {}
            0 => return Vec::new(),
            lag if self.of.sign > 0 => *right = left.clone() + lag - 1,
            lag => *left = right.clone() - lag + 1,
        }
        self.transfer(workspace, Direction::In, ends)
    }

    /// For an iteration of `outer`: a share of the cache lines of a later block. Each takes its own rows in turn.
    fn fetch_next(&self, outer: &For) -> Vec<Node> {
        use BinaryOp::{Add, BitAnd, Mul, Sub};
        let size = i128::from(self.of.ty.size());
        let in_row = |row: Int| {
            let mut element = self.of.origin.clone();
            let at = element.subscripts.len() - 2;
            element.subscripts[at] = Value::Int(row);
            address(&element)
        };
        let [top, bottom] = self.widened(self.of.reach)[0].clone();
        let pitch = Value::binary(Sub, in_row(Int::least([top.clone() + 1, bottom])), in_row(top.clone()));
        let turn = Value::binary(BitAnd, Value::Int(outer.counter.int()), Value::int(LINE / size - 1));
        let further = Value::int(self.of.sign * AHEAD).cast(Scalar::UnsignedLong);
        let each = (0..self.pitch).step_by((LINE / size) as usize).map(|first| {
            let row = Value::binary(Add, turn.clone(), Value::int(first)).cast(Scalar::UnsignedLong);
            let down = Value::binary(Add, in_row(top.clone()), Value::binary(Mul, row, pitch.clone()));
            fetch(Value::binary(Add, down, further.clone()))
        });
        each.collect()
    }
}

pub fn run(workspace: &Workspace, nodes: &mut [Node]) {
    // A tile may have other copies.
    let taken = (workspace.bytes.get() + LINE - 1) / LINE * LINE;
    let in_blocks = |workspace, outer: &For| in_blocks(workspace, outer, taken);
    let change = |outer: &For| {
        in_blocks(workspace, outer).or_else(|| in_blocks(workspace, &interchanged(workspace, outer)?))
    };
    nodes.iter_mut().for_each(|node| node.replace_loops(&change));
}

/// The nest with its vectors along the outer loop, if they run across the rows of a temporary and no instance depends on
/// another. The scheduler takes any loop to suit a temporary, but its layout follows most of its users.
fn interchanged(workspace: &Workspace, outer: &For) -> Option<For> {
    let [Node::For(inner @ For { run: Run::Simd, .. })] = &outer.body[..] else { return None };
    let [Node::Instance(instance)] = &inner.body[..] else { return None };
    let scop = workspace.scop;
    let mut crosses = false;
    inner.body[0].walk(&mut |value| {
        crosses |= matches!(value, Value::Element(element)
            if scop.region.variable(element.variable).has_free_layout && step(element, inner.counter) == Some(false))
    });
    let pairs = scop.statement(instance.statement).domain.space().ok()?.map_from_set().ok()?;
    let is_free = crosses
        && outer.run == Run::InOrder
        && ![&inner.first, &inner.last].iter().any(|end| end.mentions(outer.counter))
        && scop.dependences.all().and_then(|all| all.extract_map(&pairs)?.is_empty()) == Ok(true);
    let body =
        vec![Node::Instance(Instance { jam: Vec::new(), unaliased_in: Vec::new(), ..instance.clone() })];
    let across = Node::For(For { run: Run::Simd, ..outer.around(body) });
    is_free.then(|| For { run: Run::InOrder, ..inner.around(vec![across]) })
}

/// Its copies lie after the bytes of scratch that are `taken`.
fn in_blocks(workspace: &Workspace, outer: &For, taken: i128) -> Option<Node> {
    let [Node::For(inner @ For { run: Run::Simd, step: 1, .. })] = &outer.body[..] else { return None };
    let rows = inner.first.most_below(&inner.last).filter(|distance| *distance < CROSSWISE_ROWS.into())? + 1;
    if outer.run != Run::InOrder
        || outer.step != 1
        || [&inner.first, &inner.last].iter().any(|end| end.mentions(outer.counter))
        || !is_plain(&inner.body)
        || inner.body.iter().any(Node::has_loop)
    {
        return None;
    }
    let mut body = inner.body.clone();
    let uses = Uses::of(&mut body);
    let variables = BTreeSet::from_iter(uses.0.iter().map(|usage| usage.element.variable));
    let all =
        variables.into_iter().filter_map(|id| crossed(workspace, &uses, id, [outer.counter, inner.counter]));
    let all = Vec::from_iter(all);
    if all.is_empty() {
        return None;
    }

    let column_bytes: i128 = all.iter().map(|of| rows * i128::from(of.ty.size())).sum();
    let length = 1 << (ROOM / column_bytes).max(FEWEST).ilog2();
    let [start, end] = [(); 2].map(|()| workspace.ids.counter());
    let [mut before, mut each, mut after] = [const { Vec::new() }; 3];
    let mut bytes = taken;
    for of in &all {
        let size = i128::from(of.ty.size());
        let [height, width] = of.reach.map(|[low, high]| high - low);
        let [.., Value::Int(y), Value::Int(x)] = &of.origin.subscripts[..] else { return None };
        let mut columns = [start, end].map(|end| x.clone() + (end.int() - outer.counter.int()) * of.sign);
        if of.sign < 0 {
            columns.reverse();
        }
        let copy = Copy {
            of,
            pointer: workspace.ids.temporary(),
            pitch: ((rows + height) * size + LINE - 1) / LINE * LINE / size,
            ends: [
                [&inner.first, &inner.last].map(|end| y.clone() - inner.counter.int() + end.clone()),
                columns,
            ],
        };
        let place = Value::Address(Value::Temporary(workspace.scratch).index(bytes.into()).into()).untyped();
        bytes += copy.pitch * (length + width) * size;
        let stem = format!("{}_crosswise", workspace.scop.region.variable(of.origin.variable).stem());
        before.push(
            Definition::temporary(copy.pointer, stem, Ty::Restricted(Ty::from(of.ty).into()), Some(place))
                .node(),
        );
        before.extend(copy.load(workspace));
        if workspace.scop.region.variable(of.origin.variable).storage != Storage::Added {
            each.extend(copy.fetch_next(outer));
        }
        if let Some(written) = of.written {
            after.extend(copy.transfer(workspace, Direction::Out, copy.widened(written.map(|at| [at; 2]))));
        }
        for (element, _) in &of.elements {
            body.iter_mut().for_each(|node| {
                node.replace(&Value::Element(element.clone()), &copy.at(&element.subscripts))
            });
        }
    }
    workspace.reserve(bytes);
    let last = Int::least([start.int() + length - 1, outer.last.clone()]);
    each.push(Node::For(inner.around(body)));
    let columns = For { first: start.int(), last: end.int(), ..outer.around(each) };
    let block = [
        vec![Node::Bind { counter: end, stem: "end".into(), value: last }],
        before,
        vec![Node::For(columns)],
        after,
    ];
    let blocks = For {
        step: length,
        ..For::new(start, "start", outer.first.clone(), outer.last.clone(), block.concat())
    };
    Some(Node::Block(Node::guarded(inner.runs(), vec![Node::For(blocks)], Vec::new())))
}
