//! Takes regions through steps of your choice. `docs/scripts.md` has their language.
//!
//! ```
//! let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/matmul.c");
//! let options = scopc::Options::default();
//! let mut program = scopc::script::Program::open(file.as_ref(), &options)?;
//! let region = &mut program.regions[0];
//! assert!(region.check("reverse: k").unwrap_err().diagnostics()[0].summary.contains("which depends on it"));
//! region.apply("tile: i by 16, j by 64")?;
//! assert!(region.outline()?.contains("tile of 64 along j"));
//! assert!(program.compile(&options)?.warnings.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::{Path, PathBuf};

pub use scopc_driver::session::{Access, Dependences, Region, Statement};
use scopc_driver::steps::{HEADER, Script};

use crate::{Compiled, Diagnostic, Error, Options};

/// A C file. Its sets stay on the thread that opened it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Program {
    pub path: PathBuf,
    /// Those that have a model, in the order of the file.
    pub regions: Vec<Region>,
    /// The warnings, with one for each region that has none.
    pub diagnostics: Vec<Diagnostic>,
}

impl Program {
    /// Each region starts with the steps that the script or the tuning of `options`, or its own pragmas, have for it.
    pub fn open(path: &Path, options: &Options) -> Result<Program, Error> {
        let options = options.for_driver()?;
        let (regions, diagnostics) =
            scopc_driver::with_large_stack(|| scopc_driver::session::regions(path, &options))?;
        Ok(Program { path: path.into(), regions, diagnostics })
    }

    /// The steps of all regions, as a file for `--script`.
    pub fn script(&self) -> String {
        let sections = self.regions.iter().filter(|region| !region.steps().is_empty());
        sections.fold(format!("{HEADER}\n"), |text, region| {
            format!(
                "{text}\nregion {} {}\n{}\n",
                region.function(),
                region.number(),
                region.steps().join("\n")
            )
        })
    }

    /// As [`compile`](crate::compile), with the regions' steps in the place of a script. It reads the file again.
    pub fn compile(&self, options: &Options) -> Result<Compiled, Error> {
        let mut options = Options { script: None, ..options.clone() }.for_driver()?;
        options.steering.script =
            Some(Script::new(&self.script(), "the steps".as_ref()).map_err(Error::of_file)?);
        crate::compiled(&self.path, &options)
    }
}
