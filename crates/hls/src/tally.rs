//! The final estimate. The search takes each loop at its mean length, and this follows the bounds that the design really has.

use std::collections::HashMap;

use scopc_codegen::{Atom, Condition, CounterId, Int};

use crate::Context;
use crate::build::Built;
use crate::design::{Item, Loop, Pipeline};
use crate::model::{StageEstimate, TaskEstimate};
use crate::search::Design;

/// The most iterations that are looked at in each loop, from the outside in. They stand for all.
const SAMPLES: [i128; 4] = [32, 16, 8, 4];

type Run = (StageEstimate, Vec<TaskEstimate>);

struct Tally<'a> {
    context: &'a Context<'a>,
    design: &'a Design,
    built: &'a Built,
    values: HashMap<CounterId, i128>,
    /// The loops around the current item that are being sampled, and the iterations that it stands for.
    depth: usize,
    weight: f64,
    /// For each stage, its runs, their cycles, and the longest of them.
    stages: Vec<(f64, f64, Option<Run>)>,
}

/// Whether the time of `items` may depend on `counter`.
fn depend_on(items: &[Item], counter: CounterId) -> bool {
    let moves = |inner: &Loop| inner.first.mentions(counter) || inner.last.mentions(counter);
    let mut found = false;
    let mut visit = |item: &Item| match item {
        Item::Loop(inner, _) => found |= moves(inner),
        Item::Pipeline(pipeline) => found |= moves(&pipeline.loops[0]),
        Item::If(test, ..) => test.atoms(&mut |atom| found |= *atom == Atom::Counter(counter)),
        Item::Call { .. } => found = true,
        _ => {}
    };
    items.iter().for_each(|item| item.walk(&mut visit));
    found
}

impl Tally<'_> {
    fn known(&self, atom: &Atom) -> Option<Int> {
        match atom {
            Atom::Counter(counter) => Some(self.values.get(counter).copied().unwrap_or(0).into()),
            Atom::Parameter(id) => {
                let size = self.context.sizes.iter().find(|one| one.0 == self.context.name(*id));
                Some(size.map_or(0, |one| i128::from(one.1)).into())
            }
            _ => None,
        }
    }

    fn int(&self, int: &Int) -> i128 {
        int.substituted(&|atom| self.known(atom)).as_constant().unwrap_or(0)
    }

    fn holds(&self, test: &Condition) -> bool {
        test.substituted(&|atom| self.known(atom)) != Condition::Always(false)
    }

    fn trips(&self, inner: &Loop) -> i128 {
        ((self.int(&inner.last) - self.int(&inner.first)).div_euclid(inner.step.into()) + 1).max(0)
    }

    fn repeated(&mut self, inner: &Loop, body: &[Item]) -> f64 {
        let (first, trips, weight) = (self.int(&inner.first), self.trips(inner), self.weight);
        let varies = depend_on(body, inner.counter);
        let samples = trips.min(if varies { SAMPLES.get(self.depth).copied().unwrap_or(2) } else { 1 });
        let each = trips as f64 / samples as f64;
        let mut cycles = 0.0;
        (self.depth, self.weight) = (self.depth + usize::from(samples > 1), weight * each);
        for sample in 0..samples {
            self.values.insert(
                inner.counter,
                first + (2 * sample + 1) * trips / (2 * samples) * i128::from(inner.step),
            );
            cycles += each * self.cycles(body);
        }
        (self.depth, self.weight) = (self.depth - usize::from(samples > 1), weight);
        cycles
    }

    fn cycles(&mut self, items: &[Item]) -> f64 {
        let each = items.iter().map(|item| match item {
            Item::Loop(inner, body) => self.repeated(inner, body),
            Item::Pipeline(Pipeline { loops, interval, fill, .. }) => {
                *fill as f64
                    + loops.iter().fold(*interval as f64, |all, inner| all * self.trips(inner) as f64)
            }
            Item::If(test, then, otherwise) => self.cycles(if self.holds(test) { then } else { otherwise }),
            Item::Scope(body) => self.cycles(body),
            Item::Cycles(count) => *count as f64,
            Item::Call { function, .. } => self.stage(self.built.stages[function]),
            _ => 0.0,
        });
        each.sum()
    }

    fn stage(&mut self, number: usize) -> f64 {
        let chosen = &self.design.stages[number];
        let mut tasks = chosen.tasks.clone();
        for (at, task) in tasks.iter_mut().enumerate() {
            let (first, last) = task.tile.map_or((0, 0), |(_, first, last)| (first, last));
            let tiles = Loop {
                first: i128::from(first).into(),
                ..Loop::counting(self.context.counters.step, "", last + 1)
            };
            task.compute = self.repeated(&tiles, &self.built.work[&(number, at)]) / (last + 1 - first) as f64;
        }
        let estimate =
            StageEstimate::new(self.context, &self.design.plan.stages[number], &tasks, &chosen.may_share);
        let ((runs, all, longest), cycles) = (&mut self.stages[number], estimate.cycles);
        (*runs, *all) = (*runs + self.weight, *all + self.weight * cycles);
        if longest.as_ref().is_none_or(|longest| longest.0.cycles < cycles) {
            *longest = Some((estimate, tasks));
        }
        cycles
    }
}

/// Sets the times of `design` from its code. They leave out the iterations of loops on data.
pub fn settle(context: &Context, design: &mut Design, built: &Built) {
    let stages = vec![(0.0, 0.0, None); design.stages.len()];
    let mut tally = Tally { context, design, built, values: HashMap::new(), depth: 0, weight: 1.0, stages };
    let cycles = tally.cycles(&built.functions[built.functions.len() - 1].body);
    for (number, (runs, all, longest)) in tally.stages.into_iter().enumerate() {
        design.plan.stages[number].runs = runs;
        let chosen = &mut design.stages[number];
        chosen.estimate.cycles = all / runs.max(1.0);
        if let Some((estimate, tasks)) = longest {
            (chosen.estimate.spans, chosen.tasks) = (estimate.spans, tasks);
        }
    }
    design.total.cycles = cycles;
}
