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
    at: usize,
    span: f64,
    size: f64,
}

impl Side {
    fn tiles(&self) -> f64 {
        (self.span / self.size).ceil()
    }

    /// Shrinks the size until there are `count` tiles, but not below `least`.
    fn divide(&mut self, count: f64, least: f64) {
        while self.tiles() < count && self.size / 2.0 >= least {
            self.size /= 2.0;
        }
    }
}

impl Scheduler<'_> {
    pub fn tiling(&self, group: &Group, scope: &Scope) -> Result<Option<Tiling>> {
        let Group { statements, band, dependences, fused } = group;
        let forced = self.options.tile_size.filter(|_| scope.tiles == 0);
        let footprint = self.footprint(statements, scope);
        let work = self.work(statements, scope) + footprint / BANDWIDTH;
        let wants_threads = !scope.threaded && (forced.is_some() || work > THREAD_WORK);
        let wants_locality = *fused || band.len() > 1 && (forced.is_some() || footprint > CACHE);
        if scope.tiles == MOST_LEVELS || !wants_threads && !wants_locality {
            return Ok(None);
        }

        let lead = self.lead(statements, scope);
        let inner = self.innermost(lead, band, scope)?;
        let is_inner = |side: &Side| inner.is_some_and(|inner| inner.at == side.at);
        let mut sides = self.sides(group, scope);
        let bytes = self.shape(lead).element_bytes();
        for side in sides.iter_mut().filter(|side| is_inner(side)) {
            side.size = match inner.is_some_and(|inner| inner.strided) {
                true => 2.0 * SIZE,
                false if self.rank(lead, scope, &[]) > 2 => STRIP / bytes,
                false => STREAM / bytes,
            };
        }

        let mut parallel = Vec::new();
        for side in sides.iter().filter(|side| wants_threads && side.span > 1.0) {
            if !band[side.at].carries(dependences)? {
                parallel.push(side);
            }
        }
        let roomy = parallel.iter().find(|side| !is_inner(side) && side.span >= SHARES * SMALLEST_SIZE);
        let parallel = roomy.or(parallel.iter().max_by(|a, b| a.span.total_cmp(&b.span))).map(|side| side.at);
        if let Some(at) = parallel {
            sides[..=at].rotate_right(1);
            let least = if is_inner(&sides[0]) { SIZE } else { 1.0 };
            sides[0].divide(SHARES, least);
        } else if !wants_locality {
            return Ok(None);
        }

        let mut wavefront = wants_threads && parallel.is_none() && sides.len() > 1;
        if wavefront {
            for side in &mut sides[..2] {
                side.divide(SHARES, if is_inner(side) { 2.0 * SIZE } else { SMALLEST_SIZE });
            }
        }
        self.fit(group, &mut sides, scope, is_inner);
        if let Some(size) = forced {
            sides.iter_mut().for_each(|side| side.size = size as f64);
        } else if wavefront {
            let (first, second) = (sides[0].tiles(), sides[1].tiles());
            wavefront = first.min(second) >= SHARES / 2.0 && work / (first + second) > THREAD_WORK / 2.0;
        }

        let shared = if wavefront { 2 } else { usize::from(parallel.is_some()) };
        let kept = sides
            .iter()
            .enumerate()
            .filter(|(at, side)| *at < shared || forced.is_some() || side.tiles() > 1.0);
        let rows: Vec<_> = kept.map(|(_, side)| (band[side.at].clone(), side.size as i64)).collect();
        let run = match shared {
            0 => Run::InOrder,
            1 if self.shape(lead).is_box => Run::Threads,
            _ => Run::UnevenThreads,
        };
        Ok((!rows.is_empty()).then_some(Tiling { rows, run, wavefront }))
    }

    fn sides(&self, group: &Group, scope: &Scope) -> Vec<Side> {
        let frames: Vec<_> = group.statements.iter().map(|id| (*id, self.frame(*id, scope))).collect();
        let span =
            |row: &Row| frames.iter().map(|(id, frame)| frame.span(row.slope(*id))).fold(1.0, f64::max);
        group.band.iter().enumerate().map(|(at, row)| Side { at, span: span(row), size: SIZE }).collect()
    }

    /// Shrinks the tile until its data fits the cache, and evens out the tiles along the innermost row.
    fn fit(&self, group: &Group, sides: &mut [Side], scope: &Scope, is_inner: impl Fn(&Side) -> bool) {
        loop {
            let tile = scope.with(sides.iter().map(|side| (group.band[side.at].clone(), side.size as i64)));
            let slack = |side: &Side| {
                side.size / if is_inner(side) { 8.0 * SMALLEST_SIZE } else { SMALLEST_SIZE / 2.0 }
            };
            let largest = sides
                .iter_mut()
                .filter(|side| slack(side) > 2.0)
                .max_by(|a, b| slack(a).total_cmp(&slack(b)));
            match largest {
                Some(side) if self.footprint(&group.statements, &tile) > CACHE => side.size /= 2.0,
                _ => break,
            }
        }
        for side in sides.iter_mut().filter(|side| is_inner(side) && side.tiles() > 1.0) {
            side.size = (side.span / side.tiles() / 16.0).ceil() * 16.0;
        }
    }
}
