//! The run-time test that a region should start threads.

use scopc_codegen::{Node, Printer, TEAM, Value, check_ranges};
use scopc_isl::Result;
use scopc_sched::{TEAM_WORK, THREAD_WORK, Tree};
use scopc_scop::Scop;

/// The cycles of a region's loops with threads.
pub struct Load {
    cycles: Value,
    /// Whether the code may count them over all runs of the region.
    has_memory: bool,
}

impl Load {
    /// There is none if the sizes are constants, which the scheduler has judged.
    pub fn new(scop: &Scop, tree: &Tree) -> Result<Option<Load>> {
        let load = scopc_codegen::Load::within(scop, tree, &|id| &scop.statement(id).domain, &scop.context)?;
        check_ranges(&scop.region, &[Node::Do(load.value())], &[])?;
        Ok((!load.is_constant())
            .then(|| Load { cycles: load.value(), has_memory: !scop.region.function.is_inline_definition }))
    }

    /// Their number as a `double` in C, for parameters that pass the guard.
    pub fn cycles(&self, printer: &Printer) -> String {
        printer.value(&self.cycles)
    }

    /// Declares what the test needs, and returns it. Threads are created once, so they also pay for a region that has
    /// little work and runs often.
    fn test(&self, printer: &mut Printer) -> String {
        if !self.has_memory {
            return format!("{} >= {TEAM_WORK}", self.cycles(printer));
        }
        let (spent, cycles) = (printer.fresh("spent"), printer.fresh("cycles"));
        printer.line(format!("static unsigned long {spent};"));
        printer.line(format!("double {cycles} = {};", self.cycles(printer)));
        let so_far = format!("__atomic_add_fetch(&{spent}, (unsigned long){cycles}, __ATOMIC_RELAXED)");
        format!("({cycles} >= {TEAM_WORK} || ({cycles} >= {} && {so_far} >= {TEAM_WORK}))", 2.0 * THREAD_WORK)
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
    printer.line("#ifdef _OPENMP");
    let is_large = load.map(|load| format!("{} && ", load.test(printer))).unwrap_or_default();
    printer.line("extern int omp_in_parallel(void), omp_get_max_threads(void);");
    printer.line(format!("int {name} __attribute__((__unused__)) = {is_large}!omp_in_parallel();"));
    printer.line(format!("int {team} __attribute__((__unused__)) = {name} ? omp_get_max_threads() : 1;"));
    printer.line("#else");
    printer.line(alone);
    printer.line("#endif");
    name
}
