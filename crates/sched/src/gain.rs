//! What a schedule gives each statement beyond what a C compiler makes of the source.
//!
//! An optimising compiler vectorises the source's innermost loops, and keeps scalars in registers. It changes no order
//! of loops, and starts no threads.

use scopc_frontend::{Role, Storage};
use scopc_isl::Result;
use scopc_scop::{Scop, StmtId};

use crate::branches::has_selects;
use crate::nest::{Options, Scheduler};
use crate::shape::Reference;
use crate::{Checked, Leaf, Loop, Run, Step, gains_by_gathering, work};

/// The most pairs of pointers that gcc tests for overlap in order to vectorise a loop.
const TESTED_PAIRS: usize = 10;

/// The cycles of a region that the compiler unrolls as it likes, and that would not pay for a guard.
const TINY: f64 = 1_000.0;

/// The operations of a term from which it takes longer than a few additions in a row.
const COSTLY: f64 = 16.0;

/// The elements of a row from which aligned vectors make up for those at its ends.
const LONG_ROW: f64 = 128.0;

/// A later kind pays at more sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gain {
    /// Nothing, unless a team runs.
    Threads,
    /// Data is used again while it is in the cache.
    Locality,
    /// A faster innermost loop, if that is long enough.
    Order,
    /// Register blocks.
    Product,
}

/// The statements that take most of the time, each with what it gains.
pub type Gains = Vec<(StmtId, Option<Gain>)>;

/// `options` are those that the schedule was made with.
pub fn gains(checked: &Checked, options: Options) -> Result<Gains> {
    match checked.gains.get() {
        Some(known) => Ok(known.clone()),
        None => find(checked, options).map(|found| checked.gains.get_or_init(|| found).clone()),
    }
}

fn find(checked: &Checked, options: Options) -> Result<Gains> {
    let scop = checked.scop();
    let leaves = checked.tree().leaves();
    let scheduler = Scheduler::of(checked, options)?;
    let computing =
        Vec::from_iter(leaves.iter().filter(|one| scop.source(one.0.statement).role == Role::Computation));
    let depth = |leaf: &Leaf| scheduler.shape(leaf.statement).depth();
    let most = computing.iter().map(|one| scheduler.instances(one.0.statement)).fold(0.0, f64::max);
    let deepest = computing.iter().map(|one| depth(one.0)).max();
    let is_heavy =
        |leaf: &Leaf| Some(depth(leaf)) == deepest || 2.0 * scheduler.instances(leaf.statement) > most;
    let heavy = computing.iter().filter(|one| is_heavy(one.0));
    let cycles = |id| scheduler.instances(id) * work(scop.statement(id));
    let is_worth = (scop.has_open_sizes || scop.statement_ids().map(cycles).sum::<f64>() >= TINY)
        && !scheduler.only_waits(&Vec::from_iter(heavy.clone().copied()));
    let gain = |leaf, loops| scheduler.gain(leaf, loops, &leaves).filter(|_| is_worth);
    let mut all = Vec::from_iter(heavy.map(|(leaf, loops)| (leaf.statement, gain(leaf, loops))));
    // Threads for the lesser part of a loop would fetch its data from the core that runs the rest.
    let share = |id, kind| -> f64 {
        let beside = all.iter().filter(|one| one.1 == kind && scop.are_beside(one.0, id));
        beside.map(|one| cycles(one.0)).sum()
    };
    let is_lesser =
        |one: &(StmtId, _)| one.1 == Some(Gain::Threads) && share(one.0, one.1) <= share(one.0, None);
    for at in Vec::from_iter((0..all.len()).filter(|at| is_lesser(&all[*at]))) {
        all[at].1 = None;
    }
    Ok(all)
}

/// Whether the user's OpenMP gives the statement threads.
fn had_threads(scop: &Scop, id: StmtId) -> bool {
    scop.region.loops_around(scop.statement(id).origin).any(|source| source.marks.is_threaded)
}

fn has_vectors(loops: &[&Loop]) -> bool {
    loops.last().is_some_and(|inner| matches!(inner.run, Run::Simd | Run::SimdReduction))
}

impl Scheduler<'_> {
    /// Whether all that the `heavy` statements do is to prepare cheap terms for a sum that keeps its order. In the source,
    /// the processor computes those while it waits for the sum.
    fn only_waits(&self, heavy: &[&(&Leaf, Vec<&Loop>)]) -> bool {
        let writes =
            |leaf: &Leaf| self.shape(leaf.statement).references.iter().filter(|reference| reference.writes);
        let is_term = |leaf: &Leaf| {
            let shape = self.shape(leaf.statement);
            shape.toil == 0.0
                && shape.operations < COSTLY
                && writes(leaf).all(|reference| {
                    !reference.reads
                        && self.scop.region.variable(reference.variable).storage == Storage::Added
                })
        };
        let is_sum = |leaf: &Leaf, loops: &[&Loop]| {
            self.scop.statement(leaf.statement).reduction.is_none()
                && !loops.iter().any(|inner| inner.run.has_threads())
                && writes(leaf).all(|reference| reference.reads)
        };
        heavy.iter().any(|one| is_term(one.0))
            && heavy.iter().any(|one| is_sum(one.0, &one.1))
            && heavy.iter().all(|one| is_term(one.0) || is_sum(one.0, &one.1))
    }

    fn gain(&self, leaf: &Leaf, loops: &[&Loop], leaves: &[(&Leaf, Vec<&Loop>)]) -> Option<Gain> {
        let id = leaf.statement;
        let scop = self.scop;
        let tiles = loops.iter().filter(|inner| matches!(inner.step, Step::Tile(..)));
        let nest =
            |id| scop.region.loops_around(scop.statement(id).origin).next().map(|source| &source.statements);
        let is_fused = loops.first()?.body.statements().into_iter().any(|other| nest(other) != nest(id));
        let has_locality = !self.options.is_detected
            && (is_fused || tiles.count() > 1 && self.reuses(id) || has_vectors(loops) && self.sweeps(id));
        let is_wavefront = loops.iter().any(|inner| matches!(inner.step, Step::Wavefront));
        let last = scop.statement(id).iterators.len() - 1;
        let has_diagonals =
            Loop::point_rows(loops).last().is_some_and(|row| row.source_loop(id) != Some(last));
        match () {
            _ if leaf.product.is_some() => Some(Gain::Product),
            _ if is_wavefront && (has_vectors(loops) || !has_diagonals) => Some(Gain::Locality),
            _ if is_wavefront => Some(Gain::Order),
            _ if self.has_better_order(leaf, loops, leaves) || self.is_running_sum(leaf, loops) => {
                Some(Gain::Order)
            }
            _ if has_locality => Some(Gain::Locality),
            _ => (loops.iter().any(|inner| inner.run.has_threads()) && !had_threads(scop, id))
                .then_some(Gain::Threads),
        }
    }

    /// Whether the statement fills the same rows again and again, where whole and aligned vectors pay.
    fn sweeps(&self, id: StmtId) -> bool {
        let shape = self.shape(id);
        let is_refilled = |reference: &Reference| {
            reference.writes && !reference.reads && (1..shape.depth()).contains(&reference.subscripts.len())
        };
        shape.spans.last().is_some_and(|span| *span >= LONG_ROW) && shape.references.iter().any(is_refilled)
    }

    /// Whether tiles can keep something in the cache for the statement: a large part of an array that a loop around the
    /// innermost one comes back to.
    fn reuses(&self, id: StmtId) -> bool {
        let shape = self.shape(id);
        let parallelotope = self.parallelotope(id, &Default::default());
        let is_large = |bytes: f64| bytes > self.options.machine.cache() / 2.0;
        let is_reused =
            |bytes: f64, each: f64| is_large(bytes) && 2.0 * bytes < parallelotope.volume() * each;
        !self.streams(id)
            && (!shape.is_elementwise
                || shape
                    .references
                    .iter()
                    .any(|reference| is_reused(reference.footprint(&parallelotope), reference.bytes)))
    }

    fn has_better_order(&self, leaf: &Leaf, loops: &[&Loop], leaves: &[(&Leaf, Vec<&Loop>)]) -> bool {
        let id = leaf.statement;
        let scop = self.scop;
        let is_detected = self.options.is_detected;
        let (statement, Some(Loop { step: Step::Point(row), run, .. })) =
            (scop.statement(id), loops.last().copied())
        else {
            return false;
        };
        let is_jammed = leaf.jam.iter().any(|factor| *factor > 1);
        let own_loops = self.source_loops(id);
        let source_innermost =
            own_loops.iter().rev().find(|one| self.is_new(one, &[id], &Default::default(), &[]));
        let is_interchanged = source_innermost.and_then(|row| row.source_loop(id)) != row.source_loop(id);
        // Without tiles, the arrays that it now reads down their columns cost what the others gain.
        let is_tiled = loops.iter().any(|inner| matches!(inner.step, Step::Tile(..)));
        let runs_along = |at| {
            self.shape(id)
                .references
                .iter()
                .all(|reference| reference.has_free_layout || reference.runs_along(at))
        };
        let is_interchanged =
            is_interchanged && (is_tiled || is_jammed || row.source_loop(id).is_some_and(runs_along));
        if !has_vectors(loops) {
            return is_jammed || is_interchanged && !is_detected;
        }
        // The other statements of the source's innermost loop.
        let is_beside = |other: StmtId| {
            other != id
                && scop.are_beside(other, id)
                && self.rank(other, &Default::default(), &[]) >= self.rank(id, &Default::default(), &[])
        };
        let beside = Vec::from_iter(leaves.iter().filter(|one| is_beside(one.0.statement)));
        let together = loops[loops.len() - 1].body.statements();
        let is_untangled = beside.iter().all(|one| has_vectors(&one.1))
            && beside.iter().any(|one| !together.contains(&one.0.statement));
        let is_piece = scop.is_piece(id);
        let is_inexact = |reduction: scopc_scop::Reduction| {
            scop.region.variable(reduction.accumulator).element.scalar().is_some_and(|ty| !ty.is_integer())
        };
        is_interchanged
            || gains_by_gathering(&Vec::from_iter(together.iter().map(|id| scop.statement(*id))))
            || !self.options.vectorises
            || self.shape(id).has_calls && !self.options.regroups
            || *run == Run::Simd && has_selects(scop, &statement.body) && !self.options.regroups
            || is_piece && had_threads(scop, id)
            || !is_detected
                && (is_jammed || is_untangled || is_piece || scop.guard.disjoint.len() > TESTED_PAIRS)
            || *run == Run::SimdReduction
                && statement.reduction.is_some_and(is_inexact)
                && !self.options.regroups
    }
}
