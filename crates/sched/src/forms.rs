//! The schedules that each kind of target can generate. The schedulers give no others, but a user's steps can.
//!
//! Each function says what is wrong, in words that follow "the script".

use scopc_isl::{Result, UnionMap};
use scopc_scop::{Scop, StmtId};

use crate::graph::among;
use crate::grid::Block;
use crate::{Loop, Row, Run, Step, Tree, dataflow};

type Fault = Option<&'static str>;

fn first(faults: impl IntoIterator<Item = (bool, &'static str)>) -> Fault {
    faults.into_iter().find(|one| one.0).map(|one| one.1)
}

fn is_plain(inner: &Loop) -> bool {
    matches!(inner.step, Step::Point(_)) && inner.run == Run::InOrder
}

fn has_loop(tree: &Tree, is_wanted: impl Fn(&Loop) -> bool) -> bool {
    tree.leaves().iter().flat_map(|(_, loops)| loops).any(|inner| is_wanted(inner))
}

fn cpu_fault(tree: &Tree, is_enclosed: bool) -> Fault {
    match tree {
        Tree::Leaf(leaf) => {
            first([(leaf.product.is_some() && !is_enclosed, "promotes a statement that it does not enclose")])
        }
        Tree::Sequence(parts) => parts.iter().find_map(|part| cpu_fault(part, is_enclosed)),
        Tree::Tile(body) => cpu_fault(body, true),
        Tree::Loop(inner) => {
            let is_simd = |inner: &Loop| matches!(inner.run, Run::Simd | Run::SimdReduction);
            let has_threads = has_loop(&inner.body, |inner| inner.run.has_threads());
            let is_over_tiles =
                |tree: &Tree| matches!(tree, Tree::Loop(next) if matches!(next.step, Step::Tile(..)));
            let has_two = is_over_tiles(&inner.body)
                && matches!(&inner.body, Tree::Loop(next) if is_over_tiles(&next.body));
            let is_wavefront = matches!(inner.step, Step::Wavefront);
            first([
                (
                    inner.run.is_grid() || inner.run == Run::Band,
                    "has `grid` or `pipeline`, which are not for C output",
                ),
                (inner.run != Run::InOrder && has_threads, "has threads inside threads or vectors"),
                (is_simd(inner) && has_loop(&inner.body, is_simd), "has vectors inside vectors"),
                (is_simd(inner) && !matches!(inner.step, Step::Point(_)), "has vectors along tiles"),
                (inner.run != Run::InOrder && inner.copies > 1, "unrolls a loop with threads or vectors"),
                (is_wavefront && !has_two, "has a wavefront without two loops over tiles inside it"),
                (
                    is_wavefront && (inner.run != Run::InOrder || inner.copies > 1),
                    "does not run a wavefront in order",
                ),
            ])
            .or_else(|| cpu_fault(&inner.body, is_enclosed))
        }
    }
}

pub fn for_cpu(scop: &Scop, tree: &Tree) -> Fault {
    let starts_a_team = scop.region.is_in_team && has_loop(tree, |inner| inner.run.has_threads());
    first([(starts_a_team, "has threads inside the program's own")]).or_else(|| cpu_fault(tree, false))
}

/// What no device takes. `is_own` picks the ways to run a loop that this one has.
fn device_fault(tree: &Tree, is_own: fn(Run) -> bool) -> Fault {
    let is_for_cpu = tree.leaves().iter().any(|(leaf, _)| !leaf.jam.is_empty() || leaf.product.is_some());
    let is_foreign = |inner: &Loop| {
        inner.run != Run::InOrder && !is_own(inner.run)
            || inner.copies > 1
            || matches!(inner.step, Step::Wavefront)
    };
    first([(is_for_cpu || has_loop(tree, is_foreign), "has a step for another target")])
}

fn has_tile(tree: &Tree) -> bool {
    match tree {
        Tree::Leaf(_) => false,
        Tree::Sequence(parts) => parts.iter().any(has_tile),
        Tree::Loop(inner) => has_tile(&inner.body),
        Tree::Tile(_) => true,
    }
}

/// The first fault that `judge` finds in the inside of an outermost tile, which it gets with the rows around that.
fn each_tile(tree: &Tree, around: &[&Row], judge: &dyn Fn(&Tree, &[&Row]) -> Result<Fault>) -> Result<Fault> {
    match tree {
        Tree::Leaf(_) => Ok(Some("does not enclose each statement")),
        Tree::Sequence(parts) => {
            parts.iter().find_map(|part| each_tile(part, around, judge).transpose()).transpose()
        }
        Tree::Tile(body) => judge(body, around),
        Tree::Loop(inner) => match &inner.step {
            Step::Point(row) if is_plain(inner) => each_tile(&inner.body, &[around, &[row]].concat(), judge),
            _ => Ok(Some("has tiles, a grid or a pipeline that it does not enclose")),
        },
    }
}

fn launch_fault(scop: &Scop, body: &Tree) -> Fault {
    let (rows, inside) = body.grid();
    let loops = body.leaves().swap_remove(0).1;
    let runs = Vec::from_iter(loops.iter().take(rows.len()).map(|inner| inner.run));
    let reduces = runs.contains(&Run::GridReduction);
    let is_scalar = |id: &StmtId| scop.statement(*id).reduction.is_some_and(|one| one.is_scalar);
    first([
        (
            has_tile(inside) || has_loop(inside, |inner| !is_plain(inner)),
            "has more in a launch than a grid with plain loops inside it",
        ),
        (!runs.is_sorted_by_key(|run| *run == Run::GridReduction), "has a `grid` inside a `grid-reduction`"),
        (
            reduces && runs[0] == Run::Grid && body.statements().iter().any(is_scalar),
            "shares a scalar's sum in two ways",
        ),
    ])
}

fn block_fault(scop: &Scop, body: &Tree, block: &Block, around: &[&Row]) -> Result<Fault> {
    let statements = body.statements();
    let loops = body.leaves().swap_remove(0).1;
    let mut is_wavefront = !around.is_empty() && (2..=3).contains(&block.rows.len());
    let mut is_fit = true;
    for (id, wave) in statements.iter().zip(around.last().into_iter().cycle()) {
        let mut counters = loops[..block.rows.len()].iter();
        let rest =
            counters.try_fold(wave.function(*id).clone(), |rest, inner| rest.sub(&inner.counter_of(*id)?))?;
        is_wavefront &= rest.as_constant()? == Some(0);
        let statement = scop.statement(*id);
        is_fit &= statement.reduction.is_none_or(|reduction| !reduction.is_scalar)
            && statement.body.accesses().iter().all(|(access, _)| access.index.is_some());
    }
    let is_shared = loops[..block.rows.len()].iter().all(|inner| inner.run == Run::Grid);
    let own = first([
        (
            !is_wavefront || !is_shared,
            "has tiles in a launch that are no grid inside a loop over the sum of their numbers",
        ),
        (
            !is_fit || has_loop(body, |inner| inner.run == Run::GridReduction),
            "has a reduction or a subscript from data in a wavefront",
        ),
    ]);
    own.map_or_else(
        || each_tile(block.body, &[], &|phase, _| Ok(launch_fault(scop, phase))),
        |fault| Ok(Some(fault)),
    )
}

/// `can_run` says which statements the device can run.
pub fn for_gpu(scop: &Scop, tree: &Tree, can_run: &dyn Fn(StmtId) -> bool) -> Result<Fault> {
    let mut fault = device_fault(tree, Run::is_grid);
    for step in tree.steps().into_iter().filter(|step| has_tile(step) || step.has_grid()) {
        let is_unfit = step.has_grid() && !step.statements().into_iter().all(can_run);
        fault = fault.or(first([(is_unfit, "has a grid in a nest that the device cannot run")]));
        if fault.is_none() {
            fault = each_tile(step, &[], &|body, around| match Block::of(body) {
                Some(block) => block_fault(scop, body, &block, around),
                None => Ok(launch_fault(scop, body)),
            })?;
        }
    }
    Ok(fault)
}

pub fn for_design(scop: &Scop, tree: &Tree) -> Result<Fault> {
    let judge = |nest: &Tree, around: &[&Row]| {
        let (rows, statements) = dataflow::band(nest);
        let is_pipelined =
            |loops: &[&Loop]| loops.len() == rows.len() && loops.iter().all(|inner| inner.run == Run::Band);
        if has_tile(nest) || !nest.leaves().iter().all(|(_, loops)| is_pipelined(loops)) {
            return Ok(Some("encloses more than pipelined loops with all statements inside them"));
        }
        let own: UnionMap = among(scop, &scop.dependences.all()?, &statements)?;
        let tied = around.iter().try_fold(own, |tied, row| row.ties(&tied, 1))?;
        let is_permutable =
            rows.iter().try_fold(true, |all, row| row.respects(&tied).map(|own| all && own))?;
        Ok(first([(!is_permutable, "pipelines loops that cannot be taken in every order")]))
    };
    device_fault(tree, |run| run == Run::Band)
        .map_or_else(|| each_tile(tree, &[], &judge), |fault| Ok(Some(fault)))
}
