//! scopc, a polyhedral compiler for C, as a library.
//!
//! ```no_run
//! let mut options = scopc::Options::default();
//! options.flags.push("-DN=2000".into());
//! let compiled = scopc::compile("gemm.c".as_ref(), &options)?;
//! for warning in &compiled.warnings {
//!     eprint!("{warning}");
//! }
//! std::fs::write("gemm.fast.c", compiled.text)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`pet`] gives the polyhedral model of a file's regions, and [`zones`] the values in their variables.
//! [`cuda`] has the options of that target, and [`hls`] those of its own.
//! Without the default feature `cli`, the crate is only this library.

pub mod cuda;
pub mod hls;
pub mod pet;
pub mod zones;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use scopc_cli as cli;
pub use scopc_driver::Error;
use scopc_gpu::{Dialect, Gpu};
pub use scopc_sched::Cpu;
pub use scopc_scop::passes::Pass;

/// The sets, relations and functions of isl, the integer set library, that [`pet`] uses.
///
/// Methods have isl's names, so isl's manual describes them. They borrow their arguments. Objects
/// print in isl's notation, parse from it with [`str::parse`], and stay on the thread that made them.
pub mod isl {
    pub use scopc_isl::{
        Dim, Error, Id, Map, MultiAff, MultiPwAff, MultiUnionPwAff, NodeKind, PwAff, Result, Schedule,
        ScheduleNode, Set, Space, UnionMap, UnionSet, Val,
    };
}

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
    /// C that calls the functions of a C file with OpenCL kernels. They take the same options as CUDA's.
    OpenCl(cuda::Options),
}

/// How to read and transform a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    /// What C output is tuned for.
    pub cpu: Cpu,
    /// The threads to expect. By default the output suits 2 as well as 64.
    pub cores: Option<std::num::NonZeroU16>,
    /// The command that runs the C compiler. By default it is `$CC`, or `cc`.
    pub compiler: Option<String>,
    /// The compiler flags that the file needs, such as `-I` and `-D`.
    pub flags: Vec<OsString>,
    /// Leaves alone the regions in all functions but this one.
    pub function: Option<String>,
    /// Takes the loops that can be modelled as the regions, whatever the pragmas.
    pub autodetect: bool,
    /// Makes a region that stays as written an error.
    pub strict: bool,
    /// Leaves out the run-time test that different arrays do not overlap.
    pub assume_no_alias: bool,
    /// Tiles with this size and uses threads wherever that is legal, whatever the cost model says.
    pub tile_size: Option<std::num::NonZeroU16>,
    /// Lets floating-point sums, products and extremes be regrouped, and maths functions run in vectors. Both change the rounding.
    pub reassociate: bool,
    pub disabled_passes: Vec<Pass>,
}

impl Options {
    fn for_driver(&self) -> scopc_driver::Options {
        let Options {
            target,
            cpu,
            cores,
            compiler,
            flags,
            function,
            autodetect,
            strict,
            assume_no_alias,
            tile_size,
            reassociate,
            disabled_passes,
        } = self.clone();
        scopc_driver::Options {
            backend: match target {
                Target::C => Arc::new(scopc_cpu::OpenMp),
                Target::Cuda(options) => Arc::new(Gpu::new(Dialect::Cuda, options)),
                Target::OpenCl(options) => Arc::new(Gpu::new(Dialect::OpenCl, options)),
                Target::Hls(options) => Arc::new(scopc_hls::Hls(options)),
            },
            cpu,
            cores,
            compiler,
            flags,
            function,
            autodetect,
            strict,
            assume_no_alias,
            tile_size,
            reassociate,
            disabled_passes,
            steering: Default::default(),
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The whole file, with its regions rewritten.
    pub text: Vec<u8>,
    /// The name and text of each file that goes with it. The first has the code for a device.
    pub files: Vec<(String, Vec<u8>)>,
    pub kernels: Vec<cuda::Kernel>,
    /// A located message for each region that stays as written, or that could be reordered further.
    pub warnings: Vec<String>,
}

/// Rewrites the regions of the C file at `path` for the target of `options`.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let scopc_driver::Compiled { text, files, device, warnings } =
        scopc_driver::with_large_stack(|| scopc_driver::compile(path, &options.for_driver()))?;
    Ok(Compiled {
        text,
        files,
        kernels: scopc_gpu::kernels(&device),
        warnings: warnings.iter().map(ToString::to_string).collect(),
    })
}
