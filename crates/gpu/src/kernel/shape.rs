//! Chooses a kernel's tile, block and grid. The figures are for an H100, and any others give the same result.

use std::collections::BTreeSet;

use scopc_isl::Map;
use scopc_sched::{Loop, Row, Tree, steps};
use scopc_scop::{Result, Scop};

use super::mapping::iteration;
use super::reduction::Kind;
use crate::Options;
use crate::sizes::{Given, LONGEST_TILE};

/// The multiprocessors of an H100 SXM, by its data sheet.
const PROCESSORS: f64 = 132.0;
const THREADS: i64 = 256;
const WARP: i64 = 32;

/// With fewer threads than this, each waits for memory with none to take its place.
const FEW_THREADS: i64 = 32_768;

/// The 32-bit registers that the accumulators of a contraction may take.
const ACCUMULATORS: i64 = 64;

/// A thread with more points than this loops over them, and has no registers for them.
const MOST_UNROLLED: i64 = 64;

/// Loops with no more iterations than this are taken for the window of a filter.
const WIDEST_WINDOW: i64 = 16;

/// The most blocks of a reduction, each of which leaves a partial result.
const MOST_PARTS: i64 = 1024;

/// The most blocks along x, y and z.
const GRID_LIMITS: [i64; 3] = [(1 << 31) - 1, 65_535, 65_535];

/// The shared memory that PPCG takes by default.
const BASELINE_SHARED_BYTES: i64 = 8192;

/// The most that a block reduction takes.
const REDUCTION_BYTES: i64 = 8192;

/// Sizes along each row that threads share.
#[derive(Clone)]
pub struct Shape {
    pub tile: Vec<i64>,
    /// Only the last three are above 1. Threads beyond the tile only help to copy.
    pub block: Vec<i64>,
    /// Up to three rows, each with the most blocks that share it. Each block loops over the others.
    pub grid: Vec<(usize, i64)>,
    /// The iterations of a thread's loop that use one filling of shared memory, and whether fewer will do.
    pub chunk: i64,
    pub may_shrink: bool,
    pub shared_bytes: i64,
    pub reduction: Kind,
}

/// The most values that `row` is expected to take in `tree`, in one iteration of the loops `around`.
pub fn expected(scop: &Scop, around: &[&Row], tree: &Tree, row: &Row) -> Result<i64> {
    let values = iteration(scop, around, &scopc_codegen::Ids::default().counters(around.len()), tree)?
        .values(scop, row)?
        .remove_divs()?;
    let gaps = Map::from_domain_and_range(&values, &values)?.deltas()?;
    let widest = gaps.intersect_params(&scop.typical)?.project_out_all_params()?.dim_max_val(0)?.to_i64()?;
    Ok(widest.map_or(1024, |widest| widest.clamp(0, 1 << 30) + 1))
}

fn ceiling(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

/// The least power of two that covers `span`, or `most`.
fn covering(span: i64, most: i64) -> i64 {
    ((span as u64).next_power_of_two() as i64).min(most)
}

/// The registers for one point's accumulators, if a loop of `inner` reads something that all points along the row at `across`
/// need, and something else that all along the last row need.
fn contraction(scop: &Scop, inner: &Tree, rows: &[&Row], across: usize) -> Result<Option<i64>> {
    let mut shared = [false; 2];
    let mut written = BTreeSet::new();
    for id in
        inner.steps().into_iter().filter(|step| matches!(step, Tree::Loop(_))).flat_map(Tree::statements)
    {
        for (access, _) in scop.statement(id).body.accesses() {
            let all = steps(id, access, rows)?;
            let moves = |at: usize| all[at].as_ref().map(|step| step.iter().any(|one| *one != 0.0));
            match (moves(across), moves(rows.len() - 1)) {
                _ if access.kind.writes() => written.extend([access.variable]),
                (Some(y), Some(x)) => shared[usize::from(x)] |= x != y,
                _ => {}
            }
        }
    }
    let words =
        written.iter().map(|id| ceiling(scop.region.variable(*id).element.size().unwrap_or(8) as i64, 4));
    Ok((shared == [true; 2]).then(|| words.sum()))
}

/// The expected iterations of each loop around the deepest statement of `tree`, outermost first.
pub fn trips(scop: &Scop, around: &[&Row], tree: &Tree) -> Result<Vec<i64>> {
    let leaves = tree.leaves();
    let Some((leaf, loops)) = leaves.iter().max_by_key(|(_, loops)| loops.len()) else {
        return Ok(Vec::new());
    };
    let alone = Tree::Leaf((*leaf).clone());
    Loop::point_rows(loops).into_iter().map(|row| expected(scop, around, &alone, row)).collect()
}

impl Shape {
    pub fn new(
        scop: &Scop,
        around: &[&Row],
        body: &Tree,
        options: &Options,
        given: &Given,
        reduction: Kind,
    ) -> Result<Shape> {
        let (rows, inner) = body.grid();
        // A block with one row loses nothing by being too wide, since its other threads help to copy.
        let fixed = if rows.len() > 1 { around } else { &[] };
        let spans = rows.iter().map(|row| expected(scop, fixed, inner, row)).collect::<Result<Vec<_>>>()?;
        let count = rows.len();
        let has_loops = inner.steps().iter().any(|step| matches!(step, Tree::Loop(_)));
        let shared_bytes = if options.is_baseline {
            BASELINE_SHARED_BYTES
        } else {
            options.dialect.shared_bytes() - REDUCTION_BYTES * i64::from(reduction != Kind::None)
        };
        let shared_bytes = options.most_shared.map_or(shared_bytes, |most| shared_bytes.min(most.into()));
        let mut shape = Shape {
            tile: vec![1; count],
            block: vec![1; count],
            grid: Vec::new(),
            chunk: WARP,
            may_shrink: true,
            shared_bytes,
            reduction,
        };
        match (&spans[..], options.tile_size) {
            ([], _) => {}
            _ if options.is_baseline => {
                shape.fix(WARP, [&[512][..], &[16, 32], &[4, 4, 32]][count.min(3) - 1])
            }
            (_, Some(size)) => {
                shape.fix(size, &[ceiling(size, 2).min(2), ceiling(size, 2).min(8), size.min(WARP)])
            }
            ([.., span], _) if matches!(reduction, Kind::PerBlock(_)) => {
                shape.block[count - 1] = covering(*span, THREADS);
                shape.tile = shape.block.clone();
            }
            ([span], _) if has_loops && *span < FEW_THREADS => {
                let tile = if *span as f64 >= PROCESSORS * WARP as f64 { WARP } else { WARP / 2 };
                (shape.tile, shape.block, shape.chunk) = (vec![tile], vec![THREADS], 128);
            }
            ([span], _) => {
                shape.block = vec![covering(
                    *span,
                    if has_loops || *span < FEW_THREADS { THREADS / 2 } else { THREADS },
                )];
                shape.tile = shape.block.clone();
            }
            _ => {
                let all = [around, &rows].concat();
                let along = |at: usize| -> Result<_> {
                    Ok(contraction(scop, inner, &all, around.len() + at)?.map(|words| (at, words)))
                };
                match (0..count - 1).rev().map(along).find_map(Result::transpose).transpose()? {
                    Some((at, words)) if at + 2 == count => shape.contract(&spans, words),
                    Some((at, words)) => shape.convolve(&spans, at, words),
                    None => {
                        let is_window =
                            trips(scop, around, inner)?.iter().all(|trips| *trips <= WIDEST_WINDOW);
                        shape.spread(&spans, if is_window { 4 } else { 1 })
                    }
                }
            }
        }
        shape.obey(given);
        if given.tile.is_empty() {
            let usual = shape.tile.iter().chain([&shape.chunk]);
            let tile = options
                .tile_sizes
                .iter()
                .zip(usual)
                .map(|(size, usual)| if *size > 0 { i64::from(*size).min(LONGEST_TILE) } else { *usual });
            shape.obey(&Given { tile: tile.collect(), ..Given::default() });
        }
        if let Kind::PerBlock(rows) = reduction {
            shape.tile[..rows].fill(1);
            shape.block[..rows].fill(1);
        }
        shape.share_out(&spans, &given.grid);
        Ok(shape)
    }

    /// That of a wavefront, whose grid has so many dimensions. Its blocks each take whole tiles, up to `side` long.
    pub fn of_wavefront(dims: usize, side: i64) -> Shape {
        Shape {
            tile: vec![1; 2],
            block: vec![covering(side, THREADS / WARP), covering(side, WARP)],
            grid: (0..dims).map(|at| (at, GRID_LIMITS[dims - 1 - at])).collect(),
            chunk: WARP,
            may_shrink: false,
            shared_bytes: 0,
            reduction: Kind::None,
        }
    }

    fn fix(&mut self, tile: i64, block: &[i64]) {
        for (at, threads) in (0..self.tile.len()).rev().zip(block.iter().rev()) {
            (self.tile[at], self.block[at]) = (tile, tile.min(*threads));
        }
        (self.chunk, self.may_shrink) = (tile, false);
    }

    fn blocks(&self, spans: &[i64]) -> f64 {
        spans.iter().zip(&self.tile).map(|(span, tile)| ceiling(*span, *tile) as f64).product()
    }

    /// As many points for each thread as the registers hold and as leave work for all processors.
    fn contract(&mut self, spans: &[i64], words: i64) {
        let last_two = spans.len() - 2..spans.len();
        self.chunk = 16;
        for outputs in [[8, 8], [8, 4], [4, 4], [4, 2], [2, 2], [1, 1]] {
            // Small blocks let a processor hold several, so that one computes while another loads.
            for ((at, outputs), threads) in last_two.clone().zip(outputs).zip([8, 16]) {
                self.block[at] = covering(spans[at], threads);
                self.tile[at] = covering(spans[at], self.block[at] * outputs);
            }
            if self.points() * words <= ACCUMULATORS
                && (self.blocks(spans) >= 2.0 * PROCESSORS || outputs == [2, 2])
            {
                return;
            }
        }
    }

    /// Threads share the last two rows, and each takes several points of the one at `filters`.
    fn convolve(&mut self, spans: &[i64], filters: usize, words: i64) {
        let [y, x] = [spans.len() - 2, spans.len() - 1];
        self.block[x] = covering(spans[x], WARP);
        self.block[y] = covering(spans[y], THREADS / 2 / self.block[x]);
        self.chunk = 8;
        for [own, lines] in [[8, 4], [8, 2], [8, 1], [4, 1]] {
            self.tile = self.block.clone();
            self.tile[filters] = covering(spans[filters], own);
            self.tile[y] = covering(spans[y], self.block[y] * lines);
            if self.points() * words <= ACCUMULATORS && self.blocks(spans) >= 2.0 * PROCESSORS {
                return;
            }
        }
    }

    /// A warp along the last row and the other threads before it, each with up to this many `outputs`.
    fn spread(&mut self, spans: &[i64], outputs: i64) {
        let first = spans.len().saturating_sub(3);
        let x = spans.len() - 1;
        for at in (first..=x).rev() {
            self.block[at] =
                covering(spans[at], if at == x { WARP } else { (THREADS / self.threads()).min(64) });
        }
        self.block[x] = covering(spans[x], self.block[x] * THREADS / self.threads());
        self.tile = self.block.clone();
        if self.blocks(spans) >= 8.0 * PROCESSORS * outputs as f64 {
            self.tile[first] = covering(spans[first], self.block[first] * outputs);
        }
    }

    fn obey(&mut self, given: &Given) {
        let count = self.tile.len();
        if !given.block.is_empty() {
            let mut wanted = given.block.iter().take(count.min(3)).rev();
            for at in (0..count).rev() {
                let outputs = self.outputs(at);
                let threads = *wanted.next().unwrap_or(&1);
                (self.tile[at], self.block[at]) = (threads * outputs, threads);
            }
        }
        for (at, size) in given.tile.iter().take(count).enumerate() {
            self.tile[at] = *size;
        }
        if let Some(size) = given.tile.get(count) {
            (self.chunk, self.may_shrink) = (*size, false);
        }
    }

    /// Gives the grid's dimensions to the last row and to those with the most tiles.
    fn share_out(&mut self, spans: &[i64], given: &[i64]) {
        let tiles = |at: usize| ceiling(spans[at], self.tile[at]);
        let mut rows =
            Vec::from_iter(0..if let Kind::PerBlock(rows) = self.reduction { rows } else { spans.len() });
        while rows.len() > 3 {
            rows.remove((0..rows.len() - 1).min_by_key(|at| tiles(rows[*at])).expect("there are rows"));
        }
        let mut room = MOST_PARTS;
        let mut grid = Vec::new();
        for ((position, row), limit) in rows.into_iter().enumerate().rev().zip(GRID_LIMITS) {
            let mut most = given.get(position).map_or(limit, |most| limit.min(*most));
            if self.reduction == Kind::Whole {
                most = most.min(if position == 0 { room } else { covering(tiles(row), room) });
                room /= most;
            }
            grid.insert(0, (row, most));
        }
        self.grid = grid;
    }

    pub fn threads(&self) -> i64 {
        self.block.iter().product()
    }

    /// The points of one thread along a row.
    pub fn outputs(&self, at: usize) -> i64 {
        ceiling(self.tile[at], self.block[at])
    }

    pub fn points(&self) -> i64 {
        (0..self.tile.len()).fold(1, |all, at| all.saturating_mul(self.outputs(at)))
    }

    pub fn is_unrolled(&self) -> bool {
        self.points() <= MOST_UNROLLED
    }

    pub fn has_helpers(&self) -> bool {
        self.block.iter().zip(&self.tile).any(|(block, tile)| block >= &(2 * tile))
    }

    /// Leaves out the threads that have no points.
    pub fn dismiss_helpers(&mut self) {
        self.block.iter_mut().zip(&self.tile).for_each(|(block, tile)| *block = (*block).min(*tile));
    }

    /// As `--sizes` takes them. `chunk` is the one that the kernel has, if it has any.
    pub fn text(&self, chunk: Option<i64>) -> String {
        let list = |all: Vec<i64>| Vec::from_iter(all.iter().map(i64::to_string)).join(",");
        if self.tile.is_empty() {
            return "one thread".into();
        }
        format!(
            "tile[{}] block[{}] grid[{}]",
            list(self.tile.iter().copied().chain(chunk).collect()),
            list(self.block[self.block.len().saturating_sub(3)..].to_vec()),
            list(self.grid.iter().map(|one| one.1).collect()),
        )
    }
}
