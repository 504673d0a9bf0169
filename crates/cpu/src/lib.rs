//! The C back end: OpenMP threads and SIMD loops.

mod definitions;
mod fence;
mod guard;
mod jam;
mod memory;
mod openmp;
mod probe;
mod promote;
mod region;
mod tables;

use scopc_codegen::Node;
use scopc_isl::Result;
use scopc_sched::Checked;

pub use probe::{Probe, timed};
pub use region::{Replacement, loops_text, replacement};

/// The loops of a schedule, tuned for a CPU.
pub fn loops(checked: &Checked) -> Result<Vec<Node>> {
    let nodes = jam::run(scopc_codegen::lower(checked)?);
    // After jamming, which is what makes elements repeat in a body.
    Ok(promote::run(&checked.scop().region, nodes))
}
