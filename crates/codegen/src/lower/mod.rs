//! Builds the loop tree of a schedule with isl's AST builder.
//!
//! The builder is run separately outside and inside each tile. Outside, the tile is one statement
//! whose iterators are the counters around it. Inside, those counters are parameters. That keeps the
//! loops over tiles convex and the builder's problems small, and it lets a full tile have its own code.

mod fold;
mod tile;

use std::collections::HashMap;

use scopc_isl::{Error, Id, Map, MultiUnionPwAff, PwAff, Result, Schedule, Set, UnionPwAff, UnionSet, ast};
use scopc_sched::{Checked, Leaf, Loop, Step, Store, Tree};
use scopc_scop::{Scop, StmtId};

use crate::convert::Converter;
use crate::{Atom, For, Instance, Node, body, conflict, range};

pub fn lower(checked: &Checked) -> Result<Vec<Node>> {
    let (scop, dependences) = (checked.scop(), checked.scop().dependences.all()?);
    let statements = scop.statements.iter().map(|statement| {
        Ok((body::template(&scop.region, &statement.body)?, conflict::conflicts(statement, &dependences)?))
    });
    let lowering =
        Lowering { scop, stores: checked.stores(), statements: statements.collect::<Result<_>>()? };
    let place = Place {
        depth: 0,
        slots: 0,
        domains: scop.statement_ids().map(|id| (id, scop.statement(id).domain.clone())).collect(),
        context: scop.context.simple_hull()?,
    };
    let mut nodes = lowering.nodes(checked.tree(), &place)?;
    fold::finish(scop, checked.stores(), &mut nodes)?;
    range::check(&scop.region, &mut nodes)?;
    Ok(nodes)
}

struct Lowering<'a> {
    scop: &'a Scop,
    stores: &'a [Store],
    /// Each statement's body, and its [`conflict::conflicts`].
    statements: Vec<(Node, Option<Map>)>,
}

/// Where one run of the builder starts.
#[derive(Clone)]
struct Place {
    /// The number of loops around it.
    depth: usize,
    /// The number of slots that stand for their counters.
    slots: usize,
    /// The instances that run here, in terms of the slots.
    domains: HashMap<StmtId, Set>,
    context: Set,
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
        Output { converter, units, loops: &input.loops }.nodes(&ast::loops(&schedule, &place.context)?, None)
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
            Tree::Loop(inner) => return self.band(inner, place, around, input),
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

    /// The name of the innermost source counter that the loop moves, in its deepest statement.
    fn stem(&self, inner: &Loop) -> String {
        let (row, suffix) = match &inner.step {
            Step::Point(row) => (row, ""),
            Step::Tile(row, _) => (row, "_tile"),
            Step::Wavefront => return "wave".into(),
        };
        let deepest = inner.body.statements().into_iter().max_by_key(|id| row.slope(*id).len());
        let name =
            deepest.and_then(|id| {
                Some(
                    &self.scop.statement(id).iterators
                        [row.slope(id).iter().rposition(|factor| *factor != 0)?][..],
                )
            });
        format!("{}{suffix}", name.unwrap_or("c"))
    }

    fn statement(&self, leaf: &Leaf, place: &Place, around: &[&Loop]) -> Result<Option<Unit>> {
        let (id, domain) = (leaf.statement, &place.domains[&leaf.statement]);
        if domain.intersect_params(&place.context)?.is_empty()? {
            return Ok(None);
        }
        let (body, conflicts) = &self.statements[id.0];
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
            is_barrier: self.scop.statement(id).is_barrier,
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
                vec![Node::For(For { depth, stem: stem.clone(), first, last, step, run: source.run, body })]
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
