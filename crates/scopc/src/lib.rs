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

mod assemble;
mod bench;
mod cc;
#[doc(hidden)]
pub mod cli;
mod cpu;
pub mod cuda;
mod dump;
mod explain;
mod gain;
pub mod hls;
mod improve;
mod lanes;
mod machine;
pub mod pet;
mod pipeline;
mod ppcg;
mod report;
mod schedules;
mod splice;
mod stack;
mod steering;
mod target;
mod toolchain;
mod tune;
mod verify;
pub mod zones;

use std::ffi::OsString;
use std::path::Path;

pub use cpu::Cpu;
use scopc_frontend::Compiler;
pub use scopc_scop::passes::Pass;
pub use target::Target;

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

/// How to read and transform a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    /// What C output is tuned for.
    pub cpu: Cpu,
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
    /// Lets floating-point sums, products and extremes be regrouped, which changes their rounding.
    pub reassociate: bool,
    pub disabled_passes: Vec<Pass>,
    pub(crate) steering: steering::Steering,
}

impl Options {
    fn c_compiler(&self) -> Compiler {
        self.compiler.as_deref().map_or_else(Compiler::from_env, Compiler::new).with_flags(&self.flags)
    }

    /// The C compiler, with the flags under which a copy of `source` builds in another folder.
    fn compiler_words(&self, source: &Path) -> Vec<OsString> {
        let (command, folder) =
            (self.c_compiler().command(), source.parent().filter(|parent| *parent != Path::new("")));
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(OsString::from);
        words
            .chain(["-iquote".into(), cli::output::undashed(folder.unwrap_or(".".as_ref())).into()])
            .collect()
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

/// Why a file has no output. It displays as a message for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Rewrites the regions of the C file at `path` for the target of `options`.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    stack::with_large_stack(|| match lanes::can_split(options) {
        true => lanes::compile(path, options),
        false => pipeline::Unit::read(path, options)?.compile(),
    })
}
