//! The buffers of one task, and the time that it takes to fill, use and drain them.

use super::banks::Lanes;
use super::nest::{Limit, NestEstimate, Setting};
use super::{ENTRY, TaskChoice, ceiling, common_multiple};
use crate::Context;
use crate::device::{MOST_BANKS, MOST_LANES, Resources};
use crate::plan::{Outline, Stage, Task, Window};

/// A buffer with no more elements than this is in registers, unless each lane keeps to one bank.
const SMALL_TABLE: i64 = 64;

/// The logic that chooses between the operands of two nests.
const SHARING_LUTS: f64 = 64.0;

/// What a task has of one array.
#[derive(Clone)]
pub struct Buffer {
    /// Absent if it has the whole box.
    pub window: Option<Window>,
    pub lengths: Vec<i64>,
    pub banks: Vec<i64>,
    /// Several take turns at being filled, used and drained.
    pub copies: i64,
    /// Each bank has this many replicas, which take the same writes and serve one read each.
    pub replicas: i64,
    /// The transfers that the whole box takes, and the share of those at the expected sizes.
    pub beats: f64,
    pub share: f64,
}

impl Buffer {
    pub fn bank_count(&self) -> i64 {
        self.banks.iter().fold(1, |all, banks| all.saturating_mul(*banks))
    }

    pub fn words(&self) -> i64 {
        self.lengths
            .iter()
            .zip(&self.banks)
            .fold(1, |all, (length, banks)| all.saturating_mul(ceiling(*length, *banks)))
    }

    /// The cycles to move one tile, or the whole box.
    pub fn transfer(&self) -> f64 {
        ENTRY
            + self.share
                * self
                    .window
                    .map_or(self.beats, |window| self.beats * window.step as f64 / window.slabs as f64)
    }
}

#[derive(Clone)]
pub struct TaskEstimate {
    /// The size of a tile, and the numbers of the first and the last. Some at the ends only move data.
    pub tile: Option<(i64, i64, i64)>,
    /// One for each port, and one for each nest.
    pub buffers: Vec<Buffer>,
    pub nests: Vec<NestEstimate>,
    /// The cycles of all nests in one tile, or in all.
    pub compute: f64,
    /// Without the buffers of its ports.
    pub resources: Resources,
    /// The logarithm of the factor by which it has more banks or lanes than are allowed.
    pub excess: f64,
    /// Whether some of its tiles take much longer than others, as in a triangle.
    pub is_uneven: bool,
    /// The number of its pipelines that wait for ports.
    pub starved: f64,
    /// Whether all its factors divide the tiles around them. It cannot be built otherwise.
    pub divides: bool,
}

fn buffers(context: &Context, stage: &Stage, task: &Task, tile: Option<(usize, i64)>) -> Vec<Buffer> {
    let each = task.ports.iter().enumerate().map(|(at, port)| {
        let sides = &stage.boxes[&port.array];
        let width = context.arrays[port.array].width;
        let window = tile.and_then(|(slide, size)| task.slides[slide].window(at, sides, width, size));
        let mut lengths = Vec::from_iter(sides.iter().map(|side| side.length));
        let mut banks = vec![1; sides.len()];
        let ends = i64::from(port.input.is_some()) + i64::from(!port.outputs.is_empty());
        banks[sides.len() - 1] = if ends > 0 { width } else { 1 };
        window.iter().for_each(|window| lengths[0] = window.rows() * window.grain);
        let copies = if window.is_some_and(|window| !window.is_cyclic()) { 1 + ends } else { 1 };
        Buffer {
            window,
            lengths,
            banks,
            copies,
            replicas: 1,
            share: stage.share(port.array),
            beats: (stage.volume(port.array) / width) as f64,
        }
    });
    each.collect()
}

/// The operators of a task. Vitis gives nests that wait for each other the same floating-point cores.
fn operators(outline: &Outline, task: &Task, nests: &[NestEstimate]) -> Resources {
    let mut all = Resources::NONE;
    // Each kind of core at each level, with its cost and its number.
    let mut cores = Vec::<(_, usize, Resources, f64)>::new();
    for ((at, level), estimate) in task.nests.iter().zip(&task.levels).zip(nests) {
        for (operation, count) in outline.nests[*at].operations.iter().zip(&estimate.operators) {
            match cores.iter_mut().find(|one| (one.0, one.1) == (operation.core, *level)) {
                _ if operation.core.is_none() => all = all + operation.cost * *count,
                Some(known) => known.3 += count,
                None => cores.push((operation.core, *level, operation.cost, *count)),
            }
        }
    }
    let each = cores.iter().map(|(core, level, cost, count)| {
        let is_shared = cores.iter().any(|other| other.0 == *core && (other.3, other.1) > (*count, *level));
        (if is_shared { Resources::luts(SHARING_LUTS) } else { *cost }) * *count
    });
    all + each.sum()
}

impl TaskEstimate {
    pub fn new(
        context: &Context,
        outline: &Outline,
        stage: &Stage,
        task: &Task,
        choice: &TaskChoice,
    ) -> TaskEstimate {
        let slide = choice.slide.map(|at| &task.slides[at]);
        let tiled_axis = |nest: usize| task.tiled_axis(choice.slide?, nest);
        let pairs = || task.nests.iter().copied().zip(&choice.nests);
        let step = pairs()
            .filter_map(|(at, own)| Some(own.unroll[tiled_axis(at)?]))
            .fold(1, common_multiple)
            .min(1 << 30);
        let size = ceiling(choice.tile, step) * step;
        let mut buffers = buffers(context, stage, task, choice.slide.map(|at| (at, size)));
        let mut excess = 0.0;
        let mut divides = slide.is_none_or(|slide| slide.origin.is_none() || slide.extent % size == 0);

        let mut shapes = Vec::new();
        for (at, own) in pairs() {
            let nest = &outline.nests[at];
            let tiled = tiled_axis(at);
            let tile = |axis: usize| {
                if tiled == Some(axis) { Some(size) } else { stage.tiles(axis).map(|each| each.size) }
            };
            let extents = Vec::from_iter(
                nest.axes.iter().enumerate().map(|(at, axis)| tile(at).unwrap_or(axis.extent)),
            );
            let is_tiled = Vec::from_iter((0..extents.len()).map(|axis| tile(axis).is_some()));
            let is_whole = Vec::from_iter(
                (0..extents.len())
                    .map(|axis| nest.axes[axis].is_bounded && own.unroll[axis] >= nest.axes[axis].extent),
            );
            divides &=
                (0..extents.len()).all(|axis| !is_tiled[axis] || extents[axis] % own.unroll[axis] == 0);
            for reference in &nest.references {
                let Buffer { lengths, banks, .. } = &mut buffers[task.port(reference.array)];
                let lanes = Lanes { unroll: &own.unroll, is_whole: &is_whole };
                lanes.raise(reference, lengths, banks);
                if lanes.strays(reference) && lengths.iter().product::<i64>() <= SMALL_TABLE {
                    banks.clone_from(lengths);
                }
            }
            shapes.push((extents, is_tiled, is_whole));
        }
        for buffer in
            buffers.iter_mut().filter(|buffer| buffer.window.is_some_and(|window| window.is_cyclic()))
        {
            let unit = common_multiple(buffer.banks[0], buffer.window.map_or(1, |window| window.grain));
            buffer.lengths[0] = ceiling(buffer.lengths[0], unit) * unit;
        }

        let mut nests = Vec::new();
        let mut compute = 0.0;
        let mut resources = Resources::NONE;
        for ((at, own), (extents, is_tiled, is_whole)) in pairs().zip(&shapes) {
            let nest = &outline.nests[at];
            let lanes = Lanes { unroll: &own.unroll, is_whole };
            let has_lines = !nest.lines.is_empty()
                && nest.lines.iter().all(|line| buffers[task.port(line.array)].window.is_none())
                && !is_tiled.contains(&true)
                && own.order == [0, 1]
                && !nest.has_loops()
                && context.has_channels();
            let each = task.ports.iter().zip(&buffers).map(|(port, buffer)| {
                let has_line = has_lines && nest.lines.iter().any(|line| line.array == port.array);
                lanes.accesses(nest, port.array, &buffer.lengths, &buffer.banks, has_line)
            });
            let accesses = Vec::from_iter(each);
            // A replica has one port for writes.
            let load = |[reads, writes]: [i64; 2]| {
                if own.replicates { (reads + writes).min(2 * writes) } else { reads + writes }
            };
            let loads = task.ports.iter().zip(&accesses).map(|(port, own)| (Some(port.array), load(*own)));
            let busiest = loads.max_by_key(|one| one.1).unwrap_or_default();
            let mut estimate = NestEstimate::new(
                &context.machine,
                nest,
                &Setting { choice: own, extents, is_tiled, has_lines, busiest },
            );
            for (buffer, [reads, writes]) in buffers.iter_mut().zip(accesses) {
                if reads + writes > 2 * estimate.interval && estimate.flat > 0 {
                    buffer.replicas = buffer.replicas.max(ceiling(reads, estimate.interval));
                }
            }
            for line in nest.lines.iter().filter(|_| has_lines) {
                let bits = context.arrays[line.array].bits();
                let [rows, columns] = [own.unroll[0], own.unroll[1]];
                let kept = context.machine.bank(ceiling(extents[1], columns), bits)
                    * (line.halo(0) * columns) as f64;
                let window =
                    context.machine.bank(1, bits) * ((rows + line.halo(0)) * (columns + line.halo(1))) as f64;
                estimate.resources = estimate.resources + kept + window;
            }
            let mut outer = nest.outer[stage.depth()..].iter().copied();
            let first = outer
                .next()
                .map_or(1.0, |trips| if slide.is_some() { trips.min(size as f64) } else { trips });
            compute += first * outer.product::<f64>() * (estimate.cycles + 1.0);
            resources = resources + estimate.resources;
            excess += (estimate.lanes as f64 / MOST_LANES as f64).ln().max(0.0);
            nests.push(estimate);
        }
        resources = resources + operators(outline, task, &nests);
        let is_uneven = task.nests.iter().any(|at| {
            let mut axes = outline.nests[*at].axes.iter().enumerate();
            tiled_axis(*at)
                .is_some_and(|tiled| axes.any(|(own, axis)| axis.spans[tiled] < 0.8 * axis.spans[own]))
        });
        let starved =
            nests.iter().filter(|nest| nest.flat > 0 && matches!(nest.limit, Limit::Ports(_))).count() as f64;
        excess += buffers
            .iter()
            .map(|buffer| {
                (buffer.bank_count() as f64 * buffer.replicas as f64 / MOST_BANKS as f64).ln().max(0.0)
            })
            .sum::<f64>();
        let tile = slide.map(|slide| {
            let ends = buffers.iter().filter_map(|buffer| buffer.window).map(|window| window.tiles());
            let (first, last) = ends.fold((0, (slide.extent - 1) / size), |(first, last), one| {
                (first.min(one.0), last.max(one.1))
            });
            (size, first, last)
        });
        TaskEstimate { tile, buffers, nests, compute, resources, excess, is_uneven, starved, divides }
    }
}
