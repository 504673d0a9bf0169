//! Fuses groups that would each stream the same data through the cache, or that share a temporary.

use scopc_frontend::{Storage, VarId};
use scopc_isl::{Map, PwAff, Result, Set, Space, UnionMap};
use scopc_scop::{Bounds, StmtId};

use crate::graph::{Graph, among};
use crate::machine::{BANDWIDTH, STREAMING_CORES};
use crate::nest::{Group, Joint, Scheduler, Scope};
use crate::parallelotope::{along, directions, is_zero};
use crate::promote::fold;
use crate::shape::Shape;
use crate::{Feature, Row, STORE_LIMIT, work};

/// The share of the two groups' time that fusion must save.
const LEAST_GAIN: f64 = 0.05;

/// How many iterations one group may lag behind the other.
const LONGEST_SHIFT: i64 = 2;

/// How many groups back a partner is sought.
const REACH: usize = 8;

impl Scheduler<'_> {
    /// Joins in `graph` the users of each temporary that has a copy for each iteration, if they can then
    /// share parallel tiles. Only one tile's copies need memory. Returns the groups that this makes.
    pub fn keep_temporaries_local(
        &self,
        statements: &[StmtId],
        graph: &mut Graph,
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Vec<Group>> {
        let region = &self.scop.region;
        let (mut groups, all) = (Vec::new(), statements);
        let is_expanded =
            |id: &VarId| region.variable(*id).storage == Storage::Added && region.variable(*id).rank > 0;
        for variable in region.variable_ids().filter(is_expanded) {
            let users = fold::users(self.scop, variable);
            let mut joined = graph.clone();
            if users.len() < 2 || !users.iter().all(|id| statements.contains(id)) {
                continue;
            }
            // A saved operand is small beside the work of its product, which needs its own loops.
            if let [saver, reader] = users[..]
                && self.shape(saver).operations == 0.0
                && self.product(reader, scope).is_some()
                && self.shape(reader).references.iter().all(|one| one.variable != variable || !one.writes)
                && self.rank(saver, scope, &[]) < self.rank(reader, scope, &[])
            {
                continue;
            }
            // Within a tile, statements whose loops carry nothing gain nothing from loops of their own.
            let is_plain = |id: &StmtId| self.rank(*id, scope, &[]) > 1 && self.shape(*id).is_elementwise;
            if scope.tiles > 0 && (scope.is_strip || !users.iter().all(is_plain)) {
                continue;
            }
            joined.join(&users);
            let Some(statements) =
                joined.components(statements).into_iter().find(|one| one.contains(&users[0]))
            else {
                continue;
            };
            let dependences = among(self.scop, dependences, &statements)?;
            let mut band = self.source_band(&statements, &dependences, scope)?;
            if band.is_empty() && scope.limits.is_empty() {
                band.extend(self.outermost_loops(&statements, &dependences)?);
            }
            let group = Group { statements, dependences, band, joint: Joint::Fused };
            if scope.tiles > 0 {
                if group.statements.iter().all(is_plain) && has_parallel_row(&group)? {
                    *graph = joined;
                    groups.push(Group { joint: Joint::Given, ..group });
                }
                continue;
            }
            let bytes = self.footprints(&users, scope)[&variable];
            let is_open = self.is_open(users[0], scope);
            let is_summed = || {
                let mut references = self.shape(users[users.len() - 1]).references.iter();
                references
                    .any(|reference| reference.reads && reference.writes && reference.subscripts.is_empty())
            };
            if has_parallel_row(&group)? && self.tiling(&group, scope)?.is_some() {
                *graph = joined;
                groups.push(group);
            } else if (is_open || bytes > self.options.machine.cache())
                && self.feeds_a_sum(&group, users[0])?
            {
                *graph = joined;
                groups.push(Group { band: group.band[..1].to_vec(), joint: Joint::Strips, ..group });
            } else if !group.band.is_empty() && (is_open && is_summed() || bytes > STORE_LIMIT / 2.0) {
                // They may be able to further in, and apart they would need too much.
                *graph = joined;
                groups.push(Group { joint: Joint::Given, ..group });
            } else if group.band.len() > 1
                && bytes > self.options.machine.cache()
                && self.only_joins_copies(&group, &graph.components(all))
            {
                *graph = joined;
            }
        }
        Ok(groups)
    }

    /// Whether all of `group` but one of `parts` computes nothing, and so loses nothing in a wavefront.
    fn only_joins_copies(&self, group: &Group, parts: &[Vec<StmtId>]) -> bool {
        let has_work = |shape: &Shape| shape.operations > 0.0 && shape.references.iter().any(|one| one.reads);
        let computes = |part: &&Vec<StmtId>| {
            part.iter().any(|id| group.statements.contains(id) && has_work(self.shape(*id)))
        };
        matches!(Vec::from_iter(parts.iter().filter(computes))[..], [cycle] if cycle.len() > 1)
    }

    /// The outermost loops of `statements` as one, if that is parallel.
    fn outermost_loops(&self, statements: &[StmtId], dependences: &UnionMap) -> Result<Option<Row>> {
        let mut row = Row::default();
        for id in statements {
            let Some(own) = self.source_loops(*id).into_iter().next() else { return Ok(None) };
            row.extend(&own);
        }
        Ok(row.is_parallel(dependences)?.then_some(row))
    }

    /// Whether the instances of `writer` are independent along the first row of `group`, and only a later statement's
    /// accumulator orders it. A strip of the row at a time can then compute its terms, and add them.
    fn feeds_a_sum(&self, group: &Group, writer: StmtId) -> Result<bool> {
        let Some(row) = group.band.first() else { return Ok(false) };
        let is_sum = |id: &StmtId| {
            let stands = |slope: &Option<Vec<i64>>| {
                slope.as_ref().is_some_and(|slope| slope.iter().zip(row.slope(*id)).all(|(a, b)| a * b == 0))
            };
            let mut writes = self.shape(*id).references.iter().filter(|reference| reference.writes);
            *id != writer
                && writes.clone().any(|reference| reference.reads)
                && writes.all(|reference| reference.subscripts.iter().all(stands))
        };
        let (sums, others): (Vec<_>, Vec<_>) = group.statements.iter().copied().partition(is_sum);
        Ok(!sums.is_empty()
            && !has_parallel_row(group)?
            && !row.carries(&among(self.scop, &group.dependences, &others)?)?
            && !Graph::new(self.scop, &group.dependences)?.links(&sums, &others))
    }

    /// Joins the `components` that the source has side by side in one loop, if all of it is parallel and runs along
    /// rows. Apart, each would start its own threads and load the same data again.
    pub fn keep_neighbours(
        &self,
        components: Vec<Vec<StmtId>>,
        kept: &[Group],
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Vec<Vec<StmtId>>> {
        let is_plain = |id: &StmtId| {
            let statement = self.scop.statement(*id);
            self.shape(*id).is_elementwise
                && !statement.is_opaque
                && statement.reduction.is_none()
                && self.rank(*id, scope, &[]) > 0
                && !kept.iter().any(|group| group.statements.contains(id))
        };
        let is_alike = |a: StmtId, b: StmtId| {
            let domain = |id| self.scop.statement(id).domain.reset_tuple_id();
            self.shape(a).has_vectors == self.shape(b).has_vectors
                && self.source_rows.iter().all(|row| row.covers(a) == row.covers(b))
                && domain(a).and_then(|own| own.is_equal(&domain(b)?)) == Ok(true)
        };
        let are_neighbours = |first: &Vec<StmtId>, second: &Vec<StmtId>| {
            self.options.tile_size.is_none()
                && self.options.choices.allow(Feature::Fusion)
                && first
                    .iter()
                    .chain(second)
                    .all(|id| is_plain(id) && (*id == first[0] || is_alike(*id, first[0])))
        };
        let mut joined = Vec::new();
        for run in components.chunk_by(are_neighbours) {
            let mut statements = run.concat();
            let mut is_parallel = run.len() > 1;
            statements.sort();
            if is_parallel {
                let dependences = among(self.scop, dependences, &statements)?;
                for row in self.source_rows.iter().filter(|row| row.covers(statements[0])) {
                    let row = row.only(&statements);
                    is_parallel = is_parallel && row.is_parallel(&dependences)?;
                }
            }
            if is_parallel { joined.push(statements) } else { joined.extend_from_slice(run) }
        }
        Ok(joined)
    }

    /// Puts a sum that keeps its order back in one loop with neighbours that take no longer than it waits anyway.
    pub fn overlap_sums(
        &self,
        mut groups: Vec<Group>,
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Vec<Group>> {
        let loops = |id: &StmtId| Vec::from_iter(self.source_rows.iter().map(|row| row.covers(*id)));
        let waits = |group: &Group| -> Result<_> {
            Ok(self.is_serialised(&group.statements, scope) && !has_parallel_row(group)?)
        };
        let mut at = 1;
        while let Some([first, second]) = groups.get(at - 1..=at).filter(|_| scope.tiles == 0) {
            let statements = first.with(second);
            let is_free = |group: &Group| !group.band.is_empty() && group.joint == Joint::Given;
            let is_alike =
                |id| loops(id) == loops(&statements[0]) && self.scop.statement(*id).reduction.is_none();
            let busy: f64 = statements.iter().map(|id| work(self.scop.statement(*id))).sum();
            let latency = statements.iter().map(|id| self.shape(*id).latency).fold(0.0, f64::max);
            let pays = is_free(first)
                && is_free(second)
                && statements.iter().all(is_alike)
                && match (waits(first)?, waits(second)?) {
                    (true, true) => true,
                    (false, false) => false,
                    _ => busy <= latency && self.options.tile_size.is_none(),
                };
            if pays {
                let dependences = among(self.scop, dependences, &statements)?;
                let band = self.source_band(&statements, &dependences, scope)?;
                if !band.is_empty() {
                    groups
                        .splice(at - 1..=at, [Group { statements, dependences, band, joint: Joint::Given }]);
                    at = (at - 1).max(1);
                    continue;
                }
            }
            at += 1;
        }
        Ok(groups)
    }

    pub fn fuse(
        &self,
        groups: Vec<Group>,
        graph: &Graph,
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Vec<Group>> {
        if scope.tiles > 0 || !self.options.choices.allow(Feature::Fusion) {
            return Ok(groups);
        }
        let mut groups =
            pair_up(groups, graph, |first, second| self.fused(first, second, dependences, scope))?;
        loop {
            let before = groups.len();
            groups = pair_up(groups, graph, |first, second| {
                self.on_one_thread(first, second, dependences, scope)
            })?;
            if groups.len() == before {
                return Ok(groups);
            }
        }
    }

    /// Gives the lesser group's iterations to the threads that have the same ones of the other, if a loop repeats the two. Apart,
    /// the team would wait for one thread each time, and then fetch from it what it has written.
    fn on_one_thread(
        &self,
        first: &Group,
        second: &Group,
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Option<Group>> {
        let rank = |group: &Group| self.rank(self.lead(&group.statements, scope), scope, &[]);
        let (lesser, greater) = if rank(first) < rank(second) { (first, second) } else { (second, first) };
        let statements = first.with(second);
        let is_free =
            |id: &StmtId| !self.scop.statement(*id).is_opaque && self.scop.statement(*id).reduction.is_none();
        let ([own], [row, ..]) = (&lesser.band[..], &greater.band[..]) else { return Ok(None) };
        if scope.limits.is_empty()
            || rank(lesser) != 1
            || rank(greater) == 1
            || !statements.iter().all(is_free)
            || !self.may_want_threads(&greater.statements, self.work(&greater.statements, scope), scope)
        {
            return Ok(None);
        }
        let dependences = among(self.scop, dependences, &statements)?;
        let joined = row.joined(own, 0)?;
        let is_related = Graph::new(self.scop, &dependences)?.links(&first.statements, &second.statements);
        let suits = is_related && joined.is_parallel(&dependences)?;
        Ok(suits.then(|| Group { statements, dependences, band: vec![joined], joint: Joint::Fused }))
    }

    fn fused(
        &self,
        first: &Group,
        second: &Group,
        dependences: &UnionMap,
        scope: &Scope,
    ) -> Result<Option<Group>> {
        let statements = first.with(second);
        let ours = self.footprints(&first.statements, scope);
        let theirs = self.footprints(&second.statements, scope);
        let shared: Vec<_> =
            ours.iter().filter_map(|(id, bytes)| Some((*id, bytes.min(*theirs.get(id)?)))).collect();
        let bytes: f64 = shared.iter().map(|(_, bytes)| bytes).sum();
        let work = |id: &StmtId| match self.product(*id, scope).filter(|product| product.slide().is_some()) {
            Some(product) => product.cycles() * self.shape(*id).instances(&self.parallelotope(*id, scope)),
            None => self.work(&[*id], scope),
        };
        let pays = bytes > self.options.machine.cache()
            && bytes / BANDWIDTH > LEAST_GAIN * statements.iter().map(work).sum::<f64>();
        let largest = shared.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((array, _)) = largest.filter(|_| pays || self.options.tile_size.is_some()) else {
            return Ok(None);
        };

        let dependences = among(self.scop, dependences, &statements)?;
        let ours = self.walks(first, *array, scope);
        let theirs = self.walks(second, *array, scope);
        let mut band = Vec::new();
        let mut late = Vec::new();
        'rows: for (row, walk) in &ours {
            let Some((other, _)) = theirs.iter().find(|(_, other)| other == walk) else { continue };
            for shift in 0..=LONGEST_SHIFT {
                let joined = row.joined(other, shift)?;
                if joined.respects(&dependences)? {
                    band.push(joined);
                    continue 'rows;
                }
            }
            late.push((*row, *other));
        }
        let mut group = Group { statements, dependences, band, joint: Joint::Fused };
        // A loop that threads can share is worth more than the traffic saved. It is also the only
        // kind that can be strip-mined to keep the reordering of the loops inside it.
        if has_parallel_row(&group)? {
            return Ok(Some(group));
        }
        // The few threads of a wavefront are enough for a matrix that memory delivers once in place of twice.
        let is_stream = |own: &Group| {
            own.joint == Joint::Given && own.statements.iter().all(|id| self.passes_once(*id, *array, scope))
        };
        let has_few_cores = self.options.machine.cores.is_none_or(|cores| cores <= STREAMING_CORES);
        if !(has_few_cores && is_stream(first) && is_stream(second)) {
            return Ok(None);
        }
        if let ([_], [(row, other)]) = (&group.band[..], &late[..])
            && let Some(joined) = self.one_after_the_other(row, other)?
            && joined.respects(&group.dependences)?
        {
            group.band.push(joined);
        }
        Ok((group.band.len() == 2).then_some(group))
    }

    /// Whether the statement has two loops, and reads a new element of `array` in each instance.
    fn passes_once(&self, id: StmtId, array: VarId, scope: &Scope) -> bool {
        let parallelotope = self.parallelotope(id, scope);
        let mut own =
            self.shape(id).references.iter().filter(|reference| reference.variable == array).peekable();
        self.rank(id, scope, &[]) == 2
            && own.peek().is_some()
            && own.all(|reference| !reference.writes && !reference.is_reused(&parallelotope))
    }

    /// `row` together with `other`, which starts where that ends.
    fn one_after_the_other(&self, row: &Row, other: &Row) -> Result<Option<Row>> {
        let bounds = |row: &Row| {
            let values = row.statements().try_fold(Set::empty(&Space::set(1)?)?, |all, id| {
                all.union(&self.scop.statement(id).domain.apply(&Map::from_pw_aff(row.function(id))?)?)
            })?;
            Bounds::of(&values, &self.scop.context)
        };
        let gap = bounds(other)?.first.sub(&bounds(row)?.last)?.coalesce()?;
        let Some(gap) = gap.only_piece()?.filter(|gap| gap.involves_locals() == Ok(false)) else {
            return Ok(None);
        };
        Ok(Some(Row::default().joined(&row.moved(&PwAff::from_aff(&gap)?)?, -1)?.joined(other, 0)?))
    }

    /// The rows of `group` that move through `array`, and the step that each takes in its subscripts.
    fn walks<'a>(&self, group: &'a Group, array: VarId, scope: &Scope) -> Vec<(&'a Row, Vec<f64>)> {
        let references = group.statements.iter().flat_map(|id| {
            let parallelotope = self.parallelotope(*id, scope);
            let references = self.shape(*id).references.iter();
            references
                .filter(|reference| reference.variable == array)
                .map(move |reference| (*id, reference, reference.footprint(&parallelotope)))
        });
        let Some((id, reference, _)) = references.max_by(|a, b| a.2.total_cmp(&b.2)) else {
            return Vec::new();
        };
        let slopes = scope.fixed(id).chain(group.band.iter().map(|row| row.slope(id)));
        let found = directions(self.shape(id).spans.len(), slopes).into_iter().skip(scope.fixed(id).count());
        let walks = group.band.iter().zip(found).filter_map(|(row, direction)| {
            let steps =
                reference.subscripts.iter().map(|slope| Some(along(slope.as_ref()?, direction.as_ref()?)));
            Some((row, steps.collect::<Option<Vec<_>>>()?))
        });
        walks.filter(|(_, steps)| !steps.iter().all(|step| is_zero(*step))).collect()
    }
}

/// Replaces pairs of `groups` by what `fused` makes of them. They are in a legal order, and so is the result.
pub fn pair_up(
    groups: Vec<Group>,
    graph: &Graph,
    fused: impl Fn(&Group, &Group) -> Result<Option<Group>>,
) -> Result<Vec<Group>> {
    let mut done: Vec<Group> = Vec::new();
    'groups: for group in groups {
        for at in (0..done.len()).rev().take(REACH) {
            // Of the groups between the two, those that follow from the first must stay behind it.
            let mut behind = Vec::new();
            for other in &done[at + 1..] {
                if graph.links(&done[at].statements, &other.statements)
                    || graph.links(&behind, &other.statements)
                {
                    behind.extend(&other.statements);
                }
            }
            if !graph.links(&behind, &group.statements)
                && let Some(fused) = fused(&done[at], &group)?
            {
                let (late, early): (Vec<_>, Vec<_>) =
                    done.drain(at..).skip(1).partition(|other| behind.contains(&other.statements[0]));
                done.extend(early.into_iter().chain([fused]).chain(late));
                continue 'groups;
            }
        }
        done.push(group);
    }
    Ok(done)
}

fn has_parallel_row(group: &Group) -> Result<bool> {
    for row in &group.band {
        if !row.carries(&group.dependences)? {
            return Ok(true);
        }
    }
    Ok(false)
}
