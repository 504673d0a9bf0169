//! Finds out whether the tiles of a wavefront may wait for each other in place of a barrier after each wave.
//!
//! They may if no dependence goes backwards along any of the loops that tell them apart. That follows from the dependences
//! alone, whatever the scheduler meant.

use scopc_isl::{Result, UnionSet};
use scopc_scop::Scop;

use crate::promote::fold::users;
use crate::{Loop, Step, Store, Tree};

/// A wavefront as lines of tiles. A tile follows those of other lines that are beyond it in no direction.
pub struct Relay<'a> {
    /// The one or two loops that tell the lines apart.
    pub lines: Vec<&'a Loop>,
    /// One line.
    pub body: &'a Tree,
    /// Whether the first loop of `body` is one of those directions. If not, a line waits for whole lines.
    pub has_steps: bool,
}

/// The loops over tiles at the top of `tree`, if they end at a tile.
fn tile_loops(mut tree: &Tree) -> Option<Vec<&Loop>> {
    let mut loops = Vec::new();
    while let Tree::Loop(inner) = tree
        && let Step::Tile(..) = inner.step
    {
        loops.push(&**inner);
        tree = &inner.body;
    }
    matches!(tree, Tree::Tile(_)).then_some(loops)
}

fn threaded_tiles(top: &Tree) -> Option<Vec<&Loop>> {
    let Tree::Loop(wave) = top else { return None };
    tile_loops(&wave.body)
        .filter(|loops| matches!(wave.step, Step::Wavefront) && loops.len() > 1 && loops[0].run.has_threads())
}

impl<'a> Relay<'a> {
    /// Whether `top` is a wavefront with threads.
    pub fn may_suit(top: &Tree) -> bool {
        threaded_tiles(top).is_some()
    }

    /// `instances` has those of one run of `top`, which is inside so many `outer` loops.
    pub fn of(
        scop: &Scop,
        top: &'a Tree,
        instances: &UnionSet,
        stores: &[Store],
        outer: usize,
    ) -> Result<Option<Relay<'a>>> {
        let Some(mut loops) = threaded_tiles(top) else { return Ok(None) };
        let statements = top.statements();
        let is_reused_by_waves = |store: &Store| {
            store.loops > outer
                && !store.is_private
                && users(scop, store.variable).iter().any(|id| statements.contains(id))
        };
        if stores.iter().any(is_reused_by_waves) {
            return Ok(None);
        }
        let tied = scop.dependences.all()?.intersect_domain(instances)?.intersect_range(instances)?;
        let mut forwards = 0;
        for inner in loops.iter().take(3) {
            let Step::Tile(row, _) = &inner.step else { break };
            if !row.respects(&tied)? {
                break;
            }
            forwards += 1;
        }
        if forwards < 2 {
            return Ok(None);
        }
        loops.truncate(if loops.len() == 2 { 1 } else { 2 });
        Ok(Some(Relay {
            has_steps: forwards > loops.len(),
            body: &loops[loops.len() - 1].body,
            lines: loops,
        }))
    }
}
