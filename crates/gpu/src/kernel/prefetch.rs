//! Double buffering: the threads of a product load the next chunk into registers while they compute on this one.

use std::collections::BTreeSet;

use scopc_codegen::{Condition, Direction, Int, Node, Relation, Value};
use scopc_frontend::VarId;
use scopc_isl::Set;
use scopc_scop::Result;

use super::mapping::Mapping;
use super::register::{assign, element};
use super::shared::{self, Shared};
use crate::view::View;

/// With fewer points for each thread, other blocks hide the loads.
const FEWEST_POINTS: i64 = 16;

/// The 32-bit registers that the next chunk may take.
const MOST_WORDS: i64 = 32;

pub struct Prefetch {
    /// A thread's part of each tile.
    stages: Vec<VarId>,
    /// What fills those for the current chunk.
    loads: Vec<Node>,
    /// What moves them to shared memory.
    pub commit: Vec<Node>,
}

impl Prefetch {
    /// `written` has the variables that the launch writes.
    pub fn suits(
        mapping: &Mapping,
        view: &View,
        tiles: &[(&Shared, Set)],
        written: &BTreeSet<VarId>,
    ) -> bool {
        let words = |tile: &Shared| {
            tile.rounds(mapping) * view.element(tile.local.variable).size().div_ceil(4) as i64
        };
        mapping.shape.points() >= FEWEST_POINTS
            && mapping.shape.is_unrolled()
            && !tiles.is_empty()
            && tiles
                .iter()
                .all(|(tile, _)| !written.contains(&tile.local.variable) && tile.rounds(mapping) <= 16)
            && tiles.iter().map(|(tile, _)| words(tile)).sum::<i64>() <= MOST_WORDS
    }

    pub fn new(
        mapping: &Mapping,
        view: &mut View,
        tiles: &[(&Shared, Set)],
        context: &Set,
    ) -> Result<Prefetch> {
        let stages =
            tiles.iter().map(|(tile, _)| view.local(tile.local.variable, "next", &[tile.rounds(mapping)]));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        let mut commit = Vec::new();
        for ((tile, _), stage) in tiles.iter().zip(&stages) {
            let own = Value::Element(element(*stage, [mapping.at.round.int()]));
            commit.extend(tile.each(mapping, &[], context, |_, here, _| vec![assign(&here, own.clone())])?);
        }
        let filled = tiles.iter().map(|(tile, _)| Value::Variable(tile.variable)).collect();
        let loads = shared::load(mapping, tiles, context, Some(&stages))?;
        Ok(Prefetch { stages, loads, commit: Node::copy(Direction::In, filled, commit) })
    }

    pub fn declarations(&self) -> Vec<Node> {
        self.stages.iter().map(|stage| Node::Declare(*stage, Vec::new())).collect()
    }

    /// Loads the chunk that starts at `first`, unless that is beyond `last`.
    pub fn load(&self, mapping: &Mapping, first: Int, last: &Int) -> Vec<Node> {
        let loads = Node::at(&self.loads, mapping.at.chunk, &first);
        Node::guarded(Condition::compare(first, Relation::AtMost, last.clone()), loads, Vec::new())
    }
}
