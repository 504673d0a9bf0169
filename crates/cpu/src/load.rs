//! The run-time test that a region should start threads.

use scopc_codegen::{Node, Printer, TEAM, Value, check_ranges};
use scopc_isl::Result;
use scopc_sched::{TEAM_WORK, Tree};
use scopc_scop::Scop;

/// The cycles of a region's loops with threads.
pub struct Load(Value);

impl Load {
    /// There is none if the sizes are constants, which the scheduler has judged.
    pub fn new(scop: &Scop, tree: &Tree) -> Result<Option<Load>> {
        let load = scopc_codegen::Load::within(scop, tree, &|id| &scop.statement(id).domain, &scop.context)?;
        check_ranges(&scop.region, &[Node::Do(load.value())], &[])?;
        Ok((!load.is_constant()).then(|| Load(load.value())))
    }

    /// Their number as a `double` in C, for parameters that pass the guard.
    pub fn cycles(&self, printer: &Printer) -> String {
        printer.value(&self.0)
    }
}

/// Declares [`TEAM`], and whether loops should have threads. Returns the name of the latter.
pub fn declare(printer: &mut Printer, load: Option<&Load>, has_pragmas: bool) -> String {
    let name = printer.fresh(if load.is_some() { "is_large" } else { "is_alone" });
    let team = printer.definition(TEAM, "team", "@", &[]);
    let alone = format!("int {team} __attribute__((__unused__)) = 1;");
    if !has_pragmas {
        printer.line(alone);
        return name;
    }
    let is_large =
        load.map(|load| format!("{} >= {TEAM_WORK} && ", load.cycles(printer))).unwrap_or_default();
    printer.line("#ifdef _OPENMP");
    printer.line("extern int omp_in_parallel(void), omp_get_max_threads(void);");
    printer.line(format!("int {name} __attribute__((__unused__)) = {is_large}!omp_in_parallel();"));
    printer.line(format!("int {team} __attribute__((__unused__)) = {name} ? omp_get_max_threads() : 1;"));
    printer.line("#else");
    printer.line(alone);
    printer.line("#endif");
    name
}
