//! The coordinates of a kernel: which instances a launch, a block and a thread run.
//!
//! Each block runs tiles of the rows that threads share, and each thread some points of a tile. While code is
//! built, isl knows these coordinates as parameters.

use scopc_codegen::{Atom, Condition, CounterId, For, Ids, Int, Node, Relation, Span, cpp, open_condition};
use scopc_isl::{Dim, Id, Map, PwAff, Set, Space, Val};
use scopc_sched::{Instances, Row, Tree};
use scopc_scop::{Result, Scop};

use super::shape::Shape;

/// The counters of one kernel. Where there are several of a kind, each is for one of the rows that threads share.
#[derive(Clone)]
pub struct Coordinates {
    /// One for each of the host's loops.
    pub host: Vec<CounterId>,
    /// The first value in a tile.
    pub origin: Vec<CounterId>,
    /// The first value in a chunk of a thread's loop.
    pub chunk: CounterId,
    /// This and `step` only stand for sums of the others: see [`Mapping::coordinate`].
    pub point: Vec<CounterId>,
    /// The counter of that loop.
    pub step: CounterId,
    pub thread: Vec<CounterId>,
    /// The thread's number in its block.
    pub flat: CounterId,
    /// Counts the points of one thread.
    pub output: Vec<CounterId>,
    /// Counts within a chunk.
    pub within: CounterId,
    /// Counts the elements that one thread copies, and there is one for each subscript of those.
    pub round: CounterId,
    pub subscript: Vec<CounterId>,
}

impl Coordinates {
    pub fn new(ids: &Ids, scop: &Scop, host_loops: usize, rows: usize) -> Coordinates {
        Coordinates {
            host: ids.counters(host_loops),
            origin: ids.counters(rows),
            chunk: ids.counter(),
            point: ids.counters(rows),
            step: ids.counter(),
            thread: ids.counters(rows),
            flat: ids.counter(),
            output: ids.counters(rows),
            within: ids.counter(),
            round: ids.counter(),
            subscript: ids
                .counters(scop.region.variables.iter().map(|variable| variable.rank).max().unwrap_or(0)),
        }
    }
}

/// Neighbouring threads start at 0 if their first point is below this, which aligns their accesses.
const ALIGNMENT: i128 = 16;

pub fn count_up(counter: CounterId, stem: &str, last: Int, body: Vec<Node>) -> Vec<Node> {
    match last.as_constant() {
        Some(0) => Node::at(&body, counter, &last),
        _ => vec![Node::For(For::new(counter, stem, 0.into(), last, body))],
    }
}

/// The instances of `tree` in one iteration of the host's loops, which are `around` it and have these `counters`.
pub fn iteration(scop: &Scop, around: &[&Row], counters: &[CounterId], tree: &Tree) -> Result<Instances> {
    let all = Instances::all(scop, &tree.statements())?;
    Ok(around
        .iter()
        .zip(counters)
        .try_fold(all, |all, (row, counter)| all.within(row, &counter.parameter_name(), 1))?)
}

pub fn hull(set: &Set) -> Result<Set> {
    Ok(set.remove_divs()?.unshifted_hull()?)
}

/// The parameters at which some of `instances` exist, and perhaps more.
pub fn occupied(scop: &Scop, instances: &Instances) -> Result<Set> {
    let mut all = Set::empty(&Space::unit()?)?;
    for id in instances.statements() {
        all = all.union(&instances.of(scop, id)?.params()?.remove_divs()?)?;
    }
    hull(&all.coalesce()?)
}

/// Where the coordinate `inner` is one of `count` values from `outer` on.
pub fn inside(inner: CounterId, outer: CounterId, count: i64) -> Result<Set> {
    let unit = Space::unit()?;
    let offset = inner.parameter(&unit)?.sub(&outer.parameter(&unit)?)?;
    Ok(offset.nonneg_set()?.intersect(&offset.lt_set(&PwAff::constant(&unit, count)?)?)?)
}

/// `set` with its dimensions as the first of these `coordinates`.
pub fn as_coordinates(set: &Set, coordinates: &[CounterId]) -> Result<Set> {
    let (mut set, dims) = (set.clone(), set.dim(Dim::Set)?);
    for (at, coordinate) in coordinates[..dims].iter().enumerate() {
        set = set.set_dim_id(Dim::Set, at, &Id::new(&coordinate.parameter_name())?)?;
    }
    Ok(set.move_dims(Dim::Param, 0, Dim::Set, 0, dims)?.params()?)
}

/// A part of `context` in which `all` lies within `good` whatever the `free` coordinates, unless it is empty or
/// hard to test for.
pub fn throughout(
    context: &Set,
    all: &Set,
    good: &Set,
    free: impl IntoIterator<Item = CounterId>,
) -> Result<Option<Set>> {
    let mut gaps = all.subtract(good)?;
    for coordinate in free {
        gaps = gaps.project_out_param(&Id::new(&coordinate.parameter_name())?)?;
    }
    let whole = context.subtract(&gaps.remove_divs()?.coalesce()?)?.coalesce()?;
    Ok((!whole.is_empty()? && whole.n_basic_set()? <= 2).then_some(whole))
}

pub struct Mapping<'a> {
    pub scop: &'a Scop,
    pub ids: &'a Ids,
    pub at: Coordinates,
    /// Those of the host's loops, and those that threads share.
    pub around: &'a [&'a Row],
    pub rows: Vec<&'a Row>,
    /// What to name the latter's counters after.
    pub stems: Vec<String>,
    pub spans: Vec<Span>,
    pub shape: Shape,
    pub launch: Instances,
    pub tile: Instances,
    pub point: Instances,
    /// What the host tests before a launch, and a block before a tile.
    pub launch_test: Condition,
    pub tile_test: Condition,
    /// What is known inside a tile, and at one of its points.
    pub context: Set,
    pub point_context: Set,
}

impl<'a> Mapping<'a> {
    pub fn new(
        scop: &'a Scop,
        ids: &'a Ids,
        around: &'a [&'a Row],
        body: &'a Tree,
        shape: Shape,
    ) -> Result<Mapping<'a>> {
        let (rows, inner) = body.grid();
        let coordinates = Coordinates::new(ids, scop, around.len(), rows.len());
        let launch = iteration(scop, around, &coordinates.host, body)?;
        let mut context = hull(&scop.context)?;
        let mut tests = Vec::new();
        let mut test = |context: &Set, instances: &Instances| {
            let holds = occupied(scop, instances)?;
            tests.push(open_condition(&scop.region, &holds, context)?);
            Ok::<_, scopc_scop::Error>(context.intersect(&holds)?)
        };
        context = test(&context, &launch)?;
        let mut tile = launch.clone();
        let mut point = launch.clone();
        let mut spans = Vec::new();
        let mut origins = context.clone();
        let mut offsets = context.clone();
        for (at, row) in rows.iter().enumerate() {
            let values = launch.values(scop, row)?;
            let mut span = Span::of(scop, &values, &context)?;
            if at + 1 == rows.len() && matches!(span.first.as_constant(), Some(1..ALIGNMENT)) {
                let below = values.apply(&Map::lex_le(&values.space()?)?.reverse()?)?;
                span = Span::of(scop, &below.lower_bound_val(Dim::Set, 0, &Val::int(0)?)?, &context)?;
            }
            let [origin, own] = [coordinates.origin[at], coordinates.point[at]];
            origins = origins.intersect(&as_coordinates(&span.known, &[origin])?)?;
            offsets = offsets.intersect(&inside(own, origin, shape.tile[at])?)?;
            tile = tile.within(row, &origin.parameter_name(), shape.tile[at])?;
            point = point.within(row, &own.parameter_name(), 1)?;
            spans.push(span);
        }
        context = test(&origins, &tile)?;
        let [launch_test, tile_test] = [0, 1].map(|at| tests[at].clone());
        let stems =
            rows.iter().map(|row| cpp::safe(&scopc_codegen::counter_stem(scop, row, inner))).collect();
        let point_context = context.intersect(&offsets)?;
        Ok(Mapping {
            scop,
            ids,
            at: coordinates,
            around,
            rows,
            stems,
            spans,
            shape,
            launch,
            tile,
            point,
            launch_test,
            tile_test,
            context,
            point_context,
        })
    }

    /// How far from the tile's origin a point is. Along the last row, neighbouring threads have neighbouring
    /// points. Along the others one thread has, so that they can share what they read.
    fn offset(&self, at: usize) -> Int {
        let block = i128::from(self.shape.block[at]);
        let outputs = i128::from(self.shape.outputs(at));
        let thread = self.at.thread[at].int() * i128::from(block > 1);
        let output = self.at.output[at].int() * i128::from(outputs > 1);
        if at + 1 == self.rows.len() { thread + output * block } else { thread * outputs + output }
    }

    /// `nodes` with the sums that points and steps stand for.
    pub fn resolved(&self, nodes: &[Node]) -> Vec<Node> {
        Node::substituted(nodes, &|atom| self.coordinate(atom))
    }

    pub fn coordinate(&self, atom: &Atom) -> Option<Int> {
        let Coordinates { origin, chunk, point, step, within, .. } = &self.at;
        match point.iter().position(|counter| *atom == Atom::Counter(*counter)) {
            Some(row) => Some(origin[row].int() + self.offset(row)),
            None => (*atom == Atom::Counter(*step)).then(|| chunk.int() + within.int()),
        }
    }

    /// The test that a point lies in its tile, along the rows that have several outputs or along the others.
    fn fits(&self, has_outputs: bool) -> Condition {
        let shape = &self.shape;
        (0..self.rows.len())
            .filter(|at| {
                (shape.outputs(*at) > 1) == has_outputs
                    && shape.block[*at] * shape.outputs(*at) > shape.tile[*at]
            })
            .map(|at| Condition::compare(self.offset(at), Relation::Less, i128::from(shape.tile[at]).into()))
            .fold(Condition::Always(true), Condition::and)
    }

    /// `body` on the threads that have points.
    pub fn if_active(&self, body: Vec<Node>) -> Vec<Node> {
        if body.is_empty() { body } else { Node::guarded(self.fits(false), body, Vec::new()) }
    }

    /// `body` for each point of an active thread.
    pub fn each_output(&self, body: &[Node]) -> Vec<Node> {
        if body.is_empty() {
            return Vec::new();
        }
        let body = Node::guarded(self.fits(true), self.resolved(body), Vec::new());
        (0..self.rows.len()).rfold(body, |body, at| {
            count_up(
                self.at.output[at],
                &format!("{}_own", self.stems[at]),
                i128::from(self.shape.outputs(at) - 1).into(),
                body,
            )
        })
    }

    /// The last value of each counter that counts from 0, but for those within a chunk and of a copy.
    pub fn small_counters(&self) -> Vec<(CounterId, i128)> {
        let each = |at: usize| {
            [(self.at.thread[at], self.shape.block[at]), (self.at.output[at], self.shape.outputs(at))]
        };
        let counts = (0..self.rows.len()).flat_map(each).chain([(self.at.flat, self.shape.threads())]);
        counts.map(|(counter, count)| (counter, i128::from(count - 1))).collect()
    }

    /// For each row that threads share, how far each subscript of `access` moves in a step.
    pub fn steps(
        &self,
        statement: scopc_scop::StmtId,
        access: &scopc_frontend::Access,
    ) -> Result<Vec<Option<Vec<f64>>>> {
        Ok(scopc_sched::steps(statement, access, &[self.around, &self.rows].concat())?
            .split_off(self.around.len()))
    }
}
