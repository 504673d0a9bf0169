//! Simulated annealing over the choices of one plan.

use fastrand::Rng;

use super::space::{Space, TaskSpace};
use super::{StageDesign, Total};
use crate::Context;
use crate::device::Resources;
use crate::model::{StageEstimate, TaskChoice, TaskEstimate};
use crate::plan::{Outline, Plan};

/// The moves for each loop of the region, and the most of them times the nests that a move estimates again.
const MOVES: usize = 4000;
const MOST_WORK: usize = 500_000;

/// Each round starts hot from the best design so far.
const ROUNDS: usize = 6;

/// The share by which a move may raise the score and still be taken one time in three, at the start and end of a round.
const HOT: f64 = 0.15;
const COLD: f64 = 0.002;

/// One of `all` that lies about `ratio` times as high as `now`.
fn near(all: &[i64], now: i64, ratio: f64) -> i64 {
    let miss = |value: &i64| (*value as f64 / now as f64 / ratio).ln().abs();
    all.iter()
        .copied()
        .filter(|value| *value != now)
        .min_by(|a, b| miss(a).total_cmp(&miss(b)))
        .unwrap_or(now)
}

fn ratio(rng: &mut Rng) -> f64 {
    let reach = [0.3, 0.8, 3.0][rng.usize(..3)];
    (reach * (2.0 * rng.f64() - 1.0)).exp()
}

fn change(rng: &mut Rng, space: &TaskSpace, choice: &mut TaskChoice) {
    let at = rng.usize(..space.nests.len());
    let factors = &space.nests[at].factors;
    let nest = &mut choice.nests[at];
    match rng.usize(..10) {
        0 => {
            let (slide, sizes) = &space.slides[rng.usize(..space.slides.len())];
            (choice.slide, choice.tile) = (*slide, sizes[rng.usize(..sizes.len())]);
        }
        1 | 2 => {
            let sizes =
                &space.slides.iter().find(|one| one.0 == choice.slide).expect("the slide is one of them").1;
            choice.tile = near(sizes, choice.tile, ratio(rng));
        }
        _ if factors.is_empty() => {}
        3 if !space.nests[at].is_order_pinned => {
            nest.order.swap(rng.usize(..factors.len()), rng.usize(..factors.len()))
        }
        4 if rng.usize(..4) == 0 => nest.replicates ^= true,
        kind => {
            let first = rng.usize(..factors.len());
            let second = rng.usize(..factors.len());
            let before = nest.unroll[first];
            nest.unroll[first] = near(&factors[first], before, ratio(rng));
            // The lanes move from one axis to another.
            if kind >= 7 && first != second {
                nest.unroll[second] =
                    near(&factors[second], nest.unroll[second], before as f64 / nest.unroll[first] as f64);
            }
        }
    }
}

pub fn anneal(
    context: &Context,
    outline: &Outline,
    plan: &Plan,
    space: &Space,
    ports: Resources,
) -> Vec<StageDesign> {
    let mut now = Vec::new();
    for (number, stage) in plan.stages.iter().enumerate() {
        let choices = Vec::from_iter(
            space.0.iter().filter(|space| space.stage == number).map(|space| space.start.clone()),
        );
        let tasks = stage
            .tasks
            .iter()
            .zip(&choices)
            .map(|(task, choice)| TaskEstimate::new(context, outline, stage, task, choice));
        let tasks = Vec::from_iter(tasks);
        let may_share = vec![true; stage.links.len()];
        now.push(StageDesign {
            estimate: StageEstimate::new(context, stage, &tasks, &may_share),
            choices,
            may_share,
            tasks,
        });
    }
    // A task is picked as often as it has loops.
    let loops = |space: &TaskSpace| {
        space.nests.iter().map(|nest| nest.factors.len()).sum::<usize>() + space.slides.len() - 1
    };
    let lots = Vec::from_iter(space.0.iter().flat_map(|one| std::iter::repeat_n(one, loops(one))));
    let work = lots.iter().map(|space| space.nests.len()).sum::<usize>().div_ceil(lots.len().max(1))
        + space.0.len() / 3;
    let mut rng = Rng::with_seed(1);
    let moves = (MOVES * lots.len()).min(MOST_WORK / work.max(1)) / ROUNDS;
    let mut best = (Total::new(context, plan, &now, ports), now);
    for round in 0..ROUNDS {
        let (mut total, mut now) = best.clone();
        let hot = if round + 1 == ROUNDS { 0.1 * HOT } else { HOT };
        for step in 0..moves {
            let picked = lots[rng.usize(..lots.len())];
            let stage = &plan.stages[picked.stage];
            let at = picked.task;
            let design = &mut now[picked.stage];
            let mut choice = design.choices[at].clone();
            let mut may_share = design.may_share.clone();
            (0..[1, 1, 2, 3][rng.usize(..4)]).for_each(|_| change(&mut rng, picked, &mut choice));
            if !may_share.is_empty() && rng.usize(..8) == 0 {
                may_share[rng.usize(..stage.links.len())] ^= true;
            }
            let task = TaskEstimate::new(context, outline, stage, &stage.tasks[at], &choice);
            let old_task = std::mem::replace(&mut design.tasks[at], task);
            let old = std::mem::replace(
                &mut design.estimate,
                StageEstimate::new(context, stage, &design.tasks, &may_share),
            );
            let next = Total::new(context, plan, &now, ports);
            let design = &mut now[picked.stage];
            let heat = hot * (COLD / hot).powf(step as f64 / moves as f64);
            if next.score - total.score > -heat * rng.f64().ln() && !next.beats(&best.0) {
                (design.tasks[at], design.estimate) = (old_task, old);
                continue;
            }
            (design.choices[at], design.may_share, total) = (choice, may_share, next);
            if total.beats(&best.0) {
                best = (total, now.clone());
            }
        }
    }
    best.1
}
