//! The number of threads that a run of a region gets.

use scopc_codegen::{Load, Node, Printer, TEAM, Value, check_ranges};
use scopc_isl::Result;
use scopc_sched::{TEAM_WORK, THREAD_WORK, Tree};
use scopc_scop::Scop;

/// Defines `scopc_team`, once for each program. It goes at the end of the file.
pub const SUPPORT: &str = include_str!("../runtime/team.c");

pub struct Team {
    /// The cycles of the loops with threads, if the code has to weigh them. The scheduler has judged constant sizes.
    cycles: Option<Value>,
    /// Whether the code may count them over all runs of the region.
    has_memory: bool,
}

impl Team {
    pub fn new(scop: &Scop, tree: &Tree, weighs_sizes: bool) -> Result<Team> {
        let load = Load::within(scop, tree, &|id| &scop.statement(id).domain, &scop.context)?;
        let cycles = (weighs_sizes && !load.is_constant()).then(|| load.value());
        check_ranges(&scop.region, &Vec::from_iter(cycles.clone().map(Node::Do)), &[])?;
        Ok(Team { cycles, has_memory: !scop.region.function.is_inline_definition })
    }

    /// Declares what the test needs, and returns it. Threads are created once, so they also pay for a region that has
    /// little work and runs often.
    fn is_large(&self, printer: &mut Printer, safe: &str) -> String {
        let Some(cycles) = self.cycles.as_ref().map(|cycles| printer.value(cycles)) else {
            return safe.into();
        };
        if !self.has_memory {
            return format!("{safe} && {cycles} >= {TEAM_WORK}");
        }
        let (spent, name) = (printer.fresh("spent"), printer.fresh("cycles"));
        printer.line(format!("static unsigned long {spent};"));
        printer.line(format!("double {name} = {safe} ? {cycles} : 0;"));
        let so_far = format!("__atomic_add_fetch(&{spent}, (unsigned long){name}, __ATOMIC_RELAXED)");
        format!("{name} >= {TEAM_WORK} || ({name} >= {} && {so_far} >= {TEAM_WORK})", 2.0 * THREAD_WORK)
    }

    /// Declares [`TEAM`], and returns its name. The sizes can be read if `safe` holds.
    pub fn declare(&self, printer: &mut Printer, safe: &str, has_pragmas: bool) -> String {
        let team = printer.definition(TEAM, "team", "@", &[]);
        let declaration = |count: &str| format!("int {team} __attribute__((__unused__)) = {count};");
        if has_pragmas {
            printer.line("#ifdef _OPENMP");
            printer.line("extern int scopc_team(void);");
            let count = match self.is_large(printer, safe) {
                always if always == "1" => "scopc_team()".into(),
                is_large => format!("{is_large} ? scopc_team() : 1"),
            };
            printer.line(declaration(&count));
            printer.line("#else");
        }
        printer.line(declaration("1"));
        if has_pragmas {
            printer.line("#endif");
        }
        team
    }
}
