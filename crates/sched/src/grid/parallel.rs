//! Finds the rows that a kernel's threads share, and the kernels that can be one.

use scopc_isl::{Dim, Map, Result, UnionMap, Val};
use scopc_scop::{Scop, StmtId};

use super::Mapper;
use crate::graph::{Graph, among};
use crate::nest::{Group, Joint, Scope};
use crate::parallelotope::{along, directions, is_zero, unit};
use crate::promote::fold::users;
use crate::{Instances, Row};

/// Fewer threads than this are not worth a launch.
const FEWEST_THREADS: f64 = 8.0;

/// How many times as many threads a fused kernel may have as the larger of its parts.
const MOST_IDLE: f64 = 2.5;

/// The terms from which a sum gets a block of its own, and the number of sums from which each gets a thread instead.
const LONG_SUM: f64 = 256.0;
const MANY_SUMS: f64 = 65536.0;

/// How far apart the threads of its parts may be.
const WIDEST_GAP: i64 = 64;

impl Mapper<'_> {
    /// The number of values that `row` takes in one iteration of `scope`.
    pub(super) fn span(&self, statements: &[StmtId], row: &Row, scope: &Scope) -> f64 {
        statements
            .iter()
            .map(|id| self.scheduler.parallelotope(*id, scope).span(row.slope(*id)))
            .fold(1.0, f64::max)
    }

    pub(super) fn threads(&self, group: &Group, scope: &Scope) -> f64 {
        group.band.iter().map(|row| self.span(&group.statements, row, scope)).product()
    }

    /// Whether `group` is one reduction, with one accumulator in each iteration of `scope`.
    pub(super) fn is_one_reduction(&self, group: &Group, scope: &Scope) -> bool {
        let ([id], false) = (&group.statements[..], self.is_in_block) else { return false };
        let id = *id;
        let shape = self.scheduler.shape(id);
        let iterators: Vec<_> = (0..shape.spans.len()).map(|at| unit(shape.spans.len(), at)).collect();
        let found = directions(shape.spans.len(), scope.fixed(id).chain(iterators.iter().map(Vec::as_slice)));
        let free = || found.iter().skip(scope.fixed(id).count()).flatten();
        let mut subscripts = shape
            .references
            .iter()
            .filter(|reference| reference.writes)
            .flat_map(|reference| &reference.subscripts);
        self.scheduler.scop.statement(id).reduction.is_some()
            && subscripts
                .all(|slope| slope.as_ref().is_some_and(|slope| free().all(|way| is_zero(along(slope, way)))))
    }

    /// Those of `candidates` along which no dependence of `group` moves. Neighbouring threads take the last.
    pub(super) fn parallel_rows(&self, group: &Group, candidates: &[Row], scope: &Scope) -> Result<Vec<Row>> {
        let statements = &group.statements;
        let lead = self.scheduler.lead(&group.statements, scope);
        let reduces = self.is_one_reduction(group, scope);
        let mut band = Vec::new();
        if shares_an_accumulator(self.scheduler.scop, statements) {
            return Ok(band);
        }
        for row in candidates.iter().filter(|row| statements.iter().all(|id| row.covers(*id))) {
            let row = row.only(statements);
            if self.scheduler.is_new(&row, &[lead], scope, &band)
                && self.span(statements, &row, scope) > 1.0
                && !self.follows(lead, &row, &band)
                && (reduces || row.is_parallel(&group.dependences)?)
            {
                band.push(row);
            }
        }
        let threads: f64 = band.iter().map(|row| self.span(statements, row, scope)).product();
        if threads < FEWEST_THREADS && self.scheduler.options.tile_size.is_none() {
            band.clear();
        }
        self.order_for_coalescing(statements, &mut band, scope);
        Ok(band)
    }

    /// Whether `row` is an iterator that has one value for each of the one `before` it, as along a diagonal.
    fn follows(&self, id: StmtId, row: &Row, before: &[Row]) -> bool {
        let shape = self.scheduler.shape(id);
        let is_tied = row.source_loop(id).is_some_and(|at| shape.tied.contains(&at));
        is_tied && before.len() + 1 == shape.spans.len()
    }

    /// The parallel rows and then that of the terms, if `group` is several long sums, and a block should share each.
    pub(super) fn terms(&self, group: &Group, scope: &Scope) -> Result<Option<Vec<Row>>> {
        let [id] = group.statements[..] else { return Ok(None) };
        if self.scheduler.scop.statement(id).reduction.is_none_or(|one| one.is_scalar)
            || self.is_one_reduction(group, scope)
        {
            return Ok(None);
        }
        let mut band = Vec::new();
        let mut others = Vec::new();
        for row in self.scheduler.source_loops(id) {
            if self.scheduler.is_new(&row, &[id], scope, &[&band[..], &others].concat()) {
                if row.is_parallel(&group.dependences)? { band.push(row) } else { others.push(row) }
            }
        }
        let [row] = &others[..] else { return Ok(None) };
        let sums: f64 = band.iter().map(|row| self.span(&[id], row, scope)).product();
        let Some(at) = row.source_loop(id) else { return Ok(None) };
        // Threads that each have a sum of their own are enough if those lie side by side, or if there are many.
        let is_along = self.scheduler.shape(id).references.iter().all(|reference| reference.runs_along(at));
        let pays =
            self.span(&[id], row, scope) >= LONG_SUM && sums < if is_along { MANY_SUMS } else { LONG_SUM };
        Ok((pays && !band.is_empty()).then(|| [band, others.clone()].concat()))
    }

    /// Moves the row along which the fewest accesses jump to the end.
    fn order_for_coalescing(&self, statements: &[StmtId], band: &mut [Row], scope: &Scope) {
        let mut costs = vec![0.0; band.len()];
        for id in statements {
            let shape = self.scheduler.shape(*id);
            let parallelotope = self.scheduler.parallelotope(*id, scope);
            let found =
                directions(shape.spans.len(), scope.fixed(*id).chain(band.iter().map(|row| row.slope(*id))));
            for (cost, direction) in costs.iter_mut().zip(&found[scope.fixed(*id).count()..]) {
                let Some(direction) = direction else { continue };
                for reference in &shape.references {
                    let mut steps =
                        reference.subscripts.iter().flatten().map(|slope| along(slope, direction).abs());
                    let last = steps.next_back().unwrap_or(0.0);
                    // Elements that are used again come from shared memory or a cache, so each counts once.
                    let bytes =
                        reference.footprint(&parallelotope) * if reference.writes { 2.0 } else { 1.0 };
                    *cost += bytes * if steps.all(is_zero) { last.clamp(1.0, 8.0) - 1.0 } else { 7.0 };
                }
            }
        }
        if let Some(best) = (0..band.len()).rev().min_by(|a, b| costs[*a].total_cmp(&costs[*b])) {
            band[best..].rotate_left(1);
        }
    }

    /// One kernel for two, if each thread of the second needs only what the same thread of the first did.
    pub(super) fn fused(
        &self,
        first: &Group,
        second: &Group,
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Option<Group>> {
        let has_loops = |group: &Group| {
            group.statements.iter().any(|id| self.scheduler.rank(*id, scope, &group.band) > 0)
        };
        let is_scalar_sum =
            |id: &StmtId| self.scheduler.scop.statement(*id).reduction.is_some_and(|one| one.is_scalar);
        let is_regrouped =
            |group: &Group| group.statements.iter().any(is_scalar_sum) || self.is_one_reduction(group, scope);
        let count = first.band.len();
        let statements = first.with(second);
        // Sums into different scalars can share a pass over their data.
        let are_sums =
            statements.iter().all(is_scalar_sum) && !shares_an_accumulator(self.scheduler.scop, &statements);
        if count == 0
            || second.band.len() != count
            || !are_sums && (is_regrouped(first) || is_regrouped(second))
        {
            return Ok(None);
        }
        let dependences = among(self.scheduler.scop, dependences, &statements)?;
        // Other work would only take registers from a loop with many outputs.
        if count > 1
            && (has_loops(first) || has_loops(second))
            && !Graph::new(self.scheduler.scop, &dependences)?.links(&first.statements, &second.statements)
        {
            return Ok(None);
        }
        let mut orders = vec![second.band.clone()];
        // A transposed copy of a result costs little beside the loop that computes it.
        if count > 1 && has_loops(first) {
            orders.push(second.band.clone());
            orders[1].swap(count - 2, count - 1);
        }
        if count == 1 && !has_loops(second) {
            orders.push(vec![second.band[0].reversed()?]);
        }
        'orders: for order in orders {
            let mut band = Vec::new();
            for (ours, theirs) in first.band.iter().zip(&order) {
                band.push(ours.joined(theirs, 0)?);
                let row = &band[band.len() - 1];
                if !row.is_parallel(&dependences)? || !self.stay_close(first, second, row)? {
                    continue 'orders;
                }
            }
            let mut group = Group {
                statements: statements.clone(),
                dependences: dependences.clone(),
                band,
                joint: Joint::Fused,
            };
            if self.hull(&group)? > MOST_IDLE * self.hull(first)?.max(self.hull(second)?) {
                continue;
            }
            // Two loops in a row share out the shared memory. That pays only if it saves a launch in each step.
            let is_chained = !scope.limits.is_empty()
                && Graph::new(self.scheduler.scop, &dependences)?
                    .links(&first.statements, &second.statements);
            if has_loops(first)
                && has_loops(second)
                && (count > 1 || !is_chained && !self.share_a_loop(first, second, &group, scope))
            {
                continue;
            }
            self.order_for_coalescing(&statements, &mut group.band, scope);
            return Ok(Some(group));
        }
        Ok(None)
    }

    /// Whether the values of `row` in the two groups meet, or nearly, at all sizes. A gap would fill with idle threads.
    fn stay_close(&self, first: &Group, second: &Group, row: &Row) -> Result<bool> {
        let scop = self.scheduler.scop;
        let values =
            |group: &Group| Instances::all(scop, &group.statements)?.values(scop, row)?.remove_divs();
        let gaps = Map::from_domain_and_range(&values(first)?, &values(second)?)?.deltas()?;
        let small = (gaps.lower_bound_val(Dim::Set, 0, &Val::int(-WIDEST_GAP)?)?).upper_bound_val(
            Dim::Set,
            0,
            &Val::int(WIDEST_GAP)?,
        )?;
        gaps.params()?.intersect(&scop.context)?.is_subset(&small.params()?)
    }

    /// Whether the threads of `both` would run a loop of the source that holds statements of both its parts.
    fn share_a_loop(&self, first: &Group, second: &Group, both: &Group, scope: &Scope) -> bool {
        let inside = scope.with(both.band.iter().map(|row| (row.clone(), 1)));
        let loops = |group: &Group| {
            Vec::from_iter(group.statements.iter().filter_map(|id| self.scheduler.next_loop(*id, &inside)))
        };
        loops(first).iter().any(|one| loops(second).contains(one))
    }

    /// The number of points in a box around the threads of all launches of `group`.
    fn hull(&self, group: &Group) -> Result<f64> {
        let scop = self.scheduler.scop;
        let mut volume = 1.0;
        for row in &group.band {
            let values = Instances::all(scop, &group.statements)?.values(scop, row)?;
            let values = values.intersect_params(&scop.typical)?.project_out_all_params()?;
            if let (Some(low), Some(high)) =
                (values.dim_min_val(0)?.to_i64()?, values.dim_max_val(0)?.to_i64()?)
            {
                volume *= high as f64 - low as f64 + 1.0;
            }
        }
        Ok(volume)
    }
}

/// Whether one of `statements` reduces into a scalar that another touches. Threads could not have their own.
pub fn shares_an_accumulator(scop: &Scop, statements: &[StmtId]) -> bool {
    let is_shared = |id| users(scop, id).iter().filter(|user| statements.contains(user)).count() > 1;
    statements
        .iter()
        .filter_map(|id| scop.statement(*id).reduction)
        .any(|reduction| reduction.is_scalar && is_shared(reduction.accumulator))
}
