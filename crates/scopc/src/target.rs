//! What the pipeline does differently for each back end.

use scopc_codegen::cpp;
use scopc_codegen::host::NewCode;
use scopc_cuda::{Device, Naming};
use scopc_hls::Accelerator;
use scopc_sched::{Checked, Loop, Order, Run, Tree};
use scopc_scop::passes::{Pass, STORAGE};
use scopc_scop::{Reach, Scop, StmtId};

use crate::pipeline::Staged;
use crate::{Cpu, Options, cuda, hls};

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

/// The statements that lack threads, or vectors that run along the rows of their arrays.
fn slow_statements(scop: &Scop, tree: &Tree) -> scopc_isl::Result<Vec<StmtId>> {
    let mut slow = Vec::new();
    for (leaf, loops) in tree.leaves() {
        let (id, innermost) = (leaf.statement, loops.last().map(|inner| inner.run));
        if leaf.product.is_some() || innermost.is_some_and(Run::is_grid) {
            continue;
        }
        let mut is_fast = innermost == Some(Run::Simd) && loops.iter().any(|inner| inner.run.has_threads());
        for (access, _) in scop.statement(id).body.accesses() {
            let is_strided = |steps: Vec<f64>| steps.iter().rev().skip(1).any(|step| *step != 0.0);
            is_fast = is_fast
                && !scopc_sched::steps(id, access, &Loop::point_rows(&loops))?
                    .pop()
                    .flatten()
                    .is_some_and(is_strided);
        }
        slow.extend((!is_fast).then_some(id));
    }
    Ok(slow)
}

impl Options {
    fn tile(&self) -> Option<i64> {
        self.tile_size.map(|size| size.get().into())
    }

    pub(crate) fn scheduling(&self) -> scopc_sched::Options {
        let machine = if let Target::C = self.target { self.cpu.machine() } else { Default::default() };
        scopc_sched::Options {
            tile_size: self.tile(),
            machine,
            choices: self.steering.choices.clone(),
            is_detected: self.autodetect,
            may_be_wider: self.cpu == Cpu::Sse2,
            vectorises: !self.steering.is_unvectorised,
            regroups: self.steering.has_fast_math,
        }
    }

    pub(crate) fn schedule(&self, scop: &Scop) -> scopc_isl::Result<Tree> {
        let options = self.scheduling();
        match self.target {
            Target::C => scopc_sched::schedule(scop, options),
            Target::Cuda(_) => scopc_cuda::schedule(scop, options, None),
            Target::Hls(_) => scopc_sched::circuit::schedule(scop),
        }
    }

    /// The schedule that tiles `order`, or maps it to a device.
    pub(crate) fn follow(&self, scop: &Scop, order: &Order) -> scopc_isl::Result<Tree> {
        match self.target {
            Target::C => order.on_cpu(scop, self.scheduling()),
            Target::Cuda(_) => scopc_cuda::schedule(scop, self.scheduling(), Some(order)),
            Target::Hls(_) => unreachable!("the command line gives a design no order"),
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

    /// The groups of passes that are tried one after the other.
    pub(crate) fn rounds(&self) -> &'static [&'static [Pass]] {
        match self.target {
            Target::C => &[
                STORAGE,
                &[Pass::Peel, Pass::Snapshot],
                &[Pass::Reduce, Pass::Transpose],
                &[Pass::Split, Pass::Privatise, Pass::Terms],
            ],
            Target::Cuda(_) => &[STORAGE, &[Pass::Peel], &[Pass::Reduce]],
            // A design regroups terms within its unrolled cores, which needs no new accumulator.
            Target::Hls(_) => &[STORAGE],
        }
    }

    /// The statements that taking a reduction's terms in any order might speed up.
    pub(crate) fn slow_statements(&self, scop: &Scop, tree: &Tree) -> scopc_isl::Result<Vec<StmtId>> {
        if self.tile_size.is_some() { Ok(tree.statements()) } else { slow_statements(scop, tree) }
    }

    pub(crate) fn loops<'a>(&self, checked: &Checked<'a>) -> scopc_isl::Result<scopc_cpu::Loops<'a>> {
        let gains = (!self.insists()).then(|| scopc_sched::gains(checked, self.scheduling())).transpose()?;
        let mut loops = scopc_cpu::loops(
            checked,
            self.cpu.machine().vector_bytes,
            self.tile_size.is_none(),
            self.autodetect && self.tile_size.is_none(),
            gains.as_ref(),
        )?;
        loops.has_pragmas = !self.steering.no_pragmas;
        Ok(loops)
    }

    /// The new code for the user's file, and that for a device.
    pub(crate) fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        naming: &Naming,
    ) -> Staged<(Box<dyn NewCode + 'a>, Device, Option<Accelerator>)> {
        Ok(match &self.target {
            Target::C => (Box::new(self.loops(checked)?), Device::default(), None),
            Target::Cuda(cuda) => {
                let (caller, device) = scopc_cuda::translate(
                    checked,
                    &cuda.with_tiles(self.tile(), &self.steering.choices.sizes),
                    naming,
                )?;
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
                    warnings: design.warnings.clone(),
                    ..Device::default()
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
