//! Directives: a schedule as a list of named steps for each nest, from the loops of the source on.
//!
//! The schedulers search on trees, and hand over their result as a [`Plan`]. Only the tree that the plan gives when it is
//! applied is checked and compiled. A [`Listing`] has the steps as text, which an [`Editor`] reads.

mod apply;
mod describe;
mod editor;
mod keep;
mod names;
mod openmp;
mod print;
mod read;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use editor::Editor;
pub(crate) use editor::MOST_COPIES;
pub use names::counters;
pub use print::Listing;
use scopc_scop::{Scop, StmtId};

use crate::check::{Checked, Illegal, check};
use crate::product::Product;
use crate::shape::Shape;
use crate::{Row, Run, Tree, band};

/// One step. A depth counts all levels around a statement, from the outside in: its loops, and where [`Action::Enclose`] has
/// acted.
#[derive(Clone, Debug)]
pub struct Directive {
    pub statements: Vec<StmtId>,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Takes the loops at these depths, in this order. A loop with one iteration can be left out.
    Interchange(Vec<usize>),
    /// Takes a loop over the values of each row in place of all others. That skews, shifts or reverses.
    Skew(Vec<Row>),
    /// Takes this row for the loop at this depth.
    Replace(usize, Row),
    /// Gives them one loop at this depth.
    Fuse(usize),
    /// Runs groups of so many of the statements one after the other, each with its own loop at this depth.
    Split(usize, Vec<usize>),
    /// Adds a loop at this depth over tiles of so many values of the row.
    Tile(usize, Row, i64),
    /// Adds one over the sum of the counters of the next two.
    Wavefront(usize),
    /// Makes all from this depth inwards one [`Tree::Tile`].
    Enclose(usize),
    /// Lets the loop at this depth run on threads, with vectors, on a GPU or in a pipeline.
    Run(usize, Run),
    /// Unrolls the loop at this depth by this factor.
    Unroll(usize, i64),
    /// As [`crate::Leaf::jam`].
    Jam(Vec<i64>),
    /// Copies the operands of a product in each tile, and keeps blocks of its elements in registers.
    Promote(Rc<Product>),
}

/// Statements that share their outermost loop, or a statement outside loops.
#[derive(Clone, Debug)]
pub struct Nest {
    pub statements: Vec<StmtId>,
    pub directives: Vec<Directive>,
    /// What the scheduler has worked out about them. Estimates need it again.
    shapes: BTreeMap<StmtId, Rc<Shape>>,
}

/// The nests of a region, in the order in which they run.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub nests: Vec<Nest>,
    /// The loops of the source, each before those inside it.
    source: Vec<Row>,
}

impl Plan {
    /// The directives that lead to `tree`.
    pub fn of(scop: &Scop, tree: &Tree) -> Result<Plan, Illegal> {
        let source = band::source_rows(scop)?;
        let nests =
            tree.steps().into_iter().map(|step| describe::nest(&source, step)).collect::<Result<_, _>>()?;
        Ok(Plan { nests, source })
    }

    pub fn apply(&self) -> Result<Tree, Illegal> {
        let trees = self.nests.iter().map(|nest| nest.apply(&self.source)).collect::<Result<_, _>>()?;
        Ok(crate::nest::sequence(trees))
    }

    /// Applies the directives, and holds the result against the dependences.
    pub fn check(self, scop: &Scop) -> Result<Checked<'_>, Illegal> {
        Ok(check(scop, self.apply()?)?.with_plan(self))
    }
}
