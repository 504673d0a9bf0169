//! The C back end: OpenMP threads and SIMD loops.

mod jam;
mod openmp;
mod product;
mod promote;
mod steps;

use std::cell::Cell;

use scopc_codegen::host::{Memory, NewCode};
use scopc_codegen::{Node, Printer, TileOf};
use scopc_isl::Result;
use scopc_sched::Checked;
use scopc_scop::Scop;

/// The loops of a schedule, tuned for a CPU.
pub struct Loops<'a> {
    scop: &'a Scop,
    pub nodes: Vec<Node>,
    scratch: i128,
}

pub fn loops<'a>(checked: &Checked<'a>) -> Result<Loops<'a>> {
    let (scop, scratch) = (checked.scop(), Cell::new(0));
    let products = |tile: TileOf| {
        let Some((code, bytes)) = product::code(scop, &tile)? else { return Ok(None) };
        scratch.set(scratch.get().max(bytes));
        Ok(Some(code))
    };
    let nodes = jam::run(scopc_codegen::lower(checked, checked.tree(), Some(&products))?);
    // After jamming, which is what makes elements repeat in a body.
    let mut nodes = promote::run(&scop.region, nodes);
    nodes.iter_mut().for_each(steps::run);
    Ok(Loops { scop, nodes, scratch: scratch.get() })
}

impl NewCode for Loops<'_> {
    fn scratch(&self) -> i128 {
        self.scratch
    }

    fn print(&self, printer: &mut Printer, memory: &Memory, _: Option<&str>) {
        printer.nodes(&self.nodes, &openmp::OpenMp { scop: self.scop, memory });
    }
}
