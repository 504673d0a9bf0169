//! What the pipeline does differently for each back end.

use scopc_codegen::cpp;
use scopc_codegen::host::NewCode;
use scopc_cuda::{Device, Naming};
use scopc_hls::Accelerator;
use scopc_sched::{Checked, Run, Tree};
use scopc_scop::{Reach, Scop, StmtId};

use crate::pipeline::Staged;
use crate::{Options, cuda, hls};

/// What to generate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Target {
    /// C with OpenMP.
    #[default]
    C,
    /// C that calls the functions of a `.cu` file.
    Cuda(cuda::Options),
    /// C that calls the top functions of an HLS design.
    Hls(hls::Options),
}

/// The statements that lack threads or vectors.
fn slow_statements(tree: &Tree, has_threads: bool, has_vectors: bool) -> Vec<StmtId> {
    match tree {
        Tree::Leaf(leaf) => Vec::from_iter(
            (leaf.product.is_none() && (!has_threads || !has_vectors)).then_some(leaf.statement),
        ),
        Tree::Sequence(parts) => {
            parts.iter().flat_map(|part| slow_statements(part, has_threads, has_vectors)).collect()
        }
        Tree::Tile(body) => slow_statements(body, has_threads, has_vectors),
        Tree::Loop(inner) => {
            let is_grid = inner.run.is_grid();
            slow_statements(
                &inner.body,
                has_threads || is_grid || inner.run.has_threads(),
                is_grid || inner.run == Run::Simd,
            )
        }
    }
}

impl Options {
    fn tile(&self) -> Option<i64> {
        self.tile_size.map(|size| size.get().into())
    }

    fn scheduling(&self) -> scopc_sched::Options {
        let machine = if let Target::C = self.target { self.cpu.machine() } else { Default::default() };
        scopc_sched::Options { tile_size: self.tile(), machine }
    }

    pub(crate) fn schedule(&self, scop: &Scop) -> scopc_isl::Result<Tree> {
        let options = self.scheduling();
        match self.target {
            Target::C => scopc_sched::schedule(scop, options),
            Target::Cuda(_) => scopc_cuda::schedule(scop, options),
            Target::Hls(_) => scopc_sched::circuit::schedule(scop),
        }
    }

    /// The cycles that each statement is expected to take.
    pub(crate) fn estimate(&self, checked: &Checked) -> scopc_isl::Result<Vec<f64>> {
        match self.target {
            Target::C => scopc_sched::estimate(checked, self.scheduling()),
            Target::Cuda(_) => scopc_sched::grid::estimate(checked),
            Target::Hls(_) => scopc_sched::circuit::estimate(checked),
        }
    }

    /// The statements that taking a reduction's terms in any order might speed up.
    pub(crate) fn slow_statements(&self, tree: &Tree) -> Vec<StmtId> {
        match self.target {
            // A design regroups terms within its unrolled cores, which needs no new accumulator.
            Target::Hls(_) => Vec::new(),
            _ if self.tile_size.is_some() => tree.statements(),
            _ => slow_statements(tree, false, false),
        }
    }

    /// The new code for the user's file, and that for a device.
    pub(crate) fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        naming: &Naming,
    ) -> Staged<(Box<dyn NewCode + 'a>, Device, Option<Accelerator>)> {
        Ok(match &self.target {
            Target::C => (Box::new(scopc_cpu::loops(checked)?), Device::default(), None),
            Target::Cuda(cuda) => {
                let (caller, device) =
                    scopc_cuda::translate(checked, &cuda.with_tile_size(self.tile()), naming)?;
                (Box::new(caller), device, None)
            }
            Target::Hls(hls) => {
                let mut top =
                    format!("scopc_{}_{}", cpp::plain(naming.stem), checked.scop().region.place.line);
                while naming.taken.contains(&top) {
                    top.push('_');
                }
                let (caller, design) =
                    scopc_hls::translate(checked, &hls.with(self.tile(), self.reassociate), &top)?;
                let device = Device {
                    lines: design.lines.clone(),
                    kernels: Vec::new(),
                    warnings: design.warnings.clone(),
                };
                (Box::new(caller), device, Some(design))
            }
        })
    }

    /// Whether the back end can generate this schedule. Only a device tests the subscripts that [`Reach::Declared`] relies on.
    pub(crate) fn can_generate(&self, checked: &Checked) -> scopc_isl::Result<bool> {
        let (scop, tree) = (checked.scop(), checked.tree());
        match self.target {
            Target::Hls(_) => scopc_hls::can_run(checked),
            _ => Ok(scop.reach == Reach::Anywhere || scopc_cuda::is_all_on_device(scop, tree)?),
        }
    }
}
