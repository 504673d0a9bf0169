//! Decides whether to tile a band, with which sizes, and how threads share the tiles.

use scopc_frontend::{Storage, VarId};
use scopc_isl::{Result, UnionMap};
use scopc_scop::StmtId;

use crate::choices::chosen;
use crate::graph::Graph;
use crate::machine::{BANDWIDTH, THREAD_WORK};
use crate::nest::{Group, Joint, Scheduler, Scope};
use crate::product::{Product, Sizes};
use crate::shape::Reference;
use crate::{Feature, Row, Run};

/// The size of a tile along every row but the innermost.
const SIZE: f64 = 32.0;
const SMALLEST_SIZE: f64 = 8.0;

/// The least side of a skewed tile, in the steps by which it moves. Each step fetches that many new rows.
const STEPS_IN_SIDE: f64 = 4.0;

/// The bytes along the innermost row. A few such strips fit the first-level cache.
const STRIP: f64 = 2048.0;

/// The fewest bytes of a sweep that stays in that cache. The ends of a shorter one cost more than the cache saves.
const SHORTEST_SWEEP: f64 = 1536.0;

/// The share of it for the rows of such sweeps.
const FIRST_CACHE_SHARE: f64 = 0.85;

/// The bytes along the innermost row for a nest that streams its data, where long strips help the prefetcher.
const STREAM: f64 = 32768.0;

/// The number of tiles that threads should have to share.
const SHARES: f64 = 8.0;

/// The cycles of a share from which taking turns costs nothing. It evens out short tiles and slow cores.
const LONG_SHARE: f64 = 100.0 * THREAD_WORK;

/// The narrowest tile along the innermost row, and the cycles from which a tile of a wavefront may be halved for more threads.
const NARROWEST: f64 = 32.0;
const LONG_TILE: f64 = 4.0 * THREAD_WORK;

/// The cycles of a tile that dwarf a few cache lines from another core.
const LEAST_TILE: f64 = 1500.0;

/// Tiles nest when a fused or partly permutable band leaves rows that were not tiled.
const MOST_LEVELS: usize = 2;

/// The side of a cube of a factorisation, as a share of its matrix's, and at most.
const CUBE_SHARE: f64 = 0.047;
const LARGEST_CUBE: f64 = 128.0;

/// The depth of one whose columns depend on each other too, as a share of that side.
const FLATNESS: f64 = 0.65;

/// The bytes along a row of a strip that only the last cache can hold.
const WIDE_STRIP: f64 = 512.0;

fn at_least(size: f64, step: i64) -> i64 {
    (size / step as f64).ceil() as i64 * step
}

pub struct Tiling {
    /// In loop order, with their sizes.
    pub rows: Vec<(Row, i64)>,
    /// How the loop over the first row runs.
    pub run: Run,
    /// Whether that loop is inside a wavefront over the first two rows.
    pub wavefront: bool,
    /// Whether its tiles are cubes of a product, of which those away from the diagonals need no order.
    pub has_products: bool,
}

/// One row of the band.
struct Side {
    row: Row,
    span: f64,
    size: f64,
    /// How far it moves in one iteration of another loop.
    skew: f64,
    /// Whether it will be the innermost loop.
    is_inner: bool,
    /// Whether each run along it fits one strip. Tiles on a skewed row would only cut the runs in two.
    is_short: bool,
    /// Whether it is the innermost row of a stencil that is tiled in time. Each run along it has a vector to spare at both ends.
    is_sweep: bool,
    /// Whether it is the innermost row, and each point along it waits for the last. Vectors will run along diagonals, if at all.
    is_chained: bool,
}

impl Side {
    fn tiles(&self) -> f64 {
        (self.span / self.size).ceil()
    }

    /// Gives its tiles about one length, in whole vectors.
    fn even_out(&mut self) {
        if self.tiles() > 1.0 {
            self.size = at_least(self.span / self.tiles(), 16) as f64;
        }
    }

    /// Shrinks the size until threads have enough tiles to share, but not below `least`.
    fn divide(&mut self, least: f64) {
        while self.tiles() < SHARES && self.size / 2.0 >= least {
            self.size /= 2.0;
        }
    }
}

impl Scheduler<'_> {
    pub fn tiling(&self, group: &Group, scope: &Scope) -> Result<Option<Tiling>> {
        let forced = self.options.tile_size.filter(|_| scope.tiles == 0);
        if group.joint == Joint::Strips {
            return Ok(Some(self.stretches(group, scope)));
        }
        let footprint = self.footprint(&group.statements, scope);
        let work = self.work(&group.statements, scope) + footprint / BANDWIDTH;
        let wants_threads = match scope.tiles == 0 || scope.is_strip {
            true => self.may_want_threads(&group.statements, work, scope),
            false => self.wants_threads(work, scope),
        };
        let lead = self.lead(&group.statements, scope);
        // Tiles would only cut its runs through memory short.
        let is_stream = forced.is_none()
            && (group.joint == Joint::Given || self.scop.statement(lead).reduction.is_some())
            && self.rank(lead, &Scope::default(), &[]) > 2
            && self.product(lead, scope).is_none()
            && group
                .statements
                .iter()
                .all(|id| self.streams(*id) || self.rank(*id, scope, &[]) < self.rank(lead, scope, &[]));
        let is_stream = is_stream || forced.is_none() && self.scop.is_histogram(lead);
        let wants_locality = group.joint == Joint::Fused
            || group.band.len() > 1
                && (forced.is_some() || footprint > self.options.machine.cache() && !is_stream);
        let product = self.product(lead, scope).filter(|_| scope.tiles == 0);
        let is_cube = product.is_some() && self.rank(lead, scope, &group.band) == 0;
        let wants_locality = wants_locality
            || is_cube && self.is_large_product(lead, scope)
            || scope.tiles == 0 && group.band.len() == 3 && self.is_large_chain(&group.statements, scope);
        let is_chosen = group.band.iter().any(|row| self.chosen_size(row, group, scope).is_some());
        let may_tile = self.options.choices.allow(Feature::Tiles);
        let wants_locality = may_tile && (wants_locality || is_chosen && group.band.len() > 1);
        // A strip has no rows to use again that the next few iterations would not.
        let is_strip =
            scope.tiles > 0 && self.rank(lead, &Scope::default(), &[]) == 2 && forced.is_none() && !is_chosen;
        if scope.tiles == MOST_LEVELS
            || (scope.has_products || is_strip) && scope.threaded
            || !wants_threads && !wants_locality
        {
            return Ok(None);
        }
        if let Some(product) = product.filter(|_| forced.is_none())
            && let Some(tiling) = self.around_product(product, group, is_cube, wants_threads, scope)?
        {
            return Ok(Some(tiling));
        }

        let mut sides = self.sides(group, scope)?;
        // The number of rows whose tiles run on threads: one if it is parallel, two in a wavefront.
        let mut shared = if wants_threads { share(&mut sides, group)? } else { 0 };
        if shared != 1 && !wants_locality {
            return Ok(None);
        }
        let mut part = None;
        if let Some(size) = forced {
            sides.iter_mut().for_each(|side| side.size = size as f64);
        } else {
            let rest = sides.split_off(shared);
            let chosen = |side: &Side| self.chosen_size(&side.row, group, scope);
            sides.extend(
                rest.into_iter()
                    .filter(|side| may_tile && (!side.is_short && !is_stream || chosen(side).is_some())),
            );
            if !is_stream {
                self.fit(group, &mut sides, scope);
            }
            part = self.part_of_a_plane(group, &mut sides, scope);
            if shared == 2 {
                self.shape_wavefront(group, &mut sides, scope);
            }
            sides.iter_mut().for_each(|side| side.size = chosen(side).map_or(side.size, |size| size as f64));
            if shared == 2 && !wavefront_pays(&sides[0], &sides[1], work, self.is_open(lead, scope)) {
                shared = 0;
            }
            let rest = sides.split_off(shared);
            sides.extend(rest.into_iter().filter(|side| side.tiles() > 1.0 || chosen(side).is_some()));
        }

        let run = match shared {
            0 => Run::InOrder,
            // Neighbouring strips of columns share pages and cache lines, so threads do not take turns at those.
            1 if self.shape(lead).is_box && (work / SHARES < LONG_SHARE || sides[0].is_inner) => Run::Threads,
            _ => Run::UnevenThreads,
        };
        let mut rows: Vec<_> = sides.into_iter().map(|side| (side.row, side.size as i64)).collect();
        if let [_, (middle, whole), _] = &rows[..] {
            rows.extend(part.filter(|part| part < whole).map(|part| (middle.clone(), part)));
        }
        Ok((!rows.is_empty()).then_some(Tiling { rows, run, wavefront: shared == 2, has_products: is_cube }))
    }

    /// Whether its blocks pay for tiles even where all its data is in the cache.
    pub fn is_large_product(&self, id: StmtId, scope: &Scope) -> bool {
        self.product(id, scope).is_some() && self.shape(id).spans.iter().all(|span| *span >= 4.0 * SIZE)
    }

    /// Whether the one statement sweeps a plane in place, again and again. Only its tiles can have vectors.
    pub fn is_large_chain(&self, statements: &[StmtId], scope: &Scope) -> bool {
        let [id] = statements[..] else { return false };
        let shape = self.shape(id);
        matches!(shape.spans[..], [steps, rows, columns] if steps >= STEPS_IN_SIDE && rows.min(columns) >= 2.0 * SIZE)
            && shape.has_vectors
            && self
                .innermost(id, &self.source_loops(id), scope)
                .is_ok_and(|inner| inner.is_some_and(|one| one.is_chained))
    }

    /// Whether each instance of the statement touches a new element of some array, in the order of memory, and no two
    /// references to an array meet.
    pub fn streams(&self, id: StmtId) -> bool {
        let shape = self.shape(id);
        let parallelotope = self.parallelotope(id, &Scope::default());
        let is_whole = |reference: &&Reference| !reference.is_reused(&parallelotope);
        let is_alone = |reference: &Reference| {
            shape.references.iter().filter(|other| other.variable == reference.variable).count() == 1
        };
        let mut whole = shape.references.iter().filter(is_whole).peekable();
        whole.peek().is_some()
            && whole.all(|reference| {
                is_alone(reference)
                    && shape.spans.len().checked_sub(1).is_some_and(|last| reference.runs_along(last))
            })
    }

    /// The tiles of a group that computes terms and adds them in order. One tile's terms fill half of the cache.
    fn stretches(&self, group: &Group, scope: &Scope) -> Tiling {
        let row = group.band[0].clone();
        let all = self.footprints(&group.statements, &scope.with([(row.clone(), 1)]));
        let is_term = |id| self.scop.region.variable(id).storage == Storage::Added;
        let bytes: f64 = all.into_iter().filter(|(id, _)| is_term(*id)).map(|(_, bytes)| bytes).sum();
        let size = (self.options.machine.cache() / 2.0 / bytes.max(1.0)).max(1.0) as i64;
        let rows = vec![(row, self.options.tile_size.unwrap_or(size))];
        Tiling { rows, run: Run::InOrder, wavefront: false, has_products: false }
    }

    /// The user's size for the outermost tiles along `row`.
    fn chosen_size(&self, row: &Row, group: &Group, scope: &Scope) -> Option<i64> {
        let (id, sizes) =
            self.options.choices.sizes_for(self.scop, &group.statements, self.lead(&group.statements, scope));
        chosen(sizes, row.source_loop(id)).filter(|_| scope.tiles == 0)
    }

    /// The tiles of a group whose busiest statement is a product, if each row of its band is one of that statement's
    /// iterators.
    fn around_product(
        &self,
        product: &Product,
        group: &Group,
        is_cube: bool,
        wants_threads: bool,
        scope: &Scope,
    ) -> Result<Option<Tiling>> {
        let id = product.statement;
        let mut rows = Vec::new();
        let mut parallel = Vec::new();
        for row in &group.band {
            let slope = row.slope(id);
            let [at] = Vec::from_iter((0..slope.len()).filter(|at| slope[*at] != 0))[..] else {
                return Ok(None);
            };
            parallel.extend((!row.carries(&group.dependences)?).then_some(at));
            rows.push((at, row.clone()));
        }
        let comes_apart = |dependences: &UnionMap| -> Result<bool> {
            Ok(Graph::new(self.scop, dependences)?.components(&group.statements).contains(&vec![id]))
        };
        if !is_cube && !comes_apart(&group.dependences)? {
            // It may read only what other tiles have written, as the middle of a table over intervals does.
            let size = SIZE as i64;
            let in_tile =
                group.band.iter().try_fold(group.dependences.clone(), |left, row| row.ties(&left, size))?;
            let suits = rows.len() == 2 && parallel.is_empty() && comes_apart(&in_tile)?;
            return Ok(suits.then(|| Tiling {
                rows: rows.into_iter().map(|(_, row)| (row, size)).collect(),
                run: if wants_threads { Run::UnevenThreads } else { Run::InOrder },
                wavefront: wants_threads,
                has_products: false,
            }));
        }
        let Sizes { mut sizes, shared } =
            self.product_sizes(product, if wants_threads { &parallel } else { &[] }, scope)?;
        let spans = &self.shape(id).spans;
        // The tiles on the diagonals run as plain loops. They are fewer with a small side, and the others faster with a large one.
        let step = product.columns();
        let side = (spans[product.depth[0].0] * CUBE_SHARE).min(LARGEST_CUBE);
        // More rows share each copy of the columns. More columns cost little if the plain loops have vectors along them.
        let has_vectors =
            self.shape(id).references.iter().all(|reference| reference.runs_along(product.column));
        let depth = (side * FLATNESS / step as f64).round().max(1.0) as i64 * step;
        for (at, _) in rows.iter().filter(|_| is_cube) {
            sizes[*at] = match (parallel.contains(at), parallel.contains(&product.column)) {
                (true, true) => sizes[*at],
                (false, true) => Some(at_least(side, step)),
                (true, false) if *at == product.row => Some(at_least(4.0 * depth as f64, product.rows)),
                _ if *at == product.row || *at == product.column && has_vectors => Some(2 * depth),
                _ => Some(depth),
            };
        }
        for (at, row) in &rows {
            sizes[*at] = self.chosen_size(row, group, scope).or(sizes[*at]);
        }
        let is_depth = |at: &usize| product.depth.iter().any(|one| one.0 == *at);
        rows.sort_by_key(|(at, _)| (shared != Some(*at), is_depth(at)));
        let rows = Vec::from_iter(rows.into_iter().filter_map(|(at, row)| Some((row, sizes[at]?))));
        let wavefront = is_cube && wants_threads && shared.is_none() && rows.len() > 2;
        let run = if shared.is_some() || wavefront { Run::UnevenThreads } else { Run::InOrder };
        Ok((!rows.is_empty()).then_some(Tiling { rows, run, wavefront, has_products: is_cube }))
    }

    /// The rows of the band, with the sizes that they would like.
    fn sides(&self, group: &Group, scope: &Scope) -> Result<Vec<Side>> {
        let parallelotopes: Vec<_> =
            group.statements.iter().map(|id| (*id, self.parallelotope(*id, scope))).collect();
        let side = |row: &Row| {
            let span = parallelotopes
                .iter()
                .map(|(id, parallelotope)| parallelotope.span(row.slope(*id)))
                .fold(1.0, f64::max);
            let slopes =
                parallelotopes.iter().filter_map(|(id, _)| Some(&row.slope(*id)[..row.source_loop(*id)?]));
            let skew = slopes.flatten().map(|factor| factor.abs() as f64).fold(0.0, f64::max);
            Side {
                row: row.clone(),
                span,
                skew,
                size: SIZE.max(STEPS_IN_SIDE * skew),
                is_inner: false,
                is_short: false,
                is_sweep: false,
                is_chained: false,
            }
        };
        let mut sides: Vec<_> = group.band.iter().map(side).collect();
        let lead = self.lead(&group.statements, scope);
        if let Some(inner) = self.innermost(lead, &group.band, scope)? {
            // The diagonals of an in-place sweep need several vectors each, so that those overlap.
            if inner.is_chained && sides.len() > 2 && group.statements.len() == 1 {
                sides.iter_mut().for_each(|side| side.size = 2.0 * SIZE);
            }
            let side = &mut sides[inner.at];
            let bytes = self.shape(lead).element_bytes();
            side.is_chained = inner.is_chained;
            side.is_sweep = side.skew > 0.0 && !inner.strided && self.rank(lead, scope, &[]) > 2;
            side.size = match inner.strided {
                true => 2.0 * SIZE,
                false if side.is_sweep => 2.0 * STRIP / bytes,
                false if self.rank(lead, scope, &[]) > 2 => STRIP / bytes,
                false => STREAM / bytes,
            };
            (side.is_inner, side.is_short) = (true, inner.length <= side.size.min(STRIP / bytes));
        }
        Ok(sides)
    }

    /// The bytes that `group` uses more than once in a tile with these `sides`.
    fn reused_bytes(&self, group: &Group, sides: &[Side], scope: &Scope) -> f64 {
        let tile = within(scope, sides);
        let references = || {
            group
                .statements
                .iter()
                .flat_map(|id| self.shape(*id).references.iter().map(move |one| (*id, one)))
        };
        let is_reused = |variable| {
            let own = || references().filter(|(_, one)| one.variable == variable);
            own().count() > 1 || own().any(|(id, one)| one.is_reused(&self.parallelotope(id, &tile)))
        };
        let all = self.footprints(&group.statements, &tile);
        all.into_iter().filter(|(variable, _)| is_reused(*variable)).map(|(_, bytes)| bytes).sum()
    }

    /// Shrinks the tile until that data fits the cache, and evens out the tiles along the innermost row. If nothing fits,
    /// long runs through memory are worth more.
    fn fit(&self, group: &Group, sides: &mut [Side], scope: &Scope) {
        let fits = |sides: &[Side]| self.reused_bytes(group, sides, scope) <= self.options.machine.cache();
        let wanted = Vec::from_iter(sides.iter().map(|side| side.size));
        let lead = self.lead(&group.statements, scope);
        let bytes = self.shape(lead).element_bytes();
        let usual = STRIP / 2.0 / bytes;
        let streams = self.rank(lead, scope, &[]) <= 2;
        let has_inner_loops = self.rank(lead, scope, &group.band) > 0;
        let is_added = |id: &VarId| self.scop.region.variable(*id).storage == Storage::Added;
        let has_temporaries = self.footprints(&group.statements, scope).keys().any(is_added);
        // A strip that is one vector wide waits for memory in each row. A Zen 5 is faster from its last cache, and a Zen 1 is not.
        let is_wide = group.joint == Joint::Fused
            && !has_temporaries
            && has_inner_loops
            && self.options.machine.vector_bytes > 32;
        // Fewer vectors of a recurrence would wait for each other.
        let narrowest =
            (4.0 * self.options.machine.vector_bytes as f64 / bytes).clamp(NARROWEST / 2.0, NARROWEST);
        // The least size along the innermost row and along the others, for each try.
        let tries = [
            streams.then_some((STREAM, SMALLEST_SIZE)),
            Some((usual, SMALLEST_SIZE)),
            has_inner_loops.then_some((if is_wide { WIDE_STRIP / bytes } else { narrowest }, SMALLEST_SIZE)),
            (has_inner_loops && has_temporaries && group.joint == Joint::Fused).then_some((narrowest, 1.0)),
        ];
        for (inner, outer) in tries.into_iter().flatten() {
            let slack = |side: &Side| {
                side.size / if side.is_inner { inner } else { outer.max(STEPS_IN_SIDE * side.skew) }
            };
            while !fits(sides)
                && let Some(side) = sides
                    .iter_mut()
                    .filter(|side| slack(side) > 1.0)
                    .max_by(|a, b| slack(a).total_cmp(&slack(b)))
            {
                side.size /= 2.0;
            }
        }
        // The tile of a temporary also sets the memory for it.
        let is_hopeless = !fits(sides) && !has_temporaries && !is_wide;
        for (side, wanted) in sides.iter_mut().zip(wanted).filter(|(side, _)| side.is_inner) {
            side.size = if is_hopeless { wanted.max(STRIP) } else { side.size };
            side.even_out();
        }
    }

    /// The rows of a 2-D stencil's tile that go through all its time steps together. It narrows the tile until those fit the
    /// first-level cache, if the sweeps stay long.
    fn part_of_a_plane(&self, group: &Group, sides: &mut [Side], scope: &Scope) -> Option<i64> {
        let [time, middle, sweep] = sides else { return None };
        let lead = self.lead(&group.statements, scope);
        if !sweep.is_sweep || sweep.is_chained || middle.skew == 0.0 || self.rank(lead, scope, &[]) != 3 {
            return None;
        }
        let room = FIRST_CACHE_SHARE * self.options.machine.first_cache as f64;
        let (rows, width) = [STEPS_IN_SIDE, STEPS_IN_SIDE / 2.0].into_iter().find_map(|steps| {
            let rows = ((steps * middle.skew) as u64).next_power_of_two() as i64;
            let limits = [(&*time, 2), (&*middle, rows + 1), (&*sweep, sweep.size as i64)];
            let part = scope.with(limits.map(|(side, size)| (side.row.clone(), size)));
            let width = sweep.size * (room / self.footprint(&group.statements, &part)).min(1.0);
            (width * self.shape(lead).element_bytes() >= SHORTEST_SWEEP).then_some((rows, width))
        })?;
        sweep.size = width;
        sweep.even_out();
        Some(rows)
    }

    /// Halves long tiles until a wavefront has work for many threads. If it has two rows, a thread keeps one value of the
    /// first, so that should be the one that passes less data from thread to thread.
    fn shape_wavefront(&self, group: &Group, sides: &mut [Side], scope: &Scope) {
        // A thread that keeps to a few rows of a matrix lets the processor see where their runs go on.
        let lead = self.lead(&group.statements, scope);
        let streams = group.joint == Joint::Fused || self.streams(lead);
        for side in sides.iter_mut().filter(|side| streams && !side.is_inner) {
            side.size = SMALLEST_SIZE;
        }
        let work = self.work(&group.statements, scope);
        let shortest_sweep = STRIP / self.shape(lead).element_bytes();
        loop {
            let each = self.work(&group.statements, &within(scope, sides));
            let longest_path = each * sides.iter().map(Side::tiles).sum::<f64>();
            let can_halve = |side: &&mut Side| match (side.is_sweep, side.is_inner) {
                (true, _) => side.size >= 2.0 * shortest_sweep,
                (_, true) => side.size >= 2.0 * NARROWEST,
                _ => side.size >= 2.0 * SMALLEST_SIZE.max(2.0 * side.skew),
            };
            match sides.iter_mut().filter(can_halve).min_by(|a, b| a.tiles().total_cmp(&b.tiles())) {
                Some(side)
                    if each >= LONG_TILE && 2.0 * work < self.options.machine.most_cores() * longest_path =>
                {
                    side.size = at_least(side.size / 2.0, SMALLEST_SIZE as i64) as f64
                }
                _ => break,
            }
        }
        if let [first, second] = sides {
            let passed = |side: &Side| {
                let all = self.footprints(&group.statements, &within(scope, std::slice::from_ref(side)));
                let is_written = |variable| {
                    let mut references = self.shape(lead).references.iter();
                    references.any(|one| one.variable == variable && one.writes)
                };
                let weighed =
                    all.into_iter().map(|(id, bytes)| if is_written(id) { 2.0 * bytes } else { bytes });
                // Steps along the innermost row keep the runs through memory going.
                side.tiles() * weighed.sum::<f64>() * if side.is_inner { 1.5 } else { 1.0 }
            };
            if passed(second) < passed(first) {
                sides.swap(0, 1);
            }
        }
    }
}

/// The scope of one tile with these `sides`.
fn within(scope: &Scope, sides: &[Side]) -> Scope {
    scope.with(sides.iter().map(|side| (side.row.clone(), side.size as i64)))
}

/// Moves the rows that threads will share to the front, and returns their number. A parallel one is cut at run time,
/// whatever its tiles.
fn share(sides: &mut [Side], group: &Group) -> Result<usize> {
    let mut parallel = Vec::new();
    for (at, side) in sides.iter().enumerate() {
        if side.span > 1.0 && !side.row.carries(&group.dependences)? {
            parallel.push((at, side));
        }
    }
    let roomy = parallel.iter().find(|(_, side)| !side.is_inner && side.span >= SHARES * SMALLEST_SIZE);
    let longest = parallel.iter().max_by(|a, b| a.1.span.total_cmp(&b.1.span));
    if let Some(at) = roomy.or(longest).map(|(at, _)| *at) {
        sides[..=at].rotate_right(1);
        return Ok(1);
    }
    let Some(pair) = sides.get_mut(..2) else { return Ok(0) };
    pair.iter_mut().for_each(|side| side.divide(if side.is_inner { 2.0 * SIZE } else { SMALLEST_SIZE }));
    Ok(2)
}

/// Whether each front has several tiles, and each of those enough of the `work` to pay for passing it on.
fn wavefront_pays(first: &Side, second: &Side, work: f64, is_open: bool) -> bool {
    let first = first.tiles();
    let second = second.tiles();
    (is_open || first.min(second) >= SHARES / 2.0) && work / (first * second) > LEAST_TILE
}
