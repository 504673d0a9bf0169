//! The number of threads that a run of a region gets.

use scopc_codegen::{Crew, Load, Node, Printer, Shared, TempId, Value, check_ranges};
use scopc_sched::{TEAM_WORK, THREAD_WORK, Tree};
use scopc_scop::{Result, Scop};

/// The functions that the code for `crew` calls. They go at the end of the file, and a program keeps one copy.
pub fn support(crew: &Crew) -> Vec<&'static str> {
    let all = [
        (true, include_str!("../runtime/team.c")),
        (crew.has_cuts.get(), include_str!("../runtime/cut.c")),
        (crew.has_relay.get(), include_str!("../runtime/relay.c")),
    ];
    all.into_iter().filter_map(|(is_needed, text)| is_needed.then_some(text)).collect()
}

/// The threads that the new code may use here.
static THREADS: Shared = Shared {
    stem: "scopc_threads",
    lines: |name| {
        let own = ["#ifdef _OPENMP", "extern int scopc_team(void);", &format!("#define {name} scopc_team()")];
        own.into_iter().chain(["#else", &format!("#define {name} 1"), "#endif"]).map(String::from).collect()
    },
};

pub struct Team {
    id: TempId,
    /// The cycles of the loops with threads, if the code has to weigh them. The scheduler has judged constant sizes.
    cycles: Option<Value>,
    /// Whether the code may count them over all runs of the region.
    has_memory: bool,
    has_pragmas: bool,
}

impl Team {
    pub fn new(id: TempId, scop: &Scop, tree: &Tree, weighs_sizes: bool, has_pragmas: bool) -> Result<Team> {
        let load = Load::within(scop, tree, &|id| &scop.statement(id).domain, &scop.context)?;
        let cycles = (weighs_sizes && !load.is_constant()).then(|| load.value());
        check_ranges(&scop.region, &Vec::from_iter(cycles.clone().map(Node::Do)), &[])?;
        Ok(Team { id, cycles, has_memory: !scop.region.function.is_inline_definition, has_pragmas })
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
        let spent = printer.fresh("spent");
        let name = printer.fresh("cycles");
        printer.line(format!("static unsigned long {spent};"));
        printer.line(format!("double {name} = {safe} ? {cycles} : 0;"));
        let so_far = format!("__atomic_add_fetch(&{spent}, (unsigned long){name}, __ATOMIC_RELAXED)");
        format!("{name} >= {TEAM_WORK} || ({name} >= {} && {so_far} >= {TEAM_WORK})", 2.0 * THREAD_WORK)
    }

    /// Declares the number, and returns its name. The sizes can be read if `safe` holds.
    pub fn declare(&self, printer: &mut Printer, safe: &str) -> String {
        let team = printer.temporary(self.id, "team");
        let count = match self.has_pragmas.then(|| self.is_large(printer, safe)).as_deref() {
            None => "1".into(),
            Some("1") => printer.shared(&THREADS),
            Some(is_large) => format!("{is_large} ? {} : 1", printer.shared(&THREADS)),
        };
        printer.line(format!("int {team} __attribute__((__unused__)) = {count};"));
        team
    }
}
