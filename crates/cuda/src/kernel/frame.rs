//! The coordinates of a kernel: which instances a launch, a block and a thread run.
//!
//! Each block runs tiles of the rows that threads share, and each thread some points of a tile. While code is
//! built, isl knows these coordinates as parameters, by the numbers below.

use scopc_codegen::{Atom, Condition, For, Int, Node, Relation, Span, cpp, open_condition, slot_name};
use scopc_isl::{Dim, Id, Map, PwAff, Result, Set, Space, Val};
use scopc_sched::{Instances, Row, Run, Tree};
use scopc_scop::Scop;

use super::shape::Shape;

/// The counters of the host's loops come first. A row's number is added to `ORIGIN`, `POINT`, `THREAD` and `OUTPUT`.
pub const ORIGIN: usize = 1000;
/// The first value in a chunk of a thread's loop.
pub const CHUNK: usize = 2000;
pub const POINT: usize = 3000;
/// The counter of that loop: `CHUNK + WITHIN`.
pub const STEP: usize = 4000;
pub const THREAD: usize = 5000;
/// The thread's number in its block.
pub const FLAT: usize = 6000;
/// Counts the points of one thread.
pub const OUTPUT: usize = 7000;
pub const WITHIN: usize = 8000;
/// Counts the elements that one thread copies, whose subscripts are from `SUBSCRIPT` on.
pub const ROUND: usize = 9000;
pub const SUBSCRIPT: usize = 10_000;
/// The loops inside one point start at this depth.
pub const INNER: usize = 11_000;

/// Neighbouring threads start at 0 if their first point is below this, which aligns their accesses.
const ALIGNMENT: i128 = 16;

pub fn counter(number: usize) -> Int {
    Atom::Counter(number).into()
}

pub fn count_up(depth: usize, stem: &str, last: Int, body: Vec<Node>) -> Vec<Node> {
    match last.as_constant() {
        Some(0) => Node::substituted(&body, &|atom| (*atom == Atom::Counter(depth)).then(Int::default)),
        _ => vec![Node::For(For {
            depth,
            stem: stem.into(),
            first: 0.into(),
            last,
            step: 1,
            run: Run::InOrder,
            body,
        })],
    }
}

/// The instances of `tree` in one iteration of the host's loops, which are `around` it.
pub fn iteration(scop: &Scop, around: &[&Row], tree: &Tree) -> Result<Instances> {
    let all = Instances::all(scop, &tree.statements())?;
    around.iter().enumerate().try_fold(all, |all, (number, row)| all.within(row, &slot_name(number), 1))
}

pub fn hull(set: &Set) -> Result<Set> {
    set.remove_divs()?.unshifted_hull()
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
pub fn inside(inner: usize, outer: usize, count: i64) -> Result<Set> {
    let unit = Space::unit()?;
    let offset =
        PwAff::parameter(&unit, &slot_name(inner))?.sub(&PwAff::parameter(&unit, &slot_name(outer))?)?;
    offset.nonneg_set()?.intersect(&offset.lt_set(&PwAff::constant(&unit, count)?)?)
}

/// `set` with its dimensions as the coordinates from `first` on.
pub fn as_coordinates(set: &Set, first: usize) -> Result<Set> {
    let (mut set, dims) = (set.clone(), set.dim(Dim::Set)?);
    for at in 0..dims {
        set = set.set_dim_id(Dim::Set, at, &Id::new(&slot_name(first + at))?)?;
    }
    set.move_dims(Dim::Param, 0, Dim::Set, 0, dims)?.params()
}

/// A part of `context` in which `all` lies within `good` whatever the `free` coordinates, unless it is empty or
/// hard to test for.
pub fn throughout(
    context: &Set,
    all: &Set,
    good: &Set,
    free: impl IntoIterator<Item = usize>,
) -> Result<Option<Set>> {
    let mut gaps = all.subtract(good)?;
    for coordinate in free {
        gaps = gaps.project_out_param(&Id::new(&slot_name(coordinate))?)?;
    }
    let whole = context.subtract(&gaps.remove_divs()?.coalesce()?)?.coalesce()?;
    Ok((!whole.is_empty()? && whole.n_basic_set()? <= 2).then_some(whole))
}

pub fn span(scop: &Scop, values: &Set, context: &Set) -> Result<Span> {
    let Span { first, last, known } = Span::of(scop, values, context)?;
    Ok(Span { first: settled(&first), last: settled(&last), known })
}

/// `int` with the counters of the host, the tile and the chunk for their coordinates.
pub fn settled(int: &Int) -> Int {
    int.substituted(&|atom| match atom {
        Atom::Slot(number @ ..=CHUNK) => Some(counter(*number)),
        _ => None,
    })
}

pub struct Frame<'a> {
    pub scop: &'a Scop,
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

impl<'a> Frame<'a> {
    pub fn new(scop: &'a Scop, around: &'a [&'a Row], body: &'a Tree, shape: Shape) -> Result<Frame<'a>> {
        let (rows, inner) = body.grid();
        let launch = iteration(scop, around, body)?;
        let (mut context, mut tests) = (hull(&scop.context)?, Vec::new());
        let mut test = |context: &Set, instances: &Instances| {
            let holds = occupied(scop, instances)?;
            tests.push(open_condition(&scop.region, &holds, context)?);
            context.intersect(&holds)
        };
        context = test(&context, &launch)?;
        let (mut tile, mut point, mut spans) = (launch.clone(), launch.clone(), Vec::new());
        let (mut origins, mut offsets) = (context.clone(), context.clone());
        for (at, row) in rows.iter().enumerate() {
            let values = launch.values(scop, row)?;
            let mut span = span(scop, &values, &context)?;
            if at + 1 == rows.len() && matches!(span.first.as_constant(), Some(1..ALIGNMENT)) {
                let below = values.apply(&Map::lex_le(&values.space()?)?.reverse()?)?;
                span = self::span(scop, &below.lower_bound_val(Dim::Set, 0, &Val::int(0)?)?, &context)?;
            }
            origins = origins.intersect(&as_coordinates(&span.known, ORIGIN + at)?)?;
            offsets = offsets.intersect(&inside(POINT + at, ORIGIN + at, shape.tile[at])?)?;
            tile = tile.within(row, &slot_name(ORIGIN + at), shape.tile[at])?;
            point = point.within(row, &slot_name(POINT + at), 1)?;
            spans.push(span);
        }
        context = test(&origins, &tile)?;
        let [launch_test, tile_test] = [0, 1].map(|at| {
            tests[at].substituted(&|atom| {
                if let Atom::Slot(number) = atom { Some(counter(*number)) } else { None }
            })
        });
        let stems =
            rows.iter().map(|row| cpp::safe(&scopc_codegen::counter_stem(scop, row, inner))).collect();
        let point_context = context.intersect(&offsets)?;
        Ok(Frame {
            scop,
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
        let (block, outputs) = (i128::from(self.shape.block[at]), i128::from(self.shape.outputs(at)));
        let (thread, output) =
            (counter(THREAD + at) * i128::from(block > 1), counter(OUTPUT + at) * i128::from(outputs > 1));
        if at + 1 == self.rows.len() { thread + output * block } else { thread * outputs + output }
    }

    /// `nodes` with counters for all coordinates but subscripts.
    pub fn resolved(&self, nodes: &[Node]) -> Vec<Node> {
        Node::substituted(nodes, &|atom| self.coordinate(atom))
    }

    pub fn coordinate(&self, atom: &Atom) -> Option<Int> {
        match *atom {
            Atom::Slot(number @ ..=CHUNK) => Some(counter(number)),
            Atom::Slot(STEP) => Some(counter(CHUNK) + counter(WITHIN)),
            Atom::Slot(number @ ..STEP) => {
                Some(counter(ORIGIN + number - POINT) + self.offset(number - POINT))
            }
            _ => None,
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
                OUTPUT + at,
                &format!("{}_own", self.stems[at]),
                i128::from(self.shape.outputs(at) - 1).into(),
                body,
            )
        })
    }

    /// The last value of each counter that counts from 0, but for `WITHIN` and `ROUND`.
    pub fn small_counters(&self) -> Vec<(usize, i128)> {
        let each = |at| [(THREAD + at, self.shape.block[at]), (OUTPUT + at, self.shape.outputs(at))];
        let counts = (0..self.rows.len()).flat_map(each).chain([(FLAT, self.shape.threads())]);
        counts.map(|(number, count)| (number, i128::from(count - 1))).collect()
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
