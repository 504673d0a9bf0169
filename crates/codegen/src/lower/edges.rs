//! Keeps the code short for a stencil that is tiled in time together with statements for its edges.
//!
//! The builder gives each case its own copy of the loops inside: each order in which the edges pass through a tile, and each
//! size at which there are edges and nothing between them. That can be tens of thousands of lines.

use scopc_isl::{Result, Set, Space};
use scopc_sched::{Leaf, Loop, Row, Step, Tree};
use scopc_scop::{Scop, StmtId};

/// The stencils of a tree that have edges.
pub(super) struct Edges {
    pub statements: Vec<StmtId>,
    /// The sizes at which they have an inside too, or else nothing at all.
    pub sizes: Set,
}

impl Edges {
    pub fn of(scop: &Scop, tree: &Tree) -> Result<Edges> {
        let mut edges = Edges { statements: Vec::new(), sizes: Set::universe(&Space::unit()?)? };
        edges.visit(scop, tree)?;
        Ok(edges)
    }

    fn visit(&mut self, scop: &Scop, tree: &Tree) -> Result<()> {
        match tree {
            Tree::Sequence(parts) => parts.iter().try_for_each(|part| self.visit(scop, part)),
            Tree::Loop(inner) if matches!(inner.step, Step::Point(_)) => self.visit(scop, &inner.body),
            Tree::Loop(_) => self.add(scop, tree),
            Tree::Leaf(_) | Tree::Tile(_) => Ok(()),
        }
    }

    fn add(&mut self, scop: &Scop, tiles: &Tree) -> Result<()> {
        let (all, leaves) = (tiles.statements(), tiles.leaves());
        let depth = |id: &StmtId| scop.statement(*id).iterators.len();
        let deepest = all.iter().map(depth).max();
        let inside = Vec::from_iter(all.iter().copied().filter(|id| Some(depth(id)) == deepest));
        let has_products = leaves.iter().any(|(leaf, _)| leaf.product.is_some());
        if inside.len() == all.len() || has_products || !leaves.iter().any(is_skewed) {
            return Ok(());
        }
        let hull = |statements: &[StmtId]| {
            let mut each = statements.iter().map(|id| scop.statement(*id).domain.params()?.remove_divs());
            each.try_fold(Set::empty(&Space::unit()?)?, |all, own| all.union(&own?))?.simple_hull()
        };
        self.sizes = self.sizes.intersect(&hull(&inside)?.gist(&hull(&all)?)?)?;
        self.statements.extend(all);
        Ok(())
    }
}

fn is_skewed((leaf, loops): &(&Leaf, Vec<&Loop>)) -> bool {
    let mixes = |row: &Row| row.slope(leaf.statement).iter().filter(|factor| **factor != 0).count() > 1;
    loops.iter().any(|inner| matches!(&inner.step, Step::Tile(row, _) if mixes(row)))
}
