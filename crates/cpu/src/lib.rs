//! The C back end: OpenMP threads and SIMD loops.

mod jam;
mod openmp;
mod promote;

use scopc_codegen::host::{Memory, NewCode};
use scopc_codegen::{Node, Printer};
use scopc_isl::Result;
use scopc_sched::Checked;
use scopc_scop::Scop;

/// The loops of a schedule, tuned for a CPU.
pub struct Loops<'a> {
    scop: &'a Scop,
    pub nodes: Vec<Node>,
}

pub fn loops<'a>(checked: &Checked<'a>) -> Result<Loops<'a>> {
    let (scop, nodes) = (checked.scop(), jam::run(scopc_codegen::lower(checked, checked.tree())?));
    // After jamming, which is what makes elements repeat in a body.
    Ok(Loops { scop, nodes: promote::run(&scop.region, nodes) })
}

impl NewCode for Loops<'_> {
    fn print(&self, printer: &mut Printer, memory: &Memory, _: Option<&str>) {
        printer.nodes(&self.nodes, &openmp::OpenMp { scop: self.scop, memory });
    }
}
