//! The tasks of a stage, and the links that take each array from memory through them and back.
//!
//! A link carries the stage's whole box of an array, row by row, so its two ends always agree on the order. A task
//! that changes part of a box passes the rest on.

use std::collections::{BTreeMap, BTreeSet};

use scopc_codegen::Int;
use scopc_frontend::VarId;
use scopc_isl::{Dim, PwAff, Set, Space};
use scopc_sched::Instances;
use scopc_scop::offload::{interval, live_in, product};
use scopc_scop::{Result, StmtId};

use super::slide::{Slide, slides};
use super::{Around, Block, Outline};
use crate::Context;
use crate::arrays::{Side, footprint, sides, used_rows};
use crate::pins::Grouping;

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Memory,
    Task(usize),
}

pub struct Link {
    pub array: VarId,
    pub from: End,
    pub to: End,
}

/// An array that a task has a buffer for.
pub struct Port {
    pub array: VarId,
    pub writes: bool,
    /// Positions in [`Stage::links`].
    pub input: Option<usize>,
    pub outputs: Vec<usize>,
}

pub struct Task {
    pub blocks: Vec<Block>,
    pub nests: Vec<usize>,
    /// For each nest, the length of the longest chain of earlier ones that it has to wait for.
    pub levels: Vec<usize>,
    pub statements: Vec<StmtId>,
    pub ports: Vec<Port>,
    /// The loops over tiles that it could have.
    pub slides: Vec<Slide>,
}

impl Task {
    /// The axis of a nest that one of the task's slides runs along.
    pub fn tiled_axis(&self, slide: usize, nest: usize) -> Option<usize> {
        let block = self.blocks.iter().position(|block| matches!(block, Block::Nest(at) if *at == nest))?;
        self.slides[slide].axes[block]
    }

    /// The position of the port for `array`.
    pub fn port(&self, array: VarId) -> usize {
        self.ports.iter().position(|port| port.array == array).expect("the task has the array")
    }
}

pub struct Stage {
    pub around: Vec<Around>,
    /// Whether its boxes may lie elsewhere in each run. It then runs only where it has instances.
    pub moves: bool,
    /// Those of one run, and the values of the loops' counters at which there are any.
    pub instances: Instances,
    pub occupied: Set,
    /// The values at which tiles start.
    pub aligned: Set,
    pub runs: f64,
    pub boxes: BTreeMap<VarId, Vec<Side>>,
    /// For the boxes whose last rows only some sizes need: the rows to move, and their share at the expected sizes.
    pub rows: BTreeMap<VarId, (Int, f64)>,
    /// For each box, the dimension after which it is as long as its memory, so that one burst runs through all those.
    pub burst_dims: BTreeMap<VarId, usize>,
    pub tasks: Vec<Task>,
    pub links: Vec<Link>,
}

/// Each array that `nests` use, and whether they write it.
fn uses(context: &Context, outline: &Outline, nests: &[usize]) -> BTreeMap<VarId, bool> {
    let mut found = BTreeMap::new();
    for nest in nests.iter().map(|at| &outline.nests[*at]) {
        nest.references
            .iter()
            .for_each(|reference| *found.entry(reference.array).or_default() |= reference.writes);
        let mut accesses = nest.statements.iter().flat_map(|id| context.scop.statement(*id).body.accesses());
        // A loop on data has to end once they may be wrong.
        let needs_flag = nest.has_loops() || accesses.any(|one| one.0.index.is_none());
        found.extend(context.arrays.flag.filter(|_| needs_flag).map(|flag| (flag, true)));
    }
    found
}

fn levels(context: &Context, outline: &Outline, nests: &[usize]) -> Vec<usize> {
    let all = Vec::from_iter(nests.iter().map(|at| uses(context, outline, &[*at])));
    let mut levels = Vec::<usize>::new();
    for own in &all {
        let waits = |other: &BTreeMap<VarId, bool>| {
            own.iter().any(|(id, writes)| other.get(id).is_some_and(|theirs| *writes || *theirs))
        };
        levels
            .push(all.iter().zip(&levels).filter(|one| waits(one.0)).map(|one| one.1 + 1).max().unwrap_or(0));
    }
    levels
}

fn groups(context: &Context, outline: &Outline, blocks: &[Block], grouping: Grouping) -> Vec<Vec<Block>> {
    let written = |block: &Block| {
        let all = uses(context, outline, &block.nests()).into_iter();
        BTreeSet::from_iter(all.filter(|one| one.1).map(|one| one.0))
    };
    let is_small = |block: &Block| matches!(block, Block::Nest(at) if outline.nests[*at].axes.is_empty());
    let share = |a: &Block, b: &Block| match grouping {
        _ if is_small(a) && is_small(b) => true,
        Grouping::Fused => !written(a).is_disjoint(&written(b)),
        other => other == Grouping::One,
    };
    blocks.chunk_by(share).map(<[_]>::to_vec).collect()
}

impl Stage {
    /// It has no links yet.
    pub fn new(
        context: &Context,
        outline: &Outline,
        blocks: &[Block],
        around: &[Around],
        grouping: Grouping,
    ) -> Result<Stage> {
        let scop = context.scop;
        let statements = outline.statements(blocks);
        let mut instances = Instances::all(scop, &statements)?;
        let mut occupied = Set::empty(&Space::unit()?)?;
        let mut aligned = Set::universe(&Space::unit()?)?;
        for each in around {
            instances = instances.within(&each.row, &each.counter.parameter_name(), each.size)?;
            let counter = each.counter.parameter(&Space::unit()?)?;
            aligned = aligned.intersect(&counter.mod_val(&scopc_isl::Val::int(each.size)?)?.zero_set()?)?;
        }
        for id in &statements {
            occupied = occupied.union(&instances.of(scop, *id)?.params()?)?;
        }
        let occupied = occupied.remove_divs()?.coalesce()?;
        let nests = Vec::from_iter(blocks.iter().flat_map(Block::nests));
        let runs = occupied.intersect(&aligned)?;
        // The boxes of a lone statement move with the sizes.
        let moves =
            !around.is_empty() || matches!(blocks, [Block::Nest(at)] if outline.nests[*at].axes.is_empty());
        let mut boxes = BTreeMap::new();
        for id in uses(context, outline, &nests).into_keys() {
            boxes.insert(id, sides(scop, &instances, id, &context.arrays[id], moves.then_some(&runs))?);
        }
        let mut rows = BTreeMap::new();
        for (id, sides) in boxes.iter().filter(|_| !moves && context.has_channels()) {
            rows.extend(used_rows(context, &instances, *id, &sides[0])?.map(|used| (*id, used)));
        }
        let repeats = |at: &usize| {
            around
                .iter()
                .enumerate()
                .map(|(depth, each)| each.trips(&outline.nests[*at], depth))
                .product::<f64>()
        };
        let runs = nests.iter().map(repeats).fold(1.0, f64::max);
        let mut stage = Stage {
            around: around.to_vec(),
            moves,
            instances,
            occupied,
            aligned,
            runs,
            boxes,
            rows,
            burst_dims: BTreeMap::new(),
            tasks: Vec::new(),
            links: Vec::new(),
        };
        for blocks in groups(context, outline, blocks, grouping) {
            let nests = Vec::from_iter(blocks.iter().flat_map(Block::nests));
            let ports = uses(context, outline, &nests).into_iter();
            let ports = ports
                .map(|(array, writes)| Port { array, writes, input: None, outputs: Vec::new() })
                .collect();
            let levels = levels(context, outline, &nests);
            let mut task = Task {
                statements: outline.statements(&blocks),
                blocks,
                nests,
                levels,
                ports,
                slides: Vec::new(),
            };
            task.slides = slides(context, outline, &stage, &task)?;
            stage.tasks.push(task);
        }
        Ok(stage)
    }

    /// The loop around the stage over tiles of this axis of its one nest.
    pub fn tiles(&self, axis: usize) -> Option<&Around> {
        self.around.iter().find(|each| each.axis == Some(axis))
    }

    /// The loops of the outline that are around the stage.
    pub fn depth(&self) -> usize {
        self.around.iter().filter(|each| each.axis.is_none()).count()
    }

    pub fn share(&self, array: VarId) -> f64 {
        self.rows.get(&array).map_or(1.0, |rows| rows.1)
    }

    pub fn volume(&self, array: VarId) -> i64 {
        self.boxes[&array].iter().fold(1, |all, side| all.saturating_mul(side.length))
    }

    /// The bytes of its buffers if each task takes its smallest tiles.
    pub fn least_bytes(&self, context: &Context) -> f64 {
        let of = |task: &Task, slide: Option<&Slide>| {
            let bytes = task.ports.iter().enumerate().map(|(at, port)| {
                let array = &context.arrays[port.array];
                let sides = &self.boxes[&port.array];
                let tile = if sides.len() == 1 { array.width } else { 1 };
                let window = slide.and_then(|slide| slide.window(at, sides, array.width, tile));
                let share = window
                    .map_or(1.0, |window| (3 * window.rows() * window.grain) as f64 / sides[0].length as f64);
                share.min(1.0) * self.volume(port.array) as f64 * array.element.size() as f64
            });
            bytes.sum::<f64>()
        };
        let least = |task: &Task| {
            task.slides.iter().fold(of(task, None), |least, slide| least.min(of(task, Some(slide))))
        };
        self.tasks.iter().map(least).sum()
    }

    /// Whether `task` overwrites all that matters in the box of `id`.
    fn covers(&self, context: &Context, task: &Task, id: VarId) -> Result<bool> {
        let scop = context.scop;
        let array = &context.arrays[id];
        let Some(touched) = &array.touched else { return Ok(false) };
        let mut sides = vec![Set::universe(&Space::set(1)?)?; touched.dim(Dim::Set)?];
        for (dim, side) in array.dims.iter().zip(&self.boxes[&id]) {
            sides[*dim] = interval(
                &side.function,
                &side.function.add(&PwAff::constant(&Space::unit()?, side.length - 1)?)?,
            )?;
        }
        let held = product(sides, touched)?.intersect(touched)?.intersect_params(&scop.context)?;
        let held =
            if !self.moves { held } else { held.intersect_params(&self.occupied.intersect(&self.aligned)?)? };
        Ok(held.is_subset(&footprint(scop, &self.instances.only(&task.statements), id)?[1])?)
    }

    /// Whether `task` may read a value of `id` from before it.
    fn reads_earlier(&self, context: &Context, task: &Task, id: VarId) -> Result<bool> {
        if Some(id) == context.arrays.flag {
            return Ok(true);
        }
        let mut accesses = task.statements.iter().flat_map(|id| context.scop.statement(*id).body.accesses());
        Ok(accesses.any(|one| one.0.variable == id && one.0.kind.reads())
            && (!self.around.is_empty()
                || !live_in(context.scop, &task.statements, id)?
                    .intersect_params(&context.scop.context)?
                    .is_empty()?))
    }

    fn connect(&mut self, array: VarId, from: End, to: End) {
        let number = self.links.len();
        for (end, is_output) in [(from, true), (to, false)] {
            let End::Task(at) = end else { continue };
            let own = self.tasks[at].port(array);
            let port = &mut self.tasks[at].ports[own];
            if is_output { port.outputs.push(number) } else { port.input = Some(number) }
        }
        self.links.push(Link { array, from, to });
    }

    /// The links from memory for `array`.
    pub fn loads(&self, array: VarId) -> Vec<usize> {
        (0..self.links.len())
            .filter(|at| self.links[*at].array == array && self.links[*at].from == End::Memory)
            .collect()
    }
}

pub fn link(context: &Context, outline: &Outline, stages: &mut [Stage]) -> Result<()> {
    for (id, array) in &context.arrays.all {
        let users = Vec::from_iter((0..stages.len()).filter(|at| stages[*at].boxes.contains_key(id)));
        let has_views = context.arrays.all.values().any(|other| other.home == Some(*id));
        let is_flag = Some(*id) == context.arrays.flag;
        let is_only_read = !uses(context, outline, &Vec::from_iter(0..outline.nests.len()))
            .get(id)
            .copied()
            .unwrap_or(false);
        for (turn, stage) in users.iter().enumerate() {
            let stage = &mut stages[*stage];
            let is_repeated = !stage.around.is_empty();
            let mut has_value = array.up.is_some() || turn > 0 || is_repeated;
            let mut source = End::Memory;
            for at in 0..stage.tasks.len() {
                let task = &stage.tasks[at];
                let Some(writes) = task.ports.iter().find(|port| port.array == *id).map(|port| port.writes)
                else {
                    continue;
                };
                // A store must not overtake the load, so what it stores descends from that.
                let is_needed = is_only_read
                    || writes && !stage.loads(*id).is_empty()
                    || stage.reads_earlier(context, task, *id)?
                    || writes && has_value && !stage.covers(context, task, *id)?;
                if is_needed {
                    stage.connect(*id, source, End::Task(at));
                }
                if writes {
                    (has_value, source) = (true, End::Task(at));
                }
            }
            if source != End::Memory
                && (array.down.is_some() || is_flag || has_views || is_repeated || turn + 1 < users.len())
            {
                stage.connect(*id, source, End::Memory);
            }
        }
    }
    Ok(())
}
