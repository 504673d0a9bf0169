//! The back end for GPUs, which writes CUDA or OpenCL.
//!
//! A region becomes offloads that run on the device, each a function with its transfers, its
//! launches and the host's loops around them. The user's file stays C. It calls those functions, and runs
//! whatever lies between them.

mod caller;
mod code;
mod dialect;
mod kernel;
mod offload;
mod options;
mod package;
mod place;
mod product;
mod runners;
mod runtime;
mod sizes;
mod transfer;
mod translate;
mod view;
mod warnings;

use code::Code;
pub use code::{Kernel, Placed, kernels};
pub use dialect::Dialect;
pub use options::{OpenClFlags, Options};
pub use place::{Memory, Textures};
use scopc_codegen::{Backend, Device, Generated, Settings, Surroundings};
use scopc_sched::{Checked, Order, Plan, Tree, grid};
use scopc_scop::offload::obstacle;
use scopc_scop::passes::{Pass, STORAGE};
use scopc_scop::{Reach, Result, Scop, StmtId};
pub use sizes::Sizes;

#[derive(Clone, Debug)]
pub struct Gpu(Options);

impl Gpu {
    pub fn new(dialect: Dialect, options: Options) -> Gpu {
        Gpu(Options { dialect, ..options })
    }

    /// It follows `order`, if there is one.
    fn tree(
        &self,
        scop: &Scop,
        options: scopc_sched::Options,
        order: Option<&Order>,
        has_tiles: bool,
    ) -> Result<Tree> {
        // A launch may take in the nests around it, so none is kept.
        let options = scopc_sched::Options { machine: Default::default(), kept: Vec::new(), ..options };
        let obstacles = scop.statement_ids().map(|id| obstacle(scop, id, self.0.abilities()));
        let obstacles = obstacles.collect::<scopc_isl::Result<Vec<_>>>()?;
        let can_run = &|id: StmtId| obstacles[id.0].is_none();
        let tile_bytes = if has_tiles { self.0.wavefront_bytes() as f64 } else { 0.0 };
        let prefers_tiles = self.0.prefers_wavefronts || options.tile_size.is_some();
        Ok(match order {
            Some(order) => grid::follow(scop, options, order, can_run)?,
            None => grid::schedule(scop, options, grid::Device { can_run, tile_bytes, prefers_tiles })?,
        })
    }
}

impl Backend for Gpu {
    fn device(&self) -> Option<&dyn Device> {
        Some(self)
    }

    fn schedule(&self, scop: &Scop, options: scopc_sched::Options) -> Result<Plan> {
        let has_tiles = options.choices.sizes.is_empty() && !scop.is_last_resort;
        Ok(Plan::of(scop, &self.tree(scop, options, None, has_tiles)?)?)
    }

    fn follow(&self, scop: &Scop, options: scopc_sched::Options, order: &Order) -> Result<Plan> {
        Ok(Plan::of(scop, &self.tree(scop, options, Some(order), false)?)?)
    }

    fn misfit(&self, checked: &Checked) -> Result<Option<&'static str>> {
        let can_run = &|id| matches!(obstacle(checked.scop(), id, self.0.abilities()), Ok(None));
        Ok(scopc_sched::forms::for_gpu(checked.scop(), checked.tree(), can_run)?)
    }

    fn order(&self, scop: &Scop, options: scopc_sched::Options) -> Result<Order> {
        Ok(Order::of_launches(&self.tree(scop, options, None, false)?))
    }

    fn rounds(&self) -> &'static [&'static [Pass]] {
        &[
            STORAGE,
            &[Pass::Map, Pass::DeadWrites, Pass::Peel],
            &[Pass::Snapshot, Pass::Initial],
            &[Pass::Reduce],
        ]
    }

    fn estimate(&self, checked: &Checked, _: scopc_sched::Options) -> Result<Vec<f64>> {
        Ok(grid::estimate(checked)?)
    }

    /// Only the device tests the subscripts that [`Reach::Declared`] relies on.
    fn can_generate(&self, checked: &Checked) -> Result<bool> {
        Ok(checked.scop().reach == Reach::Anywhere
            || translate::is_all_on_device(checked.scop(), checked.tree(), self.0.abilities())?)
    }

    fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        settings: &Settings,
        file: &Surroundings,
    ) -> Result<Generated<'a>> {
        let scopc_sched::Options { tile_size, choices, .. } = &settings.scheduling;
        let options = Options { tile_size: *tile_size, tile_sizes: choices.sizes.clone(), ..self.0.clone() };
        let (caller, code) = translate::translate(checked, &options, file)?;
        Ok(Generated { host: Box::new(caller), device: Some(Box::new(code)) })
    }
}
