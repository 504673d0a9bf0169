//! What a design is and what the model expects of it, for people and for programs.

use std::fmt::{self, Display};

use scopc_frontend::Span;
use serde::Serialize;

use crate::Context;
use crate::device::Resources;
use crate::model::{Buffer, Limit, NestChoice, NestEstimate};
use crate::nest::Nest;
use crate::plan::{End, Outline};
use crate::search::Design;

#[derive(Clone, Debug, Serialize)]
pub struct Usage {
    dsp: u64,
    bram18: u64,
    uram: u64,
    lut: u64,
}

#[derive(Clone, Debug, Serialize)]
struct NestReport {
    statements: Vec<String>,
    /// From the outside in.
    loops: Vec<LoopReport>,
    ii: i64,
    ii_limit: Option<String>,
    depth: u64,
    has_reduction_tree: bool,
    line_buffers: Vec<String>,
    estimated_cycles_each_run: u64,
}

#[derive(Clone, Debug, Serialize)]
struct LoopReport {
    name: String,
    iterations: i64,
    unroll: i64,
    is_pipelined: bool,
}

#[derive(Clone, Debug, Serialize)]
struct BufferReport {
    array: String,
    kind: &'static str,
    lengths: Vec<i64>,
    banks: Vec<i64>,
    copies: i64,
    replicas: i64,
    cells: &'static str,
}

#[derive(Clone, Debug, Serialize)]
struct TaskReport {
    name: String,
    /// The loop that it tiles, and the size of the tiles.
    tile: Option<(String, i64)>,
    estimated_start: u64,
    estimated_end: u64,
    /// Of its nests, for one tile if it has tiles.
    estimated_work_cycles: u64,
    /// Of its nests, without its buffers.
    estimated_resources: Usage,
    nests: Vec<NestReport>,
    buffers: Vec<BufferReport>,
}

#[derive(Clone, Debug, Serialize)]
struct ChannelReport {
    array: String,
    from: String,
    to: String,
    bits: i64,
    /// Absent for a ping-pong buffer.
    depth: Option<i64>,
    /// Whether both ends move it a tile at a time.
    is_streamed: bool,
}

#[derive(Clone, Debug, Serialize)]
struct StageReport {
    /// The loops around it, each with its step.
    around: Vec<(String, i64)>,
    estimated_runs: u64,
    estimated_cycles_each_run: u64,
    tasks: Vec<TaskReport>,
    channels: Vec<ChannelReport>,
}

/// A loop whose length depends on data.
#[derive(Clone, Debug, Serialize)]
struct DataLoopReport {
    line: usize,
    is_pipelined: bool,
    estimated_cycles_each_iteration: i64,
}

/// One design. Its cycles and resources are estimates.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub top: String,
    device: &'static str,
    megahertz: u16,
    /// The sizes that the estimates are for.
    sizes: Vec<(String, i64)>,
    /// Those of them that nothing in the file gives a value or a bound.
    guessed_sizes: Vec<String>,
    /// Without the iterations of `data_loops`.
    pub estimated_cycles: u64,
    data_loops: Vec<DataLoopReport>,
    /// No design with this many DSPs and these ports can take fewer cycles.
    least_possible_cycles: u64,
    pub estimated_resources: Usage,
    budget: Usage,
    stages: Vec<StageReport>,
}

fn usage(resources: Resources) -> Usage {
    let [dsp, bram18, uram, lut] = resources.all().map(|count| count.ceil() as u64);
    Usage { dsp, bram18, uram, lut }
}

fn nest(context: &Context, nest: &Nest, choice: &NestChoice, estimate: &NestEstimate) -> NestReport {
    let loops = choice.order.iter().map(|axis| {
        let depth = estimate.loops.iter().position(|one| one.0 == *axis);
        LoopReport {
            name: nest.axes[*axis].name.clone(),
            iterations: depth.map_or(1, |depth| estimate.loops[depth].1),
            unroll: choice.unroll[*axis],
            is_pipelined: depth.is_some_and(|depth| depth + estimate.flat >= estimate.loops.len()),
        }
    });
    NestReport {
        statements: nest.statements.iter().map(|id| context.scop.statement(*id).name.clone()).collect(),
        loops: loops.collect(),
        ii: estimate.interval,
        ii_limit: match estimate.limit {
            Limit::Nothing => None,
            Limit::Recurrence(id) => Some(format!("the recurrence through {}", context.name(id))),
            Limit::Ports(id) => Some(format!("the ports of {}", context.name(id))),
        },
        depth: estimate.depth as u64,
        has_reduction_tree: estimate.has_tree,
        line_buffers: nest
            .lines
            .iter()
            .filter(|_| estimate.has_lines)
            .map(|line| context.name(line.array))
            .collect(),
        estimated_cycles_each_run: estimate.cycles as u64,
    }
}

fn stage(context: &Context, outline: &Outline, design: &Design, number: usize) -> StageReport {
    let stage = &design.plan.stages[number];
    let chosen = &design.stages[number];
    let name = |end| {
        if let End::Task(at) = end {
            format!("task{}", design.task_number(number, at))
        } else {
            "memory".into()
        }
    };
    let buffer = |(port, buffer): (&crate::plan::Port, &Buffer)| BufferReport {
        array: context.name(port.array),
        kind: buffer.window.map_or("whole", |window| if window.is_cyclic() { "lines" } else { "tile" }),
        lengths: buffer.lengths.clone(),
        banks: buffer.banks.clone(),
        copies: buffer.copies,
        replicas: buffer.replicas,
        cells: context.machine.cells(buffer.words(), context.arrays[port.array].bits()).name(),
    };
    let tasks = stage.tasks.iter().enumerate().map(|(at, task)| {
        let choice = &chosen.choices[at];
        let estimate = &chosen.tasks[at];
        let nests = task.nests.iter().zip(&choice.nests).zip(&estimate.nests);
        TaskReport {
            name: name(End::Task(at)),
            tile: choice
                .slide
                .zip(estimate.tile)
                .map(|(slide, (size, ..))| (task.slides[slide].name.clone(), size)),
            estimated_start: chosen.estimate.spans[at].0 as u64,
            estimated_end: chosen.estimate.spans[at].1 as u64,
            estimated_work_cycles: estimate.compute as u64,
            estimated_resources: usage(estimate.resources),
            nests: nests
                .map(|((at, choice), estimate)| nest(context, &outline.nests[*at], choice, estimate))
                .collect(),
            buffers: task.ports.iter().zip(&estimate.buffers).map(buffer).collect(),
        }
    });
    let channels = stage.links.iter().enumerate().map(|(at, link)| {
        let slides = |end| {
            if let End::Task(at) = end {
                chosen.tasks[at].buffers[stage.tasks[at].port(link.array)].window.is_some()
            } else {
                true
            }
        };
        ChannelReport {
            array: context.name(link.array),
            from: name(link.from),
            to: name(link.to),
            bits: context.arrays[link.array].bits() * context.arrays[link.array].width,
            depth: chosen.estimate.shared[at].is_none().then_some(chosen.estimate.depths[at]),
            is_streamed: slides(link.from) && slides(link.to),
        }
    });
    StageReport {
        around: stage.around.iter().map(|each| (each.stem.clone(), each.size)).collect(),
        estimated_runs: stage.runs.round() as u64,
        estimated_cycles_each_run: chosen.estimate.cycles as u64,
        tasks: tasks.collect(),
        channels: channels.collect(),
    }
}

/// The cycles that the operators need which no lanes can share, or that the longest transfer needs.
fn bound(context: &Context, outline: &Outline, design: &Design) -> f64 {
    let work = |nest: &Nest| {
        let every = (1 << nest.axes.len()) - 1;
        let dsp: f64 = nest
            .operations
            .iter()
            .filter(|operation| operation.varies & every == every)
            .map(|operation| operation.cost.dsp)
            .sum();
        let spans = nest
            .axes
            .iter()
            .enumerate()
            .map(|(at, axis)| axis.spans[..at].iter().fold(axis.spans[at], |a, b| a.min(*b)));
        dsp * spans.chain(nest.outer.iter().copied()).product::<f64>()
    };
    let beats = design.plan.stages.iter().flat_map(|stage| {
        let crossing = stage.links.iter().filter(|link| [link.from, link.to].contains(&End::Memory));
        crossing.map(|link| (stage.volume(link.array) / context.arrays[link.array].width) as f64)
    });
    beats.fold(outline.nests.iter().map(work).sum::<f64>() / design.total.resources.dsp.max(1.0), f64::max)
}

impl Report {
    pub(crate) fn new(
        context: &Context,
        outline: &Outline,
        design: &Design,
        top: &str,
        text: &[u8],
    ) -> Report {
        let line = |span: Span| 1 + text[..span.start].iter().filter(|byte| **byte == b'\n').count();
        let data_loops = outline.data_loops().map(|(_, inner)| DataLoopReport {
            line: inner.span.map_or(context.scop.region.place.line, line),
            is_pipelined: inner.is_pipelined,
            estimated_cycles_each_iteration: inner.each,
        });
        Report {
            top: top.into(),
            device: context.options.device.name(),
            megahertz: context.options.megahertz.get(),
            sizes: context.sizes.clone(),
            guessed_sizes: context.guessed.clone(),
            data_loops: data_loops.collect(),
            estimated_cycles: design.total.cycles as u64,
            least_possible_cycles: bound(context, outline, design) as u64,
            estimated_resources: usage(design.total.resources),
            budget: usage(context.machine.budget),
            stages: (0..design.stages.len()).map(|number| stage(context, outline, design, number)).collect(),
        }
    }
}

impl Report {
    /// What became of the loop with this `iterator` around `statement`, in a few words for each fact.
    pub fn treatment(&self, statement: &str, iterator: &str) -> Vec<String> {
        let nests = self.stages.iter().flat_map(|stage| &stage.tasks).flat_map(|task| &task.nests);
        let mut words = Vec::new();
        for nest in nests.filter(|nest| nest.statements.iter().any(|name| name == statement)) {
            let limit =
                nest.ii_limit.as_ref().map(|limit| format!(" (limited by {limit})")).unwrap_or_default();
            for own in nest.loops.iter().filter(|own| own.name == iterator) {
                words.extend(
                    own.is_pipelined.then(|| format!("pipelined with an estimated II of {}{limit}", nest.ii)),
                );
                words.extend((own.unroll > 1).then(|| format!("unrolled {} times", own.unroll)));
            }
        }
        words
    }
}

fn list<T>(all: &[T], separator: &str, each: impl Fn(&T) -> String) -> String {
    Vec::from_iter(all.iter().map(each)).join(separator)
}

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} DSP, {} BRAM18, {} URAM, {} LUT", self.dsp, self.bram18, self.uram, self.lut)
    }
}

impl Display for NestReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:", self.statements.join(", "))?;
        for (word, is_pipelined) in [("loop", false), ("pipeline", true)] {
            let those = Vec::from_iter(
                self.loops
                    .iter()
                    .filter(|report| report.iterations > 1 && report.is_pipelined == is_pipelined),
            );
            if !those.is_empty() {
                write!(
                    f,
                    " {word} {};",
                    list(&those, ", ", |report| format!("{} {}", report.name, report.iterations))
                )?;
            }
        }
        let unrolled = Vec::from_iter(self.loops.iter().filter(|report| report.unroll > 1));
        if !unrolled.is_empty() {
            let tree = if self.has_reduction_tree { ", with a tree" } else { "" };
            write!(
                f,
                " unroll {}{tree};",
                list(&unrolled, ", ", |report| format!("{} {}", report.name, report.unroll))
            )?;
        }
        if self.loops.iter().any(|report| report.is_pipelined) {
            write!(
                f,
                " II {}{};",
                self.ii,
                self.ii_limit.as_ref().map(|limit| format!(", from {limit}")).unwrap_or_default()
            )?;
        }
        self.line_buffers.iter().try_for_each(|array| write!(f, " line buffer for {array};"))?;
        write!(f, " depth {}; {} cycles a run", self.depth, self.estimated_cycles_each_run)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let guess = |name| if self.guessed_sizes.contains(name) { " (a guess)" } else { "" };
        let sizes: String =
            self.sizes.iter().map(|(name, value)| format!(", {name} = {value}{}", guess(name))).collect();
        let loops = || self.data_loops.iter().enumerate();
        let terms: String = loops()
            .map(|(at, inner)| format!(" + {} T{at}", inner.estimated_cycles_each_iteration))
            .collect();
        writeln!(f, "{} on {} at {} MHz{sizes}", self.top, self.device, self.megahertz)?;
        writeln!(
            f,
            "All figures are estimates: {}{terms} cycles, {}",
            self.estimated_cycles, self.estimated_resources
        )?;
        if !terms.is_empty() {
            writeln!(
                f,
                "The cycles are a formula, since the length of some loops is unknown. `make sim` counts their iterations."
            )?;
        }
        for (at, DataLoopReport { line, is_pipelined, estimated_cycles_each_iteration: each }) in loops() {
            let pipeline = if *is_pipelined { format!(", pipelined with II {each}") } else { String::new() };
            writeln!(f, "  T{at}: all iterations of the loop at line {line}{pipeline}")?;
        }
        for (number, stage) in self.stages.iter().enumerate() {
            let around: String = stage
                .around
                .iter()
                .map(|(name, step)| format!(", for each {name} in steps of {step}"))
                .collect();
            writeln!(
                f,
                "stage{number}{around}: {} x {} cycles",
                stage.estimated_runs, stage.estimated_cycles_each_run
            )?;
            for task in &stage.tasks {
                let tile = task
                    .tile
                    .as_ref()
                    .map(|(name, size)| format!(", tiles of {size} along {name}"))
                    .unwrap_or_default();
                writeln!(
                    f,
                    "  {}{tile}: cycles {} to {}, {} DSP",
                    task.name, task.estimated_start, task.estimated_end, task.estimated_resources.dsp
                )?;
                task.nests.iter().try_for_each(|nest| writeln!(f, "    {nest}"))?;
                for BufferReport { array, kind, lengths, banks, copies, replicas, cells } in &task.buffers {
                    let lengths = list(lengths, "", |one| format!("[{one}]"));
                    let banks = list(banks, " x ", i64::to_string);
                    let copies = if *copies > 1 { format!(", {copies} copies") } else { String::new() };
                    let replicas =
                        if *replicas > 1 { format!(", each in {replicas} replicas") } else { String::new() };
                    writeln!(f, "    {array}{lengths}: {kind}{copies}, {banks} banks of {cells}{replicas}")?;
                }
            }
            for ChannelReport { array, from, to, bits, depth, is_streamed } in &stage.channels {
                let kind =
                    depth.map_or("ping-pong buffer".into(), |depth| format!("FIFO of {depth} x {bits} bits"));
                writeln!(
                    f,
                    "  {array}: {from} -> {to}, {kind}{}",
                    if *is_streamed { ", streamed" } else { "" }
                )?;
            }
        }
        Ok(())
    }
}
