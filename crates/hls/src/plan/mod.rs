//! Divides a region into stages, and each stage into tasks.
//!
//! A stage is one dataflow region, which loads what it needs and stores what it has changed. The whole region is
//! one stage if that fits on the chip. Otherwise stages run one after the other, in loops of the source or over tiles.

mod slide;
mod stage;

use std::collections::BTreeMap;
use std::rc::Rc;

use scopc_codegen::CounterId;
use scopc_frontend::{Diagnostic, VarId};
use scopc_sched::{Row, Step, Tree};
use scopc_scop::{Result, StmtId};
pub use slide::Window;
pub use stage::{End, Port, Stage, Task};

use crate::Context;
use crate::control::DataLoop;
use crate::nest::Nest;
use crate::pins::Grouping;

/// No tile around a stage is larger than this along any axis.
const LARGEST_TILE: i64 = 4096;

/// The outline of a region.
#[derive(Clone)]
pub enum Block {
    /// By its position in [`Outline::nests`].
    Nest(usize),
    Loop(Rc<Loop>),
}

pub struct Loop {
    pub row: Row,
    pub depth: usize,
    pub stem: String,
    pub body: Vec<Block>,
}

impl Block {
    pub fn nests(&self) -> Vec<usize> {
        match self {
            Block::Nest(at) => vec![*at],
            Block::Loop(inner) => inner.body.iter().flat_map(Block::nests).collect(),
        }
    }
}

pub struct Outline {
    pub nests: Vec<Nest>,
    pub blocks: Vec<Block>,
}

impl Outline {
    pub fn new(context: &Context, tree: &Tree) -> Result<Outline> {
        let mut outline = Outline { nests: Vec::new(), blocks: Vec::new() };
        outline.blocks = outline.read(context, tree, &[])?;
        Ok(outline)
    }

    fn read(&mut self, context: &Context, tree: &Tree, around: &[Row]) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for step in tree.steps() {
            blocks.push(match step {
                Tree::Tile(inside) => {
                    self.nests.push(Nest::new(context, inside, around)?);
                    Block::Nest(self.nests.len() - 1)
                }
                Tree::Loop(inner) if let Step::Point(row) = &inner.step => {
                    let body =
                        self.read(context, &inner.body, &[around, std::slice::from_ref(row)].concat())?;
                    let stem = scopc_codegen::counter_stem(context.scop, row, step);
                    Block::Loop(Loop { row: row.clone(), depth: around.len(), stem, body }.into())
                }
                _ => unreachable!("an outline has each statement in a nest, inside plain loops"),
            });
        }
        Ok(blocks)
    }

    /// Reports and the simulator number them in this order.
    pub fn data_loops(&self) -> impl Iterator<Item = (StmtId, &DataLoop)> {
        let each = self.nests.iter().flat_map(|nest| nest.statements.iter().zip(&nest.data_loops));
        each.flat_map(|(id, loops)| loops.iter().map(|inner| (*id, inner)))
    }

    pub fn statements(&self, blocks: &[Block]) -> Vec<StmtId> {
        blocks.iter().flat_map(Block::nests).flat_map(|at| self.nests[at].statements.clone()).collect()
    }
}

/// A loop around a stage.
#[derive(Clone)]
pub struct Around {
    pub row: Row,
    /// The values of the row in one iteration. Its counter has the first of them.
    pub size: i64,
    pub counter: CounterId,
    /// That of the stage's one nest, if this is a loop over its tiles and not one of the outline.
    pub axis: Option<usize>,
    pub stem: String,
}

impl Around {
    /// Its expected iterations around `nest`, if it is inside this many other loops.
    pub fn trips(&self, nest: &Nest, depth: usize) -> f64 {
        self.axis
            .map_or_else(|| nest.outer[depth], |axis| (nest.axes[axis].spans[axis] / self.size as f64).ceil())
    }
}

/// What the top function does.
pub enum Part {
    /// By its position in [`Plan::stages`].
    Stage(usize),
    Loop(Around, Vec<Part>),
}

impl Part {
    pub fn stages(&self) -> Vec<usize> {
        match self {
            Part::Stage(at) => vec![*at],
            Part::Loop(_, body) => body.iter().flat_map(Part::stages).collect(),
        }
    }
}

pub struct Plan {
    pub stages: Vec<Stage>,
    pub parts: Vec<Part>,
    /// For each array but the views, the first and the last subscripts of a memory that holds all its boxes.
    pub memories: BTreeMap<VarId, Vec<(i64, i64)>>,
}

struct Planner<'a> {
    context: &'a Context<'a>,
    outline: &'a Outline,
    grouping: Grouping,
    /// The most bytes of buffers that one stage may need.
    room: f64,
    stages: Vec<Stage>,
}

impl Plan {
    pub fn new(context: &Context, outline: &Outline, grouping: Grouping, room: f64) -> Result<Plan> {
        let mut planner = Planner { context, outline, grouping, room, stages: Vec::new() };
        let parts = planner.parts(&outline.blocks, &[])?;
        let mut stages = planner.stages;
        stage::link(context, outline, &mut stages)?;
        let mut memories = BTreeMap::<_, Vec<(i64, i64)>>::new();
        for (id, sides) in stages.iter().flat_map(|stage| &stage.boxes) {
            let hull = memories
                .entry(context.arrays.home(*id))
                .or_insert_with(|| vec![(i64::MAX, i64::MIN); sides.len()]);
            hull.iter_mut()
                .zip(sides)
                .for_each(|(ends, side)| *ends = (ends.0.min(side.reach.0), ends.1.max(side.reach.1)));
        }
        for stage in &mut stages {
            for (id, sides) in &stage.boxes {
                let hull = &memories[&context.arrays.home(*id)];
                let is_part = |dim: &usize| sides[*dim].length != hull[*dim].1 - hull[*dim].0 + 1;
                stage.burst_dims.insert(*id, (1..sides.len()).rfind(is_part).unwrap_or(0));
            }
        }
        Ok(Plan { stages, parts, memories })
    }
}

impl Planner<'_> {
    fn stage(&mut self, blocks: &[Block], around: &[Around]) -> Result<Option<Part>> {
        // A view has the memory's values from before its stage.
        let mut references =
            blocks.iter().flat_map(Block::nests).flat_map(|at| &self.outline.nests[at].references);
        if !matches!(blocks, [Block::Nest(_)])
            && references.any(|one| self.context.arrays[one.array].home.is_some())
        {
            return Ok(None);
        }
        let stage = Stage::new(self.context, self.outline, blocks, around, self.grouping)?;
        if stage.least_bytes(self.context) > self.room {
            return Ok(None);
        }
        self.stages.push(stage);
        Ok(Some(Part::Stage(self.stages.len() - 1)))
    }

    fn parts(&mut self, blocks: &[Block], around: &[Around]) -> Result<Vec<Part>> {
        if let Some(stage) = self.stage(blocks, around)? {
            return Ok(vec![stage]);
        }
        match blocks {
            [Block::Loop(inner)] => {
                let each = Around {
                    row: inner.row.clone(),
                    size: 1,
                    counter: self.context.counters.outer[inner.depth],
                    axis: None,
                    stem: inner.stem.clone(),
                };
                let body = self.parts(&inner.body, &[around, std::slice::from_ref(&each)].concat())?;
                Ok(vec![Part::Loop(each, body)])
            }
            [Block::Nest(at)] => Ok(vec![self.tiled(*at, around)?]),
            _ => {
                let (first, second) = blocks.split_at(blocks.len() / 2);
                Ok([self.parts(first, around)?, self.parts(second, around)?].into_iter().flatten().collect())
            }
        }
    }

    /// A stage for each tile of a nest, with the largest tiles that fit.
    fn tiled(&mut self, at: usize, around: &[Around]) -> Result<Part> {
        let nest = &self.outline.nests[at];
        let scop = self.context.scop;
        for size in (0..=LARGEST_TILE.ilog2()).rev().map(|power| 1 << power) {
            let long =
                nest.axes.iter().enumerate().filter(|(_, axis)| axis.extent > size || !axis.is_bounded);
            let tiles = long.map(|(at, axis)| Around {
                row: axis.row.clone(),
                size,
                counter: self.context.counters.tile[at],
                axis: Some(at),
                stem: format!("{}_tile", axis.name),
            });
            let tiles = Vec::from_iter(tiles);
            if !tiles.is_empty()
                && let Some(stage) = self.stage(&[Block::Nest(at)], &[around, &tiles].concat())?
            {
                return Ok(tiles.into_iter().rfold(stage, |inner, each| Part::Loop(each, vec![inner])));
            }
        }
        let accesses = scop.statement(nest.statements[0]).body.accesses();
        let span = accesses.first().map_or(scop.region.place.pragma, |one| one.1);
        Err(Diagnostic::new(span, "what one iteration of this statement may touch does not fit on the chip")
            .with_hint("reads that see a write of their nest share its buffer; choose a larger --device, or smaller sizes with --param")
            .into())
    }
}
