//! Halves the tiles of wavefronts for a large team, which would otherwise wait for the longest chain of them.
//!
//! Few threads lose by that, since smaller tiles use their data less often.

use scopc_isl::Result;

use crate::machine::THREAD_WORK;
use crate::nest::{Options, Scheduler, Scope};
use crate::{Checked, Diamonds, Loop, Step, Tree};

/// The ratio of all tiles to their longest chain that keeps 64 threads busy. It takes a triangle for half of its box, and
/// the tiles on a diagonal for as fast as the others.
const AMPLE: f64 = 256.0;

/// The least side of a product's tile, and of any other.
const LEAST_CUBE: i64 = 64;
const LEAST_SIDE: i64 = 4;

/// The schedule with such tiles, if it has any that are too few.
pub fn finer(checked: &Checked, options: Options) -> Result<Option<Tree>> {
    let mut tree = checked.tree().clone();
    Ok(Scheduler::of(checked, options)?.halve_tiles(&mut tree).then_some(tree))
}

impl Scheduler<'_> {
    /// Returns whether it has changed some. Sizes that are only expected tell too little.
    pub fn halve_tiles(&self, tree: &mut Tree) -> bool {
        match tree {
            Tree::Sequence(parts) => parts.iter_mut().fold(false, |any, part| self.halve_tiles(part) | any),
            Tree::Loop(wave) if matches!(wave.step, Step::Wavefront) && !self.scop.has_open_sizes => {
                self.has_few_tiles(&wave.body) && halve_lines(&mut wave.body)
            }
            _ => false,
        }
    }

    fn has_few_tiles(&self, mut tiles: &Tree) -> bool {
        let statements = tiles.statements();
        let whole = Scope::default();
        let lead = self.lead(&statements, &whole);
        // The code chooses the size of those.
        if matches!(tiles, Tree::Loop(first) if Diamonds::of(first, lead).is_some()) {
            return false;
        }
        let mut tile = whole.clone();
        let mut chain = 0.0;
        while let Tree::Loop(inner) = tiles
            && let Step::Tile(row, size) = &inner.step
            // The parts of a tile are on no chain of their own.
            && tile.limits.iter().all(|(outer, _)| outer.slope(lead) != row.slope(lead))
        {
            chain += (self.parallelotope(lead, &whole).span(row.slope(lead)) / *size as f64).ceil();
            tile = tile.with([(row.clone(), *size)]);
            tiles = &inner.body;
        }
        let each = self.work(&statements, &tile);
        each >= THREAD_WORK && self.work(&statements, &whole) < AMPLE * each * chain
    }
}

/// Halves the first two loops of `tiles`, which tell the lines of a wavefront apart.
fn halve_lines(mut tiles: &mut Tree) -> bool {
    let least =
        if tiles.leaves().iter().any(|(leaf, _)| leaf.product.is_some()) { LEAST_CUBE } else { LEAST_SIDE };
    let mut is_changed = false;
    for _ in 0..2 {
        let Tree::Loop(inner) = tiles else { break };
        let Loop { step, body, .. } = &mut **inner;
        if let Step::Tile(_, size) = step
            && *size >= 2 * least
        {
            *size /= 2;
            is_changed = true;
        }
        tiles = body;
    }
    is_changed
}
