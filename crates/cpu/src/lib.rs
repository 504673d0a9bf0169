//! The C back end: OpenMP threads and SIMD loops.

mod align;
mod gather;
mod jam;
mod maths;
mod openmp;
mod pays;
mod product;
mod promote;
mod steps;
mod team;
mod unit_stride;

use std::cell::{Cell, RefCell};

use scopc_codegen::host::{Fenced, Memory, NewCode};
use scopc_codegen::{Cpu, Node, Printer, TileOf};
use scopc_isl::Result;
use scopc_sched::{Checked, Gains, Step, Tree};
use scopc_scop::Scop;

/// The loops of a schedule, tuned for a CPU.
pub struct Loops<'a> {
    scop: &'a Scop,
    /// The width of vector that sweeps ask the compiler for.
    vector_bytes: Option<i64>,
    pub nodes: Vec<Node>,
    /// The bytes for the copies of products, if there are any products.
    scratch: Option<i128>,
    team: Option<team::Team>,
    pays: Option<pays::Pays>,
    functions: Vec<product::wide::Function>,
    /// Whether to print OpenMP's pragmas.
    pub has_pragmas: bool,
}

/// Unless it `weighs_sizes`, the code uses threads and products however small the sizes are at run time. If it
/// `is_lean`, it does without versions of loops that gain little. With `gains`, the original runs at the sizes
/// at which they are not to be had.
pub fn loops<'a>(
    checked: &Checked<'a>,
    vector_bytes: i64,
    weighs_sizes: bool,
    is_lean: bool,
    gains: Option<&Gains>,
) -> Result<Loops<'a>> {
    let (scop, scratch, functions) = (checked.scop(), Cell::new(None), RefCell::default());
    let products = |tile: TileOf| {
        let Some((code, bytes)) = product::code(scop, &tile, weighs_sizes, &functions)? else {
            return Ok(None);
        };
        scratch.set(scratch.get().max(Some(bytes)));
        Ok(Some(code))
    };
    let mut nodes = jam::run(scopc_codegen::lower(
        checked,
        checked.tree(),
        Some(Cpu { products: &products, weighs_sizes, is_lean }),
    )?);
    nodes.iter_mut().for_each(|node| gather::run(scop, node));
    nodes.iter_mut().for_each(maths::run);
    // After jamming, which is what makes elements repeat in a body.
    let mut nodes = promote::run(&scop.region, nodes);
    nodes.iter_mut().for_each(steps::run);
    nodes.iter_mut().for_each(|node| unit_stride::run(&scop.region, node));
    // Only a nest that is tiled in time sees its rows again soon enough for that to be worth the code.
    let is_timed = |tree: &Tree| {
        tree.leaves().iter().any(|(_, loops)| loops.iter().any(|inner| matches!(inner.step, Step::Wavefront)))
    };
    nodes
        .iter_mut()
        .filter(|_| !is_lean || is_timed(checked.tree()))
        .for_each(|node| align::run(scop, vector_bytes, if weighs_sizes { align::LONG } else { 1 }, node));
    // On Intel's processors, compilers use half of a 512-bit vector unless they are asked. Whole ones lower the
    // clock and divide no faster.
    let is_wide = vector_bytes > 32 && !nodes.iter().any(|node| align::divides(scop, vector_bytes, node));
    let vector_bytes = is_wide.then_some(vector_bytes);
    let has_threads =
        checked.tree().leaves().iter().any(|(_, loops)| loops.iter().any(|inner| inner.run.has_threads()));
    Ok(Loops {
        scop,
        vector_bytes,
        nodes,
        team: has_threads.then(|| team::Team::new(scop, checked.tree(), weighs_sizes)).transpose()?,
        pays: gains.map(|gains| pays::Pays::new(scop, checked.tree(), gains)).transpose()?,
        functions: functions.take(),
        scratch: scratch.get(),
        has_pragmas: true,
    })
}

impl Loops<'_> {
    /// Declares the constants that [`Loops::nodes`] use, and returns the names of its macros.
    pub fn declare(&self, printer: &mut Printer) -> Vec<String> {
        if self.scratch.is_some() {
            product::declare_width(printer);
        }
        [maths::declare(printer, &self.nodes), product::wide::declare(printer, &self.functions)].concat()
    }
}

impl NewCode for Loops<'_> {
    fn scratch(&self) -> i128 {
        self.scratch.unwrap_or(0)
    }

    fn size_tests(&self, printer: &Printer) -> Vec<String> {
        self.pays.iter().flat_map(|pays| pays.tests(printer)).collect()
    }

    fn needs_team(&self) -> bool {
        self.pays.as_ref().is_some_and(|pays| pays.needs_team)
    }

    fn declare_team(&self, printer: &mut Printer, safe: &str) -> Option<String> {
        self.team.as_ref().map(|team| team.declare(printer, safe, self.has_pragmas))
    }

    fn support(&self) -> Option<&'static str> {
        (self.team.is_some() && self.has_pragmas).then_some(team::SUPPORT)
    }

    fn print(&self, printer: &mut Printer, memory: &Memory, _: Option<&str>) {
        let macros = self.declare(printer);
        match self.has_pragmas.then(|| openmp::OpenMp::new(printer, self.scop, self.vector_bytes, memory)) {
            Some(openmp) => printer.nodes(&self.nodes, &openmp),
            None => printer.nodes(&self.nodes, &Fenced),
        }
        macros.iter().for_each(|name| printer.line(format!("#undef {name}")));
    }
}
