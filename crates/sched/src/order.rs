//! Orders the loops over single values, and picks unroll-and-jam factors.
//!
//! Both follow from one estimate: the cycles per instance of an innermost loop, with up to two
//! other loops unrolled into it.

use std::collections::BTreeSet;

use scopc_isl::Result;
use scopc_scop::StmtId;

use crate::machine::{CROSSWISE_ROWS, LOOP_START, Machine, PORTS};
use crate::nest::{Group, Scheduler, Scope};
use crate::parallelotope::{Direction, along, directions, is_zero, unit};
use crate::promote::diagonal;
use crate::shape::{Distances, Reference, Shape};
use crate::{Leaf, Row};

/// The factors of unroll-and-jam, and the longest loop that is unrolled whole in their place.
const FACTORS: [i64; 3] = [2, 4, 8];
const SHORT: i64 = 13;

/// The most operations in a jammed body.
const LARGEST_BODY: f64 = 128.0;

/// The cycles of a load from another row of an array, and so often from another page.
const FAR_LOAD: f64 = 12.0;

/// The bytes of a run through memory that is too short for the processor to follow.
const BRIEF_RUN: f64 = 128.0;

/// The loads that take as long as transposing one element.
const TRANSPOSING: f64 = 1.0;

/// How many recurrences that feed each other run at once.
const OVERLAP: f64 = 2.0;

/// A dependence up to this long makes each iteration wait for an earlier one.
const NEAR: i64 = 4;

/// The best row of a band for the innermost loop.
#[derive(Clone, Copy)]
pub struct Innermost {
    pub at: usize,
    /// Whether some reference moves to another cache line in each iteration.
    pub strided: bool,
    /// Whether each iteration waits for the one before.
    pub is_chained: bool,
    /// Its iterations while the other rows stand still.
    pub length: f64,
}

/// A loop as one statement sees it.
#[derive(Clone)]
struct Axis {
    direction: Direction,
    span: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Vector,
    Scalar,
    /// Each iteration waits for the one before.
    Chained,
}

#[derive(Clone, Copy, PartialEq)]
enum Stride {
    None,
    Unit,
    Other,
}

fn stride(reference: &Reference, direction: &[f64]) -> Stride {
    let steps: Vec<_> = (reference.subscripts.iter())
        .map(|slope| slope.as_ref().map_or(f64::INFINITY, |slope| along(slope, direction).abs()))
        .collect();
    match steps.split_last() {
        _ if reference.has_free_layout && steps.iter().sum::<f64>() == 1.0 => Stride::Unit,
        Some((_, outer)) if !outer.iter().all(|step| is_zero(*step)) => Stride::Other,
        Some((last, _)) if *last > 2.0 || reference.jumps && !is_zero(*last) => Stride::Other,
        Some((last, _)) if !is_zero(*last) => Stride::Unit,
        _ => Stride::None,
    }
}

/// Whether vectors along `inner` need one copy in or out. Memory is idle while that is used, so more would not pay.
fn suits_a_transposed_copy(shape: &Shape, inner: &Axis) -> bool {
    let mut transfers = BTreeSet::new();
    for one in shape.references.iter().filter(|one| stride(one, &inner.direction) == Stride::Other) {
        let fills = |other: &Reference| other.variable == one.variable && other.writes && !other.reads;
        transfers.extend((one.reads && !shape.references.iter().any(fills)).then_some((one.variable, false)));
        transfers.extend(one.writes.then_some((one.variable, true)));
    }
    transfers.len() == 1 && (8.0..=CROSSWISE_ROWS.into()).contains(&inner.span)
}

/// The cycles per instance of the loop along `inner`, with each of `jams` unrolled into it.
fn cycles(machine: &Machine, shape: &Shape, inner: &Axis, pace: Pace, jams: &[(&Axis, i64)]) -> f64 {
    let copies: f64 = jams.iter().map(|(_, factor)| *factor as f64).product();
    let lanes = if pace == Pace::Vector {
        (machine.loop_vector_bytes() / shape.element_bytes()).min(inner.span)
    } else {
        1.0
    };
    let available = machine.loop_registers();
    let mut registers = 0.0;
    let mut memory = 0.0;
    let mut chains = 1.0;
    let mut misses = 0.0;
    // The values that wait for the stores at the end of the body.
    let mut pending = 0.0;
    let may_transpose = pace == Pace::Vector && jams.is_empty() && suits_a_transposed_copy(shape, inner);
    let is_along =
        |at: usize| inner.direction.iter().enumerate().all(|(own, step)| *step == f64::from(own == at));
    for reference in &shape.references {
        let moves = |(axis, _): &&(&Axis, i64)| stride(reference, &axis.direction) != Stride::None;
        let distinct: f64 = jams.iter().filter(moves).map(|(_, factor)| *factor as f64).product();
        let touches = f64::from(reference.reads) + 2.0 * f64::from(reference.writes);
        match stride(reference, &inner.direction) {
            Stride::None if reference.subscripts.is_empty() => {}
            Stride::None => {
                registers += distinct;
                let crosses_rows =
                    jams.iter().any(|(axis, _)| stride(reference, &axis.direction) == Stride::Other);
                misses += if crosses_rows { distinct } else { 0.0 };
            }
            Stride::Unit => {
                memory += distinct * touches;
                // Runs of a line or two are one stream while they follow each other, and not side by side.
                let is_moved = |at: usize| reference.subscripts.iter().flatten().any(|slope| slope[at] != 0);
                let is_brief = inner.span * reference.bytes <= BRIEF_RUN
                    && shape.spans.len() > 2
                    && (0..shape.spans.len()).all(is_moved);
                misses += if is_brief { distinct - 1.0 } else { 0.0 };
            }
            // The references to one array share a transposed copy.
            Stride::Other if may_transpose && reference.crosswise.is_some_and(is_along) => {
                let sharers = shape.references.iter().filter(|other| other.variable == reference.variable);
                memory += touches + lanes * TRANSPOSING / sharers.count() as f64;
            }
            Stride::Other => memory += distinct * touches * lanes * 2.5,
        }
        if reference.writes {
            chains = distinct;
            pending += if stride(reference, &inner.direction) == Stride::Unit && pace == Pace::Vector {
                distinct
            } else {
                0.0
            };
        }
    }
    if copies > 1.0 && (registers > 2.0 * available || copies * shape.operations > LARGEST_BODY) {
        return f64::INFINITY;
    }
    let spills = (registers + 2.0 * pending - available).max(0.0);
    let mut iteration = (copies * shape.operations / 2.0 + memory + spills) / PORTS;
    if pace == Pace::Chained {
        iteration = iteration.max(shape.latency * copies / chains);
    }
    // A longer body has to earn its code.
    (iteration / lanes + (LOOP_START + registers + FAR_LOAD * misses) / inner.span) / copies
        * (1.0 + 0.04 * copies.log2())
}

/// The cheapest choice of at most two of `outer` to unroll: its cycles, and a factor for each.
fn best_jam(
    machine: &Machine,
    shape: &Shape,
    inner: &Axis,
    pace: Pace,
    outer: &[Option<Axis>],
) -> (f64, Vec<i64>) {
    let mut choices = vec![(0, None)];
    for (at, axis) in outer.iter().enumerate() {
        let Some(axis) = axis else { continue };
        // Vectors gain only if the copies share something.
        let is_shared =
            |one: &Reference| !one.subscripts.is_empty() && stride(one, &axis.direction) == Stride::None;
        if pace == Pace::Vector && !shape.references.iter().any(is_shared) {
            continue;
        }
        // A short loop is unrolled whole, which leaves no rest.
        let whole = Some(axis.span as i64).filter(|span| (2..=SHORT).contains(span));
        let factors = FACTORS
            .into_iter()
            .filter(|factor| *factor as f64 <= axis.span && whole.is_none_or(|span| span % factor == 0));
        choices.extend(factors.chain(whole).map(|factor| (at, Some((axis, factor)))));
    }
    let mut best = (cycles(machine, shape, inner, pace, &[]), vec![1; outer.len()]);
    for (index, a) in choices.iter().enumerate() {
        for b in choices[index + 1..].iter().filter(|b| a.1.is_none() || a.0 != b.0) {
            let jams: Vec<_> = a.1.into_iter().chain(b.1).collect();
            let cost = cycles(machine, shape, inner, pace, &jams);
            if cost < best.0 {
                best = (cost, vec![1; outer.len()]);
                for (at, jam) in [a, b] {
                    best.1[*at] *= jam.map_or(1, |(_, factor)| factor);
                }
            }
        }
    }
    best
}

/// That of the innermost loop of `scope`, which goes along `slope` and carries these distances.
fn pace(scope: &Scope, carried: &Distances, slope: &[i64]) -> Result<Pace> {
    Ok(match scope.simd {
        true => Pace::Vector,
        false if carried.any_longer_than(slope, 0)? => Pace::Chained,
        false => Pace::Scalar,
    })
}

/// One way to finish a statement's loops.
struct Plan {
    cycles: f64,
    inner: usize,
    pace: Pace,
    /// A factor for each candidate row.
    jam: Vec<i64>,
}

impl Scheduler<'_> {
    /// The axes of `slopes`, inside the fixed rows of `scope` but for its last `reopened`.
    fn axes(&self, id: StmtId, slopes: &[&[i64]], scope: &Scope, reopened: usize) -> Vec<Option<Axis>> {
        let mut outside = scope.clone();
        outside.limits.truncate(scope.limits.len() - reopened);
        let parallelotope = self.parallelotope(id, &outside);
        let fixed = outside.fixed(id).count();
        let found = directions(self.shape(id).spans.len(), outside.fixed(id).chain(slopes.iter().copied()));
        let axes = found.into_iter().skip(fixed).zip(slopes);
        axes.map(|(direction, slope)| Some(Axis { direction: direction?, span: parallelotope.span(slope) }))
            .collect()
    }

    fn distances<'a>(&self, id: StmtId, fixed: impl IntoIterator<Item = &'a [i64]>) -> Result<Distances> {
        fixed.into_iter().try_fold(self.shape(id).distances.clone(), |distances, slope| distances.tied(slope))
    }

    /// The cheapest plan in which one of `slopes` is innermost.
    fn plan(&self, id: StmtId, slopes: &[&[i64]], scope: &Scope) -> Result<Option<Plan>> {
        let shape = self.shape(id);
        let reopened = scope.points.min(2);
        let around = scope.limits[scope.limits.len() - reopened..].iter().map(|(row, _)| row.slope(id));
        let all: Vec<_> = around.chain(slopes.iter().copied()).collect();
        let axes = self.axes(id, &all, scope, reopened);
        let mut best: Option<Plan> = None;
        for (inner, slope) in slopes.iter().enumerate() {
            let mut outer = axes.clone();
            let Some(axis) = outer[reopened + inner].take() else { continue };
            let others = all.iter().zip(&outer).filter(|(_, axis)| axis.is_some()).map(|(slope, _)| *slope);
            let distances = self.distances(id, scope.fixed(id).chain(others))?;
            let paces: &[Pace] =
                match (distances.any_longer_than(slope, 0)?, distances.any_longer_than(slope, NEAR)?) {
                    (false, _) if shape.has_vectors => &[Pace::Scalar, Pace::Vector],
                    (true, _) if shape.has_vectors && self.reduces_along(id, &axis) => {
                        &[Pace::Chained, Pace::Vector]
                    }
                    (true, false) => &[Pace::Chained],
                    _ => &[Pace::Scalar],
                };
            for pace in paces.iter().copied() {
                let (cycles, jam) = best_jam(&self.options.machine, shape, &axis, pace, &outer);
                if best.as_ref().is_none_or(|best| cycles <= best.cycles) {
                    best = Some(Plan { cycles, inner, pace, jam: jam[reopened..].to_vec() });
                }
            }
        }
        Ok(best)
    }

    /// The row of `band` that will be the innermost loop of statement `id`, if one can be.
    pub fn innermost(&self, id: StmtId, band: &[Row], scope: &Scope) -> Result<Option<Innermost>> {
        let shape = self.shape(id);
        let iterators: Vec<_> = (0..shape.spans.len()).map(|at| unit(shape.spans.len(), at)).collect();
        let mut slopes: Vec<_> = band.iter().map(|row| row.slope(id)).collect();
        slopes.extend(iterators.iter().map(Vec::as_slice));
        let axes = self.axes(id, &slopes, scope, 0);
        let Some(plan) = self.plan(id, &slopes, scope)?.filter(|plan| plan.inner < band.len()) else {
            return Ok(None);
        };
        // The loops that the band lacks have to move outside the innermost one, which a parallel one always allows.
        let distances = self.distances(id, scope.fixed(id))?;
        let is_parallel = !distances.any_longer_than(slopes[plan.inner], 0)?;
        for (slope, axis) in slopes.iter().zip(&axes).skip(band.len()) {
            if !is_parallel && axis.is_some() && distances.any_backwards(slope)? {
                return Ok(None);
            }
        }
        Ok(axes[plan.inner].as_ref().map(|Axis { direction, .. }| {
            let steps = direction.iter().zip(&shape.spans).filter(|(step, _)| !is_zero(**step));
            Innermost {
                at: plan.inner,
                is_chained: plan.pace == Pace::Chained,
                strided: shape.references.iter().any(|one| stride(one, direction) == Stride::Other),
                length: steps.map(|(step, span)| span / step.abs()).fold(f64::INFINITY, f64::min),
            }
        }))
    }

    /// The row for the next loop around `group`, and the rest of its band.
    pub fn outermost(&self, group: &Group, scope: &Scope) -> Result<(Row, Vec<Row>)> {
        let mut band = group.band.clone();
        let id = self.lead(&group.statements, scope);
        let slopes: Vec<_> = group.band.iter().map(|row| row.slope(id)).collect();
        if band.len() > 1 && self.rank(id, scope, &band) > 0 {
            let first = match self.innermost(id, &band, scope)? {
                Some(inner) => Some(usize::from(inner.at == 0)),
                // What is written stays in the cache while the other rows run.
                None => (0..band.len())
                    .find(|at| scope.tiles > 0 && self.moves_the_target(id, &slopes, *at, scope)),
            };
            let first = first.unwrap_or(0);
            return Ok((band.remove(first), band));
        }
        let plan = if band.len() > 1 { self.plan(id, &slopes, scope)? } else { None };
        let Some(plan) = plan else { return Ok((band.remove(0), band)) };
        if plan.pace == Pace::Chained
            && scope.tiles > 0
            && self.prefers_diagonals(id, &band, plan.cycles, scope)?
        {
            return Ok((if let [a, b] = &band[..] { a.plus(b)? } else { band.remove(0) }, band));
        }
        let first = (0..band.len()).min_by_key(|at| (*at == plan.inner, plan.jam[*at] > 1)).unwrap_or(0);
        Ok((band.remove(first), band))
    }

    /// Whether the row `at` of `slopes` moves the element that the statement writes.
    fn moves_the_target(&self, id: StmtId, slopes: &[&[i64]], at: usize, scope: &Scope) -> bool {
        let mut writes = self.shape(id).references.iter().filter(|reference| reference.writes);
        self.axes(id, slopes, scope, 0)[at]
            .as_ref()
            .is_none_or(|axis| writes.any(|one| stride(one, &axis.direction) != Stride::None))
    }

    /// Whether the last two rows of `band` both carry a recurrence, and their diagonals, whose points are independent,
    /// beat the `jammed` cycles.
    fn prefers_diagonals(&self, id: StmtId, band: &[Row], jammed: f64, scope: &Scope) -> Result<bool> {
        let [outer @ .., first, second] = band else { return Ok(false) };
        let inside = scope.with(outer.iter().map(|row| (row.clone(), 1)));
        let diagonal = first.plus(second)?;
        let axis = self.axes(id, &[diagonal.slope(id), first.slope(id)], &inside, 0).pop().flatten();
        let shape = self.shape(id);
        // Jammed recurrences that feed each other overlap only as far as the processor looks ahead.
        let jammed = jammed.max(shape.latency / OVERLAP);
        let is_faster = |axis: Axis| {
            self.can_shear(id, &axis, scope)
                || cycles(&self.options.machine, shape, &axis, Pace::Scalar, &[]) < jammed
        };
        Ok(axis.is_some_and(is_faster)
            && self.all_carry(id, &[first.slope(id), second.slope(id)], &inside)?)
    }

    /// Whether the tile of `scope` passes several times over the diagonals that `axis` walks along. They can then be the
    /// rows of a copy.
    fn can_shear(&self, id: StmtId, axis: &Axis, scope: &Scope) -> bool {
        let mut tile = scope.clone();
        tile.limits.truncate(scope.limits.len() - scope.points);
        let is_sheared = |reference: &Reference| {
            let steps =
                reference.subscripts.iter().map(|slope| Some(along(slope.as_ref()?, &axis.direction)));
            steps.collect::<Option<Vec<_>>>().is_some_and(|steps| diagonal(&steps).is_some())
                && reference.is_reused(&self.parallelotope(id, &tile))
        };
        let shape = self.shape(id);
        let mut far =
            shape.references.iter().filter(|one| stride(one, &axis.direction) == Stride::Other).peekable();
        shape.has_vectors && scope.tiles > 0 && far.peek().is_some() && far.all(is_sheared)
    }

    /// Whether each of two rows carries a dependence of the statement while the other stands still.
    fn all_carry(&self, id: StmtId, slopes: &[&[i64]], scope: &Scope) -> Result<bool> {
        let carries = |a: usize, b: usize| {
            self.distances(id, scope.fixed(id).chain([slopes[b]]))?.any_longer_than(slopes[a], 0)
        };
        Ok(carries(0, 1)? && carries(1, 0)?)
    }

    /// The slopes and axes of the innermost loop of `scope` and up to two around it.
    fn last_loops<'a>(&self, id: StmtId, scope: &'a Scope) -> (Vec<&'a [i64]>, Vec<Option<Axis>>) {
        let count = scope.points.min(3);
        let slopes: Vec<_> =
            scope.limits[scope.limits.len() - count..].iter().map(|(row, _)| row.slope(id)).collect();
        let axes = self.axes(id, &slopes, scope, count);
        (slopes, axes)
    }

    /// Whether the statement is a reduction whose accumulator stands still along `axis`.
    fn reduces_along(&self, id: StmtId, axis: &Axis) -> bool {
        let mut writes = self.shape(id).references.iter().filter(|reference| reference.writes);
        self.scop.statement(id).reduction.is_some()
            && writes.all(|one| stride(one, &axis.direction) == Stride::None)
    }

    /// Whether it is one along the innermost loop of `scope`.
    pub fn reduces(&self, id: StmtId, scope: &Scope) -> bool {
        self.last_loops(id, scope).1.pop().flatten().is_some_and(|axis| self.reduces_along(id, &axis))
    }

    /// The cycles per instance of a statement with all its loops in `scope`.
    pub fn instance_cycles(&self, leaf: &Leaf, scope: &Scope) -> Result<f64> {
        let id = leaf.statement;
        let shape = self.shape(leaf.statement);
        let (slopes, mut axes) = self.last_loops(id, scope);
        let (Some(Some(inner)), Some(slope)) = (axes.pop(), slopes.last()) else {
            return Ok((shape.operations + shape.references.len() as f64) / PORTS);
        };
        let carried = self.distances(id, scope.fixed(id).take(scope.fixed(id).count() - 1))?;
        let jams =
            axes.iter().rev().zip(&leaf.jam).filter_map(|(axis, factor)| Some((axis.as_ref()?, *factor)));
        Ok(cycles(&self.options.machine, shape, &inner, pace(scope, &carried, slope)?, &Vec::from_iter(jams)))
    }

    /// Whether the innermost loop of `scope`, which is parallel, is faster with vectors.
    pub fn gains_from_simd(&self, id: StmtId, scope: &Scope) -> bool {
        let shape = self.shape(id);
        let (_, mut axes) = self.last_loops(id, scope);
        let Some(inner) = axes.pop().flatten().filter(|_| shape.has_vectors) else { return false };
        if scope.points > 2 && self.can_shear(id, &inner, scope) {
            return true;
        }
        let cost = |pace| best_jam(&self.options.machine, shape, &inner, pace, &axes).0;
        cost(Pace::Vector) < 0.8 * cost(Pace::Scalar)
    }

    /// The value of [`crate::Leaf::jam`] for a statement with all its loops in `scope`.
    pub fn jam(&self, id: StmtId, scope: &Scope) -> Result<Vec<i64>> {
        let (slopes, mut axes) = self.last_loops(id, scope);
        let (Some(Some(inner)), Some(slope)) = (axes.pop(), slopes.last()) else { return Ok(Vec::new()) };
        let fixed: Vec<_> = scope.fixed(id).collect();
        let inside = |loops: usize| self.distances(id, fixed[..fixed.len() - loops].iter().copied());
        let carried = inside(1)?;
        let is_reduced = self.reduces_along(id, &inner) && carried.any_longer_than(slope, 0)?;
        for at in 0..axes.len() {
            let distances = inside(slopes.len() - at)?;
            let mut legal = !(scope.simd && !is_reduced && distances.any_longer_than(slope, 0)?);
            for slope in &slopes[at..] {
                legal = legal && !distances.any_backwards(slope)?;
            }
            if !legal {
                axes[at] = None;
            }
        }
        // The write then meets some other reference, so that copies could share no register.
        if carried.any_longer_than(slope, NEAR)? {
            return Ok(Vec::new());
        }
        let (_, factors) =
            best_jam(&self.options.machine, self.shape(id), &inner, pace(scope, &carried, slope)?, &axes);
        let mut jam: Vec<_> = factors.into_iter().skip_while(|factor| *factor == 1).collect();
        jam.reverse();
        Ok(jam)
    }
}
