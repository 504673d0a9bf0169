//! Decides whether to tile a band, along which rows, and how threads share the tiles.

use scopc_frontend::Storage;
use scopc_isl::{Result, UnionMap};
use scopc_scop::StmtId;

use crate::choices::chosen;
use crate::graph::Graph;
use crate::machine::{BANDWIDTH, THREAD_WORK};
use crate::nest::{Group, Joint, Scheduler, Scope};
use crate::product::{Product, Sizes};
use crate::shape::Reference;
use crate::sides::{SHARES, SIZE, STEPS_IN_SIDE, Side, at_least, share, wavefront_pays};
use crate::{Feature, Row, Run, diamond};

/// The cycles of a share from which taking turns costs nothing. It evens out short tiles and slow cores.
const LONG_SHARE: f64 = 100.0 * THREAD_WORK;

/// Tiles nest when a fused or partly permutable band leaves rows that were not tiled.
const MOST_LEVELS: usize = 2;

/// The side of a cube of a factorisation, as a share of its matrix's, and at most.
const CUBE_SHARE: f64 = 0.047;
const LARGEST_CUBE: f64 = 128.0;

/// The depth of one whose columns depend on each other too, as a share of that side.
const FLATNESS: f64 = 0.65;

pub struct Tiling {
    /// In loop order, with their sizes.
    pub rows: Vec<(Row, i64)>,
    /// How the loop over the first row runs.
    pub run: Run,
    /// Whether that loop is inside a wavefront over the first two rows.
    pub wavefront: bool,
    /// Present if the tiles are diamonds with this side, and this row in place of the first. What runs inside them is chosen as
    /// for the `rows`.
    pub mirror: Option<(Row, i64)>,
    /// Whether its tiles are cubes of a product, of which those away from the diagonals need no order.
    pub has_products: bool,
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
        let is_free = sides.iter().take(2).all(|side| self.chosen_size(&side.row, group, scope).is_none());
        let mirror = if shared == 2 && is_free { self.mirror(group, scope)? } else { None };
        let is_slanted = shared == 2 && mirror.is_none();
        let mut part = None;
        if let Some(size) = forced {
            sides.iter_mut().for_each(|side| side.size = size as f64);
        } else {
            if is_slanted {
                sides[..2].iter_mut().for_each(Side::divide);
            }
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
            if is_slanted {
                self.shape_wavefront(group, &mut sides, scope);
            }
            sides.iter_mut().for_each(|side| side.size = chosen(side).map_or(side.size, |size| size as f64));
            if is_slanted && !wavefront_pays(&sides[0], &sides[1], work, self.is_open(lead, scope)) {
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
        // One step of a diamond is wider than one of a slanted box. So it runs as several of those if it has whole rows or planes.
        let has_parts = mirror.is_some()
            && forced.is_none()
            && part.is_none()
            && !sides[1].is_inner
            && (sides.len() == 2 || !self.fits(group, &sides, scope));
        let mirror =
            mirror.map(|row| diamond::sized(row, [&sides[0], &sides[1]], lead, forced)).transpose()?;
        let mut rows: Vec<_> = sides.into_iter().map(|side| (side.row, side.size as i64)).collect();
        if let [_, (middle, whole), _] = &rows[..] {
            rows.extend(part.filter(|part| part < whole).map(|part| (middle.clone(), part)));
        }
        if has_parts {
            rows.push(rows[1].clone());
        }
        Ok((!rows.is_empty()).then_some(Tiling {
            rows,
            run,
            wavefront: shared == 2,
            mirror,
            has_products: is_cube,
        }))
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
        Tiling { rows, run: Run::InOrder, wavefront: false, mirror: None, has_products: false }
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
                mirror: None,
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
        Ok((!rows.is_empty()).then_some(Tiling { rows, run, wavefront, mirror: None, has_products: is_cube }))
    }
}
