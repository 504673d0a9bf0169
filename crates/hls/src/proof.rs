//! Shows that a design keeps the dependences, and that its `dependence` pragmas are true.

use scopc_isl::{Dim, Map, PwAff, Result, Val};
use scopc_sched::{Checked, Illegal, Loop, Run, Step, Tree, check_box, dataflow};
use scopc_scop::{Scop, StmtId};

use crate::Context;
use crate::model::{NestChoice, NestEstimate};
use crate::nest::{Nest, flows};
use crate::plan::{Outline, Stage};
use crate::search::Design;

/// The axes of the unrolled core, from the outside in. The terms of a tree come last.
pub fn core_order(nest: &Nest, estimate: &NestEstimate) -> Vec<usize> {
    let mut order = Vec::from_iter(0..nest.axes.len());
    order.sort_by_key(|axis| {
        estimate.has_tree && nest.regrouping.as_ref().is_some_and(|tree| tree.axes >> axis & 1 == 1)
    });
    order
}

struct Refiner<'a> {
    outline: &'a Outline,
    design: &'a Design,
}

fn around(steps: Vec<Step>, body: Tree) -> Tree {
    steps.into_iter().rfold(body, |body, step| Loop::around(step, Run::InOrder, body))
}

impl Refiner<'_> {
    /// The positions of the stage and the task that have a statement.
    fn home(&self, id: StmtId) -> (usize, usize) {
        let task = |stage: &Stage| stage.tasks.iter().position(|task| task.statements.contains(&id));
        let mut stages = self.design.plan.stages.iter().enumerate();
        stages.find_map(|(at, stage)| Some((at, task(stage)?))).expect("each statement is in a task")
    }

    /// The loops over the tiles of a stage and of one of its tasks.
    fn tiles(&self, (stage, task): (usize, usize)) -> Vec<Step> {
        let own = &self.design.plan.stages[stage];
        let chosen = &self.design.stages[stage];
        let outside = own
            .around
            .iter()
            .filter(|each| each.axis.is_some())
            .map(|each| Step::Tile(each.row.clone(), each.size));
        let slide = chosen.choices[task].slide.zip(chosen.tasks[task].tile);
        outside
            .chain(
                slide.map(|(slide, (size, ..))| Step::Tile(own.tasks[task].slides[slide].row.clone(), size)),
            )
            .collect()
    }

    fn nest(&self, inside: &Tree) -> Tree {
        let statements = dataflow::band(inside).1;
        let (stage, task) = self.home(statements[0]);
        let nests = &self.design.plan.stages[stage].tasks[task].nests;
        let chosen = &self.design.stages[stage];
        let at = nests
            .iter()
            .position(|at| self.outline.nests[*at].statements == statements)
            .expect("the task has the nest");
        let nest = &self.outline.nests[nests[at]];
        let choice = &chosen.choices[task].nests[at];
        let estimate = &chosen.tasks[task].nests[at];
        let blocks = estimate
            .loops
            .iter()
            .map(|(axis, _)| Step::Tile(nest.axes[*axis].row.clone(), choice.unroll[*axis]));
        let lanes =
            core_order(nest, estimate).into_iter().map(|axis| Step::Point(nest.axes[axis].row.clone()));
        let leaves = statements.into_iter().map(|statement| Tree::Leaf(scopc_sched::Leaf::new(statement)));
        around(blocks.chain(lanes).collect(), Tree::Sequence(leaves.collect()))
    }

    /// The task that `tree` is one of the outermost blocks of, if it is inside `depth` loops.
    fn owner(&self, tree: &Tree, depth: usize) -> Option<(usize, usize)> {
        let home = self.home(*tree.statements().first()?);
        (!matches!(tree, Tree::Sequence(_)) && self.design.plan.stages[home.0].depth() == depth)
            .then_some(home)
    }

    fn block(&self, tree: &Tree, depth: usize) -> Tree {
        match tree {
            Tree::Loop(inner) => {
                Loop::around(inner.step.clone(), inner.run, self.tree(&inner.body, depth + 1))
            }
            Tree::Tile(inside) => self.nest(inside),
            _ => self.tree(tree, depth),
        }
    }

    /// `tree`, a part of the outline, in the order of the design.
    fn tree(&self, tree: &Tree, depth: usize) -> Tree {
        let tiles = |tree: &Tree| self.owner(tree, depth).map(|home| self.tiles(home)).unwrap_or_default();
        let Tree::Sequence(parts) = tree else { return around(tiles(tree), self.block(tree, depth)) };
        let runs = parts
            .chunk_by(|a, b| self.owner(a, depth) == self.owner(b, depth) && !tiles(a).is_empty())
            .map(|run| match run {
                [one] => self.tree(one, depth),
                _ => around(
                    tiles(&run[0]),
                    Tree::Sequence(run.iter().map(|part| self.block(part, depth)).collect()),
                ),
            });
        Tree::Sequence(runs.collect())
    }
}

/// The order in which `design` runs the instances, as far as any depends on another.
pub fn schedule(checked: &Checked, outline: &Outline, design: &Design) -> Tree {
    Refiner { outline, design }.tree(checked.tree(), 0)
}

/// Holds the box that each stage has of each array against what its instances touch.
pub fn check_buffers(context: &Context, design: &Design) -> std::result::Result<(), Illegal> {
    for stage in &design.plan.stages {
        let runs = stage.aligned.intersect(&context.scop.context)?;
        for (id, sides) in &stage.boxes {
            let each = context.arrays[*id]
                .dims
                .iter()
                .zip(sides)
                .map(|(dim, side)| (*dim, side.function.clone(), side.length));
            check_box(context.scop, &stage.instances, *id, &Vec::from_iter(each), &runs)?;
            let Some(home) = context.arrays[*id].home else { continue };
            let running = stage.instances.at(&runs)?.union(context.scop)?;
            let flow = context.scop.dependences.flow.intersect_domain(&running)?.intersect_range(&running)?;
            let all = || {
                stage
                    .instances
                    .statements()
                    .flat_map(|id| context.scop.statement(id).body.accesses())
                    .map(|one| one.0)
            };
            for write in all().filter(|access| access.variable == home && access.kind.writes()) {
                for read in all().filter(|access| access.variable == *id) {
                    let meetings = write.relation.apply_range(&read.relation.reverse()?)?;
                    if !flow.extract_map(&meetings.space()?)?.intersect(&meetings)?.is_empty()? {
                        return Err(Illegal::Promotion {
                            array: context.name(home),
                            fault: "is written behind a view",
                        });
                    }
                }
            }
        }
    }
    Ok(())
}

/// Whether no value passes between iterations of the pipeline of `nest` sooner than `estimate` claims. `outside` has the
/// rows of all loops around the nest, each with the number of its values in one iteration.
pub fn distances_hold(
    scop: &Scop,
    nest: &Nest,
    choice: &NestChoice,
    estimate: &NestEstimate,
    outside: &[(&scopc_sched::Row, i64)],
) -> Result<bool> {
    let (before, inside) = estimate.loops.split_at(estimate.loops.len() - estimate.flat);
    let block =
        |id, row: &scopc_sched::Row, size: i64| row.function(id).scale_down(&Val::int(size)?)?.floor();
    // { Stmt[] -> [the loops outside the pipeline, its iteration] }, but for a constant within each run of it.
    let time = |id: StmtId| {
        let mut iteration = PwAff::constant(&scop.statement(id).domain.space()?, 0)?;
        for (axis, count) in inside {
            iteration = iteration.scale(&Val::int(*count)?)?.add(&block(
                id,
                &nest.axes[*axis].row,
                choice.unroll[*axis],
            )?)?;
        }
        let mut fixed = outside
            .iter()
            .copied()
            .chain(before.iter().map(|(axis, _)| (&nest.axes[*axis].row, choice.unroll[*axis])));
        fixed.try_fold(Map::from_pw_aff(&iteration)?, |all, (row, size)| {
            all.flat_range_product(&Map::from_pw_aff(&block(id, row, size)?)?)
        })
    };
    for ((writer, write), (reader, _), pairs) in flows(scop, &nest.statements)? {
        let gaps = pairs.apply_domain(&time(writer)?)?.apply_range(&time(reader)?)?.deltas()?;
        let mut near =
            (1..gaps.dim(Dim::Set)?).try_fold(gaps, |gaps, at| gaps.fix_val(Dim::Set, at, &Val::int(0)?))?;
        near = near.lower_bound_val(Dim::Set, 0, &Val::int(1)?)?;
        if let Some((_, distance)) = estimate.distances.iter().find(|one| one.0 == write.variable) {
            near = near.upper_bound_val(Dim::Set, 0, &Val::int(distance - 1)?)?;
        }
        if !near.is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}
