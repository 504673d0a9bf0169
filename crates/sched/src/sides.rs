//! The sizes of a tile along the rows of its band, for the caches and for the threads of a wavefront.

use scopc_frontend::{Storage, VarId};
use scopc_isl::Result;
use scopc_scop::StmtId;

use crate::Row;
use crate::machine::THREAD_WORK;
use crate::nest::{Group, Joint, Scheduler, Scope};

/// The size of a tile along every row but the innermost.
pub const SIZE: f64 = 32.0;
const SMALLEST_SIZE: f64 = 8.0;

/// The least side of a skewed tile, in the steps by which it moves. Each step fetches that many new rows.
pub const STEPS_IN_SIDE: f64 = 4.0;

/// The bytes along the innermost row. A few such strips fit the first-level cache.
const STRIP: f64 = 2048.0;

/// The fewest bytes of a sweep that stays in that cache. The ends of a shorter one cost more than the cache saves.
const SHORTEST_SWEEP: f64 = 1536.0;

/// The share of it for the rows of such sweeps.
const FIRST_CACHE_SHARE: f64 = 0.85;

/// The bytes along the innermost row for a nest that streams its data, where long strips help the prefetcher.
const STREAM: f64 = 32768.0;

/// The number of tiles that threads should have to share.
pub const SHARES: f64 = 8.0;

/// The narrowest tile along the innermost row, and the cycles from which a tile of a wavefront may be halved for more threads.
const NARROWEST: f64 = 32.0;
const LONG_TILE: f64 = 4.0 * THREAD_WORK;

/// The cycles of a tile that dwarf a few cache lines from another core.
const LEAST_TILE: f64 = 1500.0;

/// The bytes along a row of a strip that only the last cache can hold.
const WIDE_STRIP: f64 = 512.0;

pub fn at_least(size: f64, step: i64) -> i64 {
    (size / step as f64).ceil() as i64 * step
}

/// One row of the band.
pub struct Side {
    pub row: Row,
    pub span: f64,
    pub size: f64,
    /// How far it moves in one iteration of another loop.
    skew: f64,
    /// Whether it will be the innermost loop.
    pub is_inner: bool,
    /// Whether each run along it fits one strip. Tiles on a skewed row would only cut the runs in two.
    pub is_short: bool,
    /// Whether it is the innermost row of a stencil that is tiled in time. Each run along it has a vector to spare at both ends.
    is_sweep: bool,
    /// Whether it is the innermost row, and each point along it waits for the last. Vectors will run along diagonals, if at all.
    is_chained: bool,
}

impl Side {
    pub fn tiles(&self) -> f64 {
        (self.span / self.size).ceil()
    }

    /// Gives its tiles about one length, in whole vectors.
    fn even_out(&mut self) {
        if self.tiles() > 1.0 {
            self.size = at_least(self.span / self.tiles(), 16) as f64;
        }
    }

    /// Shrinks the size until the threads of a wavefront have enough tiles to share.
    pub fn divide(&mut self) {
        let least = if self.is_inner { 2.0 * SIZE } else { SMALLEST_SIZE };
        while self.tiles() < SHARES && self.size / 2.0 >= least {
            self.size /= 2.0;
        }
    }
}

impl Scheduler<'_> {
    /// The rows of the band, with the sizes that they would like.
    pub fn sides(&self, group: &Group, scope: &Scope) -> Result<Vec<Side>> {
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

    /// Whether the cache holds what `group` uses more than once in a tile with these `sides`.
    pub fn fits(&self, group: &Group, sides: &[Side], scope: &Scope) -> bool {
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
        let reused = all.into_iter().filter(|(variable, _)| is_reused(*variable));
        reused.map(|(_, bytes)| bytes).sum::<f64>() <= self.options.machine.cache()
    }

    /// Shrinks the tile until that data fits the cache, and evens out the tiles along the innermost row. If nothing fits,
    /// long runs through memory are worth more.
    pub fn fit(&self, group: &Group, sides: &mut [Side], scope: &Scope) {
        let fits = |sides: &[Side]| self.fits(group, sides, scope);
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
        // Memory is idle while the later statements go over the rows that the first has streamed.
        let keeps_to_rows = |id: &StmtId| {
            self.innermost(*id, &group.band, scope).is_ok_and(|inner| inner.is_some_and(|one| !one.strided))
        };
        if group.joint == Joint::Fused
            && streams
            && !has_temporaries
            && group.statements.iter().all(keeps_to_rows)
        {
            sides.iter_mut().filter(|side| !side.is_inner).for_each(|side| side.size = SMALLEST_SIZE);
        }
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
    pub fn part_of_a_plane(&self, group: &Group, sides: &mut [Side], scope: &Scope) -> Option<i64> {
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
    pub fn shape_wavefront(&self, group: &Group, sides: &mut [Side], scope: &Scope) {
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
pub fn share(sides: &mut [Side], group: &Group) -> Result<usize> {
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
    Ok(if sides.len() < 2 { 0 } else { 2 })
}

/// Whether each front has several tiles, and each of those enough of the `work` to pay for passing it on.
pub fn wavefront_pays(first: &Side, second: &Side, work: f64, is_open: bool) -> bool {
    let first = first.tiles();
    let second = second.tiles();
    (is_open || first.min(second) >= SHARES / 2.0) && work / (first * second) > LEAST_TILE
}
