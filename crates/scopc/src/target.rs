//! What the pipeline does differently for each back end.

use scopc_codegen::host::NewCode;
use scopc_cuda::{Device, Naming};
use scopc_sched::{Checked, Run, Tree};
use scopc_scop::{Reach, Scop, StmtId};

use crate::pipeline::Staged;
use crate::{Options, cuda};

/// What to generate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Target {
    /// C with OpenMP.
    #[default]
    C,
    /// C that calls the functions of a `.cu` file.
    Cuda(cuda::Options),
}

/// The statements that lack threads or vectors.
fn slow_statements(tree: &Tree, has_threads: bool, has_vectors: bool) -> Vec<StmtId> {
    match tree {
        Tree::Leaf(leaf) => Vec::from_iter((!has_threads || !has_vectors).then_some(leaf.statement)),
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

    pub(crate) fn schedule(&self, scop: &Scop) -> scopc_isl::Result<Tree> {
        let options = scopc_sched::Options { tile_size: self.tile() };
        match self.target {
            Target::C => scopc_sched::schedule(scop, options),
            Target::Cuda(_) => scopc_cuda::schedule(scop, options),
        }
    }

    /// The cycles that each statement is expected to take.
    pub(crate) fn estimate(&self, checked: &Checked) -> scopc_isl::Result<Vec<f64>> {
        match self.target {
            Target::C => scopc_sched::estimate(checked),
            Target::Cuda(_) => scopc_sched::grid::estimate(checked),
        }
    }

    /// The statements that taking a reduction's terms in any order might speed up.
    pub(crate) fn slow_statements(&self, tree: &Tree) -> Vec<StmtId> {
        if self.tile_size.is_some() { tree.statements() } else { slow_statements(tree, false, false) }
    }

    /// The new code for the user's file, and that for a device.
    pub(crate) fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        naming: &Naming,
    ) -> Staged<(Box<dyn NewCode + 'a>, Device)> {
        Ok(match &self.target {
            Target::C => (Box::new(scopc_cpu::loops(checked)?), Device::default()),
            Target::Cuda(cuda) => {
                let (caller, device) =
                    scopc_cuda::translate(checked, &cuda.with_tile_size(self.tile()), naming)?;
                (Box::new(caller), device)
            }
        })
    }
}

/// Whether a back end can generate `tree`. Only a device tests the subscripts that [`Reach::Declared`] relies on.
pub fn can_generate(scop: &Scop, tree: &Tree) -> scopc_isl::Result<bool> {
    Ok(scop.reach == Reach::Anywhere || scopc_cuda::is_all_on_device(scop, tree)?)
}
