//! Decides whether to tile a band, with which sizes, and how threads share the tiles.

use scopc_isl::Result;

use crate::machine::{BANDWIDTH, CACHE, THREAD_WORK};
use crate::nest::{Group, Scheduler, Scope};
use crate::{Row, Run};

/// The size of a tile along every row but the innermost.
const SIZE: f64 = 32.0;
const SMALLEST_SIZE: f64 = 8.0;

/// The bytes along the innermost row. A few such strips fit the first-level cache.
const STRIP: f64 = 2048.0;

/// The same for a nest that streams its data, where long strips help the prefetcher.
const STREAM: f64 = 32768.0;

/// The number of tiles that threads should have to share.
const SHARES: f64 = 8.0;

/// The cycles of a share from which taking turns costs nothing. It evens out short tiles and slow cores.
const LONG_SHARE: f64 = 100.0 * THREAD_WORK;

/// Tiles nest when a fused or partly permutable band leaves rows that were not tiled.
const MOST_LEVELS: usize = 2;

pub struct Tiling {
    /// In loop order, with their sizes.
    pub rows: Vec<(Row, i64)>,
    /// How the loop over the first row runs.
    pub run: Run,
    /// Whether that loop is inside a wavefront over the first two rows.
    pub wavefront: bool,
}

/// One row of the band.
struct Side {
    row: Row,
    span: f64,
    size: f64,
    /// Whether it will be the innermost loop.
    is_inner: bool,
    /// Whether each run along it fits one strip. Tiles on a skewed row would only cut the runs in two.
    is_short: bool,
}

impl Side {
    fn tiles(&self) -> f64 {
        (self.span / self.size).ceil()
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
        let footprint = self.footprint(&group.statements, scope);
        let work = self.work(&group.statements, scope) + footprint / BANDWIDTH;
        let wants_threads = !scope.threaded && (forced.is_some() || work > THREAD_WORK);
        let wants_locality = group.fused || group.band.len() > 1 && (forced.is_some() || footprint > CACHE);
        if scope.tiles == MOST_LEVELS || !wants_threads && !wants_locality {
            return Ok(None);
        }

        let mut sides = self.sides(group, scope)?;
        // The number of rows whose tiles run on threads: one if it is parallel, two in a wavefront.
        let mut shared = if wants_threads { share(&mut sides, group)? } else { 0 };
        if shared != 1 && !wants_locality {
            return Ok(None);
        }
        if let Some(size) = forced {
            sides.iter_mut().for_each(|side| side.size = size as f64);
        } else {
            let rest = sides.split_off(shared);
            sides.extend(rest.into_iter().filter(|side| !side.is_short));
            self.fit(group, &mut sides, scope);
            if shared == 2 && !wavefront_pays(&sides[0], &sides[1], work) {
                shared = 0;
            }
            let rest = sides.split_off(shared);
            sides.extend(rest.into_iter().filter(|side| side.tiles() > 1.0));
        }

        let run = match shared {
            0 => Run::InOrder,
            1 if self.shape(self.lead(&group.statements, scope)).is_box
                && work / sides[0].tiles() < LONG_SHARE =>
            {
                Run::Threads
            }
            _ => Run::UnevenThreads,
        };
        let rows: Vec<_> = sides.into_iter().map(|side| (side.row, side.size as i64)).collect();
        Ok((!rows.is_empty()).then_some(Tiling { rows, run, wavefront: shared == 2 }))
    }

    /// The rows of the band, with the sizes that they would like.
    fn sides(&self, group: &Group, scope: &Scope) -> Result<Vec<Side>> {
        let frames: Vec<_> = group.statements.iter().map(|id| (*id, self.frame(*id, scope))).collect();
        let side = |row: &Row| {
            let span = frames.iter().map(|(id, frame)| frame.span(row.slope(*id))).fold(1.0, f64::max);
            Side { row: row.clone(), span, size: SIZE, is_inner: false, is_short: false }
        };
        let mut sides: Vec<_> = group.band.iter().map(side).collect();
        let lead = self.lead(&group.statements, scope);
        if let Some(inner) = self.innermost(lead, &group.band, scope)? {
            let (side, bytes) = (&mut sides[inner.at], self.shape(lead).element_bytes());
            side.size = match inner.strided {
                true => 2.0 * SIZE,
                false if self.rank(lead, scope, &[]) > 2 => STRIP / bytes,
                false => STREAM / bytes,
            };
            (side.is_inner, side.is_short) = (true, inner.length <= side.size.min(STRIP / bytes));
        }
        Ok(sides)
    }

    /// Shrinks the tile until its data fits the cache, and evens out the tiles along the innermost row.
    fn fit(&self, group: &Group, sides: &mut [Side], scope: &Scope) {
        let slack = |side: &Side| side.size / if side.is_inner { 4.0 * SIZE } else { SMALLEST_SIZE };
        loop {
            let tile = scope.with(sides.iter().map(|side| (side.row.clone(), side.size as i64)));
            match sides.iter_mut().max_by(|a, b| slack(a).total_cmp(&slack(b))) {
                Some(side) if slack(side) > 1.0 && self.footprint(&group.statements, &tile) > CACHE => {
                    side.size /= 2.0
                }
                _ => break,
            }
        }
        for side in sides.iter_mut().filter(|side| side.is_inner && side.tiles() > 1.0) {
            side.size = (side.span / side.tiles() / 16.0).ceil() * 16.0;
        }
    }
}

/// Moves the rows that threads will share to the front, and returns their number.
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
        sides[0].divide(if sides[0].is_inner { SIZE } else { 1.0 });
        return Ok(1);
    }
    let Some(pair) = sides.get_mut(..2) else { return Ok(0) };
    pair.iter_mut().for_each(|side| side.divide(if side.is_inner { 2.0 * SIZE } else { SMALLEST_SIZE }));
    Ok(2)
}

/// Whether each front has several tiles, and enough of the `work` to pay for its barrier.
fn wavefront_pays(first: &Side, second: &Side, work: f64) -> bool {
    let (first, second) = (first.tiles(), second.tiles());
    first.min(second) >= SHARES / 2.0 && work / (first + second) > THREAD_WORK / 2.0
}
