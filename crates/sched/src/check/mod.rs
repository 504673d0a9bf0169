//! Holds a schedule against the dependences.
//!
//! The walk keeps the pairs that the loops so far leave in the same iteration. Each must be put in
//! order by a later loop or sequence, and none by a loop whose iterations run at once.

mod promotion;
mod relay;
mod triangle;

use std::cell::OnceCell;

pub use promotion::{check_box, check_local};
pub use relay::Relay;
use scopc_isl::{Dim, Map, MultiUnionPwAff, UnionMap, UnionSet};
use scopc_scop::{Part, Scop, StmtId};
pub(crate) use triangle::side;
pub use triangle::triangles;

use crate::promote::fold;
use crate::{Gains, Leaf, Loop, Plan, Run, Step, Store, Tree, grid};

/// A schedule that runs every instance once and keeps every dependence.
#[derive(Clone, Debug)]
pub struct Checked<'a> {
    scop: &'a Scop,
    tree: Tree,
    plan: Plan,
    stores: Vec<Store>,
    pub(crate) gains: OnceCell<Gains>,
}

impl<'a> Checked<'a> {
    pub fn scop(&self) -> &'a Scop {
        self.scop
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The directives that it has come from. There are none for a tree that was checked as it is.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn with_plan(self, plan: Plan) -> Checked<'a> {
        Checked { plan, ..self }
    }

    /// The storage of each temporary that the passes added.
    pub fn stores(&self) -> &[Store] {
        &self.stores
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Illegal {
    #[error("the schedule does not run each statement once")]
    Statements,
    #[error("the schedule does not keep the order between the parts of this large region")]
    Parts,
    #[error("threads of the schedule use an accumulator while they add to it")]
    Accumulator,
    #[error("the lanes of a vector could add to the same bin of a histogram")]
    Lanes,
    #[error("a loop of the schedule is not defined for all of {0}")]
    Undefined(String),
    #[error("the schedule {fault} {first} and {second}, which depends on it: {pairs}")]
    Order { fault: &'static str, first: String, second: String, pairs: Map },
    #[error("a directive {0}")]
    Directive(&'static str),
    /// The words follow those that name a step of the user's.
    #[error("{0}")]
    Step(String),
    #[error("the local copy of `{array}` {fault}")]
    Promotion { array: String, fault: &'static str },
    #[error(transparent)]
    Isl(#[from] scopc_isl::Error),
}

/// For a schedule of scopc's own.
impl From<Illegal> for scopc_scop::Error {
    fn from(illegal: Illegal) -> scopc_scop::Error {
        match illegal {
            Illegal::Isl(error) => error.into(),
            fault => scopc_scop::Error::Bug(fault.to_string()),
        }
    }
}

pub fn check(scop: &Scop, tree: Tree) -> Result<Checked<'_>, Illegal> {
    let mut statements = tree.statements();
    statements.sort();
    if !statements.into_iter().eq(scop.statement_ids()) {
        return Err(Illegal::Statements);
    }
    follow(scop, &scop.parts, &tree, &scop.dependences.all()?)?;
    let stores = fold::stores(scop, &tree)?;
    stores.iter().try_for_each(|store| promotion::check_store(scop, &tree, store))?;
    Ok(Checked { scop, tree, plan: Plan::default(), stores, gains: OnceCell::new() })
}

/// Between parts there are no dependences to go by, so the tree must keep the source's order.
fn follow(scop: &Scop, part: &Part, tree: &Tree, tied: &UnionMap) -> Result<(), Illegal> {
    match (part, tree) {
        (Part::Free(statements), _) if tree.statements().iter().all(|id| statements.contains(id)) => {
            let own = instances(scop, statements)?;
            walk(scop, tree, &tied.intersect_domain(&own)?, &[])
        }
        (Part::Loop(..), Tree::Tile(inside)) => follow(scop, part, inside, tied),
        (Part::Sequence(parts), Tree::Sequence(_)) => {
            let mut steps = tree.steps().into_iter().peekable();
            for part in parts {
                let own = part.free().concat();
                let is_own = |step: &&Tree| step.statements().iter().all(|id| own.contains(id));
                let trees = std::iter::from_fn(|| steps.next_if(is_own)).cloned().collect();
                follow(scop, part, &crate::nest::sequence(trees), tied)?;
            }
            if steps.next().is_some() { Err(Illegal::Parts) } else { Ok(()) }
        }
        (Part::Loop(source, body), Tree::Loop(inner)) if inner.run == Run::InOrder => {
            let counter = inner.counter()?;
            let mut all = UnionSet::empty()?;
            for id in inner.body.statements() {
                all = all.add_set(&scop.statement(id).domain)?;
            }
            let ours = UnionMap::from_multi_union_pw_aff(&counter)?;
            let theirs = UnionMap::from_union_pw_aff(source)?;
            if !ours.intersect_domain(&all)?.is_equal(&theirs.intersect_domain(&all)?)? {
                return Err(Illegal::Parts);
            }
            follow(scop, body, &inner.body, &tied.eq_at(&counter)?)
        }
        _ => Err(Illegal::Parts),
    }
}

/// A loop around the current node.
#[derive(Clone)]
struct Level {
    counter: MultiUnionPwAff,
    run: Run,
    /// The pairs that were still tied outside it.
    tied: UnionMap,
}

fn forbid(pairs: &UnionMap, fault: &'static str) -> Result<(), Illegal> {
    for map in pairs.maps()? {
        if !map.is_empty()? {
            let name = |map: &Map, dim| Ok::<_, Illegal>(map.space()?.tuple_name(dim)?.unwrap_or_default());
            let first = name(&map, Dim::In)?;
            let second = name(&map, Dim::Out)?;
            return Err(Illegal::Order { fault, first, second, pairs: map });
        }
    }
    Ok(())
}

fn instances(scop: &Scop, statements: &[StmtId]) -> scopc_isl::Result<UnionSet> {
    (statements.iter())
        .try_fold(UnionSet::empty()?, |all, id| all.add_set(&scop.statement(*id).domain))?
        .universe()
}

fn walk(scop: &Scop, tree: &Tree, tied: &UnionMap, levels: &[Level]) -> Result<(), Illegal> {
    match tree {
        Tree::Leaf(leaf) => {
            forbid(tied, "does not order")?;
            jam(scop, leaf, levels)
        }
        Tree::Tile(body) => walk(scop, body, tied, &[]),
        Tree::Sequence(parts) => {
            let mut earlier = UnionSet::empty()?;
            for part in parts {
                let own = instances(scop, &part.statements())?;
                let leaving = tied.intersect_domain(&own)?;
                forbid(&leaving.intersect_range(&earlier)?, "swaps")?;
                walk(scop, part, &leaving.intersect_range(&own)?, levels)?;
                earlier = earlier.union(&own)?;
            }
            Ok(())
        }
        Tree::Loop(inner) => {
            for id in inner.body.statements() {
                if !is_defined(scop, inner, id)? {
                    return Err(Illegal::Undefined(scop.statement(id).name.clone()));
                }
            }
            if inner.run.is_grid() && grid::shares_an_accumulator(scop, &inner.body.statements()) {
                return Err(Illegal::Accumulator);
            }
            let has_vectors = matches!(inner.run, Run::Simd | Run::SimdReduction);
            if has_vectors && inner.body.statements().into_iter().any(|id| scop.is_histogram(id)) {
                return Err(Illegal::Lanes);
            }
            let counter = inner.counter()?;
            forbid(&tied.lex_gt_at(&counter)?, "swaps")?;
            let reduces = |id| scop.statement(id).reduction.is_some();
            let may_carry = match inner.run {
                Run::InOrder | Run::Band => true,
                Run::SimdReduction => matches!(&inner.body, Tree::Leaf(leaf) if reduces(leaf.statement)),
                Run::GridReduction => matches!(inner.body.statements()[..], [only] if reduces(only)),
                _ => false,
            };
            if !may_carry {
                forbid(&tied.lex_lt_at(&counter)?, "runs in parallel")?;
            }
            let still = tied.eq_at(&counter)?;
            let level = Level { counter, run: inner.run, tied: tied.clone() };
            walk(scop, &inner.body, &still, &[levels, &[level]].concat())
        }
    }
}

/// Whether each instance of statement `id` is in an iteration of `inner`.
fn is_defined(scop: &Scop, inner: &Loop, id: StmtId) -> scopc_isl::Result<bool> {
    match (&inner.step, &inner.body) {
        (Step::Point(row) | Step::Tile(row, 1..), _) => {
            Ok(row.covers(id) && scop.statement(id).domain.is_subset(&row.function(id).domain()?)?)
        }
        (Step::Wavefront, Tree::Loop(first)) if let Tree::Loop(second) = &first.body => {
            Ok(is_defined(scop, first, id)? && is_defined(scop, second, id)?)
        }
        _ => Ok(false),
    }
}

/// Jamming tiles the loops from the outermost jammed one inwards, so they must be permutable. Where
/// it applies they hold one statement, so only its dependences on itself can lie within them.
fn jam(scop: &Scop, leaf: &Leaf, levels: &[Level]) -> Result<(), Illegal> {
    if leaf.jam.is_empty() {
        return Ok(());
    }
    let Some(first) = levels.len().checked_sub(leaf.jam.len() + 1) else {
        return Err(Illegal::Undefined(scop.statement(leaf.statement).name.clone()));
    };
    let own = instances(scop, &[leaf.statement])?;
    let tied = levels[first].tied.intersect_domain(&own)?.intersect_range(&own)?;
    for level in &levels[first..] {
        forbid(&tied.lex_gt_at(&level.counter)?, "swaps, by jamming,")?;
        if !matches!(level.run, Run::InOrder | Run::SimdReduction) {
            forbid(&tied.lex_lt_at(&level.counter)?, "runs in parallel, by jamming,")?;
        }
    }
    Ok(())
}
