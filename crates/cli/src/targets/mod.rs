//! The list of back ends, and their flags. No other module knows one of them.

mod estimates;
mod gpu;
mod hls;

use std::sync::Arc;

use clap::parser::ValueSource;
use clap::{Args, ValueEnum};
pub use estimates::estimates;
pub use gpu::{as_ppcg, sizes_parser};
use scopc_codegen::Backend;
use scopc_gpu::{Dialect, Gpu};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Target {
    /// C with OpenMP
    C,
    /// CUDA kernels, and C that calls them
    Cuda,
    /// OpenCL kernels, and C that calls them
    Opencl,
    /// An accelerator in C++ for Vitis HLS or Merlin, and C that calls it
    Hls,
}

/// The targets whose output is a folder, and those for which `bench` writes one.
pub const WITH_FOLDER: [(&str, &str); 3] = [("target", "cuda"), ("target", "opencl"), ("target", "hls")];
pub const TIMED_ELSEWHERE: [(&str, &str); 1] = [("target", "cuda")];

#[derive(Args)]
#[group(id = "target_flags")]
pub struct Flags {
    #[command(flatten)]
    gpu: gpu::Flags,
    #[command(flatten)]
    hls: hls::Flags,
}

/// The back end whose output is C alone.
pub fn plain() -> Arc<dyn Backend> {
    Arc::new(scopc_cpu::OpenMp)
}

impl Flags {
    pub fn backend(&self, target: Target) -> Arc<dyn Backend> {
        match target {
            Target::C => plain(),
            Target::Cuda => Arc::new(Gpu::new(Dialect::Cuda, self.gpu.options())),
            Target::Opencl => Arc::new(Gpu::new(Dialect::OpenCl, self.gpu.options())),
            Target::Hls => Arc::new(scopc_hls::Hls(self.hls.options())),
        }
    }
}

/// What is wrong if `matches` has a flag of another target than its own.
pub fn stray_flag(command: &str, matches: &clap::ArgMatches) -> Option<String> {
    let is_given = |id: &&str| {
        matches.ids().any(|one| one == *id) && matches.value_source(id) == Some(ValueSource::CommandLine)
    };
    let target = *matches.try_get_one::<Target>("target").ok()??;
    let stray = |owners: &[Target], name: &str, ids: &[&str]| {
        let id = ids.iter().copied().find(is_given).filter(|_| !owners.contains(&target))?;
        Some(format!("--{} needs --target {name}", id.replace('_', "-")))
    };
    let first_given = |ids: &[&str]| ids.iter().copied().find(is_given).map(|id| id.replace('_', "-"));
    match target {
        _ if command == "tune"
            && let Some(flag) = first_given(&["tuning", "load_schedule", "script", "tile_size"]) =>
        {
            Some(format!("`tune` starts from the default schedule, so it takes no --{flag}"))
        }
        Target::Cuda | Target::Opencl | Target::Hls if command == "tune" => {
            Some("`tune` needs --target c".into())
        }
        Target::Hls if let Some(flag) = first_given(&["tile_sizes"]) => {
            Some(format!("--{flag} needs --target c, cuda or opencl; --pin steers a design"))
        }
        Target::Hls if command == "bench" => {
            Some("`bench` cannot time a design; `compile -v` prints its estimates".into())
        }
        Target::Opencl if command == "bench" => Some("`bench` needs --target c or cuda".into()),
        Target::Opencl if is_given(&"emulate") => {
            Some("--emulate needs --target cuda; PoCL and Oclgrind run OpenCL kernels on a CPU".into())
        }
        Target::C if command == "bench" && is_given(&"output") => Some("-o needs --target cuda".into()),
        Target::C if is_given(&"verbose") => Some("--verbose needs --target cuda, opencl or hls".into()),
        _ if let Some(fault) = stray(&[Target::C], "c", &["cpu", "tuning", "no_threads"]) => Some(fault),
        _ => stray(
            &[Target::Cuda, Target::Opencl],
            "cuda or opencl",
            &["texture", "no_surface", "place", "sizes", "emulate"],
        )
        .or(stray(
            &[Target::Hls],
            "hls",
            &["hls_dialect", "device", "clock", "max_dsp", "max_memory", "param", "pin"],
        )),
    }
}
