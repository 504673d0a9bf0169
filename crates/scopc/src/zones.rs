//! Value analysis: which write each element holds at each time, and which value that is.
//!
//! ```
//! let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/accumulator.c");
//! let region = scopc::zones::analyse(file.as_ref(), &Default::default())?.regions.remove(0);
//! println!("{}", region.definitions_of_uses()?);
//! assert!(region.left_out().is_empty() && !region.unused()?.is_empty()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Zones`] defines the terms. Statements have the names that `scopc dump typed` shows. The analysis
//! holds where the run-time tests of the generated code pass.

use std::path::Path;

use scopc_driver::{Unit, fallback, with_large_stack};
pub use scopc_scop::zones::{Ends, LeftOut, Zones, timepoints_of_zones, zones_of_timepoints};

use crate::{Diagnostic, Error, Options};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Analysed {
    /// In the order of the file.
    pub regions: Vec<Zones>,
    /// A located message for each region that has no model.
    pub warnings: Vec<String>,
    /// The same, with their parts.
    pub diagnostics: Vec<Diagnostic>,
}

/// Analyses the regions of the C file at `path`.
pub fn analyse(path: &Path, options: &Options) -> Result<Analysed, Error> {
    // Its relations are in the counters of the source.
    let options = &mut options.for_driver()?;
    options.steering.names_statements = true;
    with_large_stack(|| {
        let (regions, diagnostics) =
            fallback::each_scop(&Unit::read(path, options)?, |scop| Ok(Zones::new(scop)?))?;
        Ok(Analysed { regions, warnings: diagnostics.iter().map(ToString::to_string).collect(), diagnostics })
    })
}
