//! Tiles a nest whose loops all carry dependences, such as a factorisation or a stencil with its time loop.
//!
//! The host launches one wavefront of tiles after the other. A block runs each tile in shared memory. Its schedule there
//! is found like that of the whole device, with a barrier in the place of each launch.

use std::collections::BTreeMap;

use scopc_isl::{Map, Result, Set, UnionMap};
use scopc_scop::StmtId;

use super::cost::{BANDWIDTH, LANES, LAUNCH};
use super::{Mapper, around};
use crate::nest::{Group, Scope};
use crate::{Instances, Loop, Row, Run, Step, Tree};

/// The side of a tile along the rows of its arrays: one warp.
const WARP: i64 = 32;

/// The threads of a block.
const THREADS: f64 = 256.0;

/// The cycles of a barrier, of one instance in shared memory, and of the copies around a tile.
const BARRIER: f64 = 40.0;
const INSTANCE: f64 = 30.0;
const COPIES: f64 = 2000.0;

/// The instructions for each element that a tile copies.
const COPYING: f64 = 15.0;

/// The tiles that the device works on at a time.
const RESIDENT: f64 = 800.0;

/// A tile of a wavefront, which one block runs.
pub struct Block<'t> {
    /// With their sizes. The numbers of a tile along all of them add up to that of its wavefront.
    pub rows: Vec<(&'t Row, i64)>,
    /// Each [`Tree::Tile`] in it ends with a barrier.
    pub body: &'t Tree,
}

impl<'t> Block<'t> {
    /// That of the inside of a launch, if it is a wavefront.
    pub fn of(mut tree: &'t Tree) -> Option<Block<'t>> {
        let mut rows = Vec::new();
        while let Tree::Loop(inner) = tree
            && let Step::Tile(row, size) = &inner.step
        {
            rows.push((row, *size));
            tree = &inner.body;
        }
        (!rows.is_empty()).then_some(Block { rows, body: tree })
    }

    fn scope(&self, outside: &Scope) -> Scope {
        outside.with(self.rows.iter().map(|(row, size)| ((*row).clone(), *size)))
    }
}

impl Mapper<'_> {
    /// The best wavefront over `band` whose tiles fit shared memory.
    pub(super) fn wavefront(&self, group: &Group, band: &[Row], scope: &Scope) -> Result<Option<Tree>> {
        let (scheduler, statements) = (&self.scheduler, &group.statements);
        let is_plain = |id: &StmtId| {
            let statement = scheduler.scop.statement(*id);
            scheduler.rank(*id, scope, band) == 0
                && statement.reduction.is_none_or(|reduction| !reduction.is_scalar)
                && scheduler.shape(*id).toil == 0.0
                && statement.body.accesses().iter().all(|(access, _)| access.index.is_some())
        };
        let mut carrying = 0;
        for row in band {
            carrying += usize::from(row.carries(&group.dependences)?);
        }
        if self.is_in_block || carrying < 2 || band.len() > 3 || !statements.iter().all(is_plain) {
            return Ok(None);
        }
        let lead = scheduler.lead(statements, scope);
        let is_skewed =
            band.iter().any(|row| row.slope(lead).iter().filter(|factor| **factor != 0).count() > 1);
        let candidates = match (scheduler.options.tile_size, band.len(), is_skewed) {
            (Some(size), count, _) => vec![vec![size; count]],
            (_, count, false) => vec![vec![WARP; count]],
            (_, 2, _) => vec![vec![WARP, 8 * WARP], vec![WARP; 2]],
            _ => [[16, WARP], [8, WARP], [4, WARP], [8, WARP / 2], [4, WARP / 2]]
                .map(|[a, b]| vec![a, b, WARP])
                .into(),
        };
        let sized = |sizes: &Vec<i64>| Vec::from_iter(band.iter().cloned().zip(sizes.iter().copied()));
        let fitting = |rows: Vec<(Row, i64)>| {
            let tile = scope.with(rows.iter().cloned());
            let exact = if is_skewed { self.whole_boxes(statements, &tile)? } else { None };
            Ok((exact.unwrap_or_else(|| self.boxes(statements, &tile)) <= self.device.tile_bytes)
                .then_some(rows))
        };
        let Some(rows) = candidates.iter().map(sized).map(fitting).find_map(Result::transpose).transpose()?
        else {
            return Ok(None);
        };

        let mut dependences: UnionMap = group.dependences.clone();
        for (row, size) in &rows {
            dependences = row.ties(&dependences, *size)?;
        }
        let inside = Scope {
            inherited: band.to_vec(),
            tiles: scope.limits.len() + rows.len(),
            ..scope.with(rows.iter().cloned())
        };
        let body = Mapper { is_in_block: true, ..*self }.nest(statements, &dependences, &inside)?;
        if !body.has_grid() {
            return Ok(None);
        }
        let tiles = rows
            .into_iter()
            .rfold(body, |body, (row, size)| Loop::around(Step::Tile(row, size), Run::Grid, body));
        let loops = &tiles.leaves()[0].1[..band.len()];
        let sums = statements.iter().map(|id| {
            let first = loops[0].counter_of(*id)?;
            Ok((*id, loops[1..].iter().try_fold(first, |sum, inner| sum.add(&inner.counter_of(*id)?))?))
        });
        let (wave, _) = Row::of_functions(sums.collect::<Result<Vec<_>>>()?)?;
        Ok(Some(around(wave, Run::InOrder, Tree::Tile(tiles.into()))))
    }

    /// The bytes of one box for each array that a tile touches, with rows of odd length, if there are such boxes.
    fn whole_boxes(&self, statements: &[StmtId], tile: &Scope) -> Result<Option<f64>> {
        let scop = self.scheduler.scop;
        let mut instances = Instances::all(scop, statements)?;
        for (at, (row, size)) in tile.limits.iter().enumerate() {
            instances = instances.in_tile(row, &format!("tile {at}"), *size)?;
        }
        let mut touched = BTreeMap::<_, Set>::new();
        for id in statements {
            for (access, _) in scop.statement(*id).body.accesses() {
                let Some(index) = &access.index else { return Ok(None) };
                let own = instances.unclipped(*id).apply(&Map::from_multi_pw_aff(index)?)?.remove_divs()?;
                let all = touched.remove(&access.variable).map_or(Ok(own.clone()), |all| all.union(&own))?;
                touched.insert(access.variable, all);
            }
        }
        let mut bytes = 0.0;
        for (variable, elements) in touched {
            let Some(sides) = elements.fixed_box()? else { return Ok(None) };
            let lengths =
                sides.iter().rev().enumerate().map(|(at, side)| (side.1 | i64::from(at == 0)) as f64);
            bytes +=
                scop.region.variable(variable).element.size().unwrap_or(8) as f64 * lengths.product::<f64>();
        }
        Ok(Some(bytes))
    }

    /// An estimate of the bytes of the boxes around what a tile touches, with room for neighbouring elements.
    fn boxes(&self, statements: &[StmtId], tile: &Scope) -> f64 {
        let lead = self.scheduler.lead(statements, tile);
        let parallelotope = self.scheduler.parallelotope(lead, tile);
        let mut seen = Vec::new();
        let mut bytes = 0.0;
        let others = statements
            .iter()
            .filter(|id| self.scheduler.shape(**id).spans.len() == self.scheduler.shape(lead).spans.len());
        for reference in
            [&lead].into_iter().chain(others).flat_map(|id| &self.scheduler.shape(*id).references)
        {
            let is_lead =
                self.scheduler.shape(lead).references.iter().any(|own| std::ptr::eq(own, reference));
            let key = (reference.variable, &reference.subscripts);
            // Other statements count only for a stencil, where they have the same subscripts.
            if !seen.contains(&key) && (is_lead || seen.iter().all(|own: &(_, _)| own.1 == key.1)) {
                let spans = reference.subscripts.iter().flatten().map(|slope| parallelotope.span(slope));
                bytes += reference.bytes
                    * spans.map(|span| if span > WARP as f64 { span + 3.0 } else { span }).product::<f64>();
                seen.push(key);
            }
        }
        bytes
    }

    /// The cycles that one block takes for `tree`, in one iteration of `scope`.
    pub(super) fn block_cycles(&self, tree: &Tree, scope: &Scope) -> f64 {
        match tree {
            Tree::Leaf(_) => INSTANCE,
            Tree::Sequence(parts) => parts.iter().map(|part| self.block_cycles(part, scope)).sum(),
            Tree::Loop(inner) => {
                let (Step::Point(row) | Step::Tile(row, _)) = &inner.step else { return f64::INFINITY };
                self.span(&tree.statements(), row, scope)
                    * self.block_cycles(&inner.body, &scope.with([(row.clone(), 1)]))
            }
            Tree::Tile(body) => {
                let (rows, inner) = body.grid();
                let points: f64 = rows.iter().map(|row| self.span(&body.statements(), row, scope)).product();
                let each = self.block_cycles(inner, &scope.with(rows.iter().map(|row| ((*row).clone(), 1))));
                BARRIER + (points / THREADS).ceil() * each
            }
        }
    }

    /// Gives each statement its share of the cycles of all wavefronts, in so many `runs` of them.
    pub(super) fn add_wavefront(&self, block: &Block, scope: &Scope, runs: f64, cycles: &mut [f64]) {
        let statements = block.body.statements();
        let tile = block.scope(scope);
        let lead = self.scheduler.lead(&statements, scope);
        let sides =
            block.rows.iter().map(|(row, size)| (self.span(&statements, row, scope) / *size as f64).ceil());
        let waves = runs * (sides.sum::<f64>() + 1.0 - block.rows.len() as f64);
        let tiles = (self.instances(lead) / self.scheduler.parallelotope(lead, &tile).volume()).max(waves);
        let waiting =
            waves * LAUNCH + (COPIES + self.block_cycles(block.body, &tile)) * waves.max(tiles / RESIDENT);
        let bytes = 2.0 * tiles * self.boxes(&statements, &tile);
        let copies =
            (bytes / BANDWIDTH).max(COPYING * bytes / self.scheduler.shape(lead).element_bytes() / LANES);
        for id in &statements {
            let shape = self.scheduler.shape(*id);
            let own = self.instances(*id) * (shape.operations + shape.references.len() as f64) / LANES;
            cycles[id.0] = own + (waiting + copies) / statements.len() as f64;
        }
    }
}
