//! The schedule of a region, with the marks that say how each loop may run.

use std::rc::Rc;

use scopc_isl::{Id, MultiUnionPwAff, PwAff, Result, Schedule, UnionPwAff, UnionSet, Val};
use scopc_scop::{Scop, StmtId};

use crate::Row;
use crate::product::Product;
use crate::shape::Shape;

#[derive(Clone, Debug)]
pub enum Tree {
    Leaf(Leaf),
    Sequence(Vec<Tree>),
    Loop(Box<Loop>),
    /// The inside of one tile, one launch on a GPU, or one nest of an HLS design. It changes no order.
    Tile(Box<Tree>),
}

/// All instances of one statement.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub statement: StmtId,
    /// Unroll-and-jam factors for the loops around the innermost one, from the inside out. They
    /// apply wherever those loops hold no other statement.
    pub jam: Vec<i64>,
    /// Present if the innermost tile around it should run it as a product, where [`crate::promote::untangled`] allows.
    pub product: Option<Rc<Product>>,
    /// Present if the scheduler has worked it out. Later estimates need it again.
    pub(crate) shape: Option<Rc<Shape>>,
}

impl Leaf {
    pub fn new(statement: StmtId) -> Leaf {
        Leaf { statement, jam: Vec::new(), product: None, shape: None }
    }
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub step: Step,
    pub run: Run,
    /// The factor by which the user has unrolled it.
    pub copies: i64,
    pub body: Tree,
}

/// What one iteration of a loop covers.
#[derive(Clone, Debug)]
pub enum Step {
    /// One value of the row.
    Point(Row),
    /// This many consecutive values of the row, from a multiple of that number.
    Tile(Row, i64),
    /// One value of the sum of the counters of the next two loops.
    Wavefront,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    InOrder,
    Simd,
    /// With vectors, each of whose lanes has its own part of the loop's one reduction.
    SimdReduction,
    /// On threads, with about the same work in each iteration.
    Threads,
    UnevenThreads,
    /// With a thread of a GPU for each iteration.
    Grid,
    /// The same, where each thread has its own part of the loop's one reduction.
    GridReduction,
    /// In order, but as one of some loops that an HLS design may tile, unroll and put in another order.
    Band,
}

impl Run {
    pub fn is_grid(self) -> bool {
        matches!(self, Run::Grid | Run::GridReduction)
    }

    pub fn has_threads(self) -> bool {
        matches!(self, Run::Threads | Run::UnevenThreads)
    }
}

impl Tree {
    pub fn statements(&self) -> Vec<StmtId> {
        match self {
            Tree::Leaf(leaf) => vec![leaf.statement],
            Tree::Sequence(parts) => parts.iter().flat_map(Tree::statements).collect(),
            Tree::Loop(inner) => inner.body.statements(),
            Tree::Tile(body) => body.statements(),
        }
    }

    /// Each leaf, with the loops around it from the outside in.
    pub fn leaves(&self) -> Vec<(&Leaf, Vec<&Loop>)> {
        match self {
            Tree::Leaf(leaf) => vec![(leaf, Vec::new())],
            Tree::Sequence(parts) => parts.iter().flat_map(Tree::leaves).collect(),
            Tree::Loop(inner) => inner
                .body
                .leaves()
                .into_iter()
                .map(|(leaf, loops)| (leaf, [vec![&**inner], loops].concat()))
                .collect(),
            Tree::Tile(body) => body.leaves(),
        }
    }

    pub fn is_unrolled(&self) -> bool {
        self.leaves().iter().flat_map(|(_, loops)| loops).any(|inner| inner.copies > 1)
    }

    /// Whether it says more than the order, and how loops are unrolled.
    pub fn has_marks(&self) -> bool {
        match self {
            Tree::Leaf(leaf) => !leaf.jam.is_empty() || leaf.product.is_some(),
            Tree::Sequence(parts) => parts.iter().any(Tree::has_marks),
            Tree::Loop(inner) => inner.run != Run::InOrder || inner.body.has_marks(),
            Tree::Tile(_) => true,
        }
    }

    /// Whether some loop at or below here runs on a GPU's threads.
    pub fn has_grid(&self) -> bool {
        match self {
            Tree::Leaf(_) => false,
            Tree::Sequence(parts) => parts.iter().any(Tree::has_grid),
            Tree::Loop(inner) => inner.run.is_grid() || inner.body.has_grid(),
            Tree::Tile(body) => body.has_grid(),
        }
    }

    /// The rows of the loops at the top that a GPU's threads share, and what is inside them.
    pub fn grid(&self) -> (Vec<&Row>, &Tree) {
        let mut rows = Vec::new();
        let mut tree = self;
        while let Tree::Loop(inner) = tree
            && let (Step::Point(row), true) = (&inner.step, inner.run.is_grid())
        {
            rows.push(row);
            tree = &inner.body;
        }
        (rows, tree)
    }

    /// The trees that run one after the other here, none of which is a sequence.
    pub fn steps(&self) -> Vec<&Tree> {
        match self {
            Tree::Sequence(parts) => parts.iter().flat_map(Tree::steps).collect(),
            _ => vec![self],
        }
    }

    /// The same order as an isl schedule tree, with a mark above each loop that is not run in order.
    pub fn to_isl(&self, scop: &Scop) -> Result<Schedule> {
        let marked = |schedule: Schedule, mark: &str| {
            schedule.root()?.child(0)?.insert_mark(&Id::new(mark)?)?.schedule()
        };
        match self {
            Tree::Leaf(leaf) => {
                Schedule::from_domain(&UnionSet::from_set(&scop.statement(leaf.statement).domain)?)
            }
            Tree::Sequence(parts) => match parts.split_first() {
                Some((first, rest)) => {
                    rest.iter().try_fold(first.to_isl(scop)?, |all, part| all.sequence(&part.to_isl(scop)?))
                }
                None => Schedule::from_domain(&UnionSet::empty()?),
            },
            Tree::Tile(body) => marked(body.to_isl(scop)?, "tile"),
            Tree::Loop(inner) => {
                let schedule = inner.body.to_isl(scop)?.insert_partial_schedule(&inner.counter()?)?;
                match inner.run {
                    Run::InOrder | Run::Band => Ok(schedule),
                    Run::Simd | Run::SimdReduction => marked(schedule, "simd"),
                    _ => marked(schedule, "parallel"),
                }
            }
        }
    }
}

impl Loop {
    /// The rows of those of `loops` that take one value at a time.
    pub fn point_rows<'a>(loops: &[&'a Loop]) -> Vec<&'a Row> {
        loops
            .iter()
            .filter_map(|inner| if let Step::Point(row) = &inner.step { Some(row) } else { None })
            .collect()
    }

    pub fn around(step: Step, run: Run, body: Tree) -> Tree {
        Tree::Loop(Loop { step, run, copies: 1, body }.into())
    }

    pub(crate) fn unrolled(step: Step, run: Run, copies: i64, body: Tree) -> Tree {
        Tree::Loop(Loop { step, run, copies, body }.into())
    }

    /// `{ Stmt[] -> [iteration] }` for one statement in the loop.
    pub fn counter_of(&self, statement: StmtId) -> Result<PwAff> {
        match &self.step {
            Step::Point(row) => Ok(row.function(statement).clone()),
            Step::Tile(row, size) => row.function(statement).scale_down(&Val::int(*size)?)?.floor(),
            Step::Wavefront => match &self.body {
                Tree::Loop(first) if let Tree::Loop(second) = &first.body => {
                    first.counter_of(statement)?.add(&second.counter_of(statement)?)
                }
                _ => unreachable!("`check` has seen two loops inside each wavefront"),
            },
        }
    }

    /// `{ Stmt[] -> [iteration] }` for all statements in the loop.
    pub fn counter(&self) -> Result<MultiUnionPwAff> {
        let parts: Result<Vec<_>> =
            self.body.statements().into_iter().map(|id| self.counter_of(id)).collect();
        MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(&parts?)?)
    }
}
