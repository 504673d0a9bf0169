//! The code for the tile of a product.
//!
//! ```text
//! copy the operands of all columns into panels, which stay in the second-level cache
//! for each few rows:
//!     copy their operands, which stay in the first-level cache
//!     for each panel:
//!         load a block of elements into vectors, update it along the depth, and store it
//! ```

mod block;
mod domain;
mod pack;
mod prefetch;
mod vector;
pub mod wide;

use std::cell::RefCell;

use scopc_codegen::host::SCRATCH;
use scopc_codegen::{Atom, Condition, For, Int, Node, Relation, TileOf, Value, expression};
use scopc_frontend::Expr;
use scopc_isl::Result;
use scopc_sched::Run;
use scopc_sched::product::{Product, Side};
use scopc_scop::Scop;

use domain::{Domain, Range, counter};
use vector::Vectors;
pub use vector::declare_width;

/// The most bytes of copies in one tile.
const LARGEST: i128 = 64 << 20;

/// Plain loops are faster for a tile whose sides add up to less.
const SMALL: i128 = 32;

/// The same for fewer rows, if plain loops have vectors and if they do not.
const FEW: [i128; 2] = [6, 2];

/// The counters of the code, by their distance from the tile's depth.
#[derive(Clone, Copy)]
enum Index {
    Row,
    Column,
    /// The corners of the block.
    Top,
    Bottom,
    Left,
    Right,
    /// The part of the outermost depth that all of the block has.
    Start,
    End,
    Vector,
    /// From here on, the counters of the depth and of the stack, and then the ends of all ranges.
    Depth,
}

struct Kernel<'a> {
    scop: &'a Scop,
    product: &'a Product,
    domain: Domain,
    depth: usize,
    vectors: Vectors,
    /// The number of points in the depth, at most.
    length: i128,
    /// Whether the rows, and the columns, are a whole number of blocks.
    divides: [bool; 2],
    /// Whether its instances depend on sizes that are known only at run time.
    has_open_sizes: bool,
    /// Those of the region so far.
    functions: &'a RefCell<Vec<wide::Function>>,
}

fn assign(place: Value, value: Value) -> Node {
    Node::Do(Value::Assign(None, place.into(), value.into()))
}

fn index(array: Value, at: Int) -> Value {
    Value::Index(array.into(), Value::Int(at).into())
}

/// The code, and the bytes of [`SCRATCH`] that it uses.
pub fn code(
    scop: &Scop,
    tile: &TileOf,
    weighs_sizes: bool,
    functions: &RefCell<Vec<wide::Function>>,
) -> Result<Option<(Vec<Node>, i128)>> {
    let (product, depth) = (tile.product, tile.depth);
    let inner = (0..product.depth.len() + product.stack.len()).map(|at| Index::Depth as usize + at);
    let counters = Vec::from_iter(
        [Index::Row as usize, Index::Column as usize].into_iter().chain(inner).map(|at| depth + at),
    );
    let Some(mut domain) = Domain::new(scop, tile, &counters)? else { return Ok(None) };
    let size = |ranges: &[(Range, Option<i64>)]| {
        ranges
            .iter()
            .try_fold(1, |all: i128, one| Some(all * i128::from(one.1?)).filter(|all| *all <= LARGEST))
    };
    let (Some(width), Some(length)) = (size(&domain.ranges[1..2]), size(&domain.ranges[2..])) else {
        return Ok(None);
    };

    let whole = &scop.statement(product.statement).domain;
    let has_open_sizes = !whole.project_out_all_params()?.is_subset(whole)?;
    let lengths =
        Vec::from_iter(domain.ranges.iter().map(|(range, _)| range.last.clone() - range.first.clone() + 1));
    let divides = [(0, product.rows), (1, product.columns())].map(|(axis, size)| {
        let Range { first, last, .. } = domain.ranges[axis].0.clone();
        (last - first + 1).as_constant().is_some_and(|length| length % i128::from(size) == 0)
    });
    let (mut body, mut next) = (Vec::new(), counters[counters.len() - 1]);
    for (range, _) in &mut domain.ranges {
        for (stem, end) in [("first", &mut range.first), ("last", &mut range.last)] {
            if end.as_constant().is_none() {
                next += 1;
                body.push(Node::Bind { depth: next, stem, value: std::mem::replace(end, counter(next)) });
            }
        }
    }
    let kernel = Kernel {
        scop,
        product,
        domain,
        depth,
        vectors: Vectors::new(product),
        length,
        divides,
        has_open_sizes,
        functions,
    };
    let pays = match weighs_sizes && has_open_sizes {
        true => pays(&lengths, FEW[usize::from(kernel.is_strided(Side::Columns, &kernel.columns()))]),
        false => Condition::Always(true),
    };
    let (mut bytes, columns) = (0, i128::from(product.columns()));
    for (at, operand) in product.formula.operands.iter().enumerate() {
        let ty = operand.ty.name();
        let (stem, form, part) = match operand.side {
            Side::Fixed => ("fixed", format!("{ty} @ = $"), kernel.value(&operand.expr)?),
            side => {
                let (start, across) = (
                    bytes,
                    if side == Side::Rows {
                        product.rows.into()
                    } else {
                        (width + columns - 1) / columns * columns
                    },
                );
                // The extra line keeps the copies from sharing sets of the cache.
                bytes += (across * length * i128::from(operand.ty.size()) + 127) / 64 * 64;
                let place = Value::Address(index(Value::Temporary(SCRATCH), start.into()).into());
                (
                    if side == Side::Rows { "sliver" } else { "panels" },
                    format!("{ty} *__restrict @ = (void *)$"),
                    place,
                )
            }
        };
        body.push(Node::Define { temporary: at, stem: stem.into(), form, parts: vec![part] });
    }
    body.extend(kernel.pack_columns()?);
    let blocks = kernel.each_panel([kernel.fetch_next_block()?, kernel.block()?].concat());
    let slivers = kernel.each_sliver([kernel.pack_rows()?, vec![blocks]].concat());
    body.extend(kernel.nest(&Vec::from_iter(&kernel.domain.stack), Run::InOrder, vec![slivers]));
    let plain = if pays == Condition::Always(true) { Vec::new() } else { (tile.plain)()? };
    let body = Node::guarded(
        pays,
        vec![Node::Block(
            [vec![Node::Origin(product.statement)], kernel.vectors.definitions(), body].concat(),
        )],
        plain,
    );
    Ok((bytes <= LARGEST).then(|| (Node::guarded(kernel.domain.exists.clone(), body, Vec::new()), bytes)))
}

/// Whether a tile with these `lengths` is large enough to pay for the copies.
fn pays(lengths: &[Int], few: i128) -> Condition {
    let depth = lengths[2..].iter().fold(Int::default(), |sum, length| sum + length.clone());
    let tests = [
        // Few rows do not pay for copying the columns, unless those are too few for plain loops as well.
        (Int::greatest([lengths[0].clone(), Int::from(few + SMALL / 2) - lengths[1].clone()]), few),
        (lengths[1].clone() + depth.clone(), SMALL / 2),
        (lengths[0].clone() + lengths[1].clone() + depth, SMALL),
    ];
    tests.into_iter().fold(Condition::Always(true), |all, (length, least)| {
        all.and(Condition::compare(length, Relation::AtLeast, least.into()))
    })
}

impl Kernel<'_> {
    fn at(&self, index: Index) -> Int {
        counter(self.depth + index as usize)
    }

    fn bind(&self, index: Index, stem: &'static str, value: Int) -> Node {
        Node::Bind { depth: self.depth + index as usize, stem, value }
    }

    fn range(&self, index: Index, first: Int, last: Int) -> Range {
        Range { counter: self.depth + index as usize, first, last }
    }

    /// The rows of the block that the tile has.
    fn rows(&self) -> Range {
        let (top, size) = (self.at(Index::Top), i128::from(self.product.rows));
        self.range(
            Index::Row,
            top.clone(),
            if self.divides[0] { top + size - 1 } else { self.at(Index::Bottom) },
        )
    }

    fn columns(&self) -> Range {
        let (left, size) = (self.at(Index::Left), i128::from(self.product.columns()));
        self.range(
            Index::Column,
            left.clone(),
            if self.divides[1] { left + size - 1 } else { self.at(Index::Right) },
        )
    }

    /// Whether the block has all its rows, for axis 0, or all its columns.
    fn is_full(&self, axis: usize) -> Condition {
        let (own, size) = if axis == 0 {
            (self.rows(), self.product.rows)
        } else {
            (self.columns(), self.product.columns())
        };
        match self.domain.ranges[axis].1 {
            Some(most) if most < size => Condition::Always(false),
            _ => Condition::compare(own.last, Relation::Equal, own.first + i128::from(size - 1)),
        }
    }

    fn depths(&self) -> Vec<&Range> {
        self.domain.ranges[2..].iter().map(|one| &one.0).collect()
    }

    /// The number of the current point of the depth.
    fn point(&self) -> Int {
        self.domain.ranges[2..].iter().fold(Int::default(), |outer, (range, most)| {
            outer * most.unwrap_or(1).into() + counter(range.counter) - range.first.clone()
        })
    }

    /// `expr` at the current row, column and depth.
    fn value(&self, expr: &Expr) -> Result<Value> {
        let iterator = |atom: &Atom| {
            if let Atom::Slot(at) = atom { self.domain.iterators.get(*at).cloned() } else { None }
        };
        Ok(substituted(expression(&self.scop.region, expr)?, &iterator))
    }

    fn each(&self, range: &Range, run: Run, body: Vec<Node>) -> Node {
        let iterator =
            self.domain.iterators.iter().position(|one| one.factor(&Atom::Counter(range.counter)).abs() == 1);
        let stem =
            iterator.map_or("at", |at| &self.scop.statement(self.product.statement).iterators[at]).into();
        let Range { counter, first, last } = range.clone();
        Node::For(For { depth: counter, stem, first, last, step: 1, run, body })
    }

    /// Loops over `ranges`, the innermost of which runs as `run` says.
    fn nest(&self, ranges: &[&Range], run: Run, body: Vec<Node>) -> Vec<Node> {
        let runs = std::iter::once(run).chain(std::iter::repeat(Run::InOrder));
        ranges.iter().rev().zip(runs).fold(body, |body, (range, run)| vec![self.each(range, run, body)])
    }

    fn each_part(&self, axis: usize, ends: [(Index, &'static str); 2], size: i64, body: Vec<Node>) -> Node {
        let (Range { first, last, .. }, [(start, stem), (end, name)]) =
            (self.domain.ranges[axis].0.clone(), ends);
        let end = self.bind(end, name, Int::least([self.at(start) + i128::from(size - 1), last.clone()]));
        let (depth, body) = (
            self.depth + start as usize,
            [Vec::from_iter((!self.divides[axis]).then_some(end)), body].concat(),
        );
        Node::For(For { depth, stem: stem.into(), first, last, step: size.into(), run: Run::InOrder, body })
    }

    fn each_sliver(&self, body: Vec<Node>) -> Node {
        self.each_part(0, [(Index::Top, "top"), (Index::Bottom, "bottom")], self.product.rows, body)
    }

    fn each_panel(&self, body: Vec<Node>) -> Node {
        self.each_part(1, [(Index::Left, "left"), (Index::Right, "right")], self.product.columns(), body)
    }
}

fn substituted(value: Value, with: &dyn Fn(&Atom) -> Option<Int>) -> Value {
    match Node::substituted(&[Node::Do(value)], with).pop() {
        Some(Node::Do(value)) => value,
        _ => unreachable!("a substitution keeps the nodes"),
    }
}
