//! The CUDA back end.
//!
//! A region becomes stretches that run on the device, each a function of a `.cu` file with its transfers, its
//! launches and the host's loops around them. The user's file stays C. It calls those functions, and runs
//! whatever lies between them.

mod caller;
mod kernel;
mod place;
mod product;
mod sizes;
mod stretch;
mod transfer;
mod view;
mod warnings;

use std::collections::HashSet;

use scopc_codegen::cpp;
use scopc_frontend::Diagnostic;
use scopc_sched::{Checked, Order, Tree};
use scopc_scop::offload::obstacle;
use scopc_scop::{Error, Reach, Scop, StmtId};

pub use caller::Caller;
pub use place::{Memory, Textures};
pub use sizes::Sizes;
pub use warnings::has_inexact_calls;

/// The name and the text of the header that every `.cu` file includes.
pub const HEADER: (&str, &str) = (
    "scopc_cuda.h",
    concat!(
        include_str!("../runtime/calls.h"),
        include_str!("../runtime/texture.h"),
        include_str!("../runtime/array.h"),
        include_str!("../runtime/reduce.h")
    ),
);

/// The stand-in for CUDA's header of this name, and the C file that goes with it. Together they run a `.cu` file
/// on the CPU, if a C++ compiler builds that with [`EMULATOR_FLAGS`].
pub const EMULATOR_HEADER: (&str, &str) = ("cuda_runtime.h", include_str!("../emulator/cuda_runtime.h"));
pub const EMULATOR: &str = concat!(
    include_str!("../emulator/state.h"),
    include_str!("../emulator/memory.h"),
    include_str!("../emulator/textures.h"),
    include_str!("../emulator/threads.h")
);

/// The sanitizers make the compiler report each access, which the emulator receives in place of their libraries.
pub const EMULATOR_FLAGS: &str = "-x c++ -std=c++17 -O1 -fwrapv -ffp-contract=off -fno-exceptions -fno-strict-aliasing -fsanitize=thread,bounds";

/// The most instances without threads that stay on the device between two launches. Beyond that one thread
/// of a GPU takes longer than the transfers.
const LONGEST_SERIAL: f64 = 100_000.0;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub textures: Textures,
    pub no_surface: bool,
    /// The user's choices, by the array's name.
    pub places: Vec<(String, Memory)>,
    pub sizes: Sizes,
    /// Tiles with this size and uses shared memory wherever that is legal, whatever the costs.
    pub tile_size: Option<i64>,
    /// The tile of each kernel that `sizes` gives none. 0 is no choice.
    pub tile_sizes: Vec<u16>,
    /// The most bytes of shared memory for a kernel's tiles.
    pub most_shared: Option<u32>,
    /// Keeps no element of an array in a register.
    pub no_registers: bool,
    /// Takes PPCG's default sizes and its limit on shared memory, for comparison.
    pub is_baseline: bool,
}

/// What the code of one region is called.
pub struct Naming<'a> {
    /// The start of its functions' names.
    pub stem: &'a str,
    pub first_kernel: usize,
    /// The names that the user's file has.
    pub taken: &'a HashSet<String>,
}

/// A kernel of the output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    /// Its tile, block and grid, for people to read.
    pub sizes: String,
    pub arrays: Vec<Placed>,
}

/// An array that a kernel uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placed {
    pub name: String,
    pub memory: Memory,
    /// Why it is there, for people to read.
    pub reason: String,
    /// Whether blocks copy parts of it to shared memory, and whether threads keep elements in registers.
    pub has_shared_copy: bool,
    pub has_register_copy: bool,
}

/// The part of a region's code that goes into the `.cu` file.
#[derive(Clone, Debug, Default)]
pub struct Device {
    pub lines: Vec<String>,
    /// Those of the functions that the user's file calls.
    pub declarations: Vec<String>,
    pub kernels: Vec<Kernel>,
    pub warnings: Vec<Diagnostic>,
}

/// It follows `order`, if there is one.
pub fn schedule(
    scop: &Scop,
    options: scopc_sched::Options,
    order: Option<&Order>,
) -> scopc_isl::Result<Tree> {
    let obstacles =
        scop.statement_ids().map(|id| obstacle(scop, id)).collect::<scopc_isl::Result<Vec<_>>>()?;
    let can_run = &|id: StmtId| obstacles[id.0].is_none();
    match order {
        Some(order) => scopc_sched::grid::follow(scop, options, order, can_run),
        None => scopc_sched::grid::schedule(scop, options, can_run),
    }
}

/// For each step of the outermost sequence, whether it runs on the device.
fn on_device(scop: &Scop, steps: &[&Tree]) -> scopc_isl::Result<Vec<bool>> {
    let (instances, mut could) = (scopc_sched::grid::instances(scop)?, Vec::new());
    for step in steps {
        let mut suits = step.statements().iter().map(|id| instances[id.0]).sum::<f64>() <= LONGEST_SERIAL;
        for id in step.statements() {
            suits = suits && obstacle(scop, id)?.is_none();
        }
        could.push(step.has_grid() || suits && matches!(step, Tree::Tile(_)));
    }
    let reaches_a_grid =
        |way: &mut dyn Iterator<Item = usize>| way.take_while(|at| could[*at]).any(|at| steps[at].has_grid());
    let is_between = |at| reaches_a_grid(&mut (0..=at).rev()) && reaches_a_grid(&mut (at..steps.len()));
    // Only the device tests subscripts, and it can decline only before anything has changed.
    let is_all = scop.reach == Reach::Declared && steps.iter().any(|step| step.has_grid());
    Ok((0..steps.len()).map(|at| if is_all { could[at] } else { is_between(at) }).collect())
}

/// Whether the host has nothing to do in the schedule `tree`, which a model with [`Reach::Declared`] needs.
pub fn is_all_on_device(scop: &Scop, tree: &Tree) -> scopc_isl::Result<bool> {
    Ok(tree.has_grid() && !on_device(scop, &tree.steps())?.contains(&false))
}

/// The code for the user's file, and that for the device.
pub fn translate<'a>(
    checked: &Checked<'a>,
    options: &Options,
    naming: &Naming,
) -> Result<(Caller<'a>, Device), Error> {
    let (scop, steps) = (checked.scop(), checked.tree().steps());
    if scop.reach == Reach::Declared && !is_all_on_device(scop, checked.tree())? {
        return Err(scopc_isl::Error::Failed("the host cannot test subscripts from data".into()).into());
    }
    let placed: Vec<_> = steps.iter().copied().zip(on_device(scop, &steps)?).collect();
    let (mut caller, mut device, mut done) = (Caller::new(scop), Device::default(), 0);
    for run in placed.chunk_by(|a, b| a.1 && b.1) {
        done += run.len();
        if let [(step, false)] = run {
            caller.run(checked, if let Tree::Tile(body) = step { body } else { step })?;
            continue;
        }
        let tree = Tree::Sequence(run.iter().map(|(step, _)| (*step).clone()).collect());
        let later: Vec<_> = steps[done..].iter().flat_map(|step| step.statements()).collect();
        let first_kernel = naming.first_kernel + device.kernels.len();
        let mut name = format!("scopc_{}_{}_{first_kernel}", cpp::plain(naming.stem), scop.region.place.line);
        while naming.taken.contains(&name) {
            name.push('_');
        }
        let stretch = stretch::Stretch::new(checked, &tree, &later, options, first_kernel)?;
        stretch.print(&name, &mut device)?;
        caller.call(name, stretch.arguments());
    }
    device.warnings.extend(warnings::left_on_the_host(scop, !device.kernels.is_empty())?);
    Ok((caller, device))
}
