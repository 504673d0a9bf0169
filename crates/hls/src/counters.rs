//! The counters of one design, by what they count. While the design is planned, isl knows them as parameters.

use scopc_codegen::{CounterId, Ids};
use scopc_scop::Scop;

pub struct Counters {
    /// Of the loops around stages and in tasks, by their depth in the outline.
    pub outer: Vec<CounterId>,
    /// Of the loops over a nest's tiles around a stage, by the axis.
    pub tile: Vec<CounterId>,
    /// Of a task's tiles and turns, and what stands for the first value of such a tile.
    pub step: CounterId,
    pub start: CounterId,
    /// For each axis: of its blocks and its lanes, and what stands for its value.
    pub block: Vec<CounterId>,
    pub lane: Vec<CounterId>,
    pub point: Vec<CounterId>,
    /// Of the loops that move data: one for each subscript, and one for the lanes.
    pub moving: Vec<CounterId>,
    /// Of a pipeline that runs through several loops.
    pub iteration: CounterId,
}

impl Counters {
    pub fn new(scop: &Scop, ids: &Ids) -> Counters {
        // Each loop of a design tells apart the instances of some statement.
        let loops = scop.statements.iter().map(|statement| statement.iterators.len()).sum();
        let rank = scop.region.variables.iter().map(|variable| variable.rank).fold(1, usize::max);
        Counters {
            outer: ids.counters(loops),
            tile: ids.counters(loops),
            step: ids.counter(),
            start: ids.counter(),
            block: ids.counters(loops),
            lane: ids.counters(loops),
            point: ids.counters(loops),
            moving: ids.counters(rank + 1),
            iteration: ids.counter(),
        }
    }

    /// The axis whose value `counter` stands for.
    pub fn axis_of(&self, counter: CounterId) -> Option<usize> {
        self.point.iter().position(|point| *point == counter)
    }
}
