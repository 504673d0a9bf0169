//! The values that each choice can take, once the user's pins are applied.

use scopc_frontend::Diagnostic;

use crate::Context;
use crate::device::MOST_LANES;
use crate::model::{NestChoice, TaskChoice, ceiling};
use crate::nest::Nest;
use crate::pins::{Choice, Pin};
use crate::plan::{Outline, Plan, Stage, Task};
use crate::wishes::{self, Wish};

/// A slide, or none, with the sizes of its tiles.
type Tiles = (Option<usize>, Vec<i64>);

pub struct NestSpace {
    /// The factors for each axis, in ascending order.
    pub factors: Vec<Vec<i64>>,
    /// By the user, or by line buffers, which run along rows.
    pub is_order_pinned: bool,
}

pub struct TaskSpace {
    pub stage: usize,
    pub task: usize,
    pub slides: Vec<Tiles>,
    pub nests: Vec<NestSpace>,
    pub start: TaskChoice,
}

pub struct Space(pub Vec<TaskSpace>);

/// The factors worth trying on a loop: those that waste the fewest lanes for their number of iterations, and those
/// that suit transfers.
fn factors(extent: i64, must_divide: bool) -> Vec<i64> {
    let suits = |factor: &i64| match must_divide {
        true => extent % factor == 0,
        false => {
            ceiling(extent, ceiling(extent, *factor)) == *factor
                || factor.count_ones() == 1
                || factor % 16 == 0
        }
    };
    (1..=extent.min(MOST_LANES)).filter(suits).collect()
}

/// The pins for some statement of `nest`.
fn pins<'a>(context: &'a Context, nest: &'a Nest) -> impl Iterator<Item = &'a Pin> {
    let is_ours =
        |pin: &&Pin| nest.statements.iter().any(|id| context.scop.statement(*id).name == pin.subject);
    context.options.pins.iter().filter(is_ours)
}

fn refusal<'a>(
    context: &Context,
    pin: &Pin,
    what: &str,
    names: impl Iterator<Item = &'a String>,
) -> Diagnostic {
    let names = Vec::from_iter(names.map(|name| format!("`{name}`")));
    let list = if names.is_empty() { "none".into() } else { names.join(", ") };
    Diagnostic::new(
        context.scop.region.place.pragma,
        format!("--pin {} cannot be kept: {what} {list}", pin.text),
    )
}

fn nest_space(context: &Context, stage: &Stage, nest: &Nest) -> Result<(NestSpace, NestChoice), Diagnostic> {
    let each = nest.axes.iter().enumerate().map(|(at, axis)| match stage.tiles(at) {
        _ if nest.has_loops() => vec![1],
        Some(each) => factors(each.size, true),
        None => factors(axis.extent, false),
    });
    let mut space = NestSpace { factors: each.collect(), is_order_pinned: !nest.lines.is_empty() };
    let mut choice = NestChoice {
        unroll: Vec::new(),
        order: (0..nest.axes.len()).collect(),
        pipelined: None,
        replicates: true,
    };
    for pin in pins(context, nest) {
        let wrong = || {
            refusal(
                context,
                pin,
                "the loops that this nest can reorder and unroll are",
                nest.axes.iter().map(|axis| &axis.name),
            )
        };
        let axis = |name: &String| {
            nest.axes.iter().position(|axis| axis.name == *name && !nest.has_loops()).ok_or_else(wrong)
        };
        match &pin.choice {
            Choice::Unroll(name, factor) => space.factors[axis(name)?] = vec![*factor],
            Choice::Pipeline(name) => choice.pipelined = Some(axis(name)?),
            Choice::Order(names) => {
                (choice.order, space.is_order_pinned) =
                    (names.iter().map(axis).collect::<Result<_, _>>()?, true);
                if names.len() != nest.axes.len()
                    || (0..names.len()).any(|axis| !choice.order.contains(&axis))
                {
                    return Err(wrong());
                }
            }
            _ => {}
        }
    }
    for (axis, wish) in wishes::of(context, nest) {
        match wish {
            Wish::Pipeline => choice.pipelined = choice.pipelined.or(Some(axis)),
            Wish::Unroll(factor) if space.factors[axis].len() > 1 && stage.tiles(axis).is_none() => {
                space.factors[axis] = vec![factor]
            }
            Wish::Unroll(_) => {}
        }
    }
    choice.unroll = space.factors.iter().map(|all| all[0]).collect();
    Ok((space, choice))
}

fn slides(context: &Context, outline: &Outline, task: &Task) -> Result<Vec<Tiles>, Diagnostic> {
    let each = task.slides.iter().enumerate().filter(|(_, slide)| slide.extent > 1).map(|(at, slide)| {
        let forced =
            context.options.tile_size.filter(|size| slide.origin.is_none() || slide.extent % size == 0);
        (Some(at), forced.map_or_else(|| factors(slide.extent, slide.origin.is_some()), |size| vec![size]))
    });
    let mut all = Vec::from_iter(each);
    if all.is_empty() || context.options.tile_size.is_none() {
        all.insert(0, (None, vec![1]));
    }
    for pin in task.nests.iter().flat_map(|at| pins(context, &outline.nests[*at])) {
        match &pin.choice {
            Choice::Tile(None) => all = vec![(None, vec![1])],
            Choice::Tile(Some((name, size))) => {
                let wrong = || {
                    refusal(
                        context,
                        pin,
                        "the loops that its task can tile are",
                        task.slides.iter().map(|slide| &slide.name),
                    )
                };
                all = vec![(
                    Some(task.slides.iter().position(|slide| slide.name == *name).ok_or_else(wrong)?),
                    vec![*size],
                )];
            }
            _ => {}
        }
    }
    Ok(all)
}

/// Leaves only the factors that divide a pinned tile.
fn keep_tile(
    context: &Context,
    outline: &Outline,
    task: &Task,
    (slide, size): (usize, i64),
    nests: &mut [NestSpace],
) -> Result<(), Diagnostic> {
    let mut all = task.nests.iter().flat_map(|at| pins(context, &outline.nests[*at]));
    let Some(pin) = all.find(|pin| matches!(pin.choice, Choice::Tile(Some(_)))) else { return Ok(()) };
    for (at, space) in task.nests.iter().zip(nests) {
        let Some(axis) = task.tiled_axis(slide, *at) else { continue };
        space.factors[axis].retain(|factor| size % factor == 0);
        if space.factors[axis].is_empty() {
            let name = std::iter::once(&outline.nests[*at].axes[axis].name);
            return Err(refusal(context, pin, "it is no multiple of the factor that is pinned for", name));
        }
    }
    Ok(())
}

impl Space {
    pub fn new(context: &Context, outline: &Outline, plan: &Plan) -> Result<Space, Diagnostic> {
        let mut all = Vec::new();
        for (number, stage) in plan.stages.iter().enumerate() {
            for (at, task) in stage.tasks.iter().enumerate() {
                let nests = task.nests.iter().map(|at| nest_space(context, stage, &outline.nests[*at]));
                let (mut nests, choices) = nests.collect::<Result<(Vec<_>, Vec<_>), _>>()?;
                let slides = slides(context, outline, task)?;
                if let [(Some(slide), sizes)] = &slides[..] {
                    keep_tile(context, outline, task, (*slide, sizes[0]), &mut nests)?;
                }
                let start = TaskChoice { slide: slides[0].0, tile: slides[0].1[0], nests: choices };
                all.push(TaskSpace { stage: number, task: at, slides, nests, start });
            }
        }
        Ok(Space(all))
    }
}
