//! Builds the loop tree of a schedule with isl's AST builder.
//!
//! The builder is run separately outside and inside each tile. Outside, the tile is one statement
//! whose iterators are the counters around it. Inside, those counters are parameters. That keeps the
//! loops over tiles convex and the builder's problems small, and it lets a full tile have its own code.

mod fold;
mod load;
mod share;
mod tile;

use std::collections::HashMap;

use scopc_frontend::Access;
use scopc_isl::{
    Error, Id, Map, MultiUnionPwAff, PwAff, Result, Schedule, Set, Space, UnionMap, UnionPwAff, UnionSet, ast,
};
use scopc_sched::product::Product;
use scopc_sched::{Checked, Instances, Leaf, Loop, Row, Run, Step, Store, Tree};
use scopc_scop::{Scop, StmtId};

use crate::convert::Converter;
use crate::{Atom, Element, For, Instance, Int, Node, body, conflict, range};
pub use load::Load;
pub use share::TEAM;

/// A bound on parameters from which it is taken for the range of a type.
const LARGE: i64 = 1 << 24;

/// The instances of a product in one tile.
pub struct TileOf<'a> {
    pub product: &'a Product,
    /// Both have slots for the counters around the tile.
    pub instances: &'a Set,
    pub context: &'a Set,
    /// The first depth that no loop around it has.
    pub depth: usize,
    /// Gives plain loops for the same instances.
    pub plain: &'a dyn Fn() -> Result<Vec<Node>>,
}

/// What the back end for CPUs adds.
#[derive(Clone, Copy)]
pub struct Cpu<'a> {
    /// Gives the code for a product's tile, if it has better than plain loops.
    pub products: &'a dyn Fn(TileOf) -> Result<Option<Vec<Node>>>,
    /// Whether the sizes at run time decide how threads share a nest. That code uses [`TEAM`].
    pub weighs_sizes: bool,
    /// Whether short code matters more than a version for full tiles.
    pub is_lean: bool,
}

/// The loops of `tree`, which is the schedule or a part of its outermost sequence.
pub fn lower(checked: &Checked, tree: &Tree, cpu: Option<Cpu>) -> Result<Vec<Node>> {
    let (scop, dependences) = (checked.scop(), checked.scop().dependences.all()?);
    let statements = tree.statements().into_iter().map(|id| {
        let statement = scop.statement(id);
        let body = body::template(&scop.region, &statement.body, &|_, element| element)?;
        Ok((id, (body, conflict::conflicts(statement, &dependences)?)))
    });
    let statements = statements.collect::<Result<_>>()?;
    let lowering = Lowering {
        scop,
        stores: checked.stores(),
        statements,
        call: None,
        cpu: cpu.map(|cpu| (cpu, dependences)),
    };
    let mut nodes = lowering.nodes(tree, &Place::whole(scop)?)?;
    fold::finish(scop, checked.stores(), &mut nodes)?;
    range::check(&scop.region, &nodes, &[])?;
    Ok(nodes)
}

/// Gives the code that stands for the inside of a tile, from the counters of the loops around it.
pub type Call<'a> = &'a dyn Fn(&Tree, Vec<Int>) -> Node;

/// As [`lower`], down to the outermost tiles. The loops may visit some that are empty.
pub fn lower_outline(scop: &Scop, tree: &Tree, call: Call) -> Result<Vec<Node>> {
    let lowering = Lowering { scop, stores: &[], statements: HashMap::new(), call: Some(call), cpu: None };
    let nodes = lowering.nodes(tree, &Place::whole(scop)?)?;
    range::check(&scop.region, &nodes, &[])?;
    Ok(nodes)
}

/// The loops of `tree` for some `instances`, whose slots are left to the caller, as are the stores and
/// the [ranges](crate::check_ranges). Their counters start at `depth`.
pub fn lower_within(
    scop: &Scop,
    tree: &Tree,
    instances: &Instances,
    context: &Set,
    depth: usize,
    redirect: &dyn Fn(StmtId, &Access, Element) -> Element,
) -> Result<Vec<Node>> {
    let statements = tree.statements().into_iter().map(|id| {
        let body = &scop.statement(id).body;
        Ok((
            id,
            (body::template(&scop.region, body, &|access, element| redirect(id, access, element))?, None),
        ))
    });
    let lowering =
        Lowering { scop, stores: &[], statements: statements.collect::<Result<_>>()?, call: None, cpu: None };
    let domains = tree.statements().into_iter().map(|id| Ok((id, instances.of(scop, id)?)));
    lowering.nodes(
        tree,
        &Place {
            depth,
            slots: 0,
            is_shared: false,
            domains: domains.collect::<Result<_>>()?,
            context: context.clone(),
        },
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
    stores: &'a [Store],
    /// Each statement's body, and its [`conflict::conflicts`].
    statements: HashMap<StmtId, (Node, Option<Map>)>,
    call: Option<Call<'a>>,
    /// With all dependences.
    cpu: Option<(Cpu<'a>, UnionMap)>,
}

/// Where one run of the builder starts.
#[derive(Clone)]
struct Place {
    /// The number of loops around it.
    depth: usize,
    /// The number of slots that stand for their counters.
    slots: usize,
    /// Whether it is inside one thread's share of a nest.
    is_shared: bool,
    /// The instances that run here, in terms of the slots.
    domains: HashMap<StmtId, Set>,
    context: Set,
}

impl Place {
    fn whole(scop: &Scop) -> Result<Place> {
        let domains = scop.statement_ids().map(|id| (id, scop.statement(id).domain.clone())).collect();
        // The ranges of the parameters' types simplify no loop, and isl is slow with their large numbers.
        let (hull, mut context) = (scop.context.simple_hull()?, Set::universe(&Space::unit()?)?);
        for function in hull.inequalities()?.concat() {
            if function.constant()?.to_i64()?.is_some_and(|constant| constant < LARGE) {
                context =
                    context.intersect(&PwAff::from_aff(&function)?.drop_unused_params()?.nonneg_set()?)?;
            }
        }
        // Its divisions say what the inequalities do not.
        let context = if hull.remove_divs()?.is_subset(&hull)? && !hull.is_empty()? { context } else { hull };
        Ok(Place { depth: 0, slots: 0, is_shared: false, domains, context })
    }
}

/// What the builder takes for one statement.
struct Unit {
    domain: Set,
    /// Absent for a tile.
    statement: Option<StmtId>,
    /// The slot of its first iterator in `code`.
    first_slot: usize,
    code: Vec<Node>,
}

/// The input of one run of the builder. Units and marks are named by their positions.
#[derive(Default)]
struct Input<'a> {
    units: Vec<Unit>,
    /// Each loop's depth in this run, and the stem of its counter's name.
    loops: Vec<(&'a Loop, usize, String)>,
}

impl Lowering<'_> {
    fn nodes(&self, tree: &Tree, place: &Place) -> Result<Vec<Node>> {
        let mut input = Input::default();
        let Some(schedule) = self.schedule(tree, place, &[], &mut input)? else { return Ok(Vec::new()) };
        let mut units = HashMap::new();
        for unit in &input.units {
            units.insert(unit.domain.tuple_name()?.unwrap_or_default(), unit);
        }
        let converter = Converter { region: &self.scop.region, depth: place.depth };
        Output { converter, units, loops: &input.loops, is_shared: place.is_shared }
            .nodes(&ast::loops(&schedule, &place.context)?, None)
    }

    /// The isl schedule for `tree`, which is inside `around`, unless it runs nothing here.
    fn schedule<'t>(
        &self,
        tree: &'t Tree,
        place: &Place,
        around: &[&Loop],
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
                None => return self.band(inner, place, around, input),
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
        around: &[&Loop],
        input: &mut Input<'t>,
    ) -> Result<Option<Schedule>> {
        let first = input.units.len();
        let Some(body) = self.schedule(&inner.body, place, &[around, &[inner]].concat(), input)? else {
            return Ok(None);
        };
        let counters = input.units[first..].iter().map(|unit| {
            let iterator = |ahead| PwAff::variable(&unit.domain.space()?, tile::rows(around).len() + ahead);
            match (unit.statement, &inner.step) {
                (Some(id), _) => inner.counter_of(id),
                (None, Step::Wavefront) => iterator(0)?.add(&iterator(1)?),
                (None, _) => iterator(0),
            }
        });
        let band = MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(
            &counters.collect::<Result<Vec<_>>>()?,
        )?)?;
        let mark = Id::new(&input.loops.len().to_string())?;
        input.loops.push((inner, around.len(), self.stem(inner)));
        body.insert_partial_schedule(&band)?.root()?.child(0)?.insert_mark(&mark)?.schedule().map(Some)
    }

    fn stem(&self, inner: &Loop) -> String {
        match &inner.step {
            Step::Point(row) => counter_stem(self.scop, row, &inner.body),
            Step::Tile(row, _) => counter_stem(self.scop, row, &inner.body) + "_tile",
            Step::Wavefront => "wave".into(),
        }
    }

    fn statement(&self, leaf: &Leaf, place: &Place, around: &[&Loop]) -> Result<Option<Unit>> {
        let (id, domain) = (leaf.statement, &place.domains[&leaf.statement]);
        if domain.intersect_params(&place.context)?.is_empty()? {
            return Ok(None);
        }
        let (body, conflicts) = &self.statements[&id];
        let mut unaliased_from = None;
        if let Some(conflicts) = conflicts {
            let mut tied = conflicts
                .intersect_domain(domain)?
                .intersect_range(domain)?
                .intersect_params(&place.context)?;
            let mut depth = 0;
            while depth < around.len() && !tied.is_empty()? {
                let counter = Map::from_pw_aff(&around[depth].counter_of(id)?)?;
                tied = tied.intersect(&counter.apply_range(&counter.reverse()?)?)?;
                depth += 1;
            }
            unaliased_from = Some(place.depth + depth);
        }
        let depths = (0..place.depth + around.len()).rev().skip(1);
        let jam = depths
            .zip(&leaf.jam)
            .filter(|(_, factor)| **factor > 1)
            .map(|(depth, factor)| (depth, (*factor).into()));
        let instance = Instance {
            statement: id,
            is_barrier: self.scop.statement(id).is_barrier && !self.scop.is_independent(id),
            body: vec![body.clone()],
            jam: jam.collect(),
            unaliased_from,
        };
        Ok(Some(Unit {
            domain: domain.clone(),
            statement: Some(id),
            first_slot: 0,
            code: vec![Node::Instance(instance)],
        }))
    }
}

/// Converts what the builder returns.
struct Output<'a> {
    converter: Converter<'a>,
    units: HashMap<String, &'a Unit>,
    loops: &'a [(&'a Loop, usize, String)],
    is_shared: bool,
}

impl Output<'_> {
    /// `mark` is the position of the nearest loop mark above `node`.
    fn nodes(&self, node: &ast::Node, mark: Option<usize>) -> Result<Vec<Node>> {
        let (converter, lost) =
            (self.converter, || Error::Failed("the AST builder lost track of a loop".into()));
        Ok(match node {
            ast::Node::Mark(name, body) => self.nodes(body, name.parse().ok())?,
            ast::Node::Block(parts) => {
                parts.iter().map(|part| self.nodes(part, mark)).collect::<Result<Vec<_>>>()?.concat()
            }
            ast::Node::If { condition, then, otherwise } => {
                let otherwise = otherwise.as_ref().map(|node| self.nodes(node, mark)).transpose()?;
                Node::guarded(
                    converter.condition(condition)?,
                    self.nodes(then, mark)?,
                    otherwise.unwrap_or_default(),
                )
            }
            ast::Node::For { depth, init, condition, step, body } => {
                let (source, _, stem) =
                    mark.map(|at| &self.loops[at]).filter(|one| one.1 == *depth).ok_or_else(lost)?;
                let (first, last) = (converter.int(init)?, converter.last(*depth, condition)?);
                let (depth, body) = (converter.depth + depth, self.nodes(body, None)?);
                if first == last {
                    return Ok(Node::substituted(&body, &|atom| {
                        (*atom == Atom::Counter(depth)).then(|| first.clone())
                    }));
                }
                let step = converter.int(step)?.as_constant().ok_or_else(lost)?;
                let run = if self.is_shared && source.run.has_threads() { Run::InOrder } else { source.run };
                vec![Node::For(For { depth, stem: stem.clone(), first, last, step, run, body })]
            }
            ast::Node::Instance { statement, iterators } => {
                let unit = self.units.get(statement).ok_or_else(lost)?;
                let values =
                    iterators.iter().map(|value| converter.int(value)).collect::<Result<Vec<_>>>()?;
                Node::substituted(&unit.code, &|atom| match atom {
                    Atom::Slot(slot) => values.get(slot.checked_sub(unit.first_slot)?).cloned(),
                    _ => None,
                })
            }
        })
    }
}
