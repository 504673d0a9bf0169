//! What a user or a tuner decides in place of the cost models.

use std::collections::{BTreeMap, BTreeSet};

use scopc_scop::{Scop, StmtId};

/// A transformation that can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Threads,
    /// For the sake of the caches. A parallel loop is still cut into shares for threads.
    Tiles,
    Products,
    Fusion,
    Skewing,
    Jamming,
}

impl Feature {
    pub const ALL: [Feature; 6] = [
        Feature::Threads,
        Feature::Tiles,
        Feature::Products,
        Feature::Fusion,
        Feature::Skewing,
        Feature::Jamming,
    ];

    pub fn name(self) -> &'static str {
        ["threads", "tiles", "products", "fusion", "skewing", "jamming"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    /// The tile size for each loop of the source around a statement, from the outside in. 0 is no choice.
    pub sizes: Vec<u16>,
    /// The same for the statements with these names, and those that share their tiles.
    pub sizes_of: BTreeMap<String, Vec<u16>>,
    pub without: BTreeSet<Feature>,
}

impl Choices {
    pub(crate) fn allow(&self, feature: Feature) -> bool {
        !self.without.contains(&feature)
    }

    /// The one of `statements` whose loops the sizes are for, and those sizes.
    pub(crate) fn sizes_for(&self, scop: &Scop, statements: &[StmtId], lead: StmtId) -> (StmtId, &[u16]) {
        let own =
            statements.iter().find_map(|id| Some((*id, &self.sizes_of.get(&scop.statement(*id).name)?[..])));
        own.unwrap_or((lead, &self.sizes))
    }
}

/// The choice among `sizes` for the loop at this depth.
pub(crate) fn chosen(sizes: &[u16], depth: Option<usize>) -> Option<i64> {
    sizes.get(depth?).filter(|size| **size > 0).map(|size| (*size).into())
}
