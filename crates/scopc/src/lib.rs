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
//! [`script`] takes regions through steps of your choice. [`cuda`] has the options of that target, and [`hls`] those of its own.
//! Without the default feature `cli`, the crate is only this library.

pub mod cuda;
pub mod hls;
pub mod pet;
pub mod script;
pub mod zones;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use scopc_cli as cli;
pub use scopc_driver::Error;
pub use scopc_driver::given::Notation;
pub use scopc_driver::report::{Message as Diagnostic, Place};
use scopc_driver::steering::{Ordering, Steering};
use scopc_driver::steps::Script;
use scopc_driver::tuning::Tuning;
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
    /// The tile size along each loop of a nest, from the outside in. 0 leaves one to scopc.
    pub tile_sizes: Vec<u16>,
    /// A file of steps, which take the place of the scheduler's.
    pub script: Option<PathBuf>,
    /// A file that `scopc tune` wrote.
    pub tuning: Option<PathBuf>,
    /// A file with the order of each region, in isl's notation or in OpenScop. It is checked, and it beats a script.
    pub schedule: Option<PathBuf>,
}

impl Options {
    fn for_driver(&self) -> Result<scopc_driver::Options, Error> {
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
            tile_sizes,
            script,
            tuning,
            schedule,
        } = self.clone();
        let mut steering = Steering {
            script: script.as_deref().map(Script::read).transpose().map_err(Error::of_file)?,
            tuning: tuning.as_deref().map(Tuning::read).transpose().map_err(Error::of_file)?,
            ordering: schedule.map_or(Ordering::Scheduler, Ordering::File),
            ..Steering::default()
        };
        steering.choices.sizes = tile_sizes;
        Ok(scopc_driver::Options {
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
            steering,
        })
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
    /// The same, with their parts.
    pub diagnostics: Vec<Diagnostic>,
}

/// Rewrites the regions of the C file at `path` for the target of `options`.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    compiled(path, &options.for_driver()?)
}

fn compiled(path: &Path, options: &scopc_driver::Options) -> Result<Compiled, Error> {
    let scopc_driver::Compiled { text, files, device, warnings: diagnostics } =
        scopc_driver::with_large_stack(|| scopc_driver::compile(path, options))?;
    let warnings = diagnostics.iter().map(ToString::to_string).collect();
    Ok(Compiled { text, files, kernels: scopc_gpu::kernels(&device), warnings, diagnostics })
}

/// What `--save-schedule` writes for the C file at `path`, and the warnings.
pub fn schedules(
    path: &Path,
    options: &Options,
    notation: Notation,
) -> Result<(String, Vec<Diagnostic>), Error> {
    let options = options.for_driver()?;
    scopc_driver::with_large_stack(|| scopc_driver::given::saved_schedules(path, &options, notation))
}
