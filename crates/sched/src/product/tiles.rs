//! The loops over the tiles of a product.

use std::rc::Rc;

use scopc_isl::{Result, UnionMap};
use scopc_scop::StmtId;

use super::{Product, Side, Window};
use crate::choices::chosen;
use crate::machine::{FRESH_BYTE, THREAD_WORK};
use crate::nest::{Scheduler, Scope};
use crate::parallelotope::unit;
use crate::{Leaf, Loop, Row, Run, Step, Tree};

/// The fewest updates of one element, and the most time for copies as a share of the rest, with which a product pays.
const LEAST_DEPTH: f64 = 6.0;
const MOST_COPYING: f64 = 1.5;

/// Copying an operand takes as long as using it for this many rows or columns.
pub const COPY: f64 = 14.0;

/// The rows of a tile where no bound on them is known, and the values of each iterator that stacks them.
const OPEN_ROWS: f64 = 512.0;
const OPEN_STACK: i64 = 8;

/// The rows that a stack should give a tile where they are known.
const STACKED_ROWS: f64 = 256.0;

/// The share of the second-level cache for the operands of a tile's columns.
const CACHE_SHARE: f64 = 0.6;

/// The most bytes for each of them. More save next to no copies of the rows, and take new pages.
const MOST_ROOM: f64 = 327_680.0;

/// The most that a tile's depth may be of the side of a square in that room. Depth saves passes over the elements, and width
/// saves copies of the rows.
const OBLONG: f64 = 1.25;

/// The share of a product's time that getting memory for those may take, and the bytes that they get in any case.
const FRESH_SHARE: f64 = 0.15;
const LEAST_ROOM: f64 = 8192.0;

/// The most values of a loop over the depth that plain loops unroll whole.
const WINDOW: f64 = 9.0;

/// The blocks down the tile of a window, and the bytes across it. Neighbouring tiles repeat the margins of their copies.
const SLIDING_TILE: (i64, f64) = (2, 16384.0);
const SHARING_TILE: (i64, f64) = (16, 16384.0);
const COPYING_TILE: (i64, f64) = (8, 8192.0);

/// The least multiple of `step` that divides `span` into `count` tiles.
fn even(span: f64, count: f64, step: i64) -> i64 {
    (span / count / step as f64).ceil() as i64 * step
}

/// The same, for as few tiles as `most` allows.
fn at_most(span: f64, most: f64, step: i64) -> i64 {
    even(span, (span / ((most as i64 / step).max(1) * step) as f64).ceil(), step)
}

/// The tile sizes that a product would like.
pub struct Sizes {
    /// One for each iterator. Absent if one tile can have all its values.
    pub sizes: Vec<Option<i64>>,
    /// The iterator whose tiles threads should share.
    pub shared: Option<usize>,
}

impl Scheduler<'_> {
    /// The statement's product, if enough of it is left in `scope`.
    pub fn product(&self, id: StmtId, scope: &Scope) -> Option<&Rc<Product>> {
        let product = self.products.get(&id)?;
        let spans = self.spans(id, scope);
        // A tile has only one value of each loop around one with no bound, since the updates keep their order.
        let whole = product.depth.iter().rposition(|one| self.shape(id).open.contains(&one.0)).unwrap_or(0);
        let all = [
            product.stack.iter().fold(spans[product.row], |rows, at| rows * spans[*at]),
            spans[product.column],
            product.depth[whole..].iter().map(|one| spans[one.0]).product(),
        ];
        let pays = match self.options.tile_size {
            _ if product.window.is_some() => spans[product.row] >= 2.0 && spans[product.column] >= 2.0,
            Some(_) => all.iter().all(|span| *span >= 2.0),
            None if product.is_direct && self.rank(id, scope, &[]) > 2 => true,
            None => COPY / all[0] + COPY / all[1] <= MOST_COPYING && all[2] >= LEAST_DEPTH,
        };
        pays.then_some(product)
    }

    fn spans(&self, id: StmtId, scope: &Scope) -> Vec<f64> {
        let parallelotope = self.parallelotope(id, scope);
        let dims = self.shape(id).spans.len();
        (0..dims).map(|at| parallelotope.span(&unit(dims, at))).collect()
    }

    /// `parallel` has the iterators that threads can share.
    pub fn product_sizes(&self, product: &Product, parallel: &[usize], scope: &Scope) -> Result<Sizes> {
        let id = product.statement;
        let Sizes { mut sizes, shared } = match &product.window {
            Some(window) => self.sizes_in_place(product, window, parallel, scope)?,
            None => self.sizes_for_copies(product, parallel, scope)?,
        };
        let (_, given) = self.options.choices.sizes_for(self.scop, &[id], id);
        let outermost = product
            .depth
            .iter()
            .map(|one| one.0)
            .rfind(|at| sizes[*at].is_some())
            .unwrap_or(product.depth[0].0);
        for at in [product.row, product.column, outermost].into_iter().filter(|_| scope.tiles == 0) {
            sizes[at] = chosen(given, Some(at)).or(sizes[at]);
        }
        if let Some(forced) = self.options.tile_size {
            for at in product.stack.iter().copied().chain([product.row, product.column, outermost]) {
                sizes[at] = Some(forced);
            }
        }
        Ok(Sizes { shared, sizes })
    }

    /// A tile has the whole window, and stays in the cache for the statements around it.
    fn sizes_in_place(
        &self,
        product: &Product,
        window: &Window,
        parallel: &[usize],
        scope: &Scope,
    ) -> Result<Sizes> {
        let spans = self.spans(product.statement, scope);
        let mut sizes = vec![Some(1); spans.len()];
        product.depth.iter().for_each(|one| sizes[one.0] = None);
        let (blocks, bytes) = match window.down {
            None => SHARING_TILE,
            Some(_) if window.copied.is_empty() => SLIDING_TILE,
            Some(_) => COPYING_TILE,
        };
        sizes[product.row] = Some(at_most(spans[product.row], (blocks * product.rows) as f64, product.rows));
        let widest = bytes / product.formula.widest() as f64;
        let width = if self.shape(product.statement).open.contains(&product.column) {
            widest
        } else {
            spans[product.column]
        };
        sizes[product.column] = Some(at_most(width, widest, product.columns()));
        let shared = parallel.iter().copied().find(|at| sizes[*at].is_some());
        for (at, extent) in self.extents(product.statement, scope)?.into_iter().enumerate() {
            sizes[at]
                .take_if(|size| shared != Some(at) && extent.is_some_and(|extent| extent <= *size as f64));
        }
        Ok(Sizes { shared, sizes })
    }

    fn sizes_for_copies(&self, product: &Product, parallel: &[usize], scope: &Scope) -> Result<Sizes> {
        let id = product.statement;
        let machine = &self.options.machine;
        let spans = self.spans(id, scope);
        let extents = self.extents(id, scope)?;
        let bytes =
            |side| product.formula.side(side).map(|(_, one)| one.ty.size() as f64).sum::<f64>().max(1.0);
        let mut sizes = vec![Some(1); spans.len()];
        let mut depth = 1.0;
        // Where there is little work, getting new memory for the copies would take as long.
        let cycles = self.shape(id).instances(&self.parallelotope(id, &Scope::default())) * product.cycles();
        let room = (FRESH_SHARE * cycles / FRESH_BYTE)
            .max(LEAST_ROOM)
            .min(CACHE_SHARE * machine.cache())
            .min(MOST_ROOM * product.formula.side(Side::Columns).count().max(1) as f64);
        // The operands of one block's rows stay in the first-level cache.
        let deepest = (machine.first_cache as f64 / 2.0 / product.rows as f64 / bytes(Side::Rows))
            .min(OBLONG * (room / bytes(Side::Columns)).sqrt())
            .clamp(64.0, 512.0)
            .min(room / product.columns() as f64 / bytes(Side::Columns));
        for (at, _) in product.depth.iter().rev() {
            // Only the outermost of them can have tiles, since the updates keep their order.
            let Some(extent) = extents[*at].filter(|extent| depth * extent <= 1.25 * deepest) else {
                // The copies of the rows then start at whole vectors.
                let step = if deepest / depth >= 8.0 * product.lanes as f64 { product.lanes } else { 1 };
                let size = at_most(spans[*at], deepest / depth, step);
                (sizes[*at], depth) = (Some(size), depth * size as f64);
                break;
            };
            (sizes[*at], depth) = (None, depth * extent);
        }
        let widest = room / depth / bytes(Side::Columns);
        let is_open = self.is_open(id, &Scope::default());
        let (row, column) = (product.row, product.column);
        let height = if extents[row].is_some() { spans[row] } else { OPEN_ROWS };
        let width =
            at_most(spans[column], widest.min(spans[column] + product.columns() as f64), product.columns());
        // It only marks the nest. The code cuts all its parallel loops once it knows the threads.
        let tiled = parallel.iter().copied().filter(|at| sizes[*at].is_some());
        let shared = tiled.min_by_key(|at| (extents[*at].is_some(), *at != column));
        let needed = |at: usize, size: i64| {
            (shared == Some(at) || extents[at].is_none_or(|extent| extent > size as f64)).then_some(size)
        };
        sizes[row] = needed(row, even(height, 1.0, product.rows));
        sizes[column] = needed(column, width);
        for at in product.stack.iter().copied().filter(|_| is_open || COPY / spans[row] >= 0.15) {
            sizes[at] =
                needed(at, if is_open { OPEN_STACK } else { (STACKED_ROWS / spans[row]).ceil() as i64 });
        }
        Ok(Sizes { shared, sizes })
    }

    /// The loops of a tile that is too thin for blocks. Vectors run along its columns if its arrays do, and the
    /// `dependences` within it allow. A block copies its operands first, so it can overwrite them where these loops cannot.
    fn plain_loops(&self, product: &Rc<Product>, loops: Vec<Row>, dependences: &UnionMap) -> Result<Tree> {
        let id = product.statement;
        let shape = self.shape(product.statement);
        let mut leaf =
            Leaf { product: Some(product.clone()), shape: Some(self.shapes[id.0].clone()), ..Leaf::new(id) };
        let column = &loops[product.column];
        let may_jam = column.is_parallel(dependences)?;
        let mut may_vectorise = true;
        if !may_jam {
            let mut tied = dependences.clone();
            for (_, row) in loops.iter().enumerate().filter(|(at, _)| *at != product.column) {
                may_vectorise = may_vectorise && row.respects(&tied)?;
                tied = row.ties(&tied, 1)?;
            }
            may_vectorise = may_vectorise && column.is_parallel(&tied)?;
        }
        let mut order =
            Vec::from_iter(loops.into_iter().enumerate().map(|(at, row)| (at, row, Run::InOrder)));
        if may_vectorise
            && shape.has_vectors
            && shape.references.iter().all(|reference| reference.runs_along(product.column))
        {
            let (at, row, _) = order.remove(product.column);
            let window = order
                .last()
                .filter(|last| product.depth.iter().any(|one| one.0 == last.0))
                .map(|last| shape.spans[last.0]);
            leaf.jam.extend(
                window.filter(|span| may_jam && shape.is_box && *span <= WINDOW).map(|span| span as i64),
            );
            order.push((at, row, Run::Simd));
        }
        Ok(order
            .into_iter()
            .rfold(Tree::Leaf(leaf), |body, (_, row, run)| Loop::around(Step::Point(row), run, body)))
    }

    /// The loops of a statement with no others in them, if all its tiles are products.
    pub fn product_tree(&self, id: StmtId, dependences: &UnionMap, scope: &Scope) -> Result<Option<Tree>> {
        let Some(product) = self.product(id, scope) else { return Ok(None) };
        let mut conflicts = UnionMap::from_map(&product.conflicts)?;
        for (row, size) in &scope.limits {
            conflicts = row.only(&[id]).ties(&conflicts, *size)?;
        }
        if !conflicts.is_empty()? {
            return Ok(None);
        }
        let loops = self.source_loops(id);
        let spans = self.spans(id, scope);
        let product = &match spans[product.column] as i64 {
            // The tile around it has not been sized for its block.
            width if scope.tiles > 0 && width < 2 * product.columns() => {
                Rc::new(product.within(&self.options.machine, &spans))
            }
            _ => product.clone(),
        };
        let mut parallel = Vec::new();
        let cycles = self.shape(id).instances(&self.parallelotope(id, scope)) * product.cycles();
        let wants_threads = match scope.limits.is_empty() {
            true => self.may_want_threads(&[id], cycles, scope),
            false => self.wants_threads(cycles, scope),
        };
        for at in (0..loops.len()).filter(|_| wants_threads) {
            // A loop of the source that is not outermost may have dependences that go backwards.
            parallel.extend((spans[at] > 1.0 && loops[at].is_parallel(dependences)?).then_some(at));
        }
        let Sizes { sizes, shared } = self.product_sizes(product, &parallel, scope)?;
        let rank = |at: &usize| {
            let is_depth = product.depth.iter().any(|one| one.0 == *at);
            (shared != Some(*at), is_depth, *at == product.row, *at == product.column)
        };
        let mut order = Vec::from_iter((0..loops.len()).filter(|at| sizes[*at].is_some()));
        order.sort_by_key(rank);

        let mut steps = Vec::new();
        let mut left = dependences.clone();
        for at in order {
            let mut row = loops[at].clone();
            let size = sizes[at].unwrap_or(1);
            let mut run = Run::InOrder;
            if shared == Some(at) {
                // Taking turns costs too much for a batch of small products.
                let is_short = self.shape(id).is_box && cycles * size as f64 / spans[at] < THREAD_WORK;
                run = if is_short { Run::Threads } else { Run::UnevenThreads };
                // The largest tiles go first.
                if !self.is_open(id, scope) && (self.taper(id, at)? > 1.1) == (row.slope(id)[at] > 0) {
                    row = row.reversed()?;
                }
            }
            let row = self.aligned(id, row)?;
            if !row.respects(&left)? {
                return Ok(None);
            }
            left = row.ties(&left, size)?;
            steps.push((Step::Tile(row, size), run));
        }
        let inside = self.plain_loops(product, loops, &left)?;
        Ok(Some(
            steps
                .into_iter()
                .rfold(Tree::Tile(inside.into()), |body, (step, run)| Loop::around(step, run, body)),
        ))
    }
}
