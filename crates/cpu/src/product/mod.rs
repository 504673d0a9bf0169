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
mod direct;
mod domain;
mod instruction;
mod layers;
mod pack;
mod padded;
mod pairs;
mod prefetch;
pub mod solves;
mod vector;
pub mod wide;

use std::cell::{Cell, RefCell};

use domain::{Domain, Range};
pub use instruction::MULTIPLY;
use layers::Layers;
use pairs::Pairs;
use scopc_codegen::{
    Condition, CounterId, Definition, For, Ids, Int, Node, Relation, TempId, TileOf, Ty, Value,
};
use scopc_frontend::{Expr, Scalar};
use scopc_sched::Run;
use scopc_sched::product::{Product, Side};
use scopc_scop::{Result, Scop};
pub use vector::VECTOR_BYTES;
use vector::Vectors;

/// The most bytes of copies in one tile.
const LARGEST: i128 = 64 << 20;

/// Plain loops are faster for a tile whose sides add up to less.
const SMALL: i128 = 32;

/// The same for fewer rows, if plain loops have vectors and if they do not.
const FEW: [i128; 2] = [6, 2];

/// What the products of one region share.
pub struct Workspace<'a> {
    pub scop: &'a Scop,
    pub ids: &'a Ids,
    /// A pointer to each thread's room for copies, and the bytes that it needs so far.
    pub scratch: TempId,
    pub bytes: Cell<i128>,
    pub wide: RefCell<wide::Functions>,
    pub weighs_sizes: bool,
    /// The number of threads, if the code may adapt to it, and the bytes of each one's second-level cache.
    pub team: Option<TempId>,
    pub cache: i128,
}

impl Workspace<'_> {
    /// The pointer to the room, which now has at least so many `bytes`.
    pub fn reserve(&self, bytes: i128) -> TempId {
        self.bytes.set(self.bytes.get().max(bytes));
        self.scratch
    }

    /// Defines `id` as the pointer to elements of type `ty`, so many `bytes` into the room.
    fn define_copy(&self, id: TempId, stem: &str, ty: Scalar, bytes: i128) -> Node {
        let start = Value::Address(Value::Temporary(self.scratch).index(bytes.into()).into()).untyped();
        Definition::temporary(id, stem, Ty::Restricted(Ty::from(ty).into()), Some(start)).node()
    }
}

/// The counters of the code, beside those of the depth.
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
}

struct Kernel<'a> {
    scop: &'a Scop,
    workspace: &'a Workspace<'a>,
    product: &'a Product,
    domain: Domain,
    /// One for each [`Index`].
    counters: Vec<CounterId>,
    /// The copy of each operand.
    copies: Vec<TempId>,
    /// The vectors of the block, and the array that it goes through at an edge.
    sums: Vec<TempId>,
    edge: TempId,
    /// A pointer to each of its rows.
    starts: Vec<TempId>,
    vectors: Vectors,
    pairs: Option<Pairs>,
    /// The number of points in the depth, at most.
    length: i128,
    /// Whether the rows, and the columns, are a whole number of blocks.
    divides: [bool; 2],
    /// Whether its instances depend on sizes that are known only at run time.
    has_open_sizes: bool,
}

/// The code for `tile`, if it can have better than plain loops.
pub fn code(workspace: &Workspace, tile: &TileOf) -> Result<Option<Vec<Node>>> {
    let Workspace { scop, ids, .. } = *workspace;
    let product = tile.product;
    let counters = ids.counters(Index::Vector as usize + 1);
    let axes = [counters[Index::Row as usize], counters[Index::Column as usize]];
    let axes = [&axes[..], &ids.counters(product.depth.len() + product.stack.len())].concat();
    let Some(mut domain) = Domain::new(scop, ids, tile, &axes)? else { return Ok(None) };
    let divides = [(0, product.rows), (1, product.columns())]
        .map(|(axis, size)| domain.ranges[axis].0.is_multiple_of(size.into()));
    let is_constant = domain.ranges[..2].iter().all(|(range, _)| range.length().as_constant().is_some());
    if product.window.is_some() || product.is_direct && is_constant && domain.instances.is_empty() {
        return if domain.instances.is_empty() { direct::code(workspace, tile, &domain) } else { Ok(None) };
    }
    let pairs = product.has_pairs.then(|| Pairs::of(&mut domain)).flatten();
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
    let lengths = Vec::from_iter(domain.ranges.iter().map(|(range, _)| range.length()));
    let mut body = domain.name_ends(ids);
    let layers = pairs.is_none().then(|| Layers::of(workspace, product, &mut domain, width)).flatten();
    let kernel = Kernel {
        scop,
        workspace,
        product,
        domain,
        counters,
        copies: ids.temporaries(product.formula.operands.len()),
        sums: ids.temporaries((product.rows * product.vectors) as usize),
        edge: ids.temporary(),
        starts: ids.temporaries(product.rows as usize),
        vectors: Vectors::new(product, ids, pairs.is_some()),
        pairs,
        length,
        divides,
        has_open_sizes,
    };
    let pays = match workspace.weighs_sizes && has_open_sizes {
        true => pays(&lengths, FEW[usize::from(kernel.is_strided(Side::Columns, &kernel.columns()))]),
        false => Condition::Always(true),
    };
    let (copies, bytes) = kernel.define_copies(width)?;
    if bytes > LARGEST {
        return Ok(None);
    }
    workspace.reserve(bytes);
    body.extend(copies);
    let mut work = kernel.ragged_or_not(|is_ragged| kernel.pack_columns(is_ragged))?;
    let blocks =
        kernel.each_panel([kernel.fetch_next_block()?, kernel.pack_elements()?, kernel.block()?].concat());
    let sliver = kernel.ragged_or_not(|is_ragged| kernel.pack_rows(is_ragged))?;
    let slivers = kernel.each_sliver([sliver, vec![blocks]].concat());
    work.extend(kernel.nest(&Vec::from_iter(&kernel.domain.stack), Run::InOrder, vec![slivers]));
    body.extend(match layers {
        Some(layers) => layers.around(work),
        None => work,
    });

    let types = kernel.vectors.definitions(Value::Shared(&VECTOR_BYTES));
    let blocked = Node::Block([vec![Node::Origin(product.statement)], types, body].concat());
    let plain = if pays == Condition::Always(true) { Vec::new() } else { (tile.plain)()? };
    Ok(Some(Node::guarded(
        kernel.domain.exists.clone(),
        Node::guarded(pays, vec![blocked], plain),
        Vec::new(),
    )))
}

/// Copies so many elements of type `ty` between two addresses.
fn copy_elements(to: Value, from: Value, count: Int, ty: Scalar) -> Node {
    let bytes = Value::Int(count * ty.size().into()).cast(Scalar::UnsignedLong);
    Node::Do(Value::Call("__builtin_memcpy".into(), vec![to, from, bytes]))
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
    /// The definitions of the operands' copies for a tile of `width` columns, and the bytes of scratch that they take.
    fn define_copies(&self, width: i128) -> Result<(Vec<Node>, i128)> {
        let columns = i128::from(self.product.columns());
        let mut nodes = Vec::new();
        let mut bytes = 0;
        for (operand, id) in self.product.formula.operands.iter().zip(&self.copies) {
            let (stem, elements) = match operand.side {
                Side::Fixed => {
                    nodes.push(
                        Definition::temporary(*id, "fixed", operand.ty, Some(self.value(&operand.expr)?))
                            .node(),
                    );
                    continue;
                }
                Side::Rows => ("sliver", i128::from(self.product.rows) * self.length),
                Side::Elements => ("factors", i128::from(self.product.rows) * columns),
                Side::Columns => ("panels", (width + columns - 1) / columns * columns * self.length),
            };
            nodes.push(self.workspace.define_copy(*id, stem, operand.ty, bytes));
            // The extra line keeps the copies from sharing sets of the cache.
            bytes += (elements * i128::from(operand.ty.size()) + 127) / 64 * 64;
        }
        Ok((nodes, bytes))
    }

    fn counter(&self, index: Index) -> CounterId {
        self.counters[index as usize]
    }

    fn at(&self, index: Index) -> Int {
        self.counter(index).int()
    }

    fn bind(&self, index: Index, stem: &'static str, value: Int) -> Node {
        Node::Bind { counter: self.counter(index), stem: stem.into(), value }
    }

    fn range(&self, index: Index, first: Int, last: Int) -> Range {
        Range { counter: self.counter(index), first, last }
    }

    /// The rows of the block that the tile has.
    fn rows(&self) -> Range {
        let top = self.at(Index::Top);
        let size = i128::from(self.product.rows);
        self.range(
            Index::Row,
            top.clone(),
            if self.divides[0] { top + size - 1 } else { self.at(Index::Bottom) },
        )
    }

    fn columns(&self) -> Range {
        let left = self.at(Index::Left);
        let size = i128::from(self.product.columns());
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
            outer * most.unwrap_or(1).into() + range.counter.int() - range.first.clone()
        })
    }

    /// `expr` at the current row, column and depth.
    fn value(&self, expr: &Expr) -> Result<Value> {
        self.domain.value(self.scop, expr)
    }

    fn each(&self, range: &Range, run: Run, body: Vec<Node>) -> Node {
        Node::For(For { run, ..self.domain.each(self.scop, self.product, range, body) })
    }

    /// Loops over `ranges`, the innermost of which runs as `run` says.
    fn nest(&self, ranges: &[&Range], run: Run, body: Vec<Node>) -> Vec<Node> {
        let runs = std::iter::once(run).chain(std::iter::repeat(Run::InOrder));
        ranges.iter().rev().zip(runs).fold(body, |body, (range, run)| vec![self.each(range, run, body)])
    }

    fn each_part(&self, axis: usize, ends: [(Index, &'static str); 2], size: i64, body: Vec<Node>) -> Node {
        let Range { first, last, .. } = self.domain.ranges[axis].0.clone();
        let [(start, stem), (end, name)] = ends;
        let end = self.bind(end, name, Int::least([self.at(start) + i128::from(size - 1), last.clone()]));
        let body = [Vec::from_iter((!self.divides[axis]).then_some(end)), body].concat();
        Node::For(For { step: size.into(), ..For::new(self.counter(start), stem, first, last, body) })
    }

    fn each_sliver(&self, body: Vec<Node>) -> Node {
        self.each_part(0, [(Index::Top, "top"), (Index::Bottom, "bottom")], self.product.rows, body)
    }

    fn each_panel(&self, body: Vec<Node>) -> Node {
        self.each_part(1, [(Index::Left, "left"), (Index::Right, "right")], self.product.columns(), body)
    }
}
