//! When each task of a stage can run, and how much its FIFOs must hold for that.
//!
//! The data of a link is taken to come evenly between two times.

use super::{Buffer, TURN, TaskEstimate, common_multiple};
use crate::Context;
use crate::device::{AXI_LATENCY, MOST_BANKS, Resources};
use crate::plan::{End, Port, Stage, Task};

/// The depth of a FIFO that only decouples two tasks.
const SHALLOWEST: i64 = 4;

/// The share of a link's data by which two tasks with uneven tiles may drift apart.
const UNEVEN_DRIFT: f64 = 0.5;

/// The most bytes of a ping-pong buffer, which C simulation has on its stack.
const LARGEST_SHARED: f64 = 262_144.0;

type Times = (f64, f64);

#[derive(Clone)]
pub struct StageEstimate {
    /// For one run.
    pub cycles: f64,
    /// The start and the end of each task's work.
    pub spans: Vec<Times>,
    /// For each link, the buffer that both ends use if it is no FIFO.
    pub shared: Vec<Option<Buffer>>,
    pub depths: Vec<i64>,
    /// For each link, when the last of its data can come.
    arrivals: Vec<f64>,
    pub resources: Resources,
    pub bytes: f64,
}

/// The ping-pong buffer for a link, if both its ends have the whole box and only the first writes.
fn shared(context: &Context, stage: &Stage, tasks: &[TaskEstimate], link: usize) -> Option<Buffer> {
    let (End::Task(from), End::Task(to), array) =
        (stage.links[link].from, stage.links[link].to, stage.links[link].array)
    else {
        return None;
    };
    let [(source, ours), (sink, theirs)] = [from, to].map(|at| {
        let port = stage.tasks[at].port(array);
        (&stage.tasks[at].ports[port], &tasks[at].buffers[port])
    });
    let banks = ours
        .banks
        .iter()
        .zip(&theirs.banks)
        .zip(&ours.lengths)
        .map(|((a, b), length)| common_multiple(*a, *b).min(*length));
    let buffer = Buffer { banks: banks.collect(), copies: 2, ..ours.clone() };
    let is_small = (stage.volume(array) * context.arrays[array].bits() / 8) as f64 <= LARGEST_SHARED
        && buffer.bank_count() <= MOST_BANKS;
    (source.outputs.len() == 1
        && !sink.writes
        && ours.window.is_none()
        && theirs.window.is_none()
        && ours.replicas * theirs.replicas == 1
        && is_small)
        .then_some(buffer)
}

/// The cycles to move the box of a link from or to memory.
fn burst(context: &Context, stage: &Stage, link: usize) -> f64 {
    let array = stage.links[link].array;
    let sides = &stage.boxes[&stage.links[link].array];
    let width = context.arrays[array].width;
    let rows: i64 = sides[..stage.burst_dims[&array]].iter().map(|side| side.length).product();
    stage.share(array) * ((stage.volume(array) / width) as f64 + AXI_LATENCY * (rows - 1) as f64)
}

struct Clock<'a> {
    stage: &'a Stage,
    shared: &'a [Option<Buffer>],
    /// For each link, when its data can come at the earliest, and when it is then taken.
    made: Vec<Times>,
    taken: Vec<Times>,
}

impl Clock<'_> {
    /// Sets the times of the links of `task`, and returns those of its work.
    fn run(&mut self, task: &Task, estimate: &TaskEstimate) -> Times {
        let ports = || task.ports.iter().zip(&estimate.buffers);
        let inputs = || ports().filter_map(|(port, buffer)| Some((port.input?, buffer)));
        let gate = inputs()
            .filter(|one| self.shared[one.0].is_some())
            .map(|one| self.made[one.0].1)
            .fold(0.0, f64::max);
        let mut start = gate;
        for (link, buffer) in
            inputs().filter(|(link, buffer)| buffer.window.is_none() && self.shared[*link].is_none())
        {
            let (first, last) = self.made[link];
            self.taken[link] = (first.max(gate), (last + TURN).max(first.max(gate) + buffer.transfer()));
            start = start.max(self.taken[link].1);
        }

        let mut first_out = start + estimate.compute;
        let mut last_out = start + estimate.compute;
        if let Some((_, first, last)) = estimate.tile {
            let longest = |is_cyclic: bool, is_input: bool| {
                let has_end = |port: &Port| {
                    if is_input { port.input.is_some() } else { !port.outputs.is_empty() }
                };
                let those = ports().filter(|(port, buffer)| {
                    has_end(port) && buffer.window.is_some_and(|window| window.is_cyclic() == is_cyclic)
                });
                those.map(|one| one.1.transfer()).fold(0.0, f64::max)
            };
            let fill = longest(false, true);
            let drain = longest(false, false);
            let work = longest(true, true) + estimate.compute + longest(true, false);
            let mut filled = start + fill;
            for (link, window) in inputs().filter_map(|(link, buffer)| Some((link, buffer.window?))) {
                // A load with one reader has no FIFO to run ahead in.
                if self.stage.loads(self.stage.links[link].array) == [link] {
                    let late = (start - self.made[link].0).max(0.0);
                    self.made[link] = (self.made[link].0 + late, self.made[link].1 + late);
                }
                let (first, last) = self.made[link];
                filled = filled.max(first + (last - first) * window.rows() as f64 / window.slabs as f64);
            }
            let sliding = || inputs().filter(|one| one.1.window.is_some()).map(|one| one.0);
            let paced = filled + (last - first) as f64 * (fill.max(work).max(drain) + TURN);
            let all_filled = sliding().map(|link| self.made[link].1 + TURN).fold(paced, f64::max);
            sliding().for_each(|link| self.taken[link] = (filled - fill, all_filled));
            (first_out, last_out) =
                (filled + work.max(fill) + TURN, all_filled + work.max(drain) + drain + 2.0 * TURN);
        }
        let mut end = last_out;
        for (port, buffer) in ports() {
            for link in &port.outputs {
                self.made[*link] = match buffer.window {
                    Some(_) => (first_out, last_out),
                    None if self.shared[*link].is_some() => (last_out, last_out),
                    None => (last_out, last_out + buffer.transfer()),
                };
                self.taken[*link] = self.made[*link];
                end = end.max(self.made[*link].1);
            }
        }
        // A ping-pong buffer changes hands when the whole task has ended.
        task.ports
            .iter()
            .flat_map(|port| &port.outputs)
            .filter(|link| self.shared[**link].is_some())
            .for_each(|link| self.made[*link] = (end, end));
        (start, end)
    }

    /// Lets the producer of `links` wait for the first consumer that needs each part, and returns by how much.
    fn postpone(&mut self, links: &[usize]) -> Times {
        let slack = |end: fn(Times) -> f64| {
            links
                .iter()
                .map(|link| end(self.taken[*link]) - end(self.made[*link]))
                .fold(f64::INFINITY, f64::min)
                .max(0.0)
        };
        let last = slack(|times| times.1);
        let by = if links.is_empty() { (0.0, 0.0) } else { (slack(|times| times.0).min(last), last) };
        links
            .iter()
            .for_each(|link| self.made[*link] = (self.made[*link].0 + by.0, self.made[*link].1 + by.1));
        by
    }

    /// The greatest share of a link's data that has come and is not yet taken.
    fn backlog(&self, link: usize) -> f64 {
        let share =
            |(first, last): Times, now: f64| ((now - first) / (last - first).max(1.0)).clamp(0.0, 1.0);
        let made = self.made[link];
        let taken = self.taken[link];
        share(made, taken.0).max(1.0 - share(taken, made.1))
    }
}

impl StageEstimate {
    /// `may_share` says for each link whether a ping-pong buffer is wanted.
    pub fn new(
        context: &Context,
        stage: &Stage,
        tasks: &[TaskEstimate],
        may_share: &[bool],
    ) -> StageEstimate {
        let count = stage.links.len();
        let shared = Vec::from_iter(
            (0..count).map(|link| may_share[link].then(|| shared(context, stage, tasks, link)).flatten()),
        );
        let made =
            Vec::from_iter((0..count).map(|link| (AXI_LATENCY, AXI_LATENCY + burst(context, stage, link))));
        let mut clock = Clock { stage, shared: &shared, taken: made.clone(), made };
        let spans =
            Vec::from_iter(stage.tasks.iter().zip(tasks).map(|(task, estimate)| clock.run(task, estimate)));

        let arrivals = Vec::from_iter(clock.made.iter().map(|times| times.1));
        let mut cycles = spans.iter().map(|span| span.1).fold(1.0, f64::max);
        let mut traffic = 0.0;
        for (at, link) in stage.links.iter().enumerate() {
            if link.to == End::Memory {
                cycles = cycles
                    .max(AXI_LATENCY + clock.made[at].1.max(clock.made[at].0 + burst(context, stage, at)));
            }
            if link.to == End::Memory
                || link.from == End::Memory
                    && !stage.links[..at]
                        .iter()
                        .any(|other| (other.array, other.from) == (link.array, End::Memory))
            {
                traffic += (stage.volume(link.array) * context.arrays[link.array].bits() / 8) as f64;
            }
        }
        for (task, estimate) in stage.tasks.iter().zip(tasks).rev() {
            let by = clock
                .postpone(&Vec::from_iter(task.ports.iter().flat_map(|port| port.outputs.iter().copied())));
            for (link, buffer) in task
                .ports
                .iter()
                .zip(&estimate.buffers)
                .filter_map(|(port, buffer)| Some((port.input?, buffer)))
            {
                let (first, last) = clock.taken[link];
                clock.taken[link] = (first + by.0, last + if buffer.window.is_some() { by.1 } else { by.0 });
            }
        }
        let mut depths = vec![0; count];
        let drift = if tasks.iter().filter(|task| task.is_uneven).count() > 1 { UNEVEN_DRIFT } else { 0.0 };
        for (at, link) in stage.links.iter().enumerate().filter(|one| shared[one.0].is_none()) {
            let fellows = if link.from == End::Memory { stage.loads(link.array) } else { Vec::new() };
            clock.postpone(&fellows);
            let beats = (stage.volume(link.array) / context.arrays[link.array].width) as f64;
            let waits = link.to != End::Memory && fellows.len() != 1;
            // The next row's request overlaps the task's work only if a row fits.
            let (sides, is_far) = (&stage.boxes[&link.array], [link.from, link.to].contains(&End::Memory));
            let rows: i64 = sides[..stage.burst_dims[&link.array]].iter().map(|side| side.length).product();
            let row = if is_far && rows > 1 { beats as i64 / rows } else { 0 };
            depths[at] =
                SHALLOWEST + row + if waits { (beats * clock.backlog(at).max(drift)) as i64 } else { 0 };
        }
        let cycles = cycles.max(traffic / context.machine.bandwidth);
        let mut estimate =
            StageEstimate { cycles, spans, shared, depths, arrivals, resources: Resources::NONE, bytes: 0.0 };
        estimate.count(context, stage, tasks);
        estimate
    }

    /// The ports of `task` with their buffers, in the order in which their data is complete.
    pub fn ports<'a>(&self, task: &'a Task, estimate: &'a TaskEstimate) -> Vec<(&'a Port, &'a Buffer)> {
        let mut all = Vec::from_iter(task.ports.iter().zip(&estimate.buffers));
        all.sort_by_key(|(port, _)| port.input.map_or(0, |link| self.arrivals[link] as u64));
        all
    }

    /// Sets the resources and the bytes.
    pub fn count(&mut self, context: &Context, stage: &Stage, tasks: &[TaskEstimate]) {
        let mut resources = tasks.iter().map(|task| task.resources).sum::<Resources>();
        let mut bytes = 0.0;
        let mut add = |banks: f64, words: i64, bits: i64| {
            resources = resources + context.machine.bank(words, bits) * banks;
            bytes += banks * words as f64 * bits as f64 / 8.0;
        };
        let mut add_buffer = |buffer: &Buffer, array| {
            add(
                buffer.bank_count() as f64 * (buffer.copies * buffer.replicas) as f64,
                buffer.words(),
                context.arrays[array].bits(),
            )
        };
        for (port, buffer) in stage
            .tasks
            .iter()
            .zip(tasks)
            .flat_map(|(task, estimate)| task.ports.iter().zip(&estimate.buffers))
        {
            if port.input.iter().chain(&port.outputs).all(|link| self.shared[*link].is_none()) {
                add_buffer(buffer, port.array);
            }
        }
        stage
            .links
            .iter()
            .zip(&self.shared)
            .for_each(|(link, shared)| shared.iter().for_each(|buffer| add_buffer(buffer, link.array)));
        for (link, depth) in stage.links.iter().zip(&self.depths).filter(|one| *one.1 > 0) {
            add(1.0, *depth, context.arrays[link.array].bits() * context.arrays[link.array].width);
        }
        (self.resources, self.bytes) = (resources, bytes);
    }
}
