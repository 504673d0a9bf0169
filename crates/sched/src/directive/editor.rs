//! A region's loops, as the user's steps have left them so far.

use std::collections::BTreeSet;
use std::rc::Rc;

use scopc_frontend::Role;
use scopc_isl::Map;
use scopc_scop::{Scop, StmtId};

use super::apply::{Level, State};
use super::names::{Naming, fault};
use super::{Action, Directive};
use crate::graph::Graph;
use crate::nest::{Options, Scheduler};
use crate::product::Product;
use crate::{Illegal, Row, Step, Tree, band};

/// The most copies that unrolling may make of a statement, and the most levels around one.
pub(crate) const MOST_COPIES: i64 = 256;
const MOST_LEVELS: usize = 32;

/// All its methods take the region that it was made for.
#[derive(Clone)]
pub struct Editor {
    pub(super) state: State,
    options: Options,
    /// Whether a step has said that loops with no mark are to stay so.
    pub is_serialised: bool,
    /// The statements whose loops may no longer tell all their instances apart.
    pub(super) skewed: BTreeSet<StmtId>,
}

/// The loops of the source. The statements that only leave a counter its last value come after all others, if they can.
pub(super) fn start(scop: &Scop) -> Result<State, Illegal> {
    let all = Vec::from_iter(scop.statement_ids());
    let mut state = State::new(&band::source_rows(scop)?, &all);
    let (written, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|id| !matches!(scop.source(**id).role, Role::Counter(_)));
    if !others.is_empty() && !Graph::new(scop, &scop.dependences.all()?)?.links(&others, &written) {
        state
            .0
            .iter_mut()
            .filter(|one| others.contains(one.0))
            .for_each(|one| one.1.positions[0] += all.len());
    }
    Ok(state)
}

/// The first of the deepest `statements`, in whose counters their loops are named.
pub(super) fn lead(scop: &Scop, statements: &[StmtId]) -> StmtId {
    *statements
        .iter()
        .rev()
        .max_by_key(|id| scop.statement(**id).iterators.len())
        .expect("a step has a statement")
}

/// The function behind each loop among `levels`, and how many of its values make one iteration.
fn rows(levels: &[Level]) -> impl Iterator<Item = (Row, i64)> {
    levels.iter().filter_map(|level| match level {
        Level::Loop(Step::Point(row), ..) => Some((row.clone(), 1)),
        Level::Loop(Step::Tile(row, size), ..) => Some((row.clone(), *size)),
        _ => None,
    })
}

impl Editor {
    pub fn new(scop: &Scop, options: Options) -> Result<Editor, Illegal> {
        Ok(Editor { state: start(scop)?, options, is_serialised: false, skewed: BTreeSet::new() })
    }

    pub(super) fn naming<'a>(&'a self, scop: &'a Scop, id: StmtId) -> Naming<'a> {
        Naming { scop, state: &self.state, id }
    }

    /// The names of the loops around a statement, from the outside in.
    pub fn loops(&self, scop: &Scop, id: StmtId) -> scopc_isl::Result<Vec<String>> {
        self.naming(scop, id).names()
    }

    pub(super) fn apply(&mut self, statements: &[StmtId], action: Action) -> Result<(), Illegal> {
        self.state.apply(&Directive { statements: statements.into(), action })?;
        for id in statements {
            let placed = &self.state.0[id];
            let unrolled = placed
                .levels
                .iter()
                .map(|level| if let Level::Loop(.., copies) = level { *copies } else { 1 });
            if unrolled.chain(placed.leaf.jam.iter().copied()).fold(1, i64::saturating_mul) > MOST_COPIES {
                return fault(format!("makes more than {MOST_COPIES} copies of a statement"));
            }
            if placed.levels.len() > MOST_LEVELS {
                return fault(format!("puts a statement in more than {MOST_LEVELS} loops"));
            }
        }
        Ok(())
    }

    /// Unrolls the loop at this depth of statement `id` by `factor`, or else whole.
    pub(super) fn unroll(
        &mut self,
        scop: &Scop,
        id: StmtId,
        depth: usize,
        factor: Option<i64>,
    ) -> Result<(), Illegal> {
        let statements = self.state.sharing(id, depth + 1);
        let mut most = factor.unwrap_or(1);
        for id in statements.iter().filter(|_| factor.is_none()) {
            let naming = self.naming(scop, *id);
            naming.row_at(depth)?;
            let mut around = Vec::from_iter(rows(&naming.levels()[..=depth]));
            let (row, size) = around.pop().expect("the loop has a row");
            match row.coarsened(size)?.most_values(scop, &around)?.filter(|count| *count <= MOST_COPIES) {
                Some(count) => most = most.max(count),
                None => {
                    return fault(format!(
                        "unrolls a loop whole that may have more than {MOST_COPIES} iterations"
                    ));
                }
            }
        }
        self.apply(&statements, Action::Unroll(depth, most))
    }

    /// Runs statement `id` as a product, with a `block` of so many rows and columns in registers.
    pub(super) fn promote(
        &mut self,
        scop: &Scop,
        id: StmtId,
        block: Option<[i64; 2]>,
    ) -> Result<(), Illegal> {
        let (scheduler, _) = Scheduler::for_cpu(scop, self.options.clone())?;
        let Some(mut product) = scheduler.products.get(&id).cloned() else {
            return fault(format!("names {}, which is no product", scop.statement(id).name));
        };
        if let Some([rows, columns]) = block.filter(|block| *block != [product.rows, product.columns()]) {
            let vectors = (columns / product.lanes).max(1);
            if rows * vectors > MOST_COPIES / 4 {
                return fault(format!("has a block of more than {} vectors", MOST_COPIES / 4));
            }
            product = Rc::new(Product { rows, vectors, is_direct: false, ..(*product).clone() });
        }
        self.state
            .0
            .iter_mut()
            .for_each(|(id, placed)| placed.leaf.shape = Some(scheduler.shapes[id.0].clone()));
        self.apply(&[id], Action::Promote(product))
    }

    /// The schedule, which has yet to be checked.
    pub fn tree(&self, scop: &Scop) -> Result<Tree, Illegal> {
        for id in &self.skewed {
            let naming = self.naming(scop, *id);
            let all = Map::from_domain(&scop.statement(*id).domain.intersect_params(&scop.context)?)?;
            let add = |time: Map, (row, size): (Row, i64)| {
                time.flat_range_product(&Map::from_pw_aff(row.coarsened(size)?.function(*id))?)
            };
            if !rows(naming.levels()).try_fold(all, add)?.is_injective()? {
                return fault(format!(
                    "leaves {} too few loops to tell its iterations apart",
                    naming.statement()
                ));
            }
        }
        self.state.tree(&Vec::from_iter(scop.statement_ids()), 0)
    }
}
