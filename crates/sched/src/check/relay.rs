//! Finds out whether the tiles of a wavefront may wait for each other in place of a barrier after each wave.
//!
//! They may if no dependence goes backwards along any of the loops that tell them apart. That follows from the dependences
//! alone, whatever the scheduler meant.

use scopc_isl::{Result, UnionSet};
use scopc_scop::{Scop, StmtId};

use crate::promote::fold::users;
use crate::{Diamonds, Loop, Step, Store, Tree};

/// A wavefront as lines of tiles. A tile follows those of other lines that are beyond it in no direction.
pub struct Relay<'a> {
    /// The one or two loops that tell the lines apart.
    pub lines: Vec<&'a Loop>,
    /// One line.
    pub body: &'a Tree,
    /// Whether the first loop of `body` is one of those directions. If not, a line waits for whole lines.
    pub has_steps: bool,
    /// Present if the lines are diamonds that the code may cut into equal parts along both loops. Those run as a wavefront too,
    /// and each has its instances in the order of the whole.
    pub diamonds: Option<(StmtId, Diamonds)>,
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
        let is_inside = |store: &&Store| {
            store.loops > outer && users(scop, store.variable).iter().any(|id| statements.contains(id))
        };
        let own = Vec::from_iter(stores.iter().filter(is_inside));
        if own.iter().any(|store| !store.is_private) {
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
        let is_rigid =
            own.iter().any(|store| store.windows.iter().flatten().any(|window| window.moves.is_some()))
                || top.leaves().iter().any(|(leaf, _)| leaf.product.is_some());
        let deepest = statements.iter().max_by_key(|id| scop.statement(**id).iterators.len());
        let diamonds = deepest.filter(|_| !is_rigid).and_then(|id| Some((*id, Diamonds::of(loops[0], *id)?)));
        loops.truncate(if loops.len() == 2 && diamonds.is_none() { 1 } else { 2 });
        Ok(Some(Relay {
            diamonds,
            has_steps: forwards > loops.len(),
            body: &loops[loops.len() - 1].body,
            lines: loops,
        }))
    }
}
