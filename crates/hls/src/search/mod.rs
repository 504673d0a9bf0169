//! Searches for the fastest design that fits.
//!
//! Each grouping of nests into tasks gets a plan. Its tiles, orders and factors are then found by simulated
//! annealing on the model, from a fixed seed.

mod anneal;
mod space;

use scopc_frontend::Diagnostic;
use scopc_scop::Error;

use crate::device::{self, MOST_BANKS, MOST_LANES, Resources};
use crate::model::{StageEstimate, TaskChoice, TaskEstimate};
use crate::pins::{Choice, Grouping};
use crate::plan::{End, Outline, Plan};
use crate::{Context, fifo};

/// With more blocks than this, each is not given a task of its own.
const MOST_TASKS: usize = 24;

/// A design that takes more than this share of the memory has had little choice, and smaller stages may be faster.
const CROWDED: f64 = 0.5;

/// How often the room for a stage is quartered before the search gives up.
const ATTEMPTS: i32 = 6;

/// What a pipeline that waits for ports adds to the score. Its lanes cost logic, and gain nothing.
const STARVED: f64 = 1.0;

/// The choices for one stage, and what the model says of them.
#[derive(Clone)]
pub struct StageDesign {
    pub choices: Vec<TaskChoice>,
    pub may_share: Vec<bool>,
    pub tasks: Vec<TaskEstimate>,
    pub estimate: StageEstimate,
}

pub struct Design {
    pub plan: Plan,
    pub stages: Vec<StageDesign>,
    pub total: Total,
}

#[derive(Clone, Copy)]
pub struct Total {
    pub cycles: f64,
    pub resources: Resources,
    pub bytes: f64,
    /// The logarithm of the factor by which the design is too large.
    excess: f64,
    /// What the search lowers.
    score: f64,
}

/// The resources of the ports to memory.
fn ports(context: &Context, plan: &Plan) -> Resources {
    let links = || plan.stages.iter().flat_map(|stage| &stage.links);
    let crossing = context.arrays.all.iter().filter(|(id, _)| {
        links().any(|link| link.array == **id && [link.from, link.to].contains(&End::Memory))
    });
    crossing.map(|(_, array)| device::port(array.bits() * array.burst()) * array.ports as f64).sum()
}

impl Total {
    fn new(context: &Context, plan: &Plan, stages: &[StageDesign], ports: Resources) -> Total {
        let pairs = || plan.stages.iter().zip(stages);
        let cycles: f64 = pairs().map(|(stage, design)| stage.runs * design.estimate.cycles).sum();
        let busy: f64 = pairs()
            .flat_map(|(stage, design)| {
                design.estimate.spans.iter().map(|(start, end)| stage.runs * (end - start))
            })
            .sum();
        let resources = ports + stages.iter().map(|design| design.estimate.resources).sum();
        let bytes: f64 = stages.iter().map(|design| design.estimate.bytes).sum();
        let limits = resources
            .all()
            .into_iter()
            .zip(context.machine.budget.all())
            .chain([(bytes, context.machine.memory)]);
        let shares = limits.map(|(used, most)| (used + 1.0) / (most + 1.0));
        let own: f64 = stages
            .iter()
            .flat_map(|design| &design.tasks)
            .map(|task| task.excess + 100.0 * f64::from(!task.divides))
            .sum();
        let excess = own + shares.clone().map(|share| share.ln().max(0.0)).sum::<f64>();
        // A task that is not the slowest still counts a little, and so does a resource that is not used up.
        let score = (1.0 + cycles).ln()
            + 0.02 * (1.0 + busy).ln()
            + 0.03 * shares.map(|share| share.min(1.0)).sum::<f64>()
            + STARVED * stages.iter().flat_map(|design| &design.tasks).map(|task| task.starved).sum::<f64>()
            + 3.0 * excess;
        Total { cycles, resources, bytes, excess, score }
    }

    /// Whether it should replace `other`. Any design that fits is better than any that does not.
    pub fn beats(&self, other: &Total) -> bool {
        (self.excess > 0.0, self.score) < (other.excess > 0.0, other.score)
    }
}

fn groupings(context: &Context, outline: &Outline) -> Vec<Grouping> {
    let pinned = context
        .options
        .pins
        .iter()
        .rev()
        .find_map(|pin| if let Choice::Tasks(one) = pin.choice { Some(one) } else { None });
    match pinned {
        _ if !context.has_channels() => vec![Grouping::One],
        Some(grouping) => vec![grouping],
        None if outline.blocks.len() > MOST_TASKS => vec![Grouping::One],
        None => vec![Grouping::Fused, Grouping::Each, Grouping::One],
    }
}

pub fn search(context: &Context, outline: &Outline) -> Result<Design, Error> {
    let mut best: Option<Design> = None;
    for attempt in 0..ATTEMPTS {
        let room = context.machine.memory / 4_f64.powi(attempt);
        let mut seen = Vec::new();
        for grouping in groupings(context, outline) {
            let plan = match Plan::new(context, outline, grouping, room) {
                Err(Error::Unsupported(_)) if best.is_some() => continue,
                plan => plan?,
            };
            let shape = Vec::from_iter(
                plan.stages.iter().flat_map(|stage| &stage.tasks).map(|task| task.nests.clone()),
            );
            if seen.contains(&shape) {
                continue;
            }
            seen.push(shape);
            let space = space::Space::new(context, outline, &plan)?;
            let ports = ports(context, &plan);
            let mut stages = anneal::anneal(context, outline, &plan, &space, ports);
            for (stage, design) in plan.stages.iter().zip(&mut stages) {
                fifo::deepen(stage, &design.tasks, &mut design.estimate);
                design.estimate.count(context, stage, &design.tasks);
            }
            let total = Total::new(context, &plan, &stages, ports);
            if best.as_ref().is_none_or(|best| total.beats(&best.total)) {
                best = Some(Design { plan, stages, total });
            }
        }
        // Smaller stages save only memory.
        let total = best.as_ref().expect("the first plan is kept").total;
        let Resources { bram, uram, .. } = context.machine.budget;
        let most = if attempt == 0 { CROWDED } else { 1.0 };
        if total.resources.bram <= bram
            && total.resources.uram <= uram
            && total.bytes <= most * context.machine.memory
        {
            break;
        }
    }
    let best = best.expect("the first plan is kept");
    if best.total.excess > 0.0 && context.options.pins.is_empty() {
        return Err(too_large(context, &best.total).into());
    }
    if best.stages.iter().flat_map(|design| &design.tasks).any(|task| !task.divides) {
        let message = "the data has to move in tiles whose sizes are powers of two, which a pinned factor does not divide";
        return Err(Diagnostic::new(context.scop.region.place.pragma, message).into());
    }
    Ok(best)
}

/// What the design has too much of.
pub fn too_large(context: &Context, total: &Total) -> Diagnostic {
    let all = Resources::NAMES.into_iter().zip(total.resources.all()).zip(context.machine.budget.all());
    let all = all.chain([(("bytes of memory", total.bytes), context.machine.memory)]);
    let over = Vec::from_iter(
        all.filter(|((_, used), most)| used > most)
            .map(|((name, used), most)| format!("{used:.0} {name} of {most:.0}")),
    );
    let message = match over.is_empty() {
        true => format!(
            "the design has more than {MOST_BANKS} banks of an array, or {MOST_LANES} copies of a statement"
        ),
        false => format!("the design does not fit: it needs an estimated {}", over.join(", and ")),
    };
    Diagnostic::new(context.scop.region.place.pragma, message)
        .with_hint("choose a larger --device or budget, or split the region")
}

impl Design {
    /// Tasks are numbered through all stages.
    pub fn task_number(&self, stage: usize, task: usize) -> usize {
        self.plan.stages[..stage].iter().map(|stage| stage.tasks.len()).sum::<usize>() + task
    }

    pub fn fits(&self) -> bool {
        self.total.excess == 0.0
    }
}
