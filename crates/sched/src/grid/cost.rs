//! Estimates the time that launches take, in cycles of a large GPU. The figures follow from the data sheet
//! of an H100, and only choose between schedules.

use scopc_isl::Result;
use scopc_scop::{Scop, StmtId};

use super::{Block, Device, Mapper};
use crate::nest::{Options, Scheduler, Scope};
use crate::promote::fold;
use crate::{Checked, Row, STORE_LIMIT, Step, Tree};

/// From one launch to the next.
pub(super) const LAUNCH: f64 = 4000.0;

/// From one instance of a thread to its next.
const LATENCY: f64 = 50.0;

/// The operations and loads that all threads together do in a cycle.
pub(super) const LANES: f64 = 4000.0;

/// The bytes that the device's memory gives in a cycle.
pub(super) const BANDWIDTH: f64 = 1500.0;

fn mapper<'a>(scheduler: &'a Scheduler) -> Mapper<'a> {
    Mapper::new(scheduler, Device { can_run: &|_| true, tile_bytes: 0.0, prefers_tiles: false })
}

/// The cycles that each statement takes. Those without threads count as one thread of the device.
pub fn estimate(checked: &Checked) -> Result<Vec<f64>> {
    let scop = checked.scop();
    let mut cycles = vec![0.0; checked.scop().statements.len()];
    mapper(&Scheduler::new(scop, Options::default())?).visit(checked.tree(), &Scope::default(), &mut cycles);
    for store in checked.stores() {
        if store.bytes(scop)? > STORE_LIMIT {
            cycles[fold::users(scop, store.variable)[0].0] = f64::INFINITY;
        }
    }
    Ok(cycles)
}

/// The number of instances that each statement is expected to have.
pub fn instances(scop: &Scop) -> Result<Vec<f64>> {
    let scheduler = Scheduler::new(scop, Options::default())?;
    let mapper = mapper(&scheduler);
    Ok(scop.statement_ids().map(|id| mapper.instances(id)).collect())
}

impl Mapper<'_> {
    pub(super) fn instances(&self, id: StmtId) -> f64 {
        self.scheduler.shape(id).instances(&self.scheduler.parallelotope(id, &Scope::default()))
    }

    /// The number of iterations of `scope`.
    fn iterations(&self, statements: &[StmtId], scope: &Scope) -> f64 {
        let outside = |depth| Scope::default().with(scope.limits[..depth].iter().cloned());
        scope
            .limits
            .iter()
            .enumerate()
            .map(|(depth, (row, _))| self.span(statements, row, &outside(depth)))
            .product()
    }

    /// What the launches alone cost if `row` is the next loop of the host.
    pub(super) fn launch_cycles(&self, statements: &[StmtId], row: &Row, scope: &Scope) -> f64 {
        if self.is_in_block {
            0.0
        } else {
            LAUNCH * self.iterations(statements, &scope.with([(row.clone(), 1)]))
        }
    }

    /// Those of `tree` in all iterations of `scope`.
    pub(super) fn cycles(&self, tree: &Tree, scope: &Scope) -> f64 {
        if self.is_in_block {
            return self.block_cycles(tree, scope);
        }
        let mut cycles = vec![0.0; self.scheduler.scop.statements.len()];
        self.visit(tree, scope, &mut cycles);
        cycles.iter().sum()
    }

    fn visit(&self, tree: &Tree, scope: &Scope, cycles: &mut [f64]) {
        match tree {
            Tree::Leaf(leaf) => cycles[leaf.statement.0] = LATENCY * self.instances(leaf.statement),
            Tree::Sequence(parts) => parts.iter().for_each(|part| self.visit(part, scope, cycles)),
            Tree::Loop(inner) => match &inner.step {
                Step::Point(row) => self.visit(&inner.body, &scope.with([(row.clone(), 1)]), cycles),
                _ => self.visit(&inner.body, scope, cycles),
            },
            Tree::Tile(body) if let Some(block) = Block::of(body) => {
                self.add_wavefront(&block, scope, self.iterations(&body.statements(), scope), cycles)
            }
            Tree::Tile(body) => {
                let statements = body.statements();
                let launches = self.iterations(&statements, scope);
                for id in &statements {
                    let shape = self.scheduler.shape(*id);
                    let instances = self.instances(*id);
                    let threads: f64 =
                        body.grid().0.iter().map(|row| self.span(&[*id], row, scope)).product();
                    let chain = LATENCY * instances / threads;
                    let arithmetic = instances * (shape.operations + shape.references.len() as f64) / LANES;
                    let bytes = self.scheduler.footprint(&[*id], scope) * launches;
                    let traffic = bytes.min(8.0 * instances * shape.references.len() as f64) / BANDWIDTH;
                    cycles[id.0] =
                        launches * LAUNCH / statements.len() as f64 + chain.max(arithmetic).max(traffic);
                }
            }
        }
    }
}
