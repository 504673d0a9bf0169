//! Deepens FIFOs until a stage cannot deadlock.
//!
//! No task looks at how full a FIFO is, and the amounts that it moves depend on neither sizes nor data. So if one order
//! of the tasks' steps ends, all do. This runs the steps with counts for data. It takes the transfers of one task in
//! their written order, which can only be worse than doing them at once.

use crate::model::{StageEstimate, TaskEstimate};
use crate::plan::{End, Stage, Task};

/// Some transfers, each of which takes from a link or gives to several.
struct Step {
    links: Vec<usize>,
    gives: bool,
    count: i64,
}

/// Which ports move data at each point of a task. The code of a task follows the same order.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    /// Before and after all tiles.
    Whole,
    /// Beside the work on the tile before or after.
    Rotating,
    /// Just before and after the work on their tile.
    Cyclic,
}

impl Turn {
    pub fn of(buffer: &crate::model::Buffer) -> Turn {
        buffer
            .window
            .map_or(Turn::Whole, |window| if window.is_cyclic() { Turn::Cyclic } else { Turn::Rotating })
    }
}

fn steps(task: &Task, estimate: &TaskEstimate, stage: &StageEstimate) -> Vec<Step> {
    let mut all = Vec::new();
    let ports = stage.ports(task, estimate);
    let is_shared = |link: &usize| stage.shared[*link].is_some();
    let mut add = |turn: Turn, gives: bool, tile: i64, shared: bool| {
        for (port, buffer) in ports.iter().filter(|one| Turn::of(one.1) == turn) {
            let links = if gives { port.outputs.clone() } else { Vec::from_iter(port.input) };
            let count = buffer.window.map_or(buffer.beats as i64, |window| {
                let first =
                    tile * window.step + if gives { window.first } else { window.last - window.step + 1 };
                ((first + window.step).min(window.slabs) - first.max(0))
                    * (buffer.beats as i64 / window.slabs)
            });
            if !links.is_empty() && count > 0 && links.iter().any(is_shared) == shared {
                all.push(Step { links, gives, count: if shared { 1 } else { count } });
            }
        }
    };
    add(Turn::Whole, false, 0, true);
    add(Turn::Whole, false, 0, false);
    for tile in estimate.tile.into_iter().flat_map(|(_, first, last)| first..=last + 2) {
        add(Turn::Rotating, false, tile, false);
        add(Turn::Cyclic, false, tile - 1, false);
        add(Turn::Cyclic, true, tile - 1, false);
        add(Turn::Rotating, true, tile - 2, false);
    }
    add(Turn::Whole, true, 0, false);
    add(Turn::Whole, true, 0, true);
    all
}

pub fn deepen(stage: &Stage, tasks: &[TaskEstimate], estimate: &mut StageEstimate) {
    let mut processes =
        Vec::from_iter(stage.tasks.iter().zip(tasks).map(|(task, own)| steps(task, own, estimate)));
    let mut ends = vec![[0; 2]; stage.links.len()];
    for (at, link) in stage.links.iter().enumerate() {
        let beats = |task: usize| tasks[task].buffers[stage.tasks[task].port(link.array)].beats as i64;
        let mut add = |links, gives, count| {
            processes.push(vec![Step { links, gives, count }]);
            processes.len() - 1
        };
        ends[at] = match (link.from, link.to, stage.loads(link.array)) {
            (End::Task(from), End::Task(to), _) => [from, to],
            (End::Task(from), End::Memory, _) => [from, add(vec![at], false, beats(from))],
            (_, End::Task(to), loads) if loads[0] == at => [add(loads, true, beats(to)), to],
            (_, End::Task(to), loads) => [ends[loads[0]][0], to],
            _ => unreachable!("a link has a task at one end"),
        };
    }
    processes.iter_mut().for_each(|steps| steps.reverse());

    let depths = &mut estimate.depths;
    let mut held = vec![0; stage.links.len()];
    loop {
        let room = |step: &Step, link: usize, held: &[i64]| {
            if step.gives { depths[link].max(1) - held[link] } else { held[link] }
        };
        let mut has_moved = false;
        for steps in &mut processes {
            while let Some(step) = steps.last_mut() {
                let count =
                    step.links.iter().fold(step.count, |count, link| count.min(room(step, *link, &held)));
                step.links.iter().for_each(|link| held[*link] += if step.gives { count } else { -count });
                (step.count, has_moved) = (step.count - count, has_moved || count > 0);
                if steps.pop_if(|step| step.count == 0).is_none() {
                    break;
                }
            }
        }
        let Some(mut at) = processes.iter().position(|steps| !steps.is_empty()) else { return };
        if has_moved {
            continue;
        }
        // Each process waits for one other. The shallowest full FIFO on a cycle of them grows.
        let mut path: Vec<(usize, Option<usize>)> = Vec::new();
        while path.iter().all(|one| one.0 != at) {
            let step = processes[at].last().expect("both ends of a link move the same amount");
            let link =
                *step.links.iter().find(|link| room(step, **link, &held) == 0).expect("the process waits");
            path.push((at, step.gives.then_some(link)));
            at = ends[link][usize::from(step.gives)];
        }
        let full = path
            .iter()
            .skip_while(|one| one.0 != at)
            .filter_map(|one| one.1)
            .min_by_key(|link| depths[*link]);
        let full = full.expect("links only go forwards, so a cycle has a full one");
        let left = processes[ends[full][0]]
            .iter()
            .filter(|step| step.gives && step.links.contains(&full))
            .map(|step| step.count);
        depths[full] += (depths[full] / 8).max(4).min(left.sum());
    }
}
