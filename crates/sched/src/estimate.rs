//! Estimates the time that a schedule takes, so that schedules of different models can be compared.

use scopc_frontend::{Storage, Variable};
use scopc_isl::Result;

use crate::machine::{BANDWIDTH, FRESH_BYTE, THREADS};
use crate::nest::{Options, Scheduler, Scope};
use crate::promote::fold;
use crate::{Checked, Leaf, Row, Run, STORE_LIMIT, Step, Tree};

/// The share of their time that threads lose for each loop around the one that they share.
const WAITING: f64 = 0.1;

/// The cycles that each statement takes, its temporaries included.
pub fn estimate(checked: &Checked, options: Options) -> Result<Vec<f64>> {
    let scop = checked.scop();
    let tree = checked.tree();
    let scheduler = Scheduler::of(checked, options)?;
    let mut cycles = vec![0.0; scop.statements.len()];
    scheduler.visit(tree, &Scope::default(), None, &mut cycles)?;
    for store in checked.stores() {
        let bytes = store.bytes(scop)?;
        let user = fold::users(scop, store.variable)[0];
        let touched = match scop.has_open_sizes {
            true => scheduler.footprints(&[user], &Scope::default())[&store.variable].min(bytes),
            false => bytes,
        };
        cycles[user.0] += if bytes > STORE_LIMIT { f64::INFINITY } else { touched * FRESH_BYTE };
    }
    Ok(cycles)
}

impl Scheduler<'_> {
    /// `cached` is the outermost scope so far whose data fits the cache.
    fn visit(&self, tree: &Tree, scope: &Scope, cached: Option<&Scope>, cycles: &mut [f64]) -> Result<()> {
        let fits = |scope: &Scope| self.footprint(&tree.statements(), scope) <= self.options.machine.cache();
        let cached = cached.or_else(|| fits(scope).then_some(scope));
        match tree {
            Tree::Leaf(leaf) => {
                cycles[leaf.statement.0] = self.cycles(leaf, scope, cached.unwrap_or(scope))?
            }
            Tree::Tile(body) => self.visit(body, &Scope { points: 0, ..scope.clone() }, cached, cycles)?,
            Tree::Sequence(parts) => {
                for part in parts {
                    self.visit(part, scope, cached, cycles)?;
                }
            }
            Tree::Loop(inner) => {
                let mut inside = match &inner.step {
                    Step::Point(row) => Scope { points: scope.points + 1, ..scope.with([(row.clone(), 1)]) },
                    Step::Tile(row, size) => scope.with([(row.clone(), *size)]),
                    Step::Wavefront => scope.clone(),
                };
                // Where sizes may be far smaller than expected, threads wait more with each loop around theirs.
                if !scope.threaded
                    && !inner.run.has_threads()
                    && tree.statements().iter().any(|id| self.is_open(*id, scope))
                {
                    inside.idle += WAITING;
                }
                inside.threaded |= inner.run.has_threads();
                inside.simd = matches!(inner.run, Run::Simd | Run::SimdReduction);
                // The steps of a skewed tile slide over its data, so it is enough that one of them fits.
                let is_skewed = |(row, _): &(Row, i64)| {
                    row.statements().any(|id| row.slope(id).iter().filter(|factor| **factor != 0).count() > 1)
                };
                let slides = scope.points == 0
                    && matches!(inner.step, Step::Point(_))
                    && scope.limits.iter().any(is_skewed);
                let cached = cached.or_else(|| (slides && fits(&inside)).then_some(scope));
                self.visit(&inner.body, &inside, cached, cycles)?;
            }
        }
        Ok(())
    }

    fn cycles(&self, leaf: &Leaf, scope: &Scope, cached: &Scope) -> Result<f64> {
        let id = leaf.statement;
        let instances = self.instances(id);
        // What stands for a matrix is folded into the cache, or else charged as new memory.
        let is_folded = |variable: &Variable| variable.storage == Storage::Added && !variable.has_free_layout;
        let from_memory = self
            .footprints(&[id], cached)
            .into_iter()
            .filter(|(id, _)| !is_folded(self.scop.region.variable(*id)));
        let traffic = from_memory.map(|(_, bytes)| bytes).sum::<f64>()
            / self.parallelotope(id, cached).volume()
            / BANDWIDTH;
        let each = match &leaf.product {
            Some(product) if product.window.is_some() => product.cycles() + traffic,
            Some(product) => product.cycles(),
            None => self.instance_cycles(leaf, scope)? + self.shape(id).toil + traffic,
        };
        Ok(instances * each / if scope.threaded { (THREADS * (1.0 - scope.idle)).max(1.0) } else { 1.0 })
    }
}
