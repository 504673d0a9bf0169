//! Builds the loop tree of a schedule with isl's AST builder.
//!
//! The builder is run separately outside and inside each tile. Outside, the tile is one statement
//! whose iterators are the counters around it. Inside, those counters are parameters. That keeps the
//! loops over tiles convex and the builder's problems small, and it lets a full tile have its own code.

mod diamond;
mod edges;
mod fold;
mod load;
mod numbering;
mod relay;
mod share;
mod shear;
mod strip;
mod tile;
mod unroll;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use edges::Edges;
pub use load::Load;
pub use relay::SEAT_BYTES;
use scopc_frontend::{Access, Region};
use scopc_isl::{Id, LoopType, Map, MultiUnionPwAff, PwAff, Schedule, Set, Space, UnionPwAff, UnionSet, ast};
use scopc_sched::product::Product;
use scopc_sched::{Checked, Instances, Leaf, Loop, Row, Run, Step, Store, Tree, promote};
use scopc_scop::{Error, Result, Scop, StmtId};
pub use strip::{Strip, StripCode, StripCopy};

use crate::convert::Converter;
use crate::{
    Atom, Condition, CounterId, Element, For, Ids, Instance, Int, Node, TempId, Value, body, open_condition,
    range,
};

/// A bound on parameters from which it is taken for the range of a type.
const LARGE: i64 = 1 << 24;

/// The instances of a product in one tile.
pub struct TileOf<'a> {
    pub product: &'a Product,
    /// In both, parameters stand for the counters around the tile.
    pub instances: &'a Set,
    pub context: &'a Set,
    /// Gives plain loops for the same instances.
    pub plain: &'a dyn Fn() -> Result<Vec<Node>>,
}

/// What a back end asks for beyond the plain loops.
#[derive(Clone, Copy)]
pub struct Tuning<'a> {
    /// Gives the code for a product's tile, if it has better than plain loops.
    pub products: &'a dyn Fn(TileOf) -> Result<Option<Vec<Node>>>,
    /// Gives the code for a tile of independent solves.
    pub strips: &'a dyn Fn(Strip) -> Option<StripCode>,
    /// Gives a pointer to at least so many bytes that each thread has for the copies of one tile.
    pub scratch: &'a dyn Fn(i128) -> TempId,
    /// Absent if loops with threads stay as they are scheduled.
    pub team: Option<&'a Crew>,
    /// It gets what the code takes for granted of the sizes. The original has to run where one fails.
    pub needs: &'a RefCell<Vec<Condition>>,
    /// Whether short code matters more than a version for full tiles.
    pub is_lean: bool,
}

/// The threads that the code has, and the functions that it has come to need for them.
pub struct Crew {
    /// Their number.
    pub size: TempId,
    /// A pointer to [`SEAT_BYTES`] for each thread, which follow each other in memory.
    pub seat: TempId,
    /// Whether the code chooses the shares of a nest.
    pub weighs_sizes: bool,
    pub has_cuts: Cell<bool>,
    pub has_relay: Cell<bool>,
}

/// The loops of `tree`, which is the schedule or a part of its outermost sequence.
pub fn lower(checked: &Checked, tree: &Tree, ids: &Ids, tuning: Option<Tuning>) -> Result<Vec<Node>> {
    let scop = checked.scop();
    let dependences = scop.dependences.all()?;
    let statements = tree.statements().into_iter().map(|id| {
        let statement = scop.statement(id);
        let body = body::template(&scop.region, &statement.body, body::DIRECT)?;
        Ok((id, (body, promote::conflicts(statement, &dependences)?)))
    });
    let statements = statements.collect::<Result<_>>()?;
    let mut lowering = Lowering { stores: checked.stores(), statements, tuning, ..Lowering::new(scop, ids) };
    lowering.count_loops(tree, 0);
    let mut place = Place::whole(scop)?;
    if let Some(tuning) = tuning {
        let Edges { statements, sizes } = Edges::of(scop, tree)?;
        let needs = open_condition(&scop.region, &sizes, &place.context)?;
        tuning.needs.borrow_mut().extend((needs != Condition::Always(true)).then_some(needs));
        for id in &statements {
            place.domains.insert(*id, place.domains[id].intersect_params(&sizes)?);
        }
        (lowering.with_edges, place.context) = (statements, place.context.intersect(&sizes)?);
    }
    let mut nodes = lowering.nodes(tree, &place)?;
    fold::finish(scop, checked.stores(), &mut nodes)?;
    range::check(&scop.region, &nodes, &[])?;
    Ok(nodes)
}

/// Gives the code that stands for the inside of a tile, from the counters of the loops around it.
pub type Call<'a> = &'a dyn Fn(&Tree, Vec<Int>) -> Vec<Node>;

/// As [`lower`], down to the outermost tiles. The loops may visit some that are empty.
pub fn lower_outline(scop: &Scop, tree: &Tree, ids: &Ids, call: Call) -> Result<Vec<Node>> {
    let nodes =
        Lowering { call: Some(call), ..Lowering::new(scop, ids) }.nodes(tree, &Place::whole(scop)?)?;
    range::check(&scop.region, &nodes, &[])?;
    Ok(nodes)
}

/// The loops of `tree` for some `instances`. The counters that those have as parameters are left to the caller, as are
/// the stores and the [ranges](crate::check_ranges).
pub fn lower_within(
    scop: &Scop,
    tree: &Tree,
    ids: &Ids,
    instances: &Instances,
    context: &Set,
    redirect: &dyn Fn(StmtId, &Access, Element) -> Value,
) -> Result<Vec<Node>> {
    let mut lowering = Lowering::new(scop, ids);
    let mut domains = HashMap::new();
    for id in tree.statements() {
        let own = &|access: &Access, element| redirect(id, access, element);
        lowering.statements.insert(id, (body::template(&scop.region, &scop.statement(id).body, own)?, None));
        domains.insert(id, instances.of(scop, id)?);
    }
    lowering.nodes(
        tree,
        &Place { outer: Vec::new(), is_shared: false, line: None, domains, context: context.clone() },
    )
}

/// The name of the innermost source counter that `row` moves, in the deepest statement of `body`.
pub fn counter_stem(scop: &Scop, row: &Row, body: &Tree) -> String {
    let deepest = body.statements().into_iter().max_by_key(|id| row.slope(*id).len());
    let moved = |id| Some(&scop.statement(id).iterators[row.source_loop(id)?]);
    deepest.and_then(moved).map_or("c".into(), String::clone)
}

struct Lowering<'a> {
    scop: &'a Scop,
    ids: &'a Ids,
    stores: &'a [Store],
    /// Each statement's body, and its [`promote::conflicts`].
    statements: HashMap<StmtId, (Node, Option<Map>)>,
    /// For each statement, the number of loops around its innermost tile.
    outside_tiles: HashMap<StmtId, usize>,
    /// As [`Edges::statements`].
    with_edges: Vec<StmtId>,
    call: Option<Call<'a>>,
    tuning: Option<Tuning<'a>>,
}

/// A loop of the schedule, with the counter that it gets.
#[derive(Clone, Copy)]
struct Level<'a> {
    inner: &'a Loop,
    counter: CounterId,
}

/// The tiles of a wavefront that one thread runs in a row.
#[derive(Clone)]
struct Line {
    /// The loops that tell it from other lines.
    axes: Vec<tile::Axis>,
    /// Present if each step of its first loop has to wait.
    seat: Option<TempId>,
}

/// Where one run of the builder starts.
#[derive(Clone)]
struct Place {
    /// The counters of the loops around it, which are parameters here. That of a wavefront follows from the others.
    outer: Vec<CounterId>,
    /// Whether it is inside one thread's share of a nest.
    is_shared: bool,
    /// Present if it is a line of a wavefront.
    line: Option<Line>,
    /// The instances that run here.
    domains: HashMap<StmtId, Set>,
    context: Set,
}

impl Place {
    fn whole(scop: &Scop) -> Result<Place> {
        let domains = scop.statement_ids().map(|id| (id, scop.statement(id).domain.clone())).collect();
        // The ranges of the parameters' types simplify no loop, and isl is slow with their large numbers.
        let hull = scop.context.simple_hull()?;
        let mut context = Set::universe(&Space::unit()?)?;
        for function in hull.inequalities()?.concat() {
            if function.constant()?.to_i64()?.is_some_and(|constant| constant < LARGE) {
                context =
                    context.intersect(&PwAff::from_aff(&function)?.drop_unused_params()?.nonneg_set()?)?;
            }
        }
        // Its divisions say what the inequalities do not.
        let context = if hull.remove_divs()?.is_subset(&hull)? && !hull.is_empty()? { context } else { hull };
        Ok(Place { outer: Vec::new(), is_shared: false, line: None, domains, context })
    }

    /// Those of `tree` that run here.
    fn instances(&self, tree: &Tree) -> Result<UnionSet> {
        Ok(tree.statements().iter().try_fold(UnionSet::empty()?, |all, id| all.add_set(&self.domains[id]))?)
    }
}

/// What the builder takes for one statement.
struct Unit {
    domain: Set,
    /// Absent for a tile.
    statement: Option<StmtId>,
    /// What stands for each of its iterators in `code`.
    iterators: Vec<Atom>,
    code: Vec<Node>,
}

/// The input of one run of the builder. Units and marks are named by their positions.
#[derive(Default)]
struct Input<'a> {
    units: Vec<Unit>,
    /// Each loop, with its depth in this run and the stem of its counter's name.
    loops: Vec<(Level<'a>, usize, String)>,
}

impl<'a> Lowering<'a> {
    fn new(scop: &'a Scop, ids: &'a Ids) -> Lowering<'a> {
        Lowering {
            scop,
            ids,
            stores: &[],
            statements: HashMap::new(),
            outside_tiles: HashMap::new(),
            with_edges: Vec::new(),
            call: None,
            tuning: None,
        }
    }

    fn count_loops(&mut self, tree: &Tree, around: usize) {
        match tree {
            Tree::Leaf(_) => {}
            Tree::Sequence(parts) => parts.iter().for_each(|part| self.count_loops(part, around)),
            Tree::Loop(inner) => self.count_loops(&inner.body, around + 1),
            Tree::Tile(body) => {
                self.outside_tiles.extend(body.statements().into_iter().map(|id| (id, around)));
                self.count_loops(body, around);
            }
        }
    }

    fn nodes(&self, tree: &Tree, place: &Place) -> Result<Vec<Node>> {
        let mut input = Input::default();
        let Some(schedule) = self.schedule(tree, place, &[], &mut input)? else { return Ok(Vec::new()) };
        let mut units = HashMap::new();
        for unit in &input.units {
            units.insert(unit.domain.tuple_name()?.unwrap_or_default(), unit);
        }
        let output =
            Output { region: &self.scop.region, units, loops: &input.loops, is_shared: place.is_shared };
        output.nodes(&ast::loops(&schedule, &place.context)?, &[], None)
    }

    /// The isl schedule for `tree`, which is inside `around`, unless it runs nothing here.
    fn schedule<'t>(
        &self,
        tree: &'t Tree,
        place: &Place,
        around: &[Level],
        input: &mut Input<'t>,
    ) -> Result<Option<Schedule>> {
        let unit = match tree {
            Tree::Leaf(leaf) => self.statement(leaf, place, around)?,
            Tree::Tile(body) => self.tile(body, place, around, input.units.len())?,
            Tree::Sequence(parts) => {
                let mut all: Option<Schedule> = None;
                for part in parts {
                    if let Some(next) = self.schedule(part, place, around, input)? {
                        all = Some(all.map_or(Ok(next.clone()), |all| all.sequence(&next))?);
                    }
                }
                return Ok(all);
            }
            Tree::Loop(inner) => match self.shares(tree, place, around, input.units.len())? {
                None => match self.relay(tree, place, around, input.units.len())? {
                    None => return self.band(inner, place, around, input),
                    unit => unit,
                },
                unit => unit,
            },
        };
        let Some(unit) = unit else { return Ok(None) };
        let schedule = Schedule::from_domain(&UnionSet::from_set(&unit.domain)?)?;
        input.units.push(unit);
        Ok(Some(schedule))
    }

    fn band<'t>(
        &self,
        inner: &'t Loop,
        place: &Place,
        around: &[Level],
        input: &mut Input<'t>,
    ) -> Result<Option<Schedule>> {
        let first = input.units.len();
        let level = Level { inner, counter: self.ids.counter() };
        let Some(body) = self.schedule(&inner.body, place, &[around, &[level]].concat(), input)? else {
            return Ok(None);
        };
        let counters = input.units[first..].iter().map(|unit| {
            let iterator = |ahead| PwAff::variable(&unit.domain.space()?, tile::axes(around).len() + ahead);
            match (unit.statement, &inner.step) {
                (Some(id), _) => inner.counter_of(id),
                (None, Step::Wavefront) => iterator(0)?.add(&iterator(1)?),
                (None, _) => iterator(0),
            }
        });
        let band = MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(
            &counters.collect::<scopc_isl::Result<Vec<_>>>()?,
        )?)?;
        let mark = Id::new(&input.loops.len().to_string())?;
        input.loops.push((level, around.len(), self.stem(inner)));
        // The steps of a tile with edges stay one loop.
        let is_whole = matches!(inner.body, Tree::Sequence(_))
            && around.is_empty()
            && inner.body.statements().iter().all(|id| self.with_edges.contains(id));
        body.insert_partial_schedule(&band)?
            .root()?
            .child(0)?
            .band_set_loop_type(0, if is_whole { LoopType::Atomic } else { LoopType::Default })?
            .insert_mark(&mark)?
            .schedule()
            .map(Some)
            .map_err(Error::from)
    }

    fn stem(&self, inner: &Loop) -> String {
        match &inner.step {
            Step::Point(row) => counter_stem(self.scop, row, &inner.body),
            Step::Tile(row, _) => counter_stem(self.scop, row, &inner.body) + "_tile",
            Step::Wavefront => "wave".into(),
        }
    }

    fn statement(&self, leaf: &Leaf, place: &Place, around: &[Level]) -> Result<Option<Unit>> {
        let id = leaf.statement;
        let domain = &place.domains[&leaf.statement];
        if domain.intersect_params(&place.context)?.is_empty()? {
            return Ok(None);
        }
        let (body, conflicts) = &self.statements[&id];
        let mut unaliased_in = Vec::new();
        if let Some(conflicts) = conflicts {
            let mut tied = conflicts
                .intersect_domain(domain)?
                .intersect_range(domain)?
                .intersect_params(&place.context)?;
            let mut levels = around.iter();
            while !tied.is_empty()?
                && let Some(level) = levels.next()
            {
                let counter = Map::from_pw_aff(&level.inner.counter_of(id)?)?;
                tied = tied.intersect(&counter.apply_range(&counter.reverse()?)?)?;
            }
            unaliased_in.extend(levels.map(|level| level.counter));
        }
        let jam = around.iter().rev().skip(1).zip(&leaf.jam).filter(|(_, factor)| **factor > 1);
        let statement = self.scop.statement(id);
        let instance = Instance {
            statement: id,
            is_opaque: statement.is_opaque && !self.scop.is_independent(id),
            body: vec![body.clone()],
            jam: jam.map(|(level, factor)| (level.counter, (*factor).into())).collect(),
            unaliased_in,
        };
        Ok(Some(Unit {
            domain: domain.clone(),
            statement: Some(id),
            iterators: (0..domain.dim(scopc_isl::Dim::Set)?).map(Atom::Iterator).collect(),
            code: vec![Node::Instance(instance)],
        }))
    }
}

/// Converts what the builder returns.
struct Output<'a> {
    region: &'a Region,
    units: HashMap<String, &'a Unit>,
    loops: &'a [(Level<'a>, usize, String)],
    is_shared: bool,
}

impl Output<'_> {
    /// `counters` has those of all loops whose marks are above `node`, also where the builder has left out the loop
    /// itself. `mark` is the position of the nearest, unless its loop is above `node` too.
    fn nodes(&self, node: &ast::Node, counters: &[CounterId], mark: Option<usize>) -> Result<Vec<Node>> {
        let converter = Converter { region: self.region, counters };
        let below = |node| self.nodes(node, counters, mark);
        let lost = || Error::Intractable("isl's AST builder lost track of a loop".into());
        Ok(match node {
            ast::Node::Mark(name, body) => {
                let at: usize = name.parse().map_err(|_| lost())?;
                let (level, ..) = &self.loops[at];
                self.nodes(body, &[counters, &[level.counter]].concat(), Some(at))?
            }
            ast::Node::Block(parts) => parts.iter().map(below).collect::<Result<Vec<_>>>()?.concat(),
            ast::Node::If { condition, then, otherwise } => {
                let otherwise = otherwise.as_deref().map(below).transpose()?.unwrap_or_default();
                Node::guarded(converter.condition(condition)?, below(then)?, otherwise)
            }
            ast::Node::For { depth, init, condition, step, body } => {
                let own = mark.map(|at| &self.loops[at]).filter(|(_, own, _)| own == depth);
                let (Level { inner, counter }, _, stem) = own.ok_or_else(lost)?;
                let first = converter.int(init)?;
                let last = converter.last(*depth, condition)?;
                let body = self.nodes(body, counters, None)?;
                if first == last {
                    return Ok(Node::at(&body, *counter, &first));
                }
                let step = converter.int(step)?.as_constant().ok_or_else(lost)?;
                let run = if self.is_shared && inner.run.has_threads() { Run::InOrder } else { inner.run };
                let own = For { step, run, ..For::new(*counter, stem, first, last, body) };
                if inner.copies > 1 {
                    unroll::unrolled(own, inner.copies.into())
                } else {
                    vec![Node::For(own)]
                }
            }
            ast::Node::Instance { statement, iterators } => {
                let unit = self.units.get(statement).ok_or_else(lost)?;
                let values =
                    iterators.iter().map(|value| converter.int(value)).collect::<Result<Vec<_>>>()?;
                Node::substituted(&unit.code, &|atom| {
                    unit.iterators.iter().position(|iterator| iterator == atom).map(|at| values[at].clone())
                })
            }
        })
    }
}
